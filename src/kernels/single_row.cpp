#include "kernels/single_row.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/single_row.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

void spread(double value, double* line) {
  Store(Set(full, value), full, line);
}

HWY_FLATTEN double step(const SingleStep& given) {
  const SingleStep own = given;
  double* const predictions = own.work + detail::round_up(own.states);
  double* const gaps = predictions + detail::round_up(own.states);
  Vector sums = Zero(full);
  for (size_t first = 0; first < own.states; first += lanes) {
    const size_t count = std::min(lanes, own.states - first);
    // The logs were stored one by one, so they are loaded that way too.
    Vector emitted[1] = {Set(full, -infinity)};
    for (size_t k = count; k-- > 0;)
      emitted[0] = IfThenElse(FirstN(full, k + 1), Set(full, own.logs[first + k]), emitted[0]);
    emitted[0] = Sub(emitted[0], Set(full, own.top));
    StoreU(emitted[0], full, gaps + first);
    const auto normal = Gt(emitted[0], Set(full, -690.0));
    exp_of_nonpositive(emitted);
    Vector prediction = Zero(full);
    for (size_t from = 0; from < own.states; ++from) {
      const Vector source = Set(full, own.belief[from]);
      prediction = MulAdd(IfThenElseZero(Ge(source, Set(full, least_plain)), source),
                          LoadU(full, own.matrix + from * own.states + first), prediction);
    }
    if (!AllFalse(full, And(FirstN(full, count), Lt(prediction, Set(full, least_prediction)))))
      return 0;
    const Vector products = Mul(prediction, IfThenElseZero(normal, emitted[0]));
    StoreU(prediction, full, predictions + first);
    StoreU(products, full, own.work + first);
    sums = Add(sums, products);
  }
  const Vector sum = SumOfLanes(full, sums);
  for (size_t first = 0; first < own.states; first += lanes) {
    Vector shares = Div(LoadU(full, own.work + first), sum);
    StoreU(shares, full, own.work + first);
    const auto small =
        And(FirstN(full, std::min(lanes, own.states - first)), Lt(shares, Set(full, least_plain)));
    if (!AllFalse(full, small)) {
      const Vector ratios =
          IfThenElse(small, Div(LoadU(full, predictions + first), sum), Set(full, 1.0));
      shares = IfThenElse(small, Add(Log(full, ratios), LoadU(full, gaps + first)), shares);
    }
    StoreU(shares, full, predictions + first);
  }
  return GetLane(sum);
}

HWY_FLATTEN void multiply(size_t states, const double* vector, const double* matrix, double* out) {
  for_each_tile<4>(detail::divide_up(states, lanes), [&](size_t first, auto count) HWY_ATTR {
    Vector sums[decltype(count)::value];
    for (Vector& sum : sums) sum = Zero(full);
    for (size_t row = 0; row < states; ++row) {
      MARKOVKIT_UNROLL
      for (size_t k = 0; k < decltype(count)::value; ++k) {
        const Vector entries = LoadU(full, matrix + row * states + (first + k) * lanes);
        sums[k] = MulAdd(Set(full, vector[row]), entries, sums[k]);
      }
    }
    for (size_t k = 0; k < count; ++k) StoreU(sums[k], full, out + (first + k) * lanes);
  });
}

void maximize(size_t states, const double* scores, const double* matrix, double tolerance,
              double* best, double* rows) {
  for (size_t first = 0; first < states; first += lanes) {
    Vector top = Set(full, -infinity);
    Vector chosen = Zero(full);
    Vector number = Zero(full);
    for (size_t row = 0; row < states; ++row, number = Add(number, Set(full, 1.0))) {
      const Vector sum = Add(Set(full, scores[row]), LoadU(full, matrix + row * states + first));
      chosen = IfThenElse(Gt(Sub(sum, Set(full, tolerance)), top), number, chosen);
      top = Max(top, sum);
    }
    StoreU(top, full, best + first);
    StoreU(chosen, full, rows + first);
  }
}

}  // namespace

const SingleRowKernels* single_row_table() {
  static constexpr SingleRowKernels table = {spread, step, multiply, maximize};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(SingleRowKernels, single_row)
#endif
