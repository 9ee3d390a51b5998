// The machine's peak: fused multiply-adds on registers alone, on one thread and on two.

#include <benchmark/benchmark.h>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peak.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {

void fma_peak(benchmark::State& state) {
  constexpr size_t chains = 12;
  constexpr size_t rounds = 100000;
  while (state.KeepRunning()) {
    Vector sums[chains];
    for (size_t k = 0; k < chains; ++k)
      sums[k] = Iota(full, static_cast<double>(k + state.iterations()));
    for (size_t round = 0; round < rounds; ++round) {
      MARKOVKIT_UNROLL
      for (Vector& sum : sums) sum = MulAdd(sum, Set(full, 0.99999), Set(full, 0.1));
    }
    double totals[detail::round_up(chains)];
    sum_each(sums, totals);
    benchmark::DoNotOptimize(totals);
  }
  state.counters["flops"] = {
      2.0 * lanes * chains * rounds * static_cast<double>(state.iterations()),
      benchmark::Counter::kIsRate};
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace markovkit::kernels {

HWY_EXPORT(fma_peak);

void peak(benchmark::State& state) {
  HWY_DYNAMIC_DISPATCH(fma_peak)(state);
}
BENCHMARK(peak)->Threads(1)->Threads(2)->UseRealTime();

}  // namespace markovkit::kernels
#endif
