#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tasks/dna/bridge.hpp"
#include "tasks/dna/passes.hpp"

namespace markovkit::detail::dna {

/// A batch as words and bridges.
struct Route {
  /// For each letter: its word, or the empty one for a missing base; at the first letter of a
  /// bridge, that bridge's code; and at its others, `unclear`. Scoring and Viterbi take
  /// `Batch::words` as they are, and find the bridges themselves.
  std::vector<std::int32_t> words;
  std::vector<Bridge> bridges;

  static std::int32_t code_of(std::size_t bridge) { return -2 - static_cast<std::int32_t>(bridge); }
  static std::size_t bridge_of(std::int32_t code) { return -2 - code; }
};

/// As `run_pass`. The engine cannot put a matrix of its own in the middle of a sequence, so these
/// recursions take a letter at a time, and a record on each thread.
std::vector<double> walk_route(const Parts& parts, const Batch& batch, Route route, Pass pass,
                               Results results, const Control& control);

}  // namespace markovkit::detail::dna
