#pragma once

#include "kernels/laws.hpp"

/// How distributions lie about lines of values. *Tails* are three lines: the probabilities below,
/// at and above each value. Each is accurate in relative terms down to `least_plain_tail`, or else
/// a tail is NaN, and the caller must work it out in logs.
namespace markovkit::kernels {

/// Terms lost to underflow do not matter to a probability above this.
inline constexpr double least_plain_tail = 1e-280;
/// Continued fractions take steps like the root of their parameters. From here on the saddle-point
/// formula is good to about ten digits.
inline constexpr double huge_shape = 1e6;

/// DiDonato and Morris's continued fraction for x^a y^b / B(a, b) over the lower tail of a beta
/// distribution, where y = 1 - x and `gap` = a y - b x is above -1. A gamma distribution at t is a
/// limit of it: {shape, t, 0, shape - t} for the lower tail, {infinity, shape, 1, t - shape} for
/// the upper.
template <class Number>
struct FractionOf {
  Number a, b_times_x, x, gap;
};

struct TailKernels {
  double (*fraction)(FractionOf<double> terms);

  /// `scale` is one over the standard deviation.
  void (*normal)(const double* values, double mean, double scale, Lines tails);
  /// For values that are in range. The middle line comes with their log-densities.
  void (*law)(const LawConstants& law, const double* values, Lines tails);
  /// The same for a rate per row.
  void (*poisson)(const double* values, const double* rates, Lines tails);
  void (*logistic)(const double* values, const double* logits, Lines tails);

  /// Adds tails, times a line of weights, to three more lines.
  void (*mix)(ConstLines tails, const double* weights, double* sums);
  /// The normal quantile of the point that lies a share of the way through each value's own
  /// probability, from the smaller tail. NaN if that is not above `least_plain_tail`.
  void (*quantiles)(ConstLines tails, const double* shares, double* out);
};

const TailKernels& tails();

}  // namespace markovkit::kernels
