// Absorption and first-passage times.

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "markovkit/analysis.hpp"
#include "transition/analysis/classes.hpp"
#include "transition/analysis/dense.hpp"
#include "transition/analysis/solver.hpp"
#include "transition/edges.hpp"

namespace markovkit {

using detail::Drain;
using detail::fail;
using detail::State;
using detail::Wide;

namespace {

/// Each row of `rewards` is a transient state's. They become the totals until absorption.
void total_until_absorbed(const Transitions& transitions, std::span<const State> transient,
                          Array<double>& rewards, detail::Workers& workers) {
  if (auto totals = detail::dense_totals(transitions, transient, rewards, workers)) {
    rewards = *std::move(totals);
    return;
  }
  const Drain drain(detail::drain_of(transitions, transient), workers);
  for (std::size_t column = 0; column < rewards.shape()[1]; ++column) {
    std::vector<Wide> own = {0};
    for (std::size_t i = 0; i < transient.size(); ++i) own.emplace_back(rewards(i, column));
    own = drain.totals(std::move(own));
    for (std::size_t i = 0; i < transient.size(); ++i) rewards(i, column) = own[i + 1].value();
    workers.advance(0);
  }
}

/// The states other than the targets from which the chain is sure to reach one.
std::vector<State> sure_to_reach(const Transitions& transitions,
                                 const std::vector<State>& targets) {
  detail::Rates backwards = detail::rates_of(transitions).transposed();
  std::vector<bool> chosen(transitions.states());
  for (const State state : backwards.reachable(targets)) chosen[state] = true;
  std::vector<State> lost;
  for (State state = 0; state < chosen.size(); ++state) {
    if (!chosen[state]) lost.push_back(state);
  }
  for (const State target : targets) chosen[target] = false;
  for (std::size_t next = 0; next < lost.size(); ++next) {
    backwards.for_each(lost[next], [&](State from, double) {
      if (chosen[from]) lost.push_back(from);
      chosen[from] = false;
    });
  }
  std::vector<State> sure;
  for (State state = 0; state < chosen.size(); ++state) {
    if (chosen[state]) sure.push_back(state);
  }
  return sure;
}

/// Passage times among all the states of `chain`, N x (N + 1), whose last column is the time that a
/// move out of each state takes. The targets are halved: the other half is eliminated, the times
/// within the kept half found likewise, and the rest substituted. That is O(N^3) and, unlike the
/// fundamental matrix, never subtracts.
Array<double> all_passage_times(const Array<double>& chain, detail::Workers& workers) {
  const std::size_t size = chain.shape()[0];
  auto times = Array<double>::filled({size, size}, 0);
  if (size == 2) {
    times(0, 1) = chain(0, 2) / chain(0, 1);
    times(1, 0) = chain(1, 2) / chain(1, 0);
  }
  if (size <= 2) return times;
  for (const auto& [first, kept] :
       {std::pair(std::size_t{0}, size / 2), {size / 2, size - size / 2}}) {
    std::vector<std::size_t> state(size);
    for (std::size_t i = 0; i < size; ++i) state[i] = (first + i) % size;
    auto matrix = Array<double>::uninitialized({size, size + 1});
    for (std::size_t i = 0; i < size; ++i) {
      const auto row = chain.row(state[i]);
      std::ranges::rotate_copy(row.first(size), row.begin() + first, &matrix(i, 0));
      matrix(i, size) = row[size];
    }
    detail::eliminate_dense(matrix, size, size + 1, kept, &workers);
    auto smaller = Array<double>::uninitialized({kept, kept + 1});
    for (std::size_t i = 0; i < kept; ++i) {
      *std::copy_n(&matrix(i, 0), kept, &smaller(i, 0)) = matrix(i, size);
    }
    const Array<double> within = all_passage_times(smaller, workers);
    auto own = Array<double>::uninitialized({size, kept});
    std::ranges::copy(within, own.begin());
    for (std::size_t i = kept; i < size; ++i) std::ranges::fill(own.row(i), matrix(i, size));
    detail::substitute_dense({matrix.data(), size + 1}, size, kept, {own.data(), kept}, kept,
                             workers);
    for (std::size_t i = 0; i < size; ++i) std::copy_n(&own(i, 0), kept, &times(state[i], first));
  }
  return times;
}

}  // namespace

Absorption absorption(const Transitions& transitions, const Control& control) {
  const detail::StateClasses partition(transitions);
  const std::size_t size = transitions.states();
  const std::size_t count = partition.closed().size();
  detail::check_result_size("the absorption probabilities", size, count);
  Absorption result = {{},
                       Array<double>::filled({size, count}, count == 1 ? 1 : 0),
                       Array<double>::filled({size}, 0)};
  std::vector<State> column(size, detail::no_state);
  for (const State which : partition.closed()) {
    const auto members = partition.members(which);
    for (const State state : members) {
      result.probabilities(state, column[state] = result.classes.size()) = 1;
    }
    result.classes.emplace_back(members.begin(), members.end());
  }
  std::vector<State> transient;
  for (State state = 0; state < size; ++state) {
    if (column[state] == detail::no_state) transient.push_back(state);
  }
  // The rewards are a step's time and, if there is a choice, its chance of entering each class.
  auto totals = Array<double>::filled({transient.size(), count == 1 ? 1 : 1 + count}, 0);
  const auto offsets = transitions.offsets();
  const auto targets = transitions.targets();
  const auto probabilities = transitions.probabilities();
  for (std::size_t i = 0; i < transient.size(); ++i) {
    double* own = &totals(i, 0);
    own[0] = 1;
    const std::size_t end = count > 1 ? offsets[transient[i] + 1] : 0;
    for (std::size_t edge = offsets[transient[i]]; edge < end; ++edge) {
      if (const State entered = column[targets[edge]]; entered != detail::no_state)
        own[1 + entered] += probabilities[edge];
    }
  }
  detail::Workers workers(control, 1);
  total_until_absorbed(transitions, transient, totals, workers);
  for (std::size_t i = 0; i < transient.size(); ++i) {
    result.times[transient[i]] = totals(i, 0);
    const auto chances = totals.row(i).subspan(1);
    const double sum = std::reduce(chances.begin(), chances.end());
    for (std::size_t k = 0; k < chances.size(); ++k)
      result.probabilities(transient[i], k) = chances[k] / sum;
  }
  return result;
}

Array<double> mean_first_passage(const Transitions& transitions,
                                 std::span<const std::size_t> targets, const Control& control) {
  if (targets.empty()) fail("a passage time needs at least one target state");
  auto times = Array<double>::filled({transitions.states()}, detail::infinity);
  for (const std::size_t target : targets) {
    if (target >= times.size()) {
      fail("there is no state {}: the states are 0 to {}", target, times.size() - 1);
    }
    times[target] = 0;
  }
  // In most dense chains every state is sure to reach a target, which elimination itself shows.
  std::vector<State> sure;
  for (State state = 0; state < times.size(); ++state) {
    if (times[state] > 0) sure.push_back(state);
  }
  const auto ones = [&] { return Array<double>::filled({sure.size(), 1}, 1); };
  detail::Workers workers(control, 1);
  std::optional<Array<double>> steps = detail::dense_totals(transitions, sure, ones(), workers);
  if (!steps) {
    sure = sure_to_reach(transitions, {targets.begin(), targets.end()});
    total_until_absorbed(transitions, sure, steps.emplace(ones()), workers);
  }
  for (std::size_t i = 0; i < sure.size(); ++i) times[sure[i]] = (*steps)[i];
  return times;
}

Array<double> mean_first_passage(const Transitions& transitions, const Control& control) {
  const std::size_t size = transitions.states();
  detail::check_limit("the number of states for passage times between all pairs", size,
                      detail::limit::dense_states, "name the targets");
  auto chain = Array<double>::filled({size, size + 1}, 0);
  detail::for_each_edge(transitions, [&](std::size_t from, std::size_t to, std::size_t edge) {
    chain(from, to) = transitions.probabilities()[edge];
    chain(from, size) = 1;
  });
  detail::Workers workers(control, 1);
  return all_passage_times(chain, workers);
}

}  // namespace markovkit
