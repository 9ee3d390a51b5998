#pragma once

#include <type_traits>

#include "core/numbers.hpp"
#include "markovkit/sequences.hpp"

namespace markovkit::detail {

/// A stored value as a number or a symbol's code; NaN if it is missing.
template <Element T>
double as_number(T stored, bool coded) {
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    return coded && stored == Sequences::missing_byte ? missing : stored;
  } else {
    return coded && stored < 0 ? missing : static_cast<double>(stored);
  }
}

/// Calls `visit(index, stored)` for each value in order, in the type in which it is stored. The
/// index is row x columns + column.
template <class Visit>
void for_each_stored(const Sequences& data, const Visit& visit) {
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    const std::size_t skipped = data.offset(sequence) * data.columns();
    const std::size_t count = data.length(sequence) * data.columns();
    std::visit(
        [&](const auto* first) {
          for (std::size_t index = 0; index < count; ++index) visit(skipped + index, first[index]);
        },
        data.values(sequence));
  }
}

/// The same with each value as `as_number` gives it.
template <class Visit>
void for_each_value(const Sequences& data, const Visit& visit) {
  const bool coded = data.coded();
  for_each_stored(data,
                  [&](std::size_t index, auto stored) { visit(index, as_number(stored, coded)); });
}

}  // namespace markovkit::detail
