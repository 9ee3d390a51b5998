#include "judge/forecast.hpp"

#include <cmath>
#include <optional>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/limits.hpp"
#include "emission/angles.hpp"
#include "emission/marginal.hpp"
#include "emission/registry.hpp"
#include "judge/rows.hpp"
#include "markovkit/emission/independent.hpp"
#include "numeric/linear_algebra.hpp"
#include "parameters/information.hpp"

namespace markovkit {
namespace detail {
namespace {

/// One row and column of a mixture. The marginals of an angle are those of its turn from the mean
/// direction, so that no answer depends on where the circle starts.
struct MixedValue {
  const Marginals& parts;
  std::span<const double> weights;
  std::optional<double> direction = {};

  double mean() const { return direction ? *direction : parts.mean(weights); }
  double variance() const {
    const double bias = direction ? parts.mean(weights) : 0;
    return parts.variance(weights) + bias * bias;
  }
  double quantile(double tail, bool upper) const {
    return direction.value_or(0) + parts.quantile(weights, tail, upper);
  }
};

/// Calls `visit(index, value)` for each row and column of a mixture; `cost` is its nanoseconds per
/// state.
template <class Visit>
void for_each_mixture(const Forecast& forecast, std::size_t cost, const Control& control,
                      const Visit& visit) {
  const Shape& shape = forecast.log_weights.shape();
  const std::size_t columns = forecast.emissions[0]->columns();
  for_row_ranges(shape[0], cost * columns * shape[1], control, [&](auto first, auto last) {
    std::vector<Marginals> marginals;
    std::vector<double> weights(shape[1]);
    for (std::size_t row = first; row < last; ++row) {
      const bool shared = forecast.emissions.size() == 1;
      const Emission& emission = *forecast.emissions[shared ? 0 : row];
      if (!shared) marginals.clear();
      while (marginals.size() < columns) marginals.emplace_back(emission, marginals.size());
      std::ranges::transform(forecast.log_weights.row(row), weights.begin(),
                             [](double log) { return std::exp(log); });
      for (std::size_t column = 0; column < columns; ++column) {
        std::optional<double> direction;
        if (support_of(emission, column) == Support::angles) {
          direction = mean_direction(emission, column, weights);
          marginals[column] = turns_from(emission, column, *direction);
        }
        visit(row * columns + column, MixedValue{marginals[column], weights, direction});
      }
    }
  });
}

Array<double> tail_quantiles(const Forecast& forecast, double tail, bool upper,
                             const Control& control) {
  if (forecast.mean.empty())
    fail("symbols have no order, so they have no quantiles; use the symbols' probabilities");
  Array<double> result = forecast.mean;
  if (forecast.emissions.empty()) {
    const double point = (upper ? -1 : 1) * normal_quantile(tail);
    for (std::size_t at = 0; at < result.size(); ++at)
      result[at] += point * std::sqrt(forecast.variance[at]);
    return result;
  }
  for_each_mixture(forecast, 500, control, [&](std::size_t at, const MixedValue& value) {
    result[at] = value.quantile(tail, upper);
  });
  return result;
}

Array<double> symbol_probabilities(const Forecast& forecast, const Control& control) {
  const std::size_t rows = forecast.states.shape()[0];
  const std::size_t states = forecast.states.shape()[1];
  auto result = Array<double>::filled({rows, forecast.symbols.size()}, 0);
  for_row_ranges(rows, states * forecast.symbols.size(), control, [&](auto first, auto last) {
    Array<double> emitted;
    for (std::size_t row = first; row < last; ++row) {
      const bool shared = forecast.emissions.size() == 1;
      if (!shared || row == first)
        emitted = std::move(forecast.emissions[shared ? 0 : row]->parameters().at("probabilities"));
      const auto out = result.row(row);
      for (std::size_t state = 0; state < states; ++state) {
        const double weight = forecast.states(row, state);
        const auto own = emitted.row(state);
        for (std::size_t symbol = 0; symbol < out.size(); ++symbol)
          out[symbol] += weight * own[symbol];
      }
    }
  });
  return result;
}

/// An outcome as a number, or as its symbol if the data have symbols.
Symbol symbol_at(const Sequences& outcomes, std::size_t row) {
  const double value = outcomes.at(row);
  if (!outcomes.coded() && value == std::floor(value) && std::abs(value) < 0x1p53)
    return static_cast<std::int64_t>(value);
  if (!outcomes.coded()) return fmt::format("{:.17g}", value);
  if (value >= static_cast<double>(outcomes.symbols().size()))
    fail("{}: the code {} stands for no symbol", outcomes.where(row), value);
  return outcomes.symbols()[static_cast<std::size_t>(value)];
}

double symbol_log_probability(const Forecast& forecast, const Sequences& outcomes,
                              std::size_t row) {
  if (std::isnan(outcomes.at(row))) return 0;
  const Symbol outcome = symbol_at(outcomes, row);
  const std::string text = to_string(outcome);
  // Symbols match by their text, but most also have the same type, which is quicker to compare.
  auto found = std::ranges::find(forecast.symbols, outcome);
  if (found == forecast.symbols.end()) {
    found = std::ranges::find_if(forecast.symbols,
                                 [&](const Symbol& symbol) { return to_string(symbol) == text; });
  }
  if (found == forecast.symbols.end())
    fail("{}: unknown symbol \"{}\"; the model gives it no probability", outcomes.where(row), text);
  return std::log(forecast.probabilities(row, found - forecast.symbols.begin()));
}

double normal_log_density(const Forecast& forecast, const Sequences& outcomes, std::size_t row) {
  if (outcomes.coded())
    fail("{}: these are symbols, and the model needs numbers", outcomes.where(row));
  const std::size_t columns = forecast.columns();
  std::vector<std::size_t> seen;
  std::vector<double> gaps;
  for (std::size_t column = 0; column < columns; ++column) {
    const double value = outcomes.at(row, column);
    if (std::isinf(value)) fail("{}: {} is not finite", outcomes.where(row, column), value);
    if (std::isnan(value)) continue;
    seen.push_back(column);
    gaps.push_back(value - forecast.mean.row(row)[column]);
  }
  if (seen.empty()) return 0;
  const std::size_t size = seen.size();
  std::vector<double> factor(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size && !forecast.covariances.empty(); ++j)
      factor[i * size + j] = forecast.covariances.row(row)[seen[i] * columns + seen[j]];
    factor[i * size + i] = forecast.variance.row(row)[seen[i]];
  }
  if (size == 1 && factor[0] == 0) return gaps[0] == 0 ? infinity : -infinity;
  if (!cholesky(factor, size))
    fail("{}: the forecast's covariance is singular, so it has no density", outcomes.where(row));
  double total = 0;
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < i; ++j) gaps[i] -= factor[i * size + j] * gaps[j];
    gaps[i] /= factor[i * size + i];
    total -= (log_two_pi + gaps[i] * gaps[i]) / 2 + std::log(factor[i * size + i]);
  }
  return total;
}

}  // namespace

