#include "io/text_reader.hpp"

#include <algorithm>

#include "core/choices.hpp"
#include "core/huge_pages.hpp"
#include "core/unicode.hpp"
#include "io/text_codes.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr Choices<TextUnit, 2> units = {"unit of text", {"characters", "words"}};

bool is_white_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\f');
}

/// The whole text, with line feeds for line ends.
std::string contents(InputFile& file) {
  std::string text = file.rest();
  std::size_t size = std::min(text.find('\r'), text.size());
  char before = 0;
  for (const char c : std::string_view(text).substr(size)) {
    if (c != '\n' || before != '\r') text[size++] = c == '\r' ? '\n' : c;
    before = c;
  }
  text.resize(size);
  return text;
}

/// The symbols so far, numbered as they were first met, and the row at which each line begins.
struct Tokens {
  /// `has_room` is as for TextCodes.
  void add_line(std::string_view line, TextUnit unit, bool has_room) {
    line_rows.push_back(codes.size());
    const char* const last = line.data() + line.size();
    for (const char *begin = line.data(), *end = begin; begin != last; begin = end) {
      if (unit == TextUnit::words) {
        begin = std::find_if_not(begin, last, [](char c) { return is_white_space(c); });
        if (begin == last) return;
        end = std::find_if(begin, last, [](char c) { return is_white_space(c); });
      } else {
        // Bytes of the form 10xxxxxx continue a character.
        for (++end; end != last && (*end & 0xC0) == 0x80;) ++end;
      }
      codes.push_back(known.of({begin, end}, has_room || begin - line.data() >= 8));
    }
  }

  TextCodes known;
  std::vector<std::int32_t> codes;
  std::vector<std::size_t> line_rows;
};

}  // namespace

Sequences read_text(InputFile& file, const TextFormat& format) {
  const std::string text = contents(file);
  const std::size_t valid = std::min(valid_utf8_size(text), text.find('\0'));
  Tokens tokens;
  if (format.unit == TextUnit::characters) reserve_large(tokens.codes, text.size());
  std::vector<std::size_t> lengths;
  std::vector<std::string> names;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    end = std::min(text.find('\n', begin), text.size() - 1) + 1;
    std::string_view line(&text[begin], end - begin);
    if (end > valid) fail("{}:{}: {}", file.name(), tokens.line_rows.size() + 1, not_utf8);
    if (format.lines && line.ends_with('\n')) line.remove_suffix(1);
    tokens.add_line(line, format.unit, begin >= 8);
    if (!format.lines || tokens.codes.size() == tokens.line_rows.back()) continue;
    lengths.push_back(tokens.codes.size() - tokens.line_rows.back());
    names.push_back(std::to_string(tokens.line_rows.size()));
  }
  if (tokens.codes.empty()) fail("{}: the file has no {}", file.name(), to_string(format.unit));
  std::vector<Symbol> distinct;
  for (const std::string_view token : tokens.known.texts())
    distinct.emplace_back(std::string(token));
  const Sequences sorted = Sequences::from_tokens(distinct);
  std::vector<std::int32_t> ranks(distinct.size());
  for (std::size_t k = 0; k < ranks.size(); ++k) ranks[k] = static_cast<std::int32_t>(sorted.at(k));
  for (std::int32_t& code : tokens.codes) code = ranks[code];
  const auto where = [name = file.name(), rows = std::move(tokens.line_rows)](std::size_t row,
                                                                              auto) {
    return fmt::format("{}:{}", name, std::ranges::upper_bound(rows, row) - rows.begin());
  };
  return Sequences(std::move(tokens.codes), lengths)
      .with_symbols_of(sorted)
      .with_sequence_names(std::move(names))
      .with_locator(where);
}

}  // namespace detail

std::string_view to_string(TextUnit unit) {
  return detail::units.name(unit);
}

TextUnit parse_text_unit(std::string_view name) {
  return detail::units.parse(name);
}

}  // namespace markovkit
