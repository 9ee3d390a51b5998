#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "markovkit/array.hpp"

namespace markovkit {

/// The most states that a model may have.
inline constexpr std::size_t max_states = std::size_t{1} << 24U;

struct Edge {
  std::size_t from = 0;
  std::size_t to = 0;
  double probability = 0;
};

/// An immutable transition matrix, kept as its allowed moves ("edges") ordered by source and then
/// by target. Time and memory follow the number of edges, however the matrix was given.
///
/// Entries must be finite and not negative, and each row must sum to one within 1e-5; rows that
/// miss by more than rounding are rescaled. Anything else throws InputError.
class Transitions {
 public:
  /// From an N x N matrix, whose non-zero entries become the edges.
  Transitions(const Array<double>& matrix);
  Transitions(std::initializer_list<Array<double>::Literal> rows)
      : Transitions(Array<double>(rows)) {}

  /// From edges in any order, each given once, without forming N x N.
  static Transitions from_edges(std::size_t states, std::vector<Edge> edges);

  /// The same edges with new probabilities, which may be zero.
  Transitions with_probabilities(std::vector<double> probabilities) const;

  std::size_t states() const { return pattern_->offsets.size() - 1; }
  std::size_t edge_count() const { return pattern_->targets.size(); }

  /// The edges out of state i are those from `offsets()[i]` up to `offsets()[i + 1]`.
  std::span<const std::size_t> offsets() const { return pattern_->offsets; }
  std::span<const std::uint32_t> targets() const { return pattern_->targets; }
  std::span<const double> probabilities() const { return *probabilities_; }

  /// Whether this came from `from_edges`, and so should be shown and saved as edges.
  bool sparse() const { return pattern_->sparse; }

  double operator()(std::size_t from, std::size_t to) const;
  Array<double> dense() const { return spread(probabilities()); }
  /// A value per edge, such as an expected count, laid out as N x N.
  Array<double> spread(std::span<const double> edge_values) const;

  /// The stationary distribution. Throws InputError if the chain has several.
  Array<double> stationary() const;

 private:
  struct Pattern {
    std::vector<std::size_t> offsets = {0};
    std::vector<std::uint32_t> targets;
    bool sparse = false;
  };

  Transitions(std::shared_ptr<const Pattern> pattern, std::vector<double> probabilities);
  void adopt(std::vector<double> probabilities);

  std::shared_ptr<const Pattern> pattern_;
  std::shared_ptr<const std::vector<double>> probabilities_;
};

}  // namespace markovkit
