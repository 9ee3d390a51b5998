#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/kalman.hpp"
#include "linear/matrix.hpp"
#include "markovkit/array.hpp"

namespace markovkit::detail {

/// A normal vector whose mean is `weights` times some terms.
struct Equation {
  Matrix weights;
  Matrix covariance;

  friend bool operator==(const Equation&, const Equation&) = default;
};

/// One row of `weights` times [state, 1, inputs].
inline double weighted(const Matrix& weights, std::size_t row, std::span<const double> state,
                       std::span<const double> inputs) {
  const double* own = weights.row(row).data();
  const double given =
      std::inner_product(inputs.begin(), inputs.end(), own + state.size() + 1, own[state.size()]);
  return std::inner_product(state.begin(), state.end(), own, given);
}

/// The terms of the first state are [1], those of a later one [the state before, 1, covariates],
/// and those of an observation [the state, 1, regressors].
enum Part : std::size_t { first_state, next_state, observed };
inline constexpr std::array parts = {first_state, next_state, observed};

/// Something for each entry of each parameter: its value, a derivative, whether it is free.
using Equations = std::array<Equation, parts.size()>;

/// A linear dynamical system as the engine and training see it.
struct System {
  Equations equations;
  /// Whether the first state follows from the transition, in place of its own equation.
  bool stationary = false;
  /// The states about whose first value nothing is known. The first equation is zero there.
  std::vector<std::size_t> diffuse = {};

  Equation& operator[](Part part) { return equations[part]; }
  const Equation& operator[](Part part) const { return equations[part]; }
  std::size_t states() const { return equations[next_state].weights.rows; }
  std::size_t outputs() const { return equations[observed].weights.rows; }
  std::size_t inputs(Part part) const { return equations[part].weights.columns - states() - 1; }
  /// The transition or observation matrix.
  Matrix matrix(Part part) const {
    return equations[part].weights.part(0, 0, equations[part].weights.rows, states());
  }
  /// The matrix with the rows of diffuse states set to zero, and their columns if it has `columns`.
  Matrix without_diffuse(Matrix matrix, bool columns) const;
};

/// One independent part of the first state that is too wide for a covariance matrix to hold beside
/// the noise: `direction` times a normal variable whose variance may be infinite.
struct WidePart {
  std::vector<double> direction;
  double variance = 0;
};

/// Where a transition matrix with few entries has them.
class Pattern {
 public:
  Pattern(const Matrix& square, std::size_t stride);

  kernels::KalmanPattern view() const {
    return {offsets_.empty() ? nullptr : offsets_.data(), columns_.data()};
  }

 private:
  std::vector<std::size_t> offsets_, columns_;
};

/// Makes sensors, which read the outputs in the order of the columns, each less what the noise of
/// those before it tells.
class Sensors {
 public:
  Sensors() = default;
  /// `scales` are the states' usual variances.
  Sensors(const System& system, std::vector<double> scales);

  /// If not, the sensor of a complete row serves every row.
  bool correlated() const { return correlated_; }
  /// The doubles that one sensor takes.
  std::size_t size() const { return plain_.size(); }
  /// For rows that have the outputs `seen`. It points into `memory`.
  kernels::KalmanSensor make(const std::uint8_t* seen, double* memory) const;
  kernels::KalmanSensor complete() const { return view(complete_.data()); }

 private:
  kernels::KalmanSensor view(const double* memory) const;

  kernels::KalmanShape shape_;
  std::vector<double> scales_;
  bool correlated_ = false;
  /// Both are laid out as a sensor is. The plain one has the noise's covariance for a mixer.
  Array<double> plain_, complete_;
};

/// A system laid out for the filter.
struct Kalman {
  /// Throws InputError for a stationary start that the transition does not have.
  explicit Kalman(System from);
  /// Whether it would not throw.
  static bool possible(const System& system);

  System system;
  kernels::KalmanShape shape;
  Pattern transition_pattern, transposed_pattern;
  /// Padded squares.
  Array<double> transition, transposed, noise;
  /// The first state, whose terms are [1] or, if it is stationary, [1, covariates].
  Equation start;
  /// Its covariance as a padded square of ordinary size, and the rest. Diffuse parts come last.
  Array<double> narrow;
  std::vector<WidePart> wide;
  /// For each state, about the variance to which the data can pin it; infinite if they cannot.
  std::vector<double> resolutions;
  Sensors sensors;
};

}  // namespace markovkit::detail
