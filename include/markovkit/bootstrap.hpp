#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "markovkit/sequences.hpp"
#include "markovkit/standard_errors.hpp"

namespace markovkit {

struct BootstrapOptions {
  std::size_t replicates = 500;
  std::uint64_t seed = 0;
  /// The confidence level of the intervals.
  double level = 0.95;
  /// For the fit of each replicate. Far less than a standard error is left at this tolerance.
  std::size_t max_iterations = 1000;
  double tolerance = 1e-5;
  /// As in training. Replicates know their own states at the same rows.
  std::optional<Sequences> labels = {};
  /// Its `poll` is told the fraction of the replicates done.
  Control control = {};
};

/// Standard errors and percentile intervals from fits to data that were drawn from the model.
struct Bootstrap : StandardErrors {
  /// A row for each replicate that was used, and a column for each estimate.
  Array<double> samples;
  /// Of the `replicates` drawn, those that `failed` or `collapsed` are left out. Those that are
  /// `unconverged` are used.
  std::size_t replicates = 0;
  std::size_t failed = 0;
  std::size_t collapsed = 0;
  std::size_t unconverged = 0;

  /// A table for people, what became of the replicates, and the warnings.
  std::string summary() const;
};

}  // namespace markovkit
