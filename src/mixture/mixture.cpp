#include "markovkit/mixture.hpp"

#include "core/choices.hpp"
#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "core/transform.hpp"
#include "hmm/independent_rows.hpp"
#include "hmm/inference.hpp"
#include "hmm/standard_errors.hpp"
#include "hmm/training.hpp"
#include "judge/checks.hpp"
#include "judge/forecast.hpp"
#include "judge/residuals.hpp"
#include "mixture/terms.hpp"

namespace markovkit {
namespace {

using detail::fail;
using detail::in_mixture_terms;
using detail::Rows;

HMM parts_of(Array<double> weights, std::shared_ptr<const Emission> emission) {
  if (emission == nullptr) fail("the emission is missing");
  if (weights.shape() != Shape{emission->states()}) {
    fail("weights has the shape {}, but the emission has {} components", to_string(weights.shape()),
         emission->states());
  }
  detail::check_distributions("weights", weights);
  return {weights, detail::staying(weights.size()), std::move(emission)};
}

std::vector<double> run(const Mixture& model, const Sequences& data, const detail::RowGoal& goal,
                        const Control& control) {
  return in_mixture_terms([&] { return run_rows(model.parts(), data, goal, control); });
}

/// The parts' errors without those of their transitions, which never change.
StandardErrors without_transitions(const StandardErrors& all, std::string_view weights) {
  StandardErrors errors = {all.level, {}, {}, {}};
  std::vector<double> factor;
  for (std::size_t k = 0; k < all.estimates.size(); ++k) {
    Estimate estimate = all.estimates[k];
    if (estimate.name.starts_with("transitions[")) continue;
    if (estimate.name.starts_with("start[")) estimate.name.replace(0, 5, weights);
    errors.estimates.push_back(std::move(estimate));
    factor.insert(factor.end(), all.factor.row(k).begin(), all.factor.row(k).end());
  }
  errors.factor = Array<double>::from({errors.estimates.size(), all.factor.shape()[1]}, factor);
  for (const std::string& warning : all.warnings)
    errors.warnings.push_back(detail::reworded(warning));
  return errors;
}

}  // namespace

Method parse_mixture_method(std::string_view name) {
  return detail::Choices<Method, 3>{"method", {"auto", "em", "viterbi"}}.parse(name);
}

Mixture::Mixture(const Array<double>& weights, std::shared_ptr<const Emission> emission)
    : parts_(parts_of(weights, std::move(emission))) {}

Mixture Mixture::with_names(Names names) const {
  return of_parts(in_mixture_terms([&] { return parts_.with_names(std::move(names)); }));
}

Mixture Mixture::with_constraints(Constraints constraints) const {
  constraints = detail::for_parts(std::move(constraints), detail::weights_name(emission()));
  return of_parts(in_mixture_terms([&] { return parts_.with_constraints(constraints); }));
}

Mixture Mixture::with_priors(Priors priors) const {
  priors = detail::for_parts(std::move(priors), detail::weights_name(emission()));
  return of_parts(in_mixture_terms([&] { return parts_.with_priors(priors); }));
}

Mixture Mixture::permuted(std::span<const std::size_t> order) const {
  return of_parts(in_mixture_terms([&] { return parts_.permuted(order); }));
}

Mixture Mixture::aligned(const Mixture& reference) const {
  return permuted(in_mixture_terms([&] { return to_hmm().order_like(reference.to_hmm()); }));
}

double Mixture::log_likelihood(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  return in_mixture_terms(
      [&] { return detail::log_likelihood(parts_, data, Rows::independent, control); });
}

std::vector<double> Mixture::log_likelihoods(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  return run(*this, data, {}, control);
}

Array<double> Mixture::log_densities(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  auto densities = Array<double>::uninitialized({data.rows()});
  run(*this, data, {.log_densities = densities.data()}, control);
  return densities;
}

Array<double> Mixture::responsibilities(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  auto posteriors = Array<double>::uninitialized({data.rows(), components()});
  run(*this, data, {.posteriors = posteriors.data()}, control);
  return posteriors;
}

Path Mixture::viterbi(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  return in_mixture_terms(
      [&] { return detail::viterbi(parts_, data, Rows::independent, control); });
}

Draw Mixture::sample(std::size_t length, std::optional<std::uint64_t> seed,
                     const Control& control) const {
  return sample(Inputs{}, length, seed, control);
}

Draw Mixture::sample(const Inputs& inputs, std::size_t length, std::optional<std::uint64_t> seed,
                     const Control& control) const {
  return detail::sample(parts_, inputs, length, seed, Rows::independent, control);
}

Forecast Mixture::forecast(const Sequences& data, std::size_t steps, const Control& control) const {
  return forecast(data, {.steps = steps, .control = control});
}

Forecast Mixture::forecast(const Sequences& data, const ForecastOptions& options) const {
  log_likelihood(data, options.control);  // Refuses data that do not suit the emission.
  return detail::forecast_rows(parts_, data.size(), options);
}

Array<double> Mixture::impute(const Sequences& data, const Control& control) const {
  return detail::expect_gaps(parts_, data, responsibilities(data, control), control);
}

Array<double> Mixture::sample_missing(const Sequences& data, std::optional<std::uint64_t> seed,
                                      const Control& control) const {
  const detail::IndexSampler shares(responsibilities(data, control));
  Random random(detail::seed_or_fresh(seed));
  std::vector<std::int32_t> drawn(data.rows());
  for (std::size_t row = 0; row < drawn.size(); ++row)
    drawn[row] = static_cast<std::int32_t>(shares.draw(row, random));
  return detail::draw_gaps(parts_, data, drawn, random, control);
}

Residuals Mixture::residuals(const Sequences& data, const ResidualOptions& options) const {
  // The HMM knows what to make of labels, and how to refuse.
  if (!data.labels().empty() || !emission().symbols().empty() ||
      log_likelihood(data.with_weights({}), options.control) == -detail::infinity)
    return to_hmm().residuals(data, options);
  detail::check_lags(options.lags);
  const auto& columns = names().columns;
  return detail::residuals_of(
      emission(), data,
      {detail::values_of_rows(data), Array<double>::from({1, components()}, weights())},
      columns.empty() ? data.column_names() : std::span(columns), options);
}

StandardErrors Mixture::standard_errors(const Sequences& data,
                                        const StandardErrorOptions& options) const {
  detail::require_transform(names().transform, data);
  return without_transitions(
      in_mixture_terms(
          [&] { return detail::standard_errors(parts_, data, options, Rows::independent); }),
      detail::weights_name(emission()));
}

Fit<Mixture> Mixture::fit(const Sequences& data, const TrainOptions& options) const {
  detail::require_transform(names().transform, data);
  if (options.start) fail("a mixture has no start; to hold its weights, fix them");
  TrainOptions training = options;
  const std::string_view name = detail::weights_name(emission());
  if (options.constraints) training.constraints = detail::for_parts(*options.constraints, name);
  if (options.priors) training.priors = detail::for_parts(*options.priors, name);
  return detail::as_mixture_fit(
      in_mixture_terms([&] { return train_from(parts_, data, training, Rows::independent); }));
}

}  // namespace markovkit
