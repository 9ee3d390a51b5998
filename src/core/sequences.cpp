#include "markovkit/sequences.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/fail.hpp"
#include "core/values.hpp"

namespace markovkit {

using detail::fail;

namespace {

template <class T>
std::shared_ptr<const std::vector<T>> share(std::vector<T> items) {
  return std::make_shared<const std::vector<T>>(std::move(items));
}

void check_count(std::size_t given, std::string_view what, std::size_t needed,
                 std::string_view per) {
  if (given != needed) fail("there are {} {} for {} {}", given, what, needed, per);
}

template <class T>
std::size_t missing_among(std::span<const T> values, bool coded) {
  if (std::is_integral_v<T> && !coded) return 0;
  if (sizeof(T) == 1 &&
      std::memchr(values.data(), Sequences::missing_byte, values.size()) == nullptr)
    return 0;
  return std::ranges::count_if(
      values, [coded](T value) { return std::isnan(detail::as_number(value, coded)); });
}

}  // namespace

void Sequences::cut(std::size_t value_count, const std::vector<std::int64_t>& lengths) {
  if (value_count == 0 || columns_ == 0) fail("the data are empty");
  if (value_count % columns_ != 0) {
    fail("{} values do not make whole rows of {} columns", value_count, columns_);
  }
  rows_ = value_count / columns_;
  if (lengths.empty()) return;
  std::vector<std::size_t> offsets(lengths.size() + 1);
  for (std::size_t sequence = 0; sequence < lengths.size(); ++sequence) {
    if (lengths[sequence] <= 0) {
      fail("sequence {} is empty: its length is {}", sequence, lengths[sequence]);
    }
    const auto length = static_cast<std::size_t>(lengths[sequence]);
    offsets[sequence + 1] = offsets[sequence] + std::min(length, SIZE_MAX - offsets[sequence]);
  }
  if (offsets.back() != rows_) {
    fail("the lengths add up to {}, but the data have {} rows", offsets.back(), rows_);
  }
  if (lengths.size() > 1) offsets_ = share(std::move(offsets));
}

template <Element T>
Sequences Sequences::from_pieces(std::type_identity_t<std::span<const std::span<const T>>> pieces,
                                 std::size_t columns) {
  if (pieces.empty() || columns == 0) fail("the data are empty");
  std::vector<std::int64_t> lengths;
  std::vector<RowPointer> starts;
  lengths.reserve(pieces.size());
  starts.reserve(pieces.size());
  std::size_t value_count = 0;
  for (const std::span<const T> piece : pieces) {
    if (piece.size() % columns != 0) {
      fail("sequence {}: {} values do not make whole rows of {} columns", starts.size(),
           piece.size(), columns);
    }
    lengths.push_back(static_cast<std::int64_t>(piece.size() / columns));
    starts.emplace_back(piece.data());
    value_count += piece.size();
  }
  Sequences data;
  data.columns_ = columns;
  data.cut(value_count, lengths);
  data.pieces_ = share(std::move(starts));
  return data;
}

template Sequences Sequences::from_pieces<double>(std::span<const std::span<const double>>,
                                                  std::size_t);
template Sequences Sequences::from_pieces<std::int64_t>(
    std::span<const std::span<const std::int64_t>>, std::size_t);
template Sequences Sequences::from_pieces<std::int32_t>(
    std::span<const std::span<const std::int32_t>>, std::size_t);
template Sequences Sequences::from_pieces<std::uint8_t>(
    std::span<const std::span<const std::uint8_t>>, std::size_t);

Sequences Sequences::with_symbols(std::vector<Symbol> symbols) const {
  if (columns_ != 1) fail("symbols need one column, but the data have {}", columns_);
  Sequences data = *this;
  data.symbols_ = share(std::move(symbols));
  return data;
}

Sequences Sequences::from_columns(std::span<const Sequences> columns) {
  if (columns.empty()) fail("the data are empty");
  const Sequences& first = columns.front();
  std::vector<std::size_t> lengths(first.size());
  for (std::size_t k = 0; k < lengths.size(); ++k) lengths[k] = first.length(k);
  std::vector<double> values(first.rows() * columns.size());
  std::vector<std::vector<Symbol>> symbols;
  for (const Sequences& column : columns) {
    bool alike = column.columns() == 1 && column.size() == lengths.size();
    for (std::size_t k = 0; alike && k < lengths.size(); ++k)
      alike = column.length(k) == lengths[k];
    if (!alike) fail("column {} is not one column with the lengths of the first", symbols.size());
    detail::for_each_value(column, [&](std::size_t row, double value) {
      values[row * columns.size() + symbols.size()] = value;
    });
    symbols.emplace_back(column.symbols().begin(), column.symbols().end());
  }
  return Sequences(std::move(values), lengths, columns.size())
      .with_column_symbols(std::move(symbols));
}

Sequences Sequences::with_column_symbols(std::vector<std::vector<Symbol>> symbols) const {
  check_count(symbols.size(), "lists of symbols", columns_, "columns");
  const bool any = !std::ranges::all_of(symbols, &std::vector<Symbol>::empty);
  Sequences data = *this;
  data.symbols_ = any && columns_ == 1 ? share(std::move(symbols[0])) : nullptr;
  data.column_symbols_ = any && columns_ > 1 ? share(std::move(symbols)) : nullptr;
  return data;
}

Sequences Sequences::with_symbols_of(const Sequences& other) const {
  check_count(other.columns_, "lists of symbols", columns_, "columns");
  Sequences data = *this;
  data.symbols_ = other.symbols_;
  data.column_symbols_ = other.column_symbols_;
  return data;
}

Sequences Sequences::with_column_names(std::vector<std::string> names) const {
  if (!names.empty()) check_count(names.size(), "column names", columns_, "columns");
  Sequences data = *this;
  data.column_names_ = share(std::move(names));
  return data;
}

Sequences Sequences::with_sequence_names(std::vector<std::string> names) const {
  if (!names.empty()) check_count(names.size(), "sequence names", size(), "sequences");
  Sequences data = *this;
  data.sequence_names_ = share(std::move(names));
  return data;
}

Sequences Sequences::with_locator(Locator locator) const {
  Sequences data = *this;
  data.locator_ = locator ? std::make_shared<const Locator>(std::move(locator)) : nullptr;
  return data;
}

Sequences Sequences::with_labels(std::vector<std::int32_t> labels) const {
  if (!labels.empty()) check_count(labels.size(), "labels", rows_, "rows");
  Sequences data = *this;
  data.labels_ = share(std::move(labels));
  return data;
}

Sequences Sequences::with_weights(std::vector<double> weights) const {
  if (!weights.empty()) check_count(weights.size(), "weights", size(), "sequences");
  for (std::size_t sequence = 0; sequence < weights.size(); ++sequence) {
    if (!std::isfinite(weights[sequence]) || weights[sequence] < 0) {
      fail("weights[{}] is {}; a weight is finite and not negative", sequence, weights[sequence]);
    }
  }
  Sequences data = *this;
  data.weights_ = share(std::move(weights));
  return data;
}

Sequences Sequences::with_inputs(Inputs inputs) const {
  if (!inputs.covariates.empty())
    check_count(inputs.covariates.rows(), "rows of covariates", rows_, "rows of data");
  if (!inputs.regressors.empty())
    check_count(inputs.regressors.rows(), "rows of regressors", rows_, "rows of data");
  Sequences data = *this;
  data.inputs_ = std::move(inputs);
  return data;
}

std::size_t Sequences::sequence_of(std::size_t row) const {
  if (!offsets_) return 0;
  return static_cast<std::size_t>(std::ranges::upper_bound(*offsets_, row) - offsets_->begin()) - 1;
}

RowPointer Sequences::values(std::size_t sequence) const {
  if (pieces_) return (*pieces_)[sequence];
  const std::size_t skipped = offset(sequence) * columns_;
  // Building a variant anew would stall the processor as it is returned.
  RowPointer first = first_;
  std::visit([skipped](auto& pointer) { pointer += skipped; }, first);
  return first;
}

double Sequences::at(std::size_t row, std::size_t column) const {
  const std::size_t sequence = sequence_of(row);
  const std::size_t index = (row - offset(sequence)) * columns_ + column;
  return std::visit([&](const auto* first) { return detail::as_number(first[index], coded()); },
                    values(sequence));
}

std::size_t Sequences::count_missing() const {
  std::size_t count = 0;
  for (std::size_t piece = 0; piece < (pieces_ ? size() : 1); ++piece) {
    const std::size_t stored = (pieces_ ? length(piece) : rows_) * columns_;
    count += std::visit(
        [&](const auto* first) { return missing_among(std::span(first, stored), coded()); },
        values(piece));
  }
  return count;
}

std::string Sequences::where(std::size_t row, std::size_t column) const {
  if (locator_) return (*locator_)(row, column);
  const std::size_t sequence = sequence_of(row);
  std::string place = sequence_names().empty()
                          ? fmt::format("sequence {}", sequence)
                          : fmt::format("sequence \"{}\"", sequence_names()[sequence]);
  place += fmt::format(", step {}", row - offset(sequence));
  if (column == whole_row) return place;
  if (!column_names().empty())
    return fmt::format("{}, column \"{}\"", place, column_names()[column]);
  return columns_ == 1 ? place : fmt::format("{}, column {}", place, column);
}

}  // namespace markovkit
