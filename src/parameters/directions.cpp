#include "parameters/directions.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "numeric/linear_algebra.hpp"
#include "parameters/predictors.hpp"

namespace markovkit::detail {
namespace {

using enum EstimateStatus;

/// Less than this many rows or events count as none. Training only ever approaches zero.
constexpr double least_count = 0.01;

/// The entries that move, each with its share. The first is the pivot.
using Move = std::vector<std::pair<std::size_t, double>>;

void check_count(std::size_t count, const ParameterArray& array) {
  check_limit("the number of free parameters for standard errors", count, limit::free_parameters);
  check_limit("the size of an array times its free parameters, for standard errors,",
              count * array.size(), limit::parameter_steps,
              "fix more of them, or use the bootstrap");
}

/// The entries that take each of a cluster's variables.
std::vector<Move> groups_of(const Cluster& cluster) {
  std::vector<Move> groups(cluster.variables);
  cluster.for_each_free(
      [&](auto entry, auto variable) { groups[variable].emplace_back(entry, 1); });
  return groups;
}

/// Moves that keep the rows' sums. The largest probabilities make up for the others' changes.
void add_balanced(const Cluster& cluster, const ParameterArray& array, std::vector<Move>& moves) {
  const std::size_t size = cluster.variables;
  check_count(moves.size() + size - std::min(size, cluster.blocks.size()), array);
  std::vector<Move> groups = groups_of(cluster);
  std::ranges::stable_sort(groups, std::greater(),
                           [&](const Move& group) { return array.values[group[0].first]; });
  std::vector<double> sums(cluster.blocks.size() * size);
  for (std::size_t column = 0; column < size; ++column) {
    for (const auto& member : groups[column]) {
      const auto block =
          std::ranges::upper_bound(array.offsets, member.first) - array.offsets.begin() - 1;
      const auto row = std::ranges::lower_bound(cluster.blocks, block) - cluster.blocks.begin();
      ++sums[row * size + column];
    }
  }
  const std::vector<std::size_t> balancing = row_reduce(sums, size);
  for (std::size_t column = 0; column < size; ++column) {
    if (std::ranges::binary_search(balancing, column)) continue;
    Move& move = moves.emplace_back(groups[column]);
    for (std::size_t row = 0; row < balancing.size(); ++row) {
      const double share = -sums[row * size + column];
      if (std::abs(share) < 1e-9) continue;
      for (const auto& member : groups[balancing[row]]) move.emplace_back(member.first, share);
    }
  }
}

std::vector<Move> free_moves(const ParameterArray& array, const ArrayRules& rules,
                             std::span<const EstimateStatus> statuses) {
  const auto held = [&](std::size_t k) { return statuses[k] != estimated; };
  std::vector<Move> moves;
  if (array.spec.domain == Domain::distribution) {
    for (const Cluster& cluster : rules.clusters(array.offsets, held)) {
      add_balanced(cluster, array, moves);
    }
    return moves;
  }
  moves = groups_of(rules.clusters(even_offsets(array.size(), array.size()), held)[0]);
  if (rules.constrained() || array.spec.domain != Domain::covariance) return moves;
  std::erase_if(moves, [&](const Move& move) { return !array.listed(move[0].first); });
  for (Move& move : moves) {
    const std::size_t mirror = array.mirror(move[0].first);
    if (mirror != move[0].first) move.emplace_back(mirror, 1);
  }
  return moves;
}

double information_between(const Move& first, const Move& second, const Evidence& evidence) {
  double total = 0;
  for (const auto& [a, left] : first) {
    for (const auto& [b, right] : second) {
      if (evidence.between) total += left * right * evidence.between(a, b);
      if (!evidence.between && a == b) total += left * right * evidence.information[a];
    }
  }
  return total;
}

/// Empty if the information is singular to rounding.
std::vector<std::vector<double>> whiten(const std::vector<Move>& moves, const Evidence& evidence,
                                        std::size_t entries) {
  const std::size_t size = moves.size();
  std::vector<double> scales;
  scales.reserve(size);
  for (const Move& move : moves) {
    const double information = information_between(move, move, evidence);
    if (!std::isnormal(information))
      fail("the data are too large or too small for standard errors; rescale them");
    scales.push_back(1 / std::sqrt(information));
  }
  std::vector<double> matrix(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      matrix[i * size + j] = matrix[j * size + i] =
          information_between(moves[i], moves[j], evidence) * scales[i] * scales[j];
    }
  }
  if (size == 0 || !cholesky(matrix, size)) return {};
  invert_lower(matrix, size);
  std::vector<std::vector<double>> steps(size, std::vector<double>(entries));
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      for (const auto& [entry, share] : moves[j])
        steps[i][entry] += matrix[i * size + j] * scales[j] * share;
    }
  }
  return steps;
}

