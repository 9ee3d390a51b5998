#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace markovkit::detail::tagging {

/// A map from pairs of numbers to an index from 1 up, in one flat table.
class PairIndex {
 public:
  /// 0 if the pair has none.
  std::uint32_t find(std::uint32_t first, std::uint32_t second) const {
    return slots_[place(first, second)].value;
  }
  /// The pair's index, which becomes `fresh` if it had none.
  std::uint32_t insert(std::uint32_t first, std::uint32_t second, std::size_t fresh);

 private:
  struct Slot {
    std::uint32_t first = 0;
    std::uint32_t second = 0;
    std::uint32_t value = 0;
  };

  std::size_t place(std::uint32_t first, std::uint32_t second) const {
    std::size_t at = ((std::uint64_t{first} << 32U | second) * 0x9E3779B97F4A7C15U) >> shift_;
    while (slots_[at].value != 0 && (slots_[at].first != first || slots_[at].second != second))
      at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  unsigned shift_ = 60;
  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::size_t used_ = 0;
};

/// Counts of outcomes in ever longer contexts, smoothed by Witten and Bell's rule: a context that
/// has seen n cases of d different outcomes gives its parent the weight sd / (n + sd), where s is
/// the strength. The root's parent is uniform.
class BackoffTree {
 public:
  using Node = std::uint32_t;
  /// A context that was never seen, and so leaves probabilities as they are.
  static constexpr Node none = 0;
  static constexpr Node root = 1;

  struct Entry {
    std::uint32_t outcome = 0;
    double share = 0;
  };

  /// The context one key longer, which is made if need be.
  Node grow(Node parent, std::uint32_t key);
  /// Counts the outcome in this context and in all the shorter ones.
  void add(Node node, std::uint32_t outcome, double count) {
    added_.push_back({node, {outcome, count}});
  }
  /// Turns the counts into probabilities. Nothing can be added afterwards.
  void smooth(std::size_t outcomes, double strength);

  std::size_t size() const { return contexts_.size(); }
  Node child(Node parent, std::uint32_t key) const { return children_.find(parent, key); }
  /// An outcome's probability is its share, if the context has seen it, plus `rest` times its
  /// probability in the parent. The entries are in the order of their outcomes.
  std::span<const Entry> entries(Node node) const {
    return std::span(entries_).subspan(contexts_[node].first, contexts_[node].size);
  }
  double rest(Node node) const { return contexts_[node].rest; }
  double refine(Node node, std::uint32_t outcome, double in_parent) const;
  /// The probability of every outcome.
  void distribution(Node node, std::span<double> out) const;

 private:
  static constexpr std::uint32_t no_row = UINT32_MAX;
  struct Context {
    Node parent = none;
    std::uint32_t size = 0;
    std::uint32_t first = 0;
    /// Its row of `wholes_`, if it has one.
    std::uint32_t whole = no_row;
    double rest = 1;
  };
  struct Added {
    Node node;
    Entry entry;
  };

  void keep_wholes(std::size_t outcomes);

  std::vector<Context> contexts_ = std::vector<Context>(2);
  std::vector<Entry> entries_;
  /// The probability of every outcome, for some contexts.
  std::vector<double> wholes_;
  PairIndex children_;
  std::vector<Added> added_;
};

}  // namespace markovkit::detail::tagging
