// fit_arima: from the options to one of the ways of fitting, and the choice of orders.

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "arima/choice.hpp"
#include "arima/conclude.hpp"
#include "arima/model.hpp"
#include "arima/moments.hpp"
#include "arima/search.hpp"
#include "core/choices.hpp"
#include "core/limits.hpp"
#include "core/transform.hpp"
#include "judge/correlation.hpp"

namespace markovkit {
namespace detail::arima {
namespace {

constexpr Choices<ARIMAMethod, 3> methods = {"method", {"likelihood", "yule-walker", "burg"}};
/// A period beyond this gets one seasonal term of each kind at most, and otherwise two.
constexpr std::size_t long_period = 60;

std::size_t period_of(const ARIMAOptions& options) {
  return std::max<std::size_t>(options.seasonal ? options.seasonal->period : options.period, 1);
}

bool chooses_season(const ARIMAOptions& options) {
  return !options.seasonal && options.period > 1;
}

void check_options(const Sequences& data, const ARIMAOptions& options) {
  const auto exclude = [](bool both, std::string_view one, std::string_view other) {
    if (both)
      fail("{} is for an order that is chosen, and {} settles it; give one of them", one, other);
  };
  exclude(options.order && options.differences, "differences", "order");
  exclude(options.order && options.max_order, "max_order", "order");
  exclude(options.seasonal && options.seasonal_differences, "seasonal_differences", "seasonal");
  exclude(options.seasonal && options.period != 0 && options.period != options.seasonal->period,
          "period", "seasonal");
  const std::size_t most = options.max_order.value_or(0);
  const ARIMAOrder order =
      options.order.value_or(ARIMAOrder{most, options.differences.value_or(0), 0});
  const SeasonalOrder seasonal = options.seasonal.value_or(
      SeasonalOrder{0, options.seasonal_differences.value_or(0), 0, options.period});
  check_orders(order, seasonal, data.inputs().regressors.columns());
  check_limit("restarts", options.restarts, limit::restarts);
  if (options.method == ARIMAMethod::likelihood) return;
  if (order.ma + seasonal.ar + seasonal.ma > 0 || chooses_season(options))
    fail("the {} method fits plain autoregressions; MA and seasonal terms need the likelihood",
         methods.name(options.method));
  if (!data.weights().empty()) fail("the {} method takes no weights", methods.name(options.method));
}

Range range_of(const ARIMAOptions& options) {
  Range range;
  if (options.order) range.low = {options.order->ar, options.order->ma};
  if (options.seasonal)
    range.low = {range.low[ar], range.low[ma], options.seasonal->ar, options.seasonal->ma};
  range.high = range.low;
  if (!options.order) range.high[ar] = range.high[ma] = options.max_order.value_or(usual_max_order);
  if (chooses_season(options))
    range.high[seasonal_ar] = range.high[seasonal_ma] = options.period > long_period ? 1 : 2;
  return range;
}

/// What a test for differencing looks at: the series less its mean and regressors.
Series for_testing(const Sequences& data, const Differencing& differencing,
                   const Supervisor& supervisor) {
  return {data, differencing, true, supervisor, Series::Repeats::drop};
}

Differencing differencing_for(const Sequences& data, const ARIMAOptions& options,
                              const Supervisor& supervisor) {
  Differencing differencing = {
      0,
      options.seasonal ? options.seasonal->differences : options.seasonal_differences.value_or(0),
      period_of(options)};
  if (chooses_season(options) && !options.seasonal_differences)
    differencing.seasonal =
        has_strong_season(for_testing(data, {}, supervisor), options.period) ? 1 : 0;
  if (options.order || options.differences || options.method != ARIMAMethod::likelihood)
    differencing.ordinary =
        options.order ? options.order->differences : options.differences.value_or(0);
  else
    differencing.ordinary =
        choose_differences(for_testing(data, differencing, supervisor), supervisor.control());
  return differencing;
}

/// Yule and Walker's estimates, or Burg's.
Fit<ARIMA> fit_by_moments(const ARIMAOptions& options, const Circumstances& circumstances) {
  const auto& [data, series, stopping, supervisor] = circumstances;
  const std::vector<double> values = differences_of(series);
  double count = 0;
  double variance = 0;
  for (const double value : values) {
    if (!std::isnan(value)) variance += (value * value - variance) / ++count;
  }
  std::size_t most = options.order ? options.order->ar
                                   : options.max_order.value_or(usual_last_lag(series.count()));
  while (!shortfall(series, {most}).empty()) --most;
  std::vector<double> reflections;
  if (options.method == ARIMAMethod::burg) {
    reflections = burg_reflections(series, most);
  } else {
    for (const double partial :
         partial_autocorrelations(autocorrelations(values, data, most, options.control)))
      if (!std::isnan(partial)) reflections.push_back(-partial);
    reflections.erase(reflections.begin());
  }
  const std::size_t least = options.order ? most : 0;
  if (reflections.size() < least || count <= static_cast<double>(least + series.columns().size())) {
    fail(
        "the {} method finds no stationary autoregression of order {}: the series has too many "
        "gaps, or no noise; use the likelihood",
        methods.name(options.method), least);
  }
  std::vector<double> variances = {variance};
  std::size_t best = least;
  const auto aic = [&](std::size_t order) {
    return count * std::log(variances[order]) + 2 * static_cast<double>(order);
  };
  for (const double k : reflections) variances.push_back(variances.back() * (1 - k * k));
  for (std::size_t order = least;
       order < variances.size() && static_cast<double>(order + series.columns().size()) < count;
       ++order)
    best = aic(order) < aic(best) ? order : best;

  Likelihood::Rest rest = {std::vector<double>(series.columns().size() - 1), variances[best]};
  if (options.method == ARIMAMethod::yule_walker)
    rest.variance *= count / (count - static_cast<double>(best + rest.slopes.size()));
  const Factors factors = {from_reflections({reflections.data(), best})};
  FitReport report;
  report.stop_reason = StopReason::converged;
  report.history = {Likelihood(series, supervisor).value({best}, to_point(factors), &rest)};
  Fit<ARIMA> fit = conclude(std::move(report), factors, rest, circumstances);
  // The observed information speaks of a maximum of the likelihood, which this is not.
  fit.data.reset();
  return fit;
}

Fit<ARIMA> finish(Search& search, const Orders& orders, bool sound, const ARIMAOptions& options,
                  const Circumstances& circumstances) {
  search.add_random_starts(orders, options.restarts, options.seed);
  Peaks& peaks = search.fit(orders);
  Peaks::Peak& best = sound && peaks.best_sound() != nullptr ? *peaks.best_sound() : peaks.found[0];
  Fit<ARIMA> fit = conclude(best.ascent, orders, search.likelihood(), circumstances);
  fit.starts = peaks.starts;
  fit.starts_at_best = 0;
  for (const Peaks::Peak& peak : peaks.found) {
    if (std::abs(peak.ascent.value() - best.ascent.value()) < 0.01)
      fit.starts_at_best += peak.starts;
  }
  return fit;
}

Fit<ARIMA> fit_by_choice(std::span<const Series> versions, const ARIMAOptions& options,
                         const Circumstances& given) {
  const Range range = range_of(options);
  std::deque<Search> searches;
  for (const Series& series : versions)
    searches.emplace_back(series, Search::Cycles::leave, given.stopping, given.supervisor);
  const std::vector<Contender> entries = choose_orders(searches, range, given.supervisor);
  if (entries.empty()) return finish(searches[0], range.low, false, options, given);
  const Contender& best = entries[0];
  const Series& series = best.search->series();
  Fit<ARIMA> fit = finish(*best.search, best.orders, true, options,
                          {given.data, series, given.stopping, given.supervisor});
  for (const Contender& entry : entries) {
    fit.candidates.push_back({order_of(entry.orders, series.differencing()),
                              seasonal_of(entry.orders, series.differencing()),
                              entry.search->series().has_mean(), entry.log_likelihood, entry.aicc});
  }
  fit.candidates[0].log_likelihood = fit.log_likelihood;
  fit.candidates[0].aicc = fit.aicc;
  return fit;
}

/// The series as the options have it, and then with a drift if AICc is to decide on one.
std::vector<Series> versions_of(const Sequences& data, const ARIMAOptions& options,
                                const Supervisor& supervisor) {
  const Differencing differencing = differencing_for(data, options, supervisor);
  std::vector<Series> versions;
  versions.emplace_back(data, differencing, options.mean.value_or(differencing.degree() == 0),
                        supervisor);
  const Orders least = range_of(options).low;
  check_length(versions[0], least);
  const bool open = !options.mean && !options.order && options.method == ARIMAMethod::likelihood;
  if (!open || differencing.ordinary + differencing.seasonal != 1 || versions[0].exact())
    return versions;
  Series drifting(data, differencing, true, supervisor, Series::Repeats::drop);
  if (drifting.columns().size() > versions[0].columns().size() &&
      shortfall(drifting, least).empty())
    versions.push_back(std::move(drifting));
  return versions;
}

/// With a drift the difference is still needed.
bool cancels_a_difference(const Fit<ARIMA>& fit) {
  return fit.model.order().differences > 0 && !fit.model.has_mean() && !fit.degenerate &&
         has_ma_root_of_one(factors_of(fit.model.parameters()));
}

}  // namespace
}  // namespace detail::arima

namespace arima = detail::arima;

ARIMAMethod parse_arima_method(std::string_view name) {
  return arima::methods.parse(name);
}

Fit<ARIMA> fit_arima(const Sequences& data, const ARIMAOptions& options) {
  arima::check_options(data, options);
  const detail::Stopping stopping = {options.max_iterations, options.tolerance};
  stopping.check();
  detail::Supervisor supervisor(options.control, options.progress);
  const std::vector<arima::Series> versions = arima::versions_of(data, options, supervisor);
  const arima::Range range = arima::range_of(options);
  if (versions.back().exact())
    return arima::conclude_exact(range.low, {data, versions.back(), stopping, supervisor});
  const arima::Circumstances circumstances = {data, versions[0], stopping, supervisor};
  if (options.method != ARIMAMethod::likelihood)
    return arima::fit_by_moments(options, circumstances);
  if (!options.order || range.low != range.high) {
    Fit<ARIMA> fit = arima::fit_by_choice(versions, options, circumstances);
    const bool tested = !options.order && !options.differences && !options.mean;
    if (!tested || supervisor.stopped() || !arima::cancels_a_difference(fit)) return fit;
    ARIMAOptions fewer = options;
    fewer.differences = versions[0].differencing().ordinary - 1;
    return fit_arima(data, fewer);
  }
  arima::Search search(versions[0], arima::Search::Cycles::seek, stopping, supervisor);
  return arima::finish(search, range.low, false, options, circumstances);
}

Fit<ARIMA> ARIMA::fit(const Sequences& data, const ARIMATrainOptions& options) const {
  detail::require_transform(names().transform, data);
  const detail::Stopping stopping = {options.max_iterations, options.tolerance};
  stopping.check();
  detail::Supervisor supervisor(options.control, options.progress);
  const arima::Series series = arima::series_for(*this, data, supervisor);
  const arima::Factors factors = arima::factors_of(parameters());
  const arima::Orders orders = arima::orders_of(factors);
  const arima::Circumstances circumstances = {data, series, stopping, supervisor};
  arima::Likelihood likelihood(series, supervisor);
  detail::Ascent ascent(likelihood.objective(orders), arima::to_point(factors));
  if (!series.exact() && ascent.value() == -detail::infinity)
    detail::fail("the AR part is too near a unit root to train from; difference the series");
  Fit<ARIMA> result = series.exact() ? arima::conclude_exact(orders, circumstances)
                                     : arima::conclude(ascent, orders, likelihood, circumstances);
  // The ascent's first value has the best mean, coefficients and variance already.
  result.history.insert(result.history.begin(), log_likelihood(data, options.control));
  Names kept = names();
  if (kept.columns.empty()) kept.columns = result.model.names().columns;
  if (kept.regressors.empty()) kept.regressors = result.model.names().regressors;
  kept.transform = data.transform();
  result.model = result.model.with_names(std::move(kept));
  return result;
}

}  // namespace markovkit
