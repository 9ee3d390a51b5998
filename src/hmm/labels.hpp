#pragma once

#include <string>
#include <vector>

#include "markovkit/labels.hpp"

/// Known states as users give them: a column of numbers or names, with gaps.
namespace markovkit::detail {

/// The names that occur among labels, sorted. Empty if the labels are numbers.
std::vector<std::string> label_names(const Sequences& labels);

}  // namespace markovkit::detail
