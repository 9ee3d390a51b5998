#include "tasks/dna/walk.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/numbers.hpp"
#include "tasks/dna/row_steps.hpp"

namespace markovkit::detail::dna {
namespace {

constexpr std::size_t letters_per_task = std::size_t{1} << 15U;

struct WalkJob {
  const Parts& parts;
  const Batch& batch;
  Route& route;
  Pass pass;
  Results results;
  Workers& workers;
};

/// Scoring and Viterbi, from the end of a record to its start. Each bridge is found on the way,
/// with the weights of what follows it at hand, which is N times less work than its matrix.
///
/// A letter's row has the probability of the letters from it on, given each state there.
template <class Number, std::size_t Width, bool Best>
class WalkBack {
 public:
  explicit WalkBack(const WalkJob& job) : job_(job), steps_(job.parts) {}

  /// Returns the record's log-probability.
  double run(std::size_t record) {
    letters_ = job_.batch.record(record);
    words_ = &job_.route.words[job_.batch.offsets[record]];
    bridges_.clear();
    Bridging bridging(job_.parts, job_.batch, record, job_.workers);
    if (Best) rows_.resize(std::max(rows_.size(), std::min(letters_.size(), Steps::block)));
    std::vector<Row> checkpoints(divide_up(letters_.size(), Steps::block));
    Row row = {};
    Wide scale = 1;
    for (std::size_t k = checkpoints.size(); k-- > 0;) {
      checkpoints[k] = row;
      row = retreat(k, row, scale, bridging);
      job_.workers.advance(end_of(k) - k * Steps::block);
    }
    if constexpr (Best) {
      std::int32_t* path = job_.results.states->data() + job_.results.first;
      for (std::size_t k = 0; k < checkpoints.size(); ++k) {
        if (Wide unused = 1; k > 0) retreat(k, checkpoints[k], unused, bridging);
        trace(k, path + job_.batch.offsets[record]);
        job_.workers.advance(0);
      }
    }
    return (scale * Wide(steps_.total(steps_.times(row, steps_.start)))).log();
  }

 private:
  using Steps = RowSteps<Number, Width, Best>;
  using Row = typename Steps::Row;

  std::size_t end_of(std::size_t block) const {
    return std::min((block + 1) * Steps::block, letters_.size());
  }

  /// Takes the row after a block to that of its first letter. With `Best`, `rows_` gets them all.
  Row retreat(std::size_t block, Row row, Wide& scale, Bridging& bridging) {
    const std::size_t begin = block * Steps::block;
    for (std::size_t t = end_of(block); t-- > begin;) {
      row = t + 1 == letters_.size() ? steps_.ones : steps_.moved(row, steps_.reversed);
      if (words_[t] == unclear && letters_[t] == any_base) words_[t] = 0;
      row =
          words_[t] >= 0 ? steps_.emitted(words_[t], row, scale) : bridged(t, row, scale, bridging);
      if constexpr (Best) rows_[t - begin] = row;
    }
    return row;
  }

  /// Every letter of a bridge gets its code, and has the row of its first.
  [[gnu::noinline]] Row bridged(std::size_t t, Row leaving, Wide& scale, Bridging& bridging) {
    if (Wide unused = 1; words_[t] != unclear)
      return steps_.narrowed(bridges_[Route::bridge_of(words_[t])].crossings, unused);
    const auto wides = steps_.widened(leaving);
    const auto weights = std::span(wides).first(steps_.states);
    // Only Viterbi comes this way again.
    if (!Best) bridges_.clear();
    const Bridge& bridge = bridges_.emplace_back(Best ? bridging.best_paths(t + 1, weights)
                                                      : bridging.sum_paths(t + 1, weights));
    std::fill(words_ + bridge.begin, words_ + bridge.end, Route::code_of(bridges_.size() - 1));
    return steps_.narrowed(bridge.crossings, scale);
  }

  /// The lowest state with the greatest product.
  std::int32_t best_state(const Row& row, const Row& factors) const {
    std::size_t best = 0;
    for (std::size_t state = 1; state < steps_.states; ++state) {
      if (exceeds(row[state] * factors[state], row[best] * factors[best])) best = state;
    }
    return static_cast<std::int32_t>(best);
  }

