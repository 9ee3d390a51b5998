// The rows that follow: forecasts and draws.

#include "judge/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/transform.hpp"
#include "judge/rows.hpp"
#include "judge/seeds.hpp"
#include "linear/search.hpp"
#include "markovkit/backtest.hpp"

namespace markovkit {
namespace detail {
namespace {

/// to = weights [state, 1, inputs].
void apply(const Matrix& weights, std::span<const double> state, std::span<const double> inputs,
           double* to) {
  for (std::size_t i = 0; i < weights.rows; ++i) to[i] = weighted(weights, i, state, inputs);
}

/// The columns of a covariance's root, each from the diagonal down to its last entry.
class NoiseRoot {
 public:
  explicit NoiseRoot(const Matrix& covariance) : columns_(covariance.rows) {
    const Matrix root = Factors(covariance).root().transposed();
    for (std::size_t j = 0; j < root.rows; ++j) {
      std::span<const double> own = root.row(j).subspan(j);
      while (!own.empty() && own.back() == 0) own = own.first(own.size() - 1);
      columns_[j].assign(own.begin(), own.end());
    }
  }

  void add(std::span<const double> draws, double* to) const {
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      for (std::size_t k = 0; k < columns_[j].size(); ++k) to[j + k] += columns_[j][k] * draws[j];
    }
  }
  std::size_t size() const { return columns_.size(); }

 private:
  std::vector<std::vector<double>> columns_;
};

class Simulator {
 public:
  Simulator(const System& system, std::uint64_t seed, Workers& workers)
      : system_(system),
        workers_(workers),
        state_root_(system[next_state].covariance),
        output_root_(system[observed].covariance),
        random_(seed) {}

  void add_noise(const NoiseRoot& root, double* to) {
    draws_.resize(root.size());
    for (double& draw : draws_) draw = normal_(random_);
    root.add(draws_, to);
  }

  /// Goes on from the first of `states`, which has a row for each row of the observations.
  void run(std::size_t rows, const Inputs& inputs, double* states, double* observations) {
    const std::size_t size = system_.states();
    for (std::size_t row = 0; row < rows; ++row) {
      heed_interrupts_before((size + system_.outputs()) * (size + system_.outputs()));
      double* state = states + row * size;
      double* values = observations + row * system_.outputs();
      if (row > 0) {
        apply(system_[next_state].weights, {state - size, size}, inputs.covariates.row(row), state);
        add_noise(state_root_, state);
      }
      apply(system_[observed].weights, {state, size}, inputs.regressors.row(row), values);
      add_noise(output_root_, values);
      if (!std::isfinite(std::accumulate(values, values + system_.outputs(), 0.0)))
        fail("by step {} the state has grown beyond what a number can hold; draw fewer", row);
      if (row % 1024 == 0) workers_.advance(std::min<std::size_t>(1024, rows - row));
    }
  }

 private:
  const System& system_;
  Workers& workers_;
  NoiseRoot state_root_, output_root_;
  std::vector<double> draws_;
  Random random_;
  std::normal_distribution<double> normal_;
};

/// The rows after some sequences: a filter goes on through rows in which everything is missing.
class Projection {
 public:
  Projection(const Kalman& kalman, std::size_t sequences, const ForecastOptions& options)
      : kalman_(kalman),
        options_(options),
        states_(kalman.shape.states),
        outputs_(kalman.shape.outputs) {
    const System& system = kalman.system;
    check_forecast(options, sequences, states_ * (states_ + 1) + outputs_ * (outputs_ + 2),
                   outputs_ + states_);
    check_future(options.future, system.inputs(next_state), system.inputs(observed));
    const std::size_t rows = sequences * options.steps;
    state_means_ = Array<double>::uninitialized({rows, states_});
    means_ = per_row_and_column(rows, outputs_);
    spreads_ =
        Array<double>::uninitialized(outputs_ == 1 ? Shape{rows} : Shape{rows, outputs_, outputs_});
    if (options.paths == 0) return;
    seed_ = seed_or_fresh(options.seed);
    Shape shape = means_.shape();
    shape.insert(shape.begin(), options.paths);
    paths_ = Array<double>::uninitialized(shape);
  }

