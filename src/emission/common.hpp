#pragma once

#include "kernels/lines.hpp"
#include "markovkit/emission.hpp"

namespace markovkit::detail {

/// `count` lines that go with a block.
template <class T>
kernels::LinesOf<T> lines_of(const Block& block, T* data, std::size_t count) {
  return {data, count, block.rows, block.stride};
}

}  // namespace markovkit::detail
