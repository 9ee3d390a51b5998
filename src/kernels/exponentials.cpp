#include "kernels/exponentials.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/exponentials.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

void find_shifts(ConstLines logs, double* shifts) {
  for (size_t row = 0; row < logs.rows; row += lanes) {
    Vector largest = Load(full, logs[0] + row);
    for (size_t line = 1; line < logs.count; ++line) {
      largest = Max(largest, Load(full, logs[line] + row));
    }
    Store(finite_or_zero(full, largest), full, shifts + row);
  }
}

/// Calls `body(offset, row)` for each vector of the lines.
template <class Body>
HWY_INLINE void for_each_vector(ConstLines lines, const Body& body) {
  for (size_t line = 0; line < lines.count; ++line) {
    for (size_t row = 0; row < lines.rows; row += lanes) body(line * lines.stride + row, row);
  }
}

void shift(Lines logs, double* shifts) {
  find_shifts(logs, shifts);
  for_each_vector(logs, [=](size_t at, size_t row) HWY_ATTR {
    Store(Sub(Load(full, logs.data + at), Load(full, shifts + row)), full, logs.data + at);
  });
}

constexpr size_t tile_vectors = many_registers ? 8 : 4;

/// Writes exp(logs - shifts), which may overwrite the logs.
HWY_FLATTEN void exponentiate(ConstLines logs, const double* shifts, double* out) {
  for_each_row_tile<tile_vectors>(logs.rows, [=](size_t row, auto vectors) HWY_ATTR {
    for (size_t at = row; at < logs.count * logs.stride; at += logs.stride) {
      Vector x[decltype(vectors)::value];
      for (size_t k = 0; k < vectors; ++k) {
        x[k] = Sub(Load(full, logs.data + at + k * lanes), Load(full, shifts + row + k * lanes));
      }
      exp_of_nonpositive(x);
      for (size_t k = 0; k < vectors; ++k) Store(x[k], full, out + at + k * lanes);
    }
  });
}

void shift_and_exponentiate(ConstLines logs, double* shifts, double* out) {
  find_shifts(logs, shifts);
  exponentiate(logs, shifts, out);
}

HWY_FLATTEN void split_logs(Lines logs, double* exponents) {
  for_each_row_tile<tile_vectors>(logs.rows, [=](size_t row, auto vectors) HWY_ATTR {
    for (size_t at = row; at < logs.count * logs.stride; at += logs.stride) {
      Vector rests[decltype(vectors)::value];
      for (size_t k = 0; k < vectors; ++k) {
        const Vector x = Load(full, logs.data + at + k * lanes);
        const Vector exponent = Round(Mul(x, Set(full, std::numbers::log2e)));
        Store(exponent, full, exponents + at + k * lanes);
        // Beyond 2^53 a log has no fraction left, and the remainder is rounding noise or NaN.
        const Vector rest = minus_log_twos(x, exponent);
        rests[k] = IfThenElseZero(Lt(Abs(rest), Set(full, 0.7)), rest);
      }
      exp_near_zero(rests);
      for (size_t k = 0; k < vectors; ++k) Store(rests[k], full, logs.data + at + k * lanes);
    }
  });
}

void split(Lines numbers, double* exponents) {
  for_each_vector(numbers, [=](size_t at, size_t) HWY_ATTR {
    const Vector x = Load(full, numbers.data + at);
    Store(mantissa_of(full, x), full, numbers.data + at);
    Store(IfThenElse(Gt(x, Zero(full)), exponent_of(full, x), Set(full, -infinity)), full,
          exponents + at);
  });
}

void join(ConstLines mantissas, const double* exponents, double least, double* out) {
  for_each_vector(mantissas, [=](size_t at, size_t) HWY_ATTR {
    const Vector exponent = Load(full, exponents + at);
    const Vector x = Mul(Load(full, mantissas.data + at), power_of_two(full, exponent));
    Store(IfThenElseZero(Gt(exponent, Set(full, -infinity)), Max(x, Set(full, least))), full,
          out + at);
  });
}

void take_logs(ConstLines values, const double* exponents, int excess, double* out) {
  for_each_vector(values, [=](size_t at, size_t) HWY_ATTR {
    const Vector x = Load(full, values.data + at);
    const Vector whole = Add(Load(full, exponents + at),
                             Sub(exponent_of(full, x), Set(full, static_cast<double>(excess))));
    const Vector log = MulAdd(whole, Set(full, std::numbers::ln2), Log(full, mantissa_of(full, x)));
    Store(IfThenElse(Gt(x, Zero(full)), log, Set(full, -infinity)), full, out + at);
  });
}

void mix(Lines components, const double* log_weights, double* out) {
  for (size_t line = 0; line < components.count; ++line) {
    const Vector log_weight = Set(full, log_weights[line]);
    for (double* x = components[line]; x < components[line] + components.rows; x += lanes) {
      Store(Add(Load(full, x), log_weight), full, x);
    }
  }
  shift_and_exponentiate(components, out, components.data);
  for (size_t row = 0; row < components.rows; row += lanes) {
    Vector sum = Zero(full);
    for (size_t line = 0; line < components.count; ++line)
      sum = Add(sum, Load(full, components[line] + row));
    // The sum is at least one, unless every component rules the row out.
    const auto possible = Gt(sum, Zero(full));
    sum = Max(sum, Set(full, 1.0));
    const Vector density = Add(Load(full, out + row), Log(full, sum));
    Store(IfThenElse(possible, density, Set(full, -infinity)), full, out + row);
    const Vector inverse = Div(Set(full, 1.0), sum);
    for (size_t line = 0; line < components.count; ++line) {
      Store(Mul(Load(full, components[line] + row), inverse), full, components[line] + row);
    }
  }
}

}  // namespace

const ExponentialKernels* exponentials_table() {
  static constexpr ExponentialKernels table = {
      shift, shift_and_exponentiate, split_logs, split, join, take_logs, mix};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(ExponentialKernels, exponentials)
#endif
