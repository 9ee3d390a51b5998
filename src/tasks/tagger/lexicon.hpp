#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tasks/tagger/counts.hpp"
#include "tasks/tagger/guesser.hpp"

namespace markovkit::detail::tagging {

/// A state that can emit a word.
struct Candidate {
  std::uint32_t state = 0;
  std::uint32_t tag = 0;
  /// P(word | state).
  double emission = 0;
};
/// Those of one word, in the order of their tags.
using Candidates = std::span<const Candidate>;

/// The tagger's states and their emissions.
///
/// State 0 is the edge of a sentence. Each tag t has the state 2t + 1, and 2t + 2 for capitalised
/// words. Then each frequent word has a state for each tag that it was seen with.
class Lexicon {
 public:
  /// What one thread needs to work out candidates.
  struct Scratch {
    std::string word;
    Guesser::Paths paths;
    std::vector<double> probabilities, guessing;
  };

  /// It does not read the trigrams.
  explicit Lexicon(const Counts& counts);

  std::size_t states() const { return tag_of_.size(); }
  /// For the edge of a sentence, the number of tags.
  std::uint32_t tag_of(std::uint32_t state) const { return tag_of_[state]; }

  /// The candidates of a word that training saw; none for any other.
  Candidates find(std::string_view word, Scratch& scratch) const;
  /// Appends those of a word that it did not see, which counts as seen once.
  void guess(std::string_view word, Scratch& scratch, std::vector<Candidate>& out) const;

 private:
  /// The words that are equal once folded.
  struct Variants {
    std::vector<TagCount> tags;
    /// That of their first tag, if they have states of their own.
    std::uint32_t first_state = 0;
  };

  struct Known {
    std::string word;
    std::size_t first = 0;
    std::size_t size = 0;
  };

  std::size_t slot_of(std::string_view word) const;
  void number_states(const Counts& counts, std::span<const Variants* const> variants);
  void weigh_tags(std::string_view word, std::span<const TagCount> seen, const Variants* variants,
                  Scratch& scratch) const;
  /// Appends the candidates, with the word's count in each state for an emission.
  void add_candidates(std::string_view word, std::span<const TagCount> seen,
                      const Variants* variants, Scratch& scratch,
                      std::vector<Candidate>& out) const;

  std::size_t tags_;
  Guesser guesser_;
  std::unordered_map<std::string, Variants> variants_;
  std::vector<std::uint32_t> tag_of_;
  /// By 2 tag + capitalised. If training saw only one of a tag's two states, it stands for both.
  std::vector<std::uint32_t> shared_states_;
  std::vector<double> state_totals_;
  std::vector<Known> known_;
  /// Open addressing into `known_`, from 1. It stays in cache where a map of nodes would not.
  std::vector<std::uint32_t> slots_;
  std::vector<Candidate> candidates_;
};

}  // namespace markovkit::detail::tagging
