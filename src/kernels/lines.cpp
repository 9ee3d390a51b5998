#include "kernels/lines.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/lines.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

void transpose(const double* from, size_t from_stride, size_t rows, size_t columns, double* to,
               size_t to_stride) {
  if (rows < lanes || columns < lanes) {
    for (size_t column = 0; column < columns; ++column) {
      for (size_t row = 0; row < rows; ++row) {
        to[column * to_stride + row] = from[row * from_stride + column];
      }
    }
    return;
  }
  // The last tile of each direction overlaps the one before it.
  for (size_t next_row = 0; next_row < rows; next_row += lanes) {
    const size_t row = std::min(next_row, rows - lanes);
    for (size_t next_column = 0; next_column < columns; next_column += lanes) {
      const size_t column = std::min(next_column, columns - lanes);
      Vector tile[lanes];
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < lanes; ++k)
        tile[k] = LoadU(full, from + (row + k) * from_stride + column);
      transpose_tile(tile);
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < lanes; ++k) StoreU(tile[k], full, to + (column + k) * to_stride + row);
    }
  }
}

/// Walks a block in the order in which a row-major stream holds its values.
class StreamOrder {
 public:
  StreamOrder(ConstLines lines, size_t width, size_t stream)
      : lines_(lines.count), stride_(lines.stride), width_(width), row_(stream) {}

  HWY_INLINE size_t next() {
    const size_t offset = line_ * stride_ + row_;
    if (++line_ == lines_) {
      line_ = 0;
      row_ += width_;
    }
    return offset;
  }

 private:
  size_t lines_, stride_, width_, row_, line_ = 0;
};

/// A vector of stored values as doubles.
template <class T>
HWY_INLINE Vector load_as_doubles(const T* from) {
  const auto stored = LoadU(Rebind<T, Full>(), from);
  if constexpr (std::is_same_v<T, double>) {
    return stored;
  } else if constexpr (sizeof(T) == sizeof(double)) {
    return ConvertTo(full, stored);
  } else if constexpr (sizeof(T) == 1) {
    return PromoteTo(full, PromoteTo(Rebind<std::int32_t, Full>(), stored));
  } else {
    return PromoteTo(full, stored);
  }
}

template <class T>
HWY_INLINE void store_as(Vector x, T* to) {
  if constexpr (std::is_same_v<T, double>) {
    StoreU(x, full, to);
  } else {
    StoreU(DemoteTo(Rebind<T, Full>(), x), Rebind<T, Full>(), to);
  }
}

template <class T>
void interleave_as(std::span<const RowPointer> streams, const size_t* skipped, Interleaving shape,
                   Lines lines) {
  const auto start = [&](size_t stream) {
    if (stream >= streams.size()) stream = 0;
    return std::get<const T*>(streams[stream]) + skipped[stream] * lines.count;
  };
  const size_t values = shape.steps * lines.count;
  if (shape.width == 1) {
    const T* from = start(0);
    if (lines.count == 1) return static_cast<void>(std::copy_n(from, values, lines.data));
    if constexpr (std::is_same_v<T, double>) {
      return transpose(from, lines.count, shape.steps, lines.count, lines.data, lines.stride);
    }
    StreamOrder order(lines, 1, 0);
    for (size_t value = 0; value < values; ++value)
      lines.data[order.next()] = static_cast<double>(from[value]);
    return;
  }
  for (size_t first = 0; first < shape.width; first += lanes) {
    const T* from[lanes];
    for (size_t k = 0; k < lanes; ++k) from[k] = start(first + k);
    StreamOrder order(lines, shape.width, first);
    size_t value = 0;
    for (; value + lanes <= values; value += lanes) {
      Vector tile[lanes];
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < lanes; ++k) {
        tile[k] = load_as_doubles(from[k] + value);
        // The hardware's prefetcher loses track of streams that are visited a block at a time.
        prefetch(from[k], (value + values) * sizeof(T));
      }
      transpose_tile(tile);
      MARKOVKIT_UNROLL
      for (const Vector& vector : tile) Store(vector, full, lines.data + order.next());
    }
    for (; value < values; ++value) {
      double* to = lines.data + order.next();
      for (size_t k = 0; k < lanes; ++k) to[k] = static_cast<double>(from[k][value]);
    }
  }
}

