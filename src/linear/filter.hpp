#pragma once

#include <functional>
#include <optional>

#include "core/weights.hpp"
#include "core/workers.hpp"
#include "linear/block.hpp"
#include "linear/wide.hpp"

namespace markovkit::detail {

/// Arrays with a row for each row of the data. Any may be null.
struct StateOutputs {
  /// N and N x N a row.
  double* means = nullptr;
  double* covariances = nullptr;
  /// D a row: each value's error over its standard deviation, given all the values before it.
  double* residuals = nullptr;
};

/// The Kalman filter part way along one sequence. A copy goes on from the same place.
class KalmanFilter {
 public:
  /// `kalman` must outlive this object and its copies.
  explicit KalmanFilter(const Kalman& kalman);

  /// Throws InputError if `state` is not of this system.
  KalmanFilter(const Kalman& kalman, std::span<const double> state);
  /// All that `run` needs to go on.
  std::vector<double> state() const;

  /// Goes back to the start of a sequence.
  void restart();
  /// Takes the next rows.
  void run(KalmanRows& block, const Sequences& data, RowRange range, const StateOutputs& out,
           Workers& workers);
  /// The same for all the rows that a stream is given. Throws InputError for bad or impossible
  /// ones.
  void follow(KalmanRows& block, const Sequences& rows, const StateOutputs& out,
              const Control& control);
  /// Takes one row while the start is `wide`, and later a block of rows, which it leaves filtered.
  void take_wide(KalmanRows& block, const Sequences& data, RowRange range, const StateOutputs& out);
  void take(KalmanRows& block, const Sequences& data, RowRange range, const StateOutputs& out);

  /// Outputs stay as they were, but the states may then have finite variances that are not theirs.
  void forget_hidden() { wide_.forget_hidden(); }

  std::size_t steps() const { return steps_; }
  bool wide() const { return is_wide_; }
  /// How many rows the next block should have.
  std::size_t next_rows(const KalmanRows& block) const {
    return is_wide_ ? 1 : block.usual_rows(unsettled_);
  }
  /// As it was after the last wide row.
  const WideStart& wide_start() const { return wide_; }
  /// NaN after an overflow.
  double log_likelihood() const;
  /// Throws InputError if the rows so far have overflowed, or were impossible and `need_states`.
  void check(const Sequences& data, bool need_states) const;

 private:
  /// Calls `visit(span)` for the numbers of the state that follow its counts.
  template <class Visit>
  void for_each_part(const Visit& visit);
  void check_known(const KalmanRows& block, std::size_t row, std::size_t output, double error,
                   const double* mean, std::size_t first);
  void note_overflow(std::size_t row);

  const Kalman* kalman_;
  /// The next state's mean, less its drift, and its covariance, less the wide parts.
  Array<double> mean_, covariance_;
  WideStart wide_;
  bool is_wide_ = false;
  std::size_t steps_ = 0;
  /// The share of the last block's rows that needed a step of their own.
  double unsettled_ = 1;
  Sum log_likelihood_;
  /// The first rows of the data at which these happened.
  std::optional<std::size_t> impossible_, overflow_;
};

/// Throws InputError unless the data have the model's columns and inputs, and are numbers.
void check_data(const System& system, const Sequences& data, const Control& control);

/// The first sequence of each task and then their number, from the data and the model's size alone.
std::vector<std::size_t> task_bounds(const kernels::KalmanShape& shape, const Sequences& data);

inline RowRange whole(const Sequences& data, std::size_t sequence) {
  return {sequence, data.offset(sequence), data.length(sequence)};
}

/// Filters every sequence. Throws InputError for one that is impossible or overflows.
void filter_possible(const Kalman& kalman, const Sequences& data, const StateOutputs& out,
                     const Control& control);
/// Filters every sequence, and calls `done(sequence, filter)` on any thread after each.
void filter_each(const Kalman& kalman, const Sequences& data, const StateOutputs& out,
                 const Control& control,
                 const std::function<void(std::size_t, const KalmanFilter&)>& done);

}  // namespace markovkit::detail
