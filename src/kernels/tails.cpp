// The tails of each law. Most are its density over a continued fraction, on the side of the value
// where that converges fast; the other side is what is left.

#include "kernels/tails.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tails.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/normal_tails-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

using Fraction = FractionOf<Vector>;
using Which = Mask<Full>;

struct TailVectors {
  Vector below, at, above;
};

/// A tail that is taken as what the rest leaves has too few digits below this.
constexpr double least_complement = 0.02;

/// By the recurrence of its numerators and denominators, which has no division on its critical
/// path. A lane keeps its first converged value, so it owes nothing to its neighbours.
HWY_NOINLINE void evaluate_fraction(const Fraction& terms, Vector& value) {
  const auto [a, c, x, gap] = terms;
  // a is p / q, so that it can be tiny or infinite. Terms are scaled so that they cannot overflow.
  const Vector p = Min(a, all(1));
  const Vector q = Min(Div(all(1), a), all(1));
  const Vector scale = Div(all(1), Add(gap, all(2)));
  const Vector first = Add(gap, all(1));
  Vector inverse = Div(all(1), Add(p, q));
  Vector tops[] = {all(1), Mul(Mul(p, inverse), Mul(first, scale))};
  Vector bottoms[] = {Zero(full), all(1)};
  Vector change = all(1);
  Vector found = all(detail::missing);
  Which open = Gt(gap, all(-2));
  for (int step = 0; step < 100000 && !AllFalse(full, open);) {
    for (const int last = step + 4; step < last; ++step) {
      const Vector done = all(step);
      const Vector m = Add(done, all(1));
      const Vector e = Mul(Mul(m, NegMulAdd(m, x, c)), inverse);
      const Vector rise = MulAdd(MulAdd(done, x, c), q, Mul(p, x));
      const Vector alpha =
          Mul(Mul(Mul(MulAdd(done, q, p), inverse), Mul(rise, scale)), Mul(e, scale));
      inverse = Div(all(1), MulAdd(MulAdd(m, all(2), all(1)), q, p));
      const Vector share = Mul(MulAdd(m, q, p), inverse);
      const Vector beta =
          Mul(MulAdd(share, MulAdd(m, Sub(all(2), x), first), MulAdd(e, q, m)), scale);
      const Vector top = MulAdd(beta, tops[1], Mul(alpha, tops[0]));
      const Vector bottom = MulAdd(beta, bottoms[1], Mul(alpha, bottoms[0]));
      tops[0] = tops[1], tops[1] = top, bottoms[0] = bottoms[1], bottoms[1] = bottom;
      change = Mul(change, alpha);
    }
    const Vector unit = Div(all(1), bottoms[1]);
    tops[0] = Mul(tops[0], unit), tops[1] = Mul(tops[1], unit);
    bottoms[0] = Mul(bottoms[0], unit), bottoms[1] = all(1);
    change = Mul(Mul(change, unit), unit);
    found = IfThenElse(open, tops[1], found);
    open = And(open, Gt(Abs(change), Abs(Mul(Mul(tops[1], bottoms[0]), all(detail::epsilon / 8)))));
  }
  value = Mul(found, Add(gap, all(2)));
}

double one_fraction(FractionOf<double> terms) {
  Vector value;
  evaluate_fraction({all(terms.a), all(terms.b_times_x), all(terms.x), all(terms.gap)}, value);
  return GetLane(value);
}

/// `front` over the one fraction or the other.
HWY_INLINE Vector over_fraction(Vector front, Which first, const Fraction& one,
                                const Fraction& other) {
  const Vector size = IfThenElse(first, one.b_times_x, other.b_times_x);
  const Vector gap = IfThenElse(first, one.gap, other.gap);
  Vector value;
  evaluate_fraction({IfThenElse(first, one.a, other.a), size, IfThenElse(first, one.x, other.x),
                     IfThenElse(Gt(size, all(huge_shape)), all(detail::missing), gap)},
                    value);
  return Div(front, value);
}

/// From the tail below in the lanes that are `lower`, and from that above in the others.
HWY_INLINE TailVectors from_one_tail(Which lower, Vector tail, Vector at) {
  const Vector rest = Sub(Sub(all(1), at), tail);
  const Vector other = IfThenElse(Lt(rest, all(least_complement)), all(detail::missing), rest);
  return {IfThenElse(lower, tail, other), at, IfThenElse(lower, other, tail)};
}

