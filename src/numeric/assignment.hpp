#pragma once

#include <cstddef>
#include <vector>

#include "markovkit/array.hpp"

namespace markovkit::detail {

/// For each row of a square matrix of finite costs a different column, at the least total cost.
std::vector<std::size_t> cheapest_assignment(const Array<double>& costs);

}  // namespace markovkit::detail
