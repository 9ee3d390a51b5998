#include "emission/marginal.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "kernels/tails.hpp"

namespace markovkit {

std::shared_ptr<const detail::Marginal> Emission::marginal(std::size_t /*state*/,
                                                           std::size_t /*column*/) const {
  detail::fail(
      "the symbols of a {} emission have no order, so they have no residuals or quantiles; judge "
      "the model by its held-out likelihood, and forecast the symbols' probabilities",
      to_string(family()));
}

namespace detail {
namespace {

class NormalMarginal final : public Marginal {
 public:
  NormalMarginal(double mean, double variance)
      : mean_(mean), variance_(variance), scale_(1 / std::sqrt(variance)) {}

  double mean() const override { return mean_; }
  double variance() const override { return variance_; }
  Tails tails(double value) const override { return normal_tails((value - mean_) * scale_); }
  Tails log_tails(double value) const override {
    return log_normal_tails((value - mean_) * scale_);
  }
  void tail_lines(const double* values, kernels::Lines out) const override {
    kernels::tails().normal(values, mean_, scale_, out);
  }

 private:
  double mean_, variance_, scale_;
};

class MixedMarginal final : public Marginal {
 public:
  MixedMarginal(Marginals parts, std::span<const double> weights)
      : parts_(std::move(parts)), weights_(weights.begin(), weights.end()) {
    for (const double weight : weights) log_weights_.push_back(std::log(weight));
  }

  double mean() const override { return parts_.mean(weights_); }
  double variance() const override { return parts_.variance(weights_); }
  bool discrete() const override { return parts_.discrete(); }
  Tails tails(double value) const override { return parts_.tails(weights_, value); }
  Tails log_tails(double value) const override { return parts_.log_tails(log_weights_, value); }
  void tail_lines(const double* values, kernels::Lines out) const override {
    alignas(64) double room[3 * most_tail_rows];
    const kernels::Lines own = {room, 3, out.rows, most_tail_rows};
    for (std::size_t line = 0; line < 3; ++line) std::fill_n(out[line], out.rows, 0.0);
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      parts_[k].tail_lines(values, own);
      for (std::size_t line = 0; line < 3; ++line) {
        for (std::size_t row = 0; row < out.rows; ++row)
          out[line][row] += weights_[k] * own[line][row];
      }
    }
  }

 private:
  Marginals parts_;
  std::vector<double> weights_, log_weights_;
};

/// The least whole number in (low, high] at which `excess`, which rises, is not negative.
double first_whole(const std::function<double(double)>& excess, double low, double high) {
  while (true) {
    const double middle = std::floor(low / 2 + high / 2);
    if (middle <= low || middle >= high) return high;
    (excess(middle) < 0 ? low : high) = middle;
  }
}

}  // namespace

Tails Marginal::log_tails(double value) const {
  const Tails plain = tails(value);
  return {std::log(plain.below), std::log(plain.at), std::log(plain.above)};
}

void Marginal::tail_lines(const double* values, kernels::Lines out) const {
  for (std::size_t row = 0; row < out.rows; ++row) {
    const Tails own = std::isnan(values[row]) ? Tails() : tails(values[row]);
    out[0][row] = own.below, out[1][row] = own.at, out[2][row] = own.above;
  }
}

Marginals::Marginals(const Emission& emission, std::size_t column) {
  for (std::size_t state = 0; state < emission.states(); ++state)
    parts_.push_back(emission.marginal(state, column));
}

double Marginals::mean(std::span<const double> weights) const {
  double total = 0;
  for (std::size_t k = 0; k < size(); ++k) {
    if (weights[k] > 0) total += weights[k] * parts_[k]->mean();
  }
  return total;
}

double Marginals::variance(std::span<const double> weights) const {
  const double centre = mean(weights);
  double total = 0;
  for (std::size_t k = 0; k < size(); ++k) {
    const double gap = parts_[k]->mean() - centre;
    if (weights[k] > 0) total += weights[k] * (parts_[k]->variance() + gap * gap);
  }
  return total;
}

Tails Marginals::tails(std::span<const double> weights, double value) const {
  Tails total;
  for (std::size_t k = 0; k < size(); ++k) {
    if (weights[k] > 0) total.add(weights[k], parts_[k]->tails(value));
  }
  return total;
}

Tails Marginals::log_tails(std::span<const double> log_weights, double value) const {
  Tails total = {-infinity, -infinity, -infinity};
  for (std::size_t k = 0; k < size(); ++k) {
    if (log_weights[k] == -infinity) continue;
    const Tails part = parts_[k]->log_tails(value);
    total = {log_add(total.below, log_weights[k] + part.below),
             log_add(total.at, log_weights[k] + part.at),
             log_add(total.above, log_weights[k] + part.above)};
  }
  return total;
}

double Marginals::quantile(std::span<const double> weights, double tail, bool upper) const {
  const std::function<double(double)> excess = [&](double value) {
    const Tails found = tails(weights, value);
    return upper ? tail - found.above : found.below + found.at - tail;
  };
  // Searching would only approach a zero that has a probability of its own.
  const Tails zero = tails(weights, 0);
  if (std::isnan(zero.at)) return missing;
  if (zero.at > 0 && zero.below == 0 && excess(0) >= 0) return 0;
  // Heavy tails have no moments, and any finite guess will do.
  const auto finite_or = [](double value, double other) {
    return std::isfinite(value) ? value : other;
  };
  double low = finite_or(mean(weights), 0);
  double step = std::max({finite_or(std::sqrt(variance(weights)), 1), std::abs(low) * epsilon,
                          discrete() ? 1 : smallest_normal});
  if (discrete()) low = std::floor(low), step = std::ceil(step);
  double high = low;
  for (; std::isfinite(low) && excess(low) >= 0; step *= 2) high = std::exchange(low, low - step);
  for (; std::isfinite(high) && excess(high) < 0; step *= 2) low = std::exchange(high, high + step);
  if (std::isinf(low) || std::isinf(high)) return low + high;
  return discrete() ? first_whole(excess, low, high) : find_root(excess, low, high);
}

std::shared_ptr<const Marginal> normal_marginal(double mean, double variance) {
  return std::make_shared<NormalMarginal>(mean, variance);
}

std::shared_ptr<const Marginal> mixed_marginal(Marginals parts, std::span<const double> weights) {
  return std::make_shared<MixedMarginal>(std::move(parts), weights);
}

}  // namespace detail
}  // namespace markovkit