/// For counts the tail below has the factor k `fall`, and that above the factor `rise`.
HWY_INLINE TailVectors count_tails(Vector k, Vector log, Which lower, const Fraction& below,
                                   const Fraction& above, Vector fall, Vector rise) {
  const Vector at = exp_or_zero(log);
  const Vector front = Mul(at, IfThenElse(lower, Mul(k, fall), rise));
  TailVectors tails = from_one_tail(lower, over_fraction(front, lower, below, above), at);
  tails.below = IfThenZeroElse(Eq(k, Zero(full)), tails.below);
  return tails;
}

HWY_INLINE TailVectors poisson_tails_at(Vector k, Vector log, Vector rate) {
  const Vector gap = Sub(rate, k);
  return count_tails(k, log, Gt(gap, all(1)), {all(infinity), k, all(1), gap},
                     {Add(k, all(1)), rate, Zero(full), Sub(all(1), gap)}, all(1), rate);
}

HWY_INLINE TailVectors binary_tails(Vector x, Vector success, Vector failure) {
  const Which one = Gt(x, Zero(full));
  return {IfThenElseZero(one, failure), IfThenElse(one, success, failure),
          IfThenZeroElse(one, success)};
}

HWY_INLINE TailVectors normal_tails_at(Vector z) {
  return from_one_tail(Lt(z, Zero(full)), normal_tail(Abs(z)), Zero(full));
}

HWY_INLINE TailVectors gamma_tails_at(Vector x, Vector log, double shape, Vector scaled,
                                      Vector gap) {
  const Which lower = Gt(gap, all(-1));
  const Vector tail =
      over_fraction(exp_or_zero(Add(log, log_of(x))), lower, {all(shape), scaled, Zero(full), gap},
                    {all(infinity), all(shape), all(1), Neg(gap)});
  return from_one_tail(lower, tail, Zero(full));
}

// Each law's tails, from its values and their log-densities.

HWY_INLINE TailVectors tails_of(const BernoulliLaw& law, Vector x, Vector /*log*/) {
  return binary_tails(x, exp_or_zero(all(law.log_success)), exp_or_zero(all(law.log_failure)));
}

HWY_INLINE TailVectors tails_of(const PoissonLaw& law, Vector k, Vector log) {
  return poisson_tails_at(k, log, all(law.rate.value));
}

HWY_INLINE TailVectors tails_of(const BinomialLaw& law, Vector k, Vector log) {
  const Vector p = all(law.successes.value / law.trials);
  const Vector q = all(law.failures.value / law.trials);
  const Vector left = Sub(all(law.trials), k);
  const Vector gap = MulSub(Add(left, all(1)), p, Mul(k, q));
  const Vector rise = Mul(left, p);
  TailVectors tails =
      count_tails(k, log, Gt(gap, Sub(q, p)), {Add(left, all(1)), Mul(k, q), q, gap},
                  {Add(k, all(1)), rise, p, Sub(all(1), gap)}, q, rise);
  tails.above = IfThenZeroElse(Eq(left, Zero(full)), tails.above);
  return tails;
}

HWY_INLINE TailVectors tails_of(const NegativeBinomialLaw& law, Vector k, Vector log) {
  const Vector r = all(law.dispersion);
  const Vector p = all(law.dispersion / law.total.value);
  const Vector q = all(law.mean / law.total.value);
  const Vector gap = Mul(p, Sub(all(law.mean), k));
  return count_tails(k, log, Gt(gap, Sub(p, q)), {r, Mul(k, p), p, gap},
                     {Add(k, all(1)), Mul(r, q), q, Sub(p, gap)}, all(1), Mul(q, Add(r, k)));
}

HWY_INLINE TailVectors tails_of(const ExponentialLaw& law, Vector x, Vector /*log*/) {
  const Vector scaled = Min(Mul(x, all(law.rate)), all(1000));
  return {Neg(Expm1(full, Neg(scaled))), Zero(full), exp_or_zero(Neg(scaled))};
}

HWY_INLINE TailVectors tails_of(const GammaLaw& law, Vector x, Vector log) {
  const auto scaled = [&](Vector value) HWY_ATTR {
    return Mul(Mul(value, all(law.mean.inverse)), all(law.shape));
  };
  return gamma_tails_at(x, log, law.shape, scaled(x), scaled(Sub(all(law.mean.value), x)));
}

HWY_INLINE TailVectors tails_of(const LognormalLaw& law, Vector x, Vector /*log*/) {
  return normal_tails_at(
      Mul(Sub(log_of(x), all(law.log_mean)), all(std::sqrt(2 * law.half_precision))));
}

