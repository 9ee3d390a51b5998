#include "transition/analysis/classes.hpp"

#include <numeric>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "markovkit/analysis.hpp"

namespace markovkit {
namespace detail {
namespace {

/// Tarjan's search in Pearce's one-array form, on a stack of its own since paths can be millions of
/// states long. States get the same mark exactly if they communicate; marks lie in [N, 2N].
std::vector<State> mark_components(const Transitions& chain) {
  struct Visit {
    State state, arrival;
    std::size_t edge;
  };
  const auto offsets = chain.offsets();
  const auto targets = chain.targets();
  const auto probabilities = chain.probabilities();
  std::vector<State> lowest(chain.states(), no_state);
  std::vector<State> waiting;
  std::vector<Visit> path;
  waiting.reserve(chain.states());
  path.reserve(chain.states());
  State clock = 0;
  auto mark = static_cast<State>(chain.states());
  const auto enter = [&](State state) {
    heed_interrupts_at(clock);
    path.push_back({state, lowest[state] = clock++, offsets[state]});
    waiting.push_back(state);
  };
  for (State root = 0; root < chain.states(); ++root) {
    if (lowest[root] == no_state) enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      const std::size_t end = offsets[visit.state + 1];
      std::size_t edge = visit.edge;
      State low = lowest[visit.state];
      for (; edge < end; ++edge) {
        if (probabilities[edge] == 0) continue;
        if (lowest[targets[edge]] == no_state) break;
        low = std::min(low, lowest[targets[edge]]);
      }
      visit.edge = edge;
      lowest[visit.state] = low;
      if (edge < end) {
        enter(targets[edge]);
        continue;
      }
      if (low == visit.arrival) {
        for (; lowest[visit.state] != mark; waiting.pop_back()) lowest[waiting.back()] = mark;
        ++mark;
      }
      path.pop_back();
    }
  }
  return lowest;
}

}  // namespace

StateClasses::StateClasses(const Transitions& transitions)
    : transitions_(transitions),
      labels_(mark_components(transitions)),
      members_(transitions.states()),
      offsets_(2),
      scratch_(transitions.states(), no_state) {
  std::vector<State> label_of_mark = scratch_;
  for (State& label : labels_) {
    State& known = label_of_mark[label - labels_.size()];
    if (known == no_state) {
      known = static_cast<State>(offsets_.size() - 2);
      offsets_.push_back(0);
    }
    ++offsets_[(label = known) + 2];
  }
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  for (State state = 0; state < labels_.size(); ++state) {
    members_[offsets_[labels_[state] + 1]++] = state;
  }
  offsets_.pop_back();

  open_.resize(size());
  const auto probabilities = transitions.probabilities();
  const auto offsets = transitions.offsets();
  const auto targets = transitions.targets();
  for (State from = 0; from < labels_.size() && size() > 1; ++from) {
    const State which = labels_[from];
    for (std::size_t edge = offsets[from]; edge < offsets[from + 1] && is_closed(which); ++edge) {
      if (labels_[targets[edge]] != which && probabilities[edge] > 0) open_[which] = true;
    }
  }
  for (State which = 0; which < size(); ++which) {
    if (is_closed(which)) closed_.push_back(which);
  }
}

Rates StateClasses::rates(std::size_t which) const {
  State place = 0;
  for (const State state : members(which)) scratch_[state] = place++;
  Rates result = rates_among(transitions_, members(which), scratch_);
  for (const State state : members(which)) scratch_[state] = no_state;
  return result;
}

std::size_t StateClasses::period(std::size_t which) const {
  // Two paths of lengths a and b from one state to another make the period divide a - b.
  std::vector<State>& depth = scratch_;
  std::vector<State> found = {members(which).front()};
  depth[found[0]] = 0;
  std::size_t divisor = 0;
  for (std::size_t next = 0; next < found.size() && divisor != 1; ++next) {
    heed_interrupts_at(next);
    const State from = found[next];
    const auto offsets = transitions_.offsets();
    for (std::size_t edge = offsets[from]; edge < offsets[from + 1]; ++edge) {
      const State to = transitions_.targets()[edge];
      if (labels_[to] != which || transitions_.probabilities()[edge] == 0) continue;
      if (depth[to] == no_state) {
        depth[to] = depth[from] + 1;
        found.push_back(to);
      }
      divisor = std::gcd(divisor, depth[from] + 1 - depth[to]);
    }
  }
  for (const State state : found) depth[state] = no_state;
  return divisor;
}

}  // namespace detail

std::vector<CommunicatingClass> classes(const Transitions& transitions) {
  const detail::StateClasses partition(transitions);
  std::vector<CommunicatingClass> result;
  result.reserve(partition.size());
  for (std::size_t which = 0; which < partition.size(); ++which) {
    const auto members = partition.members(which);
    result.push_back(
        {{members.begin(), members.end()}, partition.is_closed(which), partition.period(which)});
  }
  return result;
}

std::size_t period(const Transitions& transitions) {
  const detail::StateClasses partition(transitions);
  std::size_t multiple = 1;
  for (const detail::State which : partition.closed()) {
    const std::size_t own = partition.period(which);
    const std::size_t factor = own / std::gcd(own, multiple);
    if (multiple > SIZE_MAX / factor) {
      detail::fail("the periods of the closed classes have no common multiple below 2^64");
    }
    multiple *= factor;
  }
  return multiple;
}

}  // namespace markovkit
