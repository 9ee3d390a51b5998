#include "io/table_rows.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "core/fail.hpp"
#include "core/huge_pages.hpp"
#include "core/unicode.hpp"
#include "io/columns.hpp"
#include "io/text_codes.hpp"
#include "io/time_order.hpp"

namespace markovkit::detail {
namespace {

bool is_blank_row(const Table& table, std::size_t row) {
  for (std::size_t column = 0; column < table.columns(); ++column) {
    if (!table.at(row, column).text.empty()) return false;
  }
  // pandas writes "" for a missing value that has its line to itself.
  return table.columns() > 1 || !table.at(row, 0).quoted;
}

/// Whether `holds` is true of a cell in some row that is not blank, among the observed columns or
/// among the others.
template <class Predicate>
bool any_cell(const TableSource& source, bool observed, const Predicate& holds) {
  const Table& table = source.table;
  const std::vector<bool> modelled = flags_of(table, source.observed);
  for (std::size_t column = 0; column < table.columns(); ++column) {
    if (modelled[column] != observed) continue;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (holds(table.at(row, column).text) && !is_blank_row(table, row)) return true;
    }
  }
  return false;
}

[[noreturn]] void refuse_blank_row(const Table& table, std::size_t row) {
  const bool below_title = table.has_header() && row == 0;
  fail(
      R"({}: a blank line between values; remove it, write NA, or pass --missing "" to read blank )"
      "lines as missing values{}",
      table.where(row),
      below_title ? fmt::format("; if it is below a title, pass --skip {}", table.line(0)) : "");
}

/// A blank row is only a space if the steps have dates, names or anything else beside their values.
/// Otherwise it may be a step with everything missing.
void skip_blank_rows(const ColumnReading& reading) {
  TableSource& source = reading.source;
  const Table& table = source.table;
  std::size_t first = 0;
  while (first < table.rows() && !(table.at(first, 0).text.empty() && is_blank_row(table, first)))
    ++first;
  if (first == table.rows()) return;
  std::size_t end = table.rows();
  if (any_cell(source, false, [](auto text) { return !text.empty(); })) {
    std::erase_if(source.full_order(), [&](std::size_t row) { return is_blank_row(table, row); });
    return;
  }
  const bool several = source.observed.size() > 1;
  if (reading.missing.lists("") || (several && table.partial())) return;
  while (end > 0 && is_blank_row(table, end - 1)) --end;
  if (end == 0) fail("{}: every row is empty", table.file());
  if (first < end && !(several && any_cell(source, true, [](auto text) { return text.empty(); })))
    refuse_blank_row(table, first);
  if (end < table.rows()) source.full_order().resize(end);
}

bool names_a_summary(std::string_view text) {
  std::string word = lower_case(text);
  if (word.ends_with(':')) word.pop_back();
  const auto words = {"total", "totals", "grand total", "sum", "mean", "average"};
  return std::ranges::find(words, word) != words.end();
}

/// A last row with a word where the others have dates or numbers is a total or a note.
void refuse_total_row(const ColumnReading& reading) {
  const TableSource& source = reading.source;
  if (source.rows() < 3) return;
  const std::size_t last = source.rows() - 1;
  const std::vector<bool> observed = flags_of(source.table, source.observed);
  for (std::size_t column = 0; column < source.table.columns(); ++column) {
    if (observed[column]) continue;
    const auto text = [&](std::size_t row) {
      return source.table.at(source.table_row(row), column).text;
    };
    const auto has_digit = [&](std::size_t row) {
      return std::ranges::any_of(text(row), is_digit);
    };
    bool odd = column == source.label && !has_digit(last) && has_digit(0) && has_digit(last - 1) &&
               !reading.missing.among_numbers({text(last)});
    if (!odd && names_a_summary(text(last)) && !source.table.partial()) {
      odd = true;
      for (std::size_t row = 0; odd && row < last; ++row) odd = text(row) != text(last);
    }
    if (!odd) continue;
    fail("{}: {} is unlike the values above it; remove the row if it is a total or a note",
         source.table.where(source.table_row(last), column), quote(text(last)));
  }
}

/// Numbers each row's sequence in order of first appearance, and names and measures them.
std::vector<std::uint32_t> assign_sequences(const TableSource& source, std::size_t by,
                                            TableSequences& found) {
  TextCodes spellings;
  // Two spellings of an accent name one sequence.
  std::vector<std::uint32_t> spelt;
  std::unordered_map<std::string, std::uint32_t> named;
  std::vector<std::uint32_t> sequence_of;
  reserve_large(sequence_of, source.rows());
  for (std::size_t i = 0, rows = source.rows(); i < rows; ++i) {
    const std::size_t row = source.table_row(i);
    const std::string_view text = source.table.at(row, by).text;
    if (text.empty()) fail("{}: the name of the sequence is empty", source.table.where(row, by));
    const auto code = static_cast<std::size_t>(spellings.of(text, row >= first_row_with_room));
    if (code == spelt.size()) {
      const auto [name, fresh] = named.try_emplace(composed(text), named.size());
      if (fresh) found.names.push_back(name->first);
      found.lengths.resize(named.size());
      spelt.push_back(name->second);
    }
    ++found.lengths[sequence_of.emplace_back(spelt[code])];
  }
  return sequence_of;
}

TableSequences group_rows(TableSource& source, std::size_t by) {
  TableSequences found;
  const std::vector<std::uint32_t> sequence_of = assign_sequences(source, by, found);
  if (std::ranges::is_sorted(sequence_of)) return found;
  std::vector<std::size_t> next(found.lengths.size());
  std::exclusive_scan(found.lengths.begin(), found.lengths.end(), next.begin(), std::size_t{0});
  std::vector<std::size_t> order;
  reserve_large(order, sequence_of.size());
  order.resize(sequence_of.size());
  for (std::size_t i = 0; i < order.size(); ++i)
    order[next[sequence_of[i]]++] = source.table_row(i);
  source.order = std::move(order);
  return found;
}

}  // namespace

TableSequences arrange_rows(const ColumnReading& reading, std::optional<std::size_t> by) {
  skip_blank_rows(reading);
  refuse_total_row(reading);
  TableSequences found =
      by ? group_rows(reading.source, *by) : TableSequences{{reading.source.rows()}};
  put_oldest_first(reading.source, found.lengths, reading.warnings);
  return found;
}

void drop_first_rows(TableSource& source, const std::vector<std::size_t>& lengths) {
  std::vector<std::size_t>& order = source.full_order();
  std::size_t first = 0;
  for (const std::size_t length : lengths) order[std::exchange(first, first + length)] = SIZE_MAX;
  std::erase(order, SIZE_MAX);
}

}  // namespace markovkit::detail
