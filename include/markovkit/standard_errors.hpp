#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "markovkit/array.hpp"
#include "markovkit/control.hpp"

namespace markovkit {

/// Whether an estimate has a standard error, and if not, why.
enum class EstimateStatus {
  estimated,
  /// Held by a constraint or by the model's structure.
  fixed,
  /// A probability or rate at the end of its range.
  boundary,
  /// A variance that training holds at its floor, or a mean that goes with it.
  floor,
  /// The data do not determine it.
  undetermined,
};

std::string_view to_string(EstimateStatus status);

/// The error and the interval are NaN unless the status is `estimated`.
struct Estimate {
  std::string name;
  double value = 0;
  double standard_error = 0;
  double lower = 0;
  double upper = 0;
  EstimateStatus status = EstimateStatus::estimated;
};

struct StandardErrorOptions {
  /// The confidence level of the intervals.
  double level = 0.95;
  Control control = {};
};

/// Standard errors and confidence intervals from the observed information.
struct StandardErrors {
  double level = 0;
  /// The model's parameters in the order of their names, then what follows from them.
  std::vector<Estimate> estimates;
  std::vector<std::string> warnings;
  /// A row per estimate. The product of two rows is the covariance of those estimates.
  Array<double> factor;

  /// Throws InputError if there is no estimate of that name.
  const Estimate& operator[](std::string_view name) const;
  /// Between the estimates; NaN for those without a standard error.
  Array<double> covariance() const;
  /// A table for people, and the warnings.
  std::string summary() const;
};

/// An object with the level, the estimates and the warnings. NaN is written as null.
std::string to_json(const StandardErrors& errors);

}  // namespace markovkit
