// Absorption and first-passage times.

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "markovkit/analysis.hpp"
#include "transition/analysis/classes.hpp"
#include "transition/analysis/solver.hpp"
#include "transition/edges.hpp"

namespace markovkit {

using detail::Drain;
using detail::fail;
using detail::State;
using detail::Wide;

namespace {

/// Sets the entries of `times` for the drain's states.
void set_times(const Drain& drain, std::span<const State> states, Array<double>& times) {
  const std::vector<Wide> steps = drain.totals(std::vector<Wide>(states.size() + 1, 1));
  for (std::size_t i = 0; i < states.size(); ++i) times[states[i]] = steps[i + 1].value();
}

/// On entry, the rows of the transient states hold the probabilities of absorption in one step.
void spread_absorption(const Drain& drain, std::span<const State> transient,
                       Array<double>& probabilities, detail::Workers& workers) {
  for (std::size_t column = 0; column < probabilities.shape()[1]; ++column) {
    std::vector<Wide> rewards = {0};
    for (const State state : transient) rewards.emplace_back(probabilities(state, column));
    const std::vector<Wide> totals = drain.totals(std::move(rewards));
    for (std::size_t i = 0; i < transient.size(); ++i) {
      probabilities(transient[i], column) = totals[i + 1].value();
    }
    workers.advance(0);
  }
  for (const State state : transient) {
    const auto row = probabilities.row(state);
    const double sum = std::reduce(row.begin(), row.end());
    for (double& probability : row) probability /= sum;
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
  if (size == 1) return times;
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
    for (std::size_t i = 0; i < kept; ++i)
      std::ranges::copy(within.row(i), &times(state[i], first));
    for (std::size_t i = kept; i < size; ++i) {
      double* own = &times(state[i], first);
      std::fill_n(own, kept, matrix(i, size));
      for (std::size_t j = 0; j < i; ++j) {
        const double share = matrix(i, j);
        const double* next = &times(state[j], first);
        for (std::size_t to = 0; to < kept && share > 0; ++to) own[to] += share * next[to];
      }
      workers.advance(0);
    }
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
  detail::Workers workers(control, 1);
  const Drain drain(detail::drain_of(transitions, transient), workers);
  set_times(drain, transient, result.times);
  if (count == 1) return result;
  detail::for_each_edge(transitions, [&](std::size_t from, std::size_t to, std::size_t edge) {
    if (column[from] != detail::no_state || column[to] == detail::no_state) return;
    result.probabilities(from, column[to]) += transitions.probabilities()[edge];
  });
  spread_absorption(drain, transient, result.probabilities, workers);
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
  const std::vector<State> sure = sure_to_reach(transitions, {targets.begin(), targets.end()});
  detail::Workers workers(control, 1);
  set_times(Drain(detail::drain_of(transitions, sure), workers), sure, times);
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
