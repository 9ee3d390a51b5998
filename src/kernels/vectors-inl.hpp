// Arithmetic on vectors that several kernel files share. Compiled once for each target.

#if defined(MARKOVKIT_KERNELS_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MARKOVKIT_KERNELS_VECTORS_INL
#undef MARKOVKIT_KERNELS_VECTORS_INL
#else
#define MARKOVKIT_KERNELS_VECTORS_INL
#endif

#include "kernels/targets.hpp"

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "core/numbers.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {

using namespace hwy::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)
using detail::infinity;
using std::size_t;

using Full = ScalableTag<double>;
using One = CappedTag<double, 1>;
using Vector = Vec<Full>;

inline constexpr Full full;
inline constexpr size_t lanes = MaxLanes(full);
/// Whether there are 32 vector registers rather than 16.
inline constexpr bool many_registers = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;

/// Adding this rounds a small double to a whole number, which lands in the low bits.
inline constexpr double rounder = 0x1.8p52;

/// Calls `body(std::integral_constant<size_t, count>)` for a count from 1 to Most.
template <size_t Most, class Body>
HWY_INLINE auto with_constant(size_t count, const Body& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  return body(std::integral_constant<size_t, Most>());
}

/// Calls `body(first, std::integral_constant<size_t, size>)` for tiles that cover 0..count.
template <size_t Tile, class Body>
HWY_INLINE void for_each_tile(size_t count, const Body& body) {
  for (size_t first = 0; first < count; first += Tile) {
    with_constant<Tile>(count - first, [&](auto size) HWY_ATTR { body(first, size); });
  }
}

/// Calls `body(row, std::integral_constant<size_t, vectors>)` for tiles of whole vectors of rows.
template <size_t Vectors, class Body>
HWY_INLINE void for_each_row_tile(size_t rows, const Body& body) {
  size_t row = 0;
  for (; row + Vectors * lanes <= rows; row += Vectors * lanes) {
    body(row, std::integral_constant<size_t, Vectors>());
  }
  for (; row < rows; row += lanes) body(row, std::integral_constant<size_t, 1>());
}

/// 2^(k + Offset) for whole k, where that is at most 2^1023; zero where it is not a normal double.
template <int Offset = 0, class D>
HWY_INLINE Vec<D> power_of_two(D d, Vec<D> k) {
  const auto biased = Add(Max(k, Set(d, -1023.0 - Offset)), Set(d, rounder + 1023 + Offset));
  return BitCast(d, ShiftLeft<52>(BitCast(RebindToUnsigned<D>(), biased)));
}

/// floor(log2(x)) for a positive normal x; -1023 for zero.
template <class D>
HWY_INLINE Vec<D> exponent_of(D d, Vec<D> x) {
  const auto field = BitCast(d, ShiftRight<52>(BitCast(RebindToUnsigned<D>(), x)));
  return Sub(Or(field, Set(d, 0x1p52)), Set(d, 0x1p52 + 1023));
}

/// x over 2^exponent_of(x), which lies in [1, 2).
template <class D>
HWY_INLINE Vec<D> mantissa_of(D d, Vec<D> x) {
  return Or(AndNot(Set(d, infinity), x), Set(d, 1.0));
}

/// Overwrites each r with exp(r), to within an ulp for |r| <= ln(2) / 2, by a Chebyshev fit of
/// (exp(r) - 1 - r) / r^2. Several vectors at once hide the latency of the long chain.
template <size_t Count>
HWY_INLINE void exp_near_zero(Vector (&r)[Count]) {
  constexpr double terms[] = {0x1.289185613a3d6p-22,
                              0x1.71de0dae63bb3p-19,
                              0x1.a019b90d2ae7ap-16,
                              0x1.a01a01a7c41d5p-13,
                              0x1.6c16c1788bd90p-10,
                              0x1.11111111109b3p-7,
                              0x1.5555555553d63p-5,
                              0x1.5555555555556p-3,
                              0x1.0000000000001p-1,
                              1.0,
                              1.0};
  Vector sums[Count];
  for (Vector& sum : sums) sum = Set(full, 0x1.af38a9b0ec855p-26);
  MARKOVKIT_UNROLL
  for (const double term : terms) {
    MARKOVKIT_UNROLL
    for (size_t k = 0; k < Count; ++k) sums[k] = MulAdd(sums[k], r[k], Set(full, term));
  }
  for (size_t k = 0; k < Count; ++k) r[k] = sums[k];
}

/// x - k ln(2), with ln(2) in two parts so that nothing cancels.
HWY_INLINE Vector minus_log_twos(Vector x, Vector k) {
  return NegMulAdd(k, Set(full, 0x1.a39ef35793c76p-33),
                   NegMulAdd(k, Set(full, 0x1.62e42feep-1), x));
}

