// Where a search starts.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/probabilities.hpp"
#include "core/values.hpp"
#include "linear/search.hpp"
#include "numeric/linear_algebra.hpp"

namespace markovkit::detail {
namespace {

/// The most values in a window of rows, unless the states need more.
constexpr std::size_t widest_window = 120;

bool all_zero(const Matrix& matrix) {
  return std::ranges::all_of(matrix.values, [](double value) { return value == 0; });
}

double positive_or_one(double variance) {
  return variance > 0 ? variance : 1;
}

Matrix plus_identity(Matrix square, double amount) {
  square.add(0, 0, Matrix::identity(square.rows), amount);
  return square;
}

/// A system with no offsets or inputs, whose states have about unit variance.
System standard_system(Matrix transition, const Matrix& observation, const Matrix& noise) {
  const std::size_t states = transition.rows;
  Matrix rest = plus_identity(-1 * sandwich(transition, Matrix::identity(states)), 1);
  while (!is_covariance(plus_identity(rest, -1e-3))) {
    transition = 0.995 * transition;
    rest = plus_identity(-1 * sandwich(transition, Matrix::identity(states)), 1);
  }
  return {{Equation{{states, 1}, Matrix::identity(states)}, Equation{transition, rest},
           Equation{observation, noise}}};
}

}  // namespace

StartingPoints::StartingPoints(const LinearProblem& problem, System blank)
    : problem_(problem), blank_(std::move(blank)) {
  const System free = {problem.free()};
  structural_ = all_zero(free.matrix(next_state)) && all_zero(free.matrix(observed));
  const Sequences& data = problem.data();
  Matrix values(data.rows(), data.columns());
  for_each_value(data, [&](std::size_t index, double value) { values.values[index] = value; });
  regress(data, values);
  measure(data, std::move(values));
}

/// Takes each column's regression off it. Levels that wander tell little, so theirs is on changes.
void StartingPoints::regress(const Sequences& data, Matrix& values) {
  const Covariates& regressors = data.regressors();
  const std::size_t count = regressors.columns();
  effects_ = Matrix(data.columns(), count + 1);
  for (std::size_t i = 0; i < data.columns() && count > 0; ++i) {
    Matrix products(count + 1, count + 1);
    std::vector<double> slopes(count + 1);
    std::vector<double> terms(count + 1, 1);
    std::size_t base = SIZE_MAX;
    for (std::size_t row = 0; row < data.rows(); ++row) {
      if (std::isnan(values(row, i))) continue;
      if (base == SIZE_MAX) base = row;
      for (std::size_t k = 0; k < count; ++k)
        terms[k + 1] = regressors.row(row)[k] - regressors.row(base)[k];
      for (std::size_t a = 0; a <= count; ++a) {
        slopes[a] += terms[a] * (values(row, i) - values(base, i));
        for (std::size_t b = 0; b <= count; ++b) products(a, b) += terms[a] * terms[b];
      }
      if (!blank_.stationary) base = row;
    }
    solve_positive(products.values, slopes);
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t column = blank_.states() + 1 + k;
      const bool free = problem_.free()[observed].weights(i, column) != 0;
      const double effect = free ? slopes[k + 1] : blank_[observed].weights(i, column);
      for (std::size_t row = 0; row < data.rows(); ++row)
        values(row, i) -= effect * regressors.row(row)[k];
      effects_(i, k + 1) = effect;
    }
  }
}

