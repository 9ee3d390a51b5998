// The M-step of normal distributions, with floors that follow the units of each column.

#include <cmath>

#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "emission/normals_moments.hpp"
#include "numeric/linear_algebra.hpp"
#include "parameters/covariances.hpp"

namespace markovkit::detail {
namespace {

/// The least variance, relative to the column's. It is low enough to bind only on a collapse, even
/// when the states lie a hundred million standard deviations apart.
constexpr double least_variance = 1e-18;
/// The least eigenvalue of a correlation matrix.
constexpr double least_eigenvalue = 1e-9;

double square(double x) {
  return x * x;
}

/// The columns that earlier ones predict all but exactly, from the lower triangle of their scatter
/// matrix. Columns without any scatter are passed over.
std::vector<std::size_t> dependent_columns(std::vector<double> scatter, std::size_t size) {
  std::vector<double> variances(size);
  for (std::size_t k = 0; k < size; ++k) variances[k] = scatter[k * (size + 1)];
  std::vector<std::size_t> dependent;
  for (std::size_t k = 0; k < size; ++k) {
    if (variances[k] <= 0) continue;
    const double unexplained = scatter[k * (size + 1)];
    if (unexplained < 100 * least_eigenvalue * variances[k]) {
      dependent.push_back(k);
      continue;
    }
    for (std::size_t i = k + 1; i < size; ++i) {
      const double slope = scatter[i * size + k] / unexplained;
      for (std::size_t j = k + 1; j <= i; ++j)
        scatter[i * size + j] -= slope * scatter[j * size + k];
    }
  }
  return dependent;
}

}  // namespace

/// The means are estimated given the old spread, and then the spread given the new means. That is
/// the joint maximum unless means are constrained, and even then neither half lowers the objective.
class Normals::Estimator {
 public:
  Estimator(const Normals& old, std::span<const double> statistics, const Rules& rules,
            Findings& findings)
      : old_(old),
        columns_(old.columns_),
        data_(old, statistics, rules),
        rules_(rules[old.spread_name()]),
        findings_(findings),
        means_(old.means_),
        spread_(old.spread_),
        floored_(spread_.size()),
        constant_(columns_) {
    const std::vector<double> moves = old.mean_moves(data_, rules["means"]);
    std::ranges::transform(means_, moves, means_.begin(), std::plus());
    for (std::size_t normal = 0; normal < old.count_; ++normal) check_visited(normal);
    for (std::size_t column = 0; column < columns_; ++column) floors_.push_back(floor_of(column));
    Moments::Sums products = data_.products(moves);
    old.correlated() ? estimate_matrices(std::move(products))
                     : estimate_variances(std::move(products));
  }

  std::shared_ptr<const Normals> result() const {
    const Array<double> none;
    return std::make_shared<const Normals>(old_.axes_, means_, old_.has_matrices() ? none : spread_,
                                           old_.has_matrices() ? spread_ : none);
  }
  const std::vector<bool>& floored() const { return floored_; }

 private:
  double data_mean(std::size_t normal, std::size_t column) const {
    return old_.means_[normal * columns_ + column] + data_.shift(normal, column);
  }

  void check_visited(std::size_t normal) {
    for (std::size_t column = 0; column < columns_; ++column) {
      if (data_.weight(normal, column) > 0) return;
    }
    report(Finding::Kind::unvisited, normal);
  }

  double floor_of(std::size_t column) {
    double total = 0;
    double mean = 0;
    double sum_of_squares = 0;
    for (std::size_t normal = 0; normal < old_.count_; ++normal) {
      const double added = data_.weight(normal, column);
      if (added == 0) continue;
      const double gap = data_mean(normal, column) - mean;
      sum_of_squares +=
          data_.scatter(normal, column, column) + gap * (added * total / (total + added)) * gap;
      total += added;
      mean += gap * (added / total);
    }
    const double resolution = std::max(square(8 * epsilon * mean), smallest_normal / epsilon);
    if (total == 0) return resolution;
    if (sum_of_squares / total > resolution)
      return std::max(least_variance * sum_of_squares / total, resolution);
    findings_.push_back({.kind = Finding::Kind::constant_column, .column = column});
    constant_[column] = true;
    return std::abs(mean) < 1e-100 ? 1 : square(1e-6 * mean);
  }

  /// Reports a state or component once, however many of its columns are at fault.
  void report(Finding::Kind kind, std::size_t normal, std::size_t column = Finding::none) {
    const std::size_t components = old_.count_ / old_.means_.shape()[0];
    const Finding finding = {kind, normal / components,
                             old_.axes_ == 1 ? Finding::none : normal % components, column};
    const auto who = [](const Finding& f) { return std::tuple(f.kind, f.state, f.component); };
    if (findings_.empty() || who(findings_.back()) != who(finding)) findings_.push_back(finding);
  }

