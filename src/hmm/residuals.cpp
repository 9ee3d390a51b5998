// Pseudo-residuals need each row's state probabilities without that row, as logs: an outlier's tail
// may belong to a state whose probability underflows. The engine's results do not serve, since its
// probabilities include the row and its logs are not normalised.

#include "judge/residuals.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "hmm/blocks.hpp"
#include "hmm/pass.hpp"
#include "judge/checks.hpp"
#include "judge/rows.hpp"
#include "numeric/special.hpp"
#include "transition/edges.hpp"

namespace markovkit {
namespace detail {
namespace {

/// Terms lost to underflow do not matter to a sum above this.
constexpr double least_plain = 1e-280;
constexpr std::size_t rows_per_task = 16384;

/// The possible moves, in either direction of time.
class Moves {
 public:
  Moves(const Transitions& transitions, Direction direction) : out_(transitions.states()) {
    for_each_edge(transitions, [&](std::size_t from, std::size_t to, std::size_t edge) {
      if (direction == Direction::backward) std::swap(from, to);
      const double probability = transitions.probabilities()[edge];
      if (probability == 0) return;
      out_[from].targets.push_back(static_cast<std::uint32_t>(to));
      out_[from].plain.push_back(probability);
      out_[from].logs.push_back(std::log(probability));
    });
  }

  /// `next` = log(exp(`logs`) x the moves), exactly. The largest of `logs` is 0.
  void apply(std::span<const double> logs, std::span<double> sums, std::span<double> next) const {
    std::ranges::fill(sums, 0);
    for (std::size_t from = 0; from < logs.size(); ++from)
      out_[from].add(std::exp(logs[from]), sums);
    std::ranges::transform(sums, next.begin(), [](double sum) {
      return sum > least_plain ? std::log(sum) : -infinity;
    });
    if (std::ranges::min(sums) > least_plain) return;
    for (std::size_t from = 0; from < logs.size(); ++from) {
      const Out& out = out_[from];
      for (std::size_t k = 0; k < out.targets.size() && logs[from] > -infinity; ++k) {
        const std::size_t to = out.targets[k];
        if (sums[to] <= least_plain) next[to] = log_add(next[to], logs[from] + out.logs[k]);
      }
    }
  }

 private:
  struct Out {
    std::vector<std::uint32_t> targets;
    std::vector<double> plain, logs;

    void add(double weight, std::span<double> sums) const {
      if (targets.size() == sums.size()) {
        for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += weight * plain[k];
      } else {
        for (std::size_t k = 0; k < targets.size(); ++k) sums[targets[k]] += weight * plain[k];
      }
    }
  };

  std::vector<Out> out_;
};

/// Replaces each row of log-densities by what the rows on one side of it say about its state.
class Sweep {
 public:
  Sweep(const Job& job, Direction direction, const Moves& moves, Array<double>& rows)
      : job_(job),
        forward_(direction == Direction::forward),
        moves_(moves),
        rows_(rows),
        prediction_(job.chain.states()),
        known_(prediction_),
        sums_(prediction_) {}

  void run(std::size_t sequence) {
    const std::size_t length = job_.data.length(sequence);
    const std::size_t first = job_.data.offset(sequence);
    std::ranges::fill(prediction_, 0);
    add(forward_ ? job_.chain.log_start() : job_.chain.log_end(), prediction_);
    for (std::size_t step = 0; step < length; ++step) {
      absorb(first + (forward_ ? step : length - 1 - step));
      if (step + 1 == length) break;
      moves_.apply(known_, sums_, prediction_);
      if (!forward_) add(job_.chain.log_going_on(), prediction_);
      if (++unreported_ == 256) job_.workers.advance(std::exchange(unreported_, 0));
    }
  }

 private:
  static void add(std::span<const double> terms, std::span<double> logs) {
    for (std::size_t state = 0; state < terms.size(); ++state) logs[state] += terms[state];
  }

  /// Takes the row's densities into `known_`, and leaves the prediction in their place.
  void absorb(std::size_t row) {
    const auto labels = job_.data.labels();
    const auto densities = rows_.row(row);
    // Shifting the densities first keeps an outlier from taking the prediction's digits.
    double shift = -infinity;
    for (std::size_t state = 0; state < known_.size(); ++state) {
      if (!labels.empty() && labels[row] >= 0 && std::cmp_not_equal(labels[row], state))
        prediction_[state] = -infinity;
      if (prediction_[state] > -infinity) shift = std::max(shift, densities[state]);
    }
    for (std::size_t state = 0; state < known_.size(); ++state) {
      known_[state] = prediction_[state] + (densities[state] - shift);
      densities[state] = prediction_[state];
    }
    if (forward_) add(job_.chain.log_going_on(), known_);
    const double top = std::ranges::max(known_);
    for (double& value : known_) value -= top;
  }

  const Job& job_;
  bool forward_;
  const Moves& moves_;
  Array<double>& rows_;
  std::vector<double> prediction_, known_, sums_;
  std::size_t unreported_ = 0;
};

/// The values, and the log-densities in place of `from_past`.
Predictions read_rows(const Job& job) {
  const std::size_t columns = job.emission.columns();
  const std::size_t states = job.chain.states();
  Predictions read = {per_row_and_column(job.data.rows(), columns),
                      Array<double>::uninitialized({job.data.rows(), states})};
  for_each_block(job.emission, job.data, [&](const ScoredBlock& scored) {
    for (std::size_t k = 0, row = scored.first; k < scored.count; ++k, ++row) {
      for (std::size_t column = 0; column < columns; ++column)
        read.values[row * columns + column] = scored.block.values[column * scored.block.stride + k];
      for (std::size_t state = 0; state < states; ++state)
        read.from_past[row * states + state] = scored.log_densities[state][k];
    }
    job.workers.advance(0);
  });
  return read;
}

Predictions predict(const Job& job, ResidualKind kind) {
  Predictions predictions = read_rows(job);
  std::vector<Moves> moves = {{job.chain.transitions(), Direction::forward}};
  if (kind == ResidualKind::ordinary) {
    predictions.from_future = predictions.from_past;
    moves.emplace_back(job.chain.transitions(), Direction::backward);
  }
  const std::size_t count = job.data.size();
  const std::size_t each = divide_up(count, divide_up(job.data.rows(), rows_per_task));
  const auto run_task = [&](std::size_t task) {
    const FlushToZero flush;
    const bool forward = task % moves.size() == 0;
    Sweep sweep(job, forward ? Direction::forward : Direction::backward, moves[task % moves.size()],
                forward ? predictions.from_past : predictions.from_future);
    const std::size_t first = task / moves.size() * each;
    for (std::size_t sequence = first; sequence < std::min(count, first + each); ++sequence)
      sweep.run(sequence);
  };
  job.workers.run(moves.size() * divide_up(count, each), run_task,
                  divide_up(job.data.rows(), 1024));
  return predictions;
}

}  // namespace
}  // namespace detail

Residuals HMM::residuals(const Sequences& data, const ResidualOptions& options) const {
  emission_->marginal(0, 0);  // Refuses symbols before any work is done.
  detail::check_lags(options.lags);
  const detail::Job scoring(*chain_, *emission_, data, options.control);
  require_possible(scoring, run_pass(scoring, {}));
  const auto& columns = names_->columns;
  return detail::residuals_of(
      *emission_, data, detail::predict({*chain_, *emission_, data, options.control}, options.kind),
      columns.empty() ? data.column_names() : std::span(columns), options);
}

}  // namespace markovkit
