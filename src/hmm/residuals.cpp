// Pseudo-residuals need each row's state probabilities without that row. If every move is likely
// enough they follow from the engine's filter and smoother. Otherwise an outlier's tail may belong
// to a state whose probability underflows, so they are swept in logs that are normalised at every
// row.

#include "judge/residuals.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>
#include <utility>

#include "core/transform.hpp"
#include "hmm/blocks.hpp"
#include "hmm/exchangeable.hpp"
#include "hmm/pass.hpp"
#include "judge/checks.hpp"
#include "judge/rows.hpp"
#include "kernels/products.hpp"
#include "numeric/special.hpp"
#include "transition/edges.hpp"

namespace markovkit {
namespace detail {
namespace {

/// Terms lost to underflow do not matter to a sum above this.
constexpr double least_plain = 1e-280;
/// If no move is less likely than this, neither is any prediction.
constexpr double least_likely = 1e-70;
constexpr std::size_t rows_per_task = 16384;

/// The possible moves, in either direction of time.
class Stepper {
 public:
  /// Varying transitions have none until they are `set`.
  Stepper(const Transitions& transitions, Direction direction) : out_(transitions.states()) {
    if (transitions.varies()) return;
    for_each_edge(transitions, [&](std::size_t from, std::size_t to, std::size_t edge) {
      if (direction == Direction::backward) std::swap(from, to);
      const double probability = transitions.probabilities()[edge];
      if (probability == 0) return;
      out_[from].targets.push_back(static_cast<std::uint32_t>(to));
      out_[from].plain.push_back(probability);
      out_[from].logs.push_back(std::log(probability));
    });
  }

