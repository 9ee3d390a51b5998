#pragma once

#include <span>
#include <utility>

#include "markovkit/hmm.hpp"

namespace markovkit::detail {

/// The model's constraints and priors as they read once state k is the old state `order[k]`.
std::pair<Constraints, Priors> renumbered_rules(const HMM& model,
                                                std::span<const std::size_t> order);

}  // namespace markovkit::detail
