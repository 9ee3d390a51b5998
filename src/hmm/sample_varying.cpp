// Sampling a model that differs from step to step.

#include "hmm/sample_varying.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/limits.hpp"
#include "core/probabilities.hpp"
#include "core/workers.hpp"
#include "judge/forecast.hpp"
#include "transition/edges.hpp"
#include "transition/logit.hpp"

namespace markovkit {
namespace detail {

std::size_t draw_move(const Transitions& transitions, std::size_t from, std::size_t step,
                      std::span<const double> covariates, std::vector<double>& scratch,
                      Random& random) {
  const auto all = transitions.targets();
  const auto targets = row_of(transitions, all, from);
  scratch.resize(targets.size());
  log_moves_from(transitions, from, step, covariates, scratch);
  double left = uniform(random);
  std::size_t drawn = 0;
  for (std::size_t k = 0; k < scratch.size() && left >= 0; ++k) {
    if (std::isfinite(scratch[k])) drawn = k;
    left -= std::exp(scratch[k]);
  }
  return targets[drawn];
}

namespace {

constexpr std::size_t rows_between_polls = 65536;

void check_given(const Covariates& given, InputKind kind, std::size_t needed, std::size_t length) {
  check_input_count(given, kind, needed);
  if (given.empty()) return;
  if (given.rows() != length) {
    fail("the sample has {} steps, but there are {} rows of {}", length, given.rows(),
         kind == InputKind::covariates ? "covariates" : "regressors");
  }
  for (std::size_t row = kind == InputKind::covariates ? 1 : 0; row < length; ++row)
    check_input_row(given, kind, row, [&] { return fmt::format("step {}", row); });
}

}  // namespace

void check_sample(const Inputs& inputs, std::size_t length, std::size_t covariates,
                  std::size_t regressors) {
  check_count_limit("the length of a sample", length, limit::sample_length);
  check_given(inputs.covariates, InputKind::covariates, covariates, length);
  check_given(inputs.regressors, InputKind::regressors, regressors, length);
}

}  // namespace detail

Draw HMM::sample(const Inputs& inputs, std::size_t length, std::optional<std::uint64_t> seed,
                 const Control& control) const {
  detail::check_sample(inputs, length, transitions_.covariate_count(),
                       emission_->regressor_count());
  if (!varies()) return sample(length, seed, control);

  Random random(detail::seed_or_fresh(seed));
  detail::Workers workers(control, length);
  std::vector<std::int32_t> states = {
      static_cast<std::int32_t>(detail::IndexSampler(start_).draw(0, random))};
  std::vector<double> scratch;
  for (std::size_t step = 1; step < length; ++step) {
    if (!end_.empty() && detail::uniform(random) < end_[states.back()]) break;
    states.push_back(static_cast<std::int32_t>(
        detail::draw_move(transitions_, states.back(), inputs.first_step + step,
                          inputs.covariates.row(step), scratch, random)));
    if (step % detail::rows_between_polls == 0) workers.advance(detail::rows_between_polls);
  }
  const std::size_t columns = emission_->columns();
  auto observations = Array<double>::uninitialized(columns == 1 ? Shape{states.size()}
                                                                : Shape{states.size(), columns});
  emission_->sample_given(states, inputs.regressors.data(), random, observations.data());
  return {std::move(observations), states};
}

}  // namespace markovkit
