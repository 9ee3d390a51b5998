#include "tasks/dna/passes.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "core/interrupt.hpp"
#include "core/numbers.hpp"
#include "tasks/dna/word_emission.hpp"

namespace markovkit::detail::dna {
namespace {

constexpr std::size_t rows_of_bridge = 3;
constexpr std::size_t bridges_per_task = 16;
/// The probability of entering a crossing's state. It is too small to change a sum of one.
constexpr double entry = 0x1p-60;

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

/// Calls `cross(end)`, which returns where that bridge begins, for each of the run's, last first.
template <class Cross>
void cross_run(std::span<const Letter> record, const UnclearRun& run, const Cross& cross) {
  for (std::size_t end = run.end; end > run.begin;)
    end = record[end - 1] == any_base ? end - 1 : cross(end);
}

}  // namespace

std::vector<double> along_states(const Parts& parts, const Batch& batch,
                                 std::span<const std::int32_t> states, Workers& workers) {
  const std::vector<std::int32_t> words = batch.words(parts.order);
  std::vector<double> logs;
  for (std::size_t record = 0; record < batch.size(); ++record) {
    const std::size_t first = batch.offsets[record];
    Sum total;
    total += std::log(parts.chain.start()[states[first]]);
    for (std::size_t t = first; t < batch.offsets[record + 1]; ++t) {
      heed_interrupts_at(t);
      total += parts.tables->logs(std::max(words[t], 0), states[t]) +
               (t > first ? parts.log_moves(states[t - 1], states[t]) : 0);
    }
    logs.push_back(total.value());
    workers.advance(batch.record(record).size());
  }
  for (const UnclearRun& run : unclear_runs(batch, words)) {
    const Bridging bridging(parts, batch.record(run.record), workers);
    cross_run(batch.record(run.record), run, [&](std::size_t end) {
      const Bridge bridge = bridging.along(end, states.subspan(batch.offsets[run.record]));
      logs[run.record] += bridge.log_crossings[0];
      return bridge.begin;
    });
  }
  return logs;
}

Passes::Passes(const Parts& parts, const Batch& batch, const Control& control, bool best)
    : parts_(parts), batch_(batch), control_(control), offsets_(batch.size()), model_(parts.chain) {
  std::vector<std::int32_t> words = batch.words(parts.order);
  find_bridges(words, best);
  lay_out(std::move(words));
  if (!bridges_.empty()) model_ = bridged_model();
}

void Passes::find_bridges(std::span<const std::int32_t> words, bool best) {
  const std::vector<UnclearRun> runs = unclear_runs(batch_, words);
  std::vector<std::vector<Placed>> found(runs.size());
  Workers workers(control_, std::max<std::size_t>(runs.size(), 1));
  workers.run(divide_up(runs.size(), bridges_per_task), [&](std::size_t task) {
    const std::size_t first = task * bridges_per_task;
    for (std::size_t k = first; k < std::min(first + bridges_per_task, runs.size()); ++k) {
      const std::size_t record = runs[k].record;
      const Bridging bridging(parts_, batch_.record(record), workers);
      cross_run(batch_.record(record), runs[k], [&](std::size_t end) {
        found[k].push_back({best ? bridging.best_paths(end) : bridging.sum_paths(end), record});
        return found[k].back().begin;
      });
      workers.advance(1);
    }
  });
  for (std::vector<Placed>& own : found)
    std::move(own.rbegin(), own.rend(), std::back_inserter(bridges_));
}

void Passes::lay_out(std::vector<std::int32_t> words) {
  for (std::int32_t& word : words) word = std::max(word, 0);
  std::vector<std::size_t> lengths(batch_.size());
  for (std::size_t k = 0; k < lengths.size(); ++k) lengths[k] = batch_.record(k).size();
  if (!bridges_.empty()) {
    std::vector<std::int32_t> rows;
    rows.reserve(words.size() + rows_of_bridge * bridges_.size());
    const std::int32_t* next = words.data();
    std::int32_t code = 0;
    for (Placed& bridge : bridges_) {
      const std::size_t length = bridge.end - bridge.begin;
      bridge.letter = batch_.offsets[bridge.record] + bridge.begin;
      const std::int32_t* first = words.data() + bridge.letter;
      rows.insert(rows.end(), next, first);
      bridge.row = rows.size();
      rows.insert(rows.end(), {0, --code, 0});
      next = first + length;
      lengths[bridge.record] += rows_of_bridge - length;
    }
    rows.insert(rows.end(), next, std::as_const(words).data() + words.size());
    words = std::move(rows);
  }
  data_.emplace(std::move(words), lengths);
}

HMM Passes::bridged_model() {
  const std::size_t states = parts_.states();
  const std::size_t pairs = states * states;
  auto crossings = Array<double>::uninitialized({bridges_.size(), pairs});
  for (std::size_t k = 0; k < bridges_.size(); ++k) {
    const std::vector<double>& logs = bridges_[k].log_crossings;
    const double largest = std::ranges::max(logs);
    for (std::size_t pair = 0; pair < pairs; ++pair) crossings(k, pair) = logs[pair] - largest;
    offsets_[bridges_[k].record] += largest - std::log(entry);
  }
  std::vector<Edge> edges;
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const std::size_t from = pair / states;
    const std::size_t to = pair % states;
    const double move = parts_.chain.transitions()(from, to);
    if (move > 0) edges.push_back({from, to, move});
    edges.push_back({from, states + pair, entry});
    edges.push_back({states + pair, to, 1});
  }
  auto start = Array<double>::filled({states + pairs}, 0);
  std::ranges::copy(parts_.chain.start(), start.begin());
  return {std::move(start), Transitions::from_edges(states + pairs, std::move(edges)),
          WordEmission(parts_.tables, std::move(crossings))};
}

