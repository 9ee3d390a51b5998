#include "numeric/tails.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <numbers>

#include "core/numbers.hpp"
#include "kernels/tails.hpp"

namespace markovkit::detail {
namespace {

using kernels::huge_shape;

double log_complement(double log) {
  return log < -1 ? std::log1p(-std::exp(log)) : std::log(-std::expm1(std::min(log, 0.0)));
}

/// Barndorff-Nielsen's adjusted root, from the deviance, the standardised value and half the
/// skewness.
Tails saddle_tails(double deviance, double standardized, double skew, double log_front) {
  const double root = std::copysign(std::sqrt(2 * deviance), standardized);
  Tails logs = log_normal_tails(
      root + (std::abs(root) < 1e-4 ? skew / 3 : std::log(standardized / root) / root));
  logs.at = log_front;
  return logs;
}

double log_fraction(kernels::FractionOf<double> terms) {
  return std::log(kernels::tails().fraction(terms));
}

}  // namespace

Stirling::Stirling(double z) {
  double far = z;
  double product = 1;
  while (far < kernels::tabulated) {
    product *= far;
    slope -= 1 / far;
    bend += 1 / (far * far);
    ++far;
  }
  if (far != z) {
    value = (far - 0.5) * std::log(far) - (z - 0.5) * std::log(z) - (far - z) - std::log(product);
    slope += std::log(far) - std::log(z) + 0.5 / z - 0.5 / far;
    bend += (1 + 0.5 / far) / far - (1 + 0.5 / z) / z;
  }
  double power = 1;
  double inverse = 1 / far;
  for (const double term : kernels::stirling_terms) {
    value += term * inverse;
    slope -= term * inverse * power / far;
    bend += term * inverse * power * (power + 1) / (far * far);
    inverse /= far * far;
    power += 2;
  }
}

double digamma_gap(double z) {
  return 0.5 / z - Stirling(z).slope;
}

double trigamma(double z) {
  return Stirling(z).bend + (1 + 0.5 / z) / z;
}

double log_of_ratio(double ratio, double change) {
  return std::abs(change) < 0.5 ? std::log1p(change) : std::log(ratio);
}

double excess_of(double ratio, double change) {
  if (!(std::abs(change) < 0.25)) return change == infinity ? change : change - std::log(ratio);
  const double s = change / (2 + change);
  double series = 0;
  for (int power = 21; power >= 3; power -= 2) series = series * s * s + 2.0 / power;
  return s * (change - s * s * series);
}

double log_gamma_peak(double a) {
  return 0.5 * (std::log(a) - log_two_pi) - Stirling(a).value;
}

double log_beta_peak(double a, double b) {
  return log_gamma_peak(a) + log_gamma_peak(b) - log_gamma_peak(a + b);
}

Tails log_beta_tails(double a, double b, double x, double y) {
  if (x <= 0) return {-infinity, -infinity, 0};
  if (y <= 0) return {0, -infinity, -infinity};
  const double total = a + b;
  const double gap = a * y - b * x;
  const double deviance =
      a * excess_of(x * (total / a), -gap / a) + b * excess_of(y * (total / b), gap / b);
  const double front = log_beta_peak(a, b) - deviance;
  if (std::min(a, b) > huge_shape && deviance < 100) {
    const double scale = std::sqrt(a * (b / total));
    return saddle_tails(deviance, -gap / scale, (b - a) / total / scale, front);
  }
  if (gap > x - y) {
    const double below = front - log_fraction({a, b * x, x, gap});
    return {below, front, log_complement(below)};
  }
  const double above = front - log_fraction({b, a * y, y, -gap});
  return {log_complement(above), front, above};
}

Tails log_gamma_tails(double a, double x) {
  if (x <= 0) return {-infinity, -infinity, 0};
  if (x == infinity) return {0, -infinity, -infinity};
  const double deviance = a * excess_of(x / a, (x - a) / a);
  const double front = log_gamma_peak(a) - deviance;
  if (a > huge_shape && deviance < 100)
    return saddle_tails(deviance, (x - a) / std::sqrt(a), 1 / std::sqrt(a), front);
  if (x < a || x < 1) {
    const double below = front - log_fraction({a, x, 0, a - x});
    return {below, front, log_complement(below)};
  }
  const double above = front - log_fraction({infinity, a, 1, x - a});
  return {log_complement(above), front, above};
}

Circular::Circular(double concentration) {
  const double k = concentration;
  // The series of the Bessel function I0, and of I0 - I1: in powers of k, or else of its inverse.
  double whole = 1;
  double term = 1;
  if (k < 30) {
    double first = k / 2;
    for (int m = 1; term > epsilon * whole / 4; ++m) {
      term *= k * k / (4 * m * m);
      whole += term;
      first += term * k / (2 * (m + 1));
    }
    log_peak = k - std::log(whole) - log_two_pi;
    spread = 1 - first / whole;
  } else {
    double other = 1;
    double difference = 0;
    for (int m = 1; m < 30; ++m) {
      term *= (2 * m - 1) * (2 * m - 1) / (8 * m * k);
      other *= (2 * m - 3) * (2 * m + 1) / (8 * m * k);
      whole += term;
      difference += term - other;
    }
    log_peak = 0.5 * (std::log(k) - log_two_pi) - std::log(whole);
    spread = difference / whole;
  }
  if (k > 1e-6) cosine_variance = spread * (2 - spread) - (1 - spread) / k;
  if (k > 1e4) cosine_variance = (0.5 + 0.25 / k) / k / k;
}

double concentration_for(double spread) {
  const double length = 1 - spread;
  double k = length * (2 - length * length) / (spread * (1 + length));
  // One over the spread is all but linear in the concentration.
  for (int round = 0; round < 5 && k > 0; ++round) {
    const Circular at(k);
    k += at.spread * (at.spread / spread - 1) / at.cosine_variance;
  }
  return std::max(k, 0.0);
}

Arc::Arc(double concentration, double near, double far) {
  using Rule = boost::math::quadrature::gauss<double, 20>;
  const double k = concentration;
  // How far the log-density lies below that at the near end, this much further on.
  const auto drop = [=](double step) {
    return 2 * k * std::sin(near + step / 2) * std::sin(step / 2);
  };
  double mass = 0;
  for (double done = 0; done < far - near && drop(done) < 40;) {
    const double reach = 8 / (2 * std::sqrt(k) + k * std::abs(std::sin(near + done)) + 2);
    const double half = std::min(far - near - done, reach) / 2;
    for (std::size_t node = 0; node < 2 * Rule::abscissa().size(); ++node) {
      const double step = done + half + (node % 2 == 0 ? half : -half) * Rule::abscissa()[node / 2];
      const double weight = half * Rule::weights()[node / 2] * std::exp(-drop(step));
      mass += weight;
      mean += weight * (near + step);
      mean_square += weight * (near + step) * (near + step);
    }
    done = 2 * half < reach ? infinity : done + reach;
  }
  const double sine = std::sin(near / 2);
  log_mass = std::log(mass) - 2 * k * sine * sine;
  if (mass > 0) mean /= mass, mean_square /= mass;
}

}  // namespace markovkit::detail