/// Whitens with the intercepts taken at the origin. One that is free on its own makes up for a
/// change of its slopes there, and any other keeps its value at zero.
std::vector<std::vector<double>> whiten_predictors(std::vector<Move> moves,
                                                   const PredictorInformation& information,
                                                   std::size_t entries) {
  const std::vector<double>& origin = information.origin;
  std::vector<bool> alone(entries);
  for (const Move& move : moves) alone[move[0].first] = move.size() == 1;
  for (Move& move : moves) {
    for (const auto& [entry, share] : Move(move)) {
      const std::size_t term = entry % origin.size();
      if (term > 0 && !alone[entry - term]) move.emplace_back(entry - term, share * origin[term]);
    }
  }
  auto steps = whiten(moves, {.between = information.centred}, entries);
  for (std::vector<double>& step : steps) {
    for (std::size_t entry = 0; entry < entries; ++entry)
      step[entry - entry % origin.size()] -= origin[entry % origin.size()] * step[entry];
  }
  return steps;
}

/// A probability that cannot move owes that to the rest of its row.
void mark_unmoved(const ParameterArray& array, const std::vector<Move>& moves,
                  std::vector<EstimateStatus>& statuses) {
  std::vector<bool> moved(array.size());
  for (const Move& move : moves) {
    for (const auto& member : move) moved[member.first] = true;
  }
  for (std::size_t row = 0; row + 1 < array.offsets.size(); ++row) {
    const std::size_t first = array.offsets[row];
    const auto own = std::span(statuses).subspan(first, array.offsets[row + 1] - first);
    const EstimateStatus cause = std::max(std::ranges::max(own), fixed);
    for (std::size_t k = 0; k < own.size(); ++k) {
      if (own[k] == estimated && !moved[first + k]) own[k] = cause;
    }
    if (own.size() == 1) own[0] = fixed;
  }
}

}  // namespace

std::vector<EstimateStatus> classify(const ParameterArray& array, const ArrayRules& rules,
                                     const Evidence& evidence) {
  std::vector<double> rows = evidence.rows;
  std::vector<double> floored(array.size());
  std::ranges::copy(evidence.floored, floored.begin());
  rules.pool(rows);
  rules.pool(floored);
  const Domain domain = array.spec.domain;
  const bool closed = domain == Domain::non_negative || domain == Domain::probability ||
                      domain == Domain::distribution;
  std::vector<EstimateStatus> statuses;
  statuses.reserve(array.size());
  for (std::size_t k = 0; k < array.size(); ++k) {
    heed_interrupts_at(k);
    const double value = array.values[rules.leader(k)];
    const double room = domain == Domain::probability ? std::min(value, 1 - value) : value;
    statuses.push_back(rules.fixed(k)                           ? fixed
                       : floored[k] > 0                         ? floor
                       : rows[k] < least_count                  ? undetermined
                       : closed && rows[k] * room < least_count ? boundary
                                                                : estimated);
  }
  return statuses;
}

std::vector<EstimateStatus> statuses_of(const ParameterArray& array, const ArrayRules& rules,
                                        const Evidence& evidence) {
  std::vector<EstimateStatus> statuses = classify(array, rules, evidence);
  if (array.spec.domain == Domain::distribution)
    mark_unmoved(array, free_moves(array, rules, statuses), statuses);
  return statuses;
}

Directions free_directions(const ParameterArray& array, const ArrayRules& rules,
                           const Evidence& evidence) {
  Directions directions = {classify(array, rules, evidence), {}, {}};
  const std::vector<Move> moves = free_moves(array, rules, directions.statuses);
  check_count(moves.size(), array);
  if (array.spec.domain == Domain::distribution) mark_unmoved(array, moves, directions.statuses);
  const auto* linear = evidence.between.target<PredictorInformation>();
  directions.steps = linear != nullptr ? whiten_predictors(moves, *linear, array.size())
                                       : whiten(moves, evidence, array.size());
  if (directions.steps.empty()) std::ranges::replace(directions.statuses, estimated, undetermined);
  for (std::size_t k = 0; k < directions.steps.size(); ++k) {
    directions.pivots.push_back(moves[k][0].first);
  }
  return directions;
}

std::vector<double> ceilings(const ParameterArray& array, const ArrayRules& rules) {
  std::vector<double> all(array.size(), 1);
  for (std::size_t row = 0; row + 1 < array.offsets.size() && rules.constrained(); ++row) {
    double left = 1;
    std::map<std::size_t, double> copies;
    for (std::size_t k = array.offsets[row]; k < array.offsets[row + 1]; ++k) {
      if (rules.fixed(k)) left -= array.values[k];
      ++copies[rules.leader(k)];
    }
    for (const auto& [leader, count] : copies) all[leader] = std::min(all[leader], left / count);
  }
  for (std::size_t k = 0; k < array.size(); ++k) all[k] = all[rules.leader(k)];
  return all;
}

}  // namespace markovkit::detail
