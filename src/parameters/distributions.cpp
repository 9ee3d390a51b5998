#include "parameters/distributions.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "numeric/linear_algebra.hpp"

namespace markovkit::detail {
namespace {

constexpr double rounding = 1e-12;

/// The row sums of a cluster as linear equations in its variables: A x = b.
class RowSums {
 public:
  RowSums(const Cluster& cluster, std::span<const double> probabilities)
      : rows_(cluster.blocks.size()), rows_of_(cluster.variables) {
    check_limit("the number of rows of probabilities that ties join", rows_, limit::tied_rows);
    for (std::size_t row = 0; row < rows_; ++row) {
      Sum left;
      left += 1;
      for (const auto [entry, variable] : cluster.members[row]) {
        if (variable == Cluster::held) left += -probabilities[entry];
        if (variable != Cluster::held) rows_of_[variable].push_back(row);
      }
      targets_.push_back(left.value());
    }
  }

  /// Rows whose equations imply the others'.
  std::vector<std::size_t> independent() const {
    std::vector<double> matrix = gram(std::vector<double>(rows_of_.size(), 1));
    return row_reduce(matrix, rows_);
  }

  /// Maximises sum counts log x, from a positive x. False if the equations have no solution.
  bool maximize(std::vector<double> counts, std::vector<double>& x) const {
    const double total = std::reduce(counts.begin(), counts.end());
    if (rows_ > 1) {
      // A slight pull to the old values, which cannot lower the objective, decides the variables
      // that have no counts and keeps all of them positive.
      for (std::size_t k = 0; k < x.size(); ++k) {
        const double share = has_weight(total) ? counts[k] / total : 0;
        x[k] = std::max(x[k], 1e-200);
        counts[k] = share + 1e-10 * x[k] * static_cast<double>(rows_of_[k].size());
      }
      follow_multipliers(counts, x);
    } else if (has_weight(total)) {
      for (std::size_t k = 0; k < x.size(); ++k) {
        x[k] = counts[k] / total * targets_[0] / static_cast<double>(rows_of_[k].size());
      }
    }
    return miss(x) <= rounding;
  }

 private:
  /// A x - b.
  std::vector<double> residuals(std::span<const double> x) const {
    std::vector<Sum> sums(rows_);
    for (std::size_t k = 0; k < x.size(); ++k) {
      for (const std::size_t row : rows_of_[k]) sums[row] += x[k];
    }
    std::vector<double> all(rows_);
    for (std::size_t row = 0; row < rows_; ++row) all[row] = sums[row].value() - targets_[row];
    return all;
  }

  double miss(std::span<const double> x) const {
    double sum = 0;
    for (const double residual : residuals(x)) sum += residual * residual;
    return std::sqrt(sum);
  }

  /// A diag(weights) A'.
  std::vector<double> gram(std::span<const double> weights) const {
    std::vector<double> matrix(rows_ * rows_);
    for (std::size_t k = 0; k < weights.size(); ++k) {
      for (const std::size_t i : rows_of_[k]) {
        for (const std::size_t j : rows_of_[k]) matrix[i * rows_ + j] += weights[k];
      }
    }
    return matrix;
  }

  /// A' y, for the y that is zero outside the `kept` rows and solves A diag(weights) A' y = right.
  std::vector<double> correction(std::span<const std::size_t> kept, std::span<const double> weights,
                                 std::span<const double> right) const {
    const std::vector<double> whole = gram(weights);
    std::vector<double> matrix;
    std::vector<double> solution;
    for (const std::size_t i : kept) {
      for (const std::size_t j : kept) matrix.push_back(whole[i * rows_ + j]);
      solution.push_back(right[i]);
    }
    solve_positive(matrix, solution);
    std::vector<double> y(rows_);
    for (std::size_t i = 0; i < kept.size(); ++i) y[kept[i]] = solution[i];
    std::vector<double> result(weights.size());
    for (std::size_t k = 0; k < result.size(); ++k) {
      for (const std::size_t row : rows_of_[k]) result[k] += y[row];
    }
    return result;
  }

