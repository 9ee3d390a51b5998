#include "transition/analysis/solver.hpp"

#include "core/fail.hpp"
#include "transition/analysis/dense.hpp"
#include "transition/analysis/iteration.hpp"

namespace markovkit::detail {
namespace {

/// Whether the chain is small, or banded but for state 0, so that elimination is sure to be cheap.
bool narrow(const Rates& rates) {
  std::size_t band = 0;
  for (State from = 1; from < rates.size(); ++from) {
    rates.for_each(from, [&](State to, double) {
      if (to > 0) band = std::max<std::size_t>(band, std::max(from, to) - std::min(from, to));
    });
  }
  return band * band <= (200'000'000 + 30 * rates.edge_count()) / rates.size();
}

[[noreturn]] void give_up(std::size_t states) {
  fail("these {} states are too many to eliminate, and mix too slowly for iteration to settle",
       states);
}

/// The same chain with moves from state 0 to all the others.
Rates restarted(const Rates& rates) {
  Rates result;
  for (State to = 1; to < rates.size(); ++to) result.add(to, 1 / static_cast<double>(rates.size()));
  result.end_row();
  for (State from = 1; from < rates.size(); ++from) {
    rates.for_each(from, [&](State to, double value) { result.add(to, value); });
    result.end_row();
  }
  return result;
}

}  // namespace

std::vector<Wide> stationary_masses(const Rates& rates, Workers& workers) {
  if (rates.size() == 1) return {1};
  if (suits_dense(rates.size(), rates.edge_count())) {
    auto matrix = Array<double>::filled({rates.size(), rates.size()}, 0);
    for (std::size_t from = 0; from < rates.size(); ++from)
      rates.for_each(from, [&](State to, double value) { matrix(from, to) = value; });
    if (auto masses = dense_masses(std::move(matrix), &workers)) return *std::move(masses);
  }
  if (!narrow(rates)) {
    if (auto masses = relax(rates, workers)) return *std::move(masses);
  }
  for (const Patience patience : {Patience::usual, Patience::utmost}) {
    const Elimination elimination(rates, workers, patience);
    const auto core =
        elimination.complete() ? std::vector<Wide>{1} : aggregate(elimination.core(), workers);
    if (core) return elimination.masses(*core);
  }
  give_up(rates.size());
}

Drain::Drain(const Rates& rates, Workers& workers) : workers_(workers) {
  const auto adopt = [&](const Rates& core, const auto& iterate) {
    restarted_ = restarted(core);
    auto visits = iterate(restarted_, workers);
    if (!visits) return false;
    visits_ = *std::move(visits);
    return true;
  };
  // Elimination goes first for larger chains than elsewhere, since it serves any number of rewards.
  if (rates.size() > 3000 && !narrow(rates) && adopt(rates, relax)) return;
  for (const Patience patience : {Patience::usual, Patience::utmost}) {
    elimination_.emplace(rates, workers, rates.size() > 3000 ? patience : Patience::utmost);
    if (elimination_->complete() || adopt(elimination_->core(), aggregate)) return;
  }
  give_up(rates.size());
}

std::vector<Wide> Drain::totals(std::vector<Wide> rewards) const {
  if (!elimination_) return totals_of_core(rewards);
  const std::vector<Wide> of_core = elimination_->pass_on(rewards);
  elimination_->substitute(direct() ? of_core : totals_of_core(of_core), rewards);
  return rewards;
}

/// With v the visits, the products v_i x_i are stationary for the restarted chain run backwards in
/// time, if its restarts go to state i at the rate v_i reward_i. So the iterations for stationary
/// masses serve here too, and are not slowed by a drain that takes long to reach.
std::vector<Wide> Drain::totals_of_core(const std::vector<Wide>& rewards) const {
  std::vector<Wide> result(rewards.size());
  for (State i = 1; i < rewards.size(); ++i) result[i] = visits_[i] * rewards[i];
  const Wide scale = total(result);
  if (!scale.positive()) return result;
  Rates backwards;
  const auto add = [&](State to, Wide rate) {
    if (rate.positive()) backwards.add(to, std::max(rate.value(), 1e-300));
  };
  for (State to = 1; to < rewards.size(); ++to) add(to, result[to] / scale);
  backwards.end_row();
  const Rates incoming = restarted_.transposed();
  for (State from = 1; from < rewards.size(); ++from) {
    incoming.for_each(from,
                      [&](State to, double rate) { add(to, visits_[to] * rate / visits_[from]); });
    backwards.end_row();
  }
  const std::vector<State> rewarded = backwards.reachable({0});
  const std::vector<Wide> masses = stationary_masses(backwards.renumbered(rewarded), workers_);
  for (std::size_t i = 1; i < rewarded.size(); ++i) {
    result[rewarded[i]] = masses[i] / masses[0] * scale / visits_[rewarded[i]];
  }
  return result;
}

Rates drain_of(const Transitions& transitions, std::span<const State> states) {
  std::vector<State> place(transitions.states());
  for (State index = 0; index < states.size(); ++index) place[states[index]] = index + 1;
  const Rates moves = rates_among(transitions, states, place);
  Rates result;
  result.end_row();
  for (std::size_t from = 0; from < moves.size(); ++from) {
    double leaving = 0;
    moves.for_each(from, [&](State to, double value) {
      to == 0 ? void(leaving += value) : result.add(to, value);
    });
    if (leaving > 0) result.add(0, leaving);
    result.end_row();
  }
  return result;
}

}  // namespace markovkit::detail
