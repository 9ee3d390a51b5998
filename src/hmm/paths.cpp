// Answers about whole paths: the k best, draws from the posterior, and two-step posteriors.

#include <algorithm>
#include <set>
#include <tuple>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/slices.hpp"
#include "core/transform.hpp"
#include "core/workers.hpp"
#include "hmm/belief.hpp"
#include "hmm/inference.hpp"
#include "hmm/pass.hpp"
#include "judge/forecast.hpp"

namespace markovkit {
namespace detail {
namespace {

void check_count(std::size_t count, std::size_t rows, std::size_t most) {
  if (count == 0) fail("count is 0; ask for at least one path");
  check_limit("for data of this length, the count of paths", count,
              std::clamp<std::size_t>(limit::path_numbers / rows, 1, most));
}

/// Calls `visit(sequence, tracker, alive)` on threads, after the engine has checked the data. A
/// visit calls `alive` now and then, which lets the call be stopped.
template <class Visit>
void for_each_sequence(const HMM& model, const Sequences& data, const Control& control,
                       const Visit& visit) {
  const Job job(model.chain(), model.emission(), data, control);
  require_possible(job, run_pass(job, {}));
  const std::size_t each = divide_up(data.size(), 1 + data.rows() / 16384);
  Workers workers(control, data.rows());
  std::function<void()> const alive = [&] { workers.advance(0); };
  workers.run(divide_up(data.size(), each), [&](std::size_t task) {
    const FlushToZero as_usual(false);
    Tracker tracker(model);
    for (std::size_t at = task * each; at < std::min(data.size(), (task + 1) * each); ++at) {
      tracker.restart();
      visit(at, tracker, alive);
      workers.advance(data.length(at));
    }
  });
}

/// Length x N: the belief after each row of a sequence, the last given that it stops there.
Array<double> beliefs_of(Tracker& tracker, const Sequences& data, std::size_t sequence,
                         const std::function<void()>& alive) {
  const std::size_t length = data.length(sequence);
  auto beliefs = Array<double>::uninitialized({length, tracker.belief.size()});
  tracker.observe(slice(data, sequence, 0, length), {}, [&](std::size_t step) {
    std::ranges::copy(tracker.belief, &beliefs(step, 0));
    if (step % 256 == 255) alive();
  });
  std::ranges::copy(tracker.closed(), &beliefs(length - 1, 0));
  return beliefs;
}

/// Lists one sequence's paths, best first. Read backwards, any path but the best follows a better
/// one, turns aside at some step, and from there takes the best way back to the start. So each path
/// found adds its own turns to the candidates, and what a turn loses is read off Viterbi's scores.
class Ranking {
 public:
  struct Ranked {
    std::vector<std::int32_t> states;
    double log_probability = 0;
  };

  Ranking(Moves& moves, const Sequences& rows, const std::function<void()>& alive)
      : moves_(moves),
        rows_(rows),
        alive_(alive),
        scores_(Array<double>::uninitialized({rows.rows(), moves.states()})) {
    for_each_row(moves.model(), rows, {}, [&](std::size_t step, std::span<double> logs) {
      if (step > 0) aim(step);
      const auto own = scores_.row(step);
      for (std::size_t state = 0; state < own.size(); ++state)
        own[state] = step > 0 ? moves.best_source(scores_.row(step - 1), state).score
                              : held_log(moves.start()[state]);
      if (step + 1 == rows.rows())
        std::ranges::transform(logs, moves.log_end(), logs.begin(), std::plus());
      best_ += add_and_shift(own, logs);
    });
  }

  std::vector<Ranked> first(std::size_t count) {
    room_ = count;
    const std::size_t last = rows_.rows() - 1;
    for (std::size_t state = 0; state < moves_.states(); ++state)
      offer({-scores_(last, state), 0, last, state});
    while (!turns_.empty()) {
      const Turn turn = turns_.extract(turns_.begin()).value();
      --room_;
      follow(turn);
    }
    return std::move(found_);
  }

 private:
  struct Turn {
    /// How far the path falls short of the best.
    double loss = 0;
    /// The rank of the path that it follows after `step`.
    std::size_t parent = 0;
    std::size_t step = 0;
    std::size_t state = 0;

    bool operator<(const Turn& other) const {
      return std::tie(loss, parent, step, state) <
             std::tie(other.loss, other.parent, other.step, other.state);
    }
  };

  void aim(std::size_t step) {
    moves_.aim(rows_, step);
    if (step % 256 == 255) alive_();
  }

  void offer(const Turn& turn) {
    if (turn.loss == infinity || room_ == 0) return;
    if (turns_.size() == room_) {
      if (!(turn < *turns_.rbegin())) return;
      turns_.erase(std::prev(turns_.end()));
    }
    turns_.insert(turn);
  }