void StartingPoints::measure(const Sequences& data, Matrix values) {
  const std::size_t columns = data.columns();
  std::vector<std::size_t> lengths(data.size());
  for (std::size_t k = 0; k < data.size(); ++k) lengths[k] = data.length(k);
  spreads_ = spreads_of(Sequences(values.values, lengths, columns));
  for (std::size_t i = 0; i < columns; ++i) effects_(i, 0) = spreads_[i].mean;
  if (structural_) return;
  for (std::size_t at = 0; at < values.values.size(); ++at) {
    const ColumnSpread& spread = spreads_[at % columns];
    double& value = values.values[at];
    value =
        std::isnan(value) ? 0 : (value - spread.mean) / std::sqrt(positive_or_one(spread.variance));
  }
  const std::size_t least = divide_up(blank_.states(), columns);
  longest_window_ = std::max(least, std::min(4 * least + 6, widest_window / columns));
  lagged_.assign(longest_window_ + 1, Matrix(columns, columns));
  const double share = 1 / static_cast<double>(data.rows());
  for (std::size_t row = 0, sequence = 0; row < data.rows(); ++row) {
    if (row == data.offset(sequence + 1)) ++sequence;
    for (std::size_t lag = 0; lag <= std::min(longest_window_, row - data.offset(sequence));
         ++lag) {
      for (std::size_t i = 0; i < columns; ++i) {
        for (std::size_t j = 0; j < columns; ++j)
          lagged_[lag](i, j) += share * values(row, i) * values(row - lag, j);
      }
    }
  }
}

System StartingPoints::make(std::size_t index, Random& random) const {
  if (structural_) return imposed(with_variances(index, random));
  const std::size_t least = divide_up(blank_.states(), blank_.outputs());
  const std::array windows = {std::min(least + 2, longest_window_), least, longest_window_};
  const bool fresh = index < windows.size() &&
                     std::count(windows.begin(), windows.begin() + index, windows[index]) == 0;
  return imposed(fitted_in(fresh ? from_windows(windows[index]) : at_random(random)));
}

System StartingPoints::with_variances(std::size_t index, Random& random) const {
  // The shares of the changes' variance that go to the observations and to the states.
  constexpr std::array<std::array<double, 2>, 3> shares = {{{0.4, 0.2}, {0.5, 1e-3}, {0.02, 1}}};
  const auto share = [&](std::size_t which) {
    return index < shares.size() ? shares[index][which]
                                 : std::pow(which == 0 ? 1e-2 : 1e-5, std::pow(uniform(random), 2));
  };
  const std::size_t states = blank_.states();
  System start = blank_;
  start.stationary = false;
  start[next_state].covariance = Matrix(states, states);
  Matrix& noise = start[observed].covariance = Matrix::identity(blank_.outputs());
  for (std::size_t i = 0; i < noise.rows; ++i)
    noise(i, i) = positive_or_one(spreads_[i].change_variance);
  const std::vector<double> units = Kalman(start).resolutions;
  for (std::size_t i = 0; i < noise.rows; ++i) noise(i, i) *= share(0);
  for (std::size_t j = 0; j < states; ++j) {
    const double unit = start[first_state].covariance(j, j) = units[j] < infinity ? units[j] : 1;
    start[next_state].covariance(j, j) = share(1) * unit;
  }
  return start;
}

/// The states are the principal components of windows of rows, regressed on those a step before.
System StartingPoints::from_windows(std::size_t window) const {
  const std::size_t columns = blank_.outputs();
  const std::size_t size = window * columns;
  const auto between = [&](std::size_t later, std::size_t earlier) {
    return later >= earlier ? lagged_[later - earlier] : lagged_[earlier - later].transposed();
  };
  Matrix now(size, size);
  Matrix next(size, size);
  for (std::size_t a = 0; a < window; ++a) {
    for (std::size_t b = 0; b < window; ++b) {
      now.set(a * columns, b * columns, between(a, b));
      next.set(a * columns, b * columns, between(a + 1, b));
    }
  }
  Matrix vectors = plus_identity(now, 1e-6);
  const std::vector<double> sizes = diagonalize(vectors.values, size);
  Matrix components(blank_.states(), size);
  for (std::size_t k = 0; k < components.rows; ++k)
    components.add(k, 0, vectors.part(size - 1 - k, 0, 1, size),
                   1 / std::sqrt(sizes[size - 1 - k]));
  const Matrix observation =
      now.part(window / 2 * columns, 0, columns, size) * components.transposed();
  const Matrix rest = lagged_[0] - observation * observation.transposed();
  Matrix noise(columns, columns);
  for (std::size_t i = 0; i < columns; ++i) {
    const ColumnSpread& spread = spreads_[i];
    noise(i, i) = std::max(rest(i, i), 0.0) + 1e-6 +
                  0.1 * spread.change_variance / positive_or_one(spread.variance);
  }
  return standard_system(components * next * components.transposed(), observation, noise);
}

