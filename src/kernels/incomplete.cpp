// Correlated normals on rows that lack some values. Rows differ in what they lack, so here the
// distributions fill the lanes. With precision P and missing columns m, the missing values have the
// conditional covariance inverse(P[m, m]). Setting them to their conditional means minimises the
// quadratic form and leaves that of the observed values, so only a small matrix is factorised.

#include "kernels/normal.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/incomplete.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <vector>

#include "kernels/vectors-inl.hpp"
#include "markovkit/array.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

/// A matrix of vectors.
class Grid {
 public:
  Grid(size_t rows, size_t columns)
      : columns_(columns), values_(Array<double>::filled({rows, columns, lanes}, 0)) {}
  HWY_INLINE Vector operator()(size_t row, size_t column = 0) const {
    return Load(full, entry(row, column));
  }
  HWY_INLINE void set(size_t row, size_t column, Vector value) {
    Store(value, full, values_.data() + (row * columns_ + column) * lanes);
  }
  HWY_INLINE void add(size_t row, size_t column, Vector a, Vector b) {
    set(row, column, MulAdd(a, b, (*this)(row, column)));
  }
  const double* entry(size_t row, size_t column) const {
    return values_.data() + (row * columns_ + column) * lanes;
  }

 private:
  size_t columns_;
  Array<double> values_;
};

/// One row at a time under one vector of distributions.
class Conditioner {
 public:
  Conditioner(const NormalsByLane& normals, ConstLines values, size_t count)
      : z(values.count, 1),
        normals_(normals),
        values_(values),
        padded_(detail::round_up(count)),
        inverse_factor_(values.count, values.count),
        work_(values.count, 2) {}

  HWY_INLINE Vector parameter(const double* array, size_t index) const {
    return Load(full, array + index * padded_ + first);
  }

  /// Finds a row's missing columns, and returns how many there are.
  size_t inspect(size_t row) {
    absent.clear();
    for (size_t column = 0; column < values_.count; ++column) {
      if (std::isnan(values_[column][row])) absent.push_back(column);
    }
    return absent.size();
  }

  /// Fills `z` with the standardised row, completed by its conditional means.
  void complete(size_t row) {
    const size_t columns = values_.count;
    for (size_t column = 0; column < columns; ++column) {
      const Vector x = Set(full, values_[column][row]);
      const Vector scaled =
          Mul(Sub(x, parameter(normals_.means, column)), parameter(normals_.scales, column));
      z.set(column, 0, IfThenZeroElse(IsNaN(x), scaled));
    }
    factorize();
    for (size_t a = 0; a < absent.size(); ++a) {
      work_.set(a, 0, times_z(normals_.precisions, absent[a], columns));
      work_.set(a, 1, Zero(full));
      for (size_t b = 0; b <= a; ++b) work_.add(a, 1, inverse_factor_(a, b), work_(b, 0));
    }
    for (size_t a = 0; a < absent.size(); ++a) {
      for (size_t b = 0; b <= a; ++b) z.add(absent[b], 0, Neg(inverse_factor_(a, b)), work_(a, 1));
    }
  }

  /// The marginal log-density of the row just completed.
  Vector log_density() const {
    Vector squares = Zero(full);
    for (size_t column = 0; column < values_.count; ++column) {
      const Vector white = times_z(normals_.whiteners, column, column + 1);
      squares = MulAdd(white, white, squares);
    }
    Vector density = NegMulAdd(squares, Set(full, 0.5), parameter(normals_.log_peaks, 0));
    Vector spread = Set(full, 1.0);
    for (size_t a = 0; a < absent.size(); ++a) {
      density = Add(density, Sub(Set(full, detail::log_two_pi / 2),
                                 parameter(normals_.log_scales, absent[a])));
      spread = Mul(spread, inverse_factor_(a, a));
      if (a % 16 == 15 ||
          a + 1 == absent.size()) {  // Often enough that the product cannot underflow.
        density = Add(density, Log(full, spread));
        spread = Set(full, 1.0);
      }
    }
    return IfThenElse(IsNaN(density), Set(full, -infinity), density);
  }

  /// The conditional covariance of the a-th and b-th missing values, for a >= b.
  Vector covariance(size_t a, size_t b) const {
    Vector sum = Zero(full);
    for (size_t k = a; k < absent.size(); ++k)
      sum = MulAdd(inverse_factor_(k, a), inverse_factor_(k, b), sum);
    return sum;
  }

  size_t first = 0;
  std::vector<size_t> absent;
  Grid z;

 private:
  HWY_INLINE Vector times_z(const double* matrix, size_t row, size_t count) const {
    Vector sum = Zero(full);
    for (size_t k = 0; k < count; ++k)
      sum = MulAdd(parameter(matrix, row * values_.count + k), z(k), sum);
    return sum;
  }

