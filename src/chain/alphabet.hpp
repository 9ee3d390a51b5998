#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/weights.hpp"
#include "markovkit/sequences.hpp"

namespace markovkit::detail {

/// A symbol's place in the alphabet, or `gap`.
using Code = std::int32_t;
inline constexpr Code gap = -1;

class Alphabet {
 public:
  /// The symbols are 0 to `size` - 1 if none are given. `unknown` is one of them, and with
  /// `boundaries` the boundary is the last. Throws InputError otherwise, and for repeats.
  Alphabet(std::vector<Symbol> symbols, std::size_t size, const std::optional<Symbol>& unknown = {},
           bool boundaries = false);

  std::size_t size() const { return symbols_.size(); }
  std::span<const Symbol> symbols() const { return symbols_; }
  /// Whether the symbols are 0, 1, 2 and so on.
  bool counts_up() const { return counts_up_; }
  std::optional<Code> unknown() const { return unknown_; }
  std::optional<Code> boundary() const { return boundary_; }

  std::optional<Code> find(const Symbol& symbol) const;
  /// Throws InputError if it is not there, and nothing stands for it.
  Code code(const Symbol& symbol) const;
  std::string objection(const Symbol& stranger) const;

 private:
  std::vector<Symbol> symbols_;
  /// Empty if the symbols count up.
  std::unordered_map<std::string, Code> codes_;
  bool counts_up_ = true;
  std::optional<Code> unknown_, boundary_;
};

/// Data as codes of an alphabet. Both must outlive it.
class CodeReader {
 public:
  /// Throws InputError unless the data are one column, with no labels or covariates.
  CodeReader(const Sequences& data, const Alphabet& alphabet);

  /// Fills `out` from step `begin` of a sequence on. Throws InputError, saying where, for a value
  /// that is not a symbol of the alphabet.
  void read(std::size_t sequence, std::size_t begin, std::span<Code> out) const;

  /// Calls `visit(step, code)` for the steps from `begin` up to `end`.
  template <class Visit>
  void for_each(std::size_t sequence, std::size_t begin, std::size_t end, Visit visit) const {
    constexpr std::size_t block = 2048;
    Code codes[block];
    for (; begin < end; begin += block) {
      const std::size_t count = std::min(block, end - begin);
      read(sequence, begin, {codes, count});
      for (std::size_t i = 0; i < count; ++i) visit(begin + i, codes[i]);
    }
  }

 private:
  static constexpr Code stranger = -2;

  template <class T>
  Code slowly(T value, std::size_t row) const;

  const Sequences& data_;
  const Alphabet& alphabet_;
  /// The code of each small stored value.
  std::vector<Code> table_;
  /// The values below this are their own codes.
  Code unchanged_ = 0;
};

}  // namespace markovkit::detail
