#pragma once

#include <cstddef>

#include "markovkit/sequences.hpp"

namespace markovkit::detail {

inline double weight_of(const Sequences& data, std::size_t sequence) {
  return data.weights().empty() ? 1 : data.weights()[sequence];
}

}  // namespace markovkit::detail
