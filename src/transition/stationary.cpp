#include "transition/stationary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "kernels/products.hpp"
#include "markovkit/analysis.hpp"
#include "transition/analysis/classes.hpp"
#include "transition/analysis/dense.hpp"
#include "transition/analysis/solver.hpp"
#include "transition/edges.hpp"

namespace markovkit {
namespace detail {
namespace {

void set_distribution(const StateClasses& partition, std::size_t which,
                      std::span<double> distribution, Workers& workers) {
  const std::vector<double> own = shares(stationary_masses(partition.rates(which), workers));
  for (std::size_t i = 0; i < own.size(); ++i) distribution[partition.members(which)[i]] = own[i];
}

/// The first few of `count` items, with commas.
std::string first_few(std::size_t count, const std::function<std::string(std::size_t)>& item) {
  constexpr std::size_t most = 4;
  std::string text = item(0);
  for (std::size_t i = 1; i < std::min(count, most); ++i) text += ", " + item(i);
  return count > most ? text + ", ..." : text;
}

}  // namespace

std::optional<Array<double>> unique_stationary(const Transitions& transitions,
                                               const Control& control) {
  Workers workers(control, 1);
  // Most chains need no search for classes, as every state leads to state 0.
  if (suits_dense(transitions.states(), transitions.edge_count())) {
    if (const auto masses = dense_masses(transitions.dense(), &workers)) return shares(*masses);
  }
  const StateClasses partition(transitions);
  if (partition.closed().size() > 1) return {};
  auto distribution = Array<double>::filled({transitions.states()}, 0);
  set_distribution(partition, partition.closed()[0], distribution, workers);
  return distribution;
}

Array<double> require_stationary(const Transitions& transitions, const Control& control,
                                 const std::function<std::string(std::size_t)>& name) {
  if (auto distribution = unique_stationary(transitions, control)) return *std::move(distribution);
  const StateClasses partition(transitions);
  const auto listed = [&](std::size_t index) {
    const auto members = partition.members(partition.closed()[index]);
    return '{' + first_few(members.size(), [&](std::size_t i) { return name(members[i]); }) + '}';
  };
  fail(
      "the chain has several stationary distributions, since it has {} closed classes of states "
      "that it never leaves: {}; stationary_distributions gives one for each",
      partition.closed().size(), first_few(partition.closed().size(), listed));
}

}  // namespace detail

Array<double> stationary(const Transitions& transitions, const Control& control) {
  return detail::require_stationary(transitions, control,
                                    [](std::size_t state) { return std::to_string(state); });
}

Array<double> Transitions::stationary() const {
  return markovkit::stationary(*this);
}

Array<double> stationary_distributions(const Transitions& transitions, const Control& control) {
  const detail::StateClasses partition(transitions);
  const std::size_t count = partition.closed().size();
  detail::check_result_size("the stationary distributions", count, transitions.states());
  auto distributions = Array<double>::filled({count, transitions.states()}, 0);
  detail::Workers workers(control, 1);
  for (std::size_t row = 0; row < count; ++row) {
    detail::set_distribution(partition, partition.closed()[row], distributions.row(row), workers);
  }
  return distributions;
}

double entropy_rate(const Transitions& transitions, const Control& control) {
  return detail::entropy_under(transitions, stationary(transitions, control));
}

double detail::entropy_under(const Transitions& transitions, const Array<double>& distribution) {
  const auto probabilities = transitions.probabilities();
  const auto weighted_logs = kernels::products().weighted_logs;
  detail::Sum entropy;
  for (std::size_t from = 0; from < transitions.states(); ++from) {
    const auto row = detail::row_of(transitions, probabilities, from);
    // The log of a probability near one is only as exact as the rest of its row tells it.
    const auto likely = std::ranges::find_if(row, [](double p) { return p > 0.9; });
    const std::span before(row.begin(), likely);
    const std::span after(likely + (likely != row.end() ? 1 : 0), row.end());
    double own = weighted_logs(before, before.data(), 0) + weighted_logs(after, after.data(), 0);
    if (likely != row.end()) {
      own += *likely * std::log1p(-std::reduce(before.begin(), before.end()) -
                                  std::reduce(after.begin(), after.end()));
    }
    entropy += -distribution[from] * own;
  }
  return entropy.value();
}

}  // namespace markovkit
