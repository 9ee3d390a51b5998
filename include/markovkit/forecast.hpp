#pragma once

#include <cstddef>
#include <memory>

#include "markovkit/array.hpp"
#include "markovkit/control.hpp"
#include "markovkit/emission.hpp"

namespace markovkit {

struct Interval {
  Array<double> lower;
  Array<double> upper;
};

/// The distribution of the rows that follow some sequences: a mixture of the states' emissions.
/// Every array has `steps` rows for the first sequence, then as many for the second, and so on.
struct Forecast {
  std::size_t steps = 0;
  /// Rows x N: the probability of each state.
  Array<double> states;
  /// Rows x D, or a vector when there is one column. Both are empty for symbols.
  Array<double> mean = {};
  Array<double> variance = {};
  /// Rows x M: the probability of each of the emission's symbols. Empty for numbers.
  Array<double> probabilities = {};
  std::shared_ptr<const Emission> emission = {};

  /// Shaped like `mean`: the least value that is not exceeded with at least this probability.
  /// Throws InputError for symbols, and for a probability outside (0, 1).
  Array<double> quantile(double probability, const Control& control = {}) const;
  /// The quantiles that leave (1 - level) / 2 on either side; for counts, at most that much.
  Interval interval(double level = 0.95, const Control& control = {}) const;
};

}  // namespace markovkit
