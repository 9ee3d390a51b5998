// The model's verbs on data: scoring, filtering, smoothing, forecasting, sampling and streaming.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/limits.hpp"
#include "core/transform.hpp"
#include "judge/checks.hpp"
#include "judge/forecast.hpp"
#include "judge/seeds.hpp"
#include "linear/parameters.hpp"
#include "linear/search.hpp"
#include "linear/smoother.hpp"
#include "markovkit/backtest.hpp"

namespace markovkit {
namespace detail {
namespace {

Shape rows_of(std::size_t rows, std::size_t columns) {
  return columns == 1 ? Shape{rows} : Shape{rows, columns};
}

StateEstimates room_for(std::size_t rows, std::size_t states) {
  return {Array<double>::uninitialized({rows, states}),
          Array<double>::uninitialized({rows, states, states})};
}

/// to = weights [state, 1, inputs].
void apply(const Matrix& weights, std::span<const double> state, std::span<const double> inputs,
           double* to) {
  for (std::size_t i = 0; i < weights.rows; ++i) {
    const double* row = weights.row(i).data();
    const double given =
        std::inner_product(inputs.begin(), inputs.end(), row + state.size() + 1, row[state.size()]);
    to[i] = std::inner_product(state.begin(), state.end(), row, given);
  }
}

class Simulator {
 public:
  Simulator(const System& system, Workers& workers)
      : system_(system),
        workers_(workers),
        state_root_(Factors(system[next_state].covariance).root()),
        output_root_(Factors(system[observed].covariance).root()) {}

  void seed(std::uint64_t seed) {
    random_.seed(seed);
    normal_.reset();
  }

  void add_noise(const Matrix& root, double* to) {
    for (std::size_t j = 0; j < root.rows; ++j) {
      const double draw = normal_(random_);
      for (std::size_t i = j; i < root.rows; ++i) to[i] += root(i, j) * draw;
    }
  }

