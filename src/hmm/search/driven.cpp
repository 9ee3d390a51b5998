// Models that vary, and the fixed ones that stand in for them.

#include "hmm/search/driven.hpp"

#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/limits.hpp"
#include "hmm/typical.hpp"
#include "transition/logit.hpp"

namespace markovkit::detail {
namespace {

Constraints without_logits(Constraints constraints) {
  std::erase_if(constraints.fixed,
                [](const Fixed& fixed) { return fixed.name.find("logits") != std::string::npos; });
  std::erase_if(constraints.tied, [](const std::vector<std::string>& names) {
    return !names.empty() && names[0].find("logits") != std::string::npos;
  });
  return constraints;
}

Family regression_for(Family family) {
  if (family == Family::gaussian) return Family::gaussian_regression;
  if (family == Family::poisson) return Family::poisson_regression;
  return family == Family::bernoulli ? Family::logistic_regression : family;
}

/// Takes what its slopes add at the origin out of each predictor's intercept.
Array<double> level_at(Array<double> coefficients, std::span<const double> origin) {
  for (std::size_t first = 0; first < coefficients.size(); first += 1 + origin.size()) {
    coefficients[first] -=
        std::inner_product(origin.begin(), origin.end(), &coefficients[first + 1], 0.0);
  }
  return coefficients;
}

/// A slope that is fixed would otherwise start the search far from the data, where the inputs are
/// far from zero.
HMM levelled(const HMM& blank, const Sequences& data) {
  Transitions moves = blank.transitions();
  if (moves.varies())
    moves = Transitions::logit(level_at(moves.logits(), data.covariates().origin()), moves.mask());
  auto emission = blank.shared_emission();
  if (emission->regressor_count() > 0) {
    Parameters parameters = emission->parameters();
    for (auto& [name, values] : parameters) {
      if (name.ends_with("coefficients")) values = level_at(values, data.regressors().origin());
    }
    emission = emission->with_parameters(std::move(parameters));
  }
  return blank.with_parameters(blank.start(), std::move(moves), std::move(emission), blank.end());
}

}  // namespace

Transitions blank_logits(const Transitions& pattern, std::size_t covariates) {
  const auto states = static_cast<double>(pattern.states());
  const auto terms = static_cast<double>(1 + covariates);
  const double moves = static_cast<double>(pattern.edge_count()) / states;
  check_limit("the number of sums that training the logits takes",
              std::ceil(states * std::max(states, moves * moves * terms / 4) * terms),
              limit::logit_sums, "use fewer states or covariates, or allow fewer moves");
  return Transitions::logit(
      Array<double>::filled({pattern.states(), pattern.states(), 1 + covariates}, 0),
      pattern.mask());
}

Setup set_up_with_inputs(const Sequences& given, const HMMOptions& options,
                         const Supervisor& supervisor) {
  if (given.inputs().empty()) return set_up(given, options, supervisor);
  const Sequences data = centred(given);
  check_independent(data, InputKind::covariates);
  check_independent(data, InputKind::regressors);
  const Covariates& covariates = data.covariates();
  HMMOptions fixed = options;
  if (!data.regressors().empty() && options.emission && !options.emission->like)
    fixed.emission->family = regression_for(options.emission->family);
  if (!covariates.empty()) {
    fixed.constraints = without_logits(options.constraints);
    const auto* kind = std::get_if<TopologyKind>(&options.topology);
    if (!options.start && (kind == nullptr || *kind == TopologyKind::full))
      fixed.start = StartRule::estimated;
  }
  Setup setup = set_up(data, fixed, supervisor);
  HMM& blank = setup.blank;
  if (!data.regressors().empty() && blank.emission().regressor_count() == 0) {
    fail(
        "a {} emission takes no regressors; use gaussian-regression, poisson-regression or "
        "logistic-regression, or pass them as covariates to drive the transitions",
        to_string(blank.emission().family()));
  }
  if (!covariates.empty()) {
    for (const Fixed& held : options.constraints.fixed) {
      if (held.value.empty()) fail("{} is fixed without a value; give one", held.name);
    }
    blank =
        blank
            .with_parameters(blank.start(), blank_logits(blank.transitions(), covariates.columns()),
                             blank.shared_emission(), blank.end())
            .with_constraints(options.constraints);
    if (setup.identity == Identity::none && blank.rules_tell_states_apart())
      setup.identity = Identity::structure;
  }
  if (!options.constraints.fixed.empty()) blank = levelled(blank, data);
  Names names = blank.names();
  names.covariates.assign(covariates.names().begin(), covariates.names().end());
  names.regressors.assign(data.regressors().names().begin(), data.regressors().names().end());
  blank = blank.with_names(std::move(names));
  return setup;
}

HMM undriven(const HMM& blank) {
  if (!blank.transitions().varies()) return blank;
  const Transitions& moves = blank.transitions();
  return blank.with_names({})
      .with_constraints(without_logits(blank.constraints()))
      .with_parameters(blank.start(),
                       typical_matrix(blank_logits(moves, moves.covariate_count()), {}),
                       blank.shared_emission(), blank.end());
}

HMM driven(const HMM& model, const HMM& blank) {
  if (!blank.transitions().varies()) return model;
  return blank.with_parameters(model.start(), as_logits(model.transitions(), blank.transitions()),
                               model.shared_emission(), model.end());
}

HMM typical_model(const HMM& model, const Inputs& inputs) {
  const Covariates regressors = inputs.regressors.centred();
  const std::vector<double> zeros(model.emission().regressor_count());
  const auto emission =
      model.emission().at(regressors.columns() == zeros.size() ? regressors.origin() : zeros);
  return {model.start(), typical_matrix(model.transitions(), inputs.covariates),
          emission ? emission : model.shared_emission()};
}

}  // namespace markovkit::detail
