#include "tasks/dna/walk.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "core/numbers.hpp"

namespace markovkit::detail::dna {
namespace {

/// If no move is less probable than this, no state falls more than 1e-50 behind another, so doubles
/// are exact if they are rescaled whenever one state is below `least_weight`. Any other model is
/// walked in wide numbers.
constexpr double least_plain_move = 1e-30;
constexpr double least_weight = 1e-60;
/// The forward pass is kept for so many numbers at a time, and recomputed from checkpoints.
constexpr std::size_t numbers_per_block = std::size_t{1} << 19U;
constexpr std::size_t letters_per_task = std::size_t{1} << 15U;

using dna::exceeds;
bool exceeds(double a, double b) {
  return a > b;
}

struct WalkJob {
  const Parts& parts;
  const Batch& batch;
  const Route& route;
  Pass pass;
  Results results;
  Workers& workers;
};

/// The recursions over one record after another. Rows narrower than the widest are padded with
/// zeros, so that their loops unroll. With `Best`, a maximum takes the place of each sum.
template <class Number, std::size_t Width, bool Best>
class RecordWalk {
 public:
  explicit RecordWalk(const WalkJob& job)
      : job_(job),
        states_(job.parts.states()),
        table_(job.parts.tables->plain.data()),
        stride_(job.parts.tables->plain.shape()[1]) {
    for (std::size_t from = 0; from < states_; ++from) {
      start_[from] = job.parts.chain.start()[from];
      for (std::size_t to = 0; to < states_; ++to)
        moves_[from][to] = reversed_[to][from] = job.parts.moves(from, to);
    }
  }

  /// Returns the record's log-probability.
  double run(std::size_t record) {
    const std::size_t length = job_.batch.record(record).size();
    words_ = &job_.route.words[job_.batch.offsets[record]];
    results_ = job_.results;
    results_.first += job_.batch.offsets[record];
    Bridging bridging(job_.parts, job_.batch, record, job_.workers);
    const bool returns = Best || job_.pass == Pass::smooth;
    if (returns) rows_.resize(std::max(rows_.size(), std::min(length, block) + 1));
    std::vector<Row> checkpoints;
    Row row = {};
    Wide scale = 1;
    for (std::size_t begin = 0; begin < length; begin += block) {
      const std::size_t end = std::min(begin + block, length);
      checkpoints.push_back(row);
      row = job_.pass == Pass::filter ? filter(begin, end, row, bridging)
                                      : advance(begin, end, row, scale, returns && end == length);
      job_.workers.advance(end - begin);
    }
    if (returns) go_back(length, checkpoints, row, bridging);
    return (scale * Wide(total(row))).log();
  }

 private:
  using Row = std::array<Number, Width>;
  using Matrix = std::array<Row, Width>;
  using Wides = std::array<Wide, Width>;
  static constexpr bool wide = std::is_same_v<Number, Wide>;
  static constexpr std::size_t block = numbers_per_block / Width;

  std::size_t columns() const { return Width < max_dna_states ? Width : states_; }

  template <class T>
  static T either(T a, T b) {
    return Best ? (exceeds(a, b) ? a : b) : a + b;
  }
  static double plain(Number number) {
    if constexpr (wide) {
      return number.value();
    } else {
      return number;
    }
  }

  Number total(const Row& row) const {
    Number all = row[0];
    for (std::size_t state = 1; state < columns(); ++state) all = either(all, row[state]);
    return all;
  }

  [[gnu::always_inline]] Row moved(const Row& row, const Matrix& matrix) const {
    Row out = {};
    for (std::size_t to = 0; to < columns(); ++to) out[to] = row[0] * matrix[0][to];
    for (std::size_t from = 1; from < (Width == 2 ? 2 : states_); ++from) {
      for (std::size_t to = 0; to < columns(); ++to) {
        if (wide && plain(matrix[from][to]) == 0) continue;
        out[to] = either(out[to], row[from] * matrix[from][to]);
      }
    }
    return out;
  }