  /// Goes on from the first of `states`, which has a row for each row of the observations.
  void run(std::size_t rows, const Inputs& inputs, double* states, double* observations) {
    const std::size_t size = system_.states();
    for (std::size_t row = 0; row < rows; ++row) {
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
  Matrix state_root_, output_root_;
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
    means_ = Array<double>::uninitialized(rows_of(rows, outputs_));
    spreads_ =
        Array<double>::uninitialized(outputs_ == 1 ? Shape{rows} : Shape{rows, outputs_, outputs_});
    if (options.paths == 0) return;
    seed_ = seed_or_fresh(options.seed);
    Shape shape = means_.shape();
    shape.insert(shape.begin(), options.paths);
    paths_ = Array<double>::uninitialized(shape);
  }

  /// Any thread may call this, once for each sequence.
  void add(std::size_t sequence, KalmanFilter filter) {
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
    KalmanRows block(kalman_);
    filter.forget_hidden();
    filter.run(block, blank, whole(blank, 0), {&state_means_(first, 0), covariances.data()},
               workers);
    filter.check(blank, true);
    for (std::size_t step = 0; step < options_.steps; ++step)
      observe(sequence, first + step,
              Matrix::from(covariances.row(step).data(), states_, states_, states_));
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
  void observe(std::size_t sequence, std::size_t row, const Matrix& covariance) {
    const System& system = kalman_.system;
    apply(system[observed].weights, state_means_.row(row), options_.future.regressors.row(row),
          &means_[row * outputs_]);
    Matrix spread = system[observed].covariance + sandwich(system.matrix(observed), covariance);
    if (!spread.finite()) {
      fail(
          "sequence {} is too short to forecast from: its values do not pin down the diffuse "
          "states",
          sequence);
    }
    for (std::size_t i = 0; i < outputs_; ++i) spread(i, i) = std::max(spread(i, i), 0.0);
    spread.copy_to(&spreads_[row * outputs_ * outputs_], outputs_);
  }

  void simulate(std::size_t first, const Inputs& future, Matrix covariance, Workers& workers) {
    // A state that is still diffuse shows in none of these rows.
    std::ranges::replace_if(
        covariance.values, [](double x) { return std::isinf(x); }, 0.0);
    const Matrix root = Factors(covariance).root();
    Simulator simulator(kalman_.system, workers);
    simulator.seed(bits_for(seed_, first));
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
  std::uint64_t seed_ = 0;
};

class LinearForecaster final : public Forecaster {
 public:
  explicit LinearForecaster(const LinearDynamicalSystem& model) : form_(model), stream_(model) {}

  void restart() override { stream_.restart(); }
  void observe(const Sequences& rows) override { stream_.advance(rows); }
  Forecast forecast(std::size_t steps, const Inputs& future) override {
    return stream_.forecast({.steps = steps, .future = future});
  }
  std::vector<std::string> refit(const Sequences& past, const Control& control) override {
    Fit<LinearDynamicalSystem> fit = fit_like(form_, past, control);
    stream_ = LDSFilter(fit.model);
    return std::move(fit.warnings);
  }

 private:
  LinearDynamicalSystem form_;
  LDSFilter stream_;
};

std::shared_ptr<const KalmanFilter> advanced(const Kalman& kalman, KalmanFilter filter,
                                             const Sequences& rows, const StateOutputs& out,
                                             const Control& control) {
  check_data(kalman.system, rows, control);
  if (rows.size() != 1) fail("a stream follows one sequence, but it was given {}", rows.size());
  Workers workers(control, rows.rows());
  KalmanRows block(kalman);
  filter.run(block, rows, whole(rows, 0), out, workers);
  filter.check(rows, true);
  return std::make_shared<const KalmanFilter>(std::move(filter));
}

}  // namespace
}  // namespace detail

using detail::KalmanFilter;

std::vector<double> LinearDynamicalSystem::log_likelihoods(const Sequences& data,
                                                           const Control& control) const {
  detail::require_transform(names().transform, data);
  detail::check_data(kalman_->system, data, control);
  std::vector<double> values(data.size());
  detail::filter_each(*kalman_, data, {}, control, [&](std::size_t k, const KalmanFilter& filter) {
    filter.check(data, false);
    values[k] = filter.log_likelihood();
  });
  return values;
}

double LinearDynamicalSystem::log_likelihood(const Sequences& data, const Control& control) const {
  const std::vector<double> values = log_likelihoods(data, control);
  detail::Sum total;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (const double weight = detail::weight_of(data, k); weight > 0) total += weight * values[k];
  }
  return total.value();
}

StateEstimates LinearDynamicalSystem::filter(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  detail::check_data(kalman_->system, data, control);
  StateEstimates states = detail::room_for(data.rows(), dimensions());
  detail::filter_possible(*kalman_, data, {states.means.data(), states.covariances.data()},
                          control);
  return states;
}

StateEstimates LinearDynamicalSystem::smooth(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  detail::check_data(kalman_->system, data, control);
  StateEstimates states = detail::room_for(data.rows(), dimensions());
  detail::smooth_each(*kalman_, data, {states.means.data(), states.covariances.data()}, control);
  return states;
}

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
  detail::filter_each(*kalman_, data, {}, alone, [&](std::size_t k, const KalmanFilter& filter) {
    filter.check(data, true);
    projection.add(k, filter);
  });
  return projection.finish();
}

Residuals LinearDynamicalSystem::residuals(const Sequences& data,
                                           const ResidualOptions& options) const {
  detail::require_transform(names().transform, data);
  if (options.kind != ResidualKind::forecast)
    detail::fail("a linear dynamical system has forecast residuals only");
  detail::check_lags(options.lags);
  detail::check_data(kalman_->system, data, options.control);
  Residuals found = {Array<double>::uninitialized(detail::rows_of(data.rows(), columns()))};
  detail::filter_possible(*kalman_, data, {.residuals = found.values.data()}, options.control);
  const std::span<const std::string> named =
      names().columns.empty() ? data.column_names() : names().columns;
  std::vector<double> column(data.rows());
  for (std::size_t i = 0; i < columns(); ++i) {
    for (std::size_t row = 0; row < data.rows(); ++row)
      column[row] = found.values[row * columns() + i];
    found.checks.push_back(detail::check_column(column, data, options.lags, options.control));
    found.checks.back().column = named.empty() ? std::to_string(i) : named[i];
  }
  return found;
}

LDSDraw LinearDynamicalSystem::sample(std::size_t length, std::optional<std::uint64_t> seed,
                                      const Control& control) const {
  return sample({}, length, seed, control);
}

LDSDraw LinearDynamicalSystem::sample(const Inputs& inputs, std::size_t length,
                                      std::optional<std::uint64_t> seed,
                                      const Control& control) const {
  detail::check_count_limit("the length of a sample", length, detail::limit::sample_length);
  LDSDraw draw = {Array<double>::uninitialized(detail::rows_of(length, columns())),
                  Array<double>::uninitialized({length, dimensions()})};
  const Sequences shaped = Sequences(draw.observations, {}, columns()).with_inputs(inputs);
  detail::check_data(kalman_->system, shaped, control);
  const detail::Equation& start = kalman_->start;
  detail::apply(start.weights, {}, detail::starting_covariates(*kalman_, shaped, 0),
                draw.states.data());
  detail::Workers workers(control, length);
  detail::Simulator simulator(kalman_->system, workers);
  simulator.seed(detail::seed_or_fresh(seed));
  simulator.add_noise(detail::Factors(start.covariance).root(), draw.states.data());
  simulator.run(length, inputs, draw.states.data(), draw.observations.data());
  return draw;
}

LDSFilter::LDSFilter(LinearDynamicalSystem model) : model_(std::move(model)) {
  restart();
}

LDSFilter::LDSFilter(LinearDynamicalSystem model, std::span<const double> state)
    : model_(std::move(model)),
      filter_(std::make_shared<const KalmanFilter>(model_.kalman(), state)) {}

std::vector<double> LDSFilter::state() const {
  return filter_->state();
}

void LDSFilter::restart() {
  filter_ = std::make_shared<const KalmanFilter>(model_.kalman());
}

StateEstimates LDSFilter::update(const Sequences& rows, const Control& control) {
  detail::require_transform(model_.names().transform, rows);
  StateEstimates states = detail::room_for(rows.rows(), model_.dimensions());
  filter_ = detail::advanced(model_.kalman(), *filter_, rows,
                             {states.means.data(), states.covariances.data()}, control);
  return states;
}

void LDSFilter::advance(const Sequences& rows, const Control& control) {
  detail::require_transform(model_.names().transform, rows);
  filter_ = detail::advanced(model_.kalman(), *filter_, rows, {}, control);
}

Forecast LDSFilter::forecast(const ForecastOptions& options) const {
  detail::Projection projection(model_.kalman(), 1, options);
  projection.add(0, *filter_);
  return projection.finish();
}

std::size_t LDSFilter::steps() const {
  return filter_->steps();
}

double LDSFilter::log_likelihood() const {
  return filter_->log_likelihood();
}

std::unique_ptr<Forecaster> forecaster(const LinearDynamicalSystem& model) {
  return std::make_unique<detail::LinearForecaster>(model);
}

}  // namespace markovkit
