#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "markovkit/sequences.hpp"

namespace markovkit {

/// Why training ended: less than the tolerance was left to gain; the iterations ran out; the
/// likelihood has no maximum, as a state collapsed; or the progress callback returned false.
enum class StopReason { converged, iteration_limit, degenerate, stopped };

/// "converged", "iteration-limit", "degenerate" or "stopped".
std::string_view to_string(StopReason reason);

/// Where a fit stands, for a progress callback.
struct Progress {
  /// What the fit is doing, in a word or two: "searching", "training".
  std::string_view stage;
  /// Steps done in this stage, and the most that it can take.
  std::size_t iteration = 0;
  std::size_t max_iterations = 0;
  double log_likelihood = 0;
};

/// Called on the calling thread after each iteration of training, and after each heat of a search.
/// Returning false ends the fit with the best model so far and StopReason::stopped.
using ProgressCallback = std::function<bool(const Progress&)>;

/// What every fit reports, whatever the model.
struct FitReport {
  double log_likelihood = 0;
  double aic = 0;
  double bic = 0;
  /// Free parameters only.
  std::size_t parameter_count = 0;
  bool converged = false;
  StopReason stop_reason = StopReason::iteration_limit;
  /// Whether a state has collapsed, however training ended. The likelihood, AIC and BIC then
  /// depend on a floor, and must not be compared with those of a sound fit.
  bool degenerate = false;
  std::vector<std::string> warnings;
  /// Log-likelihoods: the first at the starting model, the last at the fitted one.
  std::vector<double> history;
  /// How many starting points were tried, and how many reached the best value. Unpromising ones are
  /// given up early, so more might have.
  std::size_t starts = 1;
  std::size_t starts_at_best = 1;
  std::size_t sequences = 0;
  std::size_t rows = 0;
  std::size_t missing_values = 0;
};

template <class Model>
struct Fit : FitReport {
  Model model;
  /// The fit's own copy of the data, kept only if they are so few that `summary` can afford to work
  /// out standard errors.
  std::optional<Sequences> data = {};

  /// The fit and its parameters as text for people.
  std::string summary() const;
};

}  // namespace markovkit