  /// Continues the record's path through the block that `rows_` holds.
  void trace(std::size_t block, std::int32_t* path) const {
    const std::size_t begin = block * Steps::block;
    std::int32_t state = begin == 0 ? best_state(rows_[0], steps_.start) : path[begin - 1];
    for (std::size_t t = begin, end = end_of(block); t < end; ++t) {
      const Bridge* bridge = words_[t] < 0 ? &bridges_[Route::bridge_of(words_[t])] : nullptr;
      if (bridge != nullptr && t > bridge->begin) {
        state = path[t];
        continue;
      }
      // Staying is tried first, as a branch that is foreseen does not hold up the next letter.
      const Row& row = rows_[t - begin];
      const Row& moves = steps_.moves[state];
      std::size_t beaten = 0;
      for (std::size_t to = 0; to < steps_.states; ++to)
        beaten += exceeds(row[state] * moves[state], row[to] * moves[to]) ? 1 : 0;
      if (beaten + 1 < steps_.states && t > 0) state = best_state(row, moves);
      path[t] = state;
      if (bridge != nullptr) bridge->trace(path);
    }
  }

  const WalkJob& job_;
  const Steps steps_;
  /// Those of the record.
  std::span<const Letter> letters_;
  std::int32_t* words_ = nullptr;
  std::vector<Bridge> bridges_;
  std::vector<Row> rows_;
};

/// Filtering and smoothing, over bridges that have their matrices.
template <class Number, std::size_t Width>
class WalkOn {
 public:
  explicit WalkOn(const WalkJob& job) : job_(job), steps_(job.parts) {}

  /// It finds no log-probability.
  double run(std::size_t record) {
    const std::size_t length = job_.batch.record(record).size();
    words_ = &job_.route.words[job_.batch.offsets[record]];
    results_ = job_.results;
    results_.first += job_.batch.offsets[record];
    Bridging bridging(job_.parts, job_.batch, record, job_.workers);
    rows_.resize(std::max(rows_.size(), std::min(length, Steps::block) + 1));
    std::vector<Row> checkpoints = {Row()};
    for (std::size_t begin = 0; begin < length; begin += Steps::block) {
      const std::size_t end = std::min(begin + Steps::block, length);
      checkpoints.push_back(advance(begin, end, checkpoints.back()));
      if (job_.pass == Pass::filter) put_filtered(begin, end, bridging);
      job_.workers.advance(end - begin);
    }
    Row future = steps_.ones;
    for (std::size_t k = checkpoints.size() - 1; job_.pass == Pass::smooth && k-- > 0;) {
      const std::size_t end = std::min((k + 1) * Steps::block, length);
      if (end < length) advance(k * Steps::block, end, checkpoints[k]);
      future = smooth_back(k * Steps::block, end, future, bridging);
      job_.workers.advance(0);
    }
    return 0;
  }

 private:
  using Steps = RowSteps<Number, Width, false>;
  using Row = typename Steps::Row;

  const Bridge& bridge_at(std::size_t t) const {
    return job_.route.bridges[Route::bridge_of(words_[t])];
  }

  /// The prediction for a letter, from the row before it.
  [[gnu::always_inline]] Row predicted(std::size_t t, Row row) const {
    return t == 0 ? steps_.start : steps_.moved(row, steps_.moves);
  }

  [[gnu::noinline]] Row crossed(Row row, const Bridge& bridge, bool back) const {
    const std::size_t states = steps_.states;
    typename Steps::Wides out;
    for (std::size_t to = 0; to < states; ++to) {
      for (std::size_t from = 0; from < states; ++from)
        out[to] += bridge.crossings[back ? to * states + from : from * states + to] * row[from];
    }
    Wide unused = 1;
    return steps_.narrowed(std::span(out).first(states), unused);
  }

  /// `rows_` gets the row before `begin` and those of the letters. Every letter of a bridge has the
  /// row of its last.
  [[gnu::noinline]] Row advance(std::size_t begin, std::size_t end, Row row) {
    Wide unused = 1;
    rows_[0] = row;
    for (std::size_t t = begin; t < end; ++t) {
      if (words_[t] != unclear) {
        row = predicted(t, row);
        row = words_[t] >= 0 ? steps_.emitted(words_[t], row, unused)
                             : crossed(row, bridge_at(t), false);
      }
      rows_[t - begin + 1] = row;
    }
    return row;
  }

