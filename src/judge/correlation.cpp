#include "judge/correlation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "core/fail.hpp"
#include "core/values.hpp"
#include "judge/checks.hpp"
#include "numeric/reflections.hpp"
#include "numeric/special.hpp"

namespace markovkit {
namespace detail {
namespace {

/// The values less their mean and over their range, with NaN where they are missing.
struct Centred {
  std::vector<double> values;
  std::size_t count = 0;
};

Centred centred(const Sequences& data) {
  if (data.coded()) fail("correlations are those of numbers, and these data are symbols");
  if (data.columns() != 1) fail("correlations take one column, not {}", data.columns());
  if (!data.weights().empty()) fail("correlations take no weights");
  Centred series = {std::vector<double>(data.rows())};
  double least = infinity;
  double most = -infinity;
  for_each_value(data, [&](std::size_t row, double value) {
    if (std::isinf(value)) fail("{}: {} is not finite", data.where(row, 0), value);
    series.values[row] = value;
    if (std::isnan(value)) return;
    ++series.count;
    least = std::min(least, value);
    most = std::max(most, value);
  });
  if (!(least < most)) fail("the series has no two different values, so it has no correlations");
  for (double& value : series.values) value = (value / 2 - least / 2) / (most / 2 - least / 2);
  const auto known = [](double value) { return std::isnan(value) ? 0 : value; };
  const double mean =
      std::transform_reduce(series.values.begin(), series.values.end(), 0.0, std::plus(), known) /
      static_cast<double>(series.count);
  for (double& value : series.values) value -= mean;
  return series;
}

std::size_t lags_within(const Sequences& data, std::optional<std::size_t> lags, std::size_t usual) {
  check_lags(lags);
  std::size_t longest = 0;
  for (std::size_t k = 0; k < data.size(); ++k) longest = std::max(longest, data.length(k));
  if (lags.value_or(1) >= longest)
    fail("lags is {}, but no sequence has more than {} rows", lags.value_or(1), longest);
  return lags.value_or(std::min(usual, longest - 1));
}

/// Takes away the least-squares line through the rows' numbers.
void remove_trend(Centred& series) {
  double middle = 0;
  for (std::size_t row = 0; row < series.values.size(); ++row) {
    if (!std::isnan(series.values[row])) middle += static_cast<double>(row);
  }
  middle /= static_cast<double>(series.count);
  double products = 0;
  double squares = 0;
  for (std::size_t row = 0; row < series.values.size(); ++row) {
    if (std::isnan(series.values[row])) continue;
    const double time = static_cast<double>(row) - middle;
    products += time * series.values[row];
    squares += time * time;
  }
  for (std::size_t row = 0; row < series.values.size(); ++row)
    series.values[row] -= products / squares * (static_cast<double>(row) - middle);
}

}  // namespace

std::size_t usual_last_lag(std::size_t count) {
  return std::min(static_cast<std::size_t>(10 * std::log10(static_cast<double>(count))), count - 1);
}

std::vector<double> autocorrelations(std::span<const double> values, const Sequences& data,
                                     std::size_t lags, const Control& control) {
  const std::vector<Pairs> pairs = lagged_pairs(values, data, lags, control);
  const double variance = pairs[0].products / static_cast<double>(pairs[0].count);
  std::vector<double> correlations = {1};
  for (std::size_t lag = 1; lag <= lags; ++lag) {
    // The pairs that the sequences' ends take away count as zeros, and those in gaps do not count.
    std::size_t count = pairs[lag].count;
    for (std::size_t k = 0; k < data.size(); ++k) count += std::min(lag, data.length(k));
    const double correlation = pairs[lag].products / static_cast<double>(count) / variance;
    correlations.push_back(pairs[lag].count > 0 ? std::clamp(correlation, -1.0, 1.0) : missing);
  }
  return correlations;
}

std::vector<double> partial_autocorrelations(std::span<const double> correlations) {
  std::vector<double> partial = {1};
  std::vector<double> c;
  double variance = 1;
  for (std::size_t lag = 1; lag < correlations.size(); ++lag) {
    const double next =
        std::inner_product(c.rbegin(), c.rend(), &correlations[1], correlations[lag]) / variance;
    if (!(std::abs(next) < 1)) break;
    partial.push_back(next);
    c.push_back(-next);
    step_up<double>(c);
    variance *= 1 - next * next;
  }
  partial.resize(correlations.size(), missing);
  return partial;
}

double kpss_statistic(std::span<const double> values, std::size_t lags, const Control& control) {
  const std::vector<Pairs> pairs = lagged_pairs(values, values, lags, control);
  double long_run = pairs[0].products;
  for (std::size_t lag = 1; lag <= lags; ++lag)
    long_run +=
        2 * pairs[lag].products * (1 - static_cast<double>(lag) / static_cast<double>(lags + 1));
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    sum += value;
    squares += sum * sum;
  }
  return squares / static_cast<double>(values.size()) / long_run;
}

// The limit is a weighted sum of squared normals. Smirnov's formula gives its tail as an
// alternating sum of integrals between the zeros of the Fredholm determinant, here a function of z
// = sqrt(lambda).
double kpss_p_value(double statistic, bool trend) {
  using std::numbers::pi;
  if (statistic < 1e-3) return 1;
  const auto determinant = [trend](double z) {
    return trend ? 12 * (2 - z * std::sin(z) - 2 * std::cos(z)) / std::pow(z, 4) : std::sin(z) / z;
  };
  double sum = 0;
  for (int k = 1;; ++k) {
    const double low = (trend ? 2 * k : 2 * k - 1) * pi;
    const double high = trend ? find_root(determinant, low + 1, low + pi) : low + pi;
    // Chebyshev's nodes take up the inverse square roots at both ends. These many resolve the
    // exponential to rounding, as long as it does not underflow.
    const int nodes =
        14 + static_cast<int>(4 * std::sqrt(high * std::min(statistic, 200.0) * pi / 2));
    double term = 0;
    for (int node = 0; node < nodes; ++node) {
      const double angle = pi * (node + 0.5) / nodes;
      const double z = std::lerp(low, high, (1 - std::cos(angle)) / 2);
      term += std::sin(angle) * std::exp(-z * z * statistic / 2) / (z * std::sqrt(-determinant(z)));
    }
    term *= (high - low) / nodes;
    sum += k % 2 == 1 ? term : -term;
    if (!(term > 1e-16 * sum)) return std::min(sum, 1.0);
  }
}

}  // namespace detail

