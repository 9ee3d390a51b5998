#pragma once

#include <span>
#include <string>
#include <vector>

#include "markovkit/sequences.hpp"

/// Known states as users give them: a column of numbers or names, with gaps.
namespace markovkit::detail {

/// The names that occur among labels, sorted. Empty if the labels are numbers.
std::vector<std::string> label_names(const Sequences& labels);

/// The data with the labels as state numbers.
/// Throws InputError, saying where, for one that is neither a name nor a whole number from -1 up.
Sequences with_labels(const Sequences& data, const Sequences& labels,
                      std::span<const std::string> state_names);

}  // namespace markovkit::detail
