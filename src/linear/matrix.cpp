#include "linear/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/numbers.hpp"
#include "numeric/linear_algebra.hpp"

namespace markovkit::detail {

Matrix Matrix::from(const double* first, std::size_t rows, std::size_t columns,
                    std::size_t stride) {
  Matrix matrix(rows, columns);
  for (std::size_t i = 0; i < rows && columns > 0; ++i)
    std::copy_n(first + i * stride, columns, &matrix(i, 0));
  return matrix;
}

Matrix Matrix::identity(std::size_t size) {
  Matrix matrix(size, size);
  for (std::size_t i = 0; i < size; ++i) matrix(i, i) = 1;
  return matrix;
}

Matrix Matrix::transposed() const {
  Matrix result(columns, rows);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) result(j, i) = (*this)(i, j);
  }
  return result;
}

Matrix Matrix::part(std::size_t top, std::size_t left, std::size_t height,
                    std::size_t width) const {
  return from(values.data() + top * columns + left, height, width, columns);
}

Matrix Matrix::among(std::span<const std::size_t> indices) const {
  Matrix result(indices.size(), indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    for (std::size_t j = 0; j < indices.size(); ++j) result(i, j) = (*this)(indices[i], indices[j]);
  }
  return result;
}

void Matrix::add(std::size_t top, std::size_t left, const Matrix& other, double factor) {
  for (std::size_t i = 0; i < other.rows; ++i) {
    for (std::size_t j = 0; j < other.columns; ++j)
      (*this)(top + i, left + j) += factor * other(i, j);
  }
}

void Matrix::set(std::size_t top, std::size_t left, const Matrix& other) {
  other.copy_to(values.data() + top * columns + left, columns);
}

void Matrix::copy_to(double* first, std::size_t stride) const {
  for (std::size_t i = 0; i < rows; ++i) std::ranges::copy(row(i), first + i * stride);
}

bool Matrix::finite() const {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool Matrix::diagonal() const {
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (values[at] != 0 && at % (columns + 1) != 0) return false;
  }
  return true;
}

Matrix operator+(Matrix a, const Matrix& b) {
  a.add(0, 0, b);
  return a;
}

Matrix operator-(Matrix a, const Matrix& b) {
  a.add(0, 0, b, -1);
  return a;
}

Matrix operator*(double factor, Matrix a) {
  for (double& value : a.values) value *= factor;
  return a;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  if (a.columns == 0) return {a.rows, b.columns};
  Matrix product;
  product.rows = a.rows;
  product.columns = b.columns;
  product.values = multiply(a.values, b.values, a.columns);
  return product;
}

Matrix symmetric(const Matrix& square) {
  Matrix result = square;
  for (std::size_t i = 0; i < square.rows; ++i) {
    for (std::size_t j = 0; j < i; ++j)
      result(i, j) = result(j, i) = square(i, j) + (square(j, i) - square(i, j)) / 2;
  }
  return result;
}

Matrix sandwich(const Matrix& outer, const Matrix& inner) {
  return symmetric(outer * (outer * inner).transposed());
}

Matrix inverse(const Matrix& square) {
  Matrix result = Matrix::identity(square.rows);
  std::vector<double> copy = square.values;
  solve(copy, result.values);
  return result.transposed();
}

Factors::Factors(const Matrix& covariance)
    : lower(Matrix::identity(covariance.rows)), variances(covariance.rows) {
  const std::size_t size = covariance.rows;
  const double rounding = 4 * epsilon * static_cast<double>(size);
  std::vector<double> scaled(size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double rest = covariance(i, j);
      for (std::size_t k = 0; k < j; ++k) rest -= scaled[k] * lower(j, k);
      scaled[j] = rest;
      if (j < i) lower(i, j) = variances[j] > 0 ? rest / variances[j] : 0;
    }
    variances[i] = scaled[i] > rounding * covariance(i, i) ? scaled[i] : 0;
  }
}

Matrix Factors::root() const {
  Matrix result = lower;
  for (std::size_t at = 0; at < result.values.size(); ++at)
    result.values[at] *= std::sqrt(variances[at % lower.rows]);
  return result;
}

Matrix Factors::inverse_lower() const {
  Matrix result = Matrix::identity(lower.rows);
  for (std::size_t i = 0; i < lower.rows; ++i) {
    for (std::size_t k = 0; k < i; ++k) {
      const double factor = lower(i, k);
      for (std::size_t j = 0; j <= k && factor != 0; ++j) result(i, j) -= factor * result(k, j);
    }
  }
  return result;
}

Matrix Factors::whitener() const {
  Matrix result = inverse_lower();
  for (std::size_t at = 0; at < result.values.size(); ++at) {
    const double variance = variances[at / lower.rows];
    result.values[at] *= variance > 0 ? 1 / std::sqrt(variance) : 0;
  }
  return result;
}

bool is_covariance(const Matrix& matrix) {
  const std::size_t size = matrix.rows;
  Matrix correlations(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    if (!(matrix(i, i) >= 0)) return false;
    correlations(i, i) = 1 + 1e-9;
    for (std::size_t j = 0; j < i; ++j) {
      if (matrix(i, j) == 0) continue;
      correlations(i, j) = correlations(j, i) =
          matrix(i, j) / std::sqrt(matrix(i, i)) / std::sqrt(matrix(j, j));
    }
  }
  return correlations.finite() && cholesky(correlations.values, size);
}

std::optional<Matrix> stationary_covariance(Matrix transition, Matrix noise) {
  // Each round doubles the terms of the series. More would let rounding shrink a unit root.
  constexpr int most_rounds = 42;
  for (int round = 0; round < most_rounds && noise.finite(); ++round) {
    if (std::ranges::all_of(transition.values, [](double x) { return std::abs(x) < 1e-40; }))
      return noise;
    noise.add(0, 0, sandwich(transition, noise));
    transition = transition * transition;
  }
  return {};
}

}  // namespace markovkit::detail