  /// The inverse of the Cholesky factor of P[m, m], a row at a time.
  void factorize() {
    for (size_t a = 0; a < absent.size(); ++a) {
      const size_t row = absent[a] * values_.count;
      Vector pivot = parameter(normals_.precisions, row + absent[a]);
      for (size_t b = 0; b <= a; ++b) inverse_factor_.set(a, b, Set(full, a == b ? 1.0 : 0.0));
      for (size_t b = 0; b < a; ++b) {
        Vector entry = Zero(full);
        for (size_t k = 0; k <= b; ++k) {
          entry =
              MulAdd(inverse_factor_(b, k), parameter(normals_.precisions, row + absent[k]), entry);
        }
        pivot = NegMulAdd(entry, entry, pivot);
        for (size_t k = 0; k <= b; ++k)
          inverse_factor_.add(a, k, Neg(entry), inverse_factor_(b, k));
      }
      // A pivot is one over a conditional variance of a standardised column, so at least one.
      const Vector scale = Div(Set(full, 1.0), Sqrt(Max(pivot, Set(full, 1.0))));
      for (size_t b = 0; b <= a; ++b) inverse_factor_.set(a, b, Mul(inverse_factor_(a, b), scale));
    }
  }

  NormalsByLane normals_;
  ConstLines values_;
  size_t padded_;
  Grid inverse_factor_;
  Grid work_;
};

void log_densities(const NormalsByLane& normals, ConstLines values, Lines out) {
  Conditioner row_of(normals, values, out.count);
  for (; row_of.first < out.count; row_of.first += lanes) {
    const size_t count = std::min(lanes, out.count - row_of.first);
    for (size_t row = 0; row < values.rows; ++row) {
      const size_t absent = row_of.inspect(row);
      if (absent == 0) continue;
      HWY_ALIGN double densities[lanes] = {};
      if (absent < values.count) {
        row_of.complete(row);
        Store(row_of.log_density(), full, densities);
      }
      for (size_t k = 0; k < count; ++k) out[row_of.first + k][row] = densities[k];
    }
  }
}

/// Adds the expected products of (1, z) with itself, in the lower triangle.
void add_products(const Conditioner& row_of, size_t columns, Vector weight, Grid& products) {
  products.set(0, 0, Add(products(0, 0), weight));
  for (size_t i = 0; i < columns; ++i) {
    const Vector weighted = Mul(weight, row_of.z(i));
    products.set(i + 1, 0, Add(products(i + 1, 0), weighted));
    for (size_t j = 0; j <= i; ++j) products.add(i + 1, j + 1, weighted, row_of.z(j));
  }
  for (size_t a = 0; a < row_of.absent.size(); ++a) {
    for (size_t b = 0; b <= a; ++b) {
      products.add(row_of.absent[a] + 1, row_of.absent[b] + 1, weight, row_of.covariance(a, b));
    }
  }
}

void moments(const NormalsByLane& normals, ConstLines values, ConstLines weights,
             double* all_moments) {
  const size_t columns = values.count;
  Conditioner row_of(normals, values, weights.count);
  for (; row_of.first < weights.count; row_of.first += lanes) {
    const size_t count = std::min(lanes, weights.count - row_of.first);
    Grid products(columns + 1, columns + 1);
    for (size_t row = 0; row < values.rows; ++row) {
      const size_t absent = row_of.inspect(row);
      if (absent == 0 || absent == columns) continue;
      HWY_ALIGN double weight[lanes] = {};
      for (size_t k = 0; k < count; ++k) weight[k] = weights[row_of.first + k][row];
      row_of.complete(row);
      add_products(row_of, columns, Load(full, weight), products);
    }
    for (size_t k = 0; k < count; ++k) {
      const size_t normal = row_of.first + k;
      const auto scale = [&](size_t column) {
        return normals.scales[column * detail::round_up(weights.count) + normal];
      };
      double* out = all_moments + normal * (1 + columns + columns * columns);
      out[0] += products.entry(0, 0)[k];
      for (size_t i = 0; i < columns; ++i) {
        out[1 + i] += products.entry(i + 1, 0)[k] / scale(i);
        for (size_t j = 0; j <= i; ++j) {
          out[1 + columns + i * columns + j] +=
              products.entry(i + 1, j + 1)[k] / scale(i) / scale(j);
        }
      }
    }
  }
}

}  // namespace

const IncompleteKernels* incomplete_table() {
  static constexpr IncompleteKernels table = {log_densities, moments};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(IncompleteKernels, incomplete)
#endif
