// The rows that follow: forecasts as mixtures over paths of regimes, and draws.

#include "judge/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <optional>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "core/transform.hpp"
#include "core/workers.hpp"
#include "hmm/sample_varying.hpp"
#include "judge/seeds.hpp"
#include "switching/belief.hpp"
#include "switching/walker.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr std::size_t most_components = 256;
constexpr std::size_t burn_in = 1000;

/// Turns errors into values, in engine states that follow `state` by those regimes. The rows and
/// regressors of their lags lie before them.
void add_predictions(const Regimes& model, std::size_t state, std::span<const std::int32_t> regimes,
                     double* values, const double* regressors, Workers& workers) {
  const Structure& structure = model.structure;
  const double* coefficients = model.engine_coefficients().data();
  const auto stems = static_cast<std::uint32_t>(model.engine.states() / structure.states);
  std::vector<double> terms(structure.terms(), 1);
  for (std::size_t row = 0; row < regimes.size(); ++row) {
    state = static_cast<std::uint32_t>(state) % stems * structure.states + regimes[row];
    structure.write_terms(values, regressors + row * structure.regressors, terms.data() + 1);
    for (std::size_t d = 0; d < structure.columns; ++d, ++values) {
      // The latest lag comes last, as the next row waits for it.
      *values += std::inner_product(
          terms.rbegin(), terms.rend(),
          std::reverse_iterator(coefficients + (state * structure.columns + d + 1) * terms.size()),
          0.0);
      if (!std::isfinite(*values))
        fail("the series grows beyond all numbers: the model is explosive");
    }
    if (row % 1024 == 0) workers.advance(0);
  }
}

/// Draws one future from the belief after the first `known` rows, and writes it after them.
void draw_future(const Regimes& model, const Belief& now, std::size_t known, LaggedRows& rows,
                 std::span<std::int32_t> regimes, Random& random, Workers& workers) {
  const Structure& structure = model.structure;
  const Transitions& transitions = model.chain.transitions();
  const std::size_t count = transitions.covariate_count();
  const std::size_t lagged = window_of(structure) * structure.columns;
  double* values = rows.values.data() + known * structure.columns;
  const std::size_t state = now.draw({values - lagged, lagged}, random);
  std::vector<double> scratch;
  for (std::size_t k = 0, regime = state % structure.states; k < regimes.size(); ++k) {
    regime = draw_move(transitions, regime, k + 1,
                       {rows.covariates.data() + (known + k) * count, count}, scratch, random);
    regimes[k] = static_cast<std::int32_t>(regime);
  }
  model.chain.emission().sample(regimes, random, values);
  add_predictions(model, state, regimes, values,
                  rows.regressors.data() + known * structure.regressors, workers);
}

/// As many as are needed for `steps` moves from every origin, if that is not too many.
std::size_t paths_for(const Regimes& model, std::span<const Origin> origins, std::size_t steps) {
  const Structure& structure = model.structure;
  std::size_t longest = 0;
  for (const Origin& origin : origins) {
    if (origin.filtered.empty()) {
      fail("sequence {} has no {} complete rows in a row to forecast from",
           &origin - origins.data(), window_of(structure));
    }
    longest = std::max(longest, origin.rows.values.size() / structure.columns);
  }
  std::size_t paths = model.engine.states();
  if (structure.lags == 0 || structure.states == 1) return paths;
  const std::size_t most = std::max(most_components, paths * structure.states);
  for (std::size_t step = 1;
       step < steps + longest - structure.lags && paths * structure.states <= most; ++step)
    paths *= structure.states;
  return paths;
}

/// Moves the belief from an origin to the last of its rows.
void catch_up(const Structure& structure, const Origin& origin, Belief& now, Workers& workers) {
  const std::vector<double>& values = origin.rows.values;
  now.reset(origin.filtered, values.data());
  for (std::size_t at = window_of(structure) * structure.columns; at < values.size(); ++at) {
    if (at % structure.columns == 0) now.advance(origin.rows, at / structure.columns);
    if (!std::isnan(values[at])) now.observe(at % structure.columns, values[at]);
    workers.advance(0);
  }
}

class RegimeForecaster final : public Forecaster {
 public:
  explicit RegimeForecaster(const SwitchingAutoregression& model) : walker_(model) {}

  void restart() override { walker_.restart(); }
  void observe(const Sequences& rows) override { walker_.observe(rows, {}, nullptr); }
  Forecast forecast(std::size_t steps, const Inputs& future) override {
    return forecast_from(walker_.switching.regimes(), {&walker_.origin, 1},
                         {.steps = steps, .future = future});
  }
  std::vector<std::string> refit(const Sequences& past, const Control& control) override {
    const SwitchingAutoregression& model = walker_.switching;
    const SwitchingParameters like = model.parameters();
    auto fit = fit_switching(past, {.states = model.states(),
                                    .lags = model.lags(),
                                    .form = like.form,
                                    .switching = like.switching,
                                    .control = control});
    walker_ = RegimeWalker(fit.model);
    return std::move(fit.warnings);
  }

 private:
  RegimeWalker walker_;
};

}  // namespace

