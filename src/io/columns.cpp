#include "io/columns.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"
#include "core/unicode.hpp"
#include "io/dates.hpp"
#include "io/number_text.hpp"
#include "markovkit/spelling.hpp"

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

std::vector<std::string_view> sample(const Table& table, std::size_t column,
                                     std::size_t most = sample_rows) {
  std::vector<std::string_view> texts;
  for (std::size_t row = 0; row < table.rows() && texts.size() < most; ++row) {
    const std::string_view text = table.at(row, column).text;
    if (!text.empty()) texts.push_back(text);
  }
  return texts;
}

std::vector<double> numbers_among(std::span<const std::string_view> texts) {
  std::vector<double> numbers;
  for (const std::string_view text : texts) {
    if (const auto plain = parse_number(text)) {
      numbers.push_back(*plain);
    } else if (const auto number = parse_written_number(text, '.')) {
      numbers.push_back(number->value);
    } else if (const auto other = parse_written_number(text, ',')) {
      numbers.push_back(other->value);
    }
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

/// What may have gone wrong in cutting up the table, if its columns are not as expected.
std::string_view layout_advice(const Table& table) {
  const auto heads_numbers = [&](std::size_t column) {
    return !resembles_number(table.at(0, column).text) &&
           resembles_number(table.at(1, column).text);
  };
  if (table.has_header() && table.rows() > 1 &&
      std::ranges::all_of(all_columns(table), heads_numbers))
    return "; if the first row is a title, --skip its line";
  if (table.layout().separator == ' ')
    return "; if spaces do not separate columns, pass --separator ,";
  const auto is_whole = [](std::string_view text) { return std::ranges::all_of(text, is_digit); };
  if (table.columns() == 2 && !table.has_header() && table.layout().separator == ',' &&
      std::ranges::all_of(sample(table, 1), is_whole))
    return "; if the commas are decimal commas, pass --decimal ,";
  const bool padded = table.columns() > 1 && table.names()[1].empty() && !sample(table, 1).empty();
  return padded ? "; if the first row is a title, pass --skip 1" : "";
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
      table.file(), list_of(table, all_columns(table)), layout_advice(table));
}

/// pandas calls unnamed columns 0, 1, 2, ..., after an empty name for its index.
bool counts_from_zero(const Table& table) {
  const std::size_t skip = table.at(0, 0).text.empty() ? 1 : 0;
  for (std::size_t column = skip; column < table.columns(); ++column) {
    if (table.at(0, column).text != std::to_string(column - skip)) return false;
  }
  return table.columns() > skip;
}

/// How often the text of the first row comes again in the rows that are looked at.
std::size_t recurrences(const Table& table, std::size_t column) {
  return std::ranges::count(sample(table, column), table.at(0, column).text) - 1;
}

/// What the cells of a table's first row speak for.
struct FirstRow {
  void add(const Table& table, std::size_t column, const std::unordered_set<std::string>& wanted,
           std::span<const Symbol> symbols, const MissingValues& missing) {
    const Cell cell = table.at(0, column);
    if (resembles_number(cell.text) || resembles_date(cell.text) || cell.text == "NA") {
      ++values;
      unlike_names += std::ranges::all_of(cell.text, is_digit) ? 0 : 1;
      return;
    }
    if (missing.among_numbers(cell)) return;
    ++words;
    named = named || wanted.contains(folded(cell.text));
    const std::size_t again = table.columns() <= 64 ? recurrences(table, column) : 0;
    const bool known = std::ranges::count(symbols, Symbol(std::string(cell.text))) > 0;
    recurring += known || again > 0 ? 1 : 0;
    // A header recurs where files were joined, but not as often as a symbol does.
    common += known || (again >= 3 && 20 * again >= std::min(table.rows(), sample_rows)) ? 1 : 0;
    // What `decode` and `sample` write beside columns that have numbers for names.
    usual = usual || (again == 0 && (named_as_index(cell.text) || cell.text == "state"));
    typo = typo || (is_digit(cell.text[0]) &&
                    cell.text.find_first_not_of("0123456789.OoIl") == std::string_view::npos);
    const bool heads_numbers = table.rows() > 1 && resembles_number(table.at(1, column).text);
    over_numbers += heads_numbers ? 1 : 0;
  }

  std::size_t values = 0, words = 0;
  /// Values such as fractions and dates, which seldom name a column.
  std::size_t unlike_names = 0;
  /// Words that are symbols, that come again or do so often, and that stand over numbers.
  std::size_t recurring = 0, common = 0, over_numbers = 0;
  /// Whether a word is a wanted name, a usual one, or a number with a letter typed for a digit.
  bool named = false, usual = false, typo = false;
};

/// Finds columns by their names.
class ColumnIndex {
 public:
  explicit ColumnIndex(const Table& table) : table_(table) {}

  std::optional<std::size_t> find(std::string_view name) {
    const Named* found =
        look_up(exact_, name, [](std::string_view text) { return std::string(text); });
    if (found == nullptr) found = look_up(bare_, name, folded);
    if (found == nullptr) return {};
    if (found->count > 1) {
      fail("{}: {} columns are named {}; rename all but one", table_.file(), found->count,
           quote(name));
    }
    return found->column;
  }

  std::size_t require(std::string_view name) {
    if (const auto column = find(name)) return *column;
    fail("{}: there is no column {}; {}the columns are {}{}{}", table_.file(), quote(name),
         table_.has_header() ? "" : "the file has no header, so ",
         list_of(table_, all_columns(table_)), layout_advice(table_),
         did_you_mean(name, table_.names()));
  }

 private:
  struct Named {
    std::size_t column = 0;
    std::size_t count = 0;
  };
  using Index = std::unordered_map<std::string, Named>;

  /// Fills the index on first use.
  const Named* look_up(Index& index, std::string_view name, std::string (*key)(std::string_view)) {
    for (std::size_t column = index.empty() ? table_.columns() : 0; column-- > 0;) {
      Named& named = index[key(table_.names()[column])];
      named = {column, named.count + 1};
    }
    const auto found = index.find(key(name));
    return found == index.end() ? nullptr : &found->second;
  }

  const Table& table_;
  Index exact_, bare_;
};

}  // namespace

