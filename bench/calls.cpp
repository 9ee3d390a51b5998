// Whole C++ calls, named workload/operation/threads. `per_row` is the time for each observation,
// and `flops` counts the dense products with the transition matrix alone.

#include <benchmark/benchmark.h>

#include <functional>
#include <optional>

#include "bench/models.hpp"

namespace bench {
namespace {

struct Workload {
  std::string name;
  std::function<mk::HMM()> make;
  std::size_t sequences;
  std::size_t length;
};

mk::Sequences draw(const mk::HMM& source, const Workload& workload) {
  const mk::Array<double> values =
      source.sample(workload.sequences * workload.length, 1).observations;
  const std::vector lengths(workload.sequences, workload.length);
  const mk::Sequences data(std::vector(values.begin(), values.end()), lengths,
                           source.emission().columns());
  return source.emission().symbols().empty() ? data : data.as_symbols();
}

std::vector<Workload> workloads() {
  std::vector<Workload> all = {
      {"ten", [] { return model(dense(3), diagonal(3, 1)); }, 1, 10},
      {"tiny", [] { return model(dense(3), diagonal(3, 1)); }, 1, 500},
      {"long", [] { return model(dense(4), diagonal(4, 1)); }, 1, 1000000},
      {"dna", [] { return model(dense(8), categorical(8, 4)); }, 1, 1000000},
      {"many", [] { return model(dense(8), diagonal(8, 4)); }, 5000, 100},
      {"full", [] { return model(dense(32), full(32, 8)); }, 1, 100000},
      {"wide", [] { return model(dense(256), categorical(256, 1000)); }, 100, 100},
      {"speech", [] { return model(dense(8), mixture(8, 4, 39)); }, 1000, 60},
      {"columns_100", [] { return model(dense(5), diagonal(5, 100)); }, 1, 4000},
      {"short", [] { return model(dense(4), diagonal(4, 1)); }, 300000, 3},
      {"sticky",
       [] {
         return model(dense(4, 0.9999), mk::Gaussian({0, 0.2, 0.4, 0.6}, {1, 1, 1, 1}));
       },
       1, 1000000},
      {"left_to_right_4", [] { return model(jumping(4, {1}, 1e-5, false), diagonal(4, 1)); }, 1,
       300000},
      {"left_to_right_40",
       [] {
         return model(jumping(40, {1, 2}, 1e-3, false), diagonal(40, 2));
       },
       1, 50000},
      {"left_to_right_many", [] { return model(jumping(8, {1}, 1e-4, false), diagonal(8, 39)); },
       1000, 60},
      {"banded",
       [] {
         return model(jumping(10000, {1, 2}, 0.2, true), diagonal(10000, 1));
       },
       1, 2000},
      {"sparse",
       [] {
         return model(jumping(10000, {97, 3511}, 0.2, true), diagonal(10000, 1));
       },
       32, 100},
  };
  for (const std::size_t states : {128, 256, 512, 1024}) {
    const auto make = [states] { return model(dense(states, 0.5), categorical(states, 32)); };
    const std::size_t rows = (std::size_t{1} << 24U) / states;
    all.push_back({"dense_many_" + std::to_string(states), make, rows / 128, 128});
    all.push_back({"dense_long_" + std::to_string(states), make, 1, rows});
  }
  return all;
}

struct Operation {
  const char* name;
  /// Products with the transition matrix for each row.
  double products;
  void (*run)(const mk::HMM&, const mk::Sequences&, const mk::Control&);
};

template <auto Verb>
void call(const mk::HMM& hmm, const mk::Sequences& data, const mk::Control& control) {
  benchmark::DoNotOptimize((hmm.*Verb)(data, control));
}

void em_step(const mk::HMM& hmm, const mk::Sequences& data, const mk::Control& control) {
  benchmark::DoNotOptimize(hmm.maximize(hmm.expect(data, control)));
}

void measure(benchmark::State& state, const Workload& workload, const Operation& operation) {
  using Counter = benchmark::Counter;
  const mk::HMM hmm = workload.make();
  const mk::Sequences data = draw(hmm, workload);
  const mk::Control control = {.threads = static_cast<int>(state.range(0))};
  operation.run(hmm, data, control);
  while (state.KeepRunning()) operation.run(hmm, data, control);
  const auto rows = static_cast<double>(data.rows());
  const auto edges = static_cast<double>(hmm.transitions().edge_count());
  state.counters["per_row"] = Counter(rows, Counter::kIsIterationInvariantRate | Counter::kInvert);
  state.counters["flops"] =
      Counter(2 * edges * rows * operation.products, Counter::kIsIterationInvariantRate);
}

[[maybe_unused]] const bool registered = [] {
  const Operation operations[] = {{"score", 1, call<&mk::HMM::log_likelihood>},
                                  {"viterbi", 1, call<&mk::HMM::viterbi>},
                                  {"smooth", 2, call<&mk::HMM::smooth>},
                                  {"expect", 3, call<&mk::HMM::expect>},
                                  {"em_step", 3, em_step}};
  for (const Workload& workload : workloads()) {
    for (const Operation& operation : operations) {
      benchmark::RegisterBenchmark((workload.name + "/" + operation.name).c_str(), measure,
                                   workload, operation)
          ->Arg(1)
          ->Arg(2)
          ->UseRealTime();
    }
  }
  return true;
}();

}  // namespace
}  // namespace bench
