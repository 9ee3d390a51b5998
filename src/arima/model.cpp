// The model as a value: its checks and its parameters.

#include "arima/model.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"

namespace markovkit {
namespace detail::arima {
namespace {

using List = std::vector<double> ARIMAParameters::*;
/// In the order of the parts.
constexpr std::array<std::pair<std::string_view, List>, 4> lists = {
    {{"ar", &ARIMAParameters::ar},
     {"ma", &ARIMAParameters::ma},
     {"seasonal_ar", &ARIMAParameters::seasonal_ar},
     {"seasonal_ma", &ARIMAParameters::seasonal_ma}}};

/// Subtracting from zero leaves no negative zeros.
void reverse_ar_signs(Factors& factors) {
  for (const Part part : {ar, seasonal_ar}) {
    for (double& value : factors[part]) value = 0 - value;
  }
}

}  // namespace

void check_orders(const ARIMAOrder& order, const SeasonalOrder& seasonal, std::size_t regressors) {
  check_limit("the AR order", order.ar, limit::arima_order);
  check_limit("the MA order", order.ma, limit::arima_order);
  check_limit("the seasonal AR order", seasonal.ar, limit::seasonal_order);
  check_limit("the seasonal MA order", seasonal.ma, limit::seasonal_order);
  check_limit("the number of differences", order.differences, limit::differences);
  check_limit("the number of seasonal differences", seasonal.differences,
              limit::seasonal_differences);
  check_limit("the number of regressors", regressors, limit::arima_regressors);
  check_limit("the period", seasonal.period, limit::seasonal_lag);
  const std::size_t seasons = std::max({seasonal.ar, seasonal.differences, seasonal.ma});
  check_limit("the period times a seasonal order", seasons * seasonal.period, limit::seasonal_lag);
  if (seasons > 0 && seasonal.period < 2) {
    fail("seasonal terms need a period of at least 2, such as 12 for months, and it is {}",
         seasonal.period);
  }
}

Factors factors_of(const ARIMAParameters& parameters) {
  Factors factors;
  for (const Part part : parts) factors[part] = parameters.*lists[part].second;
  reverse_ar_signs(factors);
  return factors;
}

Differencing differencing_of(const ARIMAParameters& parameters) {
  return {parameters.differences, parameters.seasonal_differences,
          std::max<std::size_t>(parameters.period, 1)};
}

std::vector<double> coefficients_of(const ARIMAParameters& parameters) {
  std::vector<double> coefficients = parameters.coefficients;
  if (*parameters.has_mean) coefficients.insert(coefficients.begin(), parameters.mean);
  return coefficients;
}

ARIMAParameters parameters_of(Factors factors, const Differencing& differencing, bool mean,
                              std::span<const double> coefficients, double variance) {
  ARIMAParameters parameters = {
      .mean = mean ? coefficients[0] : 0,
      .variance = variance,
      .differences = differencing.ordinary,
      .seasonal_differences = differencing.seasonal,
      .period = differencing.period > 1 ? differencing.period : 0,
      .coefficients = {coefficients.begin() + (mean ? 1 : 0), coefficients.end()},
      .has_mean = mean};
  reverse_ar_signs(factors);
  for (const Part part : parts) parameters.*lists[part].second = std::move(factors[part]);
  return parameters;
}

std::vector<double> flattened(const ARIMAParameters& parameters) {
  std::vector<double> values;
  for (const auto& [name, list] : lists)
    std::ranges::copy(parameters.*list, std::back_inserter(values));
  std::ranges::copy(coefficients_of(parameters), std::back_inserter(values));
  values.push_back(parameters.variance);
  return values;
}

void check_invertible(const ARIMA& model) {
  if (roots_beyond(model.ma(), 1 - 1e-6) && roots_beyond(model.parameters().seasonal_ma, 1 - 1e-6))
    return;
  fail(
      "the MA part is not invertible, which this call needs; fit_arima (markovkit fit arima) gives "
      "one that is");
}

void check_regressors(const ARIMA& model, const Covariates& given) {
  check_input_count(given, InputKind::regressors, model.parameters().coefficients.size());
  const std::vector<std::string>& own = model.names().regressors;
  if (!own.empty() && !given.names().empty() && !std::ranges::equal(own, given.names())) {
    fail("the regressors are {}, but the model's are {}, in that order",
         fmt::join(given.names(), ", "), fmt::join(own, ", "));
  }
}

}  // namespace detail::arima

using detail::fail;
namespace arima = detail::arima;

ARIMA::ARIMA(ARIMAParameters parameters) : names_(std::make_shared<const Names>()) {
  const bool differenced = parameters.differences + parameters.seasonal_differences > 0;
  if (!parameters.has_mean) parameters.has_mean = !differenced || parameters.mean != 0;
  if (!*parameters.has_mean && parameters.mean != 0)
    fail("the mean is {}, but has_mean says that there is none", parameters.mean);
  parameters_ = std::make_shared<const ARIMAParameters>(std::move(parameters));
  arima::check_orders(order(), seasonal(), parameters_->coefficients.size());
  const std::vector<double> values = parameter_values();
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (!std::isfinite(values[k]))
      fail("{} is {}; it must be finite", parameter_names()[k], values[k]);
  }
  if (!(variance() >= detail::smallest_normal))
    fail("the variance is {}; it must be positive", variance());

