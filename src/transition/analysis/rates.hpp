#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/interrupt.hpp"
#include "core/wide.hpp"
#include "markovkit/transitions.hpp"

namespace markovkit::detail {

using State = std::uint32_t;
inline constexpr State no_state = UINT32_MAX;

/// The positive entries of a chain's matrix that lie off its diagonal, row by row. Rows may have
/// any sum, so a chain in continuous time will do.
struct Rates {
  std::vector<std::size_t> offsets = {0};
  std::vector<State> targets;
  std::vector<double> values;

  std::size_t size() const { return offsets.size() - 1; }
  std::size_t edge_count() const { return targets.size(); }

  void add(State target, double value) {
    targets.push_back(target);
    values.push_back(value);
  }
  void end_row() { offsets.push_back(targets.size()); }

  /// Calls `visit(target, value)` for each entry of a row. A pass over all rows heeds interrupts.
  template <class Visit>
  void for_each(std::size_t from, const Visit& visit) const {
    heed_interrupts_at(from);
    for (std::size_t edge = offsets[from]; edge < offsets[from + 1]; ++edge) {
      visit(targets[edge], values[edge]);
    }
  }

  std::vector<double> row_sums() const;
  Rates transposed() const;
  /// The sources, and then the other states that they lead to, nearest first.
  std::vector<State> reachable(std::vector<State> sources) const;
  /// The chain on some states that it never leaves, numbered as they are listed.
  Rates renumbered(std::span<const State> states) const;
};

/// The moves among some states. `place[state]` is the number that each listed state gets, counting
/// up from 0, and `no_state` for those others that the listed ones can move to.
Rates rates_among(const Transitions& transitions, std::span<const State> states,
                  std::span<const State> place);
Rates rates_of(const Transitions& transitions);

Wide total(std::span<const Wide> values);
/// Each value's share of their total.
std::vector<double> shares(std::span<const Wide> values);

/// Throws InputError if a result of this many rows and columns is too large.
void check_result_size(const char* what, std::size_t rows, std::size_t columns);

}  // namespace markovkit::detail
