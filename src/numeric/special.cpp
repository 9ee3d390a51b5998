#include "numeric/special.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/log1p.hpp>
#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <numbers>

#include "core/numbers.hpp"

namespace markovkit::detail {
namespace {

namespace math = boost::math;
namespace policies = math::policies;

/// Boost would otherwise work in long double, at several times the cost, and throw on infinities.
constexpr policies::policy<policies::promote_double<false>,
                           policies::overflow_error<policies::ignore_error>>
    in_doubles;

/// Beyond this many standard deviations a normal tail nears the smallest double.
constexpr double far_out = 36;
constexpr double log_far_tail = -650;
/// Boost's incomplete gamma takes time like the square root of its arguments. From here on the
/// saddle-point formula is good to about eleven digits.
constexpr double huge_rate = 1e6;

/// The log of the normal tail beyond z over the density at z, from its asymptotic series.
double log_mills_ratio(double z) {
  double series = 1;
  for (int k = 15; k > 0; k -= 2) series = 1 - k * series / (z * z);
  return std::log(series / z);
}

double log_far_normal_tail(double z) {
  return -0.5 * z * z - 0.5 * log_two_pi + log_mills_ratio(z);
}

/// count log(count / rate) + rate - count, without the cancellation.
double deviance(double count, double rate) {
  const double gap = (rate - count) / count;
  if (std::abs(gap) < 0.5) return -count * math::log1pmx(gap, in_doubles);
  return count * (std::log(count) - std::log(rate)) + rate - count;
}

double log_poisson(double count, double rate) {
  if (count == 0) return -rate;
  if (count < 1e3) return count * std::log(rate) - rate - math::lgamma(count + 1, in_doubles);
  return -deviance(count, rate) - 0.5 * (log_two_pi + std::log(count)) -
         (1 - 1 / (30 * count * count)) / (12 * count);
}

/// The z with P(Poisson >= count) = P(normal <= z): Barndorff-Nielsen's adjusted root.
double saddle_point(double count, double rate) {
  const double root = std::copysign(std::sqrt(2 * deviance(count, rate)), rate - count);
  const double scale = std::sqrt(count);
  if (std::abs(root) < 1e-4 * scale) return root + (1 - root / (12 * scale)) / (3 * scale);
  return root + std::log((rate - count) / scale / root) / root;
}

/// The Poisson probabilities beyond a count, away from the rate, over that of the count itself.
double poisson_tail_ratio(double count, double rate) {
  double total = 0;
  double term = 1;
  for (std::size_t k = 0; term > epsilon * total; ++k) {
    const auto steps = static_cast<double>(k);
    term *= count < rate ? (count - steps) / rate : rate / (count + steps + 1);
    total += term;
  }
  return total;
}

}  // namespace

double log_add(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == -infinity ? a : a + std::log1p(std::exp(b - a));
}

double normal_quantile(double probability) {
  return -std::numbers::sqrt2 * math::erfc_inv(2 * probability, in_doubles);
}

double normal_quantile_of_log(double log_probability) {
  if (log_probability > log_far_tail) return normal_quantile(std::exp(log_probability));
  // The ratio changes so slowly that each round gains three digits.
  double z = std::numbers::sqrt2 * std::sqrt(-log_probability);
  for (int round = 0; round < 6 && z < infinity; ++round)
    z = std::numbers::sqrt2 * std::sqrt(log_mills_ratio(z) - 0.5 * log_two_pi - log_probability);
  return -z;
}

Tails normal_tails(double standardized) {
  const double small = 0.5 * math::erfc(std::abs(standardized) / std::numbers::sqrt2, in_doubles);
  return standardized < 0 ? Tails{small, 0, 1 - small} : Tails{1 - small, 0, small};
}

Tails log_normal_tails(double standardized) {
  if (standardized < -far_out) return {log_far_normal_tail(-standardized), -infinity, 0};
  if (standardized > far_out) return {0, -infinity, log_far_normal_tail(standardized)};
  const Tails plain = normal_tails(standardized);
  return {std::log(plain.below), -infinity, std::log(plain.above)};
}

Tails poisson_tails(double count, double rate) {
  if (count < 0) return {0, 0, 1};
  const double at = std::exp(log_poisson(count, rate));
  if (count == 0) return {0, at, -std::expm1(-rate)};
  if (at == 0) return count < rate ? Tails{0, 0, 1} : Tails{1, 0, 0};
  if (rate >= huge_rate) {
    return {normal_tails(saddle_point(count, rate)).above, at,
            normal_tails(saddle_point(count + 1, rate)).below};
  }
  return {math::gamma_q(count, rate, in_doubles), at, math::gamma_p(count + 1, rate, in_doubles)};
}

Tails log_poisson_tails(double count, double rate) {
  const Tails plain = poisson_tails(count, rate);
  Tails logs = {std::log(plain.below), log_poisson(count, rate), std::log(plain.above)};
  double& small = count < rate ? logs.below : logs.above;
  if (small > log_far_tail) return logs;
  if (rate < huge_rate || std::abs(count - rate) > 0.01 * rate) {
    small = logs.at + std::log(poisson_tail_ratio(count, rate));
  } else {
    small = count < rate ? log_normal_tails(saddle_point(count, rate)).above
                         : log_normal_tails(saddle_point(count + 1, rate)).below;
  }
  return logs;
}

double chi_squared_above(double statistic, double degrees_of_freedom) {
  if (std::isnan(statistic)) return statistic;
  if (statistic == infinity) return 0;
  return math::gamma_q(degrees_of_freedom / 2, statistic / 2, in_doubles);
}

double find_root(const std::function<double(double)>& function, double low, double high) {
  std::uintmax_t evaluations = 300;
  const auto close = [](double a, double b) {
    return std::abs(a - b) <= 4 * epsilon * std::max(std::abs(a), std::abs(b));
  };
  const auto [left, right] = math::tools::toms748_solve(function, low, high, close, evaluations);
  return left / 2 + right / 2;
}

}  // namespace markovkit::detail
