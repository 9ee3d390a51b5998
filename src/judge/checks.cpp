#include "judge/checks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/workers.hpp"
#include "kernels/lags.hpp"
#include "numeric/special.hpp"
#include "numeric/spectrum.hpp"

namespace markovkit::detail {
namespace {

/// Below this the approximations of both tests are poor.
constexpr std::size_t fewest_values = 20;
constexpr std::size_t usual_lags = 10;
/// Beyond this, Fourier transforms are quicker.
constexpr std::size_t most_direct_lags = 700;

/// A sample's skewness as a standard normal variable (D'Agostino, 1970).
double skewness_score(double skewness, double n) {
  const double scaled = skewness * std::sqrt((n + 1) * (n + 3) / (6 * (n - 2)));
  const double kurtosis =
      3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9));
  const double w = std::sqrt(2 * (kurtosis - 1)) - 1;
  return std::asinh(scaled * std::sqrt((w - 1) / 2)) / std::sqrt(0.5 * std::log(w));
}

/// The same for its kurtosis (Anscombe and Glynn, 1983).
double kurtosis_score(double kurtosis, double n) {
  const double variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) * (n + 1) * (n + 3) * (n + 5));
  const double scaled = (kurtosis - 3 * (n - 1) / (n + 1)) / std::sqrt(variance);
  const double skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9)) *
                      std::sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)));
  const double a = 6 + 8 / skew * (2 / skew + std::sqrt(1 + 4 / (skew * skew)));
  const double root = std::cbrt((1 - 2 / a) / (1 + scaled * std::sqrt(2 / (a - 4))));
  return (1 - 2 / (9 * a) - root) / std::sqrt(2 / (9 * a));
}

/// Finds the moments, and leaves the residuals standardized.
void standardize(std::span<double> residuals, ResidualCheck& check) {
  const auto n = static_cast<double>(check.count);
  const auto average = [&](const auto& term) {
    double total = 0;
    for (const double value : residuals) total += std::isnan(value) ? 0 : term(value);
    return total / n;
  };
  check.mean = average([](double value) { return value; });
  check.variance =
      average([&](double value) { return (value - check.mean) * (value - check.mean); });
  const double scale = 1 / std::sqrt(check.variance);
  for (double& value : residuals) value = (value - check.mean) * scale;
  const bool varies = check.variance > 0 && check.variance < infinity;
  check.skewness = varies ? average([](double z) { return z * z * z; }) : missing;
  check.excess_kurtosis = varies ? average([](double z) { return z * z * z * z; }) - 3 : missing;
}

/// The sums of products at lags 0 to `last` within each sequence.
std::vector<double> products_within(std::span<const double> values, const Sequences& data,
                                    std::size_t last, const Control& control) {
  const auto dot = kernels::lags().dot;
  std::vector<double> sums(last + 1);
  Workers workers(control, data.rows());
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    const auto own = values.subspan(data.offset(sequence), data.length(sequence));
    const std::size_t lags = std::min(last, own.size() - 1);
    const bool many = lags > most_direct_lags;
    // A stretch stays in the cache, or its transform does, through all the lags.
    const std::size_t each = many ? std::bit_ceil(8 * lags) - lags - 3 : 2048;
    for (std::size_t first = 0; first < own.size(); first += each) {
      const std::size_t count = std::min(each, own.size() - first);
      const std::size_t reach = std::min(lags + count, own.size() - first);
      if (many) add_lagged_products(own.subspan(first, reach), count, {sums.data(), lags + 1});
      for (std::size_t lag = 0; !many && lag <= lags && lag < reach; ++lag)
        sums[lag] += dot(&own[first], &own[first + lag], std::min(count, reach - lag));
      workers.advance(count);
    }
  }
  return sums;
}

void test_autocorrelation(std::span<const Pairs> pairs, std::size_t fitted, ResidualCheck& check) {
  for (const Pairs& own : pairs.subspan(1)) {
    check.autocorrelations.push_back(own.count > 0 ? own.products / static_cast<double>(own.count)
                                                   : missing);
  }
  // The sum of a few products is far from normal.
  const Portmanteau test = portmanteau(pairs, fewest_values / 2);
  const bool testable = test.lags > fitted && check.count >= fewest_values;
  check.autocorrelation_statistic = testable ? test.statistic : missing;
  check.autocorrelation_p_value =
      testable ? chi_squared_above(test.statistic, static_cast<double>(test.lags - fitted))
               : missing;
}

}  // namespace

void check_lags(std::optional<std::size_t> lags) {
  if (lags) check_count_limit("lags", *lags, limit::correlation_lags);
}

std::vector<Pairs> lagged_pairs(std::span<const double> values, const Sequences& data,
                                std::size_t last, const Control& control) {
  const auto is_gap = [](double value) { return std::isnan(value); };
  std::vector<double> filled, counts(last + 1);
  if (std::ranges::any_of(values, is_gap)) {
    filled.resize(values.size());
    std::ranges::transform(values, filled.begin(), std::not_fn(is_gap));
    counts = products_within(filled, data, last, control);
    std::ranges::replace_copy_if(values, filled.begin(), is_gap, 0.0);
  }
  for (std::size_t sequence = 0; sequence < data.size() && filled.empty(); ++sequence) {
    for (std::size_t lag = 0; lag <= last && lag < data.length(sequence); ++lag)
      counts[lag] += static_cast<double>(data.length(sequence) - lag);
  }
  const std::vector<double> products =
      products_within(filled.empty() ? values : filled, data, last, control);
  std::vector<Pairs> pairs(last + 1);
  for (std::size_t lag = 0; lag <= last; ++lag)
    pairs[lag] = {products[lag], static_cast<std::size_t>(std::llround(counts[lag]))};
  return pairs;
}

// Each lag's sum of products is weighed by the pairs that it really has. For one complete sequence
// that is Ljung and Box's statistic.
Portmanteau portmanteau(std::span<const Pairs> pairs, std::size_t least_pairs) {
  const auto n = static_cast<double>(pairs[0].count);
  Portmanteau test;
  for (const Pairs& own : pairs.subspan(1)) {
    if (own.count < least_pairs) continue;
    const double correlation = own.products / pairs[0].products;
    test.statistic += n * (n + 2) * correlation * correlation / static_cast<double>(own.count);
    ++test.lags;
  }
  return test;
}

std::size_t default_lags(std::size_t count) {
  return std::clamp<std::size_t>(count / 5, 1, usual_lags);
}

ResidualCheck check_column(std::span<double> residuals, const Sequences& data,
                           std::optional<std::size_t> lags, const Control& control,
                           std::size_t fitted) {
  ResidualCheck check;
  check.count = std::ranges::count_if(residuals, [](double value) { return !std::isnan(value); });
  standardize(residuals, check);

  const auto n = static_cast<double>(check.count);
  check.normality_statistic = check.count < fewest_values
                                  ? missing
                                  : std::pow(skewness_score(check.skewness, n), 2) +
                                        std::pow(kurtosis_score(check.excess_kurtosis + 3, n), 2);
  check.normality_p_value = chi_squared_above(check.normality_statistic, 2);

  if (std::isnan(check.skewness)) std::ranges::fill(residuals, missing);
  const std::size_t last = lags.value_or(default_lags(check.count));
  test_autocorrelation(lagged_pairs(residuals, data, last, control), fitted, check);
  return check;
}

}  // namespace markovkit::detail