  void hold_at_floor(std::size_t normal, std::size_t column) {
    for (std::size_t other = 0; other < columns_; ++other) {
      if (other != column && !old_.correlated()) continue;
      floored_[old_.spread_entry(normal, column, other)] = true;
      floored_[old_.spread_entry(normal, other, column)] = true;
    }
    if (!constant_[column]) report(Finding::Kind::collapsed, normal, column);
  }

  /// How many columns are linear functions of earlier ones in the data as a whole.
  std::size_t dependent_in_data() {
    if (dependent_in_data_) return *dependent_in_data_;
    std::vector<double> pooled(columns_ * columns_);
    std::vector<double> centre(columns_);
    std::vector<double> gaps(columns_);
    double total = 0;
    for (std::size_t normal = 0; normal < old_.count_; ++normal) {
      const double added = data_.weight(normal, 0);
      for (std::size_t i = 0; i < columns_ && added > 0; ++i) {
        gaps[i] = data_mean(normal, i) - centre[i];
        centre[i] += gaps[i] * (added / (total + added));
        for (std::size_t j = 0; j <= i; ++j) {
          const double between = gaps[i] * (added * total / (total + added)) * gaps[j];
          if (!constant_[i] && !constant_[j])
            pooled[i * columns_ + j] += data_.scatter(normal, i, j) + between;
        }
      }
      total += added;
    }
    const std::vector<std::size_t> dependent = dependent_columns(std::move(pooled), columns_);
    for (const std::size_t column : dependent)
      findings_.push_back({.kind = Finding::Kind::dependent_columns, .column = column});
    return dependent_in_data_.emplace(dependent.size());
  }

  void estimate_variances(Moments::Sums products) {
    rules_.set_ratios(std::move(products.sums), products.rows, spread_);
    rules_.pool(products.rows);
    // A variance that several columns share has the lowest of their floors.
    std::vector<double> floors(spread_.size(), infinity);
    const auto entry_of = [&](std::size_t k) {
      return old_.spread_entry(k / columns_, k % columns_, k % columns_);
    };
    for (std::size_t k = 0; k < means_.size(); ++k) {
      double& floor = floors[rules_.leader(entry_of(k))];
      floor = std::min(floor, floors_[k % columns_]);
    }
    for (std::size_t k = 0; k < means_.size(); ++k) {
      const std::size_t entry = entry_of(k);
      const double floor = floors[rules_.leader(entry)];
      if (spread_[entry] >= floor || rules_.fixed(entry) || products.rows[entry] == 0) continue;
      spread_[entry] = floor;
      hold_at_floor(k / columns_, k % columns_);
    }
  }

  void estimate_matrices(Moments::Sums products) {
    const std::size_t square = columns_ * columns_;
    if (!rules_.constrained()) {
      for (std::size_t block = 0; block < spread_.size() / square; ++block) {
        estimate_pooled({&block, 1}, products);
      }
      return;
    }
    for (const Cluster& cluster : rules_.clusters(even_offsets(spread_.size(), square))) {
      if (is_one_free_matrix(cluster, columns_)) {
        estimate_pooled(cluster.blocks, products);
      } else if (cluster.variables > 0) {
        estimate_patterned(cluster, products);
      }
    }
  }

  std::span<double> matrix_of(std::span<double> all, std::size_t block) const {
    return all.subspan(block * columns_ * columns_, columns_ * columns_);
  }

  /// What has to be raised to bring a matrix up to its floors.
  struct Shortfall {
    std::vector<std::size_t> columns;
    std::size_t eigenvalues = 0;
  };

  Shortfall raise_to_floors(std::span<double> matrix, double margin = 1) const {
    Shortfall shortfall;
    std::vector<double> deviations(columns_);
    std::vector<double> correlations(matrix.size());
    for (std::size_t i = 0; i < columns_; ++i) {
      double& variance = matrix[i * (columns_ + 1)];
      if (variance < margin * floors_[i]) shortfall.columns.push_back(i);
      variance = std::max(variance, floors_[i]);
      deviations[i] = std::sqrt(variance);
      for (std::size_t j = 0; j <= i; ++j) {
        correlations[i * columns_ + j] = correlations[j * columns_ + i] =
            matrix[i * columns_ + j] / deviations[i] / deviations[j];
      }
    }
    shortfall.eigenvalues = raise_eigenvalues(correlations, columns_, margin * least_eigenvalue);
    for (std::size_t i = 0; i < columns_ && shortfall.eigenvalues > 0; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        matrix[i * columns_ + j] = matrix[j * columns_ + i] =
            correlations[i * columns_ + j] * deviations[i] * deviations[j];
      }
    }
    return shortfall;
  }

