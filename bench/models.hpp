#pragma once

#include <cmath>
#include <markovkit/markovkit.hpp>
#include <numeric>
#include <random>

namespace bench {

namespace mk = markovkit;

inline mk::Array<double> uniform(mk::Shape shape, double low, double high, std::uint64_t seed = 1) {
  std::mt19937_64 random(seed);
  auto array = mk::Array<double>::uninitialized(std::move(shape));
  for (double& value : array) value = std::uniform_real_distribution(low, high)(random);
  return array;
}

inline mk::Array<double> normalized(mk::Array<double> matrix) {
  for (std::size_t index = 0; index < matrix.shape()[0]; ++index) {
    const auto row = matrix.row(index);
    const double sum = std::reduce(row.begin(), row.end());
    for (double& value : row) value /= sum;
  }
  return matrix;
}

/// A chain that stays where it is with about this probability, and may go anywhere.
inline mk::Transitions dense(std::size_t states, double stay = 0.9) {
  auto matrix = normalized(uniform({states, states}, 0.1, 1));
  for (std::size_t state = 0; state < states; ++state) matrix(state, state) += stay / (1 - stay);
  return normalized(std::move(matrix));
}

/// Each state stays, or moves by one of `jumps`. Without `wrap` the chain runs left to right.
inline mk::Transitions jumping(std::size_t states, const std::vector<std::size_t>& jumps,
                               double move, bool wrap) {
  std::vector<mk::Edge> edges;
  for (std::size_t from = 0; from < states; ++from) {
    double stay = 1;
    for (const std::size_t jump : jumps) {
      if (!wrap && from + jump >= states) continue;
      edges.push_back({from, (from + jump) % states, move});
      stay -= move;
    }
    edges.push_back({from, from, stay});
  }
  return mk::Transitions::from_edges(states, std::move(edges));
}

inline mk::Gaussian diagonal(std::size_t states, std::size_t columns) {
  const double range = 3 * std::pow(states, 1 / static_cast<double>(columns));
  return {uniform({states, columns}, 0, range), uniform({states, columns}, 0.5, 2)};
}

inline mk::Gaussian full(std::size_t states, std::size_t columns) {
  auto covariances = mk::Array<double>::filled({states, columns, columns}, 0.3);
  for (std::size_t at = 0; at < states * columns; ++at)
    covariances[at * columns + at % columns] = 1;
  return {uniform({states, columns}, 0, 3), {}, covariances};
}

inline mk::GaussianMixture mixture(std::size_t states, std::size_t components,
                                   std::size_t columns) {
  return {normalized(uniform({states, components}, 0.5, 1)),
          uniform({states, components, columns}, 0, 2),
          uniform({states, components, columns}, 0.5, 2)};
}

inline mk::Categorical categorical(std::size_t states, std::size_t symbols) {
  auto weights = uniform({states, symbols}, -4, 0);
  for (double& weight : weights) weight = std::exp(weight);
  return mk::Categorical(normalized(std::move(weights)));
}

template <class Emission>
mk::HMM model(const mk::Transitions& transitions, Emission emission) {
  const std::size_t states = transitions.states();
  return {mk::Array<double>::filled({states}, 1 / static_cast<double>(states)), transitions,
          std::move(emission)};
}

}  // namespace bench
