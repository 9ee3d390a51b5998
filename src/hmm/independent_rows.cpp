#include "hmm/independent_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/numbers.hpp"
#include "core/workers.hpp"
#include "hmm/blocks.hpp"
#include "hmm/inference.hpp"
#include "hmm/known_moves.hpp"
#include "kernels/exponentials.hpp"

namespace markovkit::detail {
namespace {

/// Consecutive rows, on one thread.
class RowTask {
 public:
  RowTask(const HMM& model, const Observations& observations, const RowGoal& goal,
          const KnownMoves* moves, std::span<double> scores)
      : emission_(model.emission()),
        data_(observations.data()),
        goal_(goal),
        moves_(moves),
        scorer_(observations, emission_),
        lines_(Array<double>::filled({2, scorer_.stride()}, 0)),
        log_weights_(model.states()),
        scores_(scores) {
    std::ranges::transform(model.start(), log_weights_.begin(),
                           [](double weight) { return std::log(weight); });
  }

  /// Returns the score of the first sequence's rows, which an earlier task may have a share in.
  double run(std::size_t first, std::size_t last, Statistics& statistics, Workers& workers) {
    first_sequence_ = sequence_ = data_.sequence_of(first);
    scorer_.run(first, last, [&](const ScoredBlock& scored) {
      if (moves_ != nullptr) {
        follow_labels(scored, goal_.statistics != nullptr ? &statistics : nullptr);
      } else {
        apply_labels(scored);
        goal_.states != nullptr ? choose(scored) : mix(scored);
        add_scores(scored);
        if (goal_.statistics != nullptr) accumulate(scored, statistics);
      }
      workers.advance(scored.count);
    });
    close_sequence();
    return first_score_;
  }

 private:
  double* densities() { return lines_.row(0).data(); }
  double* factors() { return lines_.row(1).data(); }

  void follow_labels(const ScoredBlock& scored, Statistics* statistics) {
    const kernels::Lines lines = scored.log_densities;
    const auto labels = data_.labels().subspan(scored.first, scored.count);
    for_each_share(data_, scored, [&](std::size_t sequence, std::size_t begin, std::size_t end) {
      double score = moves_->follow(sequence, scored.first + begin, scored.first + end, statistics);
      for (std::size_t k = begin; k < end; ++k) score += lines[labels[k]][k];
      std::fill(factors() + begin, factors() + end, weight_of(data_, sequence));
      add_score(score, scored.first + end);
    });
    if (statistics == nullptr) return;
    std::fill_n(lines.data, lines.count * lines.stride, 0);
    for (std::size_t k = 0; k < scored.count; ++k) lines[labels[k]][k] = factors()[k];
    emission_.accumulate(scored.block, lines.data, statistics->emission);
  }

  void apply_labels(const ScoredBlock& scored) const {
    for (std::size_t k = 0; k < scored.count && !data_.labels().empty(); ++k) {
      const std::int32_t label = data_.labels()[scored.first + k];
      for (std::size_t state = 0; state < log_weights_.size() && label >= 0; ++state) {
        if (state != static_cast<std::size_t>(label)) scored.log_densities[state][k] = -infinity;
      }
    }
  }

  void choose(const ScoredBlock& scored) {
    double* const best = densities();
    std::int32_t* const states = goal_.states + scored.first;
    std::fill_n(best, scored.count, -infinity);
    std::fill_n(states, scored.count, 0);
    for (std::size_t state = 0; state < log_weights_.size(); ++state) {
      for (std::size_t k = 0; k < scored.count; ++k) {
        const double score = scored.log_densities[state][k] + log_weights_[state];
        // A branch on which component wins could not be predicted.
        const std::int32_t wins = -static_cast<std::int32_t>(score > best[k]);
        states[k] = std::max(states[k], wins & static_cast<std::int32_t>(state));
        best[k] = std::max(best[k], score);
      }
    }
  }

  /// Leaves the posteriors in the place of the log-densities.
  void mix(const ScoredBlock& scored) {
    const kernels::Lines shares = scored.log_densities;
    kernels::exponentials().mix(shares, log_weights_.data(), densities());
    if (goal_.log_densities != nullptr)
      std::copy_n(densities(), scored.count, goal_.log_densities + scored.first);
    if (goal_.posteriors != nullptr) {
      kernels::lines().transpose(shares.data, shares.stride, shares.count, scored.count,
                                 goal_.posteriors + scored.first * shares.count, shares.count);
    }
  }

  /// Also gives each row the weight of its sequence.
  void add_scores(const ScoredBlock& scored) {
    for_each_share(data_, scored, [&](std::size_t sequence, std::size_t begin, std::size_t end) {
      const double weight = weight_of(data_, sequence);
      const double score = std::reduce(densities() + begin, densities() + end);
      // Training owes nothing to a sequence without weight, so it may well make that impossible.
      const bool wanted = goal_.statistics != nullptr
                              ? weight > 0
                              : goal_.posteriors != nullptr || goal_.states != nullptr;
      if (score == -infinity && wanted) refuse_impossible(scored.first, begin, end);
      std::fill(factors() + begin, factors() + end, weight);
      add_score(score, scored.first + end);
    });
    std::fill(factors() + scored.count, factors() + scored.block.rows, 0);
  }

