#pragma once

#include <span>
#include <string>
#include <vector>

#include "markovkit/transitions.hpp"

namespace markovkit::detail {

/// Rows proportional to the counts of their edges. A row without counts is kept, with a warning.
Transitions estimate_transitions(const Transitions& old, std::span<const double> counts,
                                 std::vector<std::string>& warnings);

struct StationaryChain {
  Transitions transitions;
  Array<double> distribution;
};

/// The same when the start is the stationary distribution, so that `start_counts` bear on the
/// transitions too. There is no closed form; this climbs from `old` and never ends below it.
StationaryChain estimate_stationary(StationaryChain old, std::span<const double> counts,
                                    std::span<const double> start_counts,
                                    std::vector<std::string>& warnings);

/// The vector h for which the derivative of sum_k start_counts[k] log distribution[k] with respect
/// to the transition from i to j is distribution[i] h[j], for changes that keep the row sums.
std::vector<double> stationary_sensitivity(const StationaryChain& chain,
                                           std::span<const double> start_counts);

}  // namespace markovkit::detail