  /// From a log per edge.
  void set(const Transitions& transitions, Direction direction, std::span<const double> logs) {
    for (Out& out : out_) out.targets.clear(), out.plain.clear(), out.logs.clear();
    for_each_edge(transitions, [&](std::size_t from, std::size_t to, std::size_t edge) {
      if (direction == Direction::backward) std::swap(from, to);
      if (logs[edge] == -infinity) return;
      out_[from].targets.push_back(static_cast<std::uint32_t>(to));
      out_[from].plain.push_back(std::exp(logs[edge]));
      out_[from].logs.push_back(logs[edge]);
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
  Sweep(const Job& job, Direction direction, const Stepper& moves, Array<double>& rows)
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
      moves_into(first, forward_ ? step + 1 : length - 1 - step).apply(known_, sums_, prediction_);
      if (!forward_) add(job_.chain.log_going_on(), prediction_);
      if (++unreported_ == 256) job_.workers.advance(std::exchange(unreported_, 0));
    }
  }

 private:
  static void add(std::span<const double> terms, std::span<double> logs) {
    for (std::size_t state = 0; state < terms.size(); ++state) logs[state] += terms[state];
  }

  /// The moves into a step of the sequence that starts at the row `first`.
  const Stepper& moves_into(std::size_t first, std::size_t step) {
    const Transitions& transitions = job_.chain.transitions();
    if (!transitions.varies()) return moves_;
    if (!varying_) varying_ = moves_;
    edge_logs_.resize(transitions.edge_count());
    transitions.log_probabilities_at(job_.data.inputs().first_step + step,
                                     job_.data.covariates().row(first + step), edge_logs_);
    varying_->set(transitions, forward_ ? Direction::forward : Direction::backward, edge_logs_);
    return *varying_;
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
  const Stepper& moves_;
  Array<double>& rows_;
  std::optional<Stepper> varying_;
  std::vector<double> prediction_, known_, sums_, edge_logs_;
  std::size_t unreported_ = 0;
};

/// The values, with their log-densities in place of `from_past`.
Predictions read_rows(const Job& job) {
  const std::size_t states = job.chain.states();
  Predictions read = {
      values_of_rows(job.data), Array<double>::uninitialized({job.data.rows(), states}), {}, true};
  for_each_block(job.emission, job.data, [&](const ScoredBlock& scored) {
    kernels::lines().transpose(scored.log_densities.data, scored.log_densities.stride, states,
                               scored.count, &read.from_past(scored.first, 0), states);
    job.workers.advance(0);
  });
  return read;
}

bool is_unlikely(double probability) {
  return probability < least_likely;
}

/// Moves that depend on covariates are checked as they are made.
bool predictions_may_stay_likely(const HMM& model, const Sequences& data) {
  const Transitions& transitions = model.transitions();
  return transitions.kind() != Transitions::Kind::per_step && allows_every_move(model) &&
         model.end().empty() && data.labels().empty() &&
         (transitions.varies() || std::ranges::none_of(transitions.probabilities(), is_unlikely)) &&
         std::ranges::all_of(model.start(), [](double p) { return p == 0 || !is_unlikely(p); });
}

/// Adds rows `first` up to `last` of `from`, each times the moves that leave it in that direction,
/// to those of `to`. Returns false if one of the moves is unlikely.
bool add_varying_moves(const Job& job, bool forward, kernels::Strided<const double> from,
                       kernels::Strided<double> to, std::size_t first, std::size_t last) {
  const std::size_t states = job.chain.states();
  const Covariates& covariates = job.data.covariates();
  const std::size_t width = covariates.columns();
  const std::size_t stride = states > 8 ? max_lanes : 64;
  auto room = Array<double>::filled({width + states * states, stride}, 0);
  const kernels::Lines moves = {&room(width, 0), states * states, stride, stride};
  for (std::size_t row = first; row < last; row += stride) {
    const std::size_t count = std::min(stride, last - row);
    kernels::lines().transpose(covariates.row(row + 1).data(), width, count, width, room.data(),
                               stride);
    job.chain.step_weights()->finish(moves.like(room.data(), width), false, moves);
    for (std::size_t edge = 0; edge < moves.count; ++edge) {
      const auto in = from.from(row, forward ? edge / states : edge % states);
      const auto out = to.from(row, forward ? edge % states : edge / states);
      if (std::any_of(moves[edge], moves[edge] + count, is_unlikely)) return false;
      for (std::size_t k = 0; k < count; ++k) *out[k] += *in[k] * moves[edge][k];
    }
  }
  return true;
}

/// Moves each row on to the next in that direction. Those that nothing leads to become `edge`.
/// Gives nothing if some move is unlikely.
std::optional<Array<double>> moved_rows(const Job& job, Direction direction,
                                        std::span<const double> edge, const Array<double>& rows) {
  const std::size_t states = job.chain.states();
  const bool forward = direction == Direction::forward;
  const bool varies = job.chain.transitions().varies();
  auto moved = Array<double>::uninitialized(rows.shape());
  const kernels::Strided<const double> from = {rows.data() + (forward ? 0 : states), states};
  const kernels::Strided<double> to = {moved.data() + (forward ? states : 0), states};
  Array<double> matrix = varies ? Array<double>() : job.chain.transitions().dense();
  for (std::size_t i = 0; i < states && !varies && !forward; ++i) {
    for (std::size_t j = 0; j < i; ++j) std::swap(matrix(i, j), matrix(j, i));
  }
  std::atomic<bool> likely = true;
  const auto move = [&](std::size_t first, std::size_t last) {
    std::fill(to[first], to[last], 0.0);
    if (varies && !add_varying_moves(job, forward, from, to, first, last)) likely = false;
    if (varies) return;
    kernels::products().add(from.from(first, 0), {matrix.data(), states}, to.from(first, 0),
                            {last - first, states, states});
  };
  if (job.data.rows() > 1)
    for_row_ranges(job.data.rows() - 1, 10 + states * states * (varies ? 3 : 1), job.control, move);
  if (!likely) return {};
  for (std::size_t sequence = 0; sequence < job.data.size(); ++sequence)
    std::ranges::copy(
        edge, &moved(forward ? job.data.offset(sequence) : job.data.offset(sequence + 1) - 1, 0));
  return moved;
}

std::optional<Predictions> predict_plainly(const HMM& model, const Job& job, ResidualKind kind) {
  if (!predictions_may_stay_likely(model, job.data)) return {};
  auto past =
      moved_rows(job, Direction::forward, model.start(), model.filter(job.data, job.control));
  if (!past) return {};
  Predictions predictions = {values_of_rows(job.data), *std::move(past)};
  if (kind == ResidualKind::forecast) return predictions;
  // The posterior over the prediction is the evidence of a row and all that follow it.
  Array<double> ratios = model.smooth(job.data, job.control);
  std::ranges::transform(
      ratios, predictions.from_past, ratios.begin(),
      [](double known, double before) { return before > 0 ? known / before : 0; });
  auto future = moved_rows(job, Direction::backward, std::vector(model.states(), 1.0), ratios);
  if (!future) return {};
  predictions.from_future = *std::move(future);
  return predictions;
}

Predictions predict_in_logs(const Job& job, ResidualKind kind) {
  require_possible(job, run_pass(job, {}));
  Predictions predictions = read_rows(job);
  std::vector<Stepper> moves = {{job.chain.transitions(), Direction::forward}};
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
  detail::require_transform(names().transform, data);
  // Refuses symbols before any work is done.
  if (emission_->regressor_count() == 0) emission_->marginal(0, 0);
  detail::check_lags(options.lags);
  const detail::Job job(*chain_, *emission_, data, options.control);
  const auto& columns = names_->columns;
  auto predictions = detail::predict_plainly(*this, job, options.kind);
  if (!predictions) predictions = detail::predict_in_logs(job, options.kind);
  return detail::residuals_of(*emission_, data, *std::move(predictions),
                              columns.empty() ? data.column_names() : std::span(columns), options);
}

}  // namespace markovkit
