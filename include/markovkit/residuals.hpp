#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "markovkit/array.hpp"
#include "markovkit/control.hpp"

namespace markovkit {

/// What a value is compared with: its distribution given the rows before it, or given all the other
/// rows of its sequence. Only forecast residuals are independent of each other.
enum class ResidualKind { forecast, ordinary };

/// Which point of a count's interval stands for it. Only a random one is exactly normal.
enum class CountPoint { midpoint, random };

/// Each throws InputError, listing the choices, for a name that is not one.
ResidualKind parse_residual_kind(std::string_view name);
CountPoint parse_count_point(std::string_view name);

struct ResidualOptions {
  ResidualKind kind = ResidualKind::forecast;
  CountPoint counts = CountPoint::midpoint;
  /// For the random points.
  std::uint64_t seed = 0;
  /// The lags that the autocorrelation check covers: by default 10, or a fifth of the values.
  std::optional<std::size_t> lags = {};
  Control control = {};
};

/// Whether one column's residuals look like independent normal draws. What there are too few values
/// to work out is NaN; the tests need 20.
struct ResidualCheck {
  std::string column;
  /// The values that are not missing.
  std::size_t count = 0;
  /// Near 0, 1, 0 and 0 under the right model.
  double mean = 0;
  double variance = 0;
  double skewness = 0;
  double excess_kurtosis = 0;
  /// D'Agostino and Pearson's test of skewness and kurtosis.
  double normality_statistic = 0;
  double normality_p_value = 0;
  /// Ljung and Box's test, over the pairs of values that lie in one sequence.
  double autocorrelation_statistic = 0;
  double autocorrelation_p_value = 0;
  /// At lags 1, 2, ...
  std::vector<double> autocorrelations = {};
};

/// Pseudo-residuals: each value's place in its own distribution, as a standard normal quantile.
struct Residuals {
  /// T x D, or T when there is one column. NaN where the value is missing.
  Array<double> values;
  /// The interval of each count, whose ends may be infinite. Empty if no column holds counts.
  Array<double> lower = {};
  Array<double> upper = {};
  /// One for each column. Whatever the options, they are made on forecast residuals with random
  /// points, since the tests hold their level for no others.
  std::vector<ResidualCheck> checks = {};

  /// The checks as text for people.
  std::string summary() const;
};

}  // namespace markovkit
