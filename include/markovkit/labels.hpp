#pragma once

#include <span>
#include <string>

#include "markovkit/sequences.hpp"

namespace markovkit {

/// The data with labels as a fit takes them: one column of numbers or state names, with gaps.
/// Throws InputError, saying where, for one that is neither a name nor a whole number from -1 up.
Sequences with_labels(const Sequences& data, const Sequences& labels,
                      std::span<const std::string> state_names);

}  // namespace markovkit
