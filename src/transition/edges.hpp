#pragma once

#include "markovkit/transitions.hpp"

namespace markovkit::detail {

/// Calls `visit(from, to, edge)` for each edge in order.
template <class Visit>
void for_each_edge(const Transitions& transitions, const Visit& visit) {
  const auto offsets = transitions.offsets();
  const auto targets = transitions.targets();
  for (std::size_t from = 0; from < transitions.states(); ++from) {
    for (std::size_t edge = offsets[from]; edge < offsets[from + 1]; ++edge) {
      visit(from, std::size_t{targets[edge]}, edge);
    }
  }
}

/// The part of a value per edge that belongs to the edges out of one state.
template <class Values>
auto row_of(const Transitions& transitions, Values& edge_values, std::size_t from) {
  const auto offsets = transitions.offsets();
  return std::span(edge_values).subspan(offsets[from], offsets[from + 1] - offsets[from]);
}

}  // namespace markovkit::detail
