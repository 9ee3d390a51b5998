#include "tasks/tagger/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>

namespace markovkit::detail::tagging {
namespace {

/// The mark of a character in a shape, or 0 for a combining mark, which takes its base's.
char32_t kind_of(utf8proc_int32_t point) {
  if (point >= 'a' && point <= 'z') return U'x';
  switch (utf8proc_category(point)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LT:
      return U'X';
    case UTF8PROC_CATEGORY_LL:
      return U'x';
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_LM:
      // Japanese writes endings in hiragana and loan words in katakana.
      if (point >= 0x3040 && point < 0x3100) return point < 0x30A0 ? U'h' : U'k';
      return U'o';
    case UTF8PROC_CATEGORY_ND:
      return U'd';
    case UTF8PROC_CATEGORY_SO:
      return U's';
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ME:
    case UTF8PROC_CATEGORY_CF:
      return 0;
    default:
      return static_cast<char32_t>(point);
  }
}

}  // namespace

std::string_view composed(std::string_view word, std::string& room) {
  return is_ascii(word) ? word : std::string_view(room = detail::composed(word));
}

bool is_capitalized(std::string_view word) {
  return kind_of(take_character(word)) == U'X';
}

void append_with_plain_spaces(std::string_view text, std::string& out) {
  out += text;
  if (is_ascii(text)) return;
  while (!text.empty()) {
    const std::size_t left = text.size();
    if (utf8proc_category(take_character(text)) == UTF8PROC_CATEGORY_ZS)
      std::fill_n(&out[out.size() - left], left - text.size(), ' ');
  }
}

void Spelling::set(std::string_view word) {
  characters.clear();
  shape.clear();
  while (!word.empty()) {
    const utf8proc_int32_t point = take_character(word);
    const char32_t kind = kind_of(point);
    characters +=
        kind == U'd' ? U'0' : static_cast<char32_t>(kind == U'X' ? utf8proc_tolower(point) : point);
    if (kind == 0) continue;
    if (kind == U'X' && (shape.ends_with(U'X') || shape.ends_with(U'Y'))) {
      shape.back() = U'Y';
    } else if (!shape.ends_with(kind)) {
      shape += kind;
    }
  }
  if (shape.empty()) shape.push_back(U'm');
}

}  // namespace markovkit::detail::tagging