void check_forecast(const ForecastOptions& options, std::size_t sequences, std::size_t width,
                    std::size_t columns) {
  const std::size_t steps = options.steps;
  if (steps == 0) fail("steps is 0; a forecast looks at least one step ahead");
  const std::size_t each = limit::forecast_numbers / sequences;
  check_limit("for a forecast of this size, steps", steps, each / width);
  check_limit("for a forecast of this size, paths", options.paths, each / columns / steps);
  for (const Covariates* given : {&options.future.covariates, &options.future.regressors}) {
    if (given->empty() || given->rows() == sequences * steps) continue;
    fail("the future {} have {} rows, but the forecast has {}: {} for each sequence",
         given == &options.future.covariates ? "covariates" : "regressors", given->rows(),
         sequences * steps, steps);
  }
}

void check_future(const Inputs& future, std::size_t covariates, std::size_t regressors) {
  const auto check = [](const Covariates& given, InputKind kind, std::size_t needed) {
    const char* name = kind == InputKind::covariates ? "covariates" : "regressors";
    if (needed > 0 && given.empty())
      fail(
          "the model depends on {0}, so a forecast needs those of the rows ahead: give "
          "future_{0}= (--future)",
          name);
    check_input_count(given, kind, needed);
    for (std::size_t row = 0; row < given.rows(); ++row)
      check_input_row(given, kind, row, [&] { return fmt::format("future row {}", row); });
  };
  check(future.covariates, InputKind::covariates, covariates);
  check(future.regressors, InputKind::regressors, regressors);
}

