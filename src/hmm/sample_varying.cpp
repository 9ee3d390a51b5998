// Drawing the states of a model that differs from step to step.

#include "hmm/sample_varying.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/limits.hpp"
#include "core/probabilities.hpp"
#include "core/workers.hpp"
#include "transition/edges.hpp"
#include "transition/logit.hpp"

namespace markovkit::detail {

std::size_t draw_from_logs(std::span<const double> logs, Random& random) {
  double left = uniform(random);
  std::size_t drawn = 0;
  for (std::size_t k = 0; k < logs.size() && left >= 0; ++k) {
    if (std::isfinite(logs[k])) drawn = k;
    left -= std::exp(logs[k]);
  }
  return drawn;
}

std::size_t draw_move(const Transitions& transitions, std::size_t from, std::size_t step,
                      std::span<const double> covariates, std::vector<double>& scratch,
                      Random& random) {
  const auto all = transitions.targets();
  const auto targets = row_of(transitions, all, from);
  scratch.resize(targets.size());
  log_moves_from(transitions, from, step, covariates, scratch);
  return targets[draw_from_logs(scratch, random)];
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

Array<std::int32_t> walk_varying(const HMM& model, const Inputs& inputs, std::size_t length,
                                 Random& random, Workers& workers) {
  std::vector<std::int32_t> states = {
      static_cast<std::int32_t>(IndexSampler(model.start()).draw(0, random))};
  std::vector<double> scratch;
  for (std::size_t step = 1; step < length; ++step) {
    if (!model.end().empty() && uniform(random) < model.end()[states.back()]) break;
    states.push_back(static_cast<std::int32_t>(
        draw_move(model.transitions(), states.back(), inputs.first_step + step,
                  inputs.covariates.row(step), scratch, random)));
    if (step % rows_between_polls == 0) workers.advance(rows_between_polls);
  }
  return states;
}

}  // namespace markovkit::detail
