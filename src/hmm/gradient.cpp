// Fisher's identity: the log-likelihood has the gradient of the expected complete-data one.

#include "core/limits.hpp"
#include "hmm/parameters.hpp"
#include "parameters/distributions.hpp"
#include "transition/edges.hpp"
#include "transition/estimate.hpp"
#include "transition/logit.hpp"

namespace markovkit {

namespace detail {
namespace {

std::vector<double> move_counts(const HMM& model, const Statistics& statistics,
                                const Rules& rules) {
  return with_prior_counts(rules["transitions"], statistics.transitions,
                           model.transitions().probabilities());
}

std::vector<double> transition_gradient(const HMM& model, const Statistics& statistics,
                                        const Rules& rules) {
  const auto probabilities = model.transitions().probabilities();
  auto gradient = proportion_gradient(move_counts(model, statistics, rules), probabilities);
  if (model.start_rule() != StartRule::stationary) return gradient;
  check_limit("the number of states for a stationary start's gradient", model.states(),
              limit::dense_states, "use another start");
  const auto sensitivity =
      stationary_sensitivity({model.transitions(), model.start()}, statistics.start);
  for_each_edge(model.transitions(), [&](std::size_t from, std::size_t to, std::size_t edge) {
    if (probabilities[edge] > 0) gradient[edge] += model.start()[from] * sensitivity[to];
  });
  return gradient;
}

/// Nothing unless the model has logits to estimate.
std::optional<Predictors> free_logits(const HMM& model, const Statistics& statistics,
                                      const Rules& rules) {
  if (!model.transitions().varies() || free_values(model.transitions()).empty()) return {};
  return logit_predictors(model.transitions(), statistics.logits, rules["logits"]);
}

bool is_uncertain(double probability) {
  return probability > 0 && probability < 1;
}

}  // namespace

PerEntry gradient_of(const HMM& model, const Statistics& statistics, const Rules& rules) {
  check_statistics(model, statistics);
  PerEntry all = model.emission().gradient(statistics.emission, rules);
  if (!model.transitions().varies()) all.push_back(transition_gradient(model, statistics, rules));
  if (const auto logits = free_logits(model, statistics, rules)) all.push_back(logits->gradient());
  if (model.start_rule() == StartRule::estimated) {
    all.push_back(proportion_gradient(
        with_prior_counts(rules["start"], statistics.start, model.start()), model.start()));
  }
  if (model.end().empty()) return all;
  std::vector<double>& slopes = all.emplace_back(departures(model, statistics));
  for (std::size_t state = 0; state < slopes.size(); ++state) {
    const double end = model.end()[state];
    slopes[state] = is_uncertain(end) ? statistics.end[state] / end - slopes[state] / (1 - end) : 0;
  }
  return all;
}

std::vector<Evidence> evidence_of(const HMM& model, const Statistics& statistics,
                                  const Rules& rules) {
  std::vector<Evidence> all = model.emission().evidence(statistics.emission, rules);
  if (const auto logits = free_logits(model, statistics, rules)) all.push_back(logits->evidence());
  if (!model.transitions().varies()) {
    all.push_back(proportion_evidence(move_counts(model, statistics, rules),
                                      model.transitions().offsets(),
                                      model.transitions().probabilities()));
  }
  if (model.start_rule() == StartRule::estimated) {
    all.push_back(proportion_evidence(
        with_prior_counts(rules["start"], statistics.start, model.start()), model.start()));
  }
  if (model.end().empty()) return all;
  Evidence& ends = all.emplace_back(Evidence{departures(model, statistics)});
  for (std::size_t state = 0; state < model.states(); ++state) {
    const double end = model.end()[state];
    ends.rows[state] += statistics.end[state];
    ends.information.push_back(is_uncertain(end) ? ends.rows[state] / (end * (1 - end)) : 0);
  }
  return all;
}

}  // namespace detail

std::vector<double> HMM::gradient(const Statistics& statistics) const {
  return flat_gradient(detail::layout_of(*this), detail::gradient_of(*this, statistics, {}));
}

std::vector<double> HMM::gradient(const Sequences& data, const Control& control) const {
  return gradient(expect(data, control));
}

}  // namespace markovkit