  void add(std::size_t sequence, KalmanFilter filter, KalmanRows& block) {
    const std::size_t first = sequence * options_.steps;
    const Inputs future = options_.future.slice(first, options_.steps);
    const Sequences blank =
        Sequences(std::vector<double>(options_.steps * outputs_, missing), {}, outputs_)
            .with_inputs(future)
            .with_locator([](std::size_t row, std::size_t) {
              return fmt::format("{} steps ahead", row + 1);
            });
    auto covariances = Array<double>::uninitialized({options_.steps, states_, states_});
    Workers workers(options_.control, options_.steps);
    filter.forget_hidden();
    filter.run(block, blank, whole(blank, 0), {&state_means_(first, 0), covariances.data()},
               workers);
    filter.check(blank, true);
    for (std::size_t step = 0; step < options_.steps; ++step)
      observe(sequence, first + step, covariances.row(step).data());
    if (options_.paths > 0)
      simulate(first, future, Matrix::from(covariances.data(), states_, states_, states_), workers);
  }

  Forecast finish() {
    Forecast forecast = Forecast::normal(options_.steps, std::move(means_), std::move(spreads_));
    forecast.states = std::move(state_means_);
    forecast.paths = std::move(paths_);
    return forecast;
  }

 private:
  void observe(std::size_t sequence, std::size_t row, const double* covariance) {
    const Matrix& weights = kalman_.system[observed].weights;
    const Matrix& noise = kalman_.system[observed].covariance;
    apply(weights, state_means_.row(row), options_.future.regressors.row(row),
          &means_[row * outputs_]);
    // A weight of zero hides a state whose variance is infinite.
    const auto read = [&](std::size_t output) {
      double sum = 0;
      for (std::size_t j = 0; j < states_; ++j)
        sum += weights(output, j) == 0 ? 0 : weights(output, j) * with_states_[j];
      return sum;
    };
    double* spread = &spreads_[row * outputs_ * outputs_];
    for (std::size_t i = 0; i < outputs_; ++i) {
      heed_interrupts_at(i, 32);
      std::ranges::fill(with_states_, 0);
      for (std::size_t j = 0; j < states_; ++j) {
        const double weight = weights(i, j);
        for (std::size_t k = 0; k < states_ && weight != 0; ++k)
          with_states_[k] += weight * covariance[j * states_ + k];
      }
      for (std::size_t k = 0; k <= i; ++k)
        spread[i * outputs_ + k] = spread[k * outputs_ + i] = noise(i, k) + read(k);
      double& variance = spread[i * (outputs_ + 1)];
      if (!std::isfinite(variance)) {
        fail(
            "sequence {} is too short to forecast from: its values do not pin down the diffuse "
            "states",
            sequence);
      }
      variance = std::max(variance, 0.0);
    }
  }

  void simulate(std::size_t first, const Inputs& future, Matrix covariance, Workers& workers) {
    // A state that is still diffuse shows in none of these rows.
    std::ranges::replace_if(
        covariance.values, [](double x) { return std::isinf(x); }, 0.0);
    const NoiseRoot root(covariance);
    Simulator simulator(kalman_.system, bits_for(seed_, first), workers);
    std::vector<double> states(options_.steps * states_);
    for (std::size_t path = 0; path < options_.paths; ++path) {
      std::ranges::copy(state_means_.row(first), states.begin());
      simulator.add_noise(root, states.data());
      simulator.run(options_.steps, future, states.data(), &paths_.row(path)[first * outputs_]);
    }
  }

