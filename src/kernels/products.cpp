// Products of matrices and vectors of any shape, outside the recursions.

#include "kernels/products.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/products.cpp"
#include <hwy/foreach_target.h>

#include "kernels/logs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

template <size_t Height, size_t Width, class D>
HWY_INLINE void add_product_tile(D d, Strided<const double> left, Strided<const double> right,
                                 Strided<double> out, size_t inner) {
  constexpr size_t step = MaxLanes(D());
  Vec<D> sums[Height * Width];
  MARKOVKIT_UNROLL
  for (size_t at = 0; at < Height * Width; ++at)
    sums[at] = LoadU(d, out[at / Width] + at % Width * step);
  for (size_t k = 0; k < inner; ++k) {
    MARKOVKIT_UNROLL
    for (size_t at = 0; at < Height * Width; ++at) {
      sums[at] =
          MulAdd(Set(d, left[at / Width][k]), LoadU(d, right[k] + at % Width * step), sums[at]);
    }
  }
  MARKOVKIT_UNROLL
  for (size_t at = 0; at < Height * Width; ++at)
    StoreU(sums[at], d, out[at / Width] + at % Width * step);
}

/// Takes as many columns from `first` on as fill vectors of this type, and returns where they end.
template <size_t Widest, class D>
HWY_INLINE size_t add_product_columns(D d, Strided<const double> left, Strided<const double> right,
                                      Strided<double> out, Extents extents, size_t first) {
  constexpr size_t step = MaxLanes(D());
  const size_t vectors = (extents.columns - first) / step;
  for_each_tile<Widest>(vectors, [&](size_t vector, auto width) HWY_ATTR {
    constexpr size_t count = decltype(width)::value;
    const size_t column = first + vector * step;
    size_t row = 0;
    for (; row + 4 <= extents.rows; row += 4) {
      add_product_tile<4, count>(d, left.from(row, 0), right.from(0, column), out.from(row, column),
                                 extents.inner);
    }
    for (; row < extents.rows; ++row) {
      add_product_tile<1, count>(d, left.from(row, 0), right.from(0, column), out.from(row, column),
                                 extents.inner);
    }
  });
  return first + vectors * step;
}

HWY_FLATTEN void add_product(Strided<const double> left, Strided<const double> right,
                             Strided<double> out, Extents extents) {
  // A block of the left stays in the second-level cache, and a strip of the right in the first.
  constexpr size_t block = 96;
  for (size_t row = 0; row < extents.rows; row += block) {
    for (size_t k = 0; k < extents.inner; k += block) {
      const Extents part = {std::min(block, extents.rows - row), std::min(block, extents.inner - k),
                            extents.columns};
      const auto take = [&](auto d, auto widest, size_t first) HWY_ATTR {
        return add_product_columns<decltype(widest)::value>(d, left.from(row, k), right.from(k, 0),
                                                            out.from(row, 0), part, first);
      };
      size_t done = take(full, std::integral_constant<size_t, 3>(), 0);
      if constexpr (lanes > 4)
        done = take(CappedTag<double, 4>(), std::integral_constant<size_t, 1>(), done);
      if constexpr (lanes > 1) take(One(), std::integral_constant<size_t, 3>(), done);
    }
  }
}

double sum_weighted_logs(std::span<const double> weights, const double* values, double least) {
  Vector total = Zero(full);
  Vector lost = Zero(full);
  const auto add = [&](Vector weight, Vector value) HWY_ATTR {
    const Vector log = IfThenElse(Eq(value, Zero(full)), all(-infinity), log_of(value));
    const Vector term = IfThenElseZero(Gt(weight, all(least)), Mul(weight, log));
    const Vector sum = Add(total, term);
    const Vector taken = Sub(sum, total);
    lost = Add(lost, Add(Sub(total, Sub(sum, taken)), Sub(term, taken)));
    total = sum;
  };
  size_t at = 0;
  for (; at + lanes <= weights.size(); at += lanes)
    add(LoadU(full, weights.data() + at), LoadU(full, values + at));
  detail::Sum sum;
  if (at > 0) {
    HWY_ALIGN double parts[lanes];
    Store(total, full, parts);
    for (const double part : parts) sum += part;
    if (std::isfinite(sum.value())) sum += sum_of(lost);
  }
  for (; at < weights.size(); ++at) {
    if (weights[at] > least) sum += weights[at] * std::log(values[at]);
  }
  return sum.value();
}

}  // namespace

const ProductKernels* products_table() {
  static constexpr ProductKernels table = {add_product, sum_weighted_logs};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(ProductKernels, products)
#endif
