#pragma once

#include <span>
#include <vector>

#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "emission/normals.hpp"
#include "parameters/rules.hpp"

namespace markovkit::detail {

/// The statistics of normal distributions, read together with their priors.
class Normals::Moments {
 public:
  Moments(const Normals& normals, std::span<const double> statistics, const Rules& rules);

  // The data alone.

  double weight(std::size_t normal, std::size_t column) const {
    const double value = moments(normal)[normals_.correlated() ? 0 : column];
    return has_weight(value) ? value : 0;
  }
  /// How far the data's mean lies from the current one.
  double shift(std::size_t normal, std::size_t column) const {
    const double sum = moments(normal)[(normals_.correlated() ? 1 : columns_) + column];
    return weight(normal, column) > 0 ? sum / weight(normal, column) : 0;
  }
  /// The weighted sum of products of deviations from the data's means, for i >= j. A sum of squares
  /// is not taken below the rounding error of the subtraction.
  double scatter(std::size_t normal, std::size_t i, std::size_t j) const {
    const double about_old =
        moments(normal)[normals_.correlated() ? 1 + columns_ * (i + 1) + j : 2 * columns_ + i];
    const double about_new = about_old - weight(normal, i) * shift(normal, i) * shift(normal, j);
    return i == j ? std::max(about_new, 4 * epsilon * about_old) : about_new;
  }

  // With the priors.

  /// A sum for each entry of a parameter, and the number of values in it.
  struct Sums {
    std::vector<double> sums, rows;
  };
  /// The deviations from the current means.
  Sums deviations() const;
  /// For the variances or covariances, the products of deviations from the means plus `moves`.
  Sums products(std::span<const double> moves) const;

 private:
  const double* moments(std::size_t normal) const {
    return &statistics_[normal * normals_.moments_size()];
  }

  const Normals& normals_;
  std::size_t columns_;
  std::span<const double> statistics_;
  const ArrayRules& mean_rules_;
  const ArrayRules& spread_rules_;
};

}  // namespace markovkit::detail
