#include "judge/forecast.hpp"

#include "core/fail.hpp"
#include "emission/marginal.hpp"
#include "judge/rows.hpp"
#include "parameters/information.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr std::size_t most_numbers = std::size_t{1} << 28U;

/// `summarize(marginals, weights)` for each row and column; `cost` is its nanoseconds per state.
template <class Summarize>
Array<double> summarized(const Forecast& forecast, std::size_t cost, const Control& control,
                         const Summarize& summarize) {
  const std::size_t rows = forecast.states.shape()[0];
  const std::size_t columns = forecast.emission->columns();
  std::vector<Marginals> marginals;
  for (std::size_t column = 0; column < columns; ++column)
    marginals.emplace_back(*forecast.emission, column);
  Array<double> result = per_row_and_column(rows, columns);
  for_row_ranges(rows, cost * columns * marginals[0].size(), control,
                 [&](std::size_t first, std::size_t last) {
                   for (std::size_t at = first * columns; at < last * columns; ++at)
                     result[at] =
                         summarize(marginals[at % columns], forecast.states.row(at / columns));
                 });
  return result;
}

Array<double> tail_quantiles(const Forecast& forecast, double tail, bool upper,
                             const Control& control) {
  return summarized(forecast, 500, control, [&](const Marginals& marginals, auto weights) {
    return marginals.quantile(weights, tail, upper);
  });
}

Array<double> symbol_probabilities(const Forecast& forecast, const Control& control) {
  const Array<double> emitted = std::move(forecast.emission->parameters().at("probabilities"));
  const std::size_t rows = forecast.states.shape()[0];
  auto result = Array<double>::filled({rows, emitted.shape()[1]}, 0);
  for_row_ranges(rows, emitted.size(), control, [&](std::size_t first, std::size_t last) {
    for (std::size_t row = first; row < last; ++row) {
      const auto out = result.row(row);
      for (std::size_t state = 0; state < emitted.shape()[0]; ++state) {
        const double weight = forecast.states(row, state);
        const auto own = emitted.row(state);
        for (std::size_t symbol = 0; symbol < out.size(); ++symbol)
          out[symbol] += weight * own[symbol];
      }
    }
  });
  return result;
}

}  // namespace

void check_forecast_size(const Emission& emission, std::size_t sequences, std::size_t steps) {
  if (steps == 0) fail("steps is 0; a forecast looks at least one step ahead");
  const std::size_t width = emission.states() + emission.symbols().size() + 2 * emission.columns();
  if (const std::size_t most = most_numbers / width / sequences; steps > most) {
    fail("steps is {}, but a forecast holds up to {} numbers, which is {} steps of this one", steps,
         most_numbers, most);
  }
}

Forecast forecast_from(Array<double> states, std::size_t steps,
                       std::shared_ptr<const Emission> emission, const Control& control) {
  Forecast forecast = {
      .steps = steps, .states = std::move(states), .emission = std::move(emission)};
  if (forecast.emission->symbols().empty()) {
    forecast.mean = summarized(forecast, 5, control, std::mem_fn(&Marginals::mean));
    forecast.variance = summarized(forecast, 10, control, std::mem_fn(&Marginals::variance));
  } else {
    forecast.probabilities = symbol_probabilities(forecast, control);
  }
  return forecast;
}

}  // namespace detail

Array<double> Forecast::quantile(double probability, const Control& control) const {
  if (!(probability > 0 && probability < 1))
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
