#pragma once

#include <cstddef>
#include <span>

namespace markovkit::kernels {

/// A symmetric matrix of which row u holds the `width` entries from (u, u) on. Those beyond the
/// last column are not used.
struct Band {
  double* data;
  std::size_t size;
  std::size_t width;

  double* operator[](std::size_t row) const { return data + row * width; }
  /// How many entries of a row lie in the matrix.
  std::size_t filled(std::size_t row) const { return size - row < width ? size - row : width; }
};

/// The series `first[0]`, `first[direction]`, ..., which is zero before its start.
struct Walk {
  double* first;
  std::ptrdiff_t direction;
  std::size_t count;
  /// How many entries are done already.
  std::size_t done = 0;
};

/// Rows that lie `pitch` apart, which is a multiple of `max_lanes`. They, and the vectors that go
/// with them, are padded with zeros.
struct Table {
  double* data;
  std::size_t rows;
  std::size_t columns;
  std::size_t pitch;
};

/// Arithmetic on series and their lags. Nothing needs to be aligned, and only tables padded.
struct LagKernels {
  double (*dot)(const double* a, const double* b, std::size_t count);
  void (*add_scaled)(double* to, const double* from, double factor, std::size_t count);
  /// Divides a series by 1 + c[0] B^stride + c[1] B^(2 stride) + ..., where B is the lag.
  void (*divide)(Walk series, std::span<const double> c, std::size_t stride);

  /// The product of each row with a vector.
  void (*row_products)(Table table, const double* vector, double* out);
  /// Sets row i to that of `from`, which may overlap it further on, plus `factors[i]` x `vector`.
  void (*add_outer)(Table table, const double* from, const double* factors, const double* vector);

  /// Overwrites a matrix with its factors U' D U, and returns its log-determinant, or NaN if it is
  /// not positive definite.
  double (*factor)(Band matrix);
  void (*solve)(Band factors, double* vector);
  /// Overwrites the factors with the entries of the inverse that lie in the band (Takahashi's
  /// recursion). `scratch` holds a row.
  void (*invert)(Band factors, double* scratch);
};

const LagKernels& lags();

}  // namespace markovkit::kernels
