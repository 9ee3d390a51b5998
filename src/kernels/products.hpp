#pragma once

#include <cstddef>
#include <span>

namespace markovkit::kernels {

/// Part of a row-major matrix, with no alignment.
template <class T>
struct Strided {
  T* data;
  std::size_t stride;

  T* operator[](std::size_t row) const { return data + row * stride; }
  /// The part that starts at this entry.
  Strided from(std::size_t row, std::size_t column) const {
    return {(*this)[row] + column, stride};
  }
  operator Strided<const T>() const { return {data, stride}; }
};

/// A product of `rows` x `inner` and `inner` x `columns` entries.
struct Extents {
  std::size_t rows, inner, columns;
};

struct ProductKernels {
  /// Adds `left` times `right` to `out`, which shares no entry with them. Each sum is taken in
  /// order.
  void (*add)(Strided<const double> left, Strided<const double> right, Strided<double> out,
              Extents extents);
  /// The sum of weight x log(value) over the weights above `least`, whose values are finite and not
  /// negative. It keeps the digits that plain addition drops.
  double (*weighted_logs)(std::span<const double> weights, const double* values, double least);
};

const ProductKernels& products();

}  // namespace markovkit::kernels
