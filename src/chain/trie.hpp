#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "chain/alphabet.hpp"
#include "core/workers.hpp"
#include "markovkit/transitions.hpp"

namespace markovkit::detail {

/// A string of at most order + 1 symbols, by its number in a Trie. The empty one is 0.
using Gram = std::uint32_t;
inline constexpr Gram no_gram = UINT32_MAX;

/// Stretches of codes without gaps. Each order + 1 codes in a row are a move, of its run's weight.
struct Runs {
  struct Run {
    std::size_t begin, end;
    double weight;
  };

  std::vector<Code> codes;
  std::vector<Run> runs;

  /// Adds a run that is one move.
  void add(std::span<const Code> context, Code symbol, double weight) {
    runs.push_back({codes.size(), codes.size() + context.size() + 1, weight});
    codes.insert(codes.end(), context.begin(), context.end());
    codes.push_back(symbol);
  }
};

/// The moves of a chain of order k, as strings of k + 1 symbols, with all their substrings and all
/// single symbols. Strings are numbered by length and then by their symbols, so that those which
/// extend one by a symbol, its children, lie together. Strings of at most k symbols are *nodes*.
struct Trie {
  /// Throws InputError if there are too many strings to number.
  Trie(const Runs& runs, std::size_t alphabet_size, std::size_t order, Workers& workers);
  /// From a weight for every possible move, in the order of their symbols.
  Trie(std::span<const double> table, std::size_t alphabet_size, std::size_t order);
  /// Of order 1, weighted by the probabilities.
  explicit Trie(const Transitions& transitions);

  std::size_t order() const { return levels.size() - 3; }
  std::size_t alphabet_size() const { return levels[2] - 1; }
  std::size_t size() const { return symbols.size(); }
  /// The nodes come before this string, and the moves from it on.
  Gram first_move() const { return levels[order() + 1]; }
  std::size_t length(Gram gram) const {
    return std::ranges::upper_bound(levels, gram) - levels.begin() - 1;
  }
  bool has_children(Gram node) const { return children[node] < children[node + 1]; }

  /// `no_gram` if the node has no such child.
  Gram child(Gram node, Code symbol) const {
    const Gram first = children[node];
    const Gram count = children[node + 1] - first;
    if (count == alphabet_size()) return first + symbol;
    const Code* begin = symbols.data() + first;
    const Code* found = std::lower_bound(begin, begin + count, symbol);
    return found != begin + count && *found == symbol ? first + (found - begin) : no_gram;
  }
  Gram parent(Gram gram) const {
    return std::ranges::upper_bound(children, gram) - children.begin() - 1;
  }
  /// `no_gram` if the string is not there.
  Gram find(std::span<const Code> string) const;
  std::vector<Code> spell(Gram gram) const;

  /// The sum of a value per string over a node's children.
  double total(Gram node, std::span<const double> values) const;
  /// For each string, the weight of the moves that end in it; or, if `distinct`, for each node the
  /// number of symbols that come before it in a string of positive weight (Kneser and Ney's count).
  std::vector<double> ending_counts(bool distinct = false) const;

  /// Where the strings of each length begin, and where the last end.
  std::vector<Gram> levels;
  /// For each string: its last symbol, and the string without its first.
  std::vector<Code> symbols;
  std::vector<Gram> suffixes;
  /// For each node, and once more: its first child.
  std::vector<Gram> children;
  /// For each string: its weight if it is a move, and otherwise zero.
  std::vector<double> weights;

 private:
  /// The empty string and the single symbols.
  explicit Trie(std::size_t alphabet_size);
  /// `shorter` has the number of every possible string of the last length, or 0. `marks` has 1 for
  /// each longer one that occurs, which is replaced by its number.
  void extend_by_marks(std::span<const Gram> shorter, std::span<Gram> marks);
  void drop_impossible_moves();
  void extend_by_table(const Runs& runs, std::span<Gram> ending);
  void extend_by_sorting(const Runs& runs, std::span<Gram> ending);
  Gram append(Gram parent, Code symbol, Gram suffix);
};

/// The moves in some data whose symbols are all known. With boundaries each sequence has `order`
/// of them before it and one after. Throws InputError if there are no such moves.
Trie count_moves(const Sequences& data, const Alphabet& alphabet, std::size_t order,
                 Workers& workers);

/// The same as a table for Trie, which must be small enough to form and may be all zero.
std::vector<double> tally_moves(const Sequences& data, const Alphabet& alphabet, std::size_t order,
                                Workers& workers);

/// Throws InputError if it is above the limit.
void check_order(std::size_t order);

}  // namespace markovkit::detail
