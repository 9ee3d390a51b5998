#pragma once

#include <functional>

#include "kernels/lines.hpp"
#include "markovkit/emission.hpp"

namespace markovkit::detail {

/// Consecutive rows of the data as an emission sees them, outside any recursion.
struct ScoredBlock {
  std::size_t sequence = 0;
  /// The number of the first row, and how many there are. The block is padded beyond them.
  std::size_t first = 0;
  std::size_t count = 0;
  Block block;
  /// A line per state, which the visitor may overwrite.
  kernels::Lines log_densities;
};

/// Visits all rows in order, on the calling thread. Throws InputError for a value that the emission
/// does not accept.
void for_each_block(const Emission& emission, const Sequences& data,
                    const std::function<void(const ScoredBlock&)>& visit);

}  // namespace markovkit::detail
