#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/workers.hpp"
#include "markovkit/dna.hpp"
#include "tasks/dna/letters.hpp"

namespace markovkit::detail::dna {

inline constexpr std::string_view background = "background";

/// The probability of each word's last base in each state, and its log, laid out for the look-up
/// kernel: a padded row of states per word. The empty word has probability one.
struct WordTables {
  explicit WordTables(const Array<double>& probabilities);

  std::size_t states;
  Array<double> plain, logs;
};

/// What a DNAModel holds.
struct Parts {
  std::size_t order;
  /// In a state's row, the entry for a word is at its number less one.
  Array<double> probabilities;
  std::shared_ptr<const WordTables> tables;
  /// The engine's model of records that have no bridges, whose data are words.
  HMM chain;
  /// N x N.
  Array<double> moves;

  std::size_t states() const { return chain.states(); }
};

/// log P(letters, states) of each record of the batch, with a state per letter.
std::vector<double> along_states(const Parts& parts, const Batch& batch,
                                 std::span<const std::int32_t> states, Workers& workers);

}  // namespace markovkit::detail::dna
