#include "numeric/linear_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>

namespace markovkit::detail {
namespace {

using Matrix = Eigen::MatrixXd;

/// Eigen's matrices are column-major, so this is the transpose.
Eigen::Map<Matrix> transposed(std::span<double> matrix, std::size_t size) {
  const auto extent = static_cast<Eigen::Index>(size);
  return {matrix.data(), extent, extent};
}

}  // namespace

bool cholesky(std::span<double> matrix, std::size_t size) {
  auto view = transposed(matrix, size);
  const Eigen::LLT<Matrix> factors(view);
  view = factors.matrixU();
  return factors.info() == Eigen::Success && view.allFinite();
}

void invert_lower(std::span<double> matrix, std::size_t size) {
  auto view = transposed(matrix, size);
  Matrix inverse = Matrix::Identity(view.rows(), view.cols());
  view.triangularView<Eigen::Upper>().solveInPlace(inverse);
  view = inverse;
}

std::size_t raise_eigenvalues(std::span<double> matrix, std::size_t size, double least) {
  auto view = transposed(matrix, size);
  Matrix lowered = view;
  lowered.diagonal().array() -= least;
  if (cholesky({lowered.data(), matrix.size()}, size)) return 0;
  const Eigen::SelfAdjointEigenSolver<Matrix> eigen(Matrix{view});
  const Matrix& vectors = eigen.eigenvectors();
  view =
      (vectors * eigen.eigenvalues().cwiseMax(least).asDiagonal()).lazyProduct(vectors.transpose());
  return static_cast<std::size_t>((eigen.eigenvalues().array() < least).count());
}

void solve(std::span<double> matrix, std::span<double> vector) {
  Eigen::Map<Eigen::VectorXd> x(vector.data(), static_cast<Eigen::Index>(vector.size()));
  x = Eigen::PartialPivLU<Matrix>(Matrix{transposed(matrix, vector.size()).transpose()})
          .solve(Eigen::VectorXd{x});
}

}  // namespace markovkit::detail
