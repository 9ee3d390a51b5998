// Applying rules that have been resolved.

#include "parameters/rules.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "parameters/covariances.hpp"
#include "parameters/distributions.hpp"

namespace markovkit::detail {
namespace {

bool holds(const ArrayRules& rules, const ParameterArray& array) {
  // Rescaling a row may move a probability by a rounding error.
  const double slack = array.spec.domain == Domain::distribution ? 1e-12 : 0;
  for (std::size_t k = 0; k < array.size(); ++k) {
    const double due = rules.fixed(k) ? rules.fixed_values[k] : array.values[rules.leader(k)];
    if (!(std::abs(array.values[k] - due) <= slack * std::abs(due))) return false;
  }
  return true;
}

void impose_on(const ArrayRules& rules, ParameterArray& array) {
  const std::vector<double> given = array.values;
  rules.set_ratios(given, std::vector<double>(given.size(), 1), array.values);
  for (std::size_t k = 0; k < array.size(); ++k) {
    if (rules.fixed(k)) array.values[k] = rules.fixed_values[k];
  }
  if (array.spec.domain == Domain::distribution) restore_sums(rules, array);
  if (array.spec.domain == Domain::covariance) restore_definiteness(rules, array);
}

std::size_t free_count_of(const ArrayRules& rules, const ParameterArray& array) {
  if (array.spec.domain == Domain::distribution) return free_probabilities(rules, array);
  std::size_t count = 0;
  for (std::size_t k = 0; k < array.size(); ++k) {
    const double value = array.values[k];
    const bool certain = array.spec.domain == Domain::probability && (value == 0 || value == 1);
    if (array.listed(k) && rules.leader(k) == k && !rules.fixed(k) && !certain) ++count;
  }
  return count;
}

}  // namespace

void Cluster::check_solvable(std::string_view name) const {
  if (variables <= limit::joined_parameters) return;
  refuse_size(fmt::format("the number of {} that the constraints leave to estimate together", name),
              variables, limit::joined_parameters);
}

void ArrayRules::pool(std::span<double> values) const {
  for (std::size_t k = 0; k < leaders.size(); ++k) {
    if (leaders[k] != k) values[leaders[k]] += values[k];
  }
  for (std::size_t k = 0; k < leaders.size(); ++k) values[k] = values[leaders[k]];
}

void ArrayRules::set_ratios(std::vector<double> numerators, std::vector<double> denominators,
                            std::span<double> values) const {
  pool(numerators);
  pool(denominators);
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (!fixed(k) && has_weight(denominators[k])) values[k] = numerators[k] / denominators[k];
  }
}

std::vector<Cluster> ArrayRules::clusters(std::span<const std::size_t> offsets,
                                          const std::function<bool(std::size_t)>& also_held) const {
  const std::size_t blocks = offsets.size() - 1;
  const auto held = [&](std::size_t k) { return fixed(k) || (also_held && also_held(k)); };
  Partition joined(blocks);
  for (std::size_t block = 0; block < blocks; ++block) {
    for (std::size_t k = offsets[block]; k < offsets[block + 1]; ++k) {
      if (leader(k) >= offsets[block] || held(k)) continue;
      joined.merge(block, std::ranges::upper_bound(offsets, leader(k)) - offsets.begin() - 1);
    }
  }
  std::vector<Cluster> all;
  std::vector<std::size_t> cluster_of(blocks);
  std::vector<std::size_t> variables(offsets.back(), Cluster::held);
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t first = joined.find(block);
    cluster_of[block] = first == block ? all.size() : cluster_of[first];
    Cluster& cluster = first == block ? all.emplace_back() : all[cluster_of[block]];
    cluster.blocks.push_back(block);
    auto& members = cluster.members.emplace_back();
    for (std::size_t k = offsets[block]; k < offsets[block + 1]; ++k) {
      if (!held(k)) variables[k] = leader(k) == k ? cluster.variables++ : variables[leader(k)];
      members.push_back({k, variables[k]});
    }
  }
  return all;
}

Rules Rules::under(std::string_view prefix) const {
  Rules part;
  for (const auto& [name, rules] : arrays_) {
    if (name.starts_with(prefix)) part.arrays_.emplace(name.substr(prefix.size()), rules);
  }
  return part;
}

const ArrayRules& Rules::operator[](std::string_view name) const {
  static const ArrayRules none;
  const auto found = arrays_.find(name);
  return found == arrays_.end() ? none : found->second;
}

bool Rules::impose(Layout& layout) const {
  bool moved = false;
  for (ParameterArray& array : layout) {
    const ArrayRules& rules = (*this)[array.spec.name];
    if (!rules.constrained() || holds(rules, array)) continue;
    impose_on(rules, array);
    moved = true;
  }
  return moved;
}

std::size_t Rules::free_count(const Layout& layout) const {
  std::size_t count = 0;
  for (const ParameterArray& array : layout)
    count += free_count_of((*this)[array.spec.name], array);
  return count;
}

double Rules::log_dirichlet(const Layout& layout) const {
  Sum sum;
  for (const ParameterArray& array : layout) {
    if (array.spec.domain != Domain::distribution) continue;
    const std::vector<double>& counts = (*this)[array.spec.name].weights;
    for (std::size_t k = 0; k < counts.size(); ++k) {
      if (array.values[k] > 0) sum += counts[k] * std::log(array.values[k]);
    }
  }
  return sum.value();
}

}  // namespace markovkit::detail
