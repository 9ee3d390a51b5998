// The parametric bootstrap of a hidden Markov model.

#include "judge/bootstrap.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/inputs.hpp"
#include "core/interrupt.hpp"
#include "core/numbers.hpp"
#include "core/transform.hpp"
#include "hmm/exchangeable.hpp"
#include "hmm/parameters.hpp"
#include "hmm/replicas.hpp"
#include "hmm/standard_errors.hpp"
#include "hmm/typical.hpp"
#include "markovkit/emission/gaussian_mixture.hpp"
#include "markovkit/labels.hpp"
#include "numeric/assignment.hpp"
#include "parameters/directions.hpp"

namespace markovkit {
namespace detail {
namespace {

/// Replicates of up to this many rows x states x columns take little time and memory each.
constexpr std::size_t most_brief_cells = std::size_t{1} << 21U;

/// The same names, values and statuses as the standard errors have.
std::vector<Estimate> estimates_of(const HMM& model, const Statistics& statistics) {
  const Surface surface = {layout_of(model),
                           model.rules(),
                           evidence_of(model, statistics, model.rules()),
                           {},
                           {{}, derived_values(model)},
                           {}};
  std::vector<std::vector<EstimateStatus>> statuses;
  std::vector<Estimate> estimates;
  estimates.reserve(flat_size(surface.layout) + surface.centre.derived.size());
  for (const ParameterArray& array : surface.layout) {
    statuses.push_back(
        statuses_of(array, surface.rules[array.spec.name], surface.evidence[statuses.size()]));
    for (std::size_t k = 0; k < array.size(); ++k) {
      heed_interrupts_at(k);
      if (array.listed(k))
        estimates.push_back(
            {.name = array.name(k), .value = array.values[k], .status = statuses.back()[k]});
    }
  }
  const double* next = surface.centre.derived.data();
  for (const Derived& derived : derived_names(model, surface)) {
    const double value = *next++;
    const auto sources =
        std::span(statuses[derived.array]).subspan(derived.first, derived.last - derived.first);
    const bool moves = std::ranges::min(sources) == EstimateStatus::estimated;
    estimates.push_back({.name = derived.name,
                         .value = value,
                         .status = status_of(derived, value, sources, moves)});
  }
  return estimates;
}

/// Entry (i, j) is how unlike one state's component i of `reference` is its component j of `own`:
/// the symmetric divergence of their columns, and the difference of their weights.
Array<double> component_costs(const GaussianMixture& reference, const GaussianMixture& own,
                              std::size_t state) {
  const std::size_t count = own.components();
  const std::size_t columns = own.columns();
  const std::array variances = {reference.variances(), own.variances()};
  auto costs = Array<double>::uninitialized({count, count});
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < count; ++j) {
      double divergence = 0;
      for (std::size_t column = 0; column < columns; ++column) {
        const std::size_t a = (state * count + i) * columns + column;
        const std::size_t b = (state * count + j) * columns + column;
        const double square = std::pow(reference.means()[a] - own.means()[b], 2);
        divergence += (variances[0][a] + square) / variances[1][b] +
                      (variances[1][b] + square) / variances[0][a] - 2;
      }
      const double theirs = reference.weights()(state, i);
      const double ours = own.weights()(state, j);
      // A weight of zero stays zero, and so keeps its place.
      costs(i, j) = theirs == 0 && i != j ? 1e6
                                          : std::log1p(std::min(divergence / 2, 1e300)) +
                                                0.1 * std::abs(theirs - ours);
    }
  }
  return costs;
}

/// Renumbers the components of each state's mixture, if it has one, to match the reference's.
/// `prefix` starts the names of the emission's arrays.
void align_components(const Emission& reference, const Emission& emission,
                      const std::string& prefix, Layout& layout) {
  for (std::size_t k = 0; k < emission.parts().size(); ++k) {
    const EmissionPart& part = emission.parts()[k];
    align_components(reference.reader_of(k), *part.emission, part.column + '.', layout);
  }
  const auto* own = dynamic_cast<const GaussianMixture*>(&emission);
  for (std::size_t state = 0; own != nullptr && state < own->states(); ++state) {
    const std::vector<std::size_t> order = cheapest_assignment(
        component_costs(dynamic_cast<const GaussianMixture&>(reference), *own, state));
    for (const auto& [name, values] : own->parameters()) {
      if (name == "covariances" && own->covariance() == Covariance::tied) continue;
      const auto array = std::ranges::find(layout, prefix + name,
                                           [](const ParameterArray& a) { return a.spec.name; });
      const std::size_t size = values.row(state).size() / order.size();
      for (std::size_t k = 0; k < order.size(); ++k) {
        std::ranges::copy(values.row(state).subspan(order[k] * size, size),
                          &array->values[(state * order.size() + k) * size]);
      }
    }
  }
}

/// Whether a constraint or a prior bears on the emission, and so may tell its components apart.
bool has_emission_rules(const HMM& model) {
  return std::ranges::any_of(model.emission().arrays(), [&](const ArraySpec& array) {
    const ArrayRules& rules = model.rules()[array.name];
    return rules.constrained() || !rules.weights.empty();
  });
}

/// The replicate's estimates. It may have a stationary distribution where the model has none, or
/// lack the one that the model has; the durations come last either way.
std::vector<double> values_of(const HMM& replicate, const HMM& model, std::size_t count) {
  Layout layout = layout_of(replicate);
  const Layout original = layout_of(model);
  if (!has_emission_rules(model))
    align_components(model.emission(), replicate.emission(), "", layout);
  // An angle is taken on the side of the cut where the model's own lies.
  for (std::size_t array = 0; array < layout.size(); ++array) {
    for (std::size_t k = 0; k < layout[array].size() && layout[array].spec.periodic; ++k) {
      double& angle = layout[array].values[k];
      const double centre = original[array].values[k];
      angle = centre + std::remainder(angle - centre, 2 * std::numbers::pi);
    }
  }
  std::vector<double> values = flat_values(layout);
  const std::vector<double> derived = derived_values(replicate);
  const std::size_t shared = std::min(derived.size(), count - values.size());
  values.resize(count, missing);
  std::copy_n(derived.rbegin(), shared, values.rbegin());
  return values;
}

}  // namespace
}  // namespace detail

