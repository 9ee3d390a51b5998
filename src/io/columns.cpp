#include "io/columns.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "core/fail.hpp"

namespace markovkit::detail {
namespace {

using Words = std::initializer_list<std::string_view>;

/// How many rows are looked at to tell what a column is. Reading it then checks every row.
constexpr std::size_t sample_rows = 2000;
/// Below this many rows, a pattern in the values may be chance.
constexpr std::size_t telling_rows = 8;

bool one_of(std::string_view word, Words words) {
  return std::ranges::find(words, word) != words.end();
}

/// "tradeDate" and "Trade date" give "trade" and "date".
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  char previous = ' ';
  for (const char c : name) {
    const bool separator = std::string_view(" _-./:()#").find(c) != std::string_view::npos;
    const bool hump = c >= 'A' && c <= 'Z' && previous >= 'a' && previous <= 'z';
    if ((separator || hump) && !words.back().empty()) words.emplace_back();
    if (!separator) words.back() += lower_case({&c, 1});
    previous = c;
  }
  if (words.size() > 1 && words.back().empty()) words.pop_back();
  return words;
}

bool named_as_index(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  if (words.size() == 1) {
    return one_of(words[0], {"", "year", "yr", "quarter", "month", "week", "day", "hour", "date",
                             "time", "datetime", "timestamp", "t", "id", "index", "idx", "row"});
  }
  const bool rate = words[words.size() - 2] == "per";
  return one_of(words[0], {"id", "date", "year", "unnamed"}) ||
         (!rate && one_of(words.back(), {"id", "date", "year", "timestamp"}));
}

std::vector<std::string_view> sample(const Table& table, std::size_t column) {
  std::vector<std::string_view> texts;
  for (std::size_t row = 0; row < table.rows() && texts.size() < sample_rows; ++row) {
    const std::string_view text = table.at(row, column).text;
    if (!text.empty()) texts.push_back(text);
  }
  return texts;
}

std::vector<double> numbers_among(std::span<const std::string_view> texts) {
  std::vector<double> numbers;
  for (const std::string_view text : texts) {
    if (const auto number = parse_number(text)) numbers.push_back(*number);
  }
  return numbers;
}

bool counts_evenly(std::span<const double> numbers) {
  if (numbers.size() < telling_rows || numbers[0] == numbers[1]) return false;
  const double step = numbers[1] - numbers[0];
  return std::adjacent_find(numbers.begin(), numbers.end(), [&](double a, double b) {
           return std::abs(b - a - step) > 1e-6 * std::abs(step);
         }) == numbers.end();
}

/// Fractions that go up and down cannot be years, identifiers or times.
bool plainly_measurements(const Table& table, std::size_t column) {
  const std::vector<double> numbers = numbers_among(sample(table, column));
  return std::ranges::any_of(numbers, [](double x) { return x != std::floor(x); }) &&
         !std::ranges::is_sorted(numbers) && !std::ranges::is_sorted(numbers, std::greater());
}

std::string list_of(const Table& table, std::span<const std::size_t> columns) {
  constexpr std::size_t most = 30;
  std::vector<std::string> names;
  for (const std::size_t column : columns.first(std::min(columns.size(), most))) {
    names.push_back(quote(table.names()[column]));
  }
  return fmt::format("{}{}", fmt::join(names, ", "), columns.size() > most ? ", ..." : "");
}

std::vector<std::size_t> all_columns(const Table& table) {
  std::vector<std::size_t> columns(table.columns());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

/// A spreadsheet pads a title out with separators, so that it passes for a header.
std::string_view title_advice(const Table& table) {
  const bool padded = table.columns() > 1 && table.names()[1].empty() && !sample(table, 1).empty();
  return padded ? "; if the first row is a title, remove it" : "";
}

[[noreturn]] void refuse_without_candidates(const Table& table) {
  for (std::size_t column = 0; column < table.columns(); ++column) {
    if (table.names()[column].empty() || !sample(table, column).empty()) continue;
    fail("{}: column {} is empty, and the others are dates or identifiers", table.file(),
         quote(table.names()[column]));
  }
  fail(
      "{}: no column is plainly observations rather than dates or identifiers; "
      "choose among {} with --columns{}",
      table.file(), list_of(table, all_columns(table)), title_advice(table));
}

/// pandas calls unnamed columns 0, 1, 2, ..., after an empty name for its index.
bool counts_from_zero(const Table& table) {
  const std::size_t skip = table.at(0, 0).text.empty() ? 1 : 0;
  for (std::size_t column = skip; column < table.columns(); ++column) {
    if (table.at(0, column).text != std::to_string(column - skip)) return false;
  }
  return table.columns() > skip;
}

}  // namespace

void settle_header(Table& table, std::span<const std::string> wanted,
                   const MissingValues& missing) {
  std::size_t values = 0;
  std::size_t words = 0;
  bool names_wanted = false;
  for (std::size_t column = 0; column < table.columns(); ++column) {
    const Cell cell = table.at(0, column);
    if (resembles_number(cell.text) || resembles_date(cell.text) || cell.text == "NA") {
      ++values;
    } else if (!missing.among_numbers(cell)) {
      ++words;
      names_wanted = names_wanted || std::ranges::find(wanted, cell.text) != wanted.end();
    }
  }
  if (words > 0 && (values == 0 || names_wanted)) {
    table.take_header();
  } else if (words > 0 || values == 0 || counts_from_zero(table)) {
    fail(
        "{}: cannot tell whether this row names the columns or is data; "
        "pass --header or --no-header",
        table.where(0));
  }
}

std::optional<std::size_t> find_column(const Table& table, std::string_view name) {
  const auto& names = table.names();
  std::vector<std::size_t> matches = all_columns(table);
  const std::string lower = lower_case(name);
  const bool exact = std::ranges::find(names, name) != names.end();
  std::erase_if(matches, [&](std::size_t column) {
    return exact ? names[column] != name : lower_case(names[column]) != lower;
  });
  if (matches.size() > 1) {
    fail("{}: {} columns are named {}; rename all but one", table.file(), matches.size(),
         quote(name));
  }
  return matches.empty() ? std::nullopt : std::optional(matches[0]);
}

std::size_t require_column(const Table& table, std::string_view name) {
  if (const auto column = find_column(table, name)) return *column;
  fail("{}: there is no column {}; {}the columns are {}{}", table.file(), quote(name),
       table.has_header() ? "" : "the file has no header, so ", list_of(table, all_columns(table)),
       title_advice(table));
}

bool named_as_identifier(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  return words.front() == "id" || words.back() == "id";
}

bool is_index(const Table& table, std::size_t column) {
  // pandas leaves its index unnamed, and a trailing separator makes an unnamed empty column.
  if (table.has_header() && named_as_index(table.names()[column])) return true;
  const std::vector<std::string_view> texts = sample(table, column);
  const auto dates = static_cast<std::size_t>(std::ranges::count_if(texts, resembles_date));
  if (2 * dates > texts.size()) return true;
  if (table.columns() > 1 && (texts.empty() || counts_evenly(numbers_among(texts)))) return true;
  return texts.size() >= telling_rows && std::ranges::none_of(texts, resembles_number) &&
         std::unordered_set(texts.begin(), texts.end()).size() == texts.size();
}

bool holds_numbers(const Table& table, std::size_t column, const MissingValues& missing) {
  std::vector<std::string_view> texts = sample(table, column);
  std::erase_if(texts, [&](std::string_view text) { return missing.among_numbers({text}); });
  const std::unordered_set distinct(texts.begin(), texts.end());
  // A few labels such as "1-5" and "6+" are symbols, but many such as "12 mm" are measurements.
  const auto numeric = [&](std::string_view text) {
    return resembles_number(text) || (distinct.size() > 12 && text[0] >= '0' && text[0] <= '9');
  };
  const auto share = [&](const auto& items) {
    return static_cast<double>(std::ranges::count_if(items, numeric)) /
           static_cast<double>(items.size());
  };
  return texts.empty() || share(distinct) >= 0.5 || share(texts) >= 0.8;
}

std::vector<std::size_t> choose_columns(const Table& table, std::span<const std::size_t> taken,
                                        std::size_t count) {
  std::vector<std::size_t> candidates = all_columns(table);
  std::erase_if(candidates, [&](auto column) {
    return std::ranges::count(taken, column) > 0 || is_index(table, column);
  });
  if (count > 0 && candidates.size() > count) {
    // What `sample` and `decode` write beside the observations.
    std::erase_if(candidates, [&](auto column) { return table.names()[column] == "state"; });
  }
  if (candidates.empty()) refuse_without_candidates(table);
  const auto measured = [&](auto column) { return plainly_measurements(table, column); };
  const bool plain =
      count > 0 ? candidates.size() == count
                : candidates.size() == 1 || (candidates.size() + taken.size() == table.columns() &&
                                             std::ranges::all_of(candidates, measured));
  if (!plain) {
    fail("{}: say which columns hold the observations with --columns{}; the candidates are {}{}",
         table.file(), count > 0 ? fmt::format(" (the model takes {})", count) : "",
         list_of(table, candidates), title_advice(table));
  }
  return candidates;
}

}  // namespace markovkit::detail