/// Overwrites each x <= 0 with exp(x). That is zero only for minus infinity: anything else that
/// would underflow gives a number near the smallest normal one, so that zero keeps meaning
/// impossible.
template <size_t Count>
HWY_INLINE void exp_of_nonpositive(Vector (&x)[Count]) {
  Vector powers[Count];
  MARKOVKIT_UNROLL
  for (size_t k = 0; k < Count; ++k) {
    const Vector bounded = Max(x[k], Set(full, -708.39));
    const Vector rounded =
        MulAdd(bounded, Set(full, std::numbers::log2e), Set(full, rounder + 1023));
    const auto power = ShiftLeft<52>(BitCast(RebindToUnsigned<Full>(), rounded));
    powers[k] = IfThenElseZero(Gt(x[k], Set(full, -infinity)), BitCast(full, power));
    x[k] = minus_log_twos(bounded, Sub(rounded, Set(full, rounder + 1023)));
  }
  exp_near_zero(x);
  for (size_t k = 0; k < Count; ++k) x[k] = Mul(x[k], powers[k]);
}

/// x with minus infinity replaced by zero: a maximum that is safe to subtract.
template <class D>
HWY_INLINE Vec<D> finite_or_zero(D d, Vec<D> x) {
  return IfThenElseZero(Gt(x, Set(d, -infinity)), x);
}

/// Whole numbers from 0 to 2^31 as integers.
HWY_INLINE Vec<RebindToSigned<Full>> as_indices(Vector x) {
  const RebindToSigned<Full> integers;
  const Vector shifter = Set(full, rounder);
  return Sub(BitCast(integers, Add(x, shifter)), BitCast(integers, shifter));
}

/// Asks for the cache line at an offset, which may wrap round or lie outside the array.
HWY_INLINE void prefetch(const void* base, size_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes),
                     0, 2);
}

HWY_INLINE double sum_of(Vector x) {
  return GetLane(SumOfLanes(full, x));
}

/// Swaps rows and columns of a square of vectors.
HWY_INLINE void transpose_tile([[maybe_unused]] Vector (&tile)[lanes]) {
#if HWY_TARGET != HWY_SCALAR
  MARKOVKIT_UNROLL
  for (size_t round = 1; round < lanes; round *= 2) {
    Vector next[lanes];
    MARKOVKIT_UNROLL
    for (size_t pair = 0; pair < lanes / 2; ++pair) {
      next[pair] = ConcatEven(full, tile[2 * pair + 1], tile[2 * pair]);
      next[pair + lanes / 2] = ConcatOdd(full, tile[2 * pair + 1], tile[2 * pair]);
    }
    MARKOVKIT_UNROLL
    for (size_t row = 0; row < lanes; ++row) tile[row] = next[row];
  }
#endif
}

/// Writes the sum of each of Count vectors' lanes. `sums` has room for round_up(Count).
template <size_t Count>
HWY_INLINE void sum_each(const Vector (&vectors)[Count], double* sums) {
  MARKOVKIT_UNROLL
  for (size_t first = 0; first < Count; first += lanes) {
    Vector tile[lanes];
    MARKOVKIT_UNROLL
    for (size_t row = 0; row < lanes; ++row) tile[row] = vectors[std::min(first + row, Count - 1)];
#if HWY_TARGET != HWY_SCALAR
    MARKOVKIT_UNROLL
    for (size_t pairs = lanes / 2; pairs > 0; pairs /= 2) {
      MARKOVKIT_UNROLL
      for (size_t pair = 0; pair < pairs; ++pair) {
        tile[pair] = Add(ConcatEven(full, tile[2 * pair + 1], tile[2 * pair]),
                         ConcatOdd(full, tile[2 * pair + 1], tile[2 * pair]));
      }
    }
#endif
    StoreU(tile[0], full, sums + first);
  }
}

/// For a vector of rows of `table`, each padded to whole vectors, calls `use(column, entries)` for
/// each column in order.
template <class Use>
HWY_INLINE void for_each_column(const double* table, size_t columns, Vector rows, const Use& use) {
  HWY_ALIGN std::int64_t index[lanes];
  Store(as_indices(Mul(rows, Set(full, static_cast<double>(detail::round_up(columns))))),
        RebindToSigned<Full>(), index);
  for (size_t first = 0; first < columns; first += lanes) {
    Vector tile[lanes];
    MARKOVKIT_UNROLL
    for (size_t lane = 0; lane < lanes; ++lane)
      tile[lane] = Load(full, table + index[lane] + first);
    transpose_tile(tile);
    MARKOVKIT_UNROLL
    for (size_t lane = 0; lane < lanes; ++lane) {
      if (first + lane < columns) use(first + lane, tile[lane]);
    }
  }
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