  const Kalman& kalman_;
  const ForecastOptions& options_;
  std::size_t states_, outputs_;
  Array<double> state_means_, means_, spreads_, paths_;
  std::vector<double> with_states_ = std::vector<double>(states_);
  std::uint64_t seed_ = 0;
};

class LinearForecaster final : public Forecaster {
 public:
  explicit LinearForecaster(const LinearDynamicalSystem& model)
      : form_(model), model_(model), filter_(model_.kalman()) {
    block_.emplace(model_.kalman());
  }

  void restart() override { filter_.restart(); }
  void observe(const Sequences& rows) override {
    require_transform(model_.names().transform, rows);
    filter_.follow(*block_, rows, {}, {});
  }
  Forecast forecast(std::size_t steps, const Inputs& future) override {
    const ForecastOptions options = {.steps = steps, .future = future};
    Projection projection(model_.kalman(), 1, options);
    projection.add(0, filter_, *block_);
    return projection.finish();
  }
  std::vector<std::string> refit(const Sequences& past, const Control& control) override {
    Fit<LinearDynamicalSystem> fit = fit_like(form_, past, control);
    model_ = fit.model;
    filter_ = KalmanFilter(model_.kalman());
    block_.emplace(model_.kalman());
    return std::move(fit.warnings);
  }

 private:
  LinearDynamicalSystem form_, model_;
  KalmanFilter filter_;
  std::optional<KalmanRows> block_;
};

}  // namespace
}  // namespace detail

Forecast LinearDynamicalSystem::forecast(const Sequences& data, std::size_t steps,
                                         const Control& control) const {
  return forecast(data, {.steps = steps, .control = control});
}

Forecast LinearDynamicalSystem::forecast(const Sequences& data,
                                         const ForecastOptions& options) const {
  detail::require_transform(names().transform, data);
  detail::check_data(kalman_->system, data, options.control);
  detail::Projection projection(*kalman_, data.size(), options);
  // The projections poll, which only the calling thread may do.
  Control alone = options.control;
  alone.threads = 1;
  detail::KalmanRows block(*kalman_);
  detail::filter_each(*kalman_, data, {}, alone, [&](std::size_t k, const auto& filter) {
    filter.check(data, true);
    projection.add(k, filter, block);
  });
  return projection.finish();
}

Forecast LDSFilter::forecast(const ForecastOptions& options) const {
  detail::Projection projection(model_.kalman(), 1, options);
  detail::KalmanRows block(model_.kalman());
  projection.add(0, *filter_, block);
  return projection.finish();
}

std::unique_ptr<Forecaster> forecaster(const LinearDynamicalSystem& model) {
  return std::make_unique<detail::LinearForecaster>(model);
}

LDSDraw LinearDynamicalSystem::sample(std::size_t length, std::optional<std::uint64_t> seed,
                                      const Control& control) const {
  return sample({}, length, seed, control);
}

LDSDraw LinearDynamicalSystem::sample(const Inputs& inputs, std::size_t length,
                                      std::optional<std::uint64_t> seed,
                                      const Control& control) const {
  detail::check_count_limit("the length of a sample", length, detail::limit::sample_length);
  LDSDraw draw = {detail::per_row_and_column(length, columns()),
                  Array<double>::uninitialized({length, dimensions()})};
  const Sequences shaped = Sequences(draw.observations, {}, columns()).with_inputs(inputs);
  detail::check_data(kalman_->system, shaped, control);
  const detail::Equation& start = kalman_->start;
  detail::apply(start.weights, {}, detail::starting_covariates(*kalman_, shaped, 0),
                draw.states.data());
  detail::Workers workers(control, length);
  detail::Simulator simulator(kalman_->system, detail::seed_or_fresh(seed), workers);
  simulator.add_noise(detail::NoiseRoot(start.covariance), draw.states.data());
  simulator.run(length, inputs, draw.states.data(), draw.observations.data());
  return draw;
}

}  // namespace markovkit
