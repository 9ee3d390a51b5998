#include "transition/analysis/dense.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/counts.hpp"
#include "core/numbers.hpp"

namespace markovkit::detail {
namespace {

using kernels::Extents;
using kernels::Strided;

/// Pivot rows that are applied together. Narrow panels leave less to plain loops, and wide ones
/// pass over the matrix less often.
std::size_t panel_for(std::size_t size) {
  return std::clamp<std::size_t>(size / 128 * 8, 8, 64);
}

void add_scaled(double* __restrict to, const double* __restrict from, std::size_t count,
                double factor) {
  for (std::size_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

/// Adds a product in which a share of zero passes on nothing, even of an infinite total.
void add_shares(Strided<const double> shares, Strided<const double> totals, Strided<double> out,
                Extents extents, bool finite) {
  if (extents.inner == 0 || extents.columns == 0) return;
  if (finite) return kernels::products().add(shares, totals, out, extents);
  for (std::size_t row = 0; row < extents.rows; ++row) {
    for (std::size_t k = 0; k < extents.inner; ++k) {
      if (shares[row][k] > 0) add_scaled(out[row], totals[k], extents.columns, shares[row][k]);
    }
  }
}

bool all_finite(const double* values, std::size_t count) {
  return std::all_of(values, values + count, [](double value) { return std::isfinite(value); });
}

/// Passes on what the first `rows` rows send to the pivots from `rows` up to `top`, among those
/// pivots. With P their shares to each other, that adds the product with P + P^2 + ...
void pass_within_panel(Strided<double> all, std::size_t rows, std::size_t top) {
  constexpr std::size_t height = 32;
  const std::size_t count = top - rows;
  const auto add = kernels::products().add;
  std::vector<double> room((count + height) * count);
  const Strided<double> paths = {room.data(), count};
  const Strided<double> sent = paths.from(count, 0);
  for (std::size_t k = 1; k < count; ++k) {
    std::copy_n(all[rows + k] + rows, k, paths[k]);
    add(all.from(rows + k, rows), paths, paths.from(k, 0), {1, k, count});
  }
  for (std::size_t first = 0; first < rows; first += height) {
    const std::size_t taken = std::min(height, rows - first);
    for (std::size_t i = 0; i < taken; ++i) std::copy_n(all[first + i] + rows, count, sent[i]);
    add(sent, paths, all.from(first, rows), {taken, count, count});
  }
}

bool every_state_leaves(const Array<double>& matrix) {
  for (std::size_t k = 1; k < matrix.shape()[0]; ++k) {
    if (matrix(k, k) == 0) return false;
  }
  return multiply_safely(matrix);
}

}  // namespace

void eliminate_dense(std::span<double> matrix, std::size_t size, std::size_t width,
                     std::size_t kept, Workers* workers) {
  const Strided<double> all = {matrix.data(), width};
  bool finite = true;
  for (std::size_t top = size, bottom = size; top > kept; top = bottom) {
    // Panels that end on whole vectors leave the products no odd columns.
    bottom = std::max((top - 1) / panel_for(size) * panel_for(size), kept);
    // The panel's own columns must be brought up to date pivot by pivot, and the others need not.
    const std::size_t split = bottom < 4 ? 0 : bottom;
    const auto pass_on = [&](std::size_t row, std::size_t rows, std::size_t pivot) {
      if (pivot == top) return;
      const Strided<double> shares = all.from(row, pivot);
      add_shares(shares, all.from(pivot, 0), all.from(row, 0), {rows, top - pivot, split}, true);
      add_shares(shares, all.from(pivot, size), all.from(row, size),
                 {rows, top - pivot, width - size}, finite);
    };
    for (std::size_t i = top; i-- > bottom;) {
      double* row = all[i];
      pass_on(i, 1, i + 1);
      const double leaving = row[i] = std::reduce(row, row + i);
      for (std::size_t j = 0; j < i && leaving > 0; ++j) row[j] /= leaving;
      for (std::size_t j = size; j < width; ++j) row[j] /= leaving;
      finite = finite && all_finite(row + size, width - size);
      for (std::size_t above = split; above < i; ++above)
        add_scaled(all[above] + split, row + split, i - split, all[above][i]);
    }
    if (split > 0) pass_within_panel(all, bottom, top);
    pass_on(0, bottom, bottom);
    if (workers != nullptr && size > 256) workers->advance(0);
  }
}

void substitute_dense(Strided<const double> matrix, std::size_t size, std::size_t kept,
                      Strided<double> totals, std::size_t columns, Workers& workers) {
  constexpr std::size_t panel = 16;
  bool finite = true;
  for (std::size_t i = 0; i < kept; ++i) finite = finite && all_finite(totals[i], columns);
  for (std::size_t low = kept; low < size; low += panel) {
    const std::size_t rows = std::min(panel, size - low);
    add_shares(matrix.from(low, 0), totals, totals.from(low, 0), {rows, low, columns}, finite);
    for (std::size_t i = low; i < low + rows; ++i) {
      add_shares(matrix.from(i, low), totals.from(low, 0), totals.from(i, 0), {1, i - low, columns},
                 finite);
      finite = finite && all_finite(totals[i], columns);
    }
    if (size > 256) workers.advance(0);
  }
}

bool multiply_safely(std::span<const double> values) {
  const std::size_t large = count_where(values, [](double value) { return value > 1e-150; });
  return large == values.size() || large + count_zeros(values) == values.size();
}

std::optional<std::vector<Wide>> dense_masses(Array<double> matrix, Workers* workers) {
  const std::size_t size = matrix.shape()[0];
  eliminate_dense(matrix, size, size, 1, workers);
  if (!every_state_leaves(matrix)) return {};
  std::vector<double> masses(size);
  masses[0] = 1;
  for (std::size_t i = 0; i < size; ++i) {
    const double* row = &matrix(i, 0);
    if (i > 0) masses[i] /= row[i];
    add_scaled(masses.data() + i + 1, row + i + 1, size - i - 1, masses[i]);
  }
  if (!multiply_safely(masses) || std::ranges::max(masses) > 1e300) return {};
  return std::vector<Wide>(masses.begin(), masses.end());
}

std::optional<Array<double>> dense_totals(const Transitions& transitions,
                                          std::span<const State> states,
                                          const Array<double>& rewards, Workers& workers) {
  const auto offsets = transitions.offsets();
  const auto targets = transitions.targets();
  const auto probabilities = transitions.probabilities();
  std::size_t edges = 0;
  for (const State state : states) edges += offsets[state + 1] - offsets[state];
  // State 0 stands for all those that are not listed.
  const std::size_t size = states.size() + 1;
  if (!suits_dense(size, edges)) return {};
  // Whole vectors of columns are quicker than the few that they are rounded up from.
  const std::size_t columns = round_up(rewards.shape()[1]);
  std::vector<State> place(transitions.states());
  for (State index = 0; index < states.size(); ++index) place[states[index]] = index + 1;
  auto matrix = Array<double>::filled({size, size + columns}, 0);
  for (std::size_t i = 1; i < size; ++i) {
    double* row = &matrix(i, 0);
    for (auto edge = offsets[states[i - 1]]; edge < offsets[states[i - 1] + 1]; ++edge)
      row[place[targets[edge]]] += probabilities[edge];
    std::ranges::copy(rewards.row(i - 1), row + size);
  }
  eliminate_dense(matrix, size, size + columns, 1, &workers);
  if (!every_state_leaves(matrix)) return {};
  const Strided<double> all = {matrix.data(), size + columns};
  substitute_dense(all, size, 1, all.from(0, size), columns, workers);
  auto totals = Array<double>::uninitialized(rewards.shape());
  for (std::size_t i = 1; i < size; ++i)
    std::copy_n(all[i] + size, totals.shape()[1], &totals(i - 1, 0));
  if (!all_finite(totals.data(), totals.size())) return {};
  return totals;
}

}  // namespace markovkit::detail