std::vector<double> acf(const Sequences& data, std::optional<std::size_t> lags,
                        const Control& control) {
  const detail::Centred series = detail::centred(data);
  const std::size_t last = detail::lags_within(data, lags, detail::usual_last_lag(series.count));
  return detail::autocorrelations(series.values, data, last, control);
}

std::vector<double> pacf(const Sequences& data, std::optional<std::size_t> lags,
                         const Control& control) {
  return detail::partial_autocorrelations(acf(data, lags, control));
}

SeriesTest ljung_box(const Sequences& data, std::optional<std::size_t> lags, std::size_t fitted,
                     const Control& control) {
  const detail::Centred series = detail::centred(data);
  const std::size_t last = detail::lags_within(data, lags, detail::default_lags(series.count));
  const auto test =
      detail::portmanteau(detail::lagged_pairs(series.values, data, last, control), 1);
  if (test.lags <= fitted) {
    detail::fail(
        "{} lags have pairs of values, which leaves no degree of freedom after {} fitted "
        "coefficients; give more lags",
        test.lags, fitted);
  }
  return {test.statistic,
          detail::chi_squared_above(test.statistic, static_cast<double>(test.lags - fitted)),
          test.lags};
}

SeriesTest kpss(const Sequences& data, std::optional<std::size_t> lags, bool trend,
                const Control& control) {
  if (data.size() > 1) detail::fail("the KPSS test takes one sequence, not {}", data.size());
  detail::Centred series = detail::centred(data);
  if (trend) detail::remove_trend(series);
  if (series.count < data.rows())
    std::erase_if(series.values, [](double value) { return std::isnan(value); });
  if (std::ranges::all_of(series.values, [](double value) { return std::abs(value) < 1e-13; }))
    detail::fail("the series lies on a straight line, which leaves nothing to test");
  const auto usual =
      static_cast<std::size_t>(4 * std::pow(static_cast<double>(series.count) / 100, 0.25));
  const std::size_t last = lags == 0 ? 0 : detail::lags_within(series.values, lags, usual);
  const double statistic = detail::kpss_statistic(series.values, last, control);
  return {statistic, detail::kpss_p_value(statistic, trend), last};
}

}  // namespace markovkit
