#include "io/cell.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace markovkit::detail {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr auto nowhere = std::string_view::npos;
constexpr std::array<std::string_view, 9> usual_missing = {"na",   "n/a",  "#n/a", "<na>", "nan",
                                                           "-nan", "null", "none", "."};

/// Removes the digits at the front, and says how many there were.
std::size_t take_digits(std::string_view& text) {
  const std::size_t count = std::min(text.find_first_not_of(digits), text.size());
  text.remove_prefix(count);
  return count;
}

bool take_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || characters.find(text.front()) == nowhere) return false;
  text.remove_prefix(1);
  return true;
}

bool needs_formula_guard(std::string_view text) {
  // Text that looks guarded already is guarded again, so that reading can undo exactly one.
  while (text.starts_with('\'')) text.remove_prefix(1);
  if (text.size() < 2 || std::string_view("=+-@\t\r").find(text.front()) == nowhere) return false;
  if (text.front() != '+' && text.front() != '-') return true;
  return text.find_first_not_of("0123456789.,%", 1) != nowhere && !parse_number(text);
}

bool needs_quotes(std::string_view text) {
  return text.starts_with(' ') || text.ends_with(' ') || std::ranges::any_of(text, [](char c) {
           return c == ',' || c == '"' || c == ';' || c == '\t' || c == '\r' || c == '\n';
         });
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

bool resembles_number(std::string_view text) {
  if (parse_number(text)) return true;
  // Beside the ASCII: the bytes of the euro, pound and yen signs, of the typographic minus, and of
  // the non-breaking spaces.
  constexpr std::string_view dressing =
      "0123456789.,%$'() \xE2\x82\xAC\xC2\xA3\xA5\x88\x92\xA0\x80\xAF";
  take_one_of(text, "+-");
  return text.find_first_of(digits) != nowhere && text.find_first_not_of(dressing) == nowhere;
}

bool resembles_date(std::string_view text) {
  const std::size_t first = take_digits(text);
  if (first == 4 && take_one_of(text, "-/QM")) return take_one_of(text, "0123456789QW");
  return first > 0 && take_one_of(text, "-/.") && take_digits(text) > 0 &&
         take_one_of(text, "-/.") && take_digits(text) >= 2;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string quote(std::string_view text) {
  std::size_t shown = std::min<std::size_t>(text.size(), 48);
  const auto continues_character = [](unsigned char c) { return (c & 0xC0U) == 0x80U; };
  while (shown < text.size() && continues_character(text[shown])) ++shown;
  return '"' + std::string(text.substr(0, shown)) + (shown < text.size() ? "...\"" : "\"");
}

MissingValues::MissingValues(std::optional<std::vector<std::string>> spellings)
    : spellings_(std::move(spellings)) {
  if (!spellings_) return;
  for (const std::string& spelling : *spellings_) {
    if (const auto value = parse_number(spelling)) sentinels_.push_back(*value);
  }
}

bool MissingValues::lists(std::string_view text) const {
  return spellings_ && std::ranges::find(*spellings_, text) != spellings_->end();
}

bool MissingValues::lists_empty() const {
  return lists("");
}

bool MissingValues::among_symbols(Cell cell) const {
  return cell.text.empty() || (spellings_ ? lists(cell.text) : cell.text == "NA" && !cell.quoted);
}

bool MissingValues::among_numbers(Cell cell) const {
  if (cell.text.empty()) return true;
  if (spellings_) return lists(cell.text);
  return std::ranges::find(usual_missing, lower_case(cell.text)) != usual_missing.end();
}

bool MissingValues::is_sentinel(double value) const {
  return std::ranges::find(sentinels_, value) != sentinels_.end();
}

void append_csv(Cell cell, std::string& out) {
  const bool quoted = needs_quotes(cell.text) || (cell.quoted && cell.text == "NA");
  if (quoted) out += '"';
  if (needs_formula_guard(cell.text)) out += '\'';
  if (!quoted) {
    out += cell.text;
    return;
  }
  for (const char c : cell.text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

std::string to_csv(std::string_view text) {
  std::string out;
  append_csv({text, true}, out);
  return out;
}

std::string_view without_formula_guard(std::string_view text) {
  return text.starts_with('\'') && needs_formula_guard(text) ? text.substr(1) : text;
}

}  // namespace markovkit::detail
