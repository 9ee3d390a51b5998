#include "kernels/contexts.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/contexts.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

/// Calls `body(d, k)` for whole vectors, and then for single numbers.
template <class Body>
HWY_INLINE void over_contexts(size_t count, const Body& body) {
  size_t k = 0;
  for (; k + lanes <= count; k += lanes) body(full, k);
  for (; k < count; ++k) body(One(), k);
}

void mix(std::span<const ContextKernels::Source> sources, std::span<double> out) {
  over_contexts(out.size(), [&](auto d, size_t k) HWY_ATTR {
    auto sum = Zero(d);
    for (const auto& [share, values] : sources)
      sum = MulAdd(Set(d, share), LoadU(d, values + k), sum);
    StoreU(sum, d, &out[k]);
  });
}

/// The sums of `Count` vectors of products, in groups of that many neighbours.
template <size_t Count>
HWY_INLINE Vector sums_of_neighbours(const double* a, const double* b) {
  if constexpr (Count == 1) {
    return Mul(LoadU(full, a), LoadU(full, b));
  } else {
    constexpr size_t half = Count / 2 * lanes;
    const Vector low = sums_of_neighbours<Count / 2>(a, b);
    const Vector high = sums_of_neighbours<Count / 2>(a + half, b + half);
#if HWY_TARGET == HWY_SCALAR
    return Add(low, high);
#else
    return Add(ConcatEven(full, high, low), ConcatOdd(full, high, low));
#endif
  }
}

void sum_branches(const double* probabilities, size_t branches, std::span<const double> after,
                  std::span<double> before) {
  with_constant<4>(branches, [&](auto size) HWY_ATTR {
    constexpr size_t count = decltype(size)::value;
    for (double* out = before.data(); out != before.data() + before.size();) {
      size_t next = 0;
      if constexpr (count != 3) {
        for (; next + count * lanes <= after.size(); next += count * lanes, out += lanes)
          StoreU(sums_of_neighbours<count>(probabilities + next, &after[next]), full, out);
      }
      for (; next < after.size(); next += count) {
        double sum = probabilities[next] * after[next];
        for (size_t k = next + 1; k < next + count; ++k) sum += probabilities[k] * after[k];
        *out++ = sum;
      }
      probabilities += after.size();
    }
  });
}

double divide_by_mean(std::span<const double> values, double* out) {
  Vector sums = Zero(full);
  size_t at = 0;
  for (; at + lanes <= values.size(); at += lanes) sums = Add(sums, LoadU(full, &values[at]));
  double sum = at > 0 ? GetLane(SumOfLanes(full, sums)) : 0;
  for (; at < values.size(); ++at) sum += values[at];
  const double mean = sum / static_cast<double>(values.size());
  const double factor = 1 / mean;
  over_contexts(values.size(), [&](auto d, size_t k) HWY_ATTR {
    StoreU(Mul(Set(d, factor), LoadU(d, &values[k])), d, out + k);
  });
  return mean;
}

}  // namespace

const ContextKernels* contexts_table() {
  static constexpr ContextKernels table = {mix, sum_branches, divide_by_mean};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(ContextKernels, contexts)
#endif
