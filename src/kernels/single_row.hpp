#pragma once

#include <cstddef>

namespace markovkit::kernels {

/// One step of a filter with a full matrix.
struct SingleStep {
  std::size_t states;
  /// Entries below `least_plain` count as zero.
  const double* belief;
  /// N x N, and room for a vector more.
  const double* matrix;
  /// The row's log-densities, and the largest of them, which is finite.
  const double* logs;
  double top;
  /// Room for 3 x round_up(N) numbers. The first part becomes the result as plain numbers, which
  /// may have underflowed, and the second the result with logs in place of small entries.
  double* work;
};

/// A prediction of at least this much is exact to rounding without the entries that count as zero.
inline constexpr double least_prediction = 1e-115;
/// A smaller probability is given as its log.
inline constexpr double least_plain = 1e-140;

/// For rows that come one at a time, so that the lanes can only hold states.
struct SingleRowKernels {
  /// Fills one vector with a value. A load of a whole vector waits long for narrower stores.
  void (*spread)(double value, double* line);
  /// Finds (belief x matrix) x exp(logs - top) over its sum, and returns that sum; 0 if some
  /// prediction is too small.
  double (*step)(const SingleStep& step);

  // These matrices are N x N with room for a vector more, and results need round_up(N) numbers.

  /// Writes vector x matrix.
  void (*multiply)(std::size_t states, const double* vector, const double* matrix, double* out);
  /// For each column, writes the largest score plus entry, and the lowest row that is within
  /// `tolerance` of it.
  void (*maximize)(std::size_t states, const double* scores, const double* matrix, double tolerance,
                   double* best, double* rows);
};

const SingleRowKernels& single_row();

}  // namespace markovkit::kernels
