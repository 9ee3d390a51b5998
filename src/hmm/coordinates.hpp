#pragma once

#include <optional>
#include <span>
#include <vector>

#include "markovkit/hmm.hpp"

/// A model as a point through which training can extrapolate: square roots of probabilities and
/// rates, means, logs of variances, and correlations. A change of units only shifts or stretches
/// these, so the steps taken are the same.
namespace markovkit::detail {

/// The expected number of rows in each state.
std::vector<double> visits_of(const HMM& model, const Statistics& statistics);

std::vector<double> coordinates_of(const HMM& model);

/// For each coordinate, about one over its standard error if the states were known.
std::vector<double> metric_of(const HMM& model, const Statistics& statistics);

/// The model at a point near `like`, or nothing if there is none. What the point does not move
/// keeps its bits, and nothing positive becomes zero.
std::optional<HMM> model_at(const HMM& like, std::span<const double> point);

/// Moves probabilities and rates the share `amount` of the way to those of `blank`. Training is
/// slow to revive one that is nearly zero, and never revives one that is.
HMM loosened(const HMM& model, const HMM& blank, double amount);

}  // namespace markovkit::detail
