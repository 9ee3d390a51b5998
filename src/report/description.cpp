#include "markovkit/description.hpp"

#include <algorithm>
#include <iterator>

#include "core/unicode.hpp"

namespace markovkit {
namespace {

/// A name must not break its line.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return text;
}

void append_table(const Section& section, std::string& text) {
  std::vector<Section::Row> rows = section.rows;
  if (!section.header.empty()) rows.insert(rows.begin(), section.header);
  std::vector<std::size_t> widths;
  for (Section::Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()), 1);
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = on_one_line(std::move(row[i]));
      widths[i] = std::max(widths[i], detail::display_width(row[i]));
    }
  }
  for (const Section::Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - detail::display_width(row[i]), ' ');
      const bool left = i < section.labels;
      text.append("  ").append(left ? row[i] : padding).append(left ? padding : row[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
}

}  // namespace

std::string Description::text() const {
  std::string text;
  for (const Section& section : sections) {
    text.append(text.empty() ? "" : "\n").append(on_one_line(section.title)).append("\n");
    append_table(section, text);
    for (const std::string& note : section.notes)
      text.append("  ").append(on_one_line(note)).append("\n");
  }
  return text;
}

Description operator+(Description first, Description second) {
  std::ranges::move(second.sections, std::back_inserter(first.sections));
  return first;
}

}  // namespace markovkit
