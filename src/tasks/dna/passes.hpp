#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tasks/dna/parts.hpp"

namespace markovkit::detail::dna {

enum class Pass { score, viterbi, filter, smooth };

/// Where a pass writes: a state for each letter, or else a row of N probabilities.
struct Results {
  Array<std::int32_t>* states = nullptr;
  Array<double>* rows = nullptr;
  /// The place of the first letter.
  std::size_t first = 0;

  /// The state is that of the greatest probability, or the lowest of those.
  void put(std::size_t letter, std::span<const double> probabilities) const {
    if (states != nullptr) {
      (*states)[first + letter] = static_cast<std::int32_t>(
          std::ranges::max_element(probabilities) - probabilities.begin());
      return;
    }
    double* row = rows->data() + (first + letter) * probabilities.size();
    for (const double probability : probabilities) *row++ = probability;
  }
};

/// Scoring and Viterbi return each record's log-probability.
std::vector<double> run_pass(const Parts& parts, const Batch& batch, Pass pass, Results results,
                             const Control& control);

}  // namespace markovkit::detail::dna
