#pragma once

#include <vector>

#include "markovkit/hmm.hpp"

namespace markovkit::detail {

/// The sum of a value per sequence, each times its sequence's weight.
double weighted_total(const Sequences& data, const std::vector<double>& values);

/// The last row of `filter` for each sequence, of a model without end probabilities.
Array<double> last_filtered(const HMM& model, const Sequences& data, const Control& control);

/// `impute` given each row's state probabilities, and `sample_missing` given its state.
Array<double> expect_gaps(const HMM& model, const Sequences& data, const Array<double>& smoothed,
                          const Control& control);
Array<double> draw_gaps(const HMM& model, const Sequences& data, std::span<const std::int32_t> path,
                        Random& random, const Control& control);

}  // namespace markovkit::detail