double own_log_density(const Forecast& forecast, const Sequences& outcomes, std::size_t row) {
  return forecast.mean.empty() ? symbol_log_probability(forecast, outcomes, row)
                               : normal_log_density(forecast, outcomes, row);
}

std::uint64_t seed_or_fresh(std::optional<std::uint64_t> seed) {
  if (seed) return *seed;
  std::random_device device;
  return std::uint64_t{device()} << 32U | device();
}

}  // namespace detail

Forecast Forecast::normal(std::size_t steps, Array<double> mean, Array<double> spread) {
  const std::size_t rows = mean.shape().at(0);
  const std::size_t columns = mean.size() / rows;
  if (columns == 1) mean = Array<double>::from({rows}, mean);
  const bool matrices = columns > 1 && spread.size() == mean.size() * columns;
  Forecast forecast = {.steps = steps, .mean = std::move(mean)};
  if (!matrices) {
    forecast.variance = Array<double>::from(forecast.mean.shape(), spread);
    return forecast;
  }
  forecast.variance = Array<double>::uninitialized(forecast.mean.shape());
  for (std::size_t at = 0; at < forecast.mean.size(); ++at)
    forecast.variance[at] = spread[at * columns + at % columns];
  forecast.covariances = std::move(spread);
  return forecast;
}

Forecast Forecast::of_symbols(std::size_t steps, Array<double> probabilities,
                              std::vector<Symbol> symbols) {
  if (probabilities.rank() != 2 || probabilities.shape()[1] != symbols.size())
    detail::fail("probabilities must have a column for each of the {} symbols", symbols.size());
  return {.steps = steps, .probabilities = std::move(probabilities), .symbols = std::move(symbols)};
}

Forecast Forecast::mixture(std::size_t steps, Array<double> log_weights,
                           std::vector<std::shared_ptr<const Emission>> emissions,
                           const Control& control) {
  const Shape shape = log_weights.shape();
  if (shape.size() != 2 || (emissions.size() != 1 && emissions.size() != shape[0]) ||
      shape[1] != emissions.at(0)->states()) {
    detail::fail("a mixture needs a weight for each state, and an emission for all rows or each");
  }
  Forecast forecast = {.steps = steps, .states = log_weights};
  for (double& value : forecast.states) value = std::exp(value);
  forecast.symbols.assign(emissions[0]->symbols().begin(), emissions[0]->symbols().end());
  forecast.log_weights = std::move(log_weights);
  forecast.emissions = std::move(emissions);
  if (!forecast.symbols.empty()) {
    forecast.probabilities = detail::symbol_probabilities(forecast, control);
    return forecast;
  }
  forecast.mean = detail::per_row_and_column(shape[0], forecast.emissions[0]->columns());
  forecast.variance = Array<double>::uninitialized(forecast.mean.shape());
  detail::for_each_mixture(forecast, 15, control, [&](std::size_t at, const auto& value) {
    forecast.mean[at] = value.mean();
    forecast.variance[at] = value.variance();
  });
  return forecast;
}

Forecast forecast_of_column(const Forecast& forecast, std::string_view column) {
  std::vector<std::shared_ptr<const Emission>> parts;
  for (const auto& emission : forecast.emissions) {
    if (const auto* whole = dynamic_cast<const Independent*>(emission.get()))
      parts.emplace_back(emission, &(*whole)[column]);
  }
  if (parts.empty()) detail::fail("only a forecast with a family per column can be taken apart");
  Forecast own = Forecast::mixture(forecast.steps, forecast.log_weights, std::move(parts));
  own.states = forecast.states;
  return own;
}

Array<double> Forecast::quantile(double probability, const Control& control) const {
  if (std::isnan(probability) || probability <= 0 || probability >= 1)
    detail::fail("probability is {}; it lies between 0 and 1", probability);
  const bool upper = probability > 0.5;
  return detail::tail_quantiles(*this, upper ? 1 - probability : probability, upper, control);
}

Interval Forecast::interval(double level, const Control& control) const {
  detail::check_level(level);
  return {detail::tail_quantiles(*this, (1 - level) / 2, false, control),
          detail::tail_quantiles(*this, (1 - level) / 2, true, control)};
}

}  // namespace markovkit
