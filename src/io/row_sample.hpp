#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/dates.hpp"
#include "io/number_text.hpp"
#include "io/row_scanner.hpp"
#include "io/table_layout.hpp"

/// The evidence from which a table's layout is settled.
namespace markovkit::detail::sniffing {

/// How much of a file is looked at.
inline constexpr std::size_t sampled_rows = 200;
inline constexpr std::size_t sampled_bytes = std::size_t{1} << 20U;

inline bool is_value(Cell cell) {
  return resembles_number(cell.text) || resembles_date(cell.text);
}

inline bool is_word(Cell cell) {
  return !cell.text.empty() && !is_value(cell);
}

struct SampledRow {
  std::size_t line = 0;
  std::string_view text;
  std::vector<Cell> cells = {};
  bool after_blank = false;
  bool faulty = false;

  /// Without the cells that trailing separators make.
  std::size_t width() const {
    std::size_t count = cells.size();
    while (count > 0 && cells[count - 1].text.empty()) --count;
    return count;
  }
  std::size_t filled() const {
    return std::ranges::count_if(cells, [](Cell cell) { return !cell.text.empty(); });
  }
};

/// The first rows of a text as one separator cuts them, without blank lines and comments.
struct RowSample {
  RowSample(const std::string& text, const TableLayout& layout, char cut_at) : separator(cut_at) {
    RowScanner scanner(text, separator);
    while (!scanner.done() && scanner.line() < layout.skipped) scanner.skip_line();
    const std::size_t limit = scanner.offset() + sampled_bytes;
    bool blank = false;
    while (!scanner.done() && rows.size() < sampled_rows &&
           (scanner.offset() < limit || rows.size() < 3)) {
      SampledRow row = {scanner.line(), scanner.peek_line(), {}, blank};
      const bool marked = layout.kind_of(row.text) != TableLayout::Line::row;
      // A line with a quote out of place is taken alone, as it may be a title.
      RowScanner ahead = scanner;
      row.cells.reserve(rows.empty() ? 1 : rows.back().cells.size());
      if (!marked) ahead.read_row([&](Cell cell) { row.cells.push_back(cell); });
      row.faulty = ahead.fault() != RowScanner::Fault::none;
      if (marked || row.faulty)
        scanner.skip_line();
      else
        scanner = ahead;
      if (marked && rows.empty()) last_comment = row;
      if (marked) continue;
      blank = row.filled() == 0;
      if (!blank) rows.push_back(std::move(row));
    }
    end = scanner.offset();
    measure();
  }

  /// Finds the commonest number of cells, of equals the latest, and its longest run.
  void measure() {
    std::map<std::size_t, std::size_t> counts;
    for (const SampledRow& row : rows) {
      if (!row.faulty && ++counts[row.cells.size()] >= counts[cells]) cells = row.cells.size();
    }
    std::size_t length = 0;
    for (const SampledRow& row : rows) {
      length = fits(row) ? length + 1 : 0;
      run = std::max(run, length);
    }
    for (std::size_t at = rows.size() / 2; at < rows.size(); ++at) {
      if (fits(rows[at])) body.push_back(at);
    }
  }

  /// Whether the separator does more than end lines.
  bool parts() const {
    return std::ranges::any_of(rows, [](const SampledRow& row) { return row.width() > 1; });
  }

  bool fits(const SampledRow& row) const { return !row.faulty && row.cells.size() == cells; }

  /// Whether a column of the later rows is mostly numbers or dates.
  bool holds_values(std::size_t column) const {
    std::ptrdiff_t lead = 0;
    const MissingValues usual({});
    for (const std::size_t at : body) {
      const Cell cell = rows[at].cells[column];
      lead += is_value(cell) ? 1 : usual.among_numbers(cell) ? 0 : -1;
    }
    return lead > 0;
  }

  std::vector<std::size_t> value_columns() const {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < cells; ++column) {
      if (holds_values(column)) columns.push_back(column);
    }
    return columns;
  }

  char separator;
  /// The bytes of the text that were looked at.
  std::size_t end = 0;
  std::vector<SampledRow> rows;
  std::optional<SampledRow> last_comment;
  std::size_t cells = 1;
  std::size_t run = 0;
  /// The rows of the second half that have the commonest number of cells.
  std::vector<std::size_t> body;
};

}  // namespace markovkit::detail::sniffing
