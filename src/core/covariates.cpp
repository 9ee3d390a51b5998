#include "markovkit/covariates.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/limits.hpp"

namespace markovkit {

using detail::fail;

void Covariates::adopt(std::span<const double> values, std::size_t columns,
                       std::vector<std::string> names) {
  if (values.empty() || columns == 0) fail("the covariates are empty");
  if (values.size() % columns != 0)
    fail("{} covariate values do not make whole rows of {} columns", values.size(), columns);
  if (!names.empty() && names.size() != columns)
    fail("there are {} names for {} columns of covariates", names.size(), columns);
  values_ = values.data();
  rows_ = values.size() / columns;
  columns_ = columns;
  if (!names.empty()) names_ = std::make_shared<const std::vector<std::string>>(std::move(names));
}

Covariates Covariates::slice(std::size_t first, std::size_t count) const {
  if (empty()) return {};
  if (first > rows_ || count > rows_ - first)
    fail("{} rows of covariates are needed from row {}, but there are {}", count, first, rows_);
  Covariates part = *this;
  part.values_ += first * columns_;
  part.rows_ = count;
  return part;
}

Covariates Covariates::take(std::span<const std::size_t> rows) const {
  if (empty()) return {};
  std::vector<double> values;
  values.reserve(rows.size() * columns_);
  for (const std::size_t index : rows) {
    if (index >= rows_) fail("the covariates have {} rows, and no row {}", rows_, index);
    values.insert(values.end(), row(index).begin(), row(index).end());
  }
  Covariates part(std::move(values), columns_);
  part.names_ = names_;
  part.origin_ = origin_;
  return part;
}

Covariates Covariates::centred() const {
  if (empty() || origin_) return *this;
  std::vector<double> means(columns_);
  std::vector<double> counts(columns_);
  for (std::size_t index = 0; index < rows_; ++index) {
    for (std::size_t column = 0; column < columns_; ++column) {
      const double value = row(index)[column];
      if (std::isfinite(value)) means[column] += (value - means[column]) / ++counts[column];
    }
  }
  Covariates same = *this;
  same.origin_ = std::make_shared<const std::vector<double>>(std::move(means));
  return same;
}

Covariates seasonal_terms(std::span<const double> times, double period, std::size_t harmonics) {
  if (!(period > 0 && std::isfinite(period))) fail("period is {}; it must be positive", period);
  detail::check_count_limit("harmonics", harmonics, detail::limit::harmonics);
  std::vector<std::string> names;
  for (std::size_t harmonic = 1; harmonic <= harmonics; ++harmonic)
    names.insert(names.end(), {fmt::format("sin{}", harmonic), fmt::format("cos{}", harmonic)});
  std::vector<double> values;
  values.reserve(times.size() * names.size());
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (!std::isfinite(times[row])) fail("times[{}] is {}; a time is finite", row, times[row]);
    // The remainder is exact, so late times lose no digits.
    const double angle = 2 * std::numbers::pi * (std::fmod(times[row], period) / period);
    for (std::size_t harmonic = 1; harmonic <= harmonics; ++harmonic) {
      const double phase = static_cast<double>(harmonic) * angle;
      values.insert(values.end(), {std::sin(phase), std::cos(phase)});
    }
  }
  return {std::move(values), 2 * harmonics, std::move(names)};
}

