// Forecasting: the filtered vector that the forward pass leaves after each sequence, moved on by
// the chain.

#include "judge/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/probabilities.hpp"
#include "core/slices.hpp"
#include "core/transform.hpp"
#include "hmm/belief.hpp"
#include "hmm/blocks.hpp"
#include "hmm/independent_rows.hpp"
#include "hmm/inference.hpp"
#include "hmm/pass.hpp"
#include "hmm/plan.hpp"
#include "hmm/refit.hpp"
#include "judge/seeds.hpp"
#include "markovkit/backtest.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr std::size_t shortest_tail = 256;
/// A tail is run from every state, which takes N x N memory.
constexpr std::size_t most_states_for_tails = 256;

bool tail_is_cheaper(const Job& job, std::size_t sequence, std::size_t tail) {
  const std::size_t states = job.chain.states();
  return states <= most_states_for_tails && 4 * states * tail <= job.data.length(sequence);
}

/// Runs the last rows of a sequence from each state. The true filtered vector is a mixture of those
/// results, so if they all agree the earlier rows do not matter.
bool last_from_tail(const Job& job, Bundle& bundle, std::size_t sequence, std::span<double> last) {
  const std::size_t states = job.chain.states();
  const std::size_t length = job.data.length(sequence);
  for (std::size_t tail = shortest_tail; tail_is_cheaper(job, sequence, tail); tail *= 8) {
    auto entries = Array<double>::filled({states, states}, -infinity);
    auto lasts = Array<double>::uninitialized({states, states});
    std::vector<double> log_masses(states);
    std::vector<Stream> streams;
    for (std::size_t state = 0; state < states; ++state) {
      entries(state, state) = 0;
      streams.push_back({.sequence = sequence,
                         .begin = length - tail,
                         .end = length,
                         .entry = &entries(state, 0),
                         .last = &lasts(state, 0),
                         .log_mass = &log_masses[state]});
    }
    bundle.run(streams);
    const auto best = lasts.row(std::ranges::max_element(log_masses) - log_masses.begin());
    bool agreed = true;
    for (std::size_t state = 0; state < states; ++state)
      agreed =
          agreed && (log_masses[state] == -infinity || agree(lasts.row(state), best, -infinity));
    std::ranges::copy(best, last.begin());
    if (agreed) return true;
  }
  return false;
}

/// The belief after each sequence.
Array<double> last_beliefs(const Job& job) {
  const std::size_t count = job.data.size();
  auto lasts = Array<double>::uninitialized({count, job.chain.states()});
  std::vector<double> log_masses(count);
  // Tails leave rows unread, so the engine's quickest pass checks them all.
  for (std::size_t sequence = 0; sequence < count; ++sequence) {
    if (!tail_is_cheaper(job, sequence, shortest_tail)) continue;
    require_possible(job, log_masses = run_pass(job, {}));
    break;
  }
  const std::size_t each =
      round_up(divide_up(count, 1 + job.data.rows() / 65536), job.chain.width());
  job.workers.run(divide_up(count, each), [&](std::size_t task) {
    Bundle bundle(job, {.counts_as_progress = true});
    std::vector<Stream> whole;
    for (std::size_t sequence = task * each; sequence < std::min(count, (task + 1) * each);
         ++sequence) {
      const auto last = lasts.row(sequence);
      if (last_from_tail(job, bundle, sequence, last)) continue;
      whole.push_back({.sequence = sequence,
                       .end = job.data.length(sequence),
                       .last = last.data(),
                       .log_mass = &log_masses[sequence]});
    }
    bundle.run(whole);
  });
  require_possible(job, log_masses);
  for (double& value : lasts) value = hold_log(value);
  return lasts;
}

