#include "transition/stationary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "transition/edges.hpp"

namespace markovkit {
namespace detail {
namespace {

/// For each state, the states that can move to it.
class Predecessors {
 public:
  explicit Predecessors(const Transitions& chain) : offsets_(chain.states() + 2) {
    const auto probabilities = chain.probabilities();
    for_each_edge(chain, [&](std::size_t, std::size_t to, std::size_t edge) {
      offsets_[to + 2] += probabilities[edge] > 0;
    });
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    sources_.resize(offsets_.back());
    for_each_edge(chain, [&](std::size_t from, std::size_t to, std::size_t edge) {
      if (probabilities[edge] > 0) sources_[offsets_[to + 1]++] = from;
    });
  }

  /// Marks every unmarked state that leads to `state`, and returns how many those are.
  std::size_t mark(std::size_t state, std::vector<bool>& marked) const {
    std::vector<std::size_t> found = {state};
    marked[state] = true;
    for (std::size_t next = 0; next < found.size(); ++next) {
      for (std::size_t at = offsets_[found[next]]; at < offsets_[found[next] + 1]; ++at) {
        if (!marked[sources_[at]]) found.push_back(sources_[at]);
        marked[sources_[at]] = true;
      }
    }
    return found.size();
  }

 private:
  std::vector<std::size_t> offsets_, sources_;
};

/// A state to which every state leads. There is one exactly if there is one closed class.
std::optional<std::size_t> common_destination(const Transitions& chain) {
  const Predecessors predecessors(chain);
  std::vector<bool> marked(chain.states());
  std::size_t last_root = 0;
  for (std::size_t state = 0; state < chain.states(); ++state) {
    if (!marked[state]) predecessors.mark(last_root = state, marked);
  }
  marked.assign(chain.states(), false);
  return predecessors.mark(last_root, marked) == chain.states() ? std::optional(last_root)
                                                                : std::nullopt;
}

/// Grassmann, Taksar and Heyman's elimination, which never subtracts and so keeps every entry's
/// relative accuracy. It fills in only within `band` of the diagonal. `root` is the lowest state
/// of the closed class.
Array<double> eliminate(const Transitions& chain, std::size_t root, std::size_t band) {
  const std::size_t states = chain.states();
  const std::size_t width = std::min(2 * band, states);
  std::vector<long double> entries(states * (width + 1));
  // Long doubles have the range for ratios of tiny probabilities.
  const auto at = [&](std::size_t i, std::size_t j) -> long double& {
    return entries[i * width + j];
  };
  const auto lowest = [&](std::size_t k) { return std::max(root, k - std::min(k, band)); };
  for_each_edge(chain, [&](std::size_t from, std::size_t to, std::size_t edge) {
    at(from, to) = chain.probabilities()[edge];
  });
  for (std::size_t k = states - 1; k > root; --k) {
    const long double leaving = std::reduce(&at(k, lowest(k)), &at(k, k));
    for (std::size_t i = lowest(k); i < k; ++i) {
      // Only a transient state can fail to lead back, and then nothing of the class enters it.
      const long double share = at(i, k) = leaving > 0 ? at(i, k) / leaving : 0;
      for (std::size_t j = lowest(k); j < k && share > 0; ++j) at(i, j) += share * at(k, j);
    }
  }
  std::vector<long double> mass(states);
  long double total = mass[root] = 1;
  for (std::size_t k = root + 1; k < states; ++k) {
    for (std::size_t i = lowest(k); i < k; ++i) mass[k] += mass[i] * at(i, k);
    if ((total += mass[k]) < 1e100L) continue;
    for (std::size_t i = root; i <= k; ++i) mass[i] /= total;
    total = 1;
  }
  auto distribution = Array<double>::uninitialized({states});
  for (std::size_t k = 0; k < states; ++k) distribution[k] = static_cast<double>(mass[k] / total);
  return distribution;
}

/// Power iteration on the lazy chain, which also settles when the chain is periodic.
Array<double> iterate(const Transitions& chain, std::size_t root) {
  auto current = Array<double>::filled({chain.states()}, 0);
  current[root] = 1;
  for (int step = 0; step < 20000; ++step) {
    Array<double> next = current;
    for_each_edge(chain, [&](std::size_t from, std::size_t to, std::size_t edge) {
      next[to] += 3 * current[from] * chain.probabilities()[edge];
    });
    set_proportional(next, next);
    const double change =
        std::transform_reduce(next.begin(), next.end(), current.begin(), 0.0, std::plus(),
                              [](double a, double b) { return std::abs(a - b); });
    current = std::move(next);
    if (change < 16 * epsilon) return current;
  }
  fail(
      "this chain of {} states mixes too slowly to find its stationary distribution; use an "
      "estimated start",
      chain.states());
}

}  // namespace

std::optional<Array<double>> unique_stationary(const Transitions& transitions) {
  const bool positive = transitions.edge_count() == transitions.states() * transitions.states() &&
                        std::ranges::min(transitions.probabilities()) > 0;
  // Roots are tried in rising order, so the one found is the lowest state of the closed class.
  const auto root = positive ? 0 : common_destination(transitions);
  if (!root) return {};
  std::size_t band = 1;
  for_each_edge(transitions, [&](std::size_t from, std::size_t to, std::size_t) {
    band = std::max(band, std::max(from, to) - std::min(from, to));
  });
  const bool affordable = transitions.states() * band <= std::size_t{1} << 21U;
  return affordable ? eliminate(transitions, *root, band) : iterate(transitions, *root);
}

}  // namespace detail

Array<double> Transitions::stationary() const {
  auto distribution = detail::unique_stationary(*this);
  if (!distribution) {
    detail::fail(
        "the chain has several stationary distributions, since it has groups of states that it "
        "never leaves");
  }
  return *std::move(distribution);
}

}  // namespace markovkit