  const arima::Factors factors = arima::factors_of(*parameters_);
  arima::Terms product;
  arima::multiply_out(factors[arima::ar], factors[arima::seasonal_ar],
                      arima::differencing_of(*parameters_).period, product);
  arima::Autoregression process;
  if (!process.reset(product)) {
    const auto& [name, list] =
        arima::lists[arima::roots_beyond(factors[arima::seasonal_ar]) ? arima::ar
                                                                      : arima::seasonal_ar];
    fail(
        "{} = [{}] is not stationary: a root of its polynomial lies on or within the unit circle; "
        "write a unit root as a difference",
        name, fmt::join(*parameters_.*list, ", "));
  }

  // An MA factor scales the standard deviation by at most the sum of its coefficients' sizes. The
  // filter works at variance 1, so that has to fit too.
  double spread =
      std::sqrt(std::max(variance(), 1.0) * static_cast<double>(process.autocovariances(0)[0]));
  for (const auto* list : {&parameters_->ma, &parameters_->seasonal_ma})
    spread *= std::accumulate(list->begin(), list->end(), 1.0,
                              [](double sum, double each) { return sum + std::abs(each); });
  if (!std::isfinite(spread * spread))
    fail("with these coefficients the series' variance is too large for double precision");
}

ARIMA ARIMA::with_names(Names names) const {
  if (!names.states.empty() || !names.covariates.empty())
    fail("an ARIMA model has no states and no covariates to name");
  if (names.columns.size() > 1) fail("an ARIMA model has one column, not {}", names.columns.size());
  const std::size_t count = parameters_->coefficients.size();
  if (!names.regressors.empty() && names.regressors.size() != count)
    fail("there are {} regressors' names for {} coefficients", names.regressors.size(), count);
  ARIMA named = *this;
  named.names_ = std::make_shared<const Names>(std::move(names));
  return named;
}

ARIMAOrder ARIMA::order() const {
  return {ar().size(), parameters_->differences, ma().size()};
}

SeasonalOrder ARIMA::seasonal() const {
  const ARIMAParameters& own = *parameters_;
  return {own.seasonal_ar.size(), own.seasonal_differences, own.seasonal_ma.size(), own.period};
}

bool ARIMA::invertible() const {
  return arima::roots_beyond(ma()) && arima::roots_beyond(parameters_->seasonal_ma);
}

std::vector<std::string> ARIMA::parameter_names() const {
  std::vector<std::string> names;
  for (const auto& [name, list] : arima::lists) {
    for (std::size_t k = 0; k < (*parameters_.*list).size(); ++k)
      names.push_back(fmt::format("{}[{}]", name, k));
  }
  if (has_mean()) names.emplace_back("mean");
  for (std::size_t k = 0; k < parameters_->coefficients.size(); ++k)
    names.push_back(fmt::format("coefficients[{}]", k));
  names.emplace_back("variance");
  return names;
}

std::vector<double> ARIMA::parameter_values() const {
  return arima::flattened(*parameters_);
}

std::string to_string(const ARIMAOrder& order, const SeasonalOrder& seasonal) {
  std::string text = fmt::format("ARIMA({},{},{})", order.ar, order.differences, order.ma);
  if (seasonal.ar + seasonal.differences + seasonal.ma == 0) return text;
  return text + fmt::format("({},{},{})[{}]", seasonal.ar, seasonal.differences, seasonal.ma,
                            seasonal.period);
}

}  // namespace markovkit
