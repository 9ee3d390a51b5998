#pragma once

#include "reference.hpp"

namespace reference {

/// The emission's parameters after one EM step, from the textbook's formulas and the posteriors of
/// `recurse`. It takes in the data's labels and weights.
mk::Parameters maximize(const mk::HMM& model, const mk::Sequences& data);

}  // namespace reference
