#pragma once

#include <cstddef>
#include <cstdint>

#include "core/numbers.hpp"

/// The Kalman recursions over a block of rows, for N states and D outputs with independent noise.
/// A vector of states is padded with zeros to `stride` entries, and a square to `stride` such rows.
/// Covariances do not depend on the values, so they and the means have passes of their own.
namespace markovkit::kernels {

/// The sizes, and where the parts of a step lie. A step holds all that one row needs of the
/// covariances. It starts with the predicted covariance.
struct KalmanShape {
  std::size_t states = 0;
  std::size_t outputs = 0;
  std::size_t stride = states <= 2 ? states : states <= 4 ? 4 : detail::round_up(states);
  std::size_t square = stride * stride;

  /// The filtered covariance.
  std::size_t filtered() const { return square; }
  /// A gain and an inverse variance for each output, given those before it. Both are zero for an
  /// output that is missing or known already.
  std::size_t gains() const { return 2 * square; }
  std::size_t precisions() const { return gains() + outputs * stride; }
  /// The sum of log(2 pi variance) over the others.
  std::size_t normalizer() const { return precisions() + outputs; }
  std::size_t step_size() const { return detail::round_up(normalizer() + 1); }
  /// The doubles of working memory that any kernel needs.
  std::size_t scratch_size() const {
    return 6 * square + (2 * outputs + 4) * stride + (outputs + 1) * mixer_stride();
  }
  /// The rows of a D x D matrix are padded with zeros to this.
  std::size_t mixer_stride() const { return detail::round_up(outputs); }
};

/// How a row's outputs read the state.
struct KalmanSensor {
  /// D vectors of states, and the variance of each output's noise.
  const double* readings;
  const double* noise;
  /// An output whose variance is no more than this is known already.
  const double* least;
  /// The lower triangle that made the outputs' noise independent, or null if it was so already.
  const double* mixer;
  /// Sums for the gradient, or null: the lower triangle of the D x D covariance of the outputs'
  /// scores, and their covariance with the smoothed state as D vectors.
  double* score_sums;
  double* cross_sums;
};

/// The columns in which each of `stride` rows is not zero. Null for a matrix that has many.
struct KalmanPattern {
  const std::size_t* offsets;
  const std::size_t* columns;
};

struct KalmanBlock {
  KalmanShape shape;
  /// Squares: the transition matrix, its transpose and the covariance of its noise.
  const double* transition;
  const double* transposed;
  const double* noise;
  KalmanPattern transition_pattern, transposed_pattern;
  double* scratch;

  std::size_t rows;
  /// Rows x D: whether each value is there, and the value or else zero.
  const std::uint8_t* seen;
  double* values;
  /// By row: whether it sees what the row before saw, its sensor, and what its state has added.
  const std::uint8_t* repeats;
  const KalmanSensor** sensors;
  double* drifts;

  /// Room for a step more than there are rows, and the step of each row.
  double* steps;
  const double** step_of;
  /// By row: the state's mean; each output's error given those before it, and then its score; the
  /// score of the next row's state. The values and errors have room for a vector more.
  double* means;
  double* errors;
  double* scores;
};

/// Squares to which the backward pass adds, over its rows, the covariance of the next row's score,
/// that of this score with the smoothed state, and the smoothed covariance.
struct KalmanSums {
  double* scores;
  double* cross;
  double* states;
};

struct KalmanSteps {
  std::size_t count = 0;
  /// Whether some output was known already.
  bool known = false;
};

/// A score is the derivative of the log-likelihood by a prediction; its covariance is the
/// information. Each pass updates `carried` for the next block in its direction.
struct KalmanKernels {
  /// Takes from each output that is `seen` what the noise of those before it tells. `mixer` enters
  /// as the covariance of the noise, `readings` are mixed in place, and `noise` gets the variances
  /// that are left. What rounding leaves of one counts as zero.
  void (*decorrelate)(const KalmanShape& shape, const std::uint8_t* seen, double* mixer,
                      double* readings, double* noise);
  /// Writes each row's values times its mixer to the errors.
  void (*mix_values)(const KalmanBlock& block);
  /// Fills the steps from the first row's predicted covariance. Rows share a step once it has
  /// settled.
  KalmanSteps (*forward_covariances)(const KalmanBlock& block, double* carried);
  /// Fills the filtered means and the errors from the first row's predicted mean, less its drift.
  /// Returns the log-likelihood.
  double (*forward_means)(const KalmanBlock& block, double* carried);
  /// Smooths the means and fills the scores, from the score of the row after the block.
  void (*backward_means)(const KalmanBlock& block, double* carried);
  /// The same from that row's information. Writes N x N smoothed covariances without padding to
  /// `covariances`, or adds to `sums` and to the sensors' sums if that is null.
  void (*backward_covariances)(const KalmanBlock& block, double* carried, double* covariances,
                               const KalmanSums& sums);
  /// Adds the outer product of each row with itself to `sums`. Rows have `size` entries, padded
  /// with zeros to `round_up(size)`, and so have the rows and columns of `sums`.
  void (*add_products)(const double* rows, std::size_t count, std::size_t size, double* sums);
};

const KalmanKernels& kalman();

}  // namespace markovkit::kernels