/// Moves beliefs on into the future, a sequence at a time.
class Projection {
 public:
  Projection(const HMM& model, std::size_t sequences, const ForecastOptions& options)
      : model_(model), options_(options), workers_(options.control, sequences * options.steps) {
    const Emission& emission = model.emission();
    check_forecast(options, sequences,
                   2 * model.states() + emission.symbols().size() + 2 * emission.columns(),
                   1 + emission.columns());
    check_future(options.future, model.transitions().covariate_count(), emission.regressor_count());
    beliefs_ = Array<double>::uninitialized({sequences * options.steps, model.states()});
    if (options.paths == 0) return;
    seed_ = seed_or_fresh(options.seed);
    path_states_ = Array<std::int32_t>::uninitialized({options.paths, sequences * options.steps});
  }

  /// `belief` is that after `done` steps of the sequence.
  void add(Moves& moves, std::size_t sequence, std::span<const double> belief, std::size_t done) {
    const std::size_t first = sequence * options_.steps;
    const std::size_t states = belief.size();
    const auto aim = [&](std::size_t row) {
      moves.aim(done + row - first, options_.future.covariates.row(row));
      if (row % 64 == 63) workers_.advance(0);
    };
    const std::vector<double> nothing(states);
    std::vector<double> plain(states);
    std::ranges::transform(belief, plain.begin(), held_plain);
    for (std::size_t row = first; row < first + options_.steps; belief = beliefs_.row(row++)) {
      aim(row);
      if (moves.advance(belief, nothing.data(), &beliefs_(row, 0), plain.data()).log > -infinity)
        continue;
      fail("sequence {} is certain to end within {} more steps, so it has no step {}", sequence,
           row - first, row - first + 1);
    }
    // Drawn backwards, a path is given that the sequence lasts through all the steps.
    if (options_.paths > 0) {
      draw_paths(moves, {&beliefs_(first, 0), options_.steps * states}, seed_, first, path_states_,
                 aim);
    }
    workers_.advance(options_.steps);
  }

  /// In place of `add`: every row's state is drawn afresh from the start.
  void add_independent_rows() {
    std::ranges::transform(model_.start(), beliefs_.begin(), hold_plain);
    for (std::size_t row = 1; row < beliefs_.shape()[0]; ++row)
      std::ranges::copy(beliefs_.row(0), &beliefs_(row, 0));
    const IndexSampler starts(model_.start());
    Random random(seed_);
    for (std::size_t at = 0; at < path_states_.size(); ++at) {
      path_states_[at] = static_cast<std::int32_t>(starts.draw(0, random));
      if (at % 65536 == 0) workers_.advance(0);
    }
  }

  Forecast finish() {
    const auto& emission = model_.shared_emission();
    const Covariates& regressors = options_.future.regressors;
    std::vector<std::shared_ptr<const Emission>> emissions;
    for (std::size_t row = 0; row < regressors.rows(); ++row)
      emissions.push_back(emission->at(regressors.row(row)));
    if (emissions.empty()) emissions.push_back(emission);
    for (double& value : beliefs_) value = held_log(value);
    Forecast forecast = Forecast::mixture(options_.steps, std::move(beliefs_), std::move(emissions),
                                          options_.control);
    if (options_.paths > 0) forecast.paths = emit(*emission);
    forecast.path_states = std::move(path_states_);
    return forecast;
  }

 private:
  Array<double> emit(const Emission& emission) {
    Shape shape = path_states_.shape();
    if (emission.columns() > 1) shape.push_back(emission.columns());
    auto paths = Array<double>::uninitialized(shape);
    Random random(bits_for(seed_, SIZE_MAX - 1));
    // Each call of an emission sets up its samplers, so short paths go together.
    const std::size_t together =
        options_.future.regressors.empty() ? divide_up(65536, shape[1]) : 1;
    for (std::size_t path = 0; path < shape[0]; path += together) {
      emission.sample_given(
          {&path_states_(path, 0), std::min(together, shape[0] - path) * shape[1]},
          options_.future.regressors.data(), random, paths.row(path).data());
      workers_.advance(0);
    }
    return paths;
  }

  const HMM& model_;
  const ForecastOptions& options_;
  Workers workers_;
  Array<double> beliefs_;
  Array<std::int32_t> path_states_;
  std::uint64_t seed_ = 0;
};

class HMMForecaster final : public Forecaster {
 public:
  explicit HMMForecaster(const HMM& model) : form_(model), tracker_(model) {}

