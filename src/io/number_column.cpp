#include "io/number_column.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/huge_pages.hpp"
#include "core/numbers.hpp"
#include "core/unicode.hpp"
#include "io/dates.hpp"
#include "io/number_text.hpp"
#include "io/row_scanner.hpp"

namespace markovkit::detail {
namespace {

/// How many rows of the other columns are asked for the decimal mark.
constexpr std::size_t witness_rows = 2000;

std::string_view mark_name(char mark) {
  return mark == '.' ? "point" : "comma";
}

/// What the cells of a column say about its decimal mark.
struct MarkEvidence {
  MarkEvidence(const Table& table, std::size_t column, std::size_t rows) {
    for (std::size_t at = 0; at < rows && !mark; ++at) {
      const std::string_view text = table.at(at, column).text;
      if (std::ranges::none_of(text, [](char c) { return c == '.' || c == ','; })) {
        unmarked = unmarked || (!text.empty() && is_digit(text.back()));
        continue;
      }
      const bool point = parse_number(text) || parse_written_number(text, '.');
      const bool comma = parse_written_number(text, ',').has_value();
      if (point != comma) {
        mark = point ? '.' : ',';
        row = at;
      } else if (point && !doubtful) {
        doubtful = at;
      }
    }
  }

  /// The mark of the first cell that can be read one way only, and its row.
  std::optional<char> mark;
  std::size_t row = 0;
  /// Before that, the first cell like 1,234, and whether any number has no mark at all.
  std::optional<std::size_t> doubtful;
  bool unmarked = false;
};

class NumberColumn {
 public:
  NumberColumn(const ColumnReading& reading, std::size_t column, const NumberColumnOptions& options)
      : reading_(reading),
        table_(reading.source.table),
        column_(column),
        options_(options),
        decimal_(reading.options.format.decimal.value_or(unsettled)),
        dresses_quickly_(!reading.options.keep_text && !lists_marks(reading.options)) {
    choose_quick_way();
  }

  double read(std::size_t row) {
    const std::string_view text = table_.at(row, column_).text;
    double value = 0;
    if (quick_ && (row >= first_row_with_room ? parse_short_number({text}, decimal_, group_, value)
                                              : parse_short_copy(text, value))) {
      return bare(value);
    }
    return text == last_gap_ ? missing : read_slowly(row);
  }

 private:
  /// The decimal mark while there have been whole numbers only.
  static constexpr char unsettled = '\0';

  /// Whether a spelling of a missing value could pass for a number with a comma or with groups.
  static bool lists_marks(const ReadOptions& options) {
    return options.missing && std::ranges::any_of(*options.missing, [](const std::string& text) {
             return text.find_first_of(".,") != std::string::npos && resembles_number(text);
           });
  }

  void choose_quick_way() {
    quick_ = !percentages_ && (decimal_ != ',' || dresses_quickly_);
    if (dresses_quickly_ && decimal_ != unsettled) group_ = decimal_ == '.' ? ',' : '.';
  }

  [[gnu::noinline]] bool parse_short_copy(std::string_view text, double& value) const {
    return parse_short_number(RoomyCopy(text), decimal_, group_, value);
  }

  double bare(double value) {
    if (reading_.missing.is_sentinel(value)) return missing;
    if (!bare_) bare_ = value != 0;
    return value;
  }

  [[gnu::noinline]] double read_slowly(std::size_t row) {
    if (decimal_ == unsettled) decimal_ = find_decimal();
    const Cell cell = table_.at(row, column_);
    const std::optional<double> plain =
        decimal_ == '.' && !percentages_ ? parse_number(cell.text) : std::nullopt;
    const double value = plain ? bare(*plain) : read_written(row, cell);
    if (std::isnan(value)) last_gap_ = cell.text;
    choose_quick_way();
    return value;
  }

  void warn(std::size_t row, std::string_view text) const {
    reading_.warnings.push_back(fmt::format("{}: {} {}", table_.where(row, column_),
                                            quote(table_.at(row, column_).text), text));
  }
  [[noreturn]] void refuse(std::size_t row, std::string_view text) const {
    fail("{}: {} {}", table_.where(row, column_), quote(table_.at(row, column_).text), text);
  }

  char find_decimal() {
    const MarkEvidence own(table_, column_, table_.rows());
    if (own.mark) {
      witness_ = own.row;
      reading_.source.format.decimal = own.mark;
      return *own.mark;
    }
    if (!own.doubtful) return '.';
    const char mark = settle_doubt(own);
    reading_.source.format.decimal = mark;
    return mark;
  }

  /// Every cell with a mark has three digits after it.
  char settle_doubt(const MarkEvidence& own) const {
    const Cell cell = table_.at(*own.doubtful, column_);
    const char mark = cell.text[cell.text.find_first_of(".,")];
    const char separator = table_.layout().separator;
    if (mark == '.' && separator == ',') return '.';
    for (std::size_t other = 0; other < table_.columns(); ++other) {
      const MarkEvidence witness(table_, other, std::min(table_.rows(), witness_rows));
      if (witness.mark) return *witness.mark;
    }
    if (mark == '.' && separator != ';') return '.';
    if (separator == ',' || (separator == RowScanner::no_separator && cell.quoted)) {
      if (!own.unmarked)
        warn(*own.doubtful,
             "is read as thousands; if the comma is the decimal mark, pass --decimal ,");
      return '.';
    }
    const bool decimals = separator == ';' && !own.unmarked;
    if (!decimals)
      refuse(*own.doubtful,
             "could be a fraction or thousands; give the decimal mark with --decimal . or "
             "--decimal ,");
    warn(*own.doubtful,
         fmt::format("is read as a fraction; if the {} groups thousands, pass --decimal {}",
                     mark_name(mark), mark == '.' ? ',' : '.'));
    return mark;
  }

