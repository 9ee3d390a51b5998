#include "transition/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "kernels/products.hpp"
#include "numeric/linear_algebra.hpp"
#include "parameters/distributions.hpp"
#include "transition/edges.hpp"
#include "transition/stationary.hpp"

namespace markovkit::detail {
namespace {

/// As `has_weight` tells it.
constexpr double least_weight = 1e-280;

/// Above this the sensitivity's N^3 solve is skipped, and steps go by the counts alone.
constexpr std::size_t most_states_to_solve = 2048;

double weighted_logs(std::span<const double> counts, std::span<const double> probabilities) {
  return kernels::products().weighted_logs(counts, probabilities.data(), least_weight);
}

/// Maximises sum counts log p + sum pulls p over one row: p = counts / (multiplier - pulls).
void maximize_row(std::span<const double> counts, std::span<const double> pulls,
                  std::span<double> row) {
  std::size_t strongest = 0;
  double top = -infinity;
  for (std::size_t k = 0; k < counts.size(); ++k) {
    if (has_weight(counts[k]) && counts[k] + pulls[k] > top) top = counts[strongest = k] + pulls[k];
  }
  if (top == -infinity) return;
  // The multiplier is kept as its excess over the strongest pull, where a tiny count is not lost.
  // Newton's method on one over the row's sum, which is concave, rises to the root.
  double excess = counts[strongest];
  for (int step = 0; step < 60; ++step) {
    double sum = 0;
    double slope = 0;
    for (std::size_t k = 0; k < counts.size(); ++k) {
      const double divisor = std::max(excess + (pulls[strongest] - pulls[k]), counts[k]);
      row[k] = has_weight(counts[k]) ? counts[k] / divisor : 0;
      sum += row[k];
      if (row[k] > 0) slope += row[k] / divisor;
    }
    if (sum - 1 < 1e-14) break;
    excess += sum * (sum - 1) / slope;
  }
  set_proportional(row, row);
}

/// Counts whose objective has the same slope at `row` as the counts and the pulls have together.
void fold_pulls(std::span<const double> pulls, std::span<const double> row,
                std::span<double> counts) {
  // A constant can be added to a row's pulls. The least that keeps the counts positive distorts the
  // curvature least.
  double offset = -std::inner_product(pulls.begin(), pulls.end(), row.begin(), 0.0);
  for (std::size_t k = 0; k < row.size(); ++k) {
    if (row[k] > 0) offset = std::max(offset, -pulls[k] - counts[k] / (2 * row[k]));
  }
  for (std::size_t k = 0; k < row.size(); ++k)
    counts[k] = std::max(counts[k] + row[k] * (pulls[k] + offset), 0.0);
}

/// The best transitions if the start's term were linear in them.
std::vector<double> propose(const StationaryChain& chain, std::span<const double> counts,
                            std::span<const double> start_counts, const ArrayRules& rules) {
  const Transitions& transitions = chain.transitions;
  std::vector<double> pulls(counts.size());
  if (transitions.states() <= most_states_to_solve) {
    const std::vector<double> sensitivity = stationary_sensitivity(chain, start_counts);
    for_each_edge(transitions, [&](std::size_t from, std::size_t to, std::size_t edge) {
      const double pull = chain.distribution[from] * sensitivity[to];
      pulls[edge] = std::isfinite(pull) ? pull : 0;
    });
  }
  std::vector<double> proposal(transitions.probabilities().begin(),
                               transitions.probabilities().end());
  if (rules.constrained()) {
    std::vector<double> folded(counts.begin(), counts.end());
    for (std::size_t from = 0; from < transitions.states(); ++from) {
      fold_pulls(row_of(transitions, pulls, from), row_of(transitions, proposal, from),
                 row_of(transitions, folded, from));
    }
    set_proportions(rules, folded, transitions.offsets(), proposal);
    return proposal;
  }
  for (std::size_t from = 0; from < transitions.states(); ++from) {
    maximize_row(row_of(transitions, counts, from), row_of(transitions, pulls, from),
                 row_of(transitions, proposal, from));
  }
  return proposal;
}

}  // namespace

Transitions estimate_transitions(const Transitions& old, std::span<const double> counts,
                                 const ArrayRules& rules, Findings& findings) {
  std::vector<double> probabilities(old.probabilities().begin(), old.probabilities().end());
  for (const std::size_t from : set_proportions(rules, counts, old.offsets(), probabilities)) {
    if (row_of(old, counts, from).size() > 1) findings.push_back({Finding::Kind::never_left, from});
  }
  return old.with_probabilities(std::move(probabilities));
}

std::vector<double> stationary_sensitivity(const StationaryChain& chain,
                                           std::span<const double> start_counts) {
  // h solves (I - A + 1 distribution) h = start_counts / distribution.
  const std::size_t states = chain.transitions.states();
  std::vector<double> matrix(states * states);
  std::vector<double> sensitivity(states);
  for (std::size_t i = 0; i < states; ++i) {
    std::ranges::copy(chain.distribution, &matrix[i * states]);
    if (chain.distribution[i] > 0) sensitivity[i] = start_counts[i] / chain.distribution[i];
  }
  for_each_edge(chain.transitions, [&](std::size_t from, std::size_t to, std::size_t edge) {
    if (from == to) return;
    matrix[from * states + to] -= chain.transitions.probabilities()[edge];
    matrix[from * states + from] += chain.transitions.probabilities()[edge];
  });
  solve(matrix, sensitivity);
  return sensitivity;
}

StationaryChain estimate_stationary(StationaryChain old, std::span<const double> counts,
                                    std::span<const double> start_counts, const ArrayRules& rules,
                                    Findings& findings) {
  estimate_transitions(old.transitions, counts, rules, findings);
  const auto objective = [&](const StationaryChain& chain) {
    return weighted_logs(counts, chain.transitions.probabilities()) +
           weighted_logs(start_counts, chain.distribution);
  };
  StationaryChain best = std::move(old);
  double value = objective(best);
  double first_gain = 0;
  for (int round = 0; round < 20; ++round) {
    std::vector<double> proposal = propose(best, counts, start_counts, rules);
    const double before = value;
    for (int halving = 0; halving < 12; ++halving) {
      Transitions transitions = best.transitions.with_probabilities(proposal);
      if (auto distribution = unique_stationary(transitions)) {
        StationaryChain next = {std::move(transitions), *std::move(distribution)};
        if (const double reached = objective(next);
            reached >= value - 4 * epsilon * std::abs(value)) {
          best = std::move(next);
          value = reached;
          break;
        }
      }
      std::ranges::transform(proposal, best.transitions.probabilities(), proposal.begin(),
                             [](double a, double b) { return (a + b) / 2; });
    }
    if (round == 0) first_gain = value - before;
    if (!(value - before > std::max(1e-4 * first_gain, 1e-10))) break;
  }
  return best;
}

}  // namespace markovkit::detail