  void restart() override { tracker_.restart(); }
  void observe(const Sequences& rows) override {
    require_transform(form_.names().transform, rows);
    tracker_.observe(rows, {});
  }
  Forecast forecast(std::size_t steps, const Inputs& future) override {
    return forecast_after(tracker_.moves, tracker_.belief, tracker_.first_step + tracker_.steps,
                          {.steps = steps, .future = future});
  }
  std::vector<std::string> refit(const Sequences& past, const Control& control) override {
    Fit<HMM> fit = fit_hmm(past, options_like(form_, control));
    tracker_ = Tracker(fit.model);
    return std::move(fit.warnings);
  }

 private:
  HMM form_;
  Tracker tracker_;
};

/// The log-densities of `outcomes`, which are a mixture's rows from `first` on.
void mix_densities(const Forecast& forecast, const Emission& emission, const Sequences& outcomes,
                   std::size_t first, Array<double>& out) {
  std::vector<double> terms(emission.states());
  for_each_block(emission, outcomes, [&](const ScoredBlock& block) {
    for (std::size_t at = 0; at < block.count; ++at) {
      const std::size_t row = first + block.first + at;
      for (std::size_t state = 0; state < terms.size(); ++state)
        terms[state] = forecast.log_weights(row, state) + block.log_densities[state][at];
      out[row] = normalize_logs(terms);
    }
  });
}

}  // namespace

Array<double> last_filtered(const HMM& model, const Sequences& data, const Control& control) {
  Array<double> lasts = last_beliefs({model.chain(), model.emission(), data, control});
  std::ranges::transform(lasts, lasts.begin(), held_plain);
  return lasts;
}

Forecast forecast_after(Moves& moves, std::span<const double> belief, std::size_t step,
                        const ForecastOptions& options) {
  Projection projection(moves.model(), 1, options);
  projection.add(moves, 0, belief, step);
  return projection.finish();
}

Forecast forecast_rows(const HMM& model, std::size_t sequences, const ForecastOptions& options) {
  Projection projection(model, sequences, options);
  projection.add_independent_rows();
  return projection.finish();
}

}  // namespace detail

Forecast HMM::forecast(const Sequences& data, std::size_t steps, const Control& control) const {
  return forecast(data, {.steps = steps, .control = control});
}

Forecast HMM::forecast(const Sequences& data, const ForecastOptions& options) const {
  detail::require_transform(names().transform, data);
  detail::Moves moves(*this);
  detail::Projection projection(*this, data.size(), options);
  const auto open = end_.empty() ? nullptr : chain_->without_end();
  const Array<double> beliefs =
      detail::last_beliefs({open ? *open : *chain_, *emission_, data, options.control});
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence)
    projection.add(moves, sequence, beliefs.row(sequence),
                   data.inputs().first_step + data.length(sequence));
  return projection.finish();
}

std::unique_ptr<Forecaster> forecaster(const HMM& model) {
  return std::make_unique<detail::HMMForecaster>(model);
}

// Here and not with the rest of Forecast, as a mixture's rows are gathered by the engine.
Array<double> Forecast::log_densities(const Sequences& outcomes) const {
  if (outcomes.rows() != rows() || outcomes.columns() != columns()) {
    detail::fail("the outcomes are {} x {}, but the forecast is {} x {}", outcomes.rows(),
                 outcomes.columns(), rows(), columns());
  }
  auto logs = Array<double>::uninitialized({rows()});
  const Sequences values = outcomes.with_labels({}).with_inputs({});
  if (emissions.size() == 1) {
    detail::mix_densities(*this, *emissions[0], values, 0, logs);
    return logs;
  }
  for (std::size_t row = 0; row < rows(); ++row) {
    if (emissions.empty()) {
      logs[row] = detail::own_log_density(*this, values, row);
      continue;
    }
    const std::size_t sequence = values.sequence_of(row);
    const std::size_t step = row - values.offset(sequence);
    detail::mix_densities(*this, *emissions[row], detail::slice(values, sequence, step, step + 1),
                          row, logs);
  }
  return logs;
}

}  // namespace markovkit
