#include "linear/system.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/fail.hpp"

namespace markovkit::detail {
namespace {

/// A part of the start that is this many times wider than the data resolve is kept apart.
constexpr double widest_ordinary = 1e4;

/// Where the parts of a sensor lie, after its mixer if it has one.
struct SensorParts {
  SensorParts(const kernels::KalmanShape& shape, bool correlated)
      : readings(correlated ? shape.outputs * shape.mixer_stride() : 0),
        noise(readings + shape.outputs * shape.stride),
        least(noise + shape.outputs),
        end(least + shape.outputs) {}

  std::size_t readings, noise, least, end;
};

Array<double> padded(const Matrix& matrix, std::size_t rows, std::size_t stride) {
  auto array = Array<double>::filled({rows, stride}, 0);
  matrix.copy_to(array.data(), stride);
  return array;
}

std::optional<Matrix> stationary_covariance_of(const System& system) {
  return stationary_covariance(system.without_diffuse(system.matrix(next_state), true),
                               system.without_diffuse(system[next_state].covariance, true));
}

Equation stationary_start(const System& system) {
  const std::size_t states = system.states();
  const Matrix weights = system.without_diffuse(system[next_state].weights, false);
  for (std::size_t i = 0; i < states; ++i) {
    for (const std::size_t j : system.diffuse) {
      if (weights(i, j) == 0) continue;
      fail("state {} cannot start stationary, as the diffuse state {} drives it", i, j);
    }
  }
  std::optional<Matrix> covariance = stationary_covariance_of(system);
  if (!covariance) {
    fail(
        "a stationary start needs a transition whose eigenvalues lie inside the unit circle; use a "
        "diffuse start, or give initial_mean and initial_covariance");
  }
  const Matrix lasting = inverse(Matrix::identity(states) - weights.part(0, 0, states, states));
  return {lasting * weights.part(0, states, states, weights.columns - states),
          *std::move(covariance)};
}

/// A state shows in the outputs of its own row and of later ones, against the noise up to then.
std::vector<double> resolutions_of(const System& system) {
  const std::size_t states = system.states();
  const Matrix transition = system.matrix(next_state);
  std::vector<double> resolutions(states, infinity);
  std::vector<double> noise(system.outputs());
  for (std::size_t i = 0; i < noise.size(); ++i) noise[i] = system[observed].covariance(i, i);
  Matrix reach = system.matrix(observed);
  for (std::size_t lag = 0, spare = 2; lag < states && spare > 0; ++lag) {
    if (std::ranges::count(resolutions, infinity) == 0) --spare;
    const Matrix spread = reach * system[next_state].covariance;
    for (std::size_t i = 0; i < noise.size(); ++i) {
      noise[i] +=
          std::inner_product(reach.row(i).begin(), reach.row(i).end(), spread.row(i).begin(), 0.0);
      for (std::size_t j = 0; j < states; ++j) {
        const double variance = noise[i] / reach(i, j) / reach(i, j);
        if (variance > 0) resolutions[j] = std::min(resolutions[j], variance);
      }
    }
    reach = reach * transition;
  }
  return resolutions;
}

/// Moves the wide parts of the start out of its covariance, and returns what is left. Some of each
/// stays, so that no output seems known for want of it.
Matrix split_start(Kalman& kalman) {
  const std::size_t states = kalman.shape.states;
  Factors factors(kalman.start.covariance);
  const Matrix directions = factors.lower.transposed();
  for (std::size_t k = 0; k < states; ++k) {
    double& variance = factors.variances[k];
    double width = 0;
    for (std::size_t j = 0; j < states; ++j)
      width = std::max(width, variance * std::pow(directions(k, j), 2) / kalman.resolutions[j]);
    if (width <= widest_ordinary) continue;
    kalman.wide.push_back(
        {{directions.row(k).begin(), directions.row(k).end()}, variance - variance / width});
    variance /= width;
  }
  Matrix narrow = kalman.wide.empty() ? kalman.start.covariance
                                      : sandwich(factors.root(), Matrix::identity(states));
  for (const std::size_t j : kalman.system.diffuse) {
    narrow(j, j) = kalman.resolutions[j] < infinity ? kalman.resolutions[j] : 1;
    kalman.wide.push_back({std::vector<double>(states), infinity});
    kalman.wide.back().direction[j] = std::sqrt(narrow(j, j));
  }
  return narrow;
}

}  // namespace

Matrix System::without_diffuse(Matrix matrix, bool columns) const {
  for (const std::size_t state : diffuse) {
    for (std::size_t j = 0; j < matrix.columns; ++j) matrix(state, j) = 0;
    for (std::size_t i = 0; i < matrix.rows && columns; ++i) matrix(i, state) = 0;
  }
  return matrix;
}

Sensors::Sensors(const System& system, std::vector<double> scales)
    : shape_{system.states(), system.outputs()},
      scales_(std::move(scales)),
      correlated_(!system[observed].covariance.diagonal()) {
  const SensorParts at(shape_, correlated_);
  const Matrix& noise = system[observed].covariance;
  plain_ = Array<double>::filled({at.end}, 0);
  if (correlated_) noise.copy_to(plain_.data(), shape_.mixer_stride());
  system.matrix(observed).copy_to(&plain_[at.readings], shape_.stride);
  for (std::size_t i = 0; i < noise.rows; ++i) plain_[at.noise + i] = noise(i, i);
  complete_ = Array<double>::uninitialized({at.end});
  make(std::vector<std::uint8_t>(noise.rows, 1).data(), complete_.data());
}

kernels::KalmanSensor Sensors::make(const std::uint8_t* seen, double* memory) const {
  const SensorParts at(shape_, correlated_);
  std::ranges::copy(plain_, memory);
  if (correlated_)
    kernels::kalman().decorrelate(shape_, seen, memory, memory + at.readings, memory + at.noise);
  for (std::size_t i = 0; i < shape_.outputs; ++i) {
    if (memory[at.noise + i] != 0) continue;
    const std::size_t first = at.readings + i * shape_.stride;
    for (std::size_t j = 0; j < shape_.states; ++j) {
      memory[at.least + i] +=
          1e-13 * scales_[j] * (std::pow(memory[first + j], 2) + std::pow(plain_[first + j], 2));
    }
  }
  return view(memory);
}

kernels::KalmanSensor Sensors::view(const double* memory) const {
  const SensorParts at(shape_, correlated_);
  return {memory + at.readings,           memory + at.noise, memory + at.least,
          correlated_ ? memory : nullptr, nullptr,           nullptr};
}

Pattern::Pattern(const Matrix& square, std::size_t stride) {
  const auto zeros = static_cast<std::size_t>(std::ranges::count(square.values, 0.0));
  if (4 * zeros < 3 * square.values.size()) return;
  offsets_.push_back(0);
  for (std::size_t i = 0; i < stride; ++i) {
    for (std::size_t j = 0; j < square.columns && i < square.rows; ++j) {
      if (square(i, j) != 0) columns_.push_back(j);
    }
    offsets_.push_back(columns_.size());
  }
}

Kalman::Kalman(System from)
    : system(std::move(from)),
      shape{system.states(), system.outputs()},
      transition_pattern(system.matrix(next_state), shape.stride),
      transposed_pattern(system.matrix(next_state).transposed(), shape.stride),
      start(system.stationary ? stationary_start(system) : system[first_state]),
      resolutions(resolutions_of(system)) {
  const auto square = [&](const Matrix& matrix) {
    return padded(matrix, shape.stride, shape.stride);
  };
  transition = square(system.matrix(next_state));
  transposed = square(system.matrix(next_state).transposed());
  noise = square(system[next_state].covariance);
  narrow = square(split_start(*this));
  std::vector<double> scales(shape.states);
  for (std::size_t j = 0; j < shape.states; ++j) scales[j] = narrow(j, j) + noise(j, j);
  sensors = Sensors(system, std::move(scales));
}

bool Kalman::possible(const System& system) {
  return !system.stationary || stationary_covariance_of(system).has_value();
}

}  // namespace markovkit::detail
