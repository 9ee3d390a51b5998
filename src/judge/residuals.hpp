#pragma once

#include <span>
#include <string>

#include "markovkit/emission.hpp"
#include "markovkit/residuals.hpp"

namespace markovkit::detail {

/// What a model of any kind says about the state of each row without looking at that row.
struct Predictions {
  /// The rows as the emission reads them: T x D, or T for one column.
  Array<double> values;
  /// T x N: the states' probabilities given the earlier rows, up to a factor in each row. One row
  /// serves for all.
  Array<double> from_past = {};
  /// What the later rows multiply those by. Empty for forecast residuals.
  Array<double> from_future = {};
  /// Whether both hold logs. If not, no product of two entries may underflow.
  bool logs = false;
};

/// The values of data that have been checked, for Predictions.
Array<double> values_of_rows(const Sequences& data);

/// `names` may be empty.
Residuals residuals_of(const Emission& emission, const Sequences& data, Predictions predictions,
                       std::span<const std::string> names, const ResidualOptions& options);

}  // namespace markovkit::detail
