#include "io/time_order.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "io/columns.hpp"
#include "io/dates.hpp"
#include "markovkit/frames.hpp"

namespace markovkit::detail {
namespace {

/// How the times of one sequence step from row to row. Rows without one are passed over.
struct Steps {
  explicit Steps(std::span<const double> times) {
    double before = missing;
    for (std::size_t row = 0; row < times.size(); ++row) {
      if (std::isnan(times[row])) continue;
      forward += times[row] > before ? 1 : 0;
      level += times[row] == before ? 1 : 0;
      if (times[row] < before && back++ == 0) first_back = row;
      before = times[row];
    }
  }

  bool mostly_back() const { return back > 2 * forward; }

  std::size_t forward = 0, level = 0, back = 0;
  std::size_t first_back = 0;
};

class TimeOrder {
 public:
  TimeOrder(TableSource& source, std::span<const std::size_t> lengths,
            std::vector<std::string>& warnings)
      : source_(source), column_(*source.label), lengths_(lengths), warnings_(warnings) {}

  void settle() {
    const bool dates = holds_dates(source_.table, column_);
    if (!dates && !named_as_time(source_.table.names()[column_])) return;
    if (sorted_as_text()) return;
    // Months, days and hours start again, so among numbers only years and the like tell the order.
    const bool certain = dates || named_as_date(source_.table.names()[column_]);
    const std::vector<double> times = dates ? read_dates() : read_numbers();
    std::size_t first = 0;
    for (const std::size_t length : lengths_) {
      const auto steps = Steps(std::span(&times[first], length));
      if (certain && steps.back > 0) settle_sequence(steps, first, length, dates);
      if (!certain && steps.back >= 8 && steps.forward == 0)
        warn(first + steps.first_back,
             "the rows are modelled in this order, though the column counts down");
      first += length;
    }
  }

 private:
  std::string_view label(std::size_t row) const {
    return source_.table.at(source_.table_row(row), column_).text;
  }

  std::string about(std::size_t row) const {
    return fmt::format("{}: {} follows {}", source_.table.where(source_.table_row(row), column_),
                       quote(label(row)), quote(label(row - 1)));
  }

  void warn(std::size_t row, std::string_view text) {
    if (!std::exchange(warned_, true)) warnings_.push_back(fmt::format("{}; {}", about(row), text));
  }

  /// The quick way for what is written from the largest unit down, in figures of one width.
  bool sorted_as_text() const {
    const std::string_view start = label(0);
    if (start.size() < 4 || !std::ranges::all_of(start.substr(0, 4), is_digit)) return false;
    std::size_t row = 0;
    for (const std::size_t length : lengths_) {
      const std::size_t end = row + length;
      for (std::string_view before = label(row++); row < end; ++row) {
        const std::string_view text = label(row);
        if (text.size() != before.size() || text < before) return false;
        before = text;
      }
    }
    return true;
  }

  std::vector<double> read_numbers() const {
    std::vector<double> times(source_.rows());
    for (std::size_t row = 0; row < times.size(); ++row)
      times[row] = parse_number(label(row)).value_or(missing);
    return times;
  }

  /// Of two readings, the one that keeps to a direction is right, if only one does.
  std::vector<double> read_dates() {
    ColumnDates dates(source_, column_);
    if (dates.order) source_.format.dates = dates.order;
    if (dates.other_days.empty()) return std::move(dates.days);
    std::size_t turns = 0, other_turns = 0, first = 0;
    std::optional<std::size_t> doubt;
    for (const std::size_t length : lengths_) {
      const Steps one(std::span(dates.days).subspan(first, length));
      const Steps other(std::span(dates.other_days).subspan(first, length));
      turns += std::min(one.forward, one.back);
      other_turns += std::min(other.forward, other.back);
      if (one.mostly_back() != other.mostly_back()) doubt = first + 1;
      first += length;
    }
    if ((turns == 0) != (other_turns == 0) && !source_.table.partial()) {
      source_.format.dates = turns == 0 ? DateOrder::day_first : DateOrder::month_first;
    } else if (doubt) {
      fail("{}, which may be forwards or backwards; pass --dates day-first or --dates month-first",
           about(*doubt));
    }
    return std::move(turns <= other_turns ? dates.days : dates.other_days);
  }

  void settle_sequence(const Steps& steps, std::size_t first, std::size_t length, bool dates) {
    const std::size_t row = first + steps.first_back;
    if (!steps.mostly_back()) {
      if (dates)
        warn(row,
             "the rows are modelled in the order of the file, so sort them, or split them with "
             "--by");
      return;
    }
    if (steps.forward > 0 || steps.level > 0 || source_.table.partial()) {
      fail(
          "{}, so the rows run backwards in time, {}; sort them oldest first, or pass --keep-order",
          about(row),
          source_.table.partial() ? "which a stream cannot undo"
                                  : "but not strictly enough to be reversed");
    }
    warn(row,
         "the rows run backwards in time, so they are modelled from the last up; --keep-order "
         "prevents that");
    const auto rows = std::span(source_.full_order()).subspan(first, length);
    std::ranges::reverse(rows);
  }

  TableSource& source_;
  std::size_t column_;
  std::span<const std::size_t> lengths_;
  std::vector<std::string>& warnings_;
  bool warned_ = false;
};

}  // namespace

void put_oldest_first(TableSource& source, std::span<const std::size_t> lengths,
                      std::vector<std::string>& warnings) {
  if (source.label && !source.format.keep_order) TimeOrder(source, lengths, warnings).settle();
}

}  // namespace markovkit::detail

namespace markovkit {

bool runs_backwards(std::span<const double> times) {
  return detail::Steps(times).mostly_back();
}

bool runs_backwards(std::string_view name, std::span<const std::string> cells) {
  const auto steps_of = [&](const auto& read) {
    std::vector<double> times(cells.size());
    for (std::size_t row = 0; row < times.size(); ++row)
      times[row] = read(cells[row]).value_or(detail::missing);
    return detail::Steps(times);
  };
  if (std::cmp_less_equal(2 * std::ranges::count_if(cells, detail::resembles_date), cells.size())) {
    return detail::named_as_date(name) &&
           steps_of([](std::string_view cell) { return detail::parse_number(cell); }).mostly_back();
  }
  // Of the two readings, the one that takes more steps in one direction is right.
  std::size_t longest = 0;
  bool backwards = false;
  for (const DateOrder order : {DateOrder::day_first, DateOrder::month_first}) {
    const detail::Steps steps =
        steps_of([order](std::string_view cell) { return detail::parse_date(cell, order); });
    const std::size_t length = std::max(steps.forward, steps.back);
    if (length >= longest) backwards = steps.mostly_back() || (length == longest && backwards);
    longest = std::max(longest, length);
  }
  return backwards;
}

bool named_as_label(std::string_view name) {
  return detail::named_as_date(name) || detail::named_as_identifier(name);
}

}  // namespace markovkit
