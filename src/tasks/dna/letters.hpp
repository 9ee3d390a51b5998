#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "markovkit/sequences.hpp"

/// Strings of bases are numbered as the nodes of a tree: the empty one is 0, and a string followed
/// by a base b, from 0 to 3, is 4 x string + 1 + b. A *word* is a context followed by its base.
namespace markovkit::detail::dna {

/// The bases that a letter may be, a bit each for A, C, G and T.
using Letter = std::uint8_t;
inline constexpr Letter any_base = 15;

/// In place of a word in which some letter is ambiguous.
inline constexpr std::int32_t unclear = -1;

/// The number of the first string of this length, which is how many are shorter.
constexpr std::size_t first_of_length(std::size_t length) {
  return ((std::size_t{1} << (2 * length)) - 1) / 3;
}

/// A, C, G and T, and then the ambiguity codes other than N.
std::span<const Symbol> symbols();

/// Consecutive records of the data.
struct Batch {
  const Sequences& data;
  std::size_t first_record = 0;
  std::size_t first_row = 0;
  std::vector<Letter> letters = {};
  /// Where each record begins, and where the last ends.
  std::vector<std::size_t> offsets = {0};

  std::size_t size() const { return offsets.size() - 1; }
  std::span<const Letter> record(std::size_t k) const {
    return std::span(letters).subspan(offsets[k], offsets[k + 1] - offsets[k]);
  }
  std::vector<std::size_t> lengths() const;
  /// The word that ends at each letter, or `unclear`.
  std::vector<std::int32_t> words(std::size_t order) const;
};

/// Batches are long enough to keep the threads busy, and no longer unless one record is. Throws
/// InputError for data that are not DNA.
void for_each_batch(const Sequences& data, const std::function<void(const Batch&)>& visit);

}  // namespace markovkit::detail::dna
