#include "hmm/search/draft.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/probabilities.hpp"
#include "emission/states.hpp"
#include "hmm/blocks.hpp"
#include "markovkit/emission/gaussian_mixture.hpp"
#include "transition/edges.hpp"

namespace markovkit::detail {
namespace {

/// The further M-steps of an emission that only steps towards its maximum.
constexpr std::size_t refinements = 4;

std::vector<double> emission_statistics(const Emission& emission, const Sequences& data,
                                        const Draft& draft, const Supervisor& supervisor) {
  const std::size_t components = components_of(emission);
  std::vector<double> blurs(emission.states() * components);
  for (const std::int32_t unit : draft.units) {
    if (unit >= 0) blurs[unit] += draft.blur;
  }
  for (double& blur : blurs) blur = std::max(blur, 0.25) / static_cast<double>(data.rows());

  std::vector<double> statistics(emission.statistics_size());
  for_each_block(emission, data, [&](const ScoredBlock& scored) {
    supervisor.check();
    // A mixture multiplies its notes, which are its components' shares, by the states' weights.
    const kernels::Lines states = scored.log_densities;
    const bool mixed = components > 1;
    const kernels::Lines units = mixed ? states.like(scored.block.notes, blurs.size()) : states;
    for (std::size_t state = 0; state < states.count; ++state)
      std::fill_n(states[state], states.rows, mixed ? 1 : 0);
    for (std::size_t unit = 0; unit < units.count; ++unit)
      std::fill(units[unit] + scored.count, units[unit] + units.rows, 0);
    for_each_share(data, scored, [&](std::size_t sequence, std::size_t begin, std::size_t end) {
      const double weight = weight_of(data, sequence);
      for (std::size_t unit = 0; unit < units.count; ++unit)
        std::fill(units[unit] + begin, units[unit] + end, weight * blurs[unit]);
      for (std::size_t k = begin; k < end; ++k) {
        if (const std::int32_t unit = draft.units[scored.first + k]; unit >= 0)
          units[unit][k] += weight;
      }
    });
    emission.accumulate(scored.block, states.data, statistics);
  });
  // A symbol that these rows lack must not become impossible.
  for_each_tally(emission, statistics, [](const Emission& /*part*/, std::span<double> counts) {
    const double least =
        1e-9 * std::reduce(counts.begin(), counts.end()) / static_cast<double>(counts.size());
    for (double& count : counts) count = std::max(count, least);
  });
  return statistics;
}

void count_moves(const HMM& blank, const Sequences& data, const Draft& draft,
                 Statistics& statistics) {
  const Transitions& pattern = blank.transitions();
  const auto components = static_cast<std::int32_t>(components_of(blank.emission()));
  const bool full = pattern.edge_count() == blank.states() * blank.states();
  const auto all_targets = pattern.targets();
  for_each_guess(data, draft.units, [&](std::size_t sequence, std::size_t row, std::size_t) {
    const std::size_t from = draft.units[row] / components;
    const double weight = weight_of(data, sequence);
    if (row == data.offset(sequence)) statistics.start[from] += weight;
    if (row + 1 == data.offset(sequence + 1)) {
      statistics.end[from] += weight;
    } else if (draft.units[row + 1] >= 0) {
      const auto to = static_cast<std::uint32_t>(draft.units[row + 1] / components);
      const auto targets = row_of(pattern, all_targets, from);
      const std::size_t at = full ? to : std::ranges::lower_bound(targets, to) - targets.begin();
      if (at < targets.size() && targets[at] == to)
        statistics.transitions[pattern.offsets()[from] + at] += weight;
    }
  });
}

/// Applies the draft's style, and gives some weight to whatever `blank` allows.
void soften_moves(const HMM& blank, const Draft& draft, double row_weight, Random& random,
                  Statistics& statistics) {
  const Transitions& pattern = blank.transitions();
  const double stickiness = log_uniform(2, 30, random);
  const double sharpness = log_uniform(1, 4, random);
  const double sequences = std::reduce(statistics.start.begin(), statistics.start.end());
  for (std::size_t from = 0; from < blank.states(); ++from) {
    const auto counts = row_of(pattern, statistics.transitions, from);
    const double total = std::reduce(counts.begin(), counts.end());
    const double extra =
        (row_weight + (draft.blur + 0.002) * total) / static_cast<double>(counts.size());
    for (std::size_t k = 0, edge = pattern.offsets()[from]; k < counts.size(); ++k, ++edge) {
      if (draft.moves == Draft::Moves::drawn)
        counts[k] = total * std::pow(-std::log1p(-uniform(random)), sharpness);
      if (draft.moves == Draft::Moves::sticky && pattern.targets()[edge] == from)
        counts[k] += stickiness * total;
      counts[k] = pattern.probabilities()[edge] > 0 ? counts[k] + extra : 0;
    }
    const double spread = (4 * row_weight + 0.1 * sequences) * blank.start()[from];
    statistics.start[from] = spread > 0 ? statistics.start[from] + spread : 0;
    statistics.end[from] += 0.1 * row_weight;
  }
}

}  // namespace

std::size_t components_of(const Emission& emission) {
  const auto* mixture = dynamic_cast<const GaussianMixture*>(&emission);
  return mixture != nullptr ? mixture->components() : 1;
}

HMM estimate(const HMM& blank, const Sequences& data, const Draft& draft, Random& random,
             const Supervisor& supervisor) {
  Statistics statistics = {
      .model = blank.fingerprint(),
      .start = std::vector<double>(blank.states()),
      .transitions = std::vector<double>(blank.transitions().edge_count()),
      .end = std::vector<double>(blank.states()),
      .emission = emission_statistics(blank.emission(), data, draft, supervisor)};
  count_moves(blank, data, draft, statistics);
  const auto weights = data.weights();
  const double row_weight = weights.empty() ? 1
                                            : std::reduce(weights.begin(), weights.end()) /
                                                  static_cast<double>(data.size());
  soften_moves(blank, draft, row_weight, random, statistics);
  HMM model = blank.maximize(statistics);
  for (std::size_t round = 0; round < refinements && !blank.emission().maximizes_exactly();
       ++round) {
    statistics.model = model.fingerprint();
    statistics.emission = emission_statistics(model.emission(), data, draft, supervisor);
    model = model.maximize(statistics);
  }
  return model;
}

}  // namespace markovkit::detail
