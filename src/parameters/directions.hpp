#pragma once

#include <vector>

#include "markovkit/standard_errors.hpp"
#include "parameters/rules.hpp"

namespace markovkit::detail {

/// The ways in which one array can change while it meets its constraints and leaves alone the
/// entries that can have no standard error.
struct Directions {
  /// By entry. Those that some step moves are `estimated`.
  std::vector<EstimateStatus> statuses;
  /// Each has a change for every entry. They are orthonormal in the information that there would be
  /// if the states were known, which frees them of units and of correlations between columns.
  std::vector<std::vector<double>> steps;
  /// For each step, an entry that it moves and no earlier one does.
  std::vector<std::size_t> pivots;
};

/// What each entry's own value and evidence say of it, before the rest of its row is considered.
std::vector<EstimateStatus> classify(const ParameterArray& array, const ArrayRules& rules,
                                     const Evidence& evidence);
/// Those of `free_directions`, without the steps and so for any number of entries.
std::vector<EstimateStatus> statuses_of(const ParameterArray& array, const ArrayRules& rules,
                                        const Evidence& evidence);

/// Throws InputError if there are too many.
Directions free_directions(const ParameterArray& array, const ArrayRules& rules,
                           const Evidence& evidence);

/// The largest value that each probability of a distribution could take under the constraints.
std::vector<double> ceilings(const ParameterArray& array, const ArrayRules& rules);

}  // namespace markovkit::detail