  /// That of some rows up to `end`.
  void add_score(double score, std::size_t end) {
    score_ += score;
    if (end == data_.offset(sequence_ + 1)) close_sequence();
  }

  void close_sequence() {
    if (sequence_ == data_.size()) return;
    const double score = std::exchange(score_, {}).value();
    if (sequence_ == first_sequence_) {
      first_score_ = score;
    } else if (score != 0) {
      // A sequence that this task has not touched belongs to the next one.
      scores_[sequence_] = score;
    }
    ++sequence_;
  }

  void accumulate(const ScoredBlock& scored, Statistics& statistics) {
    kernels::lines().weigh(scored.log_densities, factors(), statistics.start.data());
    emission_.accumulate(scored.block, scored.log_densities.data, statistics.emission);
  }

  [[noreturn]] void refuse_impossible(std::size_t first, std::size_t begin, std::size_t end) {
    const auto k = std::min_element(densities() + begin, densities() + end) - densities();
    fail("{}: this row is impossible under the model: {}", data_.where(first + k),
         data_.labels().empty() || data_.labels()[first + k] < 0 ? "nothing in the mixture gives it"
                                                                 : "its label rules it out");
  }

  const Emission& emission_;
  const Sequences& data_;
  const RowGoal& goal_;
  const KnownMoves* moves_;
  BlockScorer scorer_;
  Array<double> lines_;
  std::vector<double> log_weights_;
  std::span<double> scores_;
  std::size_t first_sequence_ = 0;
  std::size_t sequence_ = 0;
  Sum score_;
  double first_score_ = 0;
};

}  // namespace

std::vector<double> run_rows(const HMM& model, const Sequences& data, const RowGoal& goal,
                             const Control& control) {
  if (control.device != Device::cpu) fail("a mixture runs on the cpu only");
  const Emission& emission = model.emission();
  check_input_count(data.covariates(), InputKind::covariates, 0);
  check_input_count(data.regressors(), InputKind::regressors, emission.regressor_count());
  const Observations observations(data, emission);
  std::optional<KnownMoves> moves;
  if (goal.along_labels) moves.emplace(model, data);
  const std::size_t edges = moves && goal.statistics ? model.transitions().edge_count() : 0;
  const auto firsts = row_ranges(emission, data.rows(), emission.statistics_size() + edges);
  const std::size_t tasks = firsts.size() - 1;
  std::vector<double> scores(data.size());
  std::vector<double> first_scores(tasks);
  std::vector<Statistics> statistics(tasks);
  Workers workers(control, data.rows());
  workers.run(tasks, [&](std::size_t task) {
    if (goal.statistics != nullptr) {
      statistics[task].start.resize(model.states());
      statistics[task].transitions.resize(edges);
      statistics[task].end.resize(model.states());
      statistics[task].emission.resize(emission.statistics_size());
    }
    first_scores[task] = RowTask(model, observations, goal, moves ? &*moves : nullptr, scores)
                             .run(firsts[task], firsts[task + 1], statistics[task], workers);
  });
  for (std::size_t task = 0; task < tasks; ++task) {
    scores[data.sequence_of(firsts[task])] += first_scores[task];
    if (task > 0) statistics[0] += statistics[task];
  }
  if (goal.statistics != nullptr) *goal.statistics = std::move(statistics[0]);
  return scores;
}

double log_likelihood(const HMM& model, const Sequences& data, Rows rows, const Control& control) {
  if (rows == Rows::chained) return model.log_likelihood(data, control);
  return weighted_total(data, run_rows(model, data, {}, control));
}

Path viterbi(const HMM& model, const Sequences& data, Rows rows, const Control& control) {
  if (rows == Rows::chained) return model.viterbi(data, control);
  Path path = {Array<std::int32_t>::uninitialized({data.rows()}), 0, {}};
  path.log_probabilities = run_rows(model, data, {.states = path.states.data()}, control);
  path.log_probability = weighted_total(data, path.log_probabilities);
  return path;
}

Statistics expect(const HMM& model, const Sequences& data, Rows rows, const Control& control) {
  if (rows == Rows::chained) return model.expect(data, control);
  Statistics statistics;
  const std::vector<double> scores = run_rows(model, data, {.statistics = &statistics}, control);
  statistics.model = model.fingerprint();
  statistics.log_likelihood = weighted_total(data, scores);
  statistics.transitions = statistics.start;
  return statistics;
}

Transitions staying(std::size_t states) {
  std::vector<Edge> edges(states);
  for (std::size_t state = 0; state < states; ++state) edges[state] = {state, state, 1};
  return Transitions::from_edges(states, std::move(edges));
}

HMM apart(const HMM& model) {
  return model.with_parameters(model.transitions().stationary(), staying(model.states()),
                               model.shared_emission());
}

Transitions redrawing(const Array<double>& weights, double persistence) {
  auto matrix = Array<double>::uninitialized({weights.size(), weights.size()});
  for (std::size_t from = 0; from < weights.size(); ++from) {
    for (std::size_t to = 0; to < weights.size(); ++to)
      matrix(from, to) = (1 - persistence) * weights[to] + (from == to ? persistence : 0);
  }
  return matrix;
}

HMM together(const HMM& model) {
  return model.with_parameters(model.start(), redrawing(model.start()), model.shared_emission());
}

}  // namespace markovkit::detail
