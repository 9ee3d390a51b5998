#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/tagger/backoff_tree.hpp"
#include "tasks/tagger/counts.hpp"
#include "tasks/tagger/unicode.hpp"

namespace markovkit::detail::tagging {

/// Tells a word's tag from its spelling alone, by the rare words that end, begin and look like it.
class Guesser {
 public:
  /// The keys of a word in each tree. All start with the kind of its first character.
  struct Paths {
    void set(std::string_view word);

    Spelling spelling;
    std::u32string ending, beginning, shape;
  };

  explicit Guesser(const Counts& counts);

  /// Writes a probability per tag. `paths` and `scratch` lend their memory.
  void guess(std::string_view word, std::span<double> out, Paths& paths,
             std::vector<double>& scratch) const;

 private:
  BackoffTree endings_;
  BackoffTree beginnings_;
  BackoffTree shapes_;
};

}  // namespace markovkit::detail::tagging