  /// The prediction for a letter, from the row before it.
  [[gnu::always_inline]] Row predicted(std::size_t t, const Row& row) const {
    return t == 0 ? start_ : moved(row, moves_);
  }

  // Rows go by value and the rare steps stay out of line, so that a narrow row stays in registers.
  [[gnu::always_inline]] Row emitted(std::int32_t word, Row row, Wide& scale) const {
    const double* probabilities = table_ + static_cast<std::size_t>(word) * stride_;
    for (std::size_t state = 0; state < columns(); ++state) row[state] *= probabilities[state];
    if (!wide && plain(row[0]) < least_weight) [[unlikely]]
      row = rescaled(row, scale);
    return row;
  }

  [[gnu::noinline]] Row rescaled(Row row, Wide& scale) const {
    const Number all = total(row);
    for (std::size_t state = 0; state < columns(); ++state) row[state] = row[state] / all;
    scale *= all;
    return row;
  }

  Wides widened(Row row) const {
    Wides wides;
    std::copy_n(row.begin(), states_, wides.begin());
    return wides;
  }

  [[gnu::noinline]] Row crossed(Row row, const Bridge& bridge, bool back, Wide& scale) const {
    Wides out;
    Wide all;
    for (std::size_t to = 0; to < states_; ++to) {
      for (std::size_t from = 0; from < states_; ++from) {
        const Wide crossing = bridge.crossings[back ? to * states_ + from : from * states_ + to];
        out[to] = either(out[to], crossing * row[from]);
      }
      all += out[to];
    }
    if constexpr (wide) {
      return out;
    } else {
      scale *= all;
      Row shares = {};
      for (std::size_t to = 0; to < states_; ++to) shares[to] = (out[to] / all).value();
      return shares;
    }
  }

  /// Every letter of a bridge has the row of its last. With `keep`, `rows_` gets the row before
  /// `begin` and those of the letters.
  Row advance(std::size_t begin, std::size_t end, Row row, Wide& scale, bool keep) {
    if (keep) rows_[0] = row;
    for (std::size_t t = begin; t < end; ++t) {
      if (words_[t] >= 0) {
        row = emitted(words_[t], predicted(t, row), scale);
      } else if (words_[t] != unclear) {
        row = crossed(predicted(t, row), job_.route.bridge_of(words_[t]), false, scale);
      }
      if (keep) rows_[t - begin + 1] = row;
    }
    return row;
  }

  void put(std::size_t t, Row weights) const {
    const Number factor = Number(1) / total(weights);
    std::array<double, Width> shares;
    for (std::size_t state = 0; state < columns(); ++state)
      shares[state] = plain(weights[state] * factor);
    results_.put(t, std::span(shares).first(states_));
  }

  Bridging::Visit putting() const {
    return [this](std::size_t t, std::span<const double> shares) { results_.put(t, shares); };
  }

  Row filter(std::size_t begin, std::size_t end, Row row, Bridging& bridging) {
    Wide scale = 1;
    for (std::size_t t = begin; t < end; ++t) {
      if (words_[t] == unclear) continue;
      row = predicted(t, row);
      if (words_[t] >= 0) {
        row = emitted(words_[t], row, scale);
        put(t, row);
        continue;
      }
      const Bridge& bridge = job_.route.bridge_of(words_[t]);
      const Wides entering = widened(row);
      bridging.filter(bridge, std::span(entering).first(states_), putting());
      row = crossed(row, bridge, false, scale);
    }
    return row;
  }

  void go_back(std::size_t length, std::span<const Row> checkpoints, const Row& last,
               Bridging& bridging) {
    Row future = {};
    std::fill_n(future.begin(), states_, 1);
    std::size_t state = best_source(last, future);
    for (std::size_t k = checkpoints.size(); k-- > 0;) {
      const std::size_t end = std::min((k + 1) * block, length);
      if (Wide unused = 1; end < length) advance(k * block, end, checkpoints[k], unused, true);
      if constexpr (Best) {
        state = trace_back(k * block, end, state);
      } else {
        future = smooth_back(k * block, end, future, bridging);
      }
      job_.workers.advance(0);
    }
  }

