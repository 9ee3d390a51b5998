// Runs the formulas of laws-inl.hpp over blocks, with missing values and inflated zeros.

#include "kernels/laws.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/laws.cpp"
#include <hwy/foreach_target.h>
#include <new>

#include "kernels/laws-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

/// The rows whose shared part is held at once.
constexpr size_t batch = 256;

template <class Law>
constexpr bool of_counts =
    std::is_same_v<Law, BernoulliLaw> || std::is_same_v<Law, BinomialLaw> ||
    std::is_same_v<Law, PoissonLaw> || std::is_same_v<Law, NegativeBinomialLaw>;

/// A value that the law can take stands in for those that are missing or that only inflation
/// allows.
template <class Law>
HWY_INLINE Vector usable(Vector x, bool inflated) {
  if (of_counts<Law> || !inflated) return IfThenElse(IsNaN(x), all(of_counts<Law> ? 0 : 0.5), x);
  return IfThenElse(Gt(x, Zero(full)), x, all(0.5));
}

bool within(ConstLines lines, double least, double most) {
  auto outside = Lt(all(1), all(0));
  for (size_t line = 0; line < lines.count; ++line) {
    for (size_t row = 0; row < lines.rows; row += lanes) {
      const Vector x = Load(full, lines[line] + row);
      outside = Or(outside, Or(Lt(x, all(least)), Gt(x, all(most))));
    }
  }
  return AllFalse(full, outside);
}

bool add_up_to(ConstLines lines, double total) {
  for (size_t row = 0; row < lines.rows; row += lanes) {
    Vector sum = Zero(full);
    for (size_t line = 0; line < lines.count; ++line) sum = Add(sum, Load(full, lines[line] + row));
    if (!AllTrue(full, Eq(sum, all(total)))) return false;
  }
  return true;
}

/// A copy that stores cannot alias, unless it would count references to a table.
template <class Law>
using Local = std::conditional_t<std::is_trivially_copyable_v<Law>, const Law, const Law&>;

/// Room for a batch of rows as a law has read them. They are not constructed beforehand: GCC
/// compiles an implicit constructor for the default target, into which NEON's vectors cannot be
/// inlined.
template <class Row>
union ReadRows {
  HWY_INLINE ReadRows() {}
  HWY_INLINE Row& operator[](size_t index) { return rows[index]; }
  Row rows[batch / lanes];
};

template <class Law>
void score_batch(std::span<const LawCell> cells, const double* values, bool add, Lines out) {
  const Law& first = std::get<Law>(cells[0].law);
  const bool inflated = cells[0].inflated;
  ReadRows<decltype(read(first, Zero(full)))> rows;
  for (size_t row = 0; row < out.rows; row += lanes)
    new (&rows[row / lanes]) auto(read(first, usable<Law>(Load(full, values + row), inflated)));
  for (size_t state = 0; state < out.count; ++state) {
    Local<Law> law = std::get<Law>(cells[state].law);
    const Vector log_kept = all(cells[state].log_kept);
    const Vector log_zero = all(cells[state].log_zero);
    double* line = out[state];
    for (size_t row = 0; row < out.rows; row += lanes) {
      const Vector x = Load(full, values + row);
      Vector log = density(law, rows[row / lanes]);
      if (inflated) log = IfThenElse(Eq(x, Zero(full)), log_zero, Add(log, log_kept));
      log = IfThenZeroElse(IsNaN(x), log);
      Store(add ? Add(log, Load(full, line + row)) : log, full, line + row);
    }
  }
}

/// The sums of counts need nothing that `read` works out.
template <class Law>
HWY_INLINE auto read_for_sums(const Law& law, Vector x) {
  if constexpr (of_counts<Law>) {
    return x;
  } else {
    return read(law, x);
  }
}