  /// Newton's method on x s = counts and A x = b, where s = A' multipliers; x and s stay positive.
  void follow_multipliers(std::span<const double> counts, std::vector<double>& x) const {
    const std::vector<std::size_t> kept = independent();
    const double total = std::reduce(counts.begin(), counts.end());
    std::vector<double> s;
    for (const auto& rows : rows_of_) s.push_back(total * static_cast<double>(rows.size()));
    std::vector<double> weights(x.size());
    std::vector<double> ideal(x.size());
    for (int iteration = 0, settled = 0; iteration < 200 && settled < 2; ++iteration) {
      std::ranges::transform(x, s, weights.begin(), std::divides());
      std::ranges::transform(counts, s, ideal.begin(), std::divides());
      const std::vector<double> ds = correction(kept, weights, residuals(ideal));
      const auto dx = [&](std::size_t k) { return ideal[k] - x[k] - weights[k] * ds[k]; };
      double length = 1;
      double largest = 0;
      for (std::size_t k = 0; k < x.size(); ++k) {
        length = std::min(length, 0.99 / std::max({-dx(k) / x[k], -ds[k] / s[k], 0.5}));
        largest = std::max(largest, std::abs(dx(k)));
      }
      for (std::size_t k = 0; k < x.size(); ++k) {
        x[k] += length * dx(k);
        s[k] += length * ds[k];
      }
      settled = largest < 1e-13 ? settled + 1 : 0;
    }
    // What rounding left of the sums' errors, spread in proportion.
    const std::vector<double> excess = correction(kept, x, residuals(x));
    for (std::size_t k = 0; k < x.size(); ++k) x[k] *= std::max(1 - excess[k], 0.5);
  }

