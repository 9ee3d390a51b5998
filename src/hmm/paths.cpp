// Answers about whole paths: the k best, draws from the posterior, and two-step posteriors.

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/transform.hpp"
#include "core/workers.hpp"
#include "hmm/belief.hpp"
#include "hmm/inference.hpp"
#include "hmm/pass.hpp"
#include "judge/forecast.hpp"
#include "transition/edges.hpp"

namespace markovkit {
namespace detail {
namespace {

void check_count(std::size_t count, std::size_t rows, std::size_t most) {
  if (count == 0) fail("count is 0; ask for at least one path");
  check_limit("for data of this length, the count of paths", count,
              std::clamp<std::size_t>(limit::path_numbers / rows, 1, most));
}

/// What a thread keeps from one sequence to the next.
struct PathWalker {
  void for_each_row(const RowVisitor& visit) {
    detail::for_each_row(scorer, first, last, workers, visit);
  }

  /// Makes the tracker's moves those into a row. It also lets the call be stopped.
  void aim(std::size_t row) {
    tracker.moves.aim(scorer.data(), row);
    if (row % 64 == 63) workers.advance(0);
  }

  /// Length x N: the belief after each row, the last given that the sequence stops there.
  Array<double> beliefs() {
    const Sequences& data = scorer.data();
    auto all = Array<double>::uninitialized({last - first, tracker.belief.size()});
    tracker.restart();
    tracker.first_step = data.inputs().first_step;
    for_each_row([&](std::size_t row, std::span<double> logs) {
      if (!tracker.step(data.covariates().row(row), logs.data())) fail_impossible(data, row);
      std::ranges::copy(tracker.belief, &all(row - first, 0));
    });
    std::ranges::copy(tracker.closed(), &all(last - first - 1, 0));
    return all;
  }

