#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What the text of one cell of a table means, and how text is written so that it reads back.
namespace markovkit::detail {

struct Cell {
  std::string_view text;
  bool quoted = false;
};

/// The value of a cell that is a finite number and nothing else.
std::optional<double> parse_number(std::string_view text);
/// Whether the text is a number as some locale or spreadsheet formats it: "1,5", "12%", "$1 200".
bool resembles_number(std::string_view text);
/// Whether the text begins like 2024-01-31, 31/1/2024, 2024-01 or 2024Q1.
bool resembles_date(std::string_view text);

std::string lower_case(std::string_view text);
/// The text in quotes for a message, cut short if it is long.
std::string quote(std::string_view text);

/// The spellings of a missing value.
class MissingValues {
 public:
  /// Without `spellings`, the usual ones.
  explicit MissingValues(std::optional<std::vector<std::string>> spellings);

  bool among_symbols(Cell cell) const;
  /// For a cell that is not a number.
  bool among_numbers(Cell cell) const;
  /// Whether a number such as -999 has been declared to stand for a missing value.
  bool is_sentinel(double value) const;
  /// Whether the user said that nothing at all is a missing value.
  bool lists_empty() const;

 private:
  bool lists(std::string_view text) const;

  std::optional<std::vector<std::string>> spellings_;
  std::vector<double> sentinels_;
};

/// Appends the cell in CSV syntax. Text that a spreadsheet would run as a formula gets an
/// apostrophe in front, and an NA keeps its quotes.
void append_csv(Cell cell, std::string& out);
/// The same for text that is not missing, whatever it says.
std::string to_csv(std::string_view text);
/// The text without the apostrophe that `append_csv` would have added.
std::string_view without_formula_guard(std::string_view text);

}  // namespace markovkit::detail
