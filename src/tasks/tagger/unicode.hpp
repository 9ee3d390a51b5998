#pragma once

#include <string>
#include <string_view>

#include "core/unicode.hpp"

/// What the tagger needs to know of writing systems. All but the first take valid UTF-8.
namespace markovkit::detail::tagging {

inline bool is_well_formed(std::string_view text) {
  return is_ascii(text) || valid_utf8_size(text) == text.size();
}
/// The word in Unicode's normal form C. It points into `word` or `room`.
std::string_view composed(std::string_view word, std::string& room);
bool is_capitalized(std::string_view word);
/// Appends the text with an ASCII space for each byte of any other kind of space.
void append_with_plain_spaces(std::string_view text, std::string& out);

/// A word as the guesser reads it.
struct Spelling {
  void set(std::string_view word);

  /// Its code points, with letters in lower case and every digit a zero.
  std::u32string characters;
  /// A mark for each run of one kind of character: "Xx-d" for "Covid-19". A capital that stands
  /// alone and a run of capitals differ, and other signs stand for themselves.
  std::u32string shape;
};

}  // namespace markovkit::detail::tagging