  void follow(const Turn& turn) {
    alive_();
    std::vector<std::int32_t> states =
        found_.empty() ? std::vector<std::int32_t>(rows_.rows()) : found_[turn.parent].states;
    states[turn.step] = static_cast<std::int32_t>(turn.state);
    for (std::size_t step = turn.step; step > 0; --step) {
      aim(step);
      const auto before = scores_.row(step - 1);
      const Moves::Best best = moves_.best_source(before, states[step]);
      states[step - 1] = static_cast<std::int32_t>(best.state);
      const std::vector<double>& logs = moves_.log_weights();
      for (const Moves::Source& source : moves_.sources(states[step])) {
        if (source.state == best.state) continue;
        const double loss = best.score - (before[source.state] + logs[source.edge]);
        offer({turn.loss + loss, found_.size(), step - 1, source.state});
      }
    }
    found_.push_back({std::move(states), best_.value() - turn.loss});
  }

  Moves& moves_;
  const Sequences& rows_;
  const std::function<void()>& alive_;
  /// Viterbi's, less each row's best.
  Array<double> scores_;
  Sum best_;
  std::set<Turn> turns_;
  /// How many more paths are wanted, which is how many turns are worth keeping.
  std::size_t room_ = 0;
  std::vector<Ranked> found_;
};

/// Writes (length - 1) x N x N, which must be zero beforehand.
void write_pairs(Moves& moves, const Sequences& data, std::size_t first,
                 const Array<double>& beliefs, double* out, const std::function<void()>& alive) {
  const std::size_t states = moves.states();
  std::vector<double> later(states), earlier(states), shares(states);
  std::size_t step = beliefs.shape()[0] - 1;
  std::ranges::transform(beliefs.row(step), later.begin(), held_plain);
  for (; step > 0; --step, later.swap(earlier)) {
    moves.aim(data, first + step);
    std::ranges::fill(earlier, 0);
    double* pairs = out + (step - 1) * states * states;
    for (std::size_t to = 0; to < states; ++to) {
      if (later[to] == 0) continue;
      moves.shares(beliefs.row(step - 1), to, shares.data());
      const double* share = shares.data();
      for (const Moves::Source& source : moves.sources(to))
        earlier[source.state] += pairs[source.state * states + to] = *share++ * later[to];
    }
    if (step % 256 == 255) alive();
  }
}

}  // namespace
}  // namespace detail

using detail::Tracker;

std::vector<Path> HMM::best_paths(const Sequences& data, std::size_t count,
                                  const Control& control) const {
  detail::require_transform(names().transform, data);
  detail::check_count(count, data.rows(), detail::limit::best_paths);
  std::vector<std::vector<detail::Ranking::Ranked>> ranked(data.size());
  detail::for_each_sequence(*this, data, control, [&](auto at, Tracker& tracker, auto& alive) {
    const Sequences rows = detail::slice(data, at, 0, data.length(at));
    ranked[at] = detail::Ranking(tracker.moves, rows, alive).first(count);
  });
  std::vector<Path> paths;
  for (std::size_t at = 0; at < data.size(); ++at) {
    for (std::size_t rank = 0; rank < ranked[at].size(); ++rank) {
      if (rank == paths.size()) {
        paths.push_back({Array<std::int32_t>::filled({data.rows()}, -1), 0,
                         std::vector(data.size(), -detail::infinity)});
      }
      const auto own = std::move(ranked[at][rank]);
      std::ranges::copy(own.states, &paths[rank].states[data.offset(at)]);
      paths[rank].log_probabilities[at] = own.log_probability;
    }
  }
  for (Path& path : paths)
    path.log_probability = detail::weighted_total(data, path.log_probabilities);
  return paths;
}

Array<std::int32_t> HMM::sample_paths(const Sequences& data, std::size_t count,
                                      std::optional<std::uint64_t> seed,
                                      const Control& control) const {
  detail::require_transform(names().transform, data);
  detail::check_count(count, data.rows(), SIZE_MAX);
  const std::uint64_t bits = detail::seed_or_fresh(seed);
  auto paths = Array<std::int32_t>::uninitialized({count, data.rows()});
  detail::for_each_sequence(*this, data, control, [&](auto at, Tracker& tracker, auto& alive) {
    const Array<double> beliefs = detail::beliefs_of(tracker, data, at, alive);
    draw_paths(tracker.moves, beliefs, bits, data.offset(at), paths, [&](std::size_t row) {
      tracker.moves.aim(data, row);
      if (row % 256 == 255 || count > 256) alive();
    });
  });
  return paths;
}

Array<double> HMM::two_step_posteriors(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  const std::size_t moves = data.rows() - data.size();
  detail::check_limit("for this many states, the number of moves", moves,
                      detail::limit::path_numbers / states() / states(), "expect gives their sum");
  auto pairs = Array<double>::filled({moves, states(), states()}, 0);
  detail::for_each_sequence(*this, data, control, [&](auto at, Tracker& tracker, auto& alive) {
    detail::write_pairs(tracker.moves, data, data.offset(at),
                        detail::beliefs_of(tracker, data, at, alive),
                        pairs.data() + (data.offset(at) - at) * states() * states(), alive);
  });
  return pairs;
}

}  // namespace markovkit
