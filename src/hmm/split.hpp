#pragma once

#include "markovkit/hmm.hpp"

namespace markovkit::detail {

/// `smaller` in the form of `larger`, with as many copies of `state` as that takes. Every
/// sequence keeps its likelihood. The copies differ in how early in a visit they come, so training
/// can tell them apart. `larger` allows every move, or runs left to right and `state` is the last.
HMM with_state_split(const HMM& smaller, std::size_t state, const HMM& larger);

}  // namespace markovkit::detail
