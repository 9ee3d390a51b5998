#include "tasks/dna/walk.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/numbers.hpp"
#include "tasks/dna/row_steps.hpp"

namespace markovkit::detail::dna {
namespace {

/// The forward pass is kept for so many numbers at a time, and recomputed from checkpoints.
constexpr std::size_t numbers_per_block = std::size_t{1} << 19U;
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
    if constexpr (Best) {
      path_ = job_.results.states->data() + job_.results.first + job_.batch.offsets[record];
      rows_.resize(std::max(rows_.size(), std::min(letters_.size(), kept)));
    }
    std::vector<Row> firsts(divide_up(letters_.size(), piece) + 1);
    Wide scale = 1;
    for (std::size_t k = firsts.size() - 1; k-- > 0;) {
      firsts[k] = retreat(k * piece, firsts[k + 1], scale, bridging);
      if (k * piece % kept != 0) continue;
      const std::size_t end = std::min(k * piece + kept, letters_.size());
      if constexpr (Best) trace(k * piece, end, /*guess=*/true);
      job_.workers.advance(end - k * piece);
    }
    if constexpr (Best) mend_path(firsts, bridging);
    return (scale * Wide(steps_.total(steps_.times(firsts[0], steps_.start)))).log();
  }

 private:
  using Steps = RowSteps<Number, Width, Best>;
  using Row = typename Steps::Row;
  /// The first row of each piece stays. All are at hand for so many letters at a time, through
  /// which the path is traced from a guess at its first state.
  static constexpr std::size_t piece = 512;
  static constexpr std::size_t kept = 16 * piece;

  /// Takes the row after a piece to its first. With `Best`, `rows_` gets them all.
  [[gnu::noinline]] Row retreat(std::size_t begin, Row row, Wide& scale, Bridging& bridging) {
    for (std::size_t t = std::min(begin + piece, letters_.size()); t-- > begin;) {
      row = t + 1 == letters_.size() ? steps_.ones : steps_.moved(row, steps_.reversed);
      if (words_[t] == unclear && letters_[t] == any_base) words_[t] = 0;
      row =
          words_[t] >= 0 ? steps_.emitted(words_[t], row, scale) : bridged(t, row, scale, bridging);
      if constexpr (Best) rows_[t % kept] = row;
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

  /// Whether a bridge that began earlier decides the letter's state.
  bool carried(std::size_t t) const {
    return words_[t] < 0 && bridges_[Route::bridge_of(words_[t])].begin < t;
  }

  /// Writes the best path through letters whose rows are at hand, given its state before them.
  void trace(std::size_t t, std::size_t end, bool guess) const {
    while (t < end && carried(t)) ++t;
    if (t == end) return;
    const Row& entering = t == 0 ? steps_.start : guess ? steps_.ones : steps_.moves[path_[t - 1]];
    for (std::int32_t state = best_state(rows_[t % kept], entering);;) {
      path_[t] = state;
      if (words_[t] < 0) {
        const Bridge& bridge = bridges_[Route::bridge_of(words_[t])];
        bridge.trace(path_);
        state = path_[t = bridge.end - 1];
      }
      if (++t >= end) return;
      // Staying is tried first, as a branch that is foreseen does not hold up the next letter.
      const Row& row = rows_[t % kept];
      const Row& moves = steps_.moves[state];
      const Number staying = row[state] * moves[state];
      std::size_t beaten = 0;
      for (std::size_t to = 0; to < steps_.columns(); ++to)
        beaten += exceeds(staying, row[to] * moves[to]) ? 1 : 0;
      if (beaten + 1 < steps_.columns()) state = best_state(row, moves);
    }
  }

  /// Takes each piece again that was traced from the wrong state. Paths soon meet, so few are.
  void mend_path(std::span<const Row> firsts, Bridging& bridging) {
    for (std::size_t k = 1; k + 1 < firsts.size(); ++k) {
      const std::size_t t = k * piece;
      if (!carried(t) && path_[t] == best_state(firsts[k], steps_.moves[path_[t - 1]])) continue;
      Wide unused = 1;
      retreat(t, firsts[k + 1], unused, bridging);
      trace(t, std::min(t + piece, letters_.size()), /*guess=*/false);
      job_.workers.advance(0);
    }
  }

  const WalkJob& job_;
  const Steps steps_;
  /// Those of the record.
  std::span<const Letter> letters_;
  std::int32_t* words_ = nullptr;
  std::int32_t* path_ = nullptr;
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
    rows_.resize(std::max(rows_.size(), std::min(length, block) + 1));
    std::vector<Row> checkpoints = {Row()};
    for (std::size_t begin = 0; begin < length; begin += block) {
      const std::size_t end = std::min(begin + block, length);
      checkpoints.push_back(advance(begin, end, checkpoints.back()));
      if (job_.pass == Pass::filter) put_filtered(begin, end, bridging);
      job_.workers.advance(end - begin);
    }
    Row future = steps_.ones;
    for (std::size_t k = checkpoints.size() - 1; job_.pass == Pass::smooth && k-- > 0;) {
      const std::size_t end = std::min((k + 1) * block, length);
      if (end < length) advance(k * block, end, checkpoints[k]);
      future = smooth_back(k * block, end, future, bridging);
      job_.workers.advance(0);
    }
    return 0;
  }

 private:
  using Steps = RowSteps<Number, Width, false>;
  using Row = typename Steps::Row;
  static constexpr std::size_t block = numbers_per_block / Width;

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