void settle_header(Table& table, std::span<const std::string> wanted,
                   std::span<const Symbol> symbols, const MissingValues& missing) {
  std::unordered_set<std::string> bare;
  for (const std::string& name : wanted) bare.insert(folded(name));
  FirstRow row;
  for (std::size_t column = 0; column < table.columns(); ++column)
    row.add(table, column, bare, symbols, missing);
  bool header = row.named || row.usual || table.layout().marked_header;
  bool data = false;
  if (row.values == 0) {
    data = row.words > 0 && row.common == row.words;
    header = header || (row.words > 0 && !data && !row.typo);
  } else if (row.words == 0) {
    data = !counts_from_zero(table);
  } else {
    header = header || (row.over_numbers > 1 && row.unlike_names == 0);
    data = row.over_numbers == 0 && (row.recurring == row.words || row.unlike_names > 0);
  }
  if (header) return table.take_header();
  if (data) return;
  fail(
      "{}: cannot tell whether this row names the columns or is data; pass --header or --no-header",
      table.where(0));
}

std::optional<std::size_t> find_column(const Table& table, std::string_view name) {
  return ColumnIndex(table).find(name);
}

std::size_t require_column(const Table& table, std::string_view name) {
  return ColumnIndex(table).require(name);
}

std::vector<std::size_t> require_columns(const Table& table, std::span<const std::string> names) {
  ColumnIndex index(table);
  std::vector<std::size_t> columns;
  for (const std::string& name : names) columns.push_back(index.require(name));
  return columns;
}

std::vector<bool> flags_of(const Table& table, std::span<const std::size_t> columns) {
  std::vector<bool> flags(table.columns());
  for (const std::size_t column : columns) flags[column] = true;
  return flags;
}

bool named_as_date(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  const Words dates = {"year", "yr", "date", "datetime", "timestamp"};
  return named_as_index(name) && (one_of(words.front(), dates) || one_of(words.back(), dates));
}

bool named_as_time(std::string_view name) {
  return named_as_date(name) ||
         one_of(lower_case(name), {"quarter", "month", "week", "day", "hour", "time", "t"});
}

bool holds_dates(const Table& table, std::size_t column) {
  const std::vector<std::string_view> texts = sample(table, column, 100);
  return 2 * static_cast<std::size_t>(std::ranges::count_if(texts, resembles_date)) > texts.size();
}

bool named_as_identifier(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  return words.front() == "id" || words.back() == "id";
}

bool is_index(const Table& table, std::size_t column) {
  // pandas leaves its index unnamed, and a trailing separator makes an unnamed empty column.
  if (table.has_header() && named_as_index(table.names()[column])) return true;
  if (holds_dates(table, column)) return true;
  const std::vector<std::string_view> texts = sample(table, column);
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

std::optional<std::size_t> find_label(const Table& table, std::span<const std::size_t> taken) {
  std::optional<std::size_t> label;
  int best = 0;
  const std::vector<bool> is_taken = flags_of(table, taken);
  for (std::size_t column = 0; column < table.columns(); ++column) {
    const std::string& name = table.names()[column];
    if (is_taken[column] || named_as_identifier(name)) continue;
    if (sample(table, column, 1).empty() || !is_index(table, column)) continue;
    const int rank = holds_dates(table, column) ? 4
                     : named_as_date(name)      ? 3
                     : name.empty()             ? 1
                                                : 2;
    if (rank > best) label = column;
    best = std::max(best, rank);
  }
  return label;
}

std::vector<std::size_t> choose_columns(const Table& table, std::span<const std::size_t> taken,
                                        std::size_t count) {
  std::vector<std::size_t> candidates = all_columns(table);
  std::erase_if(candidates, [&](auto column) {
    return std::ranges::count(taken, column) > 0 || is_index(table, column);
  });
  if (count > 0 && candidates.size() > count) {
    // What `sample` and `decode` write beside the observations.
    const auto state = std::ranges::find(table.names(), "state");
    const auto first = static_cast<std::size_t>(state - table.names().begin());
    std::erase_if(candidates, [&](auto column) {
      return column == first || (column > first && table.names()[column].starts_with("p_"));
    });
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
         list_of(table, candidates), layout_advice(table));
  }
  return candidates;
}

}  // namespace markovkit::detail
