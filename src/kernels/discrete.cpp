#include "kernels/discrete.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/discrete.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include <array>
#include <cmath>

#include "kernels/vectors-inl.hpp"

#include "kernels/formulas-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

void look_up(SymbolTable table, const double* symbols, Lines out) {
  const double* when_missing = table.by_symbol + table.symbols * detail::round_up(out.count);
  for (size_t row = 0; row < out.rows; row += lanes) {
    const Vector symbol = Load(full, symbols + row);
    const auto absent = IsNaN(symbol);
    if (table.symbols <= lanes) {
      const auto indices = IndicesFromVec(full, as_indices(IfThenZeroElse(absent, symbol)));
      const Vector neutral = Set(full, *when_missing);
      for (size_t state = 0; state < out.count; ++state) {
        const Vector entries = Load(full, table.by_state + state * detail::max_lanes);
        Store(IfThenElse(absent, neutral, TableLookupLanes(entries, indices)), full,
              out[state] + row);
      }
    } else {
      const Vector index =
          IfThenElse(absent, Set(full, static_cast<double>(table.symbols)), symbol);
      for_each_column(table.by_symbol, out.count, index,
                      [&](size_t state, Vector entries)
                          HWY_ATTR { Store(entries, full, out[state] + row); });
    }
  }
}

/// With few symbols, each has a masked sum that stays in a register.
template <size_t Alphabet>
void tally_few(const double* symbols, ConstLines weights, double* counts) {
  for (size_t state = 0; state < weights.count; ++state) {
    Vector sums[Alphabet];
    for (Vector& sum : sums) sum = Zero(full);
    for (size_t row = 0; row < weights.rows; row += lanes) {
      const Vector symbol = Load(full, symbols + row);
      const Vector weight = Load(full, weights[state] + row);
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < Alphabet; ++k) {
        sums[k] = IfThenElse(Eq(symbol, Set(full, static_cast<double>(k))), Add(sums[k], weight),
                             sums[k]);
      }
    }
    double totals[detail::max_lanes];
    sum_each(sums, totals);
    for (size_t k = 0; k < Alphabet; ++k) counts[k * weights.count + state] += totals[k];
  }
}

/// The most symbols for which a padded table of counts is cheap to clear and add up.
constexpr size_t most_padded_symbols = 32;

/// With fewer states than lanes, a row adds one vector to a padded table.
void tally_padded(const double* symbols, size_t alphabet, ConstLines weights, double* counts) {
  HWY_ALIGN double table[(most_padded_symbols + 1) * lanes];
  std::fill_n(table, (alphabet + 1) * lanes, 0.0);
  for (size_t row = 0; row < weights.rows; row += lanes) {
    const Vector symbol = Load(full, symbols + row);
    HWY_ALIGN std::int64_t index[lanes];
    Store(as_indices(IfThenElse(IsNaN(symbol), Set(full, static_cast<double>(alphabet)), symbol)),
          RebindToSigned<Full>(), index);
    Vector tile[lanes];
    MARKOVKIT_UNROLL
    for (size_t k = 0; k < lanes; ++k)
      tile[k] = Load(full, weights[std::min(k, weights.count - 1)] + row);
    transpose_tile(tile);
    MARKOVKIT_UNROLL
    for (size_t k = 0; k < lanes; ++k) {
      double* own = table + static_cast<size_t>(index[k]) * lanes;
      Store(Add(Load(full, own), tile[k]), full, own);
    }
  }
  for (size_t symbol = 0; symbol < alphabet; ++symbol) {
    for (size_t state = 0; state < weights.count; ++state)
      counts[symbol * weights.count + state] += table[symbol * lanes + state];
  }
}

void tally(const double* symbols, size_t alphabet, ConstLines weights, double* counts) {
  if (alphabet <= lanes) {
    return with_constant<lanes>(alphabet, [&](auto size) HWY_ATTR {
      tally_few<decltype(size)::value>(symbols, weights, counts);
    });
  }
  if (weights.count < lanes && alphabet <= most_padded_symbols && weights.rows >= 4 * alphabet)
    return tally_padded(symbols, alphabet, weights, counts);
  const size_t tiled = weights.count / lanes * lanes;
  for (size_t row = 0; row < weights.rows; row += lanes) {
    double* into[lanes];
    for (size_t k = 0; k < lanes; ++k) {
      const double symbol = symbols[row + k];
      into[k] =
          std::isnan(symbol) ? nullptr : counts + static_cast<std::int32_t>(symbol) * weights.count;
    }
    for (size_t state = 0; state < tiled; state += lanes) {
      Vector tile[lanes];
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < lanes; ++k) tile[k] = Load(full, weights[state + k] + row);
      transpose_tile(tile);
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < lanes; ++k) {
        if (into[k] != nullptr)
          StoreU(Add(LoadU(full, into[k] + state), tile[k]), full, into[k] + state);
      }
    }
    for (size_t k = 0; k < lanes; ++k) {
      for (size_t state = tiled; state < weights.count && into[k] != nullptr; ++state) {
        into[k][state] += weights[state][row + k];
      }
    }
  }
}

template <bool ByRow>
void poisson(ConstLines counts, const double* rates, const double* log_rates, Lines out) {
  const double* factorials = log_factorials();
  for (size_t column = 0; column < counts.count; ++column) {
    for (size_t row = 0; row < out.rows; row += lanes) {
      const auto absent = IsNaN(Load(full, counts[column] + row));
      const Vector k = IfThenZeroElse(absent, Load(full, counts[column] + row));
      const auto add = [&](const auto& log_density) HWY_ATTR {
        for (size_t state = 0, at = column; state < out.count; ++state, at += counts.count) {
          const auto own = [&](const double* all) HWY_ATTR {
            return ByRow ? Load(full, all + at * out.stride + row) : Set(full, all[at]);
          };
          const Vector term = IfThenZeroElse(absent, log_density(own(rates), own(log_rates)));
          Store(column == 0 ? term : Add(term, Load(full, out[state] + row)), full,
                out[state] + row);
        }
      };
      const auto small = Lt(k, Set(full, small_counts));
      const Vector log_factorial =
          GatherIndex(full, factorials, as_indices(IfThenElseZero(small, k)));
      if (AllTrue(full, small)) {
        add([&](Vector rate, Vector log_rate)
                HWY_ATTR { return small_count_log_density(k, log_factorial, rate, log_rate); });
      } else {
        const Vector log_k = Log(full, Max(k, Set(full, 1.0)));
        const Vector peak = log_peak(k, log_k, small, log_factorial);
        // A count has the same bits whatever its neighbours are.
        add([&](Vector rate, Vector log_rate) HWY_ATTR {
          return IfThenElse(small, small_count_log_density(k, log_factorial, rate, log_rate),
                            Sub(peak, half_deviance(k, log_k, rate, log_rate)));
        });
      }
    }
  }
}

}  // namespace

const DiscreteKernels* discrete_table() {
  static constexpr DiscreteKernels table = {look_up, tally, poisson<false>, poisson<true>};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const double* markovkit::kernels::log_factorials() {
  static const auto table = [] {
    std::array<double, small_counts> logs{};
    long double sum = 0;
    for (size_t k = 1; k < logs.size(); ++k) {
      logs[k] = static_cast<double>(sum += std::log(static_cast<long double>(k)));
    }
    return logs;
  }();
  return table.data();
}

MARKOVKIT_EXPORT_KERNELS(DiscreteKernels, discrete)
#endif
