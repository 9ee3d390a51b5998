#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "markovkit/description.hpp"

namespace markovkit::detail {

/// A section of a description, being filled.
class TextTable {
 public:
  using Row = Section::Row;

  /// The most rows that a report shows of one table.
  static constexpr std::size_t max_rows = 40;

  /// The first `labels` columns are aligned left.
  explicit TextTable(std::size_t labels) { section_.labels = labels; }

  void head(Row names) { section_.header = std::move(names); }
  void add(Row row) { section_.rows.push_back(std::move(row)); }
  void note(std::string text) { section_.notes.push_back(std::move(text)); }

  /// Adds `make_row(i)` for as many of `count` rows as are shown, and notes how many are not.
  template <class MakeRow>
  void add_many(std::size_t count, MakeRow make_row) {
    const std::size_t shown = count > max_rows ? max_rows / 2 : count;
    for (std::size_t i = 0; i < shown; ++i) add(make_row(i));
    note_left_out(count - shown);
  }

  Description titled(std::string_view title) const;

 private:
  void note_left_out(std::size_t rows);

  Section section_;
};

/// A section that is one sentence.
Description remark(std::string_view sentence);

/// The places of the `count` highest probabilities, highest first. Ties go to the first.
std::vector<std::size_t> likeliest(std::span<const double> probabilities, std::size_t count);

/// Four decimals, and more where those would pass it off as exactly zero or one.
std::string format_probability(double probability);
/// "1 row", "12,345 rows".
std::string count_of(std::size_t count, std::string_view noun);

}  // namespace markovkit::detail