template <class T>
void Passes::copy_plain(const Array<T>& rows, std::size_t width, T* out) const {
  const std::size_t stride = rows.size() / data_->rows();
  std::size_t row = 0;
  std::size_t letter = 0;
  const auto copy_up_to = [&](std::size_t end) {
    if (stride == width)
      std::copy(rows.data() + row * width, rows.data() + end * width, out + letter * width);
    for (; row < end && stride != width; ++row, ++letter) {
      for (std::size_t k = 0; k < width; ++k) out[letter * width + k] = rows[row * stride + k];
    }
  };
  for (const Placed& bridge : bridges_) {
    copy_up_to(bridge.row);
    row = bridge.row + rows_of_bridge;
    letter = bridge.letter + (bridge.end - bridge.begin);
  }
  copy_up_to(data_->rows());
}

void Passes::for_each_bridge(const std::function<void(const Bridging&, std::size_t)>& visit) const {
  Workers workers(control_, std::max<std::size_t>(bridges_.size(), 1));
  workers.run(divide_up(bridges_.size(), bridges_per_task), [&](std::size_t task) {
    const std::size_t first = task * bridges_per_task;
    for (std::size_t k = first; k < std::min(first + bridges_per_task, bridges_.size()); ++k) {
      visit(Bridging(parts_, batch_.record(bridges_[k].record), workers), k);
      workers.advance(1);
    }
  });
}

std::vector<double> Passes::with_offsets(std::vector<double> logs) const {
  for (std::size_t record = 0; record < logs.size(); ++record) logs[record] += offsets_[record];
  return logs;
}

std::vector<double> Passes::log_likelihoods() const {
  return with_offsets(model_.log_likelihoods(*data_, control_));
}

std::vector<double> Passes::viterbi(std::int32_t* states) const {
  Path path = model_.viterbi(*data_, control_);
  copy_plain(path.states, 1, states);
  for (const Placed& bridge : bridges_) {
    std::int32_t* record = states + batch_.offsets[bridge.record];
    Bridge::Change now = {bridge.begin, path.states[bridge.row]};
    for (const Bridge::Change next : bridge.paths[path.states[bridge.row + 1] - parts_.states()]) {
      std::fill(record + now.position, record + next.position, now.state);
      now = next;
    }
    std::fill(record + now.position, record + bridge.end, now.state);
  }
  return with_offsets(std::move(path.log_probabilities));
}

void Passes::most_likely_states(std::int32_t* states) const {
  copy_plain(model_.most_likely_states(*data_, control_).states, 1, states);
  if (bridges_.empty()) return;
  const std::size_t count = parts_.states();
  const std::vector<double> crossings = model_.expect(*data_, control_).emission;
  for_each_bridge([&](const Bridging& bridging, std::size_t k) {
    const Placed& bridge = bridges_[k];
    auto rows = Array<double>::uninitialized({bridge.end - bridge.begin, count});
    bridging.smooth(bridge, std::span(crossings).subspan(k * count * count), rows.data());
    for (std::size_t t = 0; t < rows.shape()[0]; ++t)
      states[bridge.letter + t] = likeliest(rows.row(t));
  });
}

void Passes::filter(double* rows) const {
  const std::size_t states = parts_.states();
  const Array<double> filtered = model_.filter(*data_, control_);
  copy_plain(filtered, states, rows);
  if (bridges_.empty()) return;
  // Only if a state may have underflowed are its logs needed, which cost a slower pass.
  const auto tiny = [&](const Placed& bridge) {
    return std::ranges::min(filtered.row(bridge.row).first(states)) < 1e-290;
  };
  const Array<double> exact =
      std::ranges::any_of(bridges_, tiny) ? model_.log_forward(*data_, control_) : Array<double>();
  for_each_bridge([&](const Bridging& bridging, std::size_t k) {
    const Placed& bridge = bridges_[k];
    std::vector<double> logs(states);
    for (std::size_t state = 0; state < states; ++state)
      logs[state] = tiny(bridge) ? exact(bridge.row, state) : std::log(filtered(bridge.row, state));
    bridging.filter(bridge, logs, rows + bridge.letter * states);
  });
}

void Passes::smooth(double* rows) const {
  const std::size_t states = parts_.states();
  const Array<double> smoothed = model_.smooth(*data_, control_);
  copy_plain(smoothed, states, rows);
  for_each_bridge([&](const Bridging& bridging, std::size_t k) {
    const Placed& bridge = bridges_[k];
    bridging.smooth(bridge, smoothed.row(bridge.row + 1).subspan(states),
                    rows + bridge.letter * states);
  });
}

}  // namespace markovkit::detail::dna
