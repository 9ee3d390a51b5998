#pragma once

#include <span>
#include <vector>

#include "markovkit/finding.hpp"
#include "markovkit/transitions.hpp"
#include "parameters/rules.hpp"

namespace markovkit::detail {

/// Rows as nearly proportional to the counts of their edges as the constraints allow. A row without
/// counts is kept and reported.
Transitions estimate_transitions(const Transitions& old, std::span<const double> counts,
                                 const ArrayRules& rules, Findings& findings);

struct StationaryChain {
  Transitions transitions;
  Array<double> distribution;
};

/// The same when the start is the stationary distribution, so that `start_counts` bear on the
/// transitions too. There is no closed form; this climbs from `old` and never ends below it.
StationaryChain estimate_stationary(StationaryChain old, std::span<const double> counts,
                                    std::span<const double> start_counts, const ArrayRules& rules,
                                    Findings& findings);

/// The vector h for which the derivative of sum_k start_counts[k] log distribution[k] with respect
/// to the transition from i to j is distribution[i] h[j], for changes that keep the row sums.
std::vector<double> stationary_sensitivity(const StationaryChain& chain,
                                           std::span<const double> start_counts);

}  // namespace markovkit::detail
