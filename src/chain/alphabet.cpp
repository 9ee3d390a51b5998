#include "chain/alphabet.hpp"

#include <bit>
#include <charconv>
#include <cmath>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/values.hpp"
#include "markovkit/fit_chain.hpp"

namespace markovkit::detail {
namespace {

/// Copies whole numbers, and says whether all lie from 0 up to `limit`. This runs on vectors.
template <class T>
bool copy_below(Code limit, const T* __restrict values, std::span<Code> out) {
  if constexpr (std::is_floating_point_v<T>) {
    return false;
  } else {
    using Bits = std::make_unsigned_t<decltype(T() + 0)>;
    Bits signs = 0;
    for (std::size_t i = 0; i < out.size(); ++i) {
      const Bits value = values[i];
      signs |= value | (limit - 1 - value);
      out[i] = static_cast<Code>(value);
    }
    return std::countl_zero(signs) > 0;
  }
}

}  // namespace

Alphabet::Alphabet(std::vector<Symbol> symbols, std::size_t size,
                   const std::optional<Symbol>& unknown, bool boundaries)
    : symbols_(std::move(symbols)) {
  check_count_limit("the number of symbols", size, max_states);
  if (!symbols_.empty() && symbols_.size() != size) {
    fail("there are {} symbols, but the transitions have {} columns", symbols_.size(), size);
  }
  symbols_.reserve(size);
  for (std::int64_t code = 0; std::cmp_less(code, size); ++code) {
    if (std::cmp_equal(code, symbols_.size())) symbols_.emplace_back(code);
    counts_up_ = counts_up_ && symbols_[code] == Symbol(code);
  }
  if (!counts_up_) codes_.reserve(size);
  for (std::size_t code = 0; code < size && !counts_up_; ++code) {
    heed_interrupts_at(code);
    const auto [entry, fresh] = codes_.emplace(to_string(symbols_[code]), code);
    if (!fresh) fail("the symbol \"{}\" is listed twice", entry->first);
  }
  if (unknown && !(unknown_ = find(*unknown))) {
    fail("the symbol for the unknown, \"{}\", is not among the symbols", to_string(*unknown));
  }
  if (!boundaries) return;
  boundary_ = static_cast<Code>(size - 1);
  if (size == 1 || to_string(symbols_.back()) != boundary_symbol || unknown_ == boundary_) {
    fail("a chain with boundaries has \"{}\" as its last symbol, for nothing else",
         boundary_symbol);
  }
}

std::optional<Code> Alphabet::find(const Symbol& symbol) const {
  if (const auto* whole = std::get_if<std::int64_t>(&symbol); whole != nullptr && counts_up_) {
    if (*whole < 0 || std::cmp_greater_equal(*whole, size())) return {};
    return static_cast<Code>(*whole);
  }
  const std::string text = to_string(symbol);
  if (!counts_up_) {
    const auto found = codes_.find(text);
    return found == codes_.end() ? std::nullopt : std::optional(found->second);
  }
  std::size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  if (number >= size() || std::to_string(number) != text) return {};
  return static_cast<Code>(number);
}

Code Alphabet::code(const Symbol& symbol) const {
  if (const auto found = find(symbol)) return *found;
  if (!unknown_) throw InputError(objection(symbol));
  return *unknown_;
}

std::string Alphabet::objection(const Symbol& stranger) const {
  constexpr std::size_t most_shown = 8;
  std::string known = size() > most_shown ? fmt::format("{} others", size()) : std::string();
  for (std::size_t code = 0; code < size() && size() <= most_shown; ++code) {
    if (code > 0) known += ", ";
    known += to_string(symbols_[code]);
  }
  return fmt::format(
      "unknown symbol \"{}\"; the chain has {}. To allow one that training does not see, declare "
      "the alphabet with symbols= (--symbols), or name a stand-in with unknown= (--unknown), when "
      "fitting",
      to_string(stranger), known);
}

CodeReader::CodeReader(const Sequences& data, const Alphabet& alphabet)
    : data_(data), alphabet_(alphabet) {
  if (data.columns() != 1)
    fail("a Markov chain takes one column, but the data have {}", data.columns());
  if (!data.labels().empty() || !data.inputs().empty()) {
    fail("a Markov chain takes no labels, covariates or regressors");
  }
  // A small call should not pay for a table that it hardly uses.
  const std::size_t wanted =
      std::min(data.rows(), std::max<std::size_t>(alphabet.size(), alphabet.counts_up() ? 0 : 256));
  table_.resize(data.coded() ? std::min(data.symbols().size(), 4 * data.rows()) : wanted);
  for (std::size_t value = 0; value < table_.size(); ++value) {
    heed_interrupts_at(value);
    const auto code = data.coded() ? alphabet.find(data.symbols()[value])
                                   : alphabet.find(static_cast<std::int64_t>(value));
    table_[value] = code.value_or(alphabet.unknown().value_or(stranger));
  }
  if (data.coded() && std::holds_alternative<const std::uint8_t*>(data.values(0))) {
    table_.resize(Sequences::missing_byte + 1, stranger);
    table_.back() = gap;
  }
  while (std::cmp_less(unchanged_, table_.size()) && table_[unchanged_] == unchanged_) ++unchanged_;
}

template <class T>
Code CodeReader::slowly(T value, std::size_t row) const {
  const double number = as_number(value, data_.coded());
  if (std::isnan(number)) return gap;
  if (number != std::floor(number) || (std::is_floating_point_v<T> && std::abs(number) >= 0x1p63)) {
    fail("{}: {} is not a whole number, so it cannot be a symbol", data_.where(row, 0), number);
  }
  const auto whole = static_cast<std::int64_t>(value);
  if (data_.coded() && std::cmp_greater_equal(whole, data_.symbols().size())) {
    fail("{}: the code {} stands for none of the {} symbols", data_.where(row, 0), whole,
         data_.symbols().size());
  }
  try {
    return alphabet_.code(data_.coded() ? data_.symbols()[whole] : whole);
  } catch (const InputError& error) {
    fail("{}: {}", data_.where(row, 0), error.what());
  }
}

void CodeReader::read(std::size_t sequence, std::size_t begin, std::span<Code> out) const {
  const Code* table = table_.data();
  const auto limit = static_cast<std::int64_t>(table_.size());
  const auto translate = [&]<class T>(const T* values) {
    const auto look_up = [&](T value) {
      if constexpr (std::is_integral_v<T>) {
        return static_cast<std::uint64_t>(value) < static_cast<std::uint64_t>(limit) ? table[value]
                                                                                     : stranger;
      } else {
        const bool whole = value >= 0 && value < static_cast<T>(limit) &&
                           static_cast<T>(static_cast<std::int64_t>(value)) == value;
        return whole ? table[static_cast<std::int64_t>(value)] : stranger;
      }
    };
    values += begin;
    if (unchanged_ > 1 && copy_below(unchanged_, values, out)) return;
    Code signs = 0;
    for (std::size_t i = 0; i < out.size(); ++i) signs |= out[i] = look_up(values[i]);
    for (std::size_t i = 0; i < out.size() && signs < 0; ++i) {
      if (out[i] == stranger) out[i] = slowly(values[i], data_.offset(sequence) + begin + i);
    }
  };
  std::visit(translate, data_.values(sequence));
}

}  // namespace markovkit::detail