HWY_INLINE TailVectors tails_of(const BetaLaw& law, Vector x, Vector log) {
  const Vector y = Sub(all(1), x);
  const Vector ay = Mul(all(law.alpha), y);
  const Vector bx = Mul(all(law.beta), x);
  const Vector gap = Sub(ay, bx);
  const Which lower = Gt(gap, Sub(x, y));
  const Vector tail = over_fraction(exp_or_zero(Add(log, log_of(Mul(x, y)))), lower,
                                    {all(law.alpha), bx, x, gap}, {all(law.beta), ay, y, Neg(gap)});
  return from_one_tail(lower, tail, Zero(full));
}

/// Both tails together are one of a beta distribution.
HWY_INLINE TailVectors tails_of(const StudentLaw& law, Vector value, Vector log) {
  const Vector distance = Abs(Sub(value, all(law.location)));
  const Vector z = Mul(distance, all(law.inverse_scale));
  const Vector inverse = Div(all(1), MulAdd(z, z, all(law.freedom)));
  const Vector x = Mul(all(law.freedom), inverse);
  const Vector y = Mul(Mul(z, z), inverse);
  const Vector ay = Mul(y, all(law.freedom / 2));
  const Vector bx = Mul(x, all(0.5));
  const Vector gap = Sub(ay, bx);
  const Which outer = Gt(gap, Sub(x, y));
  const Vector front =
      IfThenElseZero(Gt(distance, Zero(full)), exp_or_zero(Add(log, log_of(distance))));
  const Vector half = over_fraction(Mul(front, all(0.5)), outer, {all(law.freedom / 2), bx, x, gap},
                                    {all(0.5), ay, y, Neg(gap)});
  return from_one_tail(Lt(value, all(law.location)), IfThenElse(outer, half, Sub(all(0.5), half)),
                       Zero(full));
}

/// The probability of an arc that starts `near` from the mean and ends by the opposite point.
/// Gauss and Legendre's rule of 32 nodes takes it as far as the density has fallen by e^40.
HWY_NOINLINE void find_arc(const VonMisesLaw& law, const Vector& near, Vector& length_then_mass) {
  constexpr double rule[][2] = {
      {0.04830766568773832, 0.0965400885147278},  {0.1444719615827965, 0.09563872007927486},
      {0.23928736225213706, 0.09384439908080457}, {0.33186860228212767, 0.09117387869576389},
      {0.42135127613063533, 0.08765209300440381}, {0.5068999089322294, 0.08331192422694675},
      {0.5877157572407623, 0.07819389578707031},  {0.6630442669302152, 0.0723457941088485},
      {0.7321821187402897, 0.06582222277636185},  {0.7944837959679424, 0.058684093478535544},
      {0.84936761373257, 0.050998059262376175},   {0.8963211557660521, 0.04283589802222668},
      {0.9349060759377397, 0.03427386291302143},  {0.9647622555875064, 0.02539206530926206},
      {0.9856115115452684, 0.01627439473090567},  {0.9972638618494816, 0.007018610009470096}};
  const Vector start = Sin(full, Mul(near, all(0.5)));
  const Vector end = MulAdd(start, start, all(20 / law.concentration));
  const Vector reach = MulSub(Asin(full, Sqrt(Min(end, all(1)))), all(2), near);
  const Vector length =
      IfThenElse(Lt(end, all(1)), Min(length_then_mass, Abs(reach)), length_then_mass);
  const Vector quarter = Mul(length, all(0.25));
  const Vector middle = MulAdd(near, all(0.5), quarter);
  Vector sum = Zero(full);
  for (const auto& [node, weight] : rule) {
    for (const double sign : {1, -1}) {
      const Vector sine = Sin(full, MulAdd(quarter, all(sign * node), middle));
      const Vector log = NegMulAdd(Mul(sine, sine), all(2 * law.concentration), all(law.offset));
      sum = MulAdd(exp_or_zero(log), all(weight), sum);
    }
  }
  length_then_mass = Mul(sum, Add(quarter, quarter));
}

/// The circle is cut at pi, and mirrored if the mean is negative.
class CutCircle {
 public:
  explicit CutCircle(const VonMisesLaw& law) : law_(law) {
    const double mean = 2 * std::atan(law.half_sine / law.half_cosine);
    sign_ = std::copysign(1, mean);
    mean_ = std::abs(mean);
    Vector arc = all(mean_);
    find_arc(law, all(std::numbers::pi - mean_), arc);
    wrapped_ = GetLane(arc);
  }