  Tracker tracker;
  BlockScorer scorer;
  Workers& workers;
  /// The rows of the sequence in hand.
  std::size_t first = 0;
  std::size_t last = 0;
};

/// Calls `visit(sequence, walker)` on threads, after the engine has checked the data.
void for_each_sequence(const HMM& model, const Sequences& data, const Control& control,
                       const std::function<void(std::size_t, PathWalker&)>& visit) {
  const Job job(model.chain(), model.emission(), data, control);
  require_possible(job, run_pass(job, {}));
  const std::size_t each = divide_up(data.size(), 1 + data.rows() / 16384);
  Workers workers(control, data.rows());
  workers.run(divide_up(data.size(), each), [&](std::size_t task) {
    const FlushToZero as_usual(false);
    PathWalker walker = {Tracker(model), {job.observations, model.emission()}, workers};
    for (std::size_t at = task * each; at < std::min(data.size(), (task + 1) * each); ++at) {
      walker.first = data.offset(at);
      walker.last = data.offset(at + 1);
      visit(at, walker);
    }
  });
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

  explicit Ranking(PathWalker& walker)
      : walker_(walker),
        moves_(walker.tracker.moves),
        scores_(Array<double>::uninitialized({walker.last - walker.first, moves_.states()})) {
    walker.for_each_row([&](std::size_t row, std::span<double> logs) {
      const std::size_t step = row - walker.first;
      const auto own = scores_.row(step);
      if (step == 0) {
        std::ranges::transform(moves_.start(), own.begin(), held_log);
      } else {
        walker.aim(row);
        std::ranges::transform(moves_.best_sources(scores_.row(step - 1)), own.begin(),
                               &Moves::Best::score);
      }
      if (row + 1 == walker.last)
        std::ranges::transform(logs, moves_.log_end(), logs.begin(), std::plus());
      best_ += add_and_shift(own, logs);
    });
  }

  std::vector<Ranked> first(std::size_t count) {
    room_ = count;
    const std::size_t last = scores_.shape()[0] - 1;
    const std::size_t best = best_state(scores_.row(last));
    for (std::size_t state = 0; state < moves_.states(); ++state)
      offer({state == best ? 0 : -scores_(last, state), 0, last, state});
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

  void offer(const Turn& turn) {
    if (turn.loss == infinity || room_ == 0) return;
    if (turns_.size() == room_) {
      if (!(turn < *turns_.rbegin())) return;
      turns_.erase(std::prev(turns_.end()));
    }
    turns_.insert(turn);
  }

  void follow(const Turn& turn) {
    walker_.workers.advance(0);
    std::vector<std::int32_t> states =
        found_.empty() ? std::vector<std::int32_t>(scores_.shape()[0]) : found_[turn.parent].states;
    states[turn.step] = static_cast<std::int32_t>(turn.state);
    for (std::size_t step = turn.step; step > 0; --step) {
      walker_.aim(walker_.first + step);
      const auto before = scores_.row(step - 1);
      const Moves::Best best = moves_.best_source(before, states[step]);
      states[step - 1] = static_cast<std::int32_t>(best.state);
      if (room_ == 0) continue;
      const std::vector<double>& logs = moves_.log_weights();
      const double worst = turns_.size() == room_ ? turns_.rbegin()->loss : infinity;
      for (const Moves::Source& source : moves_.sources(states[step])) {
        const double loss = turn.loss + (best.score - (before[source.state] + logs[source.edge]));
        if (loss <= worst && source.state != best.state)
          offer({loss, found_.size(), step - 1, source.state});
      }
    }
    found_.push_back({std::move(states), best_.value() - turn.loss});
  }

  PathWalker& walker_;
  Moves& moves_;
  /// Viterbi's, less each row's best.
  Array<double> scores_;
  Sum best_;
  std::set<Turn> turns_;
  /// How many more paths are wanted, which is how many turns are worth keeping.
  std::size_t room_ = 0;
  std::vector<Ranked> found_;
};

/// Writes (length - 1) x N x N.
void write_pairs(PathWalker& walker, double* out) {
  const Array<double> beliefs = walker.beliefs();
  Moves& moves = walker.tracker.moves;
  const Transitions& pattern = moves.model().transitions();
  const std::size_t states = moves.states();
  std::vector<double> later(states), by_edge(moves.edge_count());
  std::size_t step = beliefs.shape()[0] - 1;
  std::ranges::transform(beliefs.row(step), later.begin(), held_plain);
  for (; step > 0; --step) {
    walker.aim(walker.first + step);
    const std::span pairs(out + (step - 1) * states * states, states * states);
    std::span<double> own = moves.full() ? pairs : by_edge;
    moves.shares_by_edge(beliefs.row(step - 1), later, own.data());
    for (std::size_t from = 0; from < states; ++from) {
      const auto row = row_of(pattern, own, from);
      later[from] = std::reduce(row.begin(), row.end());
    }
    if (moves.full()) continue;
    std::ranges::fill(pairs, 0);
    for_each_edge(pattern, [&](std::size_t from, std::size_t to, std::size_t edge) {
      pairs[from * states + to] = by_edge[edge];
    });
  }
}

}  // namespace
}  // namespace detail

using detail::PathWalker;

std::vector<Path> HMM::best_paths(const Sequences& data, std::size_t count,
                                  const Control& control) const {
  detail::require_transform(names().transform, data);
  detail::check_count(count, data.rows(), detail::limit::best_paths);
  std::vector<std::vector<detail::Ranking::Ranked>> ranked(data.size());
  detail::for_each_sequence(*this, data, control, [&](std::size_t at, PathWalker& walker) {
    ranked[at] = detail::Ranking(walker).first(count);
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
  detail::for_each_sequence(*this, data, control, [&](std::size_t /*at*/, PathWalker& walker) {
    const Array<double> beliefs = walker.beliefs();
    draw_paths(walker.tracker.moves, beliefs, bits, walker.first, paths, [&](std::size_t row) {
      walker.aim(row);
      if (count > 256) walker.workers.advance(0);
    });
  });
  return paths;
}

Array<double> HMM::two_step_posteriors(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  const std::size_t moves = data.rows() - data.size();
  detail::check_limit("for this many states, the number of moves", moves,
                      detail::limit::path_numbers / states() / states(), "expect gives their sum");
  auto pairs = Array<double>::uninitialized({moves, states(), states()});
  detail::for_each_sequence(*this, data, control, [&](std::size_t at, PathWalker& walker) {
    detail::write_pairs(walker, pairs.data() + (walker.first - at) * states() * states());
  });
  return pairs;
}

}  // namespace markovkit
