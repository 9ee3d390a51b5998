// All that walks a given model along its data: scores, predictions, residuals, forecasts and draws.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "arima/model.hpp"
#include "arima/series.hpp"
#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/transform.hpp"
#include "hmm/inference.hpp"
#include "judge/checks.hpp"
#include "judge/forecast.hpp"
#include "judge/seeds.hpp"
#include "markovkit/backtest.hpp"

namespace markovkit {
namespace detail::arima {
namespace {

using Prediction = Filter::Prediction;
using Regressors = std::span<const double>;

/// The filter of one sequence in the data's units.
class Walker {
 public:
  explicit Walker(const ARIMA& model)
      : model_(model),
        filter_(
            *Gains::of(factors_of(model.parameters()), differencing_of(model.parameters()).period),
            differencing_of(model.parameters()), {model.mean()}) {}

  /// NaN for a row that the earlier ones say nothing about.
  Prediction peek(Regressors regressors) const {
    const Prediction next = filter_.peek();
    if (next.variance == infinity) return {missing, missing};
    return {next.mean + explained(regressors), next.variance * model_.variance()};
  }

  /// Moves past a value or NaN. Returns the prediction's error and its variance, or NaN for both.
  Prediction take(double value, Regressors regressors) {
    if (std::isnan(value)) {
      filter_.skip();
      return {missing, missing};
    }
    value -= explained(regressors);
    const double variance = filter_.observe({&value, 1});
    return variance == infinity ? Prediction{missing, missing}
                                : Prediction{value, variance * model_.variance()};
  }

  /// The same, returning what the value adds to the log-likelihood.
  double score(double value, Regressors regressors) {
    const auto [error, variance] = take(value, regressors);
    if (std::isnan(variance)) return 0;
    if (variance != variance_) log_variance_ = std::log(variance_ = variance);
    return -(log_two_pi + log_variance_ + error / variance * error) / 2;
  }

  double draw(Regressors regressors, double noise) {
    const Prediction next = peek(regressors);
    const double value = next.mean + std::sqrt(next.variance) * noise;
    take(value, regressors);
    return value;
  }

 private:
  double explained(Regressors regressors) const {
    return std::inner_product(regressors.begin(), regressors.end(),
                              model_.parameters().coefficients.begin(), 0.0);
  }

  ARIMA model_;
  Filter filter_;
  /// The latest variance, which soon settles.
  double variance_ = 1;
  double log_variance_ = 0;
};

/// Counts rows, and gives a chance to stop every so often.
class Ticker {
 public:
  explicit Ticker(Workers& workers) : workers_(workers) {}
  void tick() {
    if (++rows_ % batch == 0) workers_.advance(batch);
  }

 private:
  static constexpr std::size_t batch = 256;
  Workers& workers_;
  std::size_t rows_ = 0;
};

/// Gives each sequence a fresh walker, and calls `step(walker, sequence, row, value, regressors)`
/// for its rows and then `finish(walker, sequence, ticker)`, which may take `more` ticks.
template <class Step, class Finish>
void walk(const ARIMA& model, const Sequences& data, const Control& control, const Step& step,
          const Finish& finish, std::size_t more = 0) {
  constexpr std::size_t rows_a_task = 20000;
  check_regressors(model, data.inputs().regressors);
  const std::vector<double> values = values_of(data);
  const Walker fresh(model);
  const std::size_t work = data.rows() + data.size() * more;
  const std::size_t tasks = std::min(data.size(), divide_up(work, rows_a_task));
  Workers workers(control, work);
  workers.run(tasks, [&](std::size_t task) {
    // Threads may differ in this mode, and results must not.
    const FlushToZero as_usual(false);
    Ticker ticker(workers);
    Walker walker = fresh;
    for (std::size_t k = task * data.size() / tasks; k < (task + 1) * data.size() / tasks; ++k) {
      walker = fresh;
      for (std::size_t row = data.offset(k); row < data.offset(k + 1); ++row, ticker.tick())
        step(walker, k, row, values[row], data.inputs().regressors.row(row));
      finish(walker, k, ticker);
    }
  });
}

template <class Step>
void walk(const ARIMA& model, const Sequences& data, const Control& control, const Step& step) {
  walk(model, data, control, step, [](Walker&, std::size_t, Ticker&) {});
}

Forecast blank_forecast(std::size_t steps, std::size_t rows) {
  return Forecast::normal(steps, Array<double>::filled({rows}, 0),
                          Array<double>::filled({rows}, 0));
}

/// Fills in `forecast.steps` rows from `first` on.
void look_ahead(Walker walker, const Covariates& future, std::size_t first, Forecast& forecast,
                Ticker& ticker) {
  for (std::size_t row = first; row < first + forecast.steps; ++row, ticker.tick()) {
    const Prediction next = walker.peek(future.row(row));
    if (std::isnan(next.mean)) {
      fail(
          "sequence {} has too few values to forecast step {}: differencing needs earlier values "
          "to start from, in that season too",
          first / forecast.steps, row - first + 1);
    }
    forecast.mean[row] = next.mean;
    forecast.variance[row] = next.variance;
    walker.take(missing, {});
  }
}

void check_future_of(const ARIMA& model, const Inputs& future) {
  check_future(future, 0, model.parameters().coefficients.size());
  check_regressors(model, future.regressors);
}

class ARIMAForecaster : public Forecaster {
 public:
  explicit ARIMAForecaster(const ARIMA& model) : model_(model), walker_(model) {}

