#pragma once

// Plain, slow computations to check the engine against. They share no code with it.

#include <cstdint>
#include <markovkit/markovkit.hpp>
#include <vector>

namespace reference {

namespace mk = markovkit;
using Real = long double;
using Matrix = std::vector<std::vector<Real>>;

/// The log-density of each row of one sequence in each state, from the families' formulas. It
/// takes in the data's labels.
Matrix log_densities(const mk::Emission& emission, const mk::Sequences& data, std::size_t sequence);

struct Answers {
  Real log_likelihood = 0;
  Matrix filtered, smoothed, log_forward, log_backward, moves;
  std::vector<std::int32_t> path;
  Real path_log_probability = 0;
};

/// By listing every path. It leaves out `filtered` and the two logs.
Answers enumerate(const mk::HMM& model, const Matrix& densities);

/// By the textbook's recursions on logs, normalised at every step.
Answers recurse(const mk::HMM& model, const Matrix& densities);

Real joint(const mk::HMM& model, const Matrix& densities, std::span<const std::int32_t> path);

}  // namespace reference