Bootstrap HMM::bootstrap(const Sequences& given, const BootstrapOptions& options) const {
  detail::require_transform(names().transform, given);
  const Sequences data =
      detail::centred(options.labels ? with_labels(given, *options.labels, names_->states) : given);
  std::vector<Estimate> estimates = detail::estimates_of(*this, expect(data, options.control));
  const std::size_t count = estimates.size();
  detail::check_bootstrap(options, count);
  const detail::Replicas replicas(*this, data);
  const bool exchangeable = detail::states_are_exchangeable(*this, data);
  const auto replicate = [&](Random& random, const Control& control,
                             const ProgressCallback& progress) {
    const detail::Replicas::Drawn drawn = replicas.draw(random);
    const Fit<HMM> trained = fit(drawn.data, {.max_iterations = options.max_iterations,
                                              .tolerance = options.tolerance,
                                              .progress = progress,
                                              .control = control});
    return detail::Replicate{
        detail::values_of(exchangeable ? trained.model.permuted(detail::order_like_at(
                                             trained.model, *this, data.inputs()))
                                       : trained.model,
                          *this, count),
        trained.converged, trained.degenerate, drawn.lacks_state};
  };
  const bool brief = data.rows() * states() * data.columns() <= detail::most_brief_cells;
  Bootstrap result = detail::run_bootstrap(std::move(estimates), replicate, brief, options);
  if (!end_.empty()) {
    result.warnings.emplace_back(
        "replicates keep the data's lengths, so the errors of end probabilities and durations "
        "leave out how lengths vary; the observed information includes that");
  }
  return result;
}

}  // namespace markovkit