/// Damped cycles and real roots of either sign, read at random.
System StartingPoints::at_random(Random& random) const {
  const std::size_t states = blank_.states();
  Matrix transition(states, states);
  for (std::size_t j = 0; j < states; ++j) {
    const double modulus = 1 - 0.7 * std::pow(0.03, uniform(random));
    if (j + 1 == states || uniform(random) < 0.4) {
      transition(j, j) = uniform(random) < 0.3 ? -modulus : modulus;
      continue;
    }
    const double angle = std::numbers::pi * uniform(random);
    transition(j, j) = transition(j + 1, j + 1) = modulus * std::cos(angle);
    transition(j + 1, j) = modulus * std::sin(angle);
    transition(j, j + 1) = -transition(j + 1, j);
    ++j;
  }
  Matrix observation(blank_.outputs(), states);
  for (double& entry : observation.values)
    entry = (2 * uniform(random) - 1) * std::sqrt(1.5 / static_cast<double>(states));
  return standard_system(transition, observation, 0.5 * Matrix::identity(observation.rows));
}

System StartingPoints::fitted_in(const System& standard) const {
  const std::size_t states = blank_.states();
  const Matrix free = System{problem_.free()}.matrix(observed);
  Matrix units(blank_.outputs(), blank_.outputs());
  Matrix given(blank_.outputs(), states);
  for (std::size_t i = 0; i < units.rows; ++i) {
    units(i, i) = std::sqrt(positive_or_one(spreads_[i].variance));
    if (all_zero(free.part(i, 0, 1, states)))
      given.add(i, 0, blank_.matrix(observed).part(i, 0, 1, states), 1 / units(i, i));
  }
  Matrix basis = units(0, 0) * Matrix::identity(states);
  const Factors noise(blank_[next_state].covariance);
  if (!all_zero(given)) {
    // By least squares the fixed rows read what they did before. Unread states keep their place.
    const Matrix products = given.transposed() * given;
    const double size = std::ranges::max(products.values);
    basis = inverse(plus_identity(products, 1e-6 * size)) *
            plus_identity(given.transposed() * standard.matrix(observed), 1e-6 * std::sqrt(size));
  } else if (all_zero(problem_.free()[next_state].covariance) &&
             std::ranges::count(noise.variances, 0.0) == 0) {
    basis = noise.root() * Factors(standard[next_state].covariance).whitener();
  }
  System start = in_basis(standard, basis);
  start[observed] = {units * start[observed].weights, sandwich(units, start[observed].covariance)};
  return start;
}

System StartingPoints::imposed(const System& start) const {
  const std::size_t states = blank_.states();
  System wanted = blank_;
  for (const Part part : parts) {
    wanted[part].covariance = start[part].covariance;
    if (part != first_state) wanted[part].weights.set(0, 0, start.matrix(part));
  }
  wanted[observed].weights.set(0, states, effects_);
  // Without an offset, the first state has to account for the level of the data.
  const Matrix observation = wanted.matrix(observed);
  const Matrix whitener = Factors(observation.transposed() * observation).whitener();
  if (problem_.free()[observed].weights(0, states) == 0) {
    wanted[first_state].weights = whitener.transposed() * whitener * observation.transposed() *
                                  (effects_.part(0, 0, observation.rows, 1) -
                                   blank_[observed].weights.part(0, states, observation.rows, 1));
  }
  Equations free = problem_.free();
  free[first_state].covariance = problem_.open_first_covariance();
  for (int attempt = 0; attempt < 50; ++attempt) {
    System system = overlaid(blank_, wanted.equations, free);
    if (valid(system)) return system;
    wanted[next_state].weights = 0.8 * wanted[next_state].weights;
  }
  return blank_;
}

}  // namespace markovkit::detail
