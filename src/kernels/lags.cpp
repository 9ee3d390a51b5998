#include "kernels/lags.hpp"

#include <cmath>
#include <utility>

#include "core/interrupt.hpp"
#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/lags.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE double dot(const double* a, const double* b, size_t count) {
  size_t t = 0;
  double total = 0;
  if (count >= lanes) {
    Vector sums[4] = {Zero(full), Zero(full), Zero(full), Zero(full)};
    for (; t + 4 * lanes <= count; t += 4 * lanes) {
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < 4; ++k)
        sums[k] = MulAdd(LoadU(full, a + t + k * lanes), LoadU(full, b + t + k * lanes), sums[k]);
    }
    for (; t + lanes <= count; t += lanes)
      sums[0] = MulAdd(LoadU(full, a + t), LoadU(full, b + t), sums[0]);
    total = GetLane(SumOfLanes(full, Add(Add(sums[0], sums[1]), Add(sums[2], sums[3]))));
  }
  for (size_t k = 0; k < count % lanes; ++k) total += a[t + k] * b[t + k];
  return total;
}

HWY_INLINE void add_scaled(double* to, const double* from, double factor, size_t count) {
  size_t t = 0;
  for (; t + lanes <= count; t += lanes)
    StoreU(MulAdd(Set(full, factor), LoadU(full, from + t), LoadU(full, to + t)), full, to + t);
  for (size_t k = 0; k < count % lanes; ++k) to[t + k] += factor * from[t + k];
}

/// The latest values stay in registers, and the newest is used last, so that a step waits for one
/// multiply-add only.
template <size_t Order>
HWY_INLINE void divide_in_registers(Walk series, const double* c) {
  double weights[Order];
  double latest[Order];
  double* x = series.first + series.direction * static_cast<std::ptrdiff_t>(series.done);
  for (size_t j = 0; j < Order; ++j) {
    weights[j] = c[j];
    latest[j] = j < series.done ? *(x - series.direction * static_cast<std::ptrdiff_t>(j + 1)) : 0;
  }
  std::ptrdiff_t at = 0;
  for (size_t t = series.done; t < series.count; ++t, at += series.direction) {
    double value = x[at];
    MARKOVKIT_UNROLL
    for (size_t j = 1; j < Order; ++j) {
      value -= weights[Order - j] * latest[Order - j];
      latest[Order - j] = latest[Order - j - 1];
    }
    x[at] = latest[0] = value - weights[0] * latest[0];
  }
}

void divide(Walk series, std::span<const double> c, size_t stride) {
  constexpr size_t most_in_registers = 6;
  if (c.empty() || series.done >= series.count) return;
  if (stride == 1 && c.size() <= most_in_registers) {
    return with_constant<most_in_registers>(c.size(), [&](auto order) HWY_ATTR {
      divide_in_registers<decltype(order)::value>(series, c.data());
    });
  }
  const std::ptrdiff_t back = -series.direction * static_cast<std::ptrdiff_t>(stride);
  for (size_t t = std::max(series.done, stride); t < series.count; ++t) {
    double* x = series.first + series.direction * static_cast<std::ptrdiff_t>(t);
    double value = *x;
    for (size_t j = c.size(); j > 0; --j) {
      if (j * stride <= t) value -= c[j - 1] * x[back * static_cast<std::ptrdiff_t>(j)];
    }
    *x = value;
  }
}

void row_products(Table table, const double* vector, double* out) {
  for (size_t i = 0; i < table.rows; ++i) {
    const double* row = table.data + i * table.pitch;
    Vector sum = Zero(full);
    for (size_t k = 0; k < table.columns; k += lanes)
      sum = MulAdd(LoadU(full, row + k), LoadU(full, vector + k), sum);
    out[i] = sum_of(sum);
  }
}

void add_outer(Table table, const double* from, const double* factors, const double* vector) {
  for (size_t i = 0; i < table.rows; ++i) {
    const Vector factor = Set(full, factors[i]);
    for (size_t k = 0, at = i * table.pitch; k < table.columns; k += lanes, at += lanes)
      StoreU(MulAdd(factor, LoadU(full, vector + k), LoadU(full, from + at)), full,
             table.data + at);
  }
}

/// A long season fills a wide band with entries that have decayed to nothing. Dropping those below
/// this share of their pivot changes the matrix less than rounding does, and saves most of the
/// work.
constexpr double negligible = 1e-18;

/// The longest run of zeros, as its first index and its end.
std::pair<size_t, size_t> longest_zeros(const double* row, size_t count) {
  std::pair<size_t, size_t> longest = {count, count};
  for (size_t k = 0, first = 0; k < count; ++k) {
    if (row[k] != 0) first = k + 1;
    if (k + 1 - first > longest.second - longest.first) longest = {first, k + 1};
  }
  return longest;
}

double factor(Band matrix) {
  double logs = 0;
  double product = 1;
  for (size_t u = 0; u < matrix.size; ++u) {
    double* row = matrix[u];
    if (!(row[0] > 0)) return detail::missing;
    const size_t count = matrix.filled(u);
    detail::heed_interrupts_before(count * count);
    const double inverse = 1 / row[0];
    for (size_t k = 1; k < count; ++k) {
      const double share = std::abs(row[k] * inverse) > negligible ? row[k] * inverse : 0;
      if (share != 0) add_scaled(matrix[u + k], row + k, -share, count - k);
      row[k] = share;
    }
    product *= row[0];
    if (product > 1e-100 && product < 1e100) continue;
    logs += std::log(product);
    product = 1;
  }
  return logs + std::log(product);
}

void solve(Band factors, double* vector) {
  for (size_t u = 0; u < factors.size; ++u)
    add_scaled(vector + u + 1, factors[u] + 1, -vector[u], factors.filled(u) - 1);
  for (size_t u = factors.size; u-- > 0;) {
    vector[u] =
        vector[u] / factors[u][0] - dot(factors[u] + 1, vector + u + 1, factors.filled(u) - 1);
  }
}

void invert(Band factors, double* scratch) {
  for (size_t u = factors.size; u-- > 0;) {
    double* row = factors[u];
    const size_t count = factors.filled(u);
    detail::heed_interrupts_before(count * count);
    std::copy_n(row, count, scratch);
    std::fill_n(row, count, 0.0);
    const auto [zeros, after] = longest_zeros(scratch, count);
    for (size_t k = 1; k < count; ++k) {
      const double* below = factors[u + k];
      const size_t resume = std::max(k, after);
      if (k < zeros) row[k] -= dot(below, scratch + k, zeros - k);
      if (resume < count) row[k] -= dot(below + (resume - k), scratch + resume, count - resume);
      if (scratch[k] != 0) add_scaled(row + k + 1, below + 1, -scratch[k], count - k - 1);
    }
    row[0] = 1 / scratch[0] - dot(scratch + 1, row + 1, count - 1);
  }
}

}  // namespace

const LagKernels* lags_table() {
  static constexpr LagKernels table = {dot,       add_scaled, divide, row_products,
                                       add_outer, factor,     solve,  invert};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(LagKernels, lags)
#endif
