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

}  // namespace

class Normals::Estimator {
 public:
  Estimator(const Normals& old, std::span<const double> statistics,
            std::vector<std::string>& warnings)
      : old_(old),
        columns_(old.columns_),
        statistics_(statistics),
        warnings_(warnings),
        means_(old.means_),
        spread_(old.spread_) {}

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
    if (visited) return;
    warnings_.push_back(old_.axes_ == 1 ? unvisited(normal)
                                        : unvisited(old_.name(normal)) + " components");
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
    warnings_.push_back(
        fmt::format("column {} is constant, so its variance is held at a floor on which the "
                    "likelihood depends; leave it out",
                    column));
    return std::abs(mean) < 1e-100 ? 1 : square(1e-6 * mean);
  }

  double floored(double variance, double floor, std::size_t normal) {
    if (variance >= floor) return variance;
    std::string warning = fmt::format(
        "{} has collapsed onto repeated values, so its variance is held at a floor on which the "
        "likelihood depends",
        old_.name(normal));
    if (warnings_.empty() || warnings_.back() != warning) warnings_.push_back(std::move(warning));
    return floor;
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
        spread_[(normal * columns_ + first) / pooled] = floored(sum / total, floor, normal);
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
        const double entry = i == j ? floored(sum / total, floors_[i], first) : sum / total;
        if (i == j) deviations[i] = std::sqrt(entry);
        matrix[i * columns_ + j] = matrix[j * columns_ + i] = entry;
        correlations[i * columns_ + j] = correlations[j * columns_ + i] =
            entry / deviations[i] / deviations[j];
      }
    }
    if (columns_ == 1 || !raise_eigenvalues(correlations, columns_, least_eigenvalue)) return;
    warnings_.push_back(
        fmt::format("the columns are linearly dependent in {}, so its covariance is held at a "
                    "floor on which the likelihood depends",
                    old_.name(first)));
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
  std::vector<std::string>& warnings_;
  Array<double> means_;
  Array<double> spread_;
  std::vector<double> floors_;
};

std::shared_ptr<const Normals> Normals::maximize(std::span<const double> statistics,
                                                 std::vector<std::string>& warnings) const {
  return Estimator(*this, statistics, warnings).run();
}

}  // namespace markovkit::detail
