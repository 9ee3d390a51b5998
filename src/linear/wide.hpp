#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "linear/system.hpp"

namespace markovkit::detail {

/// A value that was spent on pinning down a diffuse state.
struct Pin {
  std::size_t step;
  std::size_t output;
  std::size_t state;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied 0 for a pointer.
  friend auto operator<=>(const Pin&, const Pin&) = default;
};

/// The parts of the start that are diffuse or very wide, while the data narrow them. The ordinary
/// filter runs as if they were known, and these columns say how its mean moves with each. They stay
/// independent of each other under Bierman's update, which adds variances and never subtracts them,
/// and in which an infinite one is just a case.
class WideStart {
 public:
  struct Column {
    /// The move of the present state, and then of the first one.
    std::vector<double> moves;
    double variance;
    /// For a diffuse part, the state with which it began.
    std::size_t state;
  };

  WideStart() = default;
  explicit WideStart(const Kalman& kalman);

  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<Pin>& pins() const { return pins_; }
  /// How far the data so far have moved the mean of the first state's wide parts.
  const std::vector<double>& shift() const { return shift_; }

  /// Takes in one output, given the ordinary filter's gain and variance for it, and updates the
  /// mean. Returns the whole variance, which is infinite if the output pins a diffuse part.
  double observe(const double* reading, const double* gain, double variance, double error,
                 Pin where, double* mean);
  /// Moves on to the next row. This one was `complete` if it had every output.
  void predict(const Kalman& kalman, bool complete);

  /// For each diffuse part that no output has pinned, calls `visit(step, moves)` with the move that
  /// it gives the state at each of the first steps.
  void for_each_unknown(
      const Kalman& kalman, std::size_t steps,
      const std::function<void(std::size_t, std::span<const double>)>& visit) const;

  /// Drops the diffuse parts that no output can ever show.
  void forget_hidden();

  /// Whether the columns are narrow enough to join a padded covariance.
  bool narrow(const Kalman& kalman, const double* covariance) const;
  /// Adds them to a covariance whose rows are `stride` apart.
  void add_to(double* covariance, std::size_t stride) const;

 private:
  friend class KalmanFilter;

  /// The diffuse column that the output pins, if any. The others are changed so as not to show.
  Column* isolate(const double* reading);

  std::size_t states_ = 0;
  std::vector<Column> columns_;
  std::vector<double> shift_, gain_;
  std::vector<Pin> pins_;
  /// Complete rows since the last pin. What N of them do not show, none ever will.
  std::size_t quiet_ = 0;
};

/// Adds variance x moves moves' to a covariance. An infinite variance leaves the zeros alone.
void add_spread(double variance, std::span<const double> moves, double* covariance,
                std::size_t stride);

}  // namespace markovkit::detail
