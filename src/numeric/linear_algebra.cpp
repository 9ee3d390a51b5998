#include "numeric/linear_algebra.hpp"
#include "core/interrupt.hpp"
#include "numeric/aside.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>

namespace markovkit::detail {
namespace {

using Dense = Eigen::MatrixXd;

/// Eigen's matrices are column-major, so this is the transpose.
Eigen::Map<Dense> transposed(std::span<double> matrix, std::size_t size) {
  const auto extent = static_cast<Eigen::Index>(size);
  return {matrix.data(), extent, extent};
}

}  // namespace

bool cholesky(std::span<double> matrix, std::size_t size) {
  return factorize_aside(matrix, size, [size](std::span<double> own) {
    auto view = transposed(own, size);
    const Eigen::LLT<Dense> factors(view);
    view = factors.matrixU();
    return factors.info() == Eigen::Success && view.allFinite();
  });
}

void invert_lower(std::span<double> matrix, std::size_t size) {
  factorize_aside(matrix, size, [size](std::span<double> own) {
    auto view = transposed(own, size);
    Dense inverse = Dense::Identity(view.rows(), view.cols());
    view.triangularView<Eigen::Upper>().solveInPlace(inverse);
    view = inverse;
    return true;
  });
}

std::size_t raise_eigenvalues(std::span<double> matrix, std::size_t size, double least) {
  Dense lowered = transposed(matrix, size);
  lowered.diagonal().array() -= least;
  if (cholesky({lowered.data(), matrix.size()}, size)) return 0;
  return factorize_aside(matrix, size, [size, least](std::span<double> own) {
    auto view = transposed(own, size);
    const Eigen::SelfAdjointEigenSolver<Dense> eigen(Dense{view});
    const Dense& vectors = eigen.eigenvectors();
    view = (vectors * eigen.eigenvalues().cwiseMax(least).asDiagonal())
               .lazyProduct(vectors.transpose());
    return static_cast<std::size_t>((eigen.eigenvalues().array() < least).count());
  });
}

void solve(std::span<double> matrix, std::span<double> vector) {
  const auto size = static_cast<std::size_t>(std::sqrt(static_cast<double>(matrix.size())));
  const std::vector<double> given(vector.begin(), vector.end());
  const std::vector<double> found =
      factorize_aside(matrix, size, [size, given](std::span<double> own) {
        const Eigen::PartialPivLU<Dense> factors(Dense{transposed(own, size).transpose()});
        std::vector<double> all = given;
        for (std::size_t first = 0; first < all.size(); first += size) {
          Eigen::Map<Eigen::VectorXd> x(&all[first], static_cast<Eigen::Index>(size));
          x = factors.solve(Eigen::VectorXd{x});
        }
        return all;
      });
  std::ranges::copy(found, vector.begin());
}

void solve_positive(std::span<double> matrix, std::span<double> vector) {
  const std::size_t size = vector.size();
  std::vector<double> scales(size);
  for (std::size_t i = 0; i < size; ++i) {
    const double diagonal = matrix[i * (size + 1)];
    scales[i] = diagonal > 0 ? 1 / std::sqrt(diagonal) : 0;
  }
  for (std::size_t i = 0; i < size; ++i) {
    vector[i] *= scales[i];
    for (std::size_t j = 0; j < size; ++j) {
      // The margin on the diagonal keeps a matrix that rounding has made singular solvable.
      matrix[i * size + j] = i == j ? 1 + 1e-15 : matrix[i * size + j] * scales[i] * scales[j];
    }
  }
  if (size > 0) solve(matrix.first(size * size), vector);
  for (std::size_t i = 0; i < size; ++i) vector[i] *= scales[i];
}

std::vector<double> multiply(std::span<const double> left, std::span<const double> right,
                             std::size_t inner) {
  const std::size_t columns = right.size() / inner;
  std::vector<double> product(left.size() / inner * columns);
  for (std::size_t at = 0; at < left.size(); ++at) {
    double* row = product.data() + at / inner * columns;
    const double* other = right.data() + at % inner * columns;
    const double factor = left[at];
    heed_interrupts_at(at);
    if (factor == 0) continue;
    for (std::size_t j = 0; j < columns; ++j) row[j] += factor * other[j];
  }
  return product;
}

std::vector<double> diagonalize(std::span<double> matrix, std::size_t size) {
  return factorize_aside(matrix, size, [size](std::span<double> own) {
    auto view = transposed(own, size);
    const Eigen::SelfAdjointEigenSolver<Dense> eigen(Dense{view});
    view = eigen.eigenvectors();
    return std::vector<double>(eigen.eigenvalues().begin(), eigen.eigenvalues().end());
  });
}

std::vector<std::size_t> row_reduce(std::span<double> matrix, std::size_t columns) {
  std::vector<std::size_t> pivots;
  const std::size_t rows = columns == 0 ? 0 : matrix.size() / columns;
  const auto row = [&](std::size_t i) { return matrix.subspan(i * columns, columns); };
  for (std::size_t column = 0; column < columns && pivots.size() < rows; ++column) {
    const std::size_t next = pivots.size();
    std::size_t best = next;
    for (std::size_t i = next; i < rows; ++i) {
      if (std::abs(row(i)[column]) > std::abs(row(best)[column])) best = i;
    }
    const double pivot = row(best)[column];
    if (std::abs(pivot) < 1e-7) continue;
    if (best != next) std::ranges::swap_ranges(row(best), row(next));
    for (double& value : row(next)) value /= pivot;
    for (std::size_t i = 0; i < rows; ++i) {
      const double factor = row(i)[column];
      if (i == next || factor == 0) continue;
      for (std::size_t j = column; j < columns; ++j) row(i)[j] -= factor * row(next)[j];
    }
    pivots.push_back(column);
    heed_interrupts();
  }
  return pivots;
}

}  // namespace markovkit::detail
