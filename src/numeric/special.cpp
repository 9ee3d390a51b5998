#include "numeric/special.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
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

/// The log of the normal tail beyond z over the density at z, from its asymptotic series.
double log_mills_ratio(double z) {
  double series = 1;
  for (int k = 15; k > 0; k -= 2) series = 1 - k * series / (z * z);
  return std::log(series / z);
}

double log_far_normal_tail(double z) {
  return -0.5 * z * z - 0.5 * log_two_pi + log_mills_ratio(z);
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
