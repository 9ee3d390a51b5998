#include "io/table_values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"
#include "core/huge_pages.hpp"
#include "core/unicode.hpp"
#include "core/values.hpp"
#include "io/number_text.hpp"
#include "io/text_codes.hpp"

namespace markovkit::detail {
namespace {

/// "7", and also "7.0", which is how pandas writes whole numbers in a column that has gaps.
std::optional<std::int64_t> whole_number(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);
  std::int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return std::to_string(value) == text ? std::optional(value) : std::nullopt;
}

/// Spells text as an alphabet does, or else with its accents composed.
class Spelling {
 public:
  explicit Spelling(std::span<const Symbol> alphabet) {
    for (const Symbol& symbol : alphabet) {
      const auto* text = std::get_if<std::string>(&symbol);
      if (text == nullptr) continue;
      if (std::string joined = composed(*text); joined != *text)
        apart_.emplace(std::move(joined), *text);
    }
    for (const Symbol& symbol : apart_.empty() ? std::span<const Symbol>() : alphabet)
      exact_.insert(to_string(symbol));
  }

  std::string of(std::string_view cell) const {
    if (exact_.contains(std::string(cell))) return std::string(cell);
    std::string joined = composed(cell);
    const auto found = apart_.find(joined);
    return found == apart_.end() || exact_.contains(joined) ? joined : found->second;
  }

 private:
  std::unordered_map<std::string, std::string> apart_;
  std::unordered_set<std::string> exact_;
};

std::vector<Symbol> to_symbols(std::span<const std::string_view> texts,
                               std::span<const Symbol> alphabet) {
  const auto has_point = [](const Symbol& symbol) { return to_string(symbol).ends_with(".0"); };
  const bool whole = std::ranges::none_of(alphabet, has_point) &&
                     std::ranges::all_of(texts, [](auto t) { return whole_number(t).has_value(); });
  const Spelling spelling(alphabet);
  std::vector<Symbol> symbols;
  symbols.reserve(texts.size());
  for (const std::string_view text : texts) {
    symbols.push_back(whole ? Symbol(*whole_number(text)) : Symbol(spelling.of(text)));
  }
  return symbols;
}

/// `codes` index `found`, with -1 for missing; the result's index the sorted `symbols`.
template <class Code>
Sequences recode(std::span<const std::int32_t> codes, std::span<const Symbol> found,
                 std::vector<Symbol> symbols, std::span<const std::size_t> lengths) {
  std::vector<Code> ranks = {static_cast<Code>(-1)};
  for (const Symbol& symbol : found) {
    const auto place = std::lower_bound(symbols.begin(), symbols.end(), symbol);
    ranks.push_back(static_cast<Code>(place - symbols.begin()));
  }
  std::vector<Code> values(codes.size());
  std::ranges::transform(codes, values.begin(), [&](std::int32_t code) { return ranks[code + 1]; });
  return Sequences(std::move(values), lengths).with_symbols(std::move(symbols));
}

/// How often a symbol occurs, and where first.
struct Occurrence {
  std::size_t count = 0;
  std::size_t row = 0;
};

void refuse_stray_word(const ColumnReading& reading, std::size_t column,
                       std::span<const Occurrence> all) {
  const Table& table = reading.source.table;
  const MissingValues usual({});
  std::size_t numbers = 0, words = 0;
  bool quoted_numbers = false;
  std::optional<std::size_t> stray;
  for (const auto& [count, row] : all) {
    const Cell cell = table.at(row, column);
    if (resembles_number(cell.text)) {
      numbers += count;
      quoted_numbers = quoted_numbers || cell.quoted;
      continue;
    }
    // A word that recurs is a symbol, unless it is a way of writing a missing value.
    const bool gap = usual.among_numbers(cell) && !reading.options.missing;
    if (count > 1 && !gap) return;
    words += gap ? 0 : count;
    stray = std::min(stray.value_or(row), row);
  }
  if (!stray || numbers < 4 * std::max<std::size_t>(words, 1)) return;
  const Cell cell = table.at(*stray, column);
  if (cell.quoted && !quoted_numbers) return;
  fail(
      "{}: {} is a word among numbers; if it marks a missing value, list it in --missing, and if "
      "it is a "
      "symbol, put it alone in quotes",
      table.where(*stray, column), quote(cell.text));
}

/// A title over one column of words passes for its header, and the header for a rare symbol.
void refuse_header_as_symbol(const ColumnReading& reading, std::span<const Occurrence> all) {
  const Table& table = reading.source.table;
  if (table.columns() > 1 || !table.has_header() || table.rows() < 8 ||
      reading.options.format.skip || reading.options.header || !reading.options.columns.empty() ||
      table.names()[0].find(' ') == std::string::npos)
    return;
  const auto once = [](const Occurrence& symbol) { return symbol.count == 1; };
  if (std::ranges::count_if(all, once) != 1 || std::ranges::find_if(all, once)->row != 0) return;
  fail(
      "{}: {} occurs nowhere else; pass --skip {} if it is the header below a title, or --header "
      "if it is a value",
      table.where(0), quote(table.at(0, 0).text), table.line(0) - 1);
}

void warn_of_twins(const ColumnReading& reading, std::size_t column,
                   std::span<const Occurrence> all) {
  const Table& table = reading.source.table;
  std::unordered_map<std::string, Occurrence> seen;
  for (const Occurrence& symbol : all) {
    std::string bare = folded(table.at(symbol.row, column).text);
    if (bare.ends_with('.')) bare.pop_back();
    const auto [twin, fresh] = seen.try_emplace(bare, symbol);
    if (fresh || bare.size() < 2) continue;
    const auto [rarer, commoner] =
        std::minmax(symbol, twin->second, [](auto a, auto b) { return a.count < b.count; });
    reading.warnings.push_back(
        fmt::format("{}: {} and {} differ only in letter case, spaces or a full stop, and are "
                    "modelled as two symbols",
                    table.where(rarer.row, column), quote(table.at(rarer.row, column).text),
                    quote(table.at(commoner.row, column).text)));
    return;
  }
}

}  // namespace