  double read_written(std::size_t row, Cell cell) {
    const std::optional<WrittenNumber> number = parse_written_number(cell.text, decimal_);
    if (!number) return read_absent(row, {trimmed(cell.text), cell.quoted});
    if (reading_.missing.is_sentinel(number->value) || reading_.missing.lists(cell.text))
      return missing;
    check_unit(row, *number);
    if (number->bracketed && !std::exchange(told_brackets_, true)) warn(row, "is read as negative");
    if (reading_.options.keep_text && parse_number(cell.text) != number->value)
      reading_.dressed.push_back({row, column_, number->value});
    return number->value;
  }

  /// Beside percentages, 12 could be 12% or 1200%.
  void check_unit(std::size_t row, const WrittenNumber& number) {
    if (number.unit.empty()) bare_ = bare_ || number.value != 0;
    if (unit_.empty() && !number.unit.empty()) {
      unit_ = number.unit;
      percentages_ = unit_ == "%";
      if (percentages_ && !bare_)
        warn(row, fmt::format("is read as {}, as a spreadsheet does", number.value));
    }
    if ((percentages_ && bare_) || (!number.unit.empty() && number.unit != unit_))
      refuse(row, "is not in the unit of the numbers above it; write the whole column in one");
  }

  double read_absent(std::size_t row, Cell cell) {
    if (options_.logs && lower_case(cell.text) == "-inf") return -infinity;
    if (!reading_.missing.among_numbers(cell)) explain(row, cell.text);
    if (cell.text == "-" && !reading_.missing.lists("-") && !std::exchange(told_dashes_, true))
      warn(row, "is read as a missing value; if it stands for zero, write 0");
    return missing;
  }

  [[noreturn]] void explain(std::size_t row, std::string_view text) const {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (end == text.data() + text.size() && error == std::errc::result_out_of_range)
      refuse(row, "is out of the range of double precision");
    if (lower_case(text).find("inf") <= 1)
      refuse(row, "is infinite; if it marks a missing value, list it in --missing");
    const char other = decimal_ == '.' ? ',' : '.';
    if (parse_written_number(text, other)) {
      refuse(row, fmt::format("has a decimal {}, but {} a decimal {}", mark_name(other),
                              witness_ ? fmt::format("line {} has", table_.line(*witness_))
                                       : "the table is read with",
                              mark_name(decimal_)));
    }
    if (resembles_date(text)) refuse(row, "is a date, not a number");
    if (resembles_number(text))
      refuse(row, "is not a number: its digits are not grouped in thousands");
    if (text.size() > 1 && text.ends_with('-') && resembles_number(text.substr(0, text.size() - 1)))
      refuse(row, "is not a number; put the minus sign in front");
    if (text.starts_with("\xEF") && resembles_number(folded(text)))
      refuse(row, "is in full-width digits; type it in ordinary ones");
    if (row == 0 && table_.has_header() && table_.rows() > 1 && !text.starts_with('#')) {
      refuse(row,
             fmt::format(
                 "is not a number; remove a row of units, pass --skip {} if this is the header, "
                 "or list it in --missing{}",
                 table_.line(0) - 1, options_.advice));
    }
    refuse(row, fmt::format("is not a number; if it marks a missing value, list it in --missing{}",
                            options_.advice));
  }

  const ColumnReading& reading_;
  const Table& table_;
  std::size_t column_;
  const NumberColumnOptions& options_;
  char decimal_;
  /// Whether a short number needs nothing but its digits read, and whether that holds of one with
  /// a decimal comma or groups.
  bool quick_ = false;
  bool dresses_quickly_;
  char group_ = '\0';
  /// The latest cell that was a missing value.
  std::string_view last_gap_;
  bool percentages_ = false;
  /// The row that showed the decimal mark.
  std::optional<std::size_t> witness_;
  std::string_view unit_;
  /// Whether a number other than zero has had no unit.
  bool bare_ = false;
  bool told_brackets_ = false;
  bool told_dashes_ = false;
};

}  // namespace

std::vector<double> read_number_columns(const ColumnReading& reading,
                                        std::span<const std::size_t> columns,
                                        const NumberColumnOptions& options) {
  std::vector<NumberColumn> readers;
  readers.reserve(columns.size());
  for (const std::size_t column : columns) readers.emplace_back(reading, column, options);
  // The file's own order is the quick one, and the rows that the source leaves out are blank.
  const std::size_t rows = reading.source.table.rows();
  const auto& poll = reading.options.control.poll;
  std::vector<double> values;
  reserve_large(values, rows * columns.size());
  for (std::size_t row = 0; row < rows; ++row) {
    if (row % 16384 == 0 && poll) poll(static_cast<double>(row) / static_cast<double>(rows));
    for (NumberColumn& reader : readers) values.push_back(reader.read(row));
  }
  if (reading.source.order.empty()) return values;
  std::vector<double> ordered;
  reserve_large(ordered, reading.source.rows() * columns.size());
  for (const std::size_t row : reading.source.order) {
    for (std::size_t k = 0; k < columns.size(); ++k)
      ordered.push_back(values[row * columns.size() + k]);
  }
  return ordered;
}

void write_plainly(std::span<const DressedCell> cells, Table& table) {
  for (const auto& [row, column, value] : cells)
    table.replace(row, column, fmt::format("{}", value));
}

}  // namespace markovkit::detail
