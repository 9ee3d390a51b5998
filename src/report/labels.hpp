#pragma once

#include <string>

#include "markovkit/hmm.hpp"

/// What output calls things: their names, or their numbers if they have none.
namespace markovkit::detail {

inline std::string state_label(const Names& names, std::size_t state) {
  return names.states.empty() ? std::to_string(state) : names.states[state];
}

inline std::string sequence_label(const Sequences& data, std::size_t sequence) {
  return data.sequence_names().empty() ? std::to_string(sequence) : data.sequence_names()[sequence];
}

}  // namespace markovkit::detail
