#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "markovkit/sequences.hpp"

namespace markovkit::kernels {

/// `count` aligned lines of `rows` doubles, `stride` apart. `rows` is a multiple of the vector
/// width.
template <class T>
struct LinesOf {
  T* data;
  std::size_t count;
  std::size_t rows;
  std::size_t stride;

  T* operator[](std::size_t line) const { return data + line * stride; }
  /// Other lines of the same length and stride.
  template <class U>
  LinesOf<U> like(U* other, std::size_t other_count) const {
    return {other, other_count, rows, stride};
  }
  operator LinesOf<const T>() const { return {data, count, rows, stride}; }
};

using Lines = LinesOf<double>;
using ConstLines = LinesOf<const double>;

/// `steps` rows of each of `width` streams, as a block interleaves them: the entry of a line for a
/// step and a stream is at step x width + stream.
struct Interleaving {
  std::size_t steps;
  std::size_t width;
};

enum class Finiteness { finite, some_missing, some_infinite };

/// Moving and combining lines.
struct LineKernels {
  /// The doubles in a vector.
  std::size_t lanes;

  /// Writes `to[column * to_stride + row] = from[row * from_stride + column]`.
  void (*transpose)(const double* from, std::size_t from_stride, std::size_t rows,
                    std::size_t columns, double* to, std::size_t to_stride);
  /// Gathers row-major streams, of as many columns as there are lines, each after skipping some
  /// rows. Lanes beyond the streams repeat the first.
  void (*interleave)(std::span<const RowPointer> streams, const std::size_t* skipped,
                     Interleaving shape, Lines lines);
  /// Scatters lines to row-major streams, skipping null streams.
  void (*deinterleave)(ConstLines lines, Interleaving shape, double* const* streams);
  /// The same for one line of states.
  void (*deinterleave_states)(ConstLines line, Interleaving shape, std::int32_t* const* streams);
  /// Replaces one line of codes by their entries of `table`, which is padded to whole vectors. NaN,
  /// negative codes and `absent` become NaN, and other codes that the table lacks become infinity.
  void (*decode)(Lines codes, const double* table, std::size_t size, double absent);

  Finiteness (*finiteness)(ConstLines lines);
  /// Whether each entry is missing or a whole number in [0, limit).
  bool (*all_whole_below)(ConstLines lines, double limit);

  /// Adds each stream's entries of one line to its entry of `sums`.
  void (*sum_by_stream)(const double* line, Interleaving shape, double* sums);
  /// Divides each row by its sum over the lines, unless that is zero.
  void (*normalize)(Lines lines);
  /// Multiplies each line by `factors`, row by row, and adds its sum to its entry of `sums`.
  void (*weigh)(Lines lines, const double* factors, double* sums);
  /// Adds the dot product of `a[i]` and `b[j]` to `out[i * b.count + j]`. With `lower`, entries
  /// with j > i are left in any state.
  void (*dots)(ConstLines a, ConstLines b, bool lower, double* out);
};

const LineKernels& lines();

}  // namespace markovkit::kernels
