// The two halves of a Baum-Welch step.

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/fail.hpp"
#include "core/transform.hpp"
#include "hmm/device.hpp"
#include "hmm/independent_rows.hpp"
#include "hmm/inference.hpp"
#include "hmm/known_moves.hpp"
#include "hmm/parameters.hpp"
#include "hmm/pass.hpp"
#include "parameters/distributions.hpp"
#include "transition/edges.hpp"
#include "transition/estimate.hpp"
#include "transition/logit.hpp"

namespace markovkit {

using detail::fail;

namespace {

/// Hashes the parameters' bits, which saving and loading keep.
class Fingerprint {
 public:
  void add(std::span<const double> values) {
    for (const double value : values) {
      const std::uint64_t bits =
          std::bit_cast<std::uint64_t>(value) + ++count_ * 0x9E3779B97F4A7C15U;
      const std::uint64_t mixed = (bits ^ (bits >> 32U)) * 0xD6E8FEB86659FD93U;
      hash_ += mixed ^ (mixed >> 29U);
    }
  }
  std::uint64_t value() const { return hash_; }

 private:
  std::uint64_t count_ = 0;
  std::uint64_t hash_ = 0;
};

void add(std::vector<double>& total, const std::vector<double>& more) {
  if (total.size() != more.size())
    fail("these statistics differ in size, so they come from different models");
  std::ranges::transform(total, more, total.begin(), std::plus());
}

Array<double> estimate_end(const HMM& model, const Statistics& statistics) {
  Array<double> end = model.end();
  if (end.empty()) return end;
  std::vector<double> visits = detail::departures(model, statistics);
  add(visits, statistics.end);
  model.rules()["end"].set_ratios(statistics.end, std::move(visits), end);
  return end;
}

}  // namespace

std::vector<double> detail::departures(const HMM& model, const Statistics& statistics) {
  std::vector<double> all(model.states());
  for (std::size_t state = 0; state < all.size(); ++state) {
    const auto moves = row_of(model.transitions(), statistics.transitions, state);
    all[state] = std::reduce(moves.begin(), moves.end());
  }
  return all;
}

void detail::check_statistics(const HMM& model, const Statistics& statistics) {
  if (statistics.model != model.fingerprint() || statistics.start.size() != model.states() ||
      statistics.end.size() != model.states() ||
      statistics.transitions.size() != model.transitions().edge_count() ||
      statistics.logits.size() != logit_statistics_size(model.transitions()) ||
      statistics.emission.size() != model.emission().statistics_size()) {
    fail("these statistics come from another model; give them to the one whose expect made them");
  }
}

Statistics& Statistics::operator+=(const Statistics& other) {
  if (model != other.model)
    fail("these statistics come from different models, so they cannot be added");
  log_likelihood += other.log_likelihood;
  add(start, other.start);
  add(transitions, other.transitions);
  add(end, other.end);
  add(emission, other.emission);
  add(logits, other.logits);
  return *this;
}

std::uint64_t HMM::fingerprint() const {
  return chain_->fingerprint.get([&] {
    Fingerprint hash;
    hash.add(start_);
    hash.add(transitions_.kind() == Transitions::Kind::per_step
                 ? std::span<const double>(transitions_.matrices())
                 : detail::free_values(transitions_));
    hash.add(end_);
    for (const auto& parameter : emission_->parameters()) hash.add(parameter.second);
    return hash.value();
  });
}

Statistics detail::expect(const HMM& model, const Sequences& data, const Control& control,
                          Resident* resident) {
  const Placed placed(model.chain(), model.emission(), data, control);
  Statistics statistics;
  std::vector<double> log_likelihoods =
      KnownMoves::suit(model, data, control)
          ? run_rows(model, data, {.statistics = &statistics, .along_labels = true}, control)
          : placed.run({.two_sided = true, .statistics = &statistics}, resident);
  statistics.model = model.fingerprint();
  if (log_likelihoods.empty()) {
    if (statistics.log_likelihood > -infinity) return statistics;
    log_likelihoods = placed.run({}, resident);
  }
  // Training owes nothing to a sequence without weight, so it may well make that one impossible.
  for (std::size_t sequence = 0; sequence < data.weights().size(); ++sequence) {
    if (data.weights()[sequence] == 0) log_likelihoods[sequence] = 0;
  }
  require_possible(placed.job(), log_likelihoods);
  statistics.log_likelihood = weighted_total(data, log_likelihoods);
  return statistics;
}

Statistics HMM::expect(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  return detail::expect(*this, data, control, nullptr);
}

HMM HMM::maximize(const Statistics& statistics, std::vector<std::string>* warnings) const {
  Findings findings;
  HMM next = maximize(statistics, findings);
  if (warnings != nullptr) {
    std::ranges::move(to_warnings(findings, names_->states, names_->columns),
                      std::back_inserter(*warnings));
  }
  return next;
}

HMM HMM::maximize(const Statistics& statistics, Findings& findings) const {
  detail::check_statistics(*this, statistics);
  HMM next = *this;
  next.emission_ = emission_->maximize(statistics.emission, rules(), findings);
  const detail::ArrayRules& on_moves = rules()["transitions"];
  const auto moves = [&] {
    return with_prior_counts(on_moves, statistics.transitions, transitions_.probabilities());
  };
  if (transitions_.varies()) {
    next.transitions_ =
        estimate_logits(transitions_, statistics.logits, rules()["logits"], findings);
  } else if (start_rule_ == StartRule::stationary) {
    auto chain =
        estimate_stationary({transitions_, start_}, moves(), statistics.start, on_moves, findings);
    next.transitions_ = std::move(chain.transitions);
    next.start_ = std::move(chain.distribution);
  } else {
    next.transitions_ = estimate_transitions(transitions_, moves(), on_moves, findings);
  }
  if (start_rule_ == StartRule::estimated) {
    const detail::ArrayRules& on_start = rules()["start"];
    set_proportions(on_start, with_prior_counts(on_start, statistics.start, start_), next.start_);
  }
  next.end_ = estimate_end(*this, statistics);
  next.build_chain();
  return next;
}

}  // namespace markovkit
