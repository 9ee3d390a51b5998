#include "hmm/search/setup.hpp"

#include <algorithm>
#include <cmath>

#include "core/choices.hpp"
#include "core/limits.hpp"
#include "core/probabilities.hpp"
#include "emission/states.hpp"
#include "hmm/exchangeable.hpp"
#include "hmm/labels.hpp"
#include "hmm/search/blank.hpp"
#include "transition/edges.hpp"
#include "transition/stationary.hpp"

namespace markovkit {

TopologyKind parse_topology(std::string_view name) {
  return detail::Choices<TopologyKind, 2>{"topology", {"full", "left-to-right"}}.parse(name);
}

namespace detail {
namespace {

/// With this many first rows, the start is worth estimating.
constexpr std::size_t sequences_for_start = 30;

bool is_kind(const Topology& topology, TopologyKind kind) {
  const auto* given = std::get_if<TopologyKind>(&topology);
  return given != nullptr && *given == kind;
}

std::size_t count_states(const Sequences& data, const HMMOptions& options, std::size_t names) {
  std::size_t states = options.states;
  if (const auto* mask = std::get_if<Array<double>>(&options.topology)) {
    if (states == 0 && mask->rank() > 0) states = mask->shape()[0];
    if (mask->shape() != Shape{states, states})
      fail("topology has the shape {}, but there are {} states", to_string(mask->shape()), states);
  } else if (const auto* edges = std::get_if<Transitions>(&options.topology)) {
    if (states == 0) states = edges->states();
    if (edges->states() != states)
      fail("topology has {} states, but states is {}", edges->states(), states);
  }
  if (const std::size_t due = states_fixed_by_emission(data, options); due > 0) {
    if (states != 0 && states != due) fail("states is {}, but the emission has {}", states, due);
    states = due;
  }
  if (states == 0) states = names;
  const std::int64_t top = data.labels().empty() ? -1 : std::ranges::max(data.labels());
  if (states == 0 && top >= 0) states = static_cast<std::size_t>(top) + 1;
  if (states == 0) fail("states is 0 or not given; give their number, or let selection choose it");
  if (names > states) fail("there are {} state names, but states is {}", names, states);
  return states;
}

void check_size(const HMMOptions& options, std::size_t states) {
  if (options.restarts) check_count_limit("restarts", *options.restarts, limit::restarts);
  if (is_kind(options.topology, TopologyKind::full)) {
    check_limit("the number of states with every move allowed", states, limit::dense_states,
                "use fewer, or a sparse topology");
  }
}

Transitions from_mask(Array<double> mask) {
  check_entries(
      "topology", mask, [](double entry) { return entry >= 0; },
      "a mask holds 1 for an allowed move and 0 for a forbidden one");
  for (double& entry : mask) entry = entry > 0 ? 1 : 0;
  for (std::size_t from = 0; from < mask.shape()[0]; ++from) {
    if (!set_proportional(mask.row(from), mask.row(from)))
      fail("row {} of topology allows no move; let the state stay where it is", from);
  }
  return mask;
}

/// The allowed moves out of each state, equally likely.
Transitions blank_transitions(const Topology& topology, std::size_t states) {
  // Beyond this, a matrix is no longer the way to show or save so few moves.
  constexpr std::size_t most_states_in_matrix = 256;
  if (const auto* mask = std::get_if<Array<double>>(&topology)) return from_mask(*mask);
  if (is_kind(topology, TopologyKind::full))
    return from_mask(Array<double>::filled({states, states}, 1));
  if (const auto* given = std::get_if<Transitions>(&topology)) {
    std::vector<double> even(given->edge_count());
    for (std::size_t from = 0; from < states; ++from) {
      const auto row = row_of(*given, even, from);
      std::ranges::fill(row, 1 / static_cast<double>(row.size()));
    }
    return given->with_probabilities(std::move(even));
  }
  std::vector<Edge> edges = {{states - 1, states - 1, 1}};
  for (std::size_t from = 0; from + 1 < states; ++from)
    edges.insert(edges.end(), {{from, from, 0.5}, {from, from + 1, 0.5}});
  const Transitions chain = Transitions::from_edges(states, std::move(edges));
  return states > most_states_in_matrix ? chain : Transitions(chain.dense());
}

/// Whether every state leads to every other.
bool irreducible(const Transitions& transitions) {
  const std::size_t states = transitions.states();
  if (transitions.edge_count() == states * states) return true;
  const auto distribution = unique_stationary(transitions);
  return distribution && std::ranges::min(*distribution) > 0;
}

Start start_of(const Sequences& data, const HMMOptions& options, const Transitions& transitions) {
  const bool in_order = is_kind(options.topology, TopologyKind::left_to_right);
  if (options.start == Start(StartRule::fixed) && !in_order)
    fail("a fixed start needs its probabilities; give them as start");
  if (options.start == Start(StartRule::stationary) && !irreducible(transitions)) {
    fail(
        "the start cannot be stationary, as the topology has states that are left for good; use "
        "an estimated start or give its probabilities");
  }
  if (options.start && options.start != Start(StartRule::fixed)) return *options.start;
  if (in_order) {
    std::vector<double> first(transitions.states());
    first[0] = 1;
    return first;
  }
  const bool estimated =
      data.size() >= sequences_for_start || options.end || !irreducible(transitions);
  return estimated ? StartRule::estimated : StartRule::stationary;
}

Identity identity_of(const Sequences& data, const HMMOptions& options, const HMM& blank) {
  const bool in_order = is_kind(options.topology, TopologyKind::left_to_right);
  if (in_order && data.labels().empty() && has_movable_states(blank.emission()))
    return Identity::order;
  return states_are_exchangeable(blank, data) ? Identity::none : Identity::structure;
}

}  // namespace

Setup set_up(const Sequences& given, const HMMOptions& options, const Supervisor& supervisor) {
  Names names = {options.state_names, {given.column_names().begin(), given.column_names().end()}};
  if (options.labels && names.states.empty()) names.states = label_names(*options.labels);
  Sequences data = options.labels ? with_labels(given, *options.labels, names.states) : given;
  if (!data.labels().empty() && std::ranges::max(data.labels()) == -1) data = data.with_labels({});
  const std::size_t states = count_states(data, options, names.states.size());
  // States that no label names go by their numbers.
  while (options.state_names.empty() && !names.states.empty() &&
         names.states.size() < std::min(states, data.rows()))
    names.states.push_back(std::to_string(names.states.size()));

  if (states <= data.rows()) check_size(options, states);
  auto [coded, survey, emission, warnings] = blank_emission(data, options, states, supervisor);
  data = std::move(coded);
  const Transitions transitions = blank_transitions(options.topology, states);
  const Start start = start_of(data, options, transitions);

  HMM blank = HMM(Array<double>::filled({states}, 1 / static_cast<double>(states)), transitions,
                  std::move(emission))
                  .with_start(start)
                  .with_names(std::move(names));
  const double stopping = static_cast<double>(data.size()) / static_cast<double>(data.rows() + 1);
  if (options.end) blank = blank.with_end(Array<double>::filled({states}, stopping));
  blank = blank.with_constraints(options.constraints).with_priors(options.priors);
  for (const Fixed& fixed : options.constraints.fixed) {
    if (fixed.value.empty())
      fail("{} is fixed without a value; give one, or train from a model that has it", fixed.name);
  }
  const Identity identity = identity_of(data, options, blank);
  return {std::move(data), std::move(survey), std::move(blank), identity, std::move(warnings)};
}

}  // namespace detail
}  // namespace markovkit
