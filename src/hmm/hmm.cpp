// Building and checking the model.

#include "markovkit/hmm.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/choices.hpp"
#include "core/fail.hpp"
#include "core/probabilities.hpp"
#include "transition/chain.hpp"

namespace markovkit {

using detail::fail;

namespace {

constexpr detail::Choices<StartRule, 3> start_rules = {"start",
                                                       {"estimated", "stationary", "fixed"}};

void check_per_state(std::string_view name, const Array<double>& values, std::size_t states) {
  if (values.shape() != Shape{states}) {
    fail("{} has the shape {}, but the transitions have {} states", name, to_string(values.shape()),
         states);
  }
}

void check_names(std::string_view what, const std::vector<std::string>& names, std::size_t count) {
  if (!names.empty() && names.size() != count)
    fail("there are {} {} names for {} {}s", names.size(), what, count, what);
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) fail("two {}s are named \"{}\"", what, name);
  }
}

Array<double> stationary_start(const Transitions& transitions) {
  if (transitions.varies())
    fail("the start cannot be stationary when the transitions vary; estimate it or give it");
  return transitions.stationary();
}

std::size_t count_positive(std::span<const double> values) {
  return static_cast<std::size_t>(
      std::ranges::count_if(values, [](double value) { return value > 0; }));
}

}  // namespace

std::string_view to_string(StartRule rule) {
  return start_rules.name(rule);
}
StartRule parse_start_rule(std::string_view name) {
  return start_rules.parse(name);
}

HMM::HMM(Array<double> start, Transitions transitions, std::shared_ptr<const Emission> emission)
    : start_(std::move(start)),
      transitions_(std::move(transitions)),
      emission_(std::move(emission)),
      names_(std::make_shared<const Names>()) {
  if (emission_ == nullptr) fail("the emission is missing");
  check_per_state("start", start_, states());
  detail::check_distributions("start", start_);
  if (emission_->states() != states()) {
    fail("the emission has {} states, but the transitions have {}", emission_->states(), states());
  }
  build_chain();
  if (!emission_->parts().empty()) names_ = with_names({}).names_;
}

void HMM::build_chain() {
  chain_ = std::make_shared<const detail::Chain>(start_, transitions_, end_);
}

HMM HMM::with_start(const Start& start) const {
  HMM model = *this;
  const auto* rule = std::get_if<StartRule>(&start);
  model.start_rule_ = rule != nullptr ? *rule : StartRule::fixed;
  if (rule == nullptr) {
    model.start_ = std::get<std::vector<double>>(start);
    check_per_state("start", model.start_, states());
    detail::check_distributions("start", model.start_);
    model.build_chain();
  } else if (*rule == StartRule::stationary) {
    Array<double> stationary = stationary_start(transitions_);
    const auto same = [](double a, double b) { return std::abs(a - b) <= 1e-12 * b; };
    if (!std::ranges::equal(start_, stationary, same)) {
      model.start_ = std::move(stationary);
      model.build_chain();
    }
  }
  return model.with_constraints(constraints());
}

HMM HMM::with_names(Names names) const {
  check_names("state", names.states, states());
  if (names.columns.empty()) {
    for (const EmissionPart& part : emission_->parts()) names.columns.push_back(part.column);
  }
  check_names("column", names.columns, emission_->columns());
  check_names("covariate", names.covariates, transitions_.covariate_count());
  check_names("regressor", names.regressors, emission_->regressor_count());
  HMM model = *this;
  model.names_ = std::make_shared<const Names>(std::move(names));
  return model;
}

HMM HMM::with_end(Array<double> end) const {
  if (!end.empty()) {
    check_per_state("end", end, states());
    detail::check_entries(
        "end", end, [](double p) { return p >= 0 && p <= 1; },
        "a probability lies between 0 and 1");
    if (count_positive(end) == 0) fail("every end probability is zero, so no sequence could stop");
  }
  HMM model = *this;
  model.end_ = std::move(end);
  model.build_chain();
  return model.with_constraints(constraints());
}

HMM HMM::with_parameters(Array<double> start, Transitions transitions,
                         std::shared_ptr<const Emission> emission, Array<double> end) const {
  if (start_rule_ == StartRule::stationary) start = stationary_start(transitions);
  HMM parts(std::move(start), std::move(transitions), std::move(emission));
  if (!end.empty()) parts = parts.with_end(std::move(end));
  if (parts.states() != states() || parts.emission_->columns() != emission_->columns())
    fail("the new parameters are for a model of another shape");
  HMM model = *this;
  model.start_ = std::move(parts.start_);
  model.transitions_ = std::move(parts.transitions_);
  model.end_ = std::move(parts.end_);
  model.emission_ = std::move(parts.emission_);
  model.chain_ = std::move(parts.chain_);
  return model.with_constraints(constraints());
}

}  // namespace markovkit
