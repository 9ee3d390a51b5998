#pragma once

#include "hmm/search/draft.hpp"

/// Groups of rows have arbitrary numbers. These functions decide which state each one becomes.
namespace markovkit::detail {

/// Numbers the states in the order in which they tend to occur in a sequence.
void seat_by_time(const HMM& blank, const Sequences& data, Groups& units);

/// Numbers the states to agree with the data's labels and with the start, moves and emissions of
/// `blank`. Labelled rows then take their labels.
void seat_by_structure(const HMM& blank, const Sequences& data, Groups& units, Random& random);

/// Numbers the components of each state to agree with the weights that `blank` holds fixed.
/// Training cannot exchange two components.
void seat_within_states(const HMM& blank, const Sequences& data, Groups& units);

/// Deals a mixture's components out to states so that those which lead to and from the same places
/// are together.
void seat_components(const HMM& blank, const Sequences& data, Groups& units);

/// Entry (i, j) is the sum over the rows of group i of the log-density of state j, less that of the
/// row's likeliest state.
Array<double> cross_densities(const Emission& emission, const Sequences& data,
                              const Groups& groups);

}  // namespace markovkit::detail
