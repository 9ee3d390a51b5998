#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "io/eight_bytes.hpp"

/// Numbers as spreadsheets and locales write them: "1.234,5", "12%", "-$1 200", "(3.5)".
namespace markovkit::detail {

struct WrittenNumber {
  /// A percentage is a hundredth of its digits, rounded once.
  double value = 0;
  /// "%", a currency's sign, or nothing.
  std::string_view unit = {};
  /// Whether brackets made it negative.
  bool bracketed = false;
};

/// `decimal` is a point or a comma. Digits may be grouped by the other, by spaces or by
/// apostrophes, in threes or in the Indian way.
std::optional<WrittenNumber> parse_written_number(std::string_view text, char decimal);

namespace short_number {

inline constexpr std::size_t longest = 15;
inline constexpr auto powers = [] {
  std::array<double, longest + 1> all = {1};
  for (std::size_t k = 1; k < all.size(); ++k) all[k] = 10 * all[k - 1];
  return all;
}();

/// The eight bytes before `end`, with each digit as its value.
inline std::uint64_t figures_before(const char* end) {
  return eight_before(end) ^ eight_times('0');
}

/// The top bit of each byte that is no digit's value.
inline std::uint64_t non_digits(std::uint64_t figures) {
  return (((figures & eight_times(0x7F)) + eight_times(0x80 - 10)) | figures) & eight_times(0x80);
}

/// Joins neighbours into numbers of two digits, then four, then eight.
inline double value_of(std::uint64_t figures) {
  figures = (10 * figures + (figures >> 8U)) & 0x00FF00FF00FF00FFU;
  figures = (100 * figures + (figures >> 16U)) & 0x0000FFFF0000FFFFU;
  return static_cast<std::int32_t>(10000 * figures + (figures >> 32U));
}

/// For one to eight bytes, of which all are digits but perhaps a decimal mark after the first.
inline bool parse_one_word(const char* end, std::size_t size, char decimal, double& value) {
  const std::uint64_t figures = top_bytes(figures_before(end), size);
  const std::uint64_t mark = non_digits(figures);
  if (mark == 0) return value = value_of(figures), true;
  const auto decimals = static_cast<std::size_t>(7 - std::countr_zero(mark) / 8);
  if ((mark & (mark - 1)) != 0 || *(end - decimals - 1) != decimal || decimals + 1 == size)
    return false;
  const std::uint64_t whole = figures & ((mark >> 7U) - 1);
  value = value_of(top_bytes(figures, decimals) | whole << 8U) / powers[decimals];
  return true;
}

/// For any other, from its end, a run of digits at a time.
inline bool parse_runs(const char* first, const char* end, char decimal, char group,
                       double& value) {
  std::size_t count = 0;
  value = 0;
  const auto take_up_to_eight = [&] {
    const std::uint64_t figures = figures_before(end);
    const auto run = std::min<std::size_t>(std::countl_zero(non_digits(figures)) / 8, end - first);
    value += value_of(top_bytes(figures, run)) * powers[count];
    count += run;
    end -= run;
    return run;
  };
  const auto take_run = [&] {
    const std::size_t run = take_up_to_eight();
    return run == 8 ? run + take_up_to_eight() : run;
  };
  const auto take_mark = [&](char mark) {
    if (end - first <= 1 || end[-1] != mark) return false;
    --end;
    return true;
  };
  std::size_t run = take_run();
  const std::size_t decimals = take_mark(decimal) ? std::exchange(run, take_run()) : 0;
  if (end != first) {
    while (run == 3 && take_mark(group)) run = take_run();
    if (end != first || run > 3 || *first == '0') return false;
  }
  value /= powers[decimals];
  return run > 0;
}

}  // namespace short_number

/// The quick way for a sign and up to 15 digits, with the `decimal` mark among them or not, and
/// with `group` between their thousands or not. Either mark may be NUL, for none. The digits and
/// their power of ten are exact as doubles, so one division rounds correctly.
inline bool parse_short_number(TextWithRoom cell, char decimal, char group, double& value) {
  const std::string_view text = cell.text;
  if (text.empty() || text.size() > short_number::longest) return false;
  const std::uint64_t negative = text[0] == '-' ? 1 : 0;
  const std::size_t size = text.size() - negative;
  const char* const end = text.data() + text.size();
  const bool read = (size - 1 < 8 && short_number::parse_one_word(end, size, decimal, value)) ||
                    short_number::parse_runs(end - size, end, decimal, group, value);
  value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | negative << 63U);
  return read;
}

/// Whether the text is made of what such numbers are made of, even if it is not a valid one.
bool resembles_number(std::string_view text);

}  // namespace markovkit::detail