namespace detail {
namespace {

/// A column counts as dependent if the others leave less than this share of its variance.
constexpr double least_unexplained = 1e-10;

/// The lower triangle of the sums of products about the means, without each sequence's first
/// `skipped` rows.
std::vector<double> scatter_of(const Sequences& data, const Covariates& given,
                               std::size_t skipped) {
  const std::size_t size = given.columns();
  std::vector<double> scatter(size * size);
  std::vector<double> means(size);
  std::vector<double> gaps(size);
  double count = 0;
  for (std::size_t sequence = 0; sequence < data.size() && size > 0; ++sequence) {
    for (std::size_t row = data.offset(sequence) + skipped; row < data.offset(sequence + 1);
         ++row) {
      const double share = 1 / ++count;
      for (std::size_t i = 0; i < size; ++i) {
        gaps[i] = given.row(row)[i] - means[i];
        means[i] += share * gaps[i];
        for (std::size_t j = 0; j <= i; ++j)
          scatter[i * size + j] += (1 - share) * gaps[i] * gaps[j];
      }
    }
  }
  return scatter;
}

/// Compares bits, without a branch, so that it runs at the speed of memory.
bool all_usable(std::span<const double> values) {
  constexpr auto limit = std::bit_cast<std::uint64_t>(largest_input);
  std::uint64_t room = 0;
  for (const double value : values) room |= limit - std::bit_cast<std::uint64_t>(std::abs(value));
  return room >> 63U == 0;
}

}  // namespace

std::string input_name(const Covariates& given, InputKind kind, std::size_t column) {
  const std::string_view noun = kind == InputKind::covariates ? "covariate" : "regressor";
  return given.names().empty() ? fmt::format("{} {}", noun, column)
                               : fmt::format("{} \"{}\"", noun, given.names()[column]);
}

void check_input_count(const Covariates& given, InputKind kind, std::size_t needed) {
  if (given.columns() == needed) return;
  const bool moves = kind == InputKind::covariates;
  const std::string_view word = moves ? "covariates" : "regressors";
  const std::string_view part = moves ? "transitions take" : "emission takes";
  if (given.empty()) {
    fail("the model's {} {} column{} of {}; pass them as {}= (--{})", part, needed,
         needed == 1 ? "" : "s", word, word, word);
  }
  if (needed == 0) {
    fail("the model's {} no {}; covariates drive transitions, and regressors an emission's mean",
         part, word);
  }
  fail("the {} have {} column{}, but the model's {} {}", word, given.columns(),
       given.columns() == 1 ? "" : "s", part, needed);
}

void check_input_row(const Covariates& given, InputKind kind, std::size_t row,
                     const std::function<std::string()>& where) {
  for (std::size_t column = 0; column < given.columns(); ++column) {
    const double value = given.row(row)[column];
    if (std::abs(value) <= largest_input) continue;
    fail("{}: {} is {}", where(), input_name(given, kind, column),
         std::isnan(value)
             ? "missing; only observations may be, so fill it in or split the sequence there"
             : fmt::format("{}; it must lie within {} of zero", value, largest_input));
  }
}

void check_input_values(const Sequences& data, InputKind kind) {
  const bool moves = kind == InputKind::covariates;
  const Covariates& given = moves ? data.covariates() : data.regressors();
  for (std::size_t sequence = 0; sequence < data.size() && !given.empty(); ++sequence) {
    const std::size_t first = data.offset(sequence) + (moves ? 1 : 0);
    const std::size_t last = data.offset(sequence + 1);
    if (all_usable({given.row(first).data(), given.row(last).data()})) continue;
    for (std::size_t row = first; row < last; ++row) {
      check_input_row(given, kind, row, [&] { return data.where(row); });
    }
  }
}

void check_independent(const Sequences& data, InputKind kind) {
  check_input_values(data, kind);
  const Covariates& given = kind == InputKind::covariates ? data.covariates() : data.regressors();
  const std::size_t size = given.columns();
  check_limit("the number of columns of inputs", size, limit::input_columns);
  std::vector<double> scatter = scatter_of(data, given, kind == InputKind::covariates ? 1 : 0);
  const std::vector<double> whole = scatter;
  for (std::size_t k = 0; k < size; ++k) {
    const double unexplained = scatter[k * (size + 1)];
    if (!(unexplained > least_unexplained * whole[k * (size + 1)])) {
      fail("{} {}, so its effect cannot be told from {}; leave it out", input_name(given, kind, k),
           whole[k * (size + 1)] > 0 ? "is a linear function of those before it" : "is constant",
           whole[k * (size + 1)] > 0 ? "theirs" : "the intercept, which every model has");
    }
    for (std::size_t i = k + 1; i < size; ++i) {
      for (std::size_t j = k + 1; j <= i; ++j)
        scatter[i * size + j] -= scatter[i * size + k] / unexplained * scatter[j * size + k];
    }
  }
}

}  // namespace detail
}  // namespace markovkit