  std::size_t rows_;
  /// For each variable, the row of each entry that takes it.
  std::vector<std::vector<std::size_t>> rows_of_;
  std::vector<double> targets_;
};

std::vector<Cluster> nonzero_clusters(const ArrayRules& rules, std::span<const std::size_t> offsets,
                                      std::span<const double> probabilities) {
  return rules.clusters(offsets,
                        [&](std::size_t k) { return probabilities[rules.leader(k)] == 0; });
}

/// Returns false, changing nothing, if the cluster's rows cannot sum to one.
bool maximize_cluster(const Cluster& cluster, std::span<const double> counts,
                      std::span<double> probabilities) {
  std::vector<double> pooled(cluster.variables);
  std::vector<double> x(cluster.variables);
  cluster.for_each_free([&](std::size_t entry, std::size_t variable) {
    pooled[variable] += counts[entry];
    x[variable] = probabilities[entry];
  });
  if (!RowSums(cluster, probabilities).maximize(std::move(pooled), x)) return false;
  cluster.for_each_free([&](auto entry, auto variable) { probabilities[entry] = x[variable]; });
  return true;
}

std::string row_name(const ParameterArray& array, std::size_t row) {
  if (array.shape.size() == 1) return std::string(array.spec.name);
  return entry_name(array.spec.name, {array.shape.begin(), array.shape.end() - 1}, row);
}

std::vector<std::size_t> row_offsets(const Array<double>& probabilities) {
  return even_offsets(probabilities.size(), probabilities.shape().back());
}

template <class T>
std::span<T> row_at(std::span<T> values, std::span<const std::size_t> offsets, std::size_t row) {
  return values.subspan(offsets[row], offsets[row + 1] - offsets[row]);
}

}  // namespace

std::vector<double> with_prior_counts(const ArrayRules& rules, std::vector<double> counts,
                                      std::span<const double> probabilities) {
  for (std::size_t k = 0; k < rules.weights.size(); ++k) {
    if (probabilities[k] > 0) counts[k] += rules.weights[k];
  }
  return counts;
}

std::vector<std::size_t> set_proportions(const ArrayRules& rules, std::span<const double> counts,
                                         std::span<const std::size_t> offsets,
                                         std::span<double> probabilities) {
  std::vector<std::size_t> kept;
  if (!rules.constrained()) {
    for (std::size_t row = 0; row + 1 < offsets.size(); ++row) {
      if (!set_proportional(row_at(counts, offsets, row), row_at(probabilities, offsets, row))) {
        kept.push_back(row);
      }
    }
    return kept;
  }
  for (const Cluster& cluster : nonzero_clusters(rules, offsets, probabilities)) {
    double total = 0;
    cluster.for_each_free([&](std::size_t entry, std::size_t) { total += counts[entry]; });
    if (has_weight(total)) {
      maximize_cluster(cluster, counts, probabilities);
    } else if (cluster.variables > 1) {
      kept.insert(kept.end(), cluster.blocks.begin(), cluster.blocks.end());
    }
  }
  return kept;
}

std::vector<std::size_t> set_proportions(const ArrayRules& rules, std::span<const double> counts,
                                         Array<double>& probabilities) {
  return set_proportions(rules, counts, row_offsets(probabilities), probabilities);
}

std::vector<double> proportion_gradient(std::vector<double> counts,
                                        std::span<const double> probabilities) {
  std::ranges::transform(counts, probabilities, counts.begin(),
                         [](double count, double p) { return p > 0 ? count / p : 0; });
  return counts;
}

Evidence proportion_evidence(std::span<const double> counts, std::span<const std::size_t> offsets,
                             std::span<const double> probabilities) {
  Evidence evidence;
  evidence.rows.reserve(probabilities.size());
  evidence.information.reserve(probabilities.size());
  for (std::size_t row = 0; row + 1 < offsets.size(); ++row) {
    heed_interrupts_at(row, 64);
    const auto own = row_at(counts, offsets, row);
    const double total = std::reduce(own.begin(), own.end());
    for (const double p : row_at(probabilities, offsets, row)) {
      evidence.rows.push_back(total);
      evidence.information.push_back(p > 0 ? total / p : 0);
    }
  }
  return evidence;
}

Evidence proportion_evidence(std::span<const double> counts, const Array<double>& probabilities) {
  return proportion_evidence(counts, row_offsets(probabilities), probabilities);
}

void settle_full_rows(ArrayRules& rules, const ParameterArray& array) {
  std::vector<bool> emptied(array.size());
  for (std::size_t row = 0; row + 1 < array.offsets.size(); ++row) {
    const auto fixed = row_at(std::span(rules.fixed_values), array.offsets, row);
    double sum = 0;
    for (const double value : fixed) sum += std::isnan(value) ? 0 : value;
    const bool whole = std::ranges::none_of(fixed, [](double value) { return std::isnan(value); });
    if (whole ? !rescale_to_one(fixed) : sum > 1 + rounding) {
      fail("the fixed entries of {} sum to {}, but probabilities sum to 1", row_name(array, row),
           sum);
    }
    for (std::size_t k = array.offsets[row]; k < array.offsets[row + 1]; ++k) {
      if (sum >= 1 - rounding && !rules.fixed(k)) emptied[rules.leader(k)] = true;
    }
  }
  for (std::size_t k = 0; k < array.size(); ++k) {
    if (emptied[rules.leader(k)]) rules.fixed_values[k] = 0;
  }
}

void restore_sums(const ArrayRules& rules, ParameterArray& array) {
  const std::vector<double> given = array.values;
  for (const Cluster& cluster : nonzero_clusters(rules, array.offsets, given)) {
    if (!maximize_cluster(cluster, given, array.values)) {
      fail(
          "the constraints on {}{} cannot hold: the probabilities could not sum to 1, given that "
          "zeros stay zero",
          row_name(array, cluster.blocks[0]),
          cluster.blocks.size() > 1 ? " and the rows tied to it" : "");
    }
  }
}

std::size_t free_probabilities(const ArrayRules& rules, const ParameterArray& array) {
  // A sparse array's structure is in its positions, so a stored zero is an estimate.
  const auto structural = [&](std::size_t k) {
    return array.positions.empty() && array.values[rules.leader(k)] == 0;
  };
  std::size_t count = 0;
  if (!rules.constrained()) {
    for (std::size_t k = 0; k < array.size(); ++k) count += structural(k) ? 0 : 1;
    return count - (array.offsets.size() - 1);
  }
  for (const Cluster& cluster : rules.clusters(array.offsets, structural)) {
    count += cluster.variables - RowSums(cluster, array.values).independent().size();
  }
  return count;
}

}  // namespace markovkit::detail
