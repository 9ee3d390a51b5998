#include "tasks/dna/letters.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/values.hpp"

namespace markovkit::detail::dna {
namespace {

/// IUPAC's code for each set of bases.
constexpr std::string_view code_of_set = "?ACMGRSVTWYHKDBN";

/// 0 for a symbol that is no letter of DNA.
Letter letter_of(const Symbol& symbol) {
  const std::string text = to_string(symbol);
  if (text.size() != 1) return 0;
  const char c =
      text[0] >= 'a' && text[0] <= 'z' ? static_cast<char>(text[0] - 'a' + 'A') : text[0];
  if (c == 'X' || c == '-' || c == '.') return any_base;
  const std::size_t set = code_of_set.find(c == 'U' ? 'T' : c);
  return set == std::string_view::npos ? 0 : static_cast<Letter>(set);
}

/// `table` has a letter for each of the data's symbols.
template <class Code>
void translate(const Code* codes, std::span<const Letter> table, std::span<Letter> out) {
  for (std::size_t k = 0; k < out.size(); ++k) {
    const Code code = codes[k];
    if (code >= 0 && code < static_cast<Code>(table.size())) {
      out[k] = table[static_cast<std::size_t>(code)];
    } else {
      out[k] = std::isnan(as_number(code, true)) ? any_base : 0;
    }
  }
}

void add_record(const Sequences& data, std::size_t record, std::span<const Letter> table,
                Batch& batch) {
  batch.letters.resize(batch.letters.size() + data.length(record));
  const std::span<Letter> out = std::span(batch.letters).last(data.length(record));
  std::visit([&](const auto* codes) { translate(codes, table, out); }, data.values(record));
  batch.offsets.push_back(batch.letters.size());
  if (std::ranges::count(out, 0) == 0) return;
  const std::size_t row = data.offset(record) + (std::ranges::find(out, 0) - out.begin());
  const auto code = static_cast<std::size_t>(data.at(row));
  fail("{}: \"{}\" is not a base or an ambiguity code; the model is for DNA or RNA",
       data.where(row),
       code < table.size() ? to_string(data.symbols()[code]) : std::to_string(code));
}

}  // namespace

std::span<const Symbol> symbols() {
  static const std::vector<Symbol> all = {"A", "C", "G", "T", "R", "Y", "S",
                                          "W", "K", "M", "B", "D", "H", "V"};
  return all;
}

std::vector<std::size_t> Batch::lengths() const {
  std::vector<std::size_t> all(size());
  for (std::size_t k = 0; k < all.size(); ++k) all[k] = record(k).size();
  return all;
}

std::vector<std::int32_t> Batch::words(std::size_t order) const {
  static constexpr auto base_of = [] {
    std::array<std::uint8_t, any_base + 1> bases = {};
    for (unsigned set = 0; set < bases.size(); ++set)
      bases[set] = std::has_single_bit(set) ? std::countr_zero(set) : 4;
    return bases;
  }();
  const auto longest = static_cast<std::uint32_t>(first_of_length(order + 1));
  const std::uint32_t mask = (4U << (2 * order)) - 1;
  std::vector<std::int32_t> words(letters.size());
  for (std::size_t k = 0; k < size(); ++k) {
    const std::span<const Letter> own = record(k);
    std::int32_t* out = &words[offsets[k]];
    std::uint32_t bases = 0;
    std::size_t clear_from = 0;
    for (std::size_t t = 0; t < own.size(); ++t) {
      heed_interrupts_at(t);
      const std::uint32_t base = base_of[own[t]];
      if (base == 4) clear_from = t + order + 1;
      bases = bases << 2U | (base & 3U);
      const std::size_t first = t < order ? first_of_length(t + 1) : longest;
      out[t] = t < clear_from ? unclear : static_cast<std::int32_t>(first + (bases & mask));
    }
  }
  return words;
}

void for_each_batch(const Sequences& data, const std::function<void(const Batch&)>& visit) {
  constexpr std::size_t enough_letters = std::size_t{1} << 23U;
  if (!data.coded()) fail("a DNA model takes one column of letters, and these data are not that");
  if (!data.labels().empty() || !data.weights().empty())
    fail("a DNA model takes no labels or weights");
  std::vector<Letter> table;
  for (const Symbol& symbol : data.symbols()) table.push_back(letter_of(symbol));
  for (std::size_t record = 0; record < data.size();) {
    Batch batch = {data, record, data.offset(record)};
    while (record < data.size() && batch.letters.size() < enough_letters)
      add_record(data, record++, table, batch);
    visit(batch);
  }
}

}  // namespace markovkit::detail::dna
