// The small padded vectors and squares of the Kalman recursions. Compiled once for each target.

#if defined(MARKOVKIT_KERNELS_SQUARES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MARKOVKIT_KERNELS_SQUARES_INL
#undef MARKOVKIT_KERNELS_SQUARES_INL
#else
#define MARKOVKIT_KERNELS_SQUARES_INL
#endif

#include <cmath>

#include "core/interrupt.hpp"
#include "kernels/kalman.hpp"
#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {

/// Arithmetic on vectors and squares of `Fixed` states, or of any number if that is 0.
template <size_t Fixed>
struct Algebra {
  using Tag = CappedTag<double, Fixed == 0 ? detail::max_lanes : Fixed == 3 ? 4 : Fixed>;
  using V = Vec<Tag>;
  static constexpr Tag d{};
  static constexpr size_t width = MaxLanes(d);
  static constexpr size_t fixed_stride = Fixed == 3 ? 4 : Fixed;

  size_t any_states, any_stride;

  HWY_INLINE size_t states() const { return Fixed > 0 ? Fixed : any_states; }
  HWY_INLINE size_t stride() const { return Fixed > 0 ? fixed_stride : any_stride; }
  HWY_INLINE size_t square() const { return stride() * stride(); }

  /// For work that costs the square of the states. One step does that as often as there are states.
  HWY_INLINE void heed_interrupts() const { detail::heed_interrupts_before(states() * states()); }

  /// to = from + factor x other, over `rows` vectors.
  HWY_INLINE void add(double* to, const double* from, double factor, const double* other,
                      size_t rows = 1) const {
    for (size_t at = 0; at < rows * stride(); at += width)
      StoreU(MulAdd(Set(d, factor), LoadU(d, other + at), LoadU(d, from + at)), d, to + at);
  }

  HWY_INLINE void scale(double* to, double factor, const double* from) const {
    for (size_t at = 0; at < stride(); at += width)
      StoreU(Mul(Set(d, factor), LoadU(d, from + at)), d, to + at);
  }

  HWY_INLINE void copy(double* to, const double* from, size_t rows = 1) const {
    for (size_t at = 0; at < rows * stride(); at += width) StoreU(LoadU(d, from + at), d, to + at);
  }

  HWY_INLINE double dot(const double* a, const double* b) const {
    V sum = Mul(LoadU(d, a), LoadU(d, b));
    for (size_t at = width; at < states(); at += width)
      sum = MulAdd(LoadU(d, a + at), LoadU(d, b + at), sum);
    return GetLane(SumOfLanes(d, sum));
  }

