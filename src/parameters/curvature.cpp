#include "parameters/curvature.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "numeric/linear_algebra.hpp"
#include "numeric/special.hpp"
#include "parameters/directions.hpp"
#include "parameters/information.hpp"

namespace markovkit::detail {
namespace {

using enum EstimateStatus;

/// In whitened directions an eigenvalue is the share of the information that survives the states'
/// being hidden. Less than this cannot be told from none.
constexpr double least_share = 1e-6;
/// An estimate is undetermined if this much of it lies in directions without information.
constexpr double most_unseen = 1e-4;
/// A model from which a Newton step gains more log-likelihood than this is not at a maximum.
constexpr double most_left_to_gain = 0.02;

/// Symmetric in the estimate, in its log above `least`, or in its logit within the range.
void set_interval(Estimate& estimate, double least, double most, double quantile) {
  const double half = quantile * estimate.standard_error;
  const double below = estimate.value - least;
  const double above = most - estimate.value;
  const auto end = [&](double sign) {
    if (least == -infinity) return estimate.value + sign * half;
    if (most == infinity) return least + below * std::exp(sign * half / below);
    const double odds_against = above / below * std::exp(-sign * half * (1 / below + 1 / above));
    return least + (most - least) / (1 + odds_against);
  };
  estimate.lower = end(-1);
  estimate.upper = end(1);
}

}  // namespace

Curvature::Curvature(std::vector<double> information, std::size_t size, double level)
    : size_(size), level_(level), vectors_(std::move(information)), threshold_(least_share) {
  // The matrix would be symmetric if the differences were exact, which measures their error.
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double& lower = vectors_[i * size + j];
      double& upper = vectors_[j * size + i];
      if (!std::isfinite(lower + upper)) fail("the information overflows; rescale the data");
      threshold_ = std::max(threshold_, 4 * std::abs(lower - upper));
      lower = upper = (lower + upper) / 2;
    }
  }
  if (size > 0) shares_ = diagonalize(vectors_, size);
}

std::vector<double> Curvature::rotated(std::span<const double> slopes) const {
  std::vector<double> result(size_);
  for (std::size_t k = 0; k < size_; ++k)
    result[k] = std::inner_product(slopes.begin(), slopes.end(), &vectors_[k * size_], 0.0);
  return result;
}

void Curvature::add(Estimate estimate, std::span<const double> slopes, double least, double most) {
  std::vector<double> row(size_, missing);
  if (estimate.status == estimated) {
    row = rotated(slopes);
    // Slopes carry the data's units, and their squares could overflow.
    double unit = 0;
    for (const double slope : row) unit = std::max(unit, std::abs(slope));
    double whole = 0;
    double unseen = 0;
    double variance = 0;
    for (std::size_t k = 0; k < size_; ++k) {
      const double part = row[k] / unit * (row[k] / unit);
      const bool seen = shares_[k] > threshold_;
      whole += part;
      (seen ? variance : unseen) += seen ? part / shares_[k] : part;
      row[k] = seen ? row[k] / std::sqrt(shares_[k]) : 0;
    }
    estimate.standard_error = unit * std::sqrt(variance);
    set_interval(estimate, least, most, -normal_quantile((1 - level_) / 2));
    if (!(unseen <= most_unseen * whole)) estimate.status = undetermined;
  }
  if (estimate.status != estimated) {
    estimate.standard_error = estimate.lower = estimate.upper = missing;
    std::ranges::fill(row, missing);
  }
  estimates_.push_back(std::move(estimate));
  factor_.insert(factor_.end(), row.begin(), row.end());
}

StandardErrors Curvature::report(std::span<const double> gradient) && {
  const std::vector<double> slopes = rotated(gradient);
  double gain = 0;
  for (std::size_t k = 0; k < size_; ++k)
    gain += slopes[k] * slopes[k] / (shares_[k] > threshold_ ? shares_[k] : 1) / 2;
  auto factor = Array<double>::from({estimates_.size(), size_}, factor_);
  StandardErrors errors = {level_, std::move(estimates_), {}, std::move(factor)};
  if (!(gain <= most_left_to_gain && (size_ == 0 || shares_[0] > -100 * threshold_))) {
    errors.warnings.emplace_back(
        "the model is not at a maximum for these data, so its standard errors mean little; fit it "
        "to them first");
  }
  return errors;
}

void check_free_parameters(std::size_t count) {
  check_limit("the number of free parameters for standard errors", count, limit::free_parameters);
}

StandardErrors errors_from_curvature(std::size_t size,
                                     const std::function<Reading(std::span<const double>)>& read,
                                     std::span<const Quantity> quantities, double level) {
  check_level(level);
  check_free_parameters(size);
  std::vector<double> point(size);
  std::vector<double> information(size * size);
  std::vector<double> slopes(quantities.size() * size);
  const Reading centre = read(point);
  for (std::size_t axis = 0; axis < size; ++axis) {
    point[axis] = difference_step;
    const Reading ahead = read(point);
    point[axis] = -difference_step;
    const Reading back = read(point);
    point[axis] = 0;
    for (std::size_t k = 0; k < size; ++k)
      information[axis * size + k] = (back.gradient[k] - ahead.gradient[k]) / (2 * difference_step);
    for (std::size_t k = 0; k < quantities.size(); ++k)
      slopes[k * size + axis] = (ahead.values[k] - back.values[k]) / (2 * difference_step);
  }
  Curvature curvature(std::move(information), size, level);
  for (std::size_t k = 0; k < quantities.size(); ++k) {
    const Quantity& quantity = quantities[k];
    curvature.add({.name = quantity.name, .value = centre.values[k], .status = quantity.status},
                  std::span(slopes).subspan(k * size, size), quantity.least, quantity.most);
  }
  StandardErrors errors = std::move(curvature).report(centre.gradient);
  warn_of_statuses(errors);
  return errors;
}

}  // namespace markovkit::detail
