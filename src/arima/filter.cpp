#include "arima/filter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/numbers.hpp"

namespace markovkit::detail::arima {
namespace {

/// Diffuse columns hold ratios of small whole numbers, so anything less is a rounded zero.
constexpr double least_slope = 1e-7;

/// The value after `first` and the `size - 1` in `rest`, by the autoregression alone.
template <class Real>
Real extended(const Terms& ar, Real first, const Real* rest, std::size_t size) {
  Real next = 0;
  for (const Term& term : ar)
    next -= term.coefficient * (term.lag == size ? first : rest[size - 1 - term.lag]);
  return next;
}

}  // namespace

std::optional<Gains> Gains::of(const Factors& factors, std::size_t period) {
  Gains gains;
  Terms moving;
  multiply_out(factors[ar], factors[seasonal_ar], period, gains.ar_);
  multiply_out(factors[ma], factors[seasonal_ma], period, moving);
  Autoregression process;
  if (!process.reset(gains.ar_)) return {};
  const std::size_t size = std::max(gains.ar_.back().lag, moving.back().lag + 1);
  const std::span<const long double> plain = process.autocovariances(size + moving.back().lag);
  std::vector<long double>& covariances = gains.covariances_;
  covariances.resize(size + 1);
  for (const Term& a : moving) {
    for (const Term& b : moving) {
      const long double weight = static_cast<long double>(a.coefficient) * b.coefficient;
      for (std::size_t lag = 0; lag <= size; ++lag)
        covariances[lag] +=
            weight * plain[std::max(lag + a.lag, b.lag) - std::min(lag + a.lag, b.lag)];
    }
  }
  gains.change_.assign(covariances.begin() + 1, covariances.end());
  covariances.pop_back();
  gains.ar_.erase(gains.ar_.begin());
  gains.gains_.resize(size);
  gains.publish();
  return gains;
}

void Gains::publish() {
  // No prediction is better than the noise, whatever rounding says.
  variance_ = std::max(1.0, static_cast<double>(covariances_[0]));
  const long double inverse = 1 / covariances_[0];
  for (std::size_t i = 0; i < size(); ++i)
    gains_[i] = static_cast<double>(covariances_[i] * inverse);
}

void Gains::advance() {
  const long double ratio = change_[0] / covariances_[0];
  covariances_[0] -= ratio * change_[0];
  for (std::size_t i = 1; i < size(); ++i) {
    change_[i - 1] = change_[i] - ratio * covariances_[i];
    covariances_[i] -= ratio * change_[i];
  }
  change_.back() = extended<long double>(ar_, 0, change_.data(), size());
  settled_ =
      std::ranges::all_of(change_, [](long double x) { return std::abs(x) < lost_when_squared; });
  publish();
}

void Gains::move(double* state, double error) const {
  const double value = state[0] + error;
  const std::size_t last = size() - 1;
  const double* gains = gains_.data();
  for (std::size_t i = 0; i < last; ++i) state[i] = state[i + 1] + gains[i + 1] * error;
  state[last] = extended(ar_, value, state, last + 1);
}

Filter::Filter(Gains gains, const Differencing& differencing, std::vector<double> means)
    : gains_(std::move(gains)),
      differencing_(differencing.terms()),
      degree_(differencing.degree()),
      height_(degree_ + gains_.size()),
      means_(std::move(means)),
      series_(means_.size() * height_),
      unknowns_(height_, degree_),
      waiting_(degree_) {
  differencing_.erase(differencing_.begin());
}

double Filter::from_latest(const double* column) const {
  double sum = 0;
  for (const Term& term : differencing_) sum -= term.coefficient * column[degree_ - term.lag];
  return sum;
}

void Filter::remember(double* column, double value) const {
  if (degree_ == 0) return;
  std::copy(column + 1, column + degree_, column);
  column[degree_ - 1] = value;
}

void Filter::move(double* column, double value, double error) const {
  gains_.move(column + degree_, error);
  remember(column, value);
}

void Filter::add_scaled(double* to, const double* from, double factor) const {
  for (std::size_t i = 0; i < height_; ++i) to[i] += factor * from[i];
}

Filter::Prediction Filter::peek() const {
  Prediction next = {from_latest(series_.data()) + (means_[0] + series_[degree_]),
                     gains_.variance() + unknowns_.variance()};
  for (std::size_t at = 0; at < diffuse_.size(); at += height_) {
    if (std::abs(predict(&diffuse_[at])) > least_slope) next.variance = infinity;
  }
  if (waiting_ > 0) next.variance = infinity;
  return next;
}

double Filter::observe(std::span<double> values) {
  const double slope = waiting_ > 0 || diffuse_.empty() ? 0 : choose_diffuse();
  for (std::size_t k = 0; k < values.size(); ++k) {
    double* own = column(series_, k);
    const double value = values[k];
    // The large parts cancel first.
    values[k] = value - from_latest(own) - means_[k] - own[degree_];
    move(own, value, waiting_ > 0 ? 0 : values[k]);
  }
  const std::size_t diffuse = diffuse_.empty() ? 0 : diffuse_.size() / height_;
  for (std::size_t k = 0; k < diffuse; ++k)
    move(column(diffuse_, k), 0, k + 1 == diffuse ? -slope : 0);
  if (waiting_ > 0) {
    --waiting_;
    return infinity;
  }
  const double variance = gains_.variance() + unknowns_.variance();
  if (slope != 0)
    fix_start(values, slope);
  else if (!unknowns_.empty())
    learn_unknowns(values, variance);
  finish_step();
  return slope != 0 ? infinity : variance;
}

void Filter::skip() {
  const bool begun = waiting_ == 0 || waiting_ < degree_;
  if (!begun) return;
  for (std::size_t k = 0; k < means_.size(); ++k) {
    double* own = column(series_, k);
    move(own, waiting_ > 0 ? own[degree_ - 1] : from_latest(own) + (means_[k] + own[degree_]), 0);
  }
  for (std::size_t at = 0; at < diffuse_.size(); at += height_)
    move(&diffuse_[at], waiting_ > 0 ? 0 : predict(&diffuse_[at]), 0);
  if (waiting_ > 0) {
    --waiting_;
    diffuse_.resize(diffuse_.size() + height_);
    return remember(&diffuse_[diffuse_.size() - height_], 1);
  }
  if (!unknowns_.empty()) {
    unknowns_.extend(gains_.autoregression(), false);
    shock_.assign(height_, 0);
    unknowns_.shift(shock_.data());
  }
  const double spread = std::sqrt(gains_.variance());
  set_shock(spread, spread);
  unknowns_.append(shock_);
  finish_step();
}

/// The window that follows one of zeros.
void Filter::set_shock(double value, double error) {
  shock_.assign(height_, 0);
  move(shock_.data(), value, error);
}

/// Potter's square-root update, in one pass with the move past the value.
void Filter::learn_unknowns(std::span<const double> errors, double variance) {
  set_shock(0, -1);
  sum_.resize(height_);
  unknowns_.extend(gains_.autoregression(), true);
  unknowns_.covariances(sum_.data());
  add_scaled(sum_.data(), shock_.data(), unknowns_.variance());
  for (std::size_t k = 0; k < errors.size(); ++k)
    add_scaled(column(series_, k), sum_.data(), errors[k] / variance);
  add_scaled(shock_.data(), sum_.data(), -1 / (variance + std::sqrt(variance * gains_.variance())));
  unknowns_.shift(shock_.data());
}

/// Recombines the diffuse columns so that the next value depends on the last alone. Returns its
/// slope, or 0 if it depends on none.
double Filter::choose_diffuse() {
  const std::size_t count = diffuse_.size() / height_;
  double* last = column(diffuse_, count - 1);
  for (std::size_t k = 0; k + 1 < count; ++k) {
    double* other = column(diffuse_, k);
    if (std::abs(predict(other)) > std::abs(predict(last)))
      std::swap_ranges(other, other + height_, last);
  }
  const double slope = predict(last);
  if (std::abs(slope) <= least_slope) return 0;
  for (std::size_t k = 0; k + 1 < count; ++k)
    add_scaled(column(diffuse_, k), last, -predict(column(diffuse_, k)) / slope);
  return slope;
}

/// The last diffuse unknown takes up the whole error, and is then as uncertain as the noise.
void Filter::fix_start(std::span<const double> errors, double slope) {
  const double* told = &diffuse_[diffuse_.size() - height_];
  for (std::size_t k = 0; k < errors.size(); ++k)
    add_scaled(column(series_, k), told, errors[k] / slope);
  if (!unknowns_.empty()) {
    set_shock(0, -1);
    add_scaled(shock_.data(), told, -1 / slope);
    unknowns_.extend(gains_.autoregression(), true);
    unknowns_.shift(shock_.data());
  }
  shock_.assign(height_, 0);
  add_scaled(shock_.data(), told, std::sqrt(gains_.variance()) / slope);
  unknowns_.append(shock_);
  diffuse_.resize(diffuse_.size() - height_);
  start_log_determinant_ += std::log(slope * slope);
}

void Filter::finish_step() {
  gains_.next();
  if (!unknowns_.empty()) unknowns_.predict(differencing_);
}

}  // namespace markovkit::detail::arima
