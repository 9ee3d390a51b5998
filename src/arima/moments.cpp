#include "arima/moments.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "core/interrupt.hpp"
#include "judge/correlation.hpp"
#include "kernels/lags.hpp"
#include "numeric/reflections.hpp"

namespace markovkit::detail::arima {
namespace {

/// The KPSS statistic that a stationary series exceeds one time in twenty.
constexpr double kpss_at_five_percent = 0.463;
constexpr double least_seasonal_strength = 0.64;
/// A season's level is taken from this many cycles on either side.
constexpr std::size_t near_cycles = 3;

/// How many cycles are tried, and the inverse size of their roots, whose powers fade by that lag.
constexpr std::size_t most_cycles = 4;
constexpr double cycle_radius = 0.95;
constexpr std::size_t lags_looked_at = 40;

bool is_known(double value) {
  return !std::isnan(value);
}

bool looks_stationary(std::vector<double> values, const Control& control) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  for (double& value : values) value -= mean;
  // The series came with mean square 1, so this is rounding.
  if (std::ranges::all_of(values, [](double value) { return std::abs(value) < 1e-11; }))
    return true;
  const auto lags = static_cast<std::size_t>(3 * std::sqrt(count) / 13);
  return kpss_statistic(values, lags, control) <= kpss_at_five_percent;
}

/// The values less their centred average over one period, or NaN where that reaches past an end.
std::vector<double> detrended(std::span<const double> values, std::size_t period) {
  std::vector<double> sums(values.size() + 1);
  std::partial_sum(values.begin(), values.end(), sums.begin() + 1);
  std::vector<double> result(values.size(), missing);
  const std::size_t half = period / 2;
  for (std::size_t t = half; t + half < values.size(); ++t) {
    const double ends = period % 2 == 0 ? (values[t - half] + values[t + half]) / 2 : 0;
    result[t] =
        values[t] - (sums[t + half + 1] - sums[t - half] - ends) / static_cast<double>(period);
  }
  return result;
}

/// The autocovariances of what a model leaves of the series, at multiples of `stride`. The start
/// and the gaps are taken as zeros, which is near enough to choose where to look.
std::vector<double> leftover_covariances(const Series& series, const Factors& factors,
                                         std::size_t stride) {
  const kernels::LagKernels& kernels = kernels::lags();
  const std::size_t period = series.differencing().period;
  std::vector<double> x = series.columns()[0].errors;
  std::ranges::replace_if(
      x, [](double value) { return std::isnan(value); }, 0);
  Terms terms;
  multiply_out(factors[ar], factors[seasonal_ar], period, terms);
  std::vector<double> left(x.size());
  for (const auto [lag, coefficient] : terms) {
    if (lag < x.size()) kernels.add_scaled(&left[lag], x.data(), coefficient, x.size() - lag);
  }
  std::fill_n(left.begin(), std::min(terms.back().lag, left.size()), 0);
  kernels.divide({left.data(), 1, left.size()}, factors[ma], 1);
  kernels.divide({left.data(), 1, left.size()}, factors[seasonal_ma], period);
  std::vector<double> covariances;
  for (std::size_t lag = stride; lag < left.size() && covariances.size() < lags_looked_at;
       lag += stride)
    covariances.push_back(kernels.dot(left.data(), &left[lag], left.size() - lag));
  return covariances;
}

}  // namespace

std::vector<double> differences_of(const Series& series) {
  std::vector<double> values = series.columns()[0].errors;
  const Terms terms = series.differencing().terms();
  for (const Piece& piece : series.pieces()) {
    for (const std::size_t gap : piece.gaps) {
      for (const Term& term : terms) {
        if (gap + term.lag < piece.length) values[piece.first + gap + term.lag] = missing;
      }
    }
  }
  return values;
}

