#include "hmm/observations.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/values.hpp"
#include "kernels/recursions.hpp"

namespace markovkit::detail {
namespace {

std::string unknown_symbol(const std::string& symbol, std::span<const Symbol> known) {
  constexpr std::size_t most_shown = 8;
  std::string list;
  for (const Symbol& shown : known.first(std::min(known.size(), most_shown))) {
    list += (list.empty() ? "" : ", ") + to_string(shown);
  }
  if (known.size() > most_shown) list += fmt::format(" and {} more", known.size() - most_shown);
  return fmt::format(
      "unknown symbol \"{}\"; the model has {}. To allow a symbol that training does not see, "
      "declare "
      "the alphabet with symbols= (--symbols) when fitting",
      symbol, list);
}

void check_labels(const Sequences& data, std::size_t states) {
  const auto labels = data.labels();
  const auto bad = std::ranges::find_if(labels, [=](std::int64_t label) {
    return label < -1 || label >= static_cast<std::int64_t>(states);
  });
  if (bad == labels.end()) return;
  fail("{}: there is no state {}; the states are 0 to {}", data.where(bad - labels.begin()), *bad,
       states - 1);
}

void reverse_steps(kernels::Interleaving shape, kernels::Lines values) {
  for (std::size_t line = 0; line < values.count; ++line) {
    if (shape.width == 1) std::reverse(values[line], values[line] + shape.steps);
    for (std::size_t step = 0; step < shape.steps / 2 && shape.width > 1; ++step) {
      double* early = values[line] + step * shape.width;
      std::swap_ranges(early, early + shape.width,
                       values[line] + (shape.steps - 1 - step) * shape.width);
    }
  }
}

}  // namespace

void gather_lines(std::span<const RowPointer> firsts, const std::size_t* skipped,
                  kernels::Interleaving shape, bool reversed, kernels::Lines lines,
                  std::size_t filled) {
  kernels::lines().interleave(firsts, skipped, shape, lines);
  if (reversed) reverse_steps(shape, lines);
  for (std::size_t line = 0; line < lines.count; ++line)
    std::fill(lines[line] + filled, lines[line] + lines.rows, lines[line][0]);
}

Observations::Observations(const Sequences& data, const Emission& emission)
    : data_(&data), emission_(emission) {
  if (data.columns() != emission.columns()) {
    fail("the data have {} column{}, but the model has {}", data.columns(),
         data.columns() == 1 ? "" : "s", emission.columns());
  }
  check_labels(data, emission.states());
  if (emission.regressor_count() > 0) {
    check_input_count(data.regressors(), InputKind::regressors, emission.regressor_count());
    check_input_values(data, InputKind::regressors);
  }
  const bool symbolic = !emission.symbols().empty();
  if (symbolic && !data.coded() && !emission.symbols_are_indices())
    data_ = &as_symbols_.emplace(data.as_symbols());
  if (!data_->coded() && !data_->mixed() && emission.parts().empty()) return;
  for (std::size_t column = 0; column < data.columns(); ++column) add_translation(column);
}

void Observations::add_translation(std::size_t column) {
  const Emission& reader = emission_.reader_of(column);
  const auto known = reader.symbols();
  const bool symbolic = !known.empty();
  Translation own = {column};
  for (const Symbol& symbol : data_->symbols_of(column)) {
    double value = infinity;
    if (own.table.size() < known.size() && known[own.table.size()] == symbol) {
      value = static_cast<double>(own.table.size());  // As on the data that it was fitted to.
    } else if (symbolic) {
      if (const auto index = reader.find(symbol)) value = static_cast<double>(*index);
    } else if (const auto* number = std::get_if<std::int64_t>(&symbol)) {
      value = static_cast<double>(*number);
    }
    own.table.push_back(value);
  }
  if (own.table.empty() && !data_->coded()) {
    if (!symbolic || reader.symbols_are_indices()) return;
    // The last entry is for a number beyond all the others.
    std::map<double, double> indices = {{infinity, infinity}};
    for (std::size_t index = 0; index < reader.symbols().size(); ++index) {
      const std::string text = to_string(reader.symbols()[index]);
      std::int64_t number = 0;
      std::from_chars(text.data(), text.data() + text.size(), number);
      if (std::to_string(number) == text) indices.emplace(number, index);
    }
    for (const auto& [number, index] : indices)
      own.numbers.push_back(number), own.table.push_back(index);
  }
  own.table.resize(round_up(own.table.size() + 1));
  translations_.push_back(std::move(own));
}

double Observations::Translation::of_number(double number) const {
  // Without branches, which symbols in random order would mispredict.
  std::size_t first = 0;
  for (std::size_t count = numbers.size(); count > 1; count -= count / 2)
    first += numbers[first + count / 2] <= number ? count / 2 : 0;
  return numbers[first] == number ? table[first] : std::isnan(number) ? number : infinity;
}

Block Observations::gather(std::span<const RowPointer> firsts, const std::size_t* skipped,
                           kernels::Interleaving shape, bool reversed,
                           kernels::Lines values) const {
  gather_lines(firsts, skipped, shape, reversed, values, shape.steps * shape.width);
  for (const Translation& own : translations_) {
    double* line = values[own.column];
    if (own.numbers.empty()) {
      const bool bytes = data_->coded() && std::holds_alternative<const std::uint8_t*>(firsts[0]);
      kernels::lines().decode(values.like(line, 1), own.table.data(),
                              data_->symbols_of(own.column).size(),
                              bytes ? Sequences::missing_byte : missing);
    } else {
      std::transform(line, line + values.rows, line, [&](double x) { return own.of_number(x); });
    }
  }
  const kernels::Finiteness finiteness = kernels::lines().finiteness(values);
  const Block block = {values.data, values.rows, values.stride,
                       finiteness != kernels::Finiteness::finite};
  const bool infinite = finiteness == kernels::Finiteness::some_infinite &&
                        emission_.family() != Family::log_densities;
  if (infinite || !emission_.accepts(block)) reject();
  return block;
}

void Observations::gather_regressors(std::span<const std::size_t> rows, kernels::Interleaving shape,
                                     bool reversed, double* room, Block& block) const {
  if (emission_.regressor_count() == 0) return;
  const Covariates& regressors = data_->regressors();
  std::array<RowPointer, kernels::max_width> firsts;
  firsts.fill(regressors.data());
  gather_lines({firsts.data(), rows.size()}, rows.data(), shape, reversed,
               {room, regressors.columns(), block.rows, block.stride}, shape.steps * shape.width);
  block.regressors = room;
  block.origin = regressors.origin().empty() ? nullptr : regressors.origin().data();
}

std::string Observations::objection(double stored, std::size_t column, double& read) const {
  const Emission& reader = emission_.reader_of(column);
  const auto known = reader.symbols();
  const auto own = std::ranges::find(translations_, column, &Translation::column);
  if (own != translations_.end() && own->numbers.empty()) {
    const auto symbols = data_->symbols_of(column);
    if (stored < 0) return read = missing, "";
    if (stored >= static_cast<double>(symbols.size()) || stored != std::floor(stored))
      return fmt::format("the code {} stands for no symbol", stored);
    const auto code = static_cast<std::size_t>(stored);
    if (read = own->table[code]; std::isfinite(read)) return reader.objection(read);
    const std::string symbol = to_string(symbols[code]);
    if (!known.empty()) return unknown_symbol(symbol, known);
    return fmt::format("\"{}\" is not a number; a {} emission needs numbers", symbol,
                       to_string(reader.family()));
  }
  if (std::isinf(stored) && (stored > 0 || reader.family() != Family::log_densities))
    return fmt::format("{} is not a finite number; use NaN for a missing value", stored);
  std::string reason = reader.objection(stored);
  if (own != translations_.end()) read = own->of_number(stored);
  if (reason.empty() && !known.empty() && (read < 0 || read >= static_cast<double>(known.size())))
    return unknown_symbol(fmt::format("{}", stored), known);
  return reason;
}

void Observations::reject() const {
  std::vector<double> row(data_->columns());
  for_each_value(*data_, [&](std::size_t index, double stored) {
    const std::size_t column = index % row.size();
    row[column] = stored;
    std::string reason = std::isnan(stored) ? "" : objection(stored, column, row[column]);
    if (!reason.empty()) fail("{}: {}", data_->where(index / row.size(), column), reason);
    if (column + 1 == row.size()) reason = emission_.objection_to_row(row);
    if (!reason.empty()) fail("{}: {}", data_->where(index / row.size()), reason);
  });
  fail("the data changed while they were being read");
}

}  // namespace markovkit::detail
