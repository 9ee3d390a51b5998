#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace markovkit::detail {

/// Cells in aligned columns: labels to the left, numbers to the right.
class TextTable {
 public:
  using Row = std::vector<std::string>;

  /// The most rows that a report shows of one table.
  static constexpr std::size_t max_rows = 40;

  /// The first `labels` columns are aligned left.
  explicit TextTable(std::size_t labels) : labels_(labels) {}

  void add(Row row);
  /// Adds `make_row(i)` for as many of `count` rows as are shown, and notes how many are not.
  template <class MakeRow>
  void add_many(std::size_t count, MakeRow make_row) {
    const std::size_t shown = count > max_rows ? max_rows / 2 : count;
    for (std::size_t i = 0; i < shown; ++i) add(make_row(i));
    left_out_ += count - shown;
  }

  /// The title on a line of its own, and the rows indented under it.
  std::string render(std::string_view title) const;

 private:
  std::size_t labels_;
  std::size_t left_out_ = 0;
  std::vector<Row> rows_;
};

/// Four decimals, and more where those would pass it off as exactly zero or one.
std::string format_probability(double probability);
/// "1 row", "12,345 rows".
std::string count_of(std::size_t count, std::string_view noun);

}  // namespace markovkit::detail
