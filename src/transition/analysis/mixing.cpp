// The second largest modulus of an eigenvalue. The eigenvalues of a chain are those of its classes.

#include <algorithm>
#include <complex>
#include <functional>
#include <numeric>
#include <optional>
#include <random>

#include "kernels/products.hpp"
#include "markovkit/analysis.hpp"
#include "numeric/eigenvalues.hpp"
#include "transition/analysis/classes.hpp"
#include "transition/analysis/solver.hpp"

namespace markovkit {
namespace detail {
namespace {

using Vector = std::vector<double>;
using Operator = std::function<Vector(const Vector&)>;

constexpr std::size_t most_dense = 600;
constexpr std::size_t basis_size = 24;

double dot(const Vector& a, const Vector& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

/// Takes the part along a unit vector out of `from`, and returns its size.
double project_out(const Vector& unit, Vector& from) {
  const double along = dot(unit, from);
  for (std::size_t i = 0; i < from.size(); ++i) from[i] -= along * unit[i];
  return along;
}

double normalize(Vector& vector) {
  const double length = std::sqrt(dot(vector, vector));
  for (double& entry : vector) entry = length > 0 ? entry / length : 0;
  return length;
}

/// A class's block of the matrix, with entry (i, j) times sqrt(m_i / m_j) for stationary masses m.
/// That keeps the eigenvalues and makes a reversible chain symmetric. Without it, those of a walk
/// with a drift would be lost to rounding.
struct ScaledClass {
  ScaledClass(const Transitions& transitions, const StateClasses& partition, std::size_t which,
              Workers& workers)
      : moves(partition.rates(which)), masses(stationary_masses(moves, workers)) {
    for (std::size_t from = 0; from < moves.size(); ++from) {
      const State state = partition.members(which)[from];
      diagonal.push_back(transitions(state, state));
      for (std::size_t at = moves.offsets[from]; at < moves.offsets[from + 1]; ++at) {
        moves.values[at] =
            (root(masses[from] / masses[moves.targets[at]]) * moves.values[at]).value();
      }
    }
    if (!partition.is_closed(which)) return;
    unit = shares(masses);
    for (double& entry : unit) entry = std::sqrt(entry);
  }

  /// The product with the block, without the eigenvalue 1 of a closed class.
  Vector operator()(const Vector& vector) const {
    Vector product(vector.size());
    for (std::size_t from = 0; from < vector.size(); ++from) {
      double sum = 0;
      moves.for_each(from, [&](State to, double value) { sum += value * vector[to]; });
      product[from] = diagonal[from] * vector[from] + sum;
    }
    if (!unit.empty()) project_out(unit, product);
    return product;
  }

  Rates moves;
  std::vector<Wide> masses;
  Vector diagonal;
  /// The eigenvector for 1, on both sides. Empty unless the class is closed.
  Vector unit;
};

Vector random_unit(std::size_t size) {
  std::mt19937_64 random(size);
  Vector vector(size);
  for (double& entry : vector) entry = static_cast<double>(random() >> 11U) * 0x1p-53;
  normalize(vector);
  return vector;
}

struct Ritz {
  std::complex<double> value;
  /// How far its vector is from an eigenvector, in relative terms.
  double residual;

  bool converged() const { return residual < 1e-10; }
};

/// The length of an eigenvector of a Hessenberg matrix whose last entry is one.
double eigenvector_length(const Vector& matrix, std::complex<double> value) {
  std::vector<std::complex<double>> vector(basis_size, 1);
  double squares = 1;
  for (std::size_t i = basis_size - 1; i > 0 && squares < 1e40; --i) {
    std::complex<double> rest = value * vector[i];
    for (std::size_t j = i; j < basis_size; ++j) rest -= matrix[i * basis_size + j] * vector[j];
    squares += std::norm(vector[i - 1] = rest / matrix[i * basis_size + i - 1]);
  }
  return std::sqrt(squares);
}

/// The eigenvalue of largest modulus that Arnoldi's method sees from a unit vector.
Ritz arnoldi(const Operator& apply, const Vector& start) {
  std::vector<Vector> basis = {start};
  Vector matrix(basis_size * basis_size);
  for (std::size_t j = 0;; ++j) {
    Vector next = apply(basis[j]);
    const double length = std::sqrt(dot(next, next));
    for (int pass = 0; pass < 2; ++pass) {
      for (std::size_t i = 0; i <= j; ++i)
        matrix[i * basis_size + j] += project_out(basis[i], next);
    }
    const double rest = normalize(next);
    if (rest <= 1e-12 * length)
      return {largest_eigenvalue(matrix, basis_size), rest > 0 ? rest / length : 0};
    if (j + 1 == basis_size) {
      const std::complex<double> value = largest_eigenvalue(matrix, basis_size);
      return {value, rest / (std::abs(value) * eigenvector_length(matrix, value))};
    }
    matrix[(j + 1) * basis_size + j] = rest;
    basis.push_back(std::move(next));
  }
}

/// `rows` times a square matrix.
Vector times(const Vector& rows, const Vector& matrix, std::size_t size) {
  Vector product(rows.size());
  kernels::products().add({rows.data(), size}, {matrix.data(), size}, {product.data(), size},
                          {rows.size() / size, size, size});
  return product;
}

/// A few squarings leave only the leading eigenvectors, among which Arnoldi's method reaches
/// rounding error far sooner than the QR algorithm finds every eigenvalue.
std::optional<double> rate_by_squaring(const Vector& matrix, std::size_t size, Workers& workers) {
  const FlushToZero flush;
  const Operator apply = [&](const Vector& vector) { return times(vector, matrix, size); };
  Vector power = matrix;
  Vector vector = random_unit(size);
  for (int squarings = 1; squarings <= 12; ++squarings) {
    power = times(power, power, size);
    normalize(power);
    for (int step = 0; step < 8; ++step) {
      vector = times(vector, power, size);
      // What is left after so much cancellation is rounding error.
      if (normalize(vector) < 1e-6) return {};
    }
    workers.advance(0);
    if (squarings < 5) continue;
    if (const Ritz found = arnoldi(apply, vector); found.residual < 1e-14)
      return std::abs(found.value);
  }
  return {};
}

double dense_rate(const ScaledClass& block, Workers& workers) {
  const std::size_t size = block.moves.size();
  Vector matrix(size * size);
  for (std::size_t from = 0; from < size; ++from) {
    matrix[from * size + from] = block.diagonal[from];
    block.moves.for_each(from, [&](State to, double value) { matrix[from * size + to] = value; });
    for (std::size_t to = 0; to < block.unit.size(); ++to)
      matrix[from * size + to] -= block.unit[from] * block.unit[to];
  }
  // A chain that forgets all in k steps has a k-fold eigenvalue 0, which rounding would scatter by
  // its k-th root.
  Vector power = random_unit(size);
  for (int step = 0; step < 16; ++step) {
    power = block(power);
    if (normalize(power) < 1e-14) return 0;
  }
  const auto rate = size > 2 * basis_size ? rate_by_squaring(matrix, size, workers) : std::nullopt;
  return rate ? *rate : std::abs(largest_eigenvalue(matrix, size));
}

/// Powers of the block leave a vector among its leading eigenvectors, from which Arnoldi's method
/// finds the eigenvalue. It is tried each time that the number of powers has doubled. If too many
/// eigenvalues are alike for that, the rate at which the powers shrink the vector is the estimate.
double iterative_rate(const ScaledClass& block, Workers& workers) {
  const std::size_t most_steps =
      std::clamp<std::size_t>(1'000'000'000 / block.moves.edge_count(), 256, 16384);
  const Operator apply = [&](const Vector& vector) {
    workers.advance(0);
    return block(vector);
  };
  Vector vector = random_unit(block.moves.size());
  double log_growth = 0;
  for (std::size_t step = 1;; ++step) {
    vector = apply(vector);
    const double growth = normalize(vector);
    if (growth < 1e-14) return 0;
    log_growth += std::log(growth);
    if ((step & (step - 1)) != 0) continue;
    const double of_last_half =
        std::exp(2 * std::exchange(log_growth, 0) / static_cast<double>(step));
    if (step < 32) continue;
    const Ritz found = arnoldi(apply, vector);
    if (found.converged()) return std::abs(found.value);
    if (2 * step > most_steps) return std::max(of_last_half, std::abs(found.value));
  }
}

/// The modulus of the eigenvalue nearest to 1, which powers cannot tell from its neighbours when
/// the chain is slow. It leads the spectrum of the inverse of I - P, so it is found from solutions
/// by elimination. Returns 0 if those are too costly, or do not single it out.
double slowest_rate(const Transitions& transitions, std::span<const State> members,
                    const ScaledClass& block, Workers& workers) {
  // A closed class is drained at its likeliest state, which changes solutions by a constant only.
  const auto drained =
      static_cast<std::size_t>(std::ranges::max_element(block.unit) - block.unit.begin());
  std::vector<State> states;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (!block.unit.empty() && i == drained) continue;
    states.push_back(members[i]);
    places.push_back(i);
  }
  const Drain drain(drain_of(transitions, states), workers);
  if (!drain.direct()) return 0;
  const Operator inverse = [&](Vector vector) {
    if (!block.unit.empty()) project_out(block.unit, vector);
    Vector solution(vector.size());
    for (const double sign : {1, -1}) {
      std::vector<Wide> rewards = {0};
      for (const auto i : places) rewards.push_back(sign * vector[i] / root(block.masses[i]));
      rewards = drain.totals(std::move(rewards));
      for (std::size_t at = 0; at < places.size(); ++at) {
        solution[places[at]] += sign * (rewards[at + 1] * root(block.masses[places[at]])).value();
      }
    }
    if (!block.unit.empty()) project_out(block.unit, solution);
    workers.advance(0);
    return solution;
  };
  Vector start = inverse(random_unit(members.size()));
  if (!(normalize(start) < 1e100)) return 1;
  const Ritz found = arnoldi(inverse, start);
  return found.converged() ? std::abs(1.0 - 1.0 / found.value) : 0;
}

double rate_of(const Transitions& transitions, const StateClasses& partition, std::size_t which,
               Workers& workers) {
  const auto members = partition.members(which);
  if (members.size() == 1) {
    return partition.is_closed(which) ? 0 : transitions(members[0], members[0]);
  }
  const ScaledClass block(transitions, partition, which, workers);
  if (members.size() <= most_dense) return dense_rate(block, workers);
  const double rate = iterative_rate(block, workers);
  return rate < 0.99 ? rate : std::max(rate, slowest_rate(transitions, members, block, workers));
}

}  // namespace
}  // namespace detail

double mixing_rate(const Transitions& transitions, const Control& control) {
  const detail::StateClasses partition(transitions);
  if (partition.closed().size() > 1 || partition.period(partition.closed()[0]) > 1) return 1;
  detail::Workers workers(control, 1);
  double rate = 0;
  for (std::size_t which = 0; which < partition.size(); ++which) {
    rate = std::max(rate, detail::rate_of(transitions, partition, which, workers));
  }
  return std::min(rate, 1.0);
}

}  // namespace markovkit
