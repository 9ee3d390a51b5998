// The M-step of normal distributions, with floors that follow the units of each column.

#include <cmath>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "emission/common.hpp"
#include "emission/normals.hpp"
#include "numeric/linear_algebra.hpp"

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

class Normals::Estimator {
 public:
  Estimator(const Normals& old, std::span<const double> statistics, Findings& findings)
      : old_(old),
        columns_(old.columns_),
        statistics_(statistics),
        findings_(findings),
        means_(old.means_),
        spread_(old.spread_),
        constant_(columns_) {}

  std::shared_ptr<const Normals> run() {
    if (!std::ranges::all_of(statistics_, [](double value) { return std::isfinite(value); })) {
      fail("the squares of the data overflow; rescale the data");
    }
    for (std::size_t normal = 0; normal < old_.count_; ++normal) estimate_means(normal);
    for (std::size_t column = 0; column < columns_; ++column) floors_.push_back(floor_of(column));
    for (std::size_t normal = 0; normal < old_.count_; normal += old_.share_) {
      old_.has_matrices() ? estimate_matrix(normal) : estimate_variances(normal);
    }
    const Array<double> none;
    return std::make_shared<const Normals>(old_.axes_, std::move(means_),
                                           old_.has_matrices() ? none : spread_,
                                           old_.has_matrices() ? spread_ : none);
  }

 private:
  const double* moments(std::size_t normal) const {
    return &statistics_[normal * old_.moments_size()];
  }
  double weight(std::size_t normal, std::size_t column) const {
    const double value = moments(normal)[old_.correlated() ? 0 : column];
    return has_weight(value) ? value : 0;
  }
  /// How far the mean moves.
  double shift(std::size_t normal, std::size_t column) const {
    const double sum = moments(normal)[(old_.correlated() ? 1 : columns_) + column];
    return weight(normal, column) > 0 ? sum / weight(normal, column) : 0;
  }
  /// The weighted sum of products of deviations from the new means, for i >= j. A sum of squares is
  /// not taken below the rounding error of the subtraction.
  double scatter(std::size_t normal, std::size_t i, std::size_t j) const {
    const double about_old =
        moments(normal)[old_.correlated() ? 1 + columns_ * (i + 1) + j : 2 * columns_ + i];
    const double about_new = about_old - weight(normal, i) * shift(normal, i) * shift(normal, j);
    return i == j ? std::max(about_new, 4 * epsilon * about_old) : about_new;
  }

  void estimate_means(std::size_t normal) {
    bool visited = false;
    for (std::size_t column = 0; column < columns_; ++column) {
      means_[normal * columns_ + column] += shift(normal, column);
      visited = visited || weight(normal, column) > 0;
    }
    if (!visited) report(Finding::Kind::unvisited, normal);
  }

  double floor_of(std::size_t column) {
    double total = 0;
    double mean = 0;
    double sum_of_squares = 0;
    for (std::size_t normal = 0; normal < old_.count_; ++normal) {
      const double added = weight(normal, column);
      if (added == 0) continue;
      const double gap = means_[normal * columns_ + column] - mean;
      sum_of_squares +=
          scatter(normal, column, column) + gap * (added * total / (total + added)) * gap;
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

  double floored(double variance, double floor, std::size_t normal, std::size_t column) {
    if (variance >= floor) return variance;
    if (!constant_[column]) report(Finding::Kind::collapsed, normal, column);
    return floor;
  }

  /// How many columns are linear functions of earlier ones in the data as a whole.
  std::size_t dependent_in_data() {
    if (dependent_in_data_) return *dependent_in_data_;
    std::vector<double> pooled(columns_ * columns_);
    std::vector<double> centre(columns_);
    std::vector<double> gaps(columns_);
    double total = 0;
    for (std::size_t normal = 0; normal < old_.count_; ++normal) {
      const double added = weight(normal, 0);
      for (std::size_t i = 0; i < columns_ && added > 0; ++i) {
        gaps[i] = means_[normal * columns_ + i] - centre[i];
        centre[i] += gaps[i] * (added / (total + added));
        for (std::size_t j = 0; j <= i; ++j) {
          const double between = gaps[i] * (added * total / (total + added)) * gaps[j];
          if (!constant_[i] && !constant_[j])
            pooled[i * columns_ + j] += scatter(normal, i, j) + between;
        }
      }
      total += added;
    }
    const std::vector<std::size_t> dependent = dependent_columns(std::move(pooled), columns_);
    for (const std::size_t column : dependent)
      findings_.push_back({.kind = Finding::Kind::dependent_columns, .column = column});
    return dependent_in_data_.emplace(dependent.size());
  }

  void estimate_variances(std::size_t normal) {
    const std::size_t pooled = old_.form_ == Covariance::spherical ? columns_ : 1;
    for (std::size_t first = 0; first < columns_; first += pooled) {
      double total = 0;
      double sum = 0;
      double floor = infinity;
      for (std::size_t column = first; column < first + pooled; ++column) {
        total += weight(normal, column);
        sum += scatter(normal, column, column);
        floor = std::min(floor, floors_[column]);
      }
      if (total > 0)
        spread_[(normal * columns_ + first) / pooled] = floored(sum / total, floor, normal, first);
    }
  }

  void estimate_matrix(std::size_t first) {
    double total = 0;
    for (std::size_t k = 0; k < old_.share_; ++k) total += weight(first + k, 0);
    if (total == 0) return;
    double* matrix = &spread_[old_.matrix_offset(first)];
    std::vector<double> deviations(columns_);
    std::vector<double> correlations(columns_ * columns_);
    for (std::size_t i = 0; i < columns_; ++i) {
      for (std::size_t j = i + 1; j-- > 0;) {
        double sum = 0;
        for (std::size_t k = 0; k < old_.share_; ++k) sum += scatter(first + k, i, j);
        const double entry = i == j ? floored(sum / total, floors_[i], first, i) : sum / total;
        if (i == j) deviations[i] = std::sqrt(entry);
        matrix[i * columns_ + j] = matrix[j * columns_ + i] = entry;
        correlations[i * columns_ + j] = correlations[j * columns_ + i] =
            entry / deviations[i] / deviations[j];
      }
    }
    const std::size_t raised =
        columns_ == 1 ? 0 : raise_eigenvalues(correlations, columns_, least_eigenvalue);
    if (raised == 0) return;
    if (raised > dependent_in_data()) report(Finding::Kind::collapsed, first);
    for (std::size_t i = 0; i < columns_; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        matrix[i * columns_ + j] = matrix[j * columns_ + i] =
            correlations[i * columns_ + j] * deviations[i] * deviations[j];
      }
    }
  }

  const Normals& old_;
  std::size_t columns_;
  std::span<const double> statistics_;
  Findings& findings_;
  Array<double> means_;
  Array<double> spread_;
  std::vector<double> floors_;
  std::vector<bool> constant_;
  std::optional<std::size_t> dependent_in_data_;
};

std::shared_ptr<const Normals> Normals::maximize(std::span<const double> statistics,
                                                 Findings& findings) const {
  return Estimator(*this, statistics, findings).run();
}

}  // namespace markovkit::detail
