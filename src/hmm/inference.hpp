#pragma once

#include <vector>

#include "markovkit/sequences.hpp"

namespace markovkit::detail {

/// The sum of a value per sequence, each times its sequence's weight.
double weighted_total(const Sequences& data, const std::vector<double>& values);

}  // namespace markovkit::detail
