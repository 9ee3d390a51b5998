#pragma once

#include <optional>

#include "markovkit/transitions.hpp"

namespace markovkit::detail {

/// The stationary distribution, or nothing if the chain has several.
std::optional<Array<double>> unique_stationary(const Transitions& transitions);

}  // namespace markovkit::detail