Forecast forecast_from(const Regimes& model, std::span<const Origin> origins,
                       const ForecastOptions& options) {
  const Structure& structure = model.structure;
  const std::size_t steps = options.steps;
  const std::size_t columns = structure.columns;
  const std::size_t paths = paths_for(model, origins, steps);
  check_forecast(options, origins.size(), paths * (4 + 3 * columns * columns), columns);
  check_future(options.future, model.chain.transitions().covariate_count(), structure.regressors);
  const std::size_t total = origins.size() * steps;
  auto log_weights = Array<double>::uninitialized({total, paths});
  auto drawn = Array<double>::uninitialized(columns == 1 ? Shape{options.paths, total}
                                                         : Shape{options.paths, total, columns});
  auto regimes = Array<std::int32_t>::uninitialized({options.paths, total});
  std::vector<std::shared_ptr<const Emission>> emissions;
  std::optional<Random> random;
  if (options.paths > 0) random.emplace(seed_or_fresh(options.seed));
  Workers workers(options.control, total);
  Belief now(model, paths);
  for (const Origin& origin : origins) {
    const std::size_t first = emissions.size();
    const std::size_t known = origin.rows.values.size() / columns;
    catch_up(structure, origin, now, workers);
    LaggedRows rows = origin.rows;
    rows.add(options.future.slice(first, steps));
    rows.values.resize((known + steps) * columns);
    for (std::size_t path = 0; random && path < options.paths; ++path) {
      draw_future(model, now, known, rows, regimes.row(path).subspan(first, steps), *random,
                  workers);
      std::copy_n(&rows.values[known * columns], steps * columns,
                  &drawn.row(path)[first * columns]);
    }
    for (std::size_t step = 0; step < steps; ++step, workers.advance(1)) {
      now.advance(rows, known + step);
      emissions.push_back(now.latest(log_weights.row(first + step)));
    }
  }
  Forecast forecast =
      Forecast::mixture(steps, std::move(log_weights), std::move(emissions), options.control);
  forecast.states = by_regime(std::move(forecast.states), structure.states);
  if (options.paths > 0)
    forecast.paths = std::move(drawn), forecast.path_states = std::move(regimes);
  return forecast;
}

}  // namespace detail

Forecast SwitchingAutoregression::forecast(const Sequences& data,
                                           const ForecastOptions& options) const {
  detail::require_transform(names().transform, data);
  return forecast_from(*regimes_, origins_of(*regimes_, data, options.control), options);
}

Forecast SwitchingAutoregression::forecast(const Sequences& data, std::size_t steps,
                                           const Control& control) const {
  return forecast(data, {.steps = steps, .control = control});
}

std::unique_ptr<Forecaster> forecaster(const SwitchingAutoregression& model) {
  return std::make_unique<detail::RegimeForecaster>(model);
}

Draw SwitchingAutoregression::sample(std::size_t length, std::optional<std::uint64_t> seed,
                                     const Control& control) const {
  return sample(Inputs{}, length, seed, control);
}

// The burn-in repeats the first row's regressors. Unless the start is stationary it stays in the
// first regime too.
Draw SwitchingAutoregression::sample(const Inputs& inputs, std::size_t length,
                                     std::optional<std::uint64_t> seed,
                                     const Control& control) const {
  detail::check_sample(inputs, length, transitions().covariate_count(), regressor_count());
  const HMM& chain = regimes_->chain;
  const std::size_t before = lags() > 0 ? detail::burn_in : 0;
  const std::size_t held = chain.start_rule() == StartRule::stationary ? 0 : before;
  const std::uint64_t bits = detail::seed_or_fresh(seed);
  const Draw errors = chain.sample({inputs.covariates}, before - held + length, bits, control);
  std::vector<std::int32_t> regimes(held, errors.states[0]);
  detail::LaggedRows rows;
  rows.values.resize((lags() + held) * columns());
  for (std::size_t at = 0; at < lags() * columns(); ++at)
    rows.values[at] =
        regimes_->coefficients[regimes_->structure.level(errors.states[0], at % columns())];
  if (held > 0) {
    Random random(detail::bits_for(bits, 0));
    chain.emission().sample(regimes, random, &rows.values[lags() * columns()]);
  }
  regimes.insert(regimes.end(), errors.states.begin(), errors.states.end());
  rows.values.insert(rows.values.end(), errors.observations.begin(), errors.observations.end());
  for (std::size_t row = 0; row < lags() + before && regressor_count() > 0; ++row)
    rows.add({.regressors = inputs.regressors.slice(0, 1)});
  rows.add({.regressors = inputs.regressors});
  detail::Workers workers(control, 1);
  detail::add_predictions(*regimes_, 0, regimes, &rows.values[lags() * columns()],
                          rows.regressors.data() + lags() * regressor_count(), workers);
  return {Array<double>::from(columns() == 1 ? Shape{length} : Shape{length, columns()},
                              std::span(rows.values).last(length * columns())),
          Array<std::int32_t>::from({length}, std::span(regimes).last(length))};
}

}  // namespace markovkit
