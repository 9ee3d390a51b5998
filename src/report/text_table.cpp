#include "report/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace markovkit::detail {

void TextTable::note_left_out(std::size_t rows) {
  if (rows > 0) note("... and " + count_of(rows, "more row"));
}

Description TextTable::titled(std::string_view title) const {
  Description description;
  description.sections.emplace_back(section_).title = title;
  return description;
}

Description remark(std::string_view sentence) {
  return TextTable(0).titled(sentence);
}

std::vector<std::size_t> likeliest(std::span<const double> probabilities, std::size_t count) {
  std::vector<std::size_t> places(probabilities.size());
  std::iota(places.begin(), places.end(), 0);
  const auto shown = static_cast<std::ptrdiff_t>(std::min(count, places.size()));
  std::ranges::partial_sort(places, places.begin() + shown, {},
                            [&](std::size_t k) { return std::pair(-probabilities[k], k); });
  places.resize(shown);
  return places;
}

std::string format_probability(double probability) {
  if (probability == 0 || probability == 1) return probability == 0 ? "0" : "1";
  if (probability < 1e-3) return fmt::format("{:.1e}", probability);
  const int nines = probability < 1 ? static_cast<int>(-std::log10(1 - probability)) : 0;
  return fmt::format("{:.{}f}", probability, nines >= 4 && nines < 8 ? nines + 2 : 4);
}

std::string count_of(std::size_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

}  // namespace markovkit::detail
