#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "arima/polynomials.hpp"
#include "kernels/lags.hpp"

namespace markovkit::detail::arima {

/// Against noise of size 1, the square of anything smaller is lost in rounding.
inline constexpr double lost_when_squared = 1e-11;

/// How a filter's window of values moves with some independent standard normal unknowns: a row for
/// each place in the window, oldest first, and a column for each unknown.
///
/// A step is `extend`, perhaps `covariances`, `shift`, any `append`, and `predict`.
class Unknowns {
 public:
  /// The next value is that at the place `next`, plus what differencing takes from those before.
  Unknowns(std::size_t height, std::size_t next) : height_(height), next_(next) {}

  bool empty() const { return count_ == 0; }
  /// What the unknowns add to the variance of the next value.
  double variance() const { return variance_; }

  /// Adds a row by the autoregression. The next value is no longer uncertain if it was `observed`.
  void extend(const Terms& ar, bool observed);
  /// Of each place after the shift with the next value's prediction.
  void covariances(double* out);
  /// Drops the oldest row, and adds to each its `factor` times the prediction.
  void shift(const double* factors);
  void append(std::span<const double> column);
  /// Also forgets unknowns that no longer matter, and merges them if there are too many.
  void predict(const Terms& differencing);

 private:
  double* row(std::size_t index) { return rows_.data() + index * pitch_; }
  kernels::Table table(std::size_t first, std::size_t count);
  void subtract_lags(double* to, const Terms& terms, std::size_t from);
  void drop_negligible();
  void compress();

  const kernels::LagKernels* kernels_ = &kernels::lags();
  std::size_t height_, next_;
  std::size_t count_ = 0;
  std::size_t pitch_ = 0;
  /// The window's rows and a spare one, and the next value's. All are zero beyond `count_`.
  std::vector<double> rows_, prediction_;
  double variance_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace markovkit::detail::arima
