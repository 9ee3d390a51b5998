#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "markovkit/emission/gaussian.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit {

struct HMMOptions {
  std::size_t states = 0;
  /// By default Gaussian for numbers and categorical for symbols.
  std::optional<Family> emission = {};
  /// For the Gaussian families; full by default.
  std::optional<Covariance> covariance = {};
  /// For mixtures; two by default.
  std::optional<std::size_t> components = {};
  /// The alphabet of a categorical emission; by default the symbols in the data.
  std::vector<Symbol> symbols = {};
  /// By default estimated for 30 or more sequences, and otherwise stationary.
  std::optional<Start> start = {};
  /// The number of starting points; by default it follows the size of the problem.
  std::optional<std::size_t> restarts = {};
  std::uint64_t seed = 0;
  std::size_t max_iterations = TrainOptions{}.max_iterations;
  double tolerance = TrainOptions{}.tolerance;
  ProgressCallback progress = {};
  Control control = {};
};

/// Fits a hidden Markov model without starting values. Throws InputError for options or data that
/// do not suit each other.
Fit<HMM> fit_hmm(const Sequences& data, const HMMOptions& options);

}  // namespace markovkit
