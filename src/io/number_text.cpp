#include "io/number_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>

#include "io/cell.hpp"

namespace markovkit::detail {
namespace {

constexpr std::string_view typographic_minus = "\u2212";
constexpr std::array<std::string_view, 6> number_units = {"%", "$", "€", "£", "¥", "₹"};
constexpr std::array<std::string_view, 6> group_marks = {" ",      "'",      "\u00A0",
                                                         "\u202F", "\u2009", "\u2019"};

bool take_front(std::string_view& text, std::string_view front) {
  // Byte by byte, since a call of memcmp costs more than these few bytes.
  if (std::ranges::mismatch(front, text).in1 != front.end()) return false;
  text.remove_prefix(front.size());
  return true;
}

/// The number as `from_chars` reads it. No number that people dress up is longer.
class PlainDigits {
 public:
  void add(std::string_view text) {
    for (const char c : text) {
      if (size_ < characters_.size()) characters_[size_] = c;
      ++size_;
    }
  }
  std::size_t take_digits(std::string_view& text) {
    std::size_t count = 0;
    while (count < text.size() && is_digit(text[count])) ++count;
    add(text.substr(0, count));
    text.remove_prefix(count);
    return count;
  }
  std::optional<double> value() const {
    if (size_ > characters_.size()) return {};
    const std::string_view text(characters_.data(), size_);
    double quick = 0;
    return parse_short_number(RoomyCopy(text), '.', '\0', quick) ? quick : parse_number(text);
  }

 private:
  std::array<char, 96> characters_;
  std::size_t size_ = 0;
};

/// Takes the groups that follow a first one of `size` digits. Returns false if they are ill made.
bool take_groups(std::string_view& text, char decimal, std::size_t size, PlainDigits& plain) {
  std::string_view mark = decimal == '.' ? "," : ".";
  if (text[0] != mark[0]) {
    const auto* other = std::ranges::find_if(
        group_marks, [&](std::string_view each) { return text.starts_with(each); });
    if (other == group_marks.end()) return true;
    mark = *other;
  }
  if (size == 0 || size > 3 || *(text.data() - size) == '0') return false;
  while (take_front(text, mark)) {
    size = plain.take_digits(text);
    if (size != 2 && size != 3) return false;
  }
  return size == 3;
}

/// Removes the brackets, sign and unit. Returns whether the number is negative.
bool undress(std::string_view& text, WrittenNumber& number) {
  const auto take_unit = [&] {
    for (const std::string_view unit : number_units) {
      if (!number.unit.empty() || text.empty() || (is_digit(text.front()) && is_digit(text.back())))
        return;
      if (text.ends_with(unit)) {
        text.remove_suffix(unit.size());
      } else if (!take_front(text, unit)) {
        continue;
      }
      number.unit = unit;
      text = trimmed(text);
    }
  };
  take_unit();
  number.bracketed = text.size() > 2 && text.front() == '(' && text.back() == ')';
  if (number.bracketed) text = text.substr(1, text.size() - 2);
  const bool negative =
      number.bracketed || take_front(text, "-") || take_front(text, typographic_minus);
  if (!negative) take_front(text, "+");
  take_unit();
  return negative;
}

}  // namespace

std::optional<WrittenNumber> parse_written_number(std::string_view text, char decimal) {
  WrittenNumber number;
  PlainDigits plain;
  text = trimmed(text);
  if (undress(text, number)) plain.add("-");
  std::size_t digits = plain.take_digits(text);
  if (!text.empty() && text[0] != decimal && !take_groups(text, decimal, digits, plain)) return {};
  if (take_front(text, {&decimal, 1})) {
    plain.add(".");
    digits += plain.take_digits(text);
  }
  if (digits == 0 || (!text.empty() && text[0] != 'e' && text[0] != 'E')) return {};
  plain.add(text);
  if (number.unit == "%" && text.empty()) plain.add("e-2");
  const std::optional<double> value = plain.value();
  if (!value) return {};
  number.value = number.unit == "%" && !text.empty() ? *value / 100 : *value;
  return number;
}

bool resembles_number(std::string_view text) {
  if (parse_number(text)) return true;
  WrittenNumber number;
  text = trimmed(text);
  undress(text, number);
  if (text.empty() || (!is_digit(text[0]) && text[0] != '.' && text[0] != ',')) return false;
  if (parse_written_number(text, ',') || parse_written_number(text, '.')) return true;
  return text.find_first_of("0123456789") != std::string_view::npos &&
         text.find_first_not_of("0123456789.,' ") == std::string_view::npos;
}

}  // namespace markovkit::detail
