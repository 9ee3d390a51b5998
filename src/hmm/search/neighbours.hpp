#pragma once

#include "hmm/search/starts.hpp"

namespace markovkit::detail {

/// Models that differ from a trained one in a way that training cannot reach: a starved, duplicated
/// or collapsed state is given up, and another is split in its place. The same goes for the
/// components of a mixture. Each is estimated from an edited copy of one path drawn from the
/// posterior.
class Neighbours {
 public:
  /// `starts` must outlive this object.
  Neighbours(const Starts& starts, const HMM& model, const Findings& findings, Random& random);

  /// Any thread may call this.
  HMM make(std::size_t index, Random& random) const;

 private:
  /// Group `freed` hands its rows to `kept`.
  struct Merger {
    double loss = 0;
    std::size_t freed = 0;
    std::size_t kept = 0;
  };

  /// The states, or the components, as groups of `size` consecutive units.
  struct Level {
    std::size_t size = 1;
    std::vector<double> rows;
    /// For each group the cheapest ways to do without it, cheapest first.
    std::vector<Merger> mergers;
    /// The groups, those that look most like two first. Empty for symbols.
    std::vector<std::size_t> splits;
    /// Of each group, if there are such.
    std::vector<Promise> promises = {};
  };

  Level study(const Emission& emission, std::size_t size, const Findings& findings) const;
  void rank_splits(Level& level, Random& random) const;
  Draft merge_and_split(const Level& level, Random& random) const;
  /// Makes up to `most` of the best splits, each paid for by one of the cheapest mergers.
  Draft make_best_changes(std::size_t most, Random& random) const;
  View draw_view(bool of_states, Random& random) const;

  const Starts& starts_;
  HMM model_;
  Groups units_;
  Level states_, components_;
};

}  // namespace markovkit::detail