  /// to = x' matrix. Several sums shorten the chain that the recursion waits for.
  HWY_INLINE void combine(double* to, const double* x, const double* matrix) const {
    constexpr size_t ways = Fixed == 0 ? 4 : std::min<size_t>(Fixed, 2);
    heed_interrupts();
    for (size_t at = 0; at < stride(); at += width) {
      V sums[ways];
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < ways; ++k)
        sums[k] = Mul(Set(d, x[k]), LoadU(d, matrix + k * stride() + at));
      for (size_t j = ways; j < states(); j += ways) {
        MARKOVKIT_UNROLL
        for (size_t k = 0; k < ways; ++k)
          sums[k] = MulAdd(Set(d, x[j + k]), LoadU(d, matrix + (j + k) * stride() + at), sums[k]);
      }
      if constexpr (ways == 4) sums[0] = Add(sums[0], sums[2]), sums[1] = Add(sums[1], sums[3]);
      StoreU(ways > 1 ? Add(sums[0], sums[ways > 1]) : sums[0], d, to + at);
    }
  }

  /// to = from - a b', for vectors a and b.
  HWY_INLINE void subtract_outer(double* to, const double* from, const double* a,
                                 const double* b) const {
    // Down the columns is quicker only while the square stays in the first cache.
    if (HWY_UNLIKELY(states() > 48)) {
      for (size_t i = 0; i < states(); ++i) add(to + i * stride(), from + i * stride(), -a[i], b);
      return;
    }
    for (size_t at = 0; at < stride(); at += width) {
      const V right = LoadU(d, b + at);
      for (size_t i = 0; i < states(); ++i) {
        const size_t entry = i * stride() + at;
        StoreU(NegMulAdd(Set(d, a[i]), right, LoadU(d, from + entry)), d, to + entry);
      }
    }
  }

  /// One tile of base + Sign x left right, where `left(i, j)` is at i x down + j x across.
  template <size_t Vectors, int Sign>
  HWY_INLINE void tile(double* to, const double* base, const double* left, size_t down,
                       size_t across, const double* right, size_t inner) const {
    constexpr size_t height = Fixed > 0 ? fixed_stride : 4;
    V sums[height * Vectors];
    MARKOVKIT_UNROLL
    for (size_t k = 0; k < height * Vectors; ++k)
      sums[k] = Sign == 0 ? Zero(d) : LoadU(d, base + k / Vectors * stride() + k % Vectors * width);
    for (size_t j = 0; j < inner; ++j) {
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < height * Vectors; ++k) {
        const V a = Set(d, left[k / Vectors * down + j * across]);
        const V b = LoadU(d, right + j * stride() + k % Vectors * width);
        sums[k] = Sign < 0 ? NegMulAdd(a, b, sums[k]) : MulAdd(a, b, sums[k]);
      }
    }
    MARKOVKIT_UNROLL
    for (size_t k = 0; k < height * Vectors; ++k)
      StoreU(sums[k], d, to + k / Vectors * stride() + k % Vectors * width);
  }

  /// to = base + Sign x left right; with a Sign of 0, to = left right. A product that is known to
  /// be symmetric is worked out only as far as `mirror` reads it.
  template <int Sign, bool Symmetric>
  HWY_INLINE void product(double* to, const double* base, const double* left, size_t down,
                          size_t across, const double* right, size_t inner) const {
    for (size_t i = 0; i < states(); i += 4) {
      heed_interrupts();
      size_t at = Symmetric ? i / width * width : 0;
      for (; at + width < states(); at += 2 * width) {
        const size_t entry = i * stride() + at;
        tile<2, Sign>(to + entry, base + entry, left + i * down, down, across, right + at, inner);
      }
      const size_t entry = i * stride() + at;
      if (at < states())
        tile<1, Sign>(to + entry, base + entry, left + i * down, down, across, right + at, inner);
    }
  }

  HWY_INLINE void multiply(double* to, const double* left, const double* right) const {
    product<0, false>(to, to, left, stride(), 1, right, states());
  }

  /// Rounding leaves a part that is not symmetric, which no update would damp.
  template <int Sign>
  HWY_INLINE void multiply_symmetric(double* to, const double* base, const double* left,
                                     const double* right) const {
    product<Sign, true>(to, base, left, stride(), 1, right, states());
    mirror(to);
  }

  /// to = base + left right, or without a base, for a left side with few entries.
  HWY_INLINE void multiply_sparse(double* to, const double* base, const double* left,
                                  KalmanPattern pattern, const double* right) const {
    for (size_t i = 0; i < stride(); ++i) {
      for (size_t at = 0; at < stride(); at += width) {
        V sum = base == nullptr ? Zero(d) : LoadU(d, base + i * stride() + at);
        for (size_t k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
          const size_t j = pattern.columns[k];
          sum = MulAdd(Set(d, left[i * stride() + j]), LoadU(d, right + j * stride() + at), sum);
        }
        StoreU(sum, d, to + i * stride() + at);
      }
    }
  }

  /// half = inner outer' and to = base + outer half, for a symmetric inner and a sparse outer.
  HWY_INLINE void sandwich_sparse(double* to, double* half, const double* base, const double* outer,
                                  KalmanPattern pattern, const double* inner) const {
    multiply_sparse(to, nullptr, outer, pattern, inner);
    for (size_t i = 0; i < stride(); i += width) {
      for (size_t j = 0; j < stride(); j += width) {
        V rows[width];
        load_transposed(to + i * stride() + j, rows);
        MARKOVKIT_UNROLL
        for (size_t k = 0; k < width; ++k) StoreU(rows[k], d, half + (j + k) * stride() + i);
      }
    }
    multiply_sparse(to, base, outer, pattern, half);
    mirror(to);
  }

  HWY_INLINE void mirror(double* matrix) const {
    for (size_t i = 0; i < states(); i += width) {
      for (size_t j = i; j < states(); j += width) {
        V rows[width];
        load_transposed(matrix + i * stride() + j, rows);
        MARKOVKIT_UNROLL
        for (size_t k = 0; k < width; ++k) {
          double* row = matrix + (j + k) * stride() + i;
          StoreU(i == j ? Mul(Set(d, 0.5), Add(rows[k], LoadU(d, row))) : rows[k], d, row);
        }
      }
    }
  }

  HWY_INLINE void load_transposed(const double* first, V (&rows)[width]) const {
    MARKOVKIT_UNROLL
    for (size_t k = 0; k < width; ++k) rows[k] = LoadU(d, first + k * stride());
    if constexpr (width == lanes) {
      transpose_tile(rows);
    } else if constexpr (width > 1) {
#if HWY_TARGET != HWY_SCALAR
      V halves[width];
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < width; k += 2) {
        halves[k] = InterleaveLower(d, rows[k], rows[k + 1]);
        halves[k + 1] = InterleaveUpper(d, rows[k], rows[k + 1]);
      }
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < 2; ++k) {
        if constexpr (width == 4) {
          rows[k] = ConcatLowerLower(d, halves[k + 2], halves[k]);
          rows[k + 2] = ConcatUpperUpper(d, halves[k + 2], halves[k]);
        } else {
          rows[k] = halves[k];
        }
      }
#endif
    }
  }

  /// Whether two covariances differ by no more than a step's rounding, in any units.
  HWY_INLINE bool same(const double* a, const double* b) const {
    const double tolerance = 4 * detail::epsilon * static_cast<double>(states() + 8);
    const size_t diagonal = stride() + 1;
    for (size_t i = 0; i < states() * diagonal; i += diagonal) {
      if (!(std::abs(a[i] - b[i]) <= tolerance * std::abs(a[i]))) return false;
    }
    for (size_t i = 1; i < states(); ++i) {
      const double allowed = tolerance * std::sqrt(std::abs(a[i * diagonal]));
      for (size_t j = 0; j < i; ++j) {
        const double change = std::abs(a[i * stride() + j] - b[i * stride() + j]);
        if (!(change <= allowed * std::sqrt(std::abs(a[j * diagonal])))) return false;
      }
    }
    return true;
  }
};

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
