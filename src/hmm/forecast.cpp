// Forecasting: the prediction that the forward pass leaves after each sequence, moved on by the
// chain.

#include "judge/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/probabilities.hpp"
#include "hmm/pass.hpp"
#include "hmm/plan.hpp"
#include "judge/rows.hpp"
#include "transition/edges.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr std::size_t shortest_tail = 256;
/// A tail is run from every state, which takes N x N memory.
constexpr std::size_t most_states_for_tails = 256;

bool tail_is_cheaper(const Job& job, std::size_t sequence, std::size_t tail) {
  const std::size_t states = job.chain.states();
  return states <= most_states_for_tails && 4 * states * tail <= job.data.length(sequence);
}

/// Runs the last rows of a sequence from each state. The true prediction is a mixture of those
/// results, so if they all agree the earlier rows do not matter.
bool exit_from_tail(const Job& job, Bundle& bundle, std::size_t sequence, std::span<double> exit) {
  const std::size_t states = job.chain.states();
  const std::size_t length = job.data.length(sequence);
  for (std::size_t tail = shortest_tail; tail_is_cheaper(job, sequence, tail); tail *= 8) {
    auto entries = Array<double>::filled({states, states}, -infinity);
    auto exits = Array<double>::uninitialized({states, states});
    std::vector<double> log_masses(states);
    std::vector<Stream> streams;
    for (std::size_t state = 0; state < states; ++state) {
      entries(state, state) = 0;
      streams.push_back({.sequence = sequence,
                         .begin = length - tail,
                         .end = length,
                         .entry = &entries(state, 0),
                         .exit = &exits(state, 0),
                         .log_mass = &log_masses[state]});
    }
    bundle.run(streams);
    const auto best = exits.row(std::ranges::max_element(log_masses) - log_masses.begin());
    bool agreed = true;
    for (std::size_t state = 0; state < states; ++state)
      agreed =
          agreed && (log_masses[state] == -infinity || agree(exits.row(state), best, -infinity));
    std::ranges::copy(best, exit.begin());
    if (agreed) return true;
  }
  return false;
}

/// Writes the logs of each sequence's first row of `states`.
void predict_first_steps(const Job& job, std::size_t steps, Array<double>& states) {
  const std::size_t count = job.data.size();
  std::vector<double> log_masses(count);
  // Tails leave rows unread, so the engine's quickest pass checks them all.
  for (std::size_t sequence = 0; sequence < count; ++sequence) {
    if (!tail_is_cheaper(job, sequence, shortest_tail)) continue;
    require_possible(job, log_masses = run_pass(job, {}));
    break;
  }
  const std::size_t each =
      round_up(divide_up(count, 1 + job.data.rows() / 65536), job.chain.width());
  job.workers.run(divide_up(count, each), [&](std::size_t task) {
    Bundle bundle(job, {.counts_as_progress = true});
    std::vector<Stream> whole;
    for (std::size_t sequence = task * each; sequence < std::min(count, (task + 1) * each);
         ++sequence) {
      const auto exit = states.row(sequence * steps);
      if (exit_from_tail(job, bundle, sequence, exit)) continue;
      whole.push_back({.sequence = sequence,
                       .end = job.data.length(sequence),
                       .exit = exit.data(),
                       .log_mass = &log_masses[sequence]});
    }
    bundle.run(whole);
  });
  require_possible(job, log_masses);
}

/// One move of a sequence that goes on. Returns false if it cannot.
bool move_on(const HMM& model, std::span<const double> now, std::span<double> next) {
  std::ranges::fill(next, 0);
  const auto probabilities = model.transitions().probabilities();
  const Array<double>& end = model.end();
  for_each_edge(model.transitions(), [&](std::size_t from, std::size_t to, std::size_t edge) {
    next[to] += now[from] * (end.empty() ? 1 : 1 - end[from]) * probabilities[edge];
  });
  return set_proportional(next, next);
}

}  // namespace
}  // namespace detail

Forecast HMM::forecast(const Sequences& data, std::size_t steps, const Control& control) const {
  detail::check_forecast_size(*emission_, data.size(), steps);
  auto ahead = Array<double>::uninitialized({data.size() * steps, states()});
  const auto open = end_.empty() ? nullptr : chain_->without_end();
  detail::predict_first_steps({open ? *open : *chain_, *emission_, data, control}, steps, ahead);

  detail::Workers workers(control, data.size() * steps);
  for (std::size_t row = 0; row < data.size() * steps; ++row) {
    if (row % steps == 0) {
      for (double& value : ahead.row(row)) value = std::exp(value);
    } else if (!detail::move_on(*this, ahead.row(row - 1), ahead.row(row))) {
      detail::fail("sequence {} is certain to end within {} more steps, so it has no step {}",
                   row / steps, row % steps, row % steps + 1);
    }
    if (row % 64 == 63) workers.advance(64);
  }
  return detail::forecast_from(std::move(ahead), steps, emission_, control);
}

}  // namespace markovkit
