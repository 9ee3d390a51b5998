#pragma once

#include <fmt/format.h>

#include <string>

#include "kernels/lines.hpp"
#include "markovkit/emission.hpp"

namespace markovkit::detail {

/// `count` lines that go with a block.
template <class T>
kernels::LinesOf<T> lines_of(const Block& block, T* data, std::size_t count) {
  return {data, count, block.rows, block.stride};
}

/// The warning for a state or component that an M-step has no data for.
inline std::string unvisited(const std::string& who) {
  return fmt::format("{} explains none of the data, so its emission keeps its values; try fewer",
                     who);
}

inline std::string unvisited(std::size_t state) {
  return unvisited(fmt::format("state {}", state)) + " states";
}

}  // namespace markovkit::detail
