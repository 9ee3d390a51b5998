#pragma once

#include <memory>
#include <span>

#include "markovkit/emission.hpp"

/// Emissions taken state by state.
namespace markovkit::detail {

/// Whether a parameter is one for all states, and so has no leading axis of states.
bool is_shared(const Emission& emission, std::string_view name, const Array<double>& values);

/// The emission whose state k is `states[k]` of this one.
std::shared_ptr<const Emission> take_states(const Emission& emission,
                                            std::span<const std::size_t> states);

/// One state of the emission, which reads and checks data as the whole does at less cost.
inline std::shared_ptr<const Emission> reader_like(const Emission& emission) {
  const std::size_t first = 0;
  return take_states(emission, {&first, 1});
}

/// A row per state of what states are sorted by: the mean of each column and then, if the family
/// has them, the variances. A symbol counts as its place in the alphabet.
Array<double> sort_keys(const Emission& emission);

}  // namespace markovkit::detail
