#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "io/table.hpp"
#include "report/line_writer.hpp"

/// Results that are written beside the table from which their data came. A null source is none.
namespace markovkit::detail {

/// Calls `visit(row)` for the rows of the sequences in the order that the file has them.
template <class Visit>
void for_each_row_of_file(const TableSource* source, std::size_t count, const Visit& visit) {
  std::vector<std::size_t> rows;
  if (source != nullptr && !source->order.empty()) {
    rows.assign(source->table.rows(), SIZE_MAX);
    for (std::size_t row = 0; row < count; ++row) rows[source->order[row]] = row;
    std::erase(rows, SIZE_MAX);
  }
  for (std::size_t i = 0; i < count; ++i) visit(rows.empty() ? i : rows[i]);
}

/// The CSV name of a new column, with as many of `prefix` as keep it from one that the table has.
inline std::string fresh_column(const TableSource* source, std::string name,
                                std::string_view prefix) {
  while (source != nullptr && std::ranges::count(source->table.names(), name) > 0)
    name.insert(0, prefix);
  return to_csv(name);
}

/// Writes a table's own cells, each with a comma after it, but not the columns that trailing
/// separators made.
class CarriedCells {
 public:
  explicit CarriedCells(const TableSource& source)
      : source_(source), count_(source.table.columns()) {
    while (count_ > 1 && is_blank(count_ - 1)) --count_;
  }

  void write_names(LineWriter& out) const {
    for (std::size_t i = 0; i < count_; ++i) out.write(to_csv(source_.table.names()[i]), ',');
  }

  void write_row(std::size_t row, LineWriter& out) const {
    for (std::size_t i = 0; i < count_; ++i)
      out.write(source_.table.at(source_.table_row(row), i), ',');
  }

 private:
  bool is_blank(std::size_t column) const {
    bool blank = source_.table.names()[column].empty();
    for (std::size_t row = 0; blank && row < source_.table.rows(); ++row)
      blank = source_.table.at(row, column).text.empty();
    return blank;
  }

  const TableSource& source_;
  std::size_t count_;
};

}  // namespace markovkit::detail
