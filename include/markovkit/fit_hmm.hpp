#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "markovkit/emission/gaussian.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit {

/// Left to right, a state stays or moves on to the next, and the last one stays.
enum class TopologyKind { full, left_to_right };

/// "full" or "left-to-right". Throws InputError, listing them, for any other name.
TopologyKind parse_topology(std::string_view name);

/// The moves that are allowed: a kind, an N x N mask whose non-zero entries are allowed, or the
/// edges of some transitions, which needs no N x N memory.
using Topology = std::variant<TopologyKind, Array<double>, Transitions>;

struct HMMOptions {
  /// May be left out if labels, state names or a mask tell it.
  std::size_t states = 0;
  /// By default Gaussian for numbers and categorical for symbols.
  std::optional<EmissionChoice> emission = {};
  /// For the Gaussian families; full by default.
  std::optional<Covariance> covariance = {};
  /// For mixtures; two by default.
  std::optional<std::size_t> components = {};
  /// For the binomial families, by default the largest count; for the multinomial, the total of
  /// every row, if they have the same.
  std::optional<std::size_t> trials = {};
  /// The alphabet of a categorical emission; by default the symbols in the data.
  std::vector<Symbol> symbols = {};
  Topology topology = TopologyKind::full;
  /// Whether to estimate the probability that a sequence stops after each state.
  bool end = false;
  /// As in TrainOptions. Without `state_names`, labels that are names become the states' names, in
  /// sorted order.
  std::optional<Sequences> labels = {};
  std::vector<std::string> state_names = {};
  /// By default the first state for a left-to-right model; estimated for 30 or more sequences,
  /// covariates, end probabilities or a reducible mask; and otherwise stationary.
  std::optional<Start> start = {};
  /// The number of starting points; by default it follows the size of the problem.
  std::optional<std::size_t> restarts = {};
  std::uint64_t seed = 0;
  Method method = TrainOptions{}.method;
  /// For each starting point.
  std::size_t max_iterations = TrainOptions{}.max_iterations;
  double tolerance = TrainOptions{}.tolerance;
  ProgressCallback progress = {};
  Control control = {};
  /// A fixed parameter needs its value here, since there is no model to take one from.
  Constraints constraints = {};
  Priors priors = {};
};

/// Fits a hidden Markov model without starting values. States come in `canonical_order`, unless
/// options such as labels or a topology tell them apart. Throws InputError for options or data
/// that do not suit each other.
Fit<HMM> fit_hmm(const Sequences& data, const HMMOptions& options);

}  // namespace markovkit
