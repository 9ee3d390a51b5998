#pragma once

#include <vector>

#include "markovkit/hmm.hpp"

namespace markovkit::detail {

/// The sum of a value per sequence, each times its sequence's weight.
double weighted_total(const Sequences& data, const std::vector<double>& values);

/// The last row of `filter` for each sequence, of a model without end probabilities.
Array<double> last_filtered(const HMM& model, const Sequences& data, const Control& control);

}  // namespace markovkit::detail
