// Each kernel on one block in cache, by the number of states. `per_row` is the time for a row.

#include <benchmark/benchmark.h>

#include <array>

#include "bench/models.hpp"
#include "kernels/exponentials.hpp"
#include "transition/chain.hpp"

namespace bench {
namespace {

namespace kernels = mk::kernels;
using mk::detail::Arithmetic;
using mk::detail::Direction;

constexpr std::size_t rows = 256;
constexpr std::size_t stride = rows + 8;

mk::Array<double> make_lines(std::size_t count, double low, double high) {
  return uniform({count, stride}, low, high);
}

kernels::Lines view(mk::Array<double>& lines) {
  return {lines.data(), lines.shape()[0], rows, stride};
}

template <class Body>
void measure(benchmark::State& state, const Body& body) {
  while (state.KeepRunning()) {
    body();
    benchmark::ClobberMemory();
  }
  state.counters["per_row"] = {
      rows, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

void kernel_exp(benchmark::State& state) {
  auto logs = make_lines(state.range(0), -30, 0);
  auto out = logs;
  auto shifts = make_lines(1, 0, 1);
  measure(state, [&] {
    kernels::exponentials().shift_and_exponentiate(view(logs), shifts.data(), out.data());
  });
}

void kernel_counts(benchmark::State& state) {
  auto lines = make_lines(state.range(0), 0, 1);
  auto others = lines;
  std::vector<double> out(state.range(0) * state.range(0));
  measure(state, [&] { kernels::lines().dots(view(lines), view(others), false, out.data()); });
}

enum class Recursion { forward, forward_backward, log_domain, viterbi };

void kernel(benchmark::State& state, Recursion recursion, bool single) {
  const auto states = static_cast<std::size_t>(state.range(0));
  const mk::HMM hmm = model(dense(states), diagonal(states, 1));
  const std::size_t width = single ? 1 : hmm.chain().width();
  auto emitted = make_lines(states, 0.5, 1);
  auto zeros = make_lines(states, 0, 0);
  std::array kept = {zeros, zeros, zeros};
  auto carried = uniform({mk::detail::round_up(states), width}, 0.5, 1);
  auto exponents = uniform(carried.shape(), 0, 0);
  auto scratch = uniform({kernels::scratch_size(states, {rows / width, width})}, 0, 0);
  std::array<double, kernels::max_width> scale{};
  kernels::Steps steps = {{rows / width, width},
                          stride,
                          {emitted.data(), zeros.data()},
                          {},
                          {},
                          {carried.data(), exponents.data()},
                          scale.data(),
                          scratch.data()};
  if (recursion == Recursion::forward_backward || recursion == Recursion::viterbi) {
    steps.filtered.values = kept[0].data();
    steps.predicted.values = kept[1].data();
  }
  const auto product = [&](Arithmetic arithmetic,
                           Direction direction = Direction::forward) -> const auto& {
    return hmm.chain().product(direction, arithmetic, single);
  };
  measure(state, [&] {
    if (recursion == Recursion::viterbi)
      return kernels::viterbi().forward(product(Arithmetic::max_sum), steps);
    if (recursion == Recursion::log_domain)
      return kernels::log_domain().forward(product(Arithmetic::log_domain), steps, nullptr);
    if (!kernels::scaled().forward(product(Arithmetic::scaled), steps, width, nullptr))
      state.SkipWithError("the guard tripped");
    if (recursion == Recursion::forward) return;
    kernels::scaled().backward(product(Arithmetic::scaled, Direction::backward), steps,
                               kept[2].data());
  });
}

/// An emission's log-densities and, with `counting`, its statistics.
void kernel_emission(benchmark::State& state, const mk::Emission& emission, bool counting) {
  auto values = make_lines(emission.columns(), 0, 4);
  for (double& value : values) value = std::floor(value);
  auto notes = make_lines(emission.note_lines(), 0, 1);
  auto scratch = make_lines(emission.scratch_lines(), 0, 1);
  auto weights = make_lines(emission.states(), 0, 1);
  auto out = weights;
  std::vector<double> statistics(emission.statistics_size());
  const mk::Block block = {values.data(), rows, stride, false, notes.data(), scratch.data()};
  measure(state, [&] {
    emission.log_densities(block, out.data());
    if (counting) emission.accumulate(block, weights.data(), statistics);
  });
}

void sizes(benchmark::internal::Benchmark* family) {
  for (const int states : {2, 4, 8, 13, 32, 256}) family->Arg(states);
}

BENCHMARK(kernel_exp)->Apply(sizes);
BENCHMARK(kernel_counts)->Apply(sizes);
BENCHMARK_CAPTURE(kernel, forward_lanes, Recursion::forward, false)->Apply(sizes);
BENCHMARK_CAPTURE(kernel, forward_single, Recursion::forward, true)->Apply(sizes);
BENCHMARK_CAPTURE(kernel, forward_backward_lanes, Recursion::forward_backward, false)->Apply(sizes);
BENCHMARK_CAPTURE(kernel, forward_backward_single, Recursion::forward_backward, true)->Apply(sizes);
BENCHMARK_CAPTURE(kernel, log_domain_lanes, Recursion::log_domain, false)->Apply(sizes);
BENCHMARK_CAPTURE(kernel, log_domain_single, Recursion::log_domain, true)->Apply(sizes);
BENCHMARK_CAPTURE(kernel, viterbi_lanes, Recursion::viterbi, false)->Apply(sizes);
BENCHMARK_CAPTURE(kernel, viterbi_single, Recursion::viterbi, true)->Apply(sizes);

[[maybe_unused]] const bool registered = [] {
  const auto add = [](const std::string& name, const auto& emission) {
    benchmark::RegisterBenchmark(("kernel_density/" + name).c_str(), kernel_emission, emission,
                                 false);
    benchmark::RegisterBenchmark(("kernel_density_and_statistics/" + name).c_str(), kernel_emission,
                                 emission, true);
  };
  add("categorical_8x4", categorical(8, 4));
  add("categorical_256x1000", categorical(256, 1000));
  add("poisson_4", mk::Poisson({1, 2, 3, 4}));
  add("diagonal_8x4", diagonal(8, 4));
  add("full_32x8", full(32, 8));
  add("mixture_8x4x39", mixture(8, 4, 39));
  return true;
}();

}  // namespace
}  // namespace bench