template <class Law>
void tally_batch(std::span<const LawCell> cells, const double* values, ConstLines weights,
                 double* totals) {
  const Law& first = std::get<Law>(cells[0].law);
  const bool inflated = cells[0].inflated;
  ReadRows<decltype(read_for_sums(first, Zero(full)))> rows;
  for (size_t row = 0; row < weights.rows; row += lanes)
    new (&rows[row / lanes]) auto(
        read_for_sums(first, usable<Law>(Load(full, values + row), inflated)));
  for (size_t state = 0; state < weights.count; ++state, totals += 1 + Law::sums) {
    Local<Law> law = std::get<Law>(cells[state].law);
    const Vector share = all(cells[state].zero_share);
    Vector sums[1 + Law::sums];
    for (Vector& sum : sums) sum = Zero(full);
    for (size_t row = 0; row < weights.rows; row += lanes) {
      const Vector x = Load(full, values + row);
      Vector weight = IfThenZeroElse(IsNaN(x), Load(full, weights[state] + row));
      if (inflated) {
        const auto zero = Eq(x, Zero(full));
        sums[0] = Add(sums[0], IfThenElseZero(zero, weight));
        weight = IfThenElse(zero, Mul(weight, share), weight);
      }
      Vector own[Law::sums - 1];
      terms(law, rows[row / lanes], own);
      sums[1] = Add(sums[1], weight);
      MARKOVKIT_UNROLL
      for (size_t k = 0; k + 1 < Law::sums; ++k) sums[k + 2] = MulAdd(weight, own[k], sums[k + 2]);
    }
    double added[detail::round_up(1 + Law::sums)];
    sum_each(sums, added);
    for (size_t k = 0; k <= Law::sums; ++k) totals[k] += added[k];
  }
}

void score(std::span<const LawCell> cells, const double* values, bool add, Lines out) {
  const auto run =
      std::visit([]<class Law>(const Law&) { return &score_batch<Law>; }, cells[0].law);
  for (size_t row = 0; row < out.rows; row += batch)
    run(cells, values + row, add,
        {out.data + row, out.count, std::min(batch, out.rows - row), out.stride});
}

void tally(std::span<const LawCell> cells, const double* values, ConstLines weights, double* sums) {
  const auto run =
      std::visit([]<class Law>(const Law&) { return &tally_batch<Law>; }, cells[0].law);
  for (size_t row = 0; row < weights.rows; row += batch)
    run(cells, values + row,
        {weights.data + row, weights.count, std::min(batch, weights.rows - row), weights.stride},
        sums);
}

/// Up to this total, the terms of a multinomial's plain formula cancel at most five digits.
constexpr double plain_total = 8192;

void multinomial(ConstLines counts, const double* probabilities, const double* logs, Lines out) {
  const Counts& table = Counts::table();
  for (size_t row = 0; row < out.rows; row += lanes) {
    const auto count_of = [&](size_t column) HWY_ATTR {
      const Vector x = Load(full, counts[column] + row);
      return IfThenZeroElse(IsNaN(x), x);
    };
    Vector sum = Zero(full);
    for (size_t column = 0; column < counts.count; ++column) sum = Add(sum, count_of(column));
    const Count total = table.of(sum);
    const bool plain = AllTrue(full, Le(sum, all(plain_total)));
    Vector shared = Neg(total.peak);
    for (size_t column = 0; column < counts.count; ++column) {
      const Count k = table.of(count_of(column));
      shared = Add(shared, plain ? NegMulAdd(k.value, Sub(k.log, total.log), k.peak) : k.peak);
      const auto some = Gt(k.value, Zero(full));
      for (size_t state = 0, at = column; state < out.count; ++state, at += counts.count) {
        const Vector log = all(logs[at]);
        const Vector term =
            plain ? IfThenElseZero(some, Mul(k.value, log))
                  : Neg(sharp_deviance(k, Mul(sum, all(probabilities[at])), Add(total.log, log)));
        Store(column == 0 ? term : Add(term, Load(full, out[state] + row)), full, out[state] + row);
      }
    }
    for (size_t state = 0; state < out.count; ++state)
      Store(Add(shared, Load(full, out[state] + row)), full, out[state] + row);
  }
}

}  // namespace

const LawKernels* laws_table() {
  static constexpr LawKernels table = {within, add_up_to, score, tally, multinomial};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(LawKernels, laws)
#endif
