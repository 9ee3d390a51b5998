#pragma once

#include <span>

#include "markovkit/hmm.hpp"

namespace markovkit::detail {

class Workers;

/// Throws InputError unless there is a step to draw, and `inputs` has as many columns of each kind
/// and a usable row for every step.
void check_sample(const Inputs& inputs, std::size_t length, std::size_t covariates,
                  std::size_t regressors);

/// An index, given the logs of probabilities that sum to one.
std::size_t draw_from_logs(std::span<const double> logs, Random& random);

/// Draws the state that follows `from` at a step of varying transitions.
std::size_t draw_move(const Transitions& transitions, std::size_t from, std::size_t step,
                      std::span<const double> covariates, std::vector<double>& scratch,
                      Random& random);

/// The states of a sample.
Array<std::int32_t> walk_varying(const HMM& model, const Inputs& inputs, std::size_t length,
                                 Random& random, Workers& workers);

}  // namespace markovkit::detail
