#include "io/dates.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <utility>

#include "core/numbers.hpp"
#include "io/table.hpp"

namespace markovkit::detail {
namespace {

constexpr std::array<std::string_view, 12> month_names = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> weekday_names = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

bool is_ascii_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The place, from 1, of the name that the word is or shortens; 0 if there is none.
int place_among(std::string_view word, std::span<const std::string_view> names) {
  const auto found = std::ranges::find_if(names, [&](auto name) { return name.starts_with(word); });
  return word.size() < 3 || found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

std::optional<double> day_number(int year, int month, int day) {
  if (month > 12 || day > 31) return {};
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return {};
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

/// The Monday of an ISO week. Week 1 holds the fourth of January, and 1970 began on a Thursday.
std::optional<double> week_number(int year, int week) {
  const std::optional<double> fourth = day_number(year, 1, 4);
  if (!fourth || week < 1 || week > 53) return {};
  return 7 * (std::floor((*fourth + 3) / 7) + week - 1) - 3;
}

class DateParser {
 public:
  explicit DateParser(std::string_view text) : text_(trimmed(text)) {}

  /// Whether the text that was parsed could mean something else in the other order.
  bool depends_on_order() const {
    return count_ == 3 && month_ == 0 && figures_[0].digits != 4 && mark_ != '.';
  }

  std::optional<double> parse(DateOrder order) {
    while (!text_.empty() && !at_clock()) {
      if (!take_part()) return {};
    }
    const std::optional<double> day = calendar_day(order);
    if (!day || text_.empty()) return day;
    const std::optional<double> seconds = clock();
    return seconds ? std::optional(*day + *seconds / 86400) : std::nullopt;
  }

 private:
  struct Figure {
    int value = 0;
    std::size_t digits = 0;
  };

  bool take(std::string_view front) {
    if (!text_.starts_with(front)) return false;
    text_.remove_prefix(front.size());
    return true;
  }

  Figure take_figure() {
    Figure figure;
    for (; !text_.empty() && is_digit(text_[0]); text_.remove_prefix(1)) {
      if (++figure.digits <= 9) figure.value = 10 * figure.value + (text_[0] - '0');
    }
    return figure;
  }

  bool at_clock() const {
    return is_digit(text_[0]) && ((text_.size() > 1 && text_[1] == ':') ||
                                  (text_.size() > 2 && is_digit(text_[1]) && text_[2] == ':'));
  }

  bool take_part() {
    if (is_digit(text_[0])) {
      if (count_ == figures_.size()) return false;
      figures_[count_] = take_figure();
      return figures_[count_++].digits <= 4;
    }
    if (is_ascii_letter(text_[0])) return take_word();
    const char mark = text_[0];
    if (mark == '-' || mark == '/' || mark == '.' || mark == ' ' || mark == ',') {
      text_.remove_prefix(1);
      if (count_ == 1 && mark_ == 0) mark_ = mark;
      if (count_ == 0 && mark == '-') dashed_month_ = true;
      return count_ > 0 || month_ > 0 || worded_;
    }
    if (count_ == 1) mark_ = '/';
    return take("年") || take("月") || take("日");
  }

  bool take_word() {
    const std::size_t size = std::ranges::find_if_not(text_, is_ascii_letter) - text_.begin();
    const std::string word = lower_case(text_.substr(0, size));
    text_.remove_prefix(size);
    if (word == "t") return count_ == 3;
    if (word == "q" || word == "m" || word == "w") {
      const Figure figure = take_figure();
      period_ = word[0];
      month_ = figure.value;
      return figure.digits == 1 || figure.digits == 2;
    }
    if (const int month = place_among(word, month_names); month > 0)
      return std::exchange(month_, month) == 0;
    worded_ = true;
    return place_among(word, weekday_names) > 0 ||
           (count_ > 0 && (word == "st" || word == "nd" || word == "rd" || word == "th"));
  }

  static std::optional<double> day_of(Figure year, int month, int day) {
    if (year.digits == 2)
      return day_number(year.value + (year.value < 69 ? 2000 : 1900), month, day);
    return year.digits == 4 ? day_number(year.value, month, day) : std::nullopt;
  }

  std::optional<double> calendar_day(DateOrder order) const {
    const auto [first, second, third] = figures_;
    if (period_ != 0) {
      if (count_ != 1 || first.digits != 4 || month_ == 0) return {};
      if (period_ == 'w') return week_number(first.value, month_);
      return day_of(first, period_ == 'q' ? 3 * month_ - 2 : month_, 1);
    }
    if (month_ > 0) {
      // A spreadsheet shortens January 2024 to "Jan-24".
      if (count_ == 1)
        return first.digits == 4 || dashed_month_ ? day_of(first, month_, 1) : std::nullopt;
      if (count_ != 2) return {};
      return first.digits == 4 ? day_of(first, month_, second.value)
                               : day_of(second, month_, first.value);
    }
    if (mark_ != '-' && mark_ != '/' && (mark_ != '.' || count_ != 3)) return {};
    if (count_ == 2 && first.digits == 4) return day_of(first, second.value, 1);
    if (count_ == 2) return second.digits == 4 ? day_of(second, first.value, 1) : std::nullopt;
    if (count_ != 3) return {};
    if (first.digits == 4) return day_of(first, second.value, third.value);
    // Nobody who writes points puts the month first.
    const bool day_first = order == DateOrder::day_first || mark_ == '.';
    return day_first ? day_of(third, second.value, first.value)
                     : day_of(third, first.value, second.value);
  }

  /// The seconds since midnight in UTC.
  std::optional<double> clock() {
    int hours = take_figure().value;
    take(":");
    const Figure minutes = take_figure();
    double seconds = take(":") ? take_figure().value : 0;
    if (take(".") || take(",")) {
      const Figure fraction = take_figure();
      seconds += fraction.value /
                 std::pow(10.0, static_cast<double>(std::min<std::size_t>(fraction.digits, 9)));
    }
    if (hours > 24 || minutes.digits != 2 || minutes.value > 59 || seconds >= 61) return {};
    text_ = trimmed(text_);
    if (take("AM") || take("am")) hours %= 12;
    if (take("PM") || take("pm")) hours = hours % 12 + 12;
    text_ = trimmed(text_);
    if (!take("Z") && !take("UTC")) take("GMT");
    seconds += 3600 * hours + 60 * minutes.value - zone_offset();
    return text_.empty() ? std::optional(seconds) : std::nullopt;
  }

  double zone_offset() {
    const int sign = take("+") ? 1 : take("-") ? -1 : 0;
    if (sign == 0) return 0;
    const Figure figure = take_figure();
    if (figure.digits > 2)
      return sign * 60.0 * (60 * std::floor(figure.value / 100.0) + figure.value % 100);
    return sign * 60.0 * (60.0 * figure.value + (take(":") ? take_figure().value : 0));
  }

  std::string_view text_;
  std::array<Figure, 3> figures_ = {};
  std::size_t count_ = 0;
  /// What follows the first figure.
  char mark_ = 0;
  /// A month given by name, or the number of a `period_`: a quarter, month or week.
  int month_ = 0;
  char period_ = 0;
  bool worded_ = false;
  bool dashed_month_ = false;
};

struct ReadDays {
  std::vector<double> days;
  bool depends_on_order = false;
};

ReadDays days_of(const TableSource& source, std::size_t column, DateOrder order) {
  ReadDays all = {std::vector<double>(source.rows())};
  for (std::size_t row = 0; row < all.days.size(); ++row) {
    DateParser parser(source.table.at(source.table_row(row), column).text);
    all.days[row] = parser.parse(order).value_or(missing);
    all.depends_on_order = all.depends_on_order || parser.depends_on_order();
  }
  return all;
}

}  // namespace

std::optional<double> parse_date(std::string_view text, DateOrder order) {
  return DateParser(text).parse(order);
}

bool resembles_date(std::string_view text) {
  if (text.size() < 6 || text.size() > 64) return false;
  if (parse_date(text, DateOrder::day_first) || parse_date(text, DateOrder::month_first))
    return true;
  const auto figures = [&](std::size_t at, std::size_t count) {
    return std::ranges::all_of(text.substr(at, count), is_digit);
  };
  return text.size() >= 10 && figures(0, 4) && text[4] == '-' && figures(5, 2) && text[7] == '-' &&
         figures(8, 2);
}

ColumnDates::ColumnDates(const TableSource& source, std::size_t column) {
  ReadDays first = days_of(source, column, source.format.dates.value_or(DateOrder::day_first));
  days = std::move(first.days);
  if (source.format.dates || !first.depends_on_order) return;
  std::vector<double> other = days_of(source, column, DateOrder::month_first).days;
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  if (std::ranges::equal(days, other, same)) return;
  const auto gaps = [](const auto& all) {
    return std::ranges::count_if(all, [](double x) { return std::isnan(x); });
  };
  if (gaps(days) == gaps(other)) {
    other_days = std::move(other);
    return;
  }
  order = gaps(days) < gaps(other) ? DateOrder::day_first : DateOrder::month_first;
  if (order == DateOrder::month_first) days = std::move(other);
}

std::vector<double> read_times(const TableSource& source, std::span<const std::size_t> rows) {
  if (!source.label || !source.table.has_text()) return {};
  std::vector<double> days;
  for (const std::size_t row : rows) {
    const std::string_view text = source.table.at(source.table_row(row), *source.label).text;
    const auto day = parse_date(text, source.format.dates.value_or(DateOrder::day_first));
    if (!day || (!source.format.dates && day != parse_date(text, DateOrder::month_first)))
      return {};
    days.push_back(*day);
  }
  return days;
}

}  // namespace markovkit::detail
