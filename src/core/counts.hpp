#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace markovkit::detail {

/// How many values pass a test. If that is one comparison, the count runs on several vectors at
/// once, which takes less time than a search that may stop early.
template <class Test>
std::size_t count_where(std::span<const double> values, const Test& test) {
  const std::size_t quarter = values.size() / 4;
  std::size_t first = 0, second = 0, third = 0, fourth = 0;
  for (std::size_t at = 0; at < quarter; ++at) {
    if (test(values[at])) ++first;
    if (test(values[quarter + at])) ++second;
    if (test(values[2 * quarter + at])) ++third;
    if (test(values[3 * quarter + at])) ++fourth;
  }
  return first + second + third + fourth + std::ranges::count_if(values.subspan(4 * quarter), test);
}

inline std::size_t count_zeros(std::span<const double> values) {
  return count_where(values, [](double value) { return value == 0; });
}

}  // namespace markovkit::detail