void interleave(std::span<const RowPointer> streams, const size_t* skipped, Interleaving shape,
                Lines lines) {
  std::visit([&]<class T>(const T*) { interleave_as<T>(streams, skipped, shape, lines); },
             streams[0]);
}

template <class T>
void deinterleave(ConstLines lines, Interleaving shape, T* const* streams) {
  if (shape.width == 1) {
    if constexpr (std::is_same_v<T, double>) {
      return transpose(lines.data, lines.stride, lines.count, shape.steps, streams[0], lines.count);
    }
    return static_cast<void>(std::copy_n(lines.data, shape.steps, streams[0]));
  }
  const size_t values = shape.steps * lines.count;
  for (size_t first = 0; first < shape.width; first += lanes) {
    T* to[lanes];
    std::copy_n(streams + first, lanes, to);
    StreamOrder order(lines, shape.width, first);
    size_t value = 0;
    for (; value + lanes <= values; value += lanes) {
      Vector tile[lanes];
      MARKOVKIT_UNROLL
      for (Vector& vector : tile) vector = Load(full, lines.data + order.next());
      transpose_tile(tile);
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < lanes; ++k) {
        if (to[k] == nullptr) continue;
        store_as(tile[k], to[k] + value);
        prefetch(to[k],
                 (value - values) * sizeof(T));  // Most results are written last block first.
      }
    }
    for (; value < values; ++value) {
      const double* from = lines.data + order.next();
      for (size_t k = 0; k < lanes; ++k) {
        if (to[k] != nullptr) to[k][value] = static_cast<T>(from[k]);
      }
    }
  }
}

void decode(Lines codes, const double* table, size_t size, double absent) {
  for (double* at = codes.data; at < codes.data + codes.rows; at += lanes) {
    const Vector code = Load(full, at);
    const auto listed =
        And(And(Ge(code, Zero(full)), Lt(code, Set(full, static_cast<double>(size)))),
            Eq(Floor(code), code));
    const auto indices = as_indices(IfThenElseZero(listed, code));
    const Vector found = size <= lanes
                             ? TableLookupLanes(LoadU(full, table), IndicesFromVec(full, indices))
                             : GatherIndex(full, table, indices);
    const auto missing = Or(Or(IsNaN(code), Lt(code, Zero(full))), Eq(code, Set(full, absent)));
    Store(IfThenElse(missing, Set(full, detail::missing),
                     IfThenElse(listed, found, Set(full, infinity))),
          full, at);
  }
}

/// Whether `test` holds for some entry.
template <class Test>
HWY_INLINE bool any_entry(ConstLines lines, const Test& test) {
  auto found = FirstN(full, 0);
  for (size_t line = 0; line < lines.count; ++line) {
    for (size_t row = 0; row < lines.rows; row += lanes) {
      found = Or(found, test(Load(full, lines[line] + row)));
    }
  }
  return !AllFalse(full, found);
}

Finiteness finiteness(ConstLines lines) {
  // x - x has no bit set unless x is NaN or infinite.
  Vector bits = Zero(full);
  for (size_t line = 0; line < lines.count; ++line) {
    for (const double* x = lines[line]; x < lines[line] + lines.rows; x += lanes) {
      bits = Or(bits, Sub(Load(full, x), Load(full, x)));
    }
  }
  if (AllFalse(full, IsNaN(bits))) return Finiteness::finite;
  return any_entry(lines, [](Vector x) HWY_ATTR { return IsInf(x); }) ? Finiteness::some_infinite
                                                                      : Finiteness::some_missing;
}

bool all_whole_below(ConstLines lines, double limit) {
  return !any_entry(lines, [limit](Vector x) HWY_ATTR {
    return Or(Or(Lt(x, Zero(full)), Ge(x, Set(full, limit))), Lt(Floor(x), x));
  });
}

