#pragma once

#include <span>
#include <vector>

#include "transition/analysis/rates.hpp"

namespace markovkit::detail {

/// The communicating classes, numbered in the order of their lowest states.
class StateClasses {
 public:
  explicit StateClasses(const Transitions& transitions);

  std::size_t size() const { return offsets_.size() - 1; }
  /// In rising order.
  std::span<const State> members(std::size_t which) const {
    return std::span(members_).subspan(offsets_[which], offsets_[which + 1] - offsets_[which]);
  }
  bool is_closed(std::size_t which) const { return !open_[which]; }
  /// The classes that are closed.
  const std::vector<State>& closed() const { return closed_; }

  /// The moves within a class, whose states are numbered as `members` lists them.
  Rates rates(std::size_t which) const;
  std::size_t period(std::size_t which) const;

 private:
  const Transitions& transitions_;
  std::vector<State> labels_, members_, offsets_, closed_;
  std::vector<bool> open_;
  /// `no_state` throughout, between calls.
  mutable std::vector<State> scratch_;
};

}  // namespace markovkit::detail
