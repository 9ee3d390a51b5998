#pragma once

#include <cstddef>

#include "kernels/lines.hpp"

namespace markovkit::kernels {

/// Conversions between logs, plain probabilities and split numbers. A split number is a mantissa
/// near one and a whole base-2 exponent held in a double, with minus infinity for zero. It has the
/// range of a log, yet adding two takes no exp or log.
struct ExponentialKernels {
  /// Subtracts from each row its largest entry, which goes to `shifts`; 0 if all are impossible.
  void (*shift)(Lines logs, double* shifts);
  /// Writes exp(logs - shifts), with the shifts as above. Only what is impossible becomes zero.
  void (*shift_and_exponentiate)(ConstLines logs, double* shifts, double* out);

  /// Overwrites logs with the mantissas of their exponentials.
  void (*split_logs)(Lines logs, double* exponents);
  /// Overwrites normal or zero numbers with their mantissas.
  void (*split)(Lines numbers, double* exponents);
  /// Writes split numbers as plain ones. Those too small for that become `least`, unless zero.
  void (*join)(ConstLines mantissas, const double* exponents, double least, double* out);
  /// Writes the logs of split numbers whose values are normal or zero, each over 2^`excess`.
  void (*logs)(ConstLines values, const double* exponents, int excess, double* out);

  /// Writes the log-density of one mixture from those of its components, and overwrites these with
  /// the components' shares.
  void (*mix)(Lines components, const double* log_weights, double* out);
};

const ExponentialKernels& exponentials();

}  // namespace markovkit::kernels