void sum_by_stream(const double* line, Interleaving shape, double* sums) {
  const size_t rows = shape.steps * shape.width;
  const size_t step = std::max(shape.width, lanes);
  for (size_t first = 0; first < shape.width; first += lanes) {
    Vector sum = Zero(full);
    for (size_t row = first; row < rows; row += step) {
      sum = Add(sum,
                IfThenElseZero(FirstN(full, std::min(rows - row, lanes)), Load(full, line + row)));
    }
    if (shape.width == 1) {
      *sums += sum_of(sum);
    } else {
      StoreU(Add(LoadU(full, sums + first), sum), full, sums + first);
    }
  }
}

void normalize(Lines lines) {
  for (size_t row = 0; row < lines.rows; row += lanes) {
    Vector sum = Zero(full);
    for (size_t line = 0; line < lines.count; ++line) sum = Add(sum, Load(full, lines[line] + row));
    // Multiplying by a rounded inverse could leave a certain state an ulp from one.
    const Vector one = Set(full, 1.0);
    const auto positive = Gt(sum, Zero(full));
    const Vector inverse = IfThenElseZero(positive, Div(one, sum));
    for (size_t line = 0; line < lines.count; ++line) {
      const Vector x = Load(full, lines[line] + row);
      Store(IfThenElse(And(positive, Eq(x, sum)), one, Mul(x, inverse)), full, lines[line] + row);
    }
  }
}

void weigh(Lines lines, const double* factors, double* sums) {
  for (size_t line = 0; line < lines.count; ++line) {
    Vector sum = Zero(full);
    for (size_t row = 0; row < lines.rows; row += lanes) {
      const Vector product = Mul(Load(full, lines[line] + row), Load(full, factors + row));
      Store(product, full, lines[line] + row);
      sum = Add(sum, product);
    }
    sums[line] += sum_of(sum);
  }
}

template <size_t Height, size_t Width>
HWY_INLINE void dot_tile(const double* a, const double* b, size_t rows, size_t stride, double* out,
                         size_t out_stride) {
  Vector sums[Height * Width];
  MARKOVKIT_UNROLL
  for (Vector& sum : sums) sum = Zero(full);
  for (size_t row = 0; row < rows; row += lanes) {
    Vector left[Height];
    MARKOVKIT_UNROLL
    for (size_t i = 0; i < Height; ++i) left[i] = Load(full, a + i * stride + row);
    MARKOVKIT_UNROLL
    for (size_t j = 0; j < Width; ++j) {
      const Vector right = Load(full, b + j * stride + row);
      MARKOVKIT_UNROLL
      for (size_t i = 0; i < Height; ++i) {
        sums[i * Width + j] = MulAdd(left[i], right, sums[i * Width + j]);
      }
    }
  }
  double totals[detail::round_up(Height * Width)];
  sum_each(sums, totals);
  for (size_t i = 0; i < Height; ++i) {
    for (size_t j = 0; j < Width; ++j) out[i * out_stride + j] += totals[i * Width + j];
  }
}

void dots(ConstLines a, ConstLines b, bool lower, double* out) {
  // A band of b stays in the second-level cache while every tile of a passes over it.
  constexpr size_t band = 96;
  for (size_t start = 0; start < b.count; start += band) {
    for_each_tile<many_registers ? 4 : 3>(a.count, [&](size_t i, auto height) HWY_ATTR {
      const size_t end = std::min(start + band, lower ? i + height : b.count);
      if (end <= start) return;
      for_each_tile<4>(end - start, [&](size_t j, auto width) HWY_ATTR {
        dot_tile<decltype(height)::value, decltype(width)::value>(
            a[i], b[start + j], a.rows, a.stride, out + i * b.count + start + j, b.count);
      });
    });
  }
}

}  // namespace

const LineKernels* lines_table() {
  static constexpr LineKernels table = {
      lanes,  transpose,  interleave,      deinterleave<double>, deinterleave<std::int32_t>,
      decode, finiteness, all_whole_below, sum_by_stream,        normalize,
      weigh,  dots};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(LineKernels, lines)
#endif
