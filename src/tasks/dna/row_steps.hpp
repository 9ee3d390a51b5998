#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <type_traits>

#include "tasks/dna/contexts.hpp"

namespace markovkit::detail::dna {

/// If no move is less probable than this, no state falls more than 1e-50 behind another, so doubles
/// are exact if they are rescaled whenever one state is below `least_weight`. Any other model is
/// walked in wide numbers.
inline constexpr double least_plain_move = 1e-30;
inline constexpr double least_weight = 1e-60;

inline bool exceeds(double a, double b) {
  return a > b;
}

/// The steps of a recursion. Rows narrower than the widest are padded with zeros, so that their
/// loops unroll. With `Best`, a maximum takes the place of each sum.
///
/// Rows go by value and the rare steps stay out of line, so that a narrow row stays in registers.
template <class Number, std::size_t Width, bool Best>
struct RowSteps {
  using Row = std::array<Number, Width>;
  using Matrix = std::array<Row, Width>;
  using Wides = std::array<Wide, Width>;
  static constexpr bool wide = std::is_same_v<Number, Wide>;

  explicit RowSteps(const Parts& parts)
      : states(parts.states()),
        table(parts.tables->plain.data()),
        stride(parts.tables->plain.shape()[1]) {
    for (std::size_t from = 0; from < states; ++from) {
      ones[from] = 1;
      start[from] = parts.chain.start()[from];
      for (std::size_t to = 0; to < states; ++to)
        moves[from][to] = reversed[to][from] = parts.moves(from, to);
    }
  }

  std::size_t columns() const { return Width < max_dna_states ? Width : states; }

  static Number either(Number a, Number b) { return Best ? (exceeds(a, b) ? a : b) : a + b; }
  static double plain(Number number) {
    if constexpr (wide) {
      return number.value();
    } else {
      return number;
    }
  }

  [[gnu::always_inline]] Number total(Row row) const {
    Number all = row[0];
    for (std::size_t state = 1; state < columns(); ++state) all = either(all, row[state]);
    return all;
  }

  [[gnu::always_inline]] Row times(Row row, const Row& factors) const {
    for (std::size_t state = 0; state < columns(); ++state) row[state] *= factors[state];
    return row;
  }

  [[gnu::always_inline]] Row moved(Row row, const Matrix& matrix) const {
    Row out = {};
    for (std::size_t to = 0; to < columns(); ++to) out[to] = row[0] * matrix[0][to];
    for (std::size_t from = 1; from < columns(); ++from) {
      for (std::size_t to = 0; to < columns(); ++to) {
        if (wide && plain(matrix[from][to]) == 0) continue;
        out[to] = either(out[to], row[from] * matrix[from][to]);
      }
    }
    return out;
  }

  [[gnu::always_inline]] Row emitted(std::int32_t word, Row row, Wide& scale) const {
    const double* probabilities = table + static_cast<std::size_t>(word) * stride;
    for (std::size_t state = 0; state < columns(); ++state) row[state] *= probabilities[state];
    if (!wide && plain(row[0]) < least_weight) [[unlikely]]
      row = rescaled(row, scale);
    return row;
  }

  [[gnu::noinline]] Row rescaled(Row row, Wide& scale) const {
    const Number all = total(row);
    for (std::size_t state = 0; state < columns(); ++state) row[state] = row[state] / all;
    scale *= all;
    return row;
  }

  [[gnu::noinline]] Wides widened(Row row) const {
    Wides wides;
    std::copy_n(row.begin(), states, wides.begin());
    return wides;
  }

  /// The weights as shares of their sum, by which `scale` is multiplied.
  [[gnu::noinline]] Row narrowed(std::span<const Wide> weights, Wide& scale) const {
    const Wide all = std::accumulate(weights.begin(), weights.end(), Wide());
    scale *= all;
    Row row = {};
    for (std::size_t state = 0; state < states; ++state) {
      if constexpr (wide) {
        row[state] = weights[state] / all;
      } else {
        row[state] = (weights[state] / all).value();
      }
    }
    return row;
  }

  std::size_t states;
  const double* table;
  std::size_t stride;
  Row ones = {};
  Row start = {};
  Matrix moves = {};
  Matrix reversed = {};
};

}  // namespace markovkit::detail::dna
