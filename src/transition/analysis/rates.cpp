#include "transition/analysis/rates.hpp"

#include <numeric>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace markovkit::detail {

std::vector<double> Rates::row_sums() const {
  std::vector<double> sums(size());
  for (std::size_t from = 0; from < size(); ++from) {
    for_each(from, [&](State, double value) { sums[from] += value; });
  }
  return sums;
}

Rates Rates::transposed() const {
  Rates result = {std::vector<std::size_t>(size() + 2), std::vector<State>(edge_count()),
                  std::vector<double>(edge_count())};
  for (const State target : targets) ++result.offsets[target + 2];
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  for (State from = 0; from < size(); ++from) {
    heed_interrupts_at(from, 256);
    for_each(from, [&](State to, double value) {
      const std::size_t edge = result.offsets[to + 1]++;
      result.targets[edge] = from;
      result.values[edge] = value;
    });
  }
  result.offsets.pop_back();
  return result;
}

std::vector<State> Rates::reachable(std::vector<State> sources) const {
  std::vector<bool> found(size());
  for (const State source : sources) found[source] = true;
  for (std::size_t next = 0; next < sources.size(); ++next) {
    for_each(sources[next], [&](State to, double) {
      if (!found[to]) sources.push_back(to);
      found[to] = true;
    });
  }
  return sources;
}

Rates Rates::renumbered(std::span<const State> states) const {
  std::vector<State> place(size());
  for (State index = 0; index < states.size(); ++index) place[states[index]] = index;
  Rates result;
  result.targets.reserve(edge_count());
  result.values.reserve(edge_count());
  for (const State from : states) {
    heed_interrupts_at(from, 256);
    for_each(from, [&](State to, double value) { result.add(place[to], value); });
    result.end_row();
  }
  return result;
}

Rates rates_among(const Transitions& transitions, std::span<const State> states,
                  std::span<const State> place) {
  const auto offsets = transitions.offsets();
  Rates result;
  for (const State from : states) {
    heed_interrupts_at(from, 256);
    for (std::size_t edge = offsets[from]; edge < offsets[from + 1]; ++edge) {
      const State to = transitions.targets()[edge];
      const double value = transitions.probabilities()[edge];
      if (to != from && value > 0 && place[to] != no_state) result.add(place[to], value);
    }
    result.end_row();
  }
  return result;
}

Rates rates_of(const Transitions& transitions) {
  std::vector<State> all(transitions.states());
  std::iota(all.begin(), all.end(), 0);
  return rates_among(transitions, all, all);
}

Wide total(std::span<const Wide> values) {
  // Adding by halves keeps the rounding error of a million terms to a few units.
  if (values.size() <= 32) return std::accumulate(values.begin(), values.end(), Wide());
  return total(values.first(values.size() / 2)) + total(values.subspan(values.size() / 2));
}

std::vector<double> shares(std::span<const Wide> values) {
  const Wide sum = total(values);
  std::vector<double> result(values.size());
  std::ranges::transform(values, result.begin(), [&](Wide part) { return (part / sum).value(); });
  return result;
}

void check_result_size(const char* what, std::size_t rows, std::size_t columns) {
  check_limit(fmt::format("the size of {}", what), rows * columns, limit::analysis_numbers);
}

}  // namespace markovkit::detail
