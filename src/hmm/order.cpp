// Renumbering states: any permutation, the canonical one, and the one that matches another model.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "emission/registry.hpp"
#include "emission/states.hpp"
#include "hmm/blocks.hpp"
#include "hmm/renumber_rules.hpp"
#include "hmm/typical.hpp"
#include "markovkit/hmm.hpp"
#include "numeric/assignment.hpp"
#include "transition/edges.hpp"
#include "transition/logit.hpp"

namespace markovkit {

using detail::fail;

namespace {

/// Matching takes N x N memory and up to N^3 time.
constexpr std::size_t most_states_to_match = 2048;
constexpr std::size_t draws_per_state = 128;

/// Where each state goes. Throws InputError unless `order` lists every state once.
std::vector<std::size_t> inverse_of(std::span<const std::size_t> order, std::size_t states) {
  if (order.size() != states) fail("order has {} entries for {} states", order.size(), states);
  std::vector<std::size_t> places(states, states);
  for (std::size_t place = 0; place < states; ++place) {
    if (order[place] >= states || places[order[place]] != states) {
      fail("order[{}] is {}; order must list each of the states 0 to {} once", place, order[place],
           states - 1);
    }
    places[order[place]] = place;
  }
  return places;
}

/// Nothing stays nothing.
template <class T>
std::vector<T> picked(std::span<const T> items, std::span<const std::size_t> order) {
  std::vector<T> result;
  for (std::size_t k = 0; k < items.size(); ++k) result.push_back(items[order[k]]);
  return result;
}

/// The allowed moves between the states' new `places`, with any probabilities. Edges of probability
/// zero stay edges, so that they still count as parameters.
Transitions moved_edges(const Transitions& old, std::span<const std::size_t> places) {
  if (old.edge_count() == old.states() * old.states()) return old;
  std::vector<Edge> edges;
  edges.reserve(old.edge_count());
  detail::for_each_edge(old, [&](std::size_t from, std::size_t to, std::size_t) {
    const auto moves = static_cast<double>(old.offsets()[from + 1] - old.offsets()[from]);
    edges.push_back({places[from], places[to], 1 / moves});
  });
  const Transitions pattern = Transitions::from_edges(old.states(), std::move(edges));
  return old.sparse() ? pattern : pattern.dense();
}

Transitions renumbered(const Transitions& old, std::span<const std::size_t> order,
                       std::span<const std::size_t> places) {
  if (old.varies()) return detail::permuted_varying(old, order);
  const Transitions pattern = moved_edges(old, places);
  std::vector<double> probabilities(pattern.edge_count());
  detail::for_each_edge(pattern, [&](std::size_t from, std::size_t to, std::size_t edge) {
    detail::heed_interrupts_at(edge);
    probabilities[edge] = old(order[from], order[to]);
  });
  return pattern.with_probabilities(std::move(probabilities));
}

/// Sorts by one key, and then each run of states that it ties within rounding by the next.
void sort_by_keys(std::span<std::size_t> states, const Array<double>& keys, std::size_t key) {
  if (states.size() < 2 || key == keys.shape()[1]) return;
  const auto value = [&](std::size_t state) { return keys(state, key); };
  std::ranges::stable_sort(states, {}, value);
  for (std::size_t first = 0, last = 1; first < states.size(); first = last++) {
    const double top = value(states[first]) + 1e-14 * std::abs(value(states[first]));
    while (last < states.size() && value(states[last]) <= top) ++last;
    sort_by_keys(states.subspan(first, last - first), keys, key + 1);
  }
}

/// Entry (i, j) is the mean absolute log-ratio of the densities of `source`'s state i and `other`'s
/// state j, over draws from the former. It is zero only if they are the same.
Array<double> divergences(const Emission& source, const Emission& other) {
  const std::size_t states = source.states();
  std::vector<std::int32_t> owners(states * draws_per_state);
  for (std::size_t row = 0; row < owners.size(); ++row)
    owners[row] = static_cast<std::int32_t>(row / draws_per_state);
  std::vector<double> values(owners.size() * source.columns());
  Random random(0);
  source.sample(owners, random, values.data());
  const Sequences draws = detail::as_drawn_from(source, Sequences(values, {}, source.columns()));

  std::vector<double> own(owners.size());
  detail::for_each_block(source, draws, [&](const detail::ScoredBlock& scored) {
    for (std::size_t k = 0; k < scored.count; ++k)
      own[scored.first + k] = scored.log_densities[owners[scored.first + k]][k];
  });
  // What is impossible counts as very unlikely, and for a symbol it may be only one draw's luck.
  const double most = source.symbols().empty() && !draws.mixed() ? 1e30 : 20;
  auto result = Array<double>::filled({states, states}, 0);
  detail::for_each_block(other, draws, [&](const detail::ScoredBlock& scored) {
    for (std::size_t k = 0, count = 0; k < scored.count; k += count) {
      const std::size_t row = scored.first + k;
      count = std::min(scored.count - k, draws_per_state - row % draws_per_state);
      for (std::size_t state = 0; state < states; ++state) {
        const double* logs = scored.log_densities[state] + k;
        const double sum = std::transform_reduce(
            logs, logs + count, &own[row], 0.0, std::plus(),
            [most](double a, double b) { return std::min(most, std::abs(a - b)); });
        result(owners[row], state) += sum / draws_per_state;
      }
    }
  });
  return result;
}

bool read_alike(const Emission& a, const Emission& b) {
  for (std::size_t column = 0; column < a.columns() && a.columns() == b.columns(); ++column) {
    if (detail::support_of(a, column) != detail::support_of(b, column) ||
        a.reader_of(column).symbols().size() != b.reader_of(column).symbols().size())
      return false;
  }
  return a.columns() == b.columns();
}

}  // namespace

HMM HMM::permuted(std::span<const std::size_t> order) const {
  const std::vector<std::size_t> places = inverse_of(order, states());
  HMM model = *this;
  model.start_ = picked<double>(start_, order);
  model.transitions_ = renumbered(transitions_, order, places);
  if (!end_.empty()) model.end_ = picked<double>(end_, order);
  model.emission_ = detail::take_states(*emission_, order);
  model.build_chain();
  Names names = *names_;
  names.states = picked<std::string>(names.states, order);
  auto [constraints, priors] = detail::renumbered_rules(*this, order);
  return model.with_names(std::move(names)).with_rules(std::move(constraints), std::move(priors));
}

std::vector<std::size_t> HMM::canonical_order() const {
  std::vector<std::size_t> order(states());
  std::iota(order.begin(), order.end(), 0);
  sort_by_keys(order, detail::sort_keys(*emission_), 0);
  return order;
}

std::vector<std::size_t> HMM::order_like(const HMM& reference) const {
  if (varies() || reference.varies()) return detail::order_like_at(*this, reference, {});
  const Emission& theirs = reference.emission();
  if (reference.states() != states())
    fail("the model has {} states, but the reference has {}", states(), reference.states());
  if (!read_alike(theirs, *emission_))
    fail("the model and the reference do not read the same data, so they cannot be aligned");
  detail::check_limit("the number of states to align", states(), most_states_to_match);
  Array<double> costs = divergences(theirs, *emission_);
  const Array<double> reverse = divergences(*emission_, theirs);
  for (std::size_t i = 0; i < states(); ++i) {
    for (std::size_t j = 0; j < states(); ++j) {
      // How long they last tells apart states that emit alike.
      const double stay = std::abs(reference.transitions()(i, i) - transitions_(j, j));
      costs(i, j) = std::log1p(costs(i, j) + reverse(j, i)) + 0.1 * stay;
    }
  }
  return detail::cheapest_assignment(costs);
}

}  // namespace markovkit