  void restart() override { walker_ = Walker(model_); }

  void observe(const Sequences& rows) override {
    require_transform(model_.names().transform, rows);
    check_regressors(model_, rows.inputs().regressors);
    const std::vector<double> values = values_of(rows);
    for (std::size_t row = 0; row < values.size(); ++row) {
      heed_interrupts_at(row, 64);
      walker_.take(values[row], rows.inputs().regressors.row(row));
    }
  }

  Forecast forecast(std::size_t steps, const Inputs& future) override {
    check_future_of(model_, future);
    Forecast ahead = blank_forecast(steps, steps);
    const Control control;
    Workers workers(control, steps);
    Ticker ticker(workers);
    look_ahead(walker_, future.regressors, 0, ahead, ticker);
    return ahead;
  }

  std::vector<std::string> refit(const Sequences& past, const Control& control) override {
    Fit<ARIMA> fit = fit_arima(past, {.order = model_.order(),
                                      .seasonal = model_.seasonal(),
                                      .mean = model_.has_mean(),
                                      .control = control});
    model_ = fit.model.with_names(model_.names());
    restart();
    return std::move(fit.warnings);
  }

 private:
  ARIMA model_;
  Walker walker_;
};

/// Past the season, and past the degrees of freedom that the coefficients take.
std::size_t lags_to_check(const ARIMA& model, std::size_t count, std::size_t fitted) {
  const SeasonalOrder seasonal = model.seasonal();
  const std::size_t seasons =
      seasonal.ar + seasonal.differences + seasonal.ma > 0 ? 2 * seasonal.period : 0;
  return std::max({default_lags(count), std::min(seasons, count / 5), fitted + 3});
}

}  // namespace
}  // namespace detail::arima

using detail::arima::Prediction;
using detail::arima::Regressors;
using detail::arima::Ticker;
using detail::arima::walk;
using detail::arima::Walker;

std::vector<double> ARIMA::log_likelihoods(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  std::vector<detail::Sum> sums(data.size());
  walk(*this, data, control,
       [&](Walker& walker, std::size_t k, std::size_t, double value, Regressors x) {
         sums[k] += walker.score(value, x);
       });
  std::vector<double> result(sums.size());
  std::ranges::transform(sums, result.begin(), &detail::Sum::value);
  return result;
}

double ARIMA::log_likelihood(const Sequences& data, const Control& control) const {
  return detail::weighted_total(data, log_likelihoods(data, control));
}

Forecast ARIMA::predict(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  Forecast result = detail::arima::blank_forecast(1, data.rows());
  walk(*this, data, control,
       [&](Walker& walker, std::size_t, std::size_t row, double value, Regressors x) {
         const Prediction next = walker.peek(x);
         result.mean[row] = next.mean;
         result.variance[row] = next.variance;
         walker.take(value, x);
       });
  return result;
}

Forecast ARIMA::forecast(const Sequences& data, std::size_t steps, const Control& control) const {
  return forecast(data, {.steps = steps, .control = control});
}

Forecast ARIMA::forecast(const Sequences& data, const ForecastOptions& options) const {
  detail::require_transform(names().transform, data);
  detail::check_forecast(options, data.size(), 2, 1);
  detail::arima::check_future_of(*this, options.future);
  const std::size_t steps = options.steps;
  Forecast result = detail::arima::blank_forecast(steps, data.size() * steps);
  if (options.paths > 0)
    result.paths = Array<double>::uninitialized({options.paths, result.rows()});
  const std::uint64_t seed = options.paths > 0 ? detail::seed_or_fresh(options.seed) : 0;
  const auto step = [](Walker& walker, std::size_t, std::size_t, double value, Regressors x) {
    walker.take(value, x);
  };
  const auto finish = [&](const Walker& walker, std::size_t k, Ticker& ticker) {
    look_ahead(walker, options.future.regressors, k * steps, result, ticker);
    if (options.paths == 0) return;
    Random random(detail::bits_for(seed, k));
    std::normal_distribution<double> normal;
    Walker own = walker;
    for (std::size_t path = 0; path < options.paths; ++path, own = walker) {
      for (std::size_t row = k * steps; row < (k + 1) * steps; ++row, ticker.tick())
        result.paths(path, row) = own.draw(options.future.regressors.row(row), normal(random));
    }
  };
  walk(*this, data, options.control, step, finish, steps * (options.paths + 1));
  return result;
}

Residuals ARIMA::residuals(const Sequences& data, const ResidualOptions& options) const {
  detail::require_transform(names().transform, data);
  if (options.kind != ResidualKind::forecast)
    detail::fail("an ARIMA model has forecast residuals only");
  detail::check_lags(options.lags);
  const std::size_t fitted =
      detail::arima::total(detail::arima::orders_of(detail::arima::factors_of(parameters())));
  if (options.lags && *options.lags <= fitted)
    detail::fail("lags is {}; the test needs more than the model's {} AR and MA coefficients",
                 *options.lags, fitted);
  Residuals result = {Array<double>::uninitialized({data.rows()})};
  walk(*this, data, options.control,
       [&](Walker& walker, std::size_t, std::size_t row, double value, Regressors x) {
         const auto [error, variance] = walker.take(value, x);
         result.values[row] = error / std::sqrt(variance);
       });
  Array<double> checked = result.values;
  const std::size_t count =
      std::ranges::count_if(checked, [](double value) { return !std::isnan(value); });
  const std::size_t lags =
      options.lags.value_or(detail::arima::lags_to_check(*this, count, fitted));
  result.checks = {detail::check_column(checked, data, lags, options.control, fitted)};
  const auto columns = names().columns.empty() ? data.column_names() : std::span(names().columns);
  result.checks[0].column = columns.empty() ? "0" : columns[0];
  return result;
}

Draw ARIMA::sample(std::size_t length, std::optional<std::uint64_t> seed,
                   const Control& control) const {
  return sample(Inputs{}, length, seed, control);
}

Draw ARIMA::sample(const Inputs& inputs, std::size_t length, std::optional<std::uint64_t> seed,
                   const Control& control) const {
  using detail::InputKind;
  detail::check_count_limit("the length of a sample", length, detail::limit::sample_length);
  const Covariates& regressors = inputs.regressors;
  check_input_count(inputs.covariates, InputKind::covariates, 0);
  detail::arima::check_regressors(*this, regressors);
  if (!regressors.empty() && regressors.rows() != length)
    detail::fail("the regressors have {} rows, but the sample has {}", regressors.rows(), length);
  for (std::size_t row = 0; row < regressors.rows(); ++row)
    check_input_row(regressors, InputKind::regressors, row,
                    [&] { return fmt::format("step {}", row); });

  Walker walker(*this);
  for (std::size_t k = detail::arima::differencing_of(parameters()).degree(); k > 0; --k)
    walker.take(0, {});
  Random random(detail::seed_or_fresh(seed));
  std::normal_distribution<double> normal;
  detail::Workers workers(control, length);
  Ticker ticker(workers);
  Draw draw = {Array<double>::uninitialized({length}), {}};
  for (std::size_t row = 0; row < length; ++row, ticker.tick())
    draw.observations[row] = walker.draw(regressors.row(row), normal(random));
  return draw;
}

std::unique_ptr<Forecaster> forecaster(const ARIMA& model) {
  return std::make_unique<detail::arima::ARIMAForecaster>(model);
}

}  // namespace markovkit
