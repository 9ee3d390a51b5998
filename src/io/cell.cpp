#include "io/cell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/unicode.hpp"

namespace markovkit::detail {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr std::array<std::string_view, 20> usual_missing = {
    "na",     "n/a",  "#n/a", "#na", "<na>", "n.a.", "n.a", "nan", "-nan",   "null",
    "(null)", "none", "\\n",  ".",   "..",   "?",    "-",   "--",  "\u2013", "\u2014"};

bool needs_formula_guard(std::string_view text) {
  // Text that looks guarded already is guarded again, so that reading can undo exactly one.
  while (text.starts_with('\'')) text.remove_prefix(1);
  // Spreadsheets in East Asian locales take the full-width signs too.
  if (text.size() > 3 && text[0] == '\xEF') {
    return std::ranges::any_of(std::array{"＝", "＋", "－", "＠"},
                               [&](const char* sign) { return text.starts_with(sign); });
  }
  if (text.size() < 2 || std::string_view("=+-@\t\r\n").find(text.front()) == nowhere) return false;
  if (text.front() != '+' && text.front() != '-') return true;
  const auto is_figure = [](char c) { return is_digit(c) || c == '.' || c == ',' || c == '%'; };
  return !std::ranges::all_of(text.substr(1), is_figure) && !parse_number(text);
}

bool needs_quotes(std::string_view text) {
  return text.starts_with(' ') || text.starts_with('#') || text.ends_with(' ') ||
         std::ranges::any_of(text, [](char c) {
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

std::string_view trimmed(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) return text;
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view blank : {" ", "\t", "\u00A0", "\u202F", "\u3000"}) {
      while (text.starts_with(blank)) text.remove_prefix(blank.size());
      while (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  std::string_view rest = text;
  while (!rest.empty() && text.size() - rest.size() < 48) {
    const std::string_view before = rest;
    const std::int32_t character = take_character(rest);
    const std::string_view bytes = before.substr(0, before.size() - rest.size());
    // A terminal would hide a control character, or obey it, and a message must be UTF-8.
    const bool shown = character >= ' ' && (character < 0x7F || character >= 0xA0);
    for (const char c : bytes)
      quoted += shown ? std::string(1, c) : fmt::format("\\x{:02X}", static_cast<unsigned char>(c));
  }
  return quoted + (rest.empty() ? "\"" : "...\"");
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

bool MissingValues::among_symbols(Cell cell) const {
  return cell.text.empty() || (spellings_ ? lists(cell.text) : cell.text == "NA" && !cell.quoted);
}

bool MissingValues::among_numbers(Cell cell) const {
  if (cell.text.empty()) return true;
  if (spellings_) return lists(cell.text);
  return std::ranges::find(usual_missing, lower_case(cell.text)) != usual_missing.end();
}

bool MissingValues::lists_number(double value) const {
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
