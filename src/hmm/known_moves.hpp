#pragma once

#include <vector>

#include "markovkit/hmm.hpp"

namespace markovkit::detail {

/// The chain's part in scoring and counting data whose every row has a label. There is only one
/// path, so it takes no recursion.
class KnownMoves {
 public:
  /// Whether that is so, and the transitions do not vary.
  static bool suit(const HMM& model, const Sequences& data, const Control& control);

  /// Both arguments must outlive this object.
  KnownMoves(const HMM& model, const Sequences& data);

  /// The log-probability of reaching the rows from `first` up to `last` of a sequence, and of
  /// stopping if they are its last. Adds the counts to `statistics` unless that is null.
  double follow(std::size_t sequence, std::size_t first, std::size_t last,
                Statistics* statistics) const;

 private:
  /// SIZE_MAX for a move that is not allowed.
  std::size_t edge_of(std::size_t from, std::uint32_t to) const;

  const HMM& model_;
  const Sequences& data_;
  /// Of each edge, unless there are fewer rows than edges.
  std::vector<double> logs_;
};

}  // namespace markovkit::detail