  [[gnu::always_inline]] void put(std::size_t t, Row weights) const {
    const Number factor = Number(1) / steps_.total(weights);
    std::array<double, Width> shares;
    for (std::size_t state = 0; state < steps_.columns(); ++state)
      shares[state] = Steps::plain(weights[state] * factor);
    results_.put(t, std::span(shares).first(steps_.states));
  }

  /// `future` is that of its last letter. Without one, the results are filtered.
  [[gnu::noinline]] void put_bridge(std::size_t t, const Row& before, std::optional<Row> future,
                                    Bridging& bridging) const {
    const Bridging::Visit visit = [this](std::size_t at, auto shares) { results_.put(at, shares); };
    const auto wides = steps_.widened(predicted(t, before));
    const auto entering = std::span(wides).first(steps_.states);
    if (!future) return bridging.filter(bridge_at(t), entering, visit);
    const auto leaving = steps_.widened(*future);
    bridging.smooth(bridge_at(t), entering, std::span(leaving).first(steps_.states), visit);
  }

  void put_filtered(std::size_t begin, std::size_t end, Bridging& bridging) const {
    for (std::size_t t = begin; t < end; ++t) {
      if (words_[t] >= 0) put(t, rows_[t - begin + 1]);
      if (words_[t] < unclear) put_bridge(t, rows_[t - begin], {}, bridging);
    }
  }

  /// `future` has the probability of the letters after `end`, given each state just before it.
  [[gnu::noinline]] Row smooth_back(std::size_t begin, std::size_t end, Row future,
                                    Bridging& bridging) const {
    Wide unused = 1;
    for (std::size_t t = end; t-- > begin;) {
      if (words_[t] == unclear) continue;
      if (words_[t] >= 0) {
        put(t, steps_.times(future, rows_[t - begin + 1]));
        future = steps_.emitted(words_[t], future, unused);
      } else {
        put_bridge(t, rows_[t - begin], future, bridging);
        future = crossed(future, bridge_at(t), true);
      }
      future = steps_.moved(future, steps_.reversed);
    }
    return future;
  }

  const WalkJob& job_;
  const Steps steps_;
  /// Those of the record.
  const std::int32_t* words_ = nullptr;
  Results results_;
  std::vector<Row> rows_;
};

template <class Number, std::size_t Width>
void walk_records(const WalkJob& job, std::size_t first, std::span<double> logs) {
  const auto run = [&](auto walk) {
    for (std::size_t k = 0; k < logs.size(); ++k) logs[k] = walk.run(first + k);
  };
  if (job.pass == Pass::score) return run(WalkBack<Number, Width, false>(job));
  if (job.pass == Pass::viterbi) return run(WalkBack<Number, Width, true>(job));
  run(WalkOn<Number, Width>(job));
}

auto walk_for(const Parts& parts) {
  if (std::ranges::min(parts.moves) < least_plain_move) return walk_records<Wide, max_dna_states>;
  if (parts.states() <= 2) return walk_records<double, 2>;
  if (parts.states() <= 4) return walk_records<double, 4>;
  if (parts.states() <= 6) return walk_records<double, 6>;
  return parts.states() <= 8 ? walk_records<double, 8> : walk_records<double, max_dna_states>;
}

}  // namespace

std::vector<double> walk_route(const Parts& parts, const Batch& batch, Route route, Pass pass,
                               Results results, const Control& control) {
  const std::size_t letters = batch.letters.size();
  Workers workers(control, letters);
  const WalkJob job = {parts, batch, route, pass, results, workers};
  const auto walk = walk_for(parts);
  std::vector<double> logs(batch.size());
  // A task has the records that begin among its letters.
  const auto first_record = [&](std::size_t task) -> std::size_t {
    const std::size_t letter = std::min(task * letters_per_task, letters);
    return std::ranges::lower_bound(batch.offsets, letter) - batch.offsets.begin();
  };
  workers.run(divide_up(letters, letters_per_task), [&](std::size_t task) {
    const std::size_t first = first_record(task);
    const std::size_t count = first_record(task + 1) - first;
    if (count > 0) walk(job, first, std::span(logs).subspan(first, count));
  });
  return logs;
}

}  // namespace markovkit::detail::dna