  HWY_INLINE TailVectors about(Vector value) const {
    const Vector pi = all(std::numbers::pi);
    const Vector x = Max(Min(Mul(value, all(sign_)), pi), Neg(pi));
    const Vector turn = Sub(x, all(mean_));
    const Which lower = Lt(turn, Zero(full));
    const Which far = Lt(turn, Neg(pi));
    Vector arc = IfThenElse(far, Add(x, pi), IfThenElse(lower, Add(turn, pi), Sub(pi, x)));
    find_arc(law_, IfThenElse(far, Sub(pi, all(mean_)), Abs(turn)), arc);
    const TailVectors tails = from_one_tail(
        lower, Add(arc, IfThenElseZero(AndNot(far, lower), all(wrapped_))), Zero(full));
    return sign_ > 0 ? tails : TailVectors{tails.above, tails.at, tails.below};
  }

 private:
  const VonMisesLaw& law_;
  double sign_ = 1;
  double mean_ = 0;
  /// The probability between the cut and the point opposite to the mean.
  double wrapped_ = 0;
};

HWY_INLINE TailVectors tails_of(const CutCircle& circle, Vector x, Vector /*log*/) {
  return circle.about(x);
}

HWY_INLINE void store_tails(const TailVectors& tails, Lines out, size_t row) {
  Store(tails.below, full, out[0] + row);
  Store(tails.at, full, out[1] + row);
  Store(tails.above, full, out[2] + row);
}

template <class Law>
void write_tails(const Law& law, const double* values, Lines out) {
  if constexpr (std::is_same_v<Law, VonMisesLaw>) {
    write_tails(CutCircle(law), values, out);
  } else {
    for (size_t row = 0; row < out.rows; row += lanes)
      store_tails(tails_of(law, Load(full, values + row), Load(full, out[1] + row)), out, row);
  }
}

void law_tails(const LawConstants& law, const double* values, Lines out) {
  std::visit([&](const auto& own) { write_tails(own, values, out); }, law);
}

void normal_tail_lines(const double* values, double mean, double scale, Lines out) {
  for (size_t row = 0; row < out.rows; row += lanes)
    store_tails(normal_tails_at(Mul(Sub(Load(full, values + row), all(mean)), all(scale))), out,
                row);
}

void poisson_tail_lines(const double* values, const double* rates, Lines out) {
  for (size_t row = 0; row < out.rows; row += lanes) {
    store_tails(poisson_tails_at(Load(full, values + row), Load(full, out[1] + row),
                                 Load(full, rates + row)),
                out, row);
  }
}

void logistic_tail_lines(const double* values, const double* logits, Lines out) {
  for (size_t row = 0; row < out.rows; row += lanes) {
    const Vector logit = Load(full, logits + row);
    const Vector odds = exp_or_zero(Neg(Abs(logit)));
    const Vector large = Div(all(1), Add(odds, all(1)));
    const Vector small = Mul(odds, large);
    const Which likely = Gt(logit, Zero(full));
    store_tails(binary_tails(Load(full, values + row), IfThenElse(likely, large, small),
                             IfThenElse(likely, small, large)),
                out, row);
  }
}

void mix_tails(ConstLines tails, const double* weights, double* sums) {
  for (size_t line = 0; line < tails.count; ++line, sums += tails.stride) {
    for (size_t row = 0; row < tails.rows; row += lanes) {
      Store(
          MulAdd(Load(full, weights + row), Load(full, tails[line] + row), Load(full, sums + row)),
          full, sums + row);
    }
  }
}

void tail_quantiles(ConstLines tails, const double* shares, double* out) {
  for (size_t row = 0; row < tails.rows; row += lanes) {
    const Vector share = Load(full, shares + row);
    const Vector at = Load(full, tails[1] + row);
    const Vector below = MulAdd(share, at, Load(full, tails[0] + row));
    const Vector above = MulAdd(Sub(all(1), share), at, Load(full, tails[2] + row));
    const Which known = And(Gt(below, all(least_plain_tail)), Gt(above, all(least_plain_tail)));
    const Vector tail = IfThenElse(known, Min(Min(below, above), all(0.5)), all(0.5));
    const Vector z = inverse_normal_tail(tail);
    Store(IfThenElse(known, IfThenElse(Lt(below, above), Neg(z), z), all(detail::missing)), full,
          out + row);
  }
}

}  // namespace

const TailKernels* tails_table() {
  static constexpr TailKernels table = {one_fraction,       normal_tail_lines,   law_tails,
                                        poisson_tail_lines, logistic_tail_lines, mix_tails,
                                        tail_quantiles};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(TailKernels, tails)
#endif
