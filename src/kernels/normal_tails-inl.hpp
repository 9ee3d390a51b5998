// The standard normal's tail and its inverse. Compiled once for each target.

#if defined(MARKOVKIT_KERNELS_NORMAL_TAILS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MARKOVKIT_KERNELS_NORMAL_TAILS_INL
#undef MARKOVKIT_KERNELS_NORMAL_TAILS_INL
#else
#define MARKOVKIT_KERNELS_NORMAL_TAILS_INL
#endif

#include "kernels/logs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {

/// exp(x) for x up to 709, with zero for what is nearly too small to be a normal number.
HWY_INLINE Vector exp_or_zero(Vector x) {
  Vector each[] = {x};
  exp_of_nonpositive(each);
  return IfThenZeroElse(Lt(x, all(-700)), each[0]);
}

/// From the highest power down, an even number of terms. Odd and even powers make two short chains.
template <size_t Count>
HWY_INLINE Vector polynomial_at(Vector x, const double (&terms)[Count]) {
  const Vector square = Mul(x, x);
  Vector odd = all(terms[0]);
  Vector even = all(terms[1]);
  MARKOVKIT_UNROLL
  for (size_t k = 2; k < Count; k += 2) {
    odd = MulAdd(odd, square, all(terms[k]));
    even = MulAdd(even, square, all(terms[k + 1]));
  }
  return MulAdd(odd, x, even);
}

/// The tail beyond z over exp(-z^2 / 2), for z from 0 to 38. With t = z / (z + 4) it is
/// (1 - t) (1 + t P(t - 1/2)) / 2, where P is a Chebyshev fit that errs by 4e-17.
HWY_INLINE Vector scaled_normal_tail(Vector z) {
  constexpr double terms[] = {
      -0.0006866870515236563, 0.001992986454171725,  0.005674253171542069, -0.00032609406723277515,
      -0.009859066739306439,  -0.00471375043345932,  0.011064307309385794, 0.01108367755623638,
      -0.010682356926505656,  -0.01889135599562858,  0.010912773133214567, 0.030530394246192482,
      -0.01624225128793909,   -0.051039106607304346, 0.04258762875747483,  0.08307856471248778,
      -0.15288943824633422,   -0.04419830430734054,  0.5052717512833572,   -0.9987233074805959,
      1.2736364552247141,     -1.2447148695842485};
  const Vector inverse = Div(all(1), Add(z, all(4)));
  const Vector t = Mul(z, inverse);
  return Mul(Add(inverse, inverse), MulAdd(t, polynomial_at(Sub(t, all(0.5)), terms), all(1)));
}

/// The probability beyond z, which is not negative.
HWY_INLINE Vector normal_tail(Vector z) {
  const Vector near = Min(z, all(38));
  return Mul(exp_or_zero(Mul(Mul(near, near), all(-0.5))), scaled_normal_tail(near));
}

/// The z that leaves a probability from 1e-280 to a half beyond it. A rational fit in the root of
/// -log(4 p (1 - p)) has five digits, and a step of the inverse's Taylor series gives the rest.
HWY_INLINE Vector inverse_normal_tail(Vector p) {
  constexpr double top[] = {0.0104088600101, -0.0180616325007, 0.0291554761344, 0.0769201223822,
                            -0.116144825825, 0.579634021843,   -0.467922418159, 1.25330644696};
  constexpr double bottom[] = {0,
                               0.00735919835855,
                               -0.0126333272999,
                               0.0306763813518,
                               -0.010989817317,
                               0.204306023206,
                               -0.37367028646,
                               1};
  const Vector centre = NegMulAdd(p, all(2), all(1));
  const Vector product = Mul(Mul(p, all(4)), Sub(all(1), p));
  const Vector root = Sqrt(Abs(log_ratio(product, all(1), Neg(Mul(centre, centre)))));
  const Vector z = Div(Mul(centre, polynomial_at(root, top)), polynomial_at(root, bottom));
  const Vector square = Mul(z, z);
  const Vector miss = NegMulAdd(p, exp_or_zero(Mul(square, all(0.5))), scaled_normal_tail(z));
  const Vector step = Mul(miss, all(std::numbers::sqrt2 / std::numbers::inv_sqrtpi));
  const Vector bend = MulAdd(step, MulAdd(square, all(1.0 / 3), all(1.0 / 6)), Mul(z, all(0.5)));
  return MulAdd(step, MulAdd(step, bend, all(1)), z);
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
