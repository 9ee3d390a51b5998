#include "fit/pace.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "numeric/linear_algebra.hpp"

namespace markovkit::detail {

Extrapolation::Extrapolation(std::vector<double> first, std::vector<double> second,
                             std::vector<double> third, std::span<const double> metric)
    : origin_(std::move(first)), slope_(std::move(second)), bend_(std::move(third)) {
  double slopes = 0;
  double bends = 0;
  for (std::size_t k = 0; k < origin_.size(); ++k) {
    bend_[k] -= slope_[k];
    slope_[k] -= origin_[k];
    bend_[k] -= slope_[k];
    slopes += (metric[k] * slope_[k]) * (metric[k] * slope_[k]);
    bends += (metric[k] * bend_[k]) * (metric[k] * bend_[k]);
  }
  if (const double length = std::sqrt(slopes / bends); length > 1) ideal_length_ = length;
}

std::vector<double> Extrapolation::at(double length) const {
  std::vector<double> point = origin_;
  for (std::size_t k = 0; k < point.size(); ++k)
    point[k] += length * (2 * slope_[k] + length * bend_[k]);
  return point;
}

void Secants::add(std::vector<double> point, std::vector<double> image) {
  constexpr std::size_t most = 20;
  if (size() == most) {
    steps_.erase(steps_.begin());
    images_.erase(images_.begin());
  }
  std::ranges::transform(image, point, point.begin(), std::minus());
  steps_.push_back(std::move(point));
  images_.push_back(std::move(image));
}

std::vector<double> Secants::fixed_point(std::span<const double> metric) const {
  // Least squares for the mix of the steps that comes nearest to no step at all.
  constexpr double ridge = 1e-10;
  const std::size_t count = size() - 1;
  std::vector<std::vector<double>> changes = steps_;
  for (std::size_t i = 0; i <= count; ++i) {
    for (std::size_t k = 0; k < metric.size(); ++k)
      changes[i][k] = metric[k] * (steps_[count][k] - (i < count ? steps_[i][k] : 0));
  }
  const auto dot = [&](std::size_t i, std::size_t j) {
    return std::transform_reduce(changes[i].begin(), changes[i].end(), changes[j].begin(), 0.0);
  };
  std::vector<double> products(count * count);
  std::vector<double> mix(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < i; ++j)
      products[i * count + j] = products[j * count + i] = dot(i, j);
    products[i * count + i] = dot(i, i) * (1 + ridge) + 1e-100;
    mix[i] = dot(i, count);
  }
  solve(products, mix);
  std::vector<double> point = images_[count];
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < point.size(); ++k)
      point[k] += mix[i] * (images_[i][k] - images_[count][k]);
  }
  return point;
}

void Pace::step(double gain, double rounding) {
  before_ = std::exchange(last_, gain);
  if (gain <= rounding) {
    left_ = 0;
  } else if (last_was_plain_) {
    // Gains shrink geometrically near a maximum, which tells how much is left.
    left_ = gain < before_ ? gain * std::max(before_ / (before_ - gain), slowness_) : infinity;
  } else {
    left_ = std::max(left_, gain);
  }
  last_was_plain_ = true;
}

void Pace::measure(double ideal_length) {
  // One length can be short by luck, when a fast part still hides a slow one.
  slowness_ = std::clamp(std::max(ideal_length, slowness_ / 2), 1.0, 1e3);
}

void Pace::leap(double gain) {
  before_ = std::exchange(last_, gain);
  // The leap itself has covered most of what plain steps would have crept through.
  left_ = recent() * std::min(slowness_, 30.0);
  last_was_plain_ = false;
}

}  // namespace markovkit::detail
