#include "markovkit/transitions.hpp"

#include <algorithm>
#include <numeric>

#include "core/counts.hpp"
#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/probabilities.hpp"

namespace markovkit {

using detail::fail;

namespace {

/// Gathers the entries that are not zero at the start of `kept`, and their places in `columns`.
std::span<const double> without_zeros(std::span<const double> row, std::span<double> kept,
                                      std::span<std::uint32_t> columns) {
  std::size_t count = 0;
  for (std::uint32_t column = 0; column < row.size(); ++column) {
    columns[count] = column;
    kept[count] = row[column];
    count += row[column] != 0 ? 1 : 0;
  }
  return kept.first(count);
}

}  // namespace

Transitions::Transitions(std::shared_ptr<const Pattern> pattern, std::vector<double> probabilities)
    : pattern_(std::move(pattern)) {
  adopt(std::move(probabilities));
}

Transitions::Transitions(const Array<double>& matrix) {
  if (matrix.rank() != 2 || matrix.empty() || matrix.shape()[0] != matrix.shape()[1]) {
    fail("transitions has the shape {}; it needs to be N x N", to_string(matrix.shape()));
  }
  auto pattern = std::make_shared<Pattern>();
  const std::size_t count = matrix.shape()[0];
  const std::size_t edges = matrix.size() - detail::count_zeros(matrix);
  std::vector<double> probabilities;
  std::vector<std::uint32_t>& targets = pattern->targets;
  probabilities.reserve(edges);
  targets.reserve(edges);
  std::vector<std::uint32_t> columns(count);
  std::vector<double> kept(count);
  std::iota(columns.begin(), columns.end(), 0);
  for (std::size_t from = 0; from < count; ++from) {
    auto row = matrix.row(from);
    if (edges < matrix.size()) row = without_zeros(row, kept, columns);
    probabilities.insert(probabilities.end(), row.begin(), row.end());
    targets.insert(targets.end(), columns.data(), columns.data() + row.size());
    pattern->offsets.push_back(targets.size());
  }
  pattern_ = std::move(pattern);
  adopt(std::move(probabilities));
}

Transitions Transitions::from_edges(std::size_t states, std::vector<Edge> edges) {
  detail::check_count_limit("the number of states", states, max_states);
  const auto ends = [](const Edge& edge) { return std::pair(edge.from, edge.to); };
  std::size_t compared = 0;
  const auto before = [&](const Edge& a, const Edge& b) {
    detail::heed_interrupts_at(compared++);
    return ends(a) < ends(b);
  };
  if (!std::ranges::is_sorted(edges, before)) std::ranges::sort(edges, before);
  if (const auto twice = std::ranges::adjacent_find(edges, {}, ends); twice != edges.end()) {
    fail("the transition from {} to {} is given twice", twice->from, twice->to);
  }
  auto pattern = std::make_shared<Pattern>(Pattern{std::vector<std::size_t>(states + 1), {}, true});
  std::vector<double> probabilities;
  probabilities.reserve(edges.size());
  pattern->targets.reserve(edges.size());
  for (const Edge& edge : edges) {
    if (edge.from >= states || edge.to >= states) {
      fail("there is a transition from {} to {}, but the states are 0 to {}", edge.from, edge.to,
           states - 1);
    }
    if (edge.probability == 0) continue;
    ++pattern->offsets[edge.from + 1];
    pattern->targets.push_back(static_cast<std::uint32_t>(edge.to));
    probabilities.push_back(edge.probability);
  }
  std::partial_sum(pattern->offsets.begin(), pattern->offsets.end(), pattern->offsets.begin());
  return {std::move(pattern), std::move(probabilities)};
}

Transitions Transitions::with_probabilities(std::vector<double> probabilities) const {
  if (probabilities.size() != edge_count()) {
    fail("there are {} probabilities for {} edges", probabilities.size(), edge_count());
  }
  return {pattern_, std::move(probabilities)};
}

void Transitions::adopt(std::vector<double> probabilities) {
  for (std::size_t from = 0; from < states(); ++from) {
    const std::size_t first = offsets()[from];
    const auto row = std::span(probabilities).subspan(first, offsets()[from + 1] - first);
    if (detail::rescale_to_one(row)) continue;
    auto bad = std::ranges::find_if(row, [](double p) { return !detail::is_probability(p); });
    if (bad != row.end()) {
      // A negative entry is the likelier mistake, and explains one above 1 beside it.
      const auto negative = std::ranges::find_if(row, [](double value) { return value < 0; });
      if (negative != row.end()) bad = negative;
      fail("transitions[{}, {}] is {}; a probability lies between 0 and 1", from,
           targets()[first + (bad - row.begin())], *bad);
    }
    fail("row {} of transitions sums to {}, not 1", from, std::reduce(row.begin(), row.end()));
  }
  probabilities_ = std::make_shared<const std::vector<double>>(std::move(probabilities));
}

double Transitions::operator()(std::size_t from, std::size_t to) const {
  if (from >= states() || to >= states()) {
    fail("there is no transition from {} to {}: the states are 0 to {}", from, to, states() - 1);
  }
  const std::uint32_t* last = targets().data() + offsets()[from + 1];
  const std::uint32_t* found = std::lower_bound(targets().data() + offsets()[from], last, to);
  return found != last && *found == to ? probabilities()[found - targets().data()] : 0;
}

Array<double> Transitions::spread(std::span<const double> edge_values) const {
  if (edge_values.size() != edge_count())
    fail("there are {} values for {} edges", edge_values.size(), edge_count());
  if (edge_count() == states() * states())
    return Array<double>::from({states(), states()}, edge_values);
  auto matrix = Array<double>::filled({states(), states()}, 0);
  for (std::size_t from = 0; from < states(); ++from) {
    for (std::size_t edge = offsets()[from]; edge < offsets()[from + 1]; ++edge) {
      matrix(from, targets()[edge]) = edge_values[edge];
    }
  }
  return matrix;
}

}  // namespace markovkit