void check_new_alphabet(const ColumnReading& reading, std::size_t column, const Sequences& data) {
  // Words of running text are rare and differ in case as a matter of course.
  constexpr std::size_t most_labels = 200;
  if (data.symbols().size() > most_labels &&
      !resembles_number(to_string(data.symbols()[data.symbols().size() / 2])))
    return;
  std::vector<Occurrence> all(data.symbols().size());
  for_each_value(data, [&](std::size_t row, double code) {
    if (std::isnan(code)) return;
    Occurrence& symbol = all[static_cast<std::size_t>(code)];
    if (symbol.count++ == 0) symbol.row = reading.source.table_row(row);
  });
  refuse_stray_word(reading, column, all);
  refuse_header_as_symbol(reading, all);
  warn_of_twins(reading, column, all);
}

Sequences read_symbols(const ColumnReading& reading, std::size_t column,
                       std::span<const std::size_t> lengths, std::span<const Symbol> alphabet) {
  const TableSource& source = reading.source;
  const Table& table = source.table;
  const auto& poll = reading.options.control.poll;
  TextCodes known;
  std::vector<std::int32_t> codes;
  reserve_large(codes, source.rows());
  codes.resize(source.rows());
  const bool listed = reading.options.missing.has_value();
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (i % 65536 == 0 && poll) poll(static_cast<double>(i) / static_cast<double>(codes.size()));
    const std::size_t row = source.table_row(i);
    const Cell cell = table.at(row, column);
    const bool may_be_gap = listed || cell.text.empty() || cell.text[0] == 'N';
    codes[i] = may_be_gap && reading.missing.among_symbols(cell)
                   ? -1
                   : known.of(cell.text, row >= first_row_with_room);
  }
  if (known.texts().empty() && !table.partial()) {
    fail("{}: every value of column {} is missing", table.file(), quote(table.names()[column]));
  }
  const std::vector<Symbol> found = to_symbols(known.texts(), alphabet);
  std::vector<Symbol> symbols = found;
  std::sort(symbols.begin(), symbols.end());
  symbols.erase(std::unique(symbols.begin(), symbols.end()), symbols.end());
  return symbols.size() <= Sequences::missing_byte
             ? recode<std::uint8_t>(codes, found, std::move(symbols), lengths)
             : recode<std::int32_t>(codes, found, std::move(symbols), lengths);
}

}  // namespace markovkit::detail