  void note(const Shortfall& shortfall, std::size_t block) {
    const std::size_t normal = block * old_.share_;
    for (const std::size_t column : shortfall.columns) hold_at_floor(normal, column);
    if (shortfall.eigenvalues == 0) return;
    std::fill_n(floored_.begin() + old_.matrix_offset(normal), columns_ * columns_, true);
    if (shortfall.eigenvalues > dependent_in_data()) report(Finding::Kind::collapsed, normal);
  }

  /// One free matrix for all these blocks.
  void estimate_pooled(std::span<const std::size_t> blocks, Moments::Sums& products) {
    std::vector<double> matrix(columns_ * columns_);
    double rows = 0;
    for (const std::size_t block : blocks) {
      std::ranges::transform(matrix, matrix_of(products.sums, block), matrix.begin(), std::plus());
      rows += products.rows[block * matrix.size()];
    }
    if (rows == 0) return;
    for (double& entry : matrix) entry /= rows;
    const Shortfall shortfall = raise_to_floors(matrix);
    for (const std::size_t block : blocks) {
      std::ranges::copy(matrix, matrix_of(spread_, block).begin());
      note(shortfall, block);
    }
  }

  /// The floors go on the data's own matrices, since raising the result would break its pattern.
  void estimate_patterned(const Cluster& cluster, Moments::Sums& products) {
    std::vector<double> rows(spread_.size() / columns_ / columns_);
    for (const std::size_t block : cluster.blocks) {
      rows[block] = products.rows[block * columns_ * columns_];
      if (rows[block] == 0) continue;
      const std::span<double> scatter = matrix_of(products.sums, block);
      for (double& entry : scatter) entry /= rows[block];
      raise_to_floors(scatter);
      for (double& entry : scatter) entry *= rows[block];
    }
    climb_covariances(cluster, columns_, products.sums, rows, spread_);
    for (const std::size_t block : cluster.blocks) {
      const std::span<double> result = matrix_of(spread_, block);
      std::vector<double> copy(result.begin(), result.end());
      note(raise_to_floors(copy, 2), block);
    }
  }

  const Normals& old_;
  std::size_t columns_;
  Moments data_;
  const ArrayRules& rules_;
  Findings& findings_;
  Array<double> means_;
  Array<double> spread_;
  std::vector<bool> floored_;
  std::vector<double> floors_;
  std::vector<bool> constant_;
  std::optional<std::size_t> dependent_in_data_;
};

std::vector<double> Normals::mean_moves(const Moments& moments, const ArrayRules& rules) const {
  auto [sums, rows] = moments.deviations();
  std::vector<double> moves(means_.size());
  if (!rules.constrained() || !correlated()) {
    // Means that are tied count by their precision.
    if (rules.constrained()) sums = times_precision(sums);
    if (rules.constrained()) rows = times_precision(rows);
    rules.set_ratios(std::move(sums), std::move(rows), moves);
    return moves;
  }
  // Generalised least squares: a column that is held tells on those correlated with it.
  const std::vector<Precision> inverses = precisions();
  const std::vector<double> slopes = times_precision(sums);
  for (const Cluster& cluster : rules.clusters(even_offsets(means_.size(), columns_))) {
    cluster.check_solvable("means");
    std::vector<double> step(cluster.variables);
    std::vector<double> information(step.size() * step.size());
    for (std::size_t k = 0; k < cluster.blocks.size(); ++k) {
      const std::size_t normal = cluster.blocks[k];
      const double weight = rows[normal * columns_];
      const auto curvature = [&](std::size_t i, std::size_t j) {
        return weight * inverses[normal / share_].matrix[i * columns_ + j];
      };
      cluster.add_block(k, {&slopes[normal * columns_], columns_}, curvature, step, information);
    }
    solve_positive(information, step);
    cluster.for_each_free([&](auto entry, auto variable) { moves[entry] = step[variable]; });
  }
  return moves;
}

std::shared_ptr<const Normals> Normals::maximize(std::span<const double> statistics,
                                                 const Rules& rules, Findings& findings) const {
  return Estimator(*this, statistics, rules, findings).result();
}

std::vector<bool> Normals::floored(std::span<const double> statistics, const Rules& rules) const {
  Findings unwanted;
  return Estimator(*this, statistics, rules, unwanted).floored();
}

}  // namespace markovkit::detail