std::vector<double> burg_reflections(const Series& series, std::size_t order) {
  // A gap, or the start of a piece, spreads to every error whose window holds it.
  std::vector<double> forward = differences_of(series);
  std::vector<double> backward = forward;
  std::vector<double> reflections;
  while (reflections.size() < order) {
    heed_interrupts();
    double products = 0;
    double squares = 0;
    for (const Piece& piece : series.pieces()) {
      for (std::size_t t = piece.first + 1; t < piece.first + piece.length; ++t) {
        if (!is_known(forward[t] + backward[t - 1])) continue;
        products += piece.weight * forward[t] * backward[t - 1];
        squares += piece.weight * (forward[t] * forward[t] + backward[t - 1] * backward[t - 1]);
      }
    }
    const double k = -2 * products / squares;
    if (!(std::abs(k) < 1)) break;
    reflections.push_back(k);
    for (const Piece& piece : series.pieces()) {
      for (std::size_t t = piece.first + piece.length - 1; t > piece.first; --t) {
        backward[t] = backward[t - 1] + k * forward[t];
        forward[t] += k * backward[t - 1];
      }
      forward[piece.first] = backward[piece.first] = missing;
    }
  }
  return reflections;
}

std::vector<double> from_reflections(std::span<const double> reflections) {
  std::vector<double> c;
  for (const double k : reflections) {
    c.push_back(k);
    step_up<double>(c);
  }
  return c;
}

// Parting a root that stands on both sides changes the likelihood at the rate of the leftover
// autocovariances, summed in powers of that root.
std::vector<std::vector<double>> promising_cycles(const Series& series, const Factors& factors,
                                                  Part part) {
  const std::vector<double> covariances =
      leftover_covariances(series, factors, part == ar ? 1 : series.differencing().period);
  const auto root = [](std::size_t k) {
    return std::polar(cycle_radius,
                      std::numbers::pi * (static_cast<double>(k) - 0.5) / lags_looked_at);
  };
  std::array<double, lags_looked_at + 2> rates = {};
  for (std::size_t k = 1; k <= lags_looked_at; ++k) {
    const auto horner = [z = root(k)](std::complex<double> sum, double next) {
      return sum * z + next;
    };
    rates[k] = std::norm(
        std::accumulate(covariances.rbegin(), covariances.rend(), std::complex<double>(), horner));
  }
  std::vector<std::size_t> tops;
  for (std::size_t k = 1; k <= lags_looked_at; ++k) {
    if (rates[k] > rates[k - 1] && rates[k] >= rates[k + 1]) tops.push_back(k);
  }
  std::ranges::stable_sort(tops, std::greater(), [&](std::size_t k) { return rates[k]; });
  std::vector<std::vector<double>> cycles(std::min(tops.size(), most_cycles));
  for (std::size_t k = 0; k < cycles.size(); ++k)
    cycles[k] = {-2 * root(tops[k]).real(), cycle_radius * cycle_radius};
  return cycles;
}

std::size_t choose_differences(const Series& series, const Control& control) {
  if (series.exact()) return 0;
  const std::vector<double> all = differences_of(series);
  // Each sequence votes with its length, and the median wins.
  std::array<double, 3> votes = {};
  for (const Piece& piece : series.pieces()) {
    std::vector<double> values(&all[piece.first], &all[piece.first] + piece.length);
    std::size_t count = 0;
    for (; count < 2 && !looks_stationary(values, control); ++count) {
      std::adjacent_difference(values.begin(), values.end(), values.begin());
      values[0] = missing;
    }
    votes[count] += piece.weight * static_cast<double>(piece.length);
  }
  return votes[0] >= votes[1] + votes[2] ? 0 : votes[0] + votes[1] >= votes[2] ? 1 : 2;
}

// The strength is the share of the detrended series' variance that the season explains. Each
// value's season is judged without that value, so that a few cycles of noise have none.
bool has_strong_season(const Series& series, std::size_t period) {
  double whole = 0;
  double left = 0;
  for (const Piece& piece : series.pieces()) {
    std::vector<double> values =
        detrended({&series.columns()[0].values[piece.first], piece.length}, period);
    for (const std::size_t gap : piece.gaps) values[gap] = missing;
    for (std::size_t t = 0; t < values.size(); ++t) {
      double sum = 0;
      double count = 0;
      const std::size_t end = std::min(values.size(), t + near_cycles * period + 1);
      for (std::size_t other = t - std::min(t / period, near_cycles) * period; other < end;
           other += period) {
        if (other == t || !is_known(values[other])) continue;
        sum += values[other];
        ++count;
      }
      if (count == 0 || !is_known(values[t])) continue;
      whole += piece.weight * values[t] * values[t];
      left += piece.weight * std::pow(values[t] - sum / count, 2) / (1 + 1 / count);
    }
  }
  return !series.exact() && whole > 1e-20 * series.weight() &&
         1 - left / whole > least_seasonal_strength;
}

}  // namespace markovkit::detail::arima
