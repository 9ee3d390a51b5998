// Finds a batch's bridges. Without any, its words go to the engine.

#include "tasks/dna/passes.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/interrupt.hpp"
#include "core/numbers.hpp"
#include "tasks/dna/walk.hpp"

namespace markovkit::detail::dna {
namespace {

constexpr std::size_t runs_per_task = 16;

/// A run of unclear words within a record.
struct UnclearRun {
  std::size_t record, begin, end;
};

std::vector<UnclearRun> unclear_runs(const Batch& batch, std::span<const std::int32_t> words) {
  std::vector<UnclearRun> runs;
  for (std::size_t record = 0; record < batch.size(); ++record) {
    const std::int32_t* first = words.data() + batch.offsets[record];
    const std::int32_t* last = words.data() + batch.offsets[record + 1];
    for (const std::int32_t* at = first; (at = std::find(at, last, unclear)) != last;) {
      const auto begin = static_cast<std::size_t>(at - first);
      at = std::find_if(at, last, [](std::int32_t word) { return word != unclear; });
      runs.push_back({record, begin, static_cast<std::size_t>(at - first)});
    }
  }
  return runs;
}

/// Calls `cross(bridging, record, end)`, which returns where that bridge begins, for each bridge of
/// the runs. The letters between bridges get the empty word.
template <class Cross>
void cross_runs(const Parts& parts, const Batch& batch, std::span<const UnclearRun> runs,
                std::span<std::int32_t> words, Workers& workers, const Cross& cross) {
  std::optional<Bridging> bridging;
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const auto [record, begin, last] = runs[k];
    if (k == 0 || record != runs[k - 1].record) bridging.emplace(parts, batch, record, workers);
    const std::size_t first = batch.offsets[record];
    for (std::size_t end = last; end > begin;) {
      if (batch.letters[first + end - 1] == any_base) {
        words[first + --end] = 0;
      } else {
        end = cross(*bridging, record, end);
      }
    }
  }
}

/// Gives the route its bridges, each with its matrix.
void find_bridges(const Parts& parts, const Batch& batch, std::span<const UnclearRun> runs,
                  Route& route, const Control& control) {
  std::vector<std::vector<std::pair<std::size_t, Bridge>>> found(
      divide_up(runs.size(), runs_per_task));
  Workers workers(control, found.size());
  workers.run(found.size(), [&](std::size_t task) {
    const auto rest = runs.subspan(task * runs_per_task);
    const auto cross = [&](Bridging& bridging, std::size_t record, std::size_t end) {
      found[task].emplace_back(record, bridging.sum_paths(end));
      return found[task].back().second.begin;
    };
    cross_runs(parts, batch, rest.first(std::min(runs_per_task, rest.size())), route.words, workers,
               cross);
    workers.advance(1);
  });
  for (auto& some : found) {
    for (auto& [record, bridge] : some) {
      route.words[batch.offsets[record] + bridge.begin] = Route::code_of(route.bridges.size());
      route.bridges.push_back(std::move(bridge));
    }
  }
}

/// If the batch is all of the data, the engine's array is the result.
template <class T>
void deliver(Array<T> part, Array<T>& all, std::size_t first) {
  if (part.size() == all.size()) {
    all = std::move(part);
  } else {
    std::ranges::copy(part, all.data() + first * (all.size() / all.shape()[0]));
  }
}

std::vector<double> run_engine(const HMM& chain, const Sequences& data, Pass pass, Results results,
                               const Control& control) {
  if (pass == Pass::score) return chain.log_likelihoods(data, control);
  if (results.states != nullptr && pass != Pass::filter) {
    Path path = pass == Pass::viterbi ? chain.viterbi(data, control)
                                      : chain.most_likely_states(data, control);
    deliver(std::move(path.states), *results.states, results.first);
    return std::move(path.log_probabilities);
  }
  Array<double> rows =
      pass == Pass::filter ? chain.filter(data, control) : chain.smooth(data, control);
  if (results.rows != nullptr) {
    deliver(std::move(rows), *results.rows, results.first);
  } else {
    for (std::size_t t = 0; t < data.rows(); ++t) results.put(t, rows.row(t));
  }
  return {};
}

}  // namespace

std::vector<double> along_states(const Parts& parts, const Batch& batch,
                                 std::span<const std::int32_t> states, Workers& workers) {
  std::vector<std::int32_t> words = batch.words(parts.order);
  std::vector<Wide> totals(batch.size(), 1);
  cross_runs(parts, batch, unclear_runs(batch, words), words, workers,
             [&](Bridging& bridging, std::size_t record, std::size_t end) {
               const Bridge bridge = bridging.along(end, states.subspan(batch.offsets[record]));
               totals[record] *= bridge.crossings[0];
               workers.advance(0);
               return bridge.begin;
             });
  const double* table = parts.tables->plain.data();
  const std::size_t stride = parts.tables->plain.shape()[1];
  const std::size_t count = parts.states();
  std::vector<double> logs;
  for (std::size_t record = 0; record < batch.size(); ++record) {
    const std::size_t first = batch.offsets[record];
    Wide emitted = totals[record];
    Wide moved = parts.chain.start()[states[first]];
    for (std::size_t t = first; t < batch.offsets[record + 1]; ++t) {
      heed_interrupts_at(t);
      emitted *= table[std::max(words[t], 0) * stride + states[t]];
      if (t > first) moved *= parts.moves[states[t - 1] * count + states[t]];
    }
    logs.push_back((emitted * moved).log());
    workers.advance(batch.record(record).size());
  }
  return logs;
}

std::vector<double> run_pass(const Parts& parts, const Batch& batch, Pass pass, Results results,
                             const Control& control) {
  Route route = {batch.words(parts.order), {}};
  const std::vector<UnclearRun> runs = unclear_runs(batch, route.words);
  const auto all_missing = [&](const UnclearRun& run) {
    return std::ranges::all_of(batch.record(run.record).first(run.end).subspan(run.begin),
                               [](Letter letter) { return letter == any_base; });
  };
  if (std::ranges::all_of(runs, all_missing)) {
    if (!runs.empty()) std::ranges::replace(route.words, unclear, 0);
    return run_engine(parts.chain, Sequences(std::move(route.words), batch.lengths()), pass,
                      results, control);
  }
  if (pass == Pass::filter || pass == Pass::smooth)
    find_bridges(parts, batch, runs, route, control);
  return walk_route(parts, batch, std::move(route), pass, results, control);
}

}  // namespace markovkit::detail::dna
