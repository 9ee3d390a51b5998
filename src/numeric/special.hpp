#pragma once

#include <functional>

namespace markovkit::detail {

/// How a distribution lies about one value. Each part is accurate in relative terms, however small.
struct Tails {
  double below = 0;
  /// The probability of the value itself, which is zero for a continuous distribution.
  double at = 0;
  double above = 0;

  void add(double weight, const Tails& other) {
    below += weight * other.below;
    at += weight * other.at;
    above += weight * other.above;
  }
};

/// log(exp(a) + exp(b)).
double log_add(double a, double b);

/// The point below which a standard normal variable falls with this probability.
double normal_quantile(double probability);
/// The same from the probability's log, which may be far below that of the smallest double.
double normal_quantile_of_log(double log_probability);

/// The second gives the logs of the first's results, even where those underflow.
Tails normal_tails(double standardized);
Tails log_normal_tails(double standardized);

/// The probability that a chi-squared variable exceeds the statistic.
double chi_squared_above(double statistic, double degrees_of_freedom);

/// A zero, to nearly the last digit, of a function that has opposite signs at `low` and `high`.
double find_root(const std::function<double(double)>& function, double low, double high);

}  // namespace markovkit::detail