  /// `future` has the probability of the letters after `end`, given each state just before it.
  Row smooth_back(std::size_t begin, std::size_t end, Row future, Bridging& bridging) {
    Wide scale = 1;
    for (std::size_t t = end; t-- > begin;) {
      if (words_[t] == unclear) continue;
      if (words_[t] >= 0) {
        Row both = rows_[t - begin + 1];
        for (std::size_t state = 0; state < columns(); ++state) both[state] *= future[state];
        put(t, both);
        future = emitted(words_[t], future, scale);
      } else {
        const Bridge& bridge = job_.route.bridge_of(words_[t]);
        const Wides entering = widened(predicted(t, rows_[t - begin]));
        const Wides leaving = widened(future);
        bridging.smooth(bridge, std::span(entering).first(states_),
                        std::span(leaving).first(states_), putting());
        future = crossed(future, bridge, true, scale);
      }
      future = moved(future, reversed_);
    }
    return future;
  }

  /// The lowest state with the greatest product.
  template <class Weights>
  std::size_t best_source(const Weights& row, const Weights& factors) const {
    std::size_t source = 0;
    auto best = row[0] * factors[0];
    for (std::size_t from = 1; from < states_; ++from) {
      if (!exceeds(row[from] * factors[from], best)) continue;
      best = row[from] * factors[from];
      source = from;
    }
    return source;
  }

  /// From the state of the letter before `end` to that of the one before `begin`.
  std::size_t trace_back(std::size_t begin, std::size_t end, std::size_t state) {
    std::int32_t* path = results_.states->data() + results_.first;
    for (std::size_t t = end; t-- > begin;) {
      if (words_[t] == unclear) continue;
      if (words_[t] >= 0) {
        path[t] = static_cast<std::int32_t>(state);
      } else {
        state = trace_bridge(job_.route.bridge_of(words_[t]), rows_[t - begin], state, path);
      }
      // Staying is tried first, as a branch that is foreseen does not hold up the next letter.
      const Row& row = rows_[t - begin];
      const Row& moves = reversed_[state];
      std::size_t beaten = 0;
      for (std::size_t from = 0; from < states_; ++from)
        beaten += exceeds(row[state] * moves[state], row[from] * moves[from]) ? 1 : 0;
      if (beaten + 1 < states_) state = best_source(row, moves);
    }
    return state;
  }

  /// Returns its first state.
  std::size_t trace_bridge(const Bridge& bridge, const Row& before, std::size_t last,
                           std::int32_t* path) const {
    Wides crossings;
    for (std::size_t from = 0; from < states_; ++from)
      crossings[from] = bridge.crossings[from * states_ + last];
    const std::size_t first = best_source(widened(predicted(bridge.begin, before)), crossings);
    const std::size_t pair = first * states_ + last;
    Bridge::Change now = {bridge.begin, static_cast<std::int32_t>(first)};
    for (std::size_t k = bridge.offsets[pair]; k < bridge.offsets[pair + 1]; ++k) {
      std::fill(path + now.position, path + bridge.changes[k].position, now.state);
      now = bridge.changes[k];
    }
    std::fill(path + now.position, path + bridge.end, now.state);
    return first;
  }

  const WalkJob& job_;
  std::size_t states_;
  const double* table_;
  std::size_t stride_;
  Row start_ = {};
  Matrix moves_ = {};
  Matrix reversed_ = {};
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
  job.pass == Pass::viterbi ? run(RecordWalk<Number, Width, true>(job))
                            : run(RecordWalk<Number, Width, false>(job));
}

auto walk_for(const Parts& parts) {
  if (std::ranges::min(parts.moves) < least_plain_move) return walk_records<Wide, max_dna_states>;
  if (parts.states() <= 2) return walk_records<double, 2>;
  if (parts.states() <= 4) return walk_records<double, 4>;
  return parts.states() <= 8 ? walk_records<double, 8> : walk_records<double, max_dna_states>;
}

}  // namespace

std::vector<double> walk_route(const Parts& parts, const Batch& batch, const Route& route,
                               Pass pass, Results results, const Control& control) {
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
