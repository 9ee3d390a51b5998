#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "arima/polynomials.hpp"
#include "arima/unknowns.hpp"

namespace markovkit::detail::arima {

/// The gains of the Kalman filter on a stationary ARMA series without gaps, by Chandrasekhar's
/// recursion: the covariance changes by a matrix of rank one at each step, and is never formed. The
/// state holds the predictions of the next `size()` values.
class Gains {
 public:
  /// Nothing if the AR part is not stationary.
  static std::optional<Gains> of(const Factors& factors, std::size_t period);

  std::size_t size() const { return gains_.size(); }
  /// Without its leading 1.
  const Terms& autoregression() const { return ar_; }
  /// Of the next value, over the variance of the noise.
  double variance() const { return variance_; }
  /// Moves a state past a value that lay `error` above its prediction, `state[0]`.
  void move(double* state, double error) const;
  void next() {
    if (!settled_) advance();
  }

 private:
  Gains() = default;
  void advance();
  void publish();

  Terms ar_;
  /// The covariances of the state with the next value, and the direction in which they change.
  std::vector<long double> covariances_, change_;
  std::vector<double> gains_;
  double variance_ = 1;
  bool settled_ = false;
};

/// The exact filter of an ARIMA model with noise of variance 1, a row at a time.
///
/// A missing value is one more unknown number, on which the state depends through one more column.
/// Columns die away as the filter forgets, so a step costs the size of the state times the gaps
/// that still matter. With differencing the start is diffuse: the first values fix it and are not
/// predicted, and if one is missing, the first that tells it takes its place.
class Filter {
 public:
  /// It filters a series for each mean, all with the same gaps. The means are those of the
  /// differenced series.
  Filter(Gains gains, const Differencing& differencing, std::vector<double> means);

  /// Takes the next value of each series, and overwrites it with its prediction error. Returns the
  /// variance of the errors, which is infinite if the values go to fix the start.
  double observe(std::span<double> values);
  /// Steps over a gap.
  void skip();

  struct Prediction {
    double mean;
    double variance;
  };
  /// Of the first series' next value, without moving.
  Prediction peek() const;

  /// Whether the values so far have fixed the start.
  bool started() const { return waiting_ == 0 && diffuse_.empty(); }
  /// The log of the squared determinant by which the values that fixed the start depend on the
  /// missing ones among the first. It does not depend on the ARMA part.
  double start_log_determinant() const { return start_log_determinant_; }

 private:
  /// A column is a window: the latest values that differencing needs, and then an ARMA state.
  double* column(std::vector<double>& columns, std::size_t index) const {
    return columns.data() + index * height_;
  }
  double from_latest(const double* column) const;
  double predict(const double* column) const { return from_latest(column) + column[degree_]; }
  void remember(double* column, double value) const;
  void move(double* column, double value, double error) const;
  void add_scaled(double* to, const double* from, double factor) const;

  void set_shock(double value, double error);
  void learn_unknowns(std::span<const double> errors, double variance);
  double choose_diffuse();
  void fix_start(std::span<const double> errors, double slope);
  void finish_step();

  Gains gains_;
  Terms differencing_;
  std::size_t degree_, height_;
  std::vector<double> means_;
  /// The columns of the series, and of unknowns with no prior.
  std::vector<double> series_, diffuse_;
  Unknowns unknowns_;
  /// Columns to work in, once there has been a gap.
  std::vector<double> shock_, sum_;
  /// How many of the first values are still to come.
  std::size_t waiting_;
  double start_log_determinant_ = 0;
};

}  // namespace markovkit::detail::arima
