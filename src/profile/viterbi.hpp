#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "profile/sweep.hpp"

namespace markovkit::detail::profile {

/// One pass of a path through the profile.
struct Trace {
  std::size_t start = 0;
  std::size_t end = 0;
  std::size_t profile_start = 0;
  std::size_t profile_end = 0;
  /// 'M', 'I' or 'D' for each step.
  std::string states = {};
};

/// The domains of the best path through part of a target, from left to right. It keeps rows in
/// about `memory` bytes at most, and recomputes others from checkpoints.
std::vector<Trace> best_path(const Stripes& stripes, Codes part, std::size_t target_length,
                             Workers& workers, std::size_t memory = std::size_t{16} << 20U);

}  // namespace markovkit::detail::profile
