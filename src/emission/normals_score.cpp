// What the statistics and priors of normal distributions say about their parameters.

#include <cmath>

#include "core/fail.hpp"
#include "emission/normals_moments.hpp"
#include "parameters/covariances.hpp"

namespace markovkit::detail {
namespace {

template <class Values>
std::span<const double> block_of(const Values& values, std::size_t block, std::size_t size) {
  return {values.data() + block * size, size};
}

/// Throws InputError unless a block that is estimated as one has a single prior weight.
double shared_weight(const ArrayRules& rules, std::string_view name, const Shape& shape,
                     std::size_t first, std::size_t size) {
  for (std::size_t k = first; k < first + size; ++k) {
    if (rules.weight(k) != rules.weight(first)) {
      fail("{} and {} need the same prior weight, because their columns are correlated",
           entry_name(name, shape, first), entry_name(name, shape, k));
    }
  }
  return rules.weight(first);
}

}  // namespace

Normals::Moments::Moments(const Normals& normals, std::span<const double> statistics,
                          const Rules& rules)
    : normals_(normals),
      columns_(normals.columns_),
      statistics_(statistics),
      mean_rules_(rules["means"]),
      spread_rules_(rules[normals.spread_name()]) {
  if (!std::ranges::all_of(statistics, [](double value) { return std::isfinite(value); })) {
    fail("the squares of the data overflow; rescale the data");
  }
}

Normals::Moments::Sums Normals::Moments::deviations() const {
  const Array<double>& means = normals_.means_;
  Sums all = {std::vector<double>(means.size()), std::vector<double>(means.size())};
  for (std::size_t normal = 0, k = 0; normal < normals_.count_; ++normal) {
    for (std::size_t column = 0; column < columns_; ++column, ++k) {
      const double prior = mean_rules_.weight(k);
      all.rows[k] = weight(normal, column) + prior;
      all.sums[k] = moments(normal)[(normals_.correlated() ? 1 : columns_) + column] +
                    prior * (mean_rules_.mode(k) - means[k]);
    }
  }
  return all;
}

Normals::Moments::Sums Normals::Moments::products(std::span<const double> moves) const {
  const std::size_t size = normals_.spread_.size();
  Sums all = {std::vector<double>(size), std::vector<double>(size)};
  for (std::size_t k = 0; k < spread_rules_.weights.size(); ++k) {
    all.rows[k] = spread_rules_.weight(k) * normals_.columns_per_variance();
    all.sums[k] = all.rows[k] * spread_rules_.mode(k);
  }
  std::vector<double> from_data(columns_);
  std::vector<double> from_prior(columns_);
  for (std::size_t normal = 0, k = 0; normal < normals_.count_; ++normal) {
    for (std::size_t i = 0; i < columns_; ++i, ++k) {
      const double prior = mean_rules_.weight(k);
      from_data[i] = moves[k] - shift(normal, i);
      from_prior[i] = prior > 0 ? normals_.means_[k] - mean_rules_.mode(k) + moves[k] : 0;
      for (std::size_t j = normals_.has_matrices() ? 0 : i; j <= i; ++j) {
        const std::size_t entry = normals_.spread_entry(normal, i, j);
        all.sums[entry] += scatter(normal, i, j) + weight(normal, i) * from_data[i] * from_data[j] +
                           prior * from_prior[i] * from_prior[j];
        all.rows[entry] += weight(normal, i);
        all.sums[normals_.spread_entry(normal, j, i)] = all.sums[entry];
        all.rows[normals_.spread_entry(normal, j, i)] = all.rows[entry];
      }
    }
  }
  return all;
}

std::vector<Precision> Normals::precisions() const {
  std::vector<Precision> all;
  for (std::size_t first = 0; first < count_ && correlated(); first += share_) {
    all.emplace_back(block_of(spread_, first / share_, columns_ * columns_), columns_);
  }
  return all;
}

std::vector<double> Normals::times_precision(std::span<const double> deviations) const {
  const std::vector<Precision> inverses = precisions();
  std::vector<double> result(deviations.size());
  for (std::size_t k = 0; k < result.size(); ++k) {
    const std::size_t normal = k / columns_;
    if (!correlated()) result[k] = deviations[k] / variance(normal, k % columns_);
    for (std::size_t j = 0; j < columns_ && correlated(); ++j) {
      result[k] += inverses[normal / share_].matrix[k % columns_ * columns_ + j] *
                   deviations[normal * columns_ + j];
    }
  }
  return result;
}

std::vector<std::vector<double>> Normals::gradient(std::span<const double> statistics,
                                                   const Rules& rules) const {
  const Moments moments(*this, statistics, rules);
  const auto [sums, rows] = moments.products(std::vector<double>(means_.size()));
  std::vector<double> spread;
  for (std::size_t k = 0; k < spread_.size() && !correlated(); ++k) {
    spread.push_back((sums[k] / spread_[k] - rows[k]) / (2 * spread_[k]));
  }
  const std::size_t square = columns_ * columns_;
  for (const Precision& precision : precisions()) {
    const auto part = precision.gradient({&sums[spread.size()], square}, rows[spread.size()]);
    spread.insert(spread.end(), part.begin(), part.end());
  }
  return {times_precision(moments.deviations().sums), std::move(spread)};
}

std::vector<Evidence> Normals::evidence(std::span<const double> statistics,
                                        const Rules& rules) const {
  const Moments moments(*this, statistics, rules);
  Evidence means = {moments.deviations().rows};
  Evidence spread = {moments.products(std::vector<double>(means_.size())).rows};
  spread.floored = floored(statistics, rules);
  for (std::size_t k = 0; k < means_.size(); ++k) {
    means.floored.push_back(spread.floored[spread_entry(k / columns_, k % columns_, k % columns_)]);
  }
  if (!correlated()) {
    means.information = times_precision(means.rows);
    for (std::size_t k = 0; k < spread_.size(); ++k) {
      spread.information.push_back(spread.rows[k] / (2 * spread_[k] * spread_[k]));
    }
    return {std::move(means), std::move(spread)};
  }
  const auto inverses = std::make_shared<const std::vector<Precision>>(precisions());
  means.between = [inverses, rows = means.rows, side = columns_, share = share_](auto a, auto b) {
    if (a / side != b / side) return 0.0;
    return rows[a] * (*inverses)[a / side / share].matrix[a % side * side + b % side];
  };
  spread.between = [inverses, rows = spread.rows, square = columns_ * columns_](auto a, auto b) {
    if (a / square != b / square) return 0.0;
    return rows[a] * (*inverses)[a / square].information(a % square, b % square);
  };
  return {std::move(means), std::move(spread)};
}

double Normals::log_prior(const Rules& rules) const {
  const ArrayRules& on_means = rules["means"];
  std::vector<double> gaps(on_means.weights.size());
  for (std::size_t k = 0; k < gaps.size(); ++k) {
    if (correlated() && k % columns_ == 0)
      shared_weight(on_means, "means", means_.shape(), k, columns_);
    gaps[k] = on_means.weight(k) > 0 ? means_[k] - on_means.mode(k) : 0;
  }
  const std::vector<double> whitened = times_precision(gaps);
  double total = log_spread_prior(rules[spread_name()]);
  for (std::size_t k = 0; k < gaps.size(); ++k) {
    total -= on_means.weight(k) * gaps[k] * whitened[k] / 2;
  }
  return total;
}

double Normals::log_spread_prior(const ArrayRules& rules) const {
  const std::size_t side = correlated() ? columns_ : 1;
  const std::size_t square = side * side;
  double total = 0;
  for (std::size_t first = 0; first < rules.weights.size(); first += square) {
    const double weight = shared_weight(rules, spread_name(), spread_.shape(), first, square);
    if (weight == 0) continue;
    const auto mode = block_of(rules.modes, first / square, square);
    const Precision at_mode(mode, side);
    if (!at_mode.definite || !is_symmetric(mode, side)) {
      fail("the prior value that starts at {} is not symmetric and positive definite",
           entry_name(spread_name(), spread_.shape(), first));
    }
    const Precision here(block_of(spread_, first / square, square), side);
    total += weight * columns_per_variance() *
             (here.log_density(mode, 1) - at_mode.log_density(mode, 1));
  }
  return total;
}

}  // namespace markovkit::detail
