#include "linear/backward.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linear/smoother.hpp"

namespace markovkit::detail {
namespace {

/// A sequence whose steps fit in this many doubles is filtered only once.
constexpr std::size_t doubles_kept = std::size_t{1} << 19U;

class StateWriter final : public Collector {
 public:
  StateWriter(const Kalman& kalman, const StateOutputs& out) : kalman_(kalman), out_(out) {}

  /// The rows at which the wide start and the sequence end.
  void set_ends(std::size_t wide, std::size_t sequence) { ends_ = {wide, sequence}; }

  void covariances(KalmanRows& block, RowRange range, double* information) override {
    kernels::kalman().backward_covariances(block, information, covariance(block.shape, range.first),
                                           {});
    const std::size_t end = range.first + range.count;
    const double* ordinary = nullptr;
    for (std::size_t row = range.count - (end == ends_[0] || end == ends_[1] ? 1 : 0); row-- > 0;) {
      const double* filtered = block.step_of[row] + block.shape.filtered();
      double* smoothed = covariance(block.shape, range.first + row);
      if (filtered == ordinary) continue;
      if (cancelled(filtered, smoothed))
        mend(filtered, smoothed);
      else
        ordinary = filtered;
    }
  }

  void means(const KalmanRows& block, RowRange range, const double* /*score*/) override {
    const std::size_t states = block.shape.states;
    const std::size_t stride = block.shape.stride;
    double* to = out_.means + range.first * states;
    if (states == stride) std::copy_n(block.means, block.rows * states, to);
    for (std::size_t row = 0; row < block.rows && states != stride; ++row)
      std::copy_n(block.means + row * stride, states, to + row * states);
  }

  void spread(const KalmanRows& block, RowRange range, const double* /*score*/,
              double sign) override {
    const kernels::KalmanShape& shape = block.shape;
    for (std::size_t row = 0; row < block.rows; ++row) {
      add_spread(sign, {block.means + row * shape.stride, shape.states},
                 covariance(shape, range.first + row), shape.states);
    }
  }

  /// Marks what the whole sequence has left unknown, and mends variances that rounded below zero.
  void finish(const WideStart& start, RowRange range) const {
    const std::size_t states = kalman_.shape.states;
    if (range.count == 0) return;
    for (std::size_t row = range.first; row < range.first + range.count; ++row) {
      double* matrix = covariance(kalman_.shape, row);
      for (std::size_t j = 0; j < states * states; j += states + 1)
        matrix[j] = std::max(matrix[j], 0.0);
    }
    start.for_each_unknown(kalman_, range.count, [&](std::size_t step, auto moves) {
      add_spread(infinity, moves, covariance(kalman_.shape, range.first + step), states);
    });
  }

 private:
  double* covariance(const kernels::KalmanShape& shape, std::size_t row) const {
    return out_.covariances + row * shape.states * shape.states;
  }

  /// The backward pass subtracts from the filtered covariance, and errs by its square. That matters
  /// deep in a gap, when a state has wandered far beyond what the data resolve.
  bool cancelled(const double* filtered, const double* smoothed) const {
    const kernels::KalmanShape& shape = kalman_.shape;
    for (std::size_t j = 0; j < shape.states; ++j) {
      const double before = filtered[j * (shape.stride + 1)];
      const double after = smoothed[j * (shape.states + 1)];
      const double usual = kalman_.resolutions[j];
      if (before != after && before / usual * before > 1e4 * (after + usual)) return true;
    }
    return false;
  }

  /// Rauch, Tung and Striebel's step from the next row, as a sum of covariances.
  void mend(const double* filtered, double* smoothed) const {
    const std::size_t states = kalman_.shape.states;
    const Matrix transition = kalman_.system.matrix(next_state);
    const Matrix& noise = kalman_.system[next_state].covariance;
    const Matrix before = Matrix::from(filtered, states, states, kalman_.shape.stride);
    const Matrix whitener = Factors(noise + sandwich(transition, before)).whitener();
    const Matrix back = (whitener * (transition * before)).transposed() * whitener;
    const Matrix later = Matrix::from(smoothed + states * states, states, states, states);
    (sandwich(Matrix::identity(states) - back * transition, before) + sandwich(back, noise + later))
        .copy_to(smoothed, states);
  }

  const Kalman& kalman_;
  StateOutputs out_;
  std::array<std::size_t, 2> ends_ = {};
};

}  // namespace

KalmanSmoother::KalmanSmoother(const Kalman& kalman, Workers& workers)
    : kalman_(kalman),
      workers_(workers),
      block_(kalman),
      filter_(kalman),
      score_(Array<double>::uninitialized({kalman.shape.stride})),
      information_(kalman.narrow),
      work_(kalman.narrow) {}

const KalmanFilter& KalmanSmoother::forward(const Sequences& data, std::size_t sequence) {
  const FlushToZero flush;
  const std::size_t first = data.offset(sequence);
  const std::size_t length = data.length(sequence);
  if (filter_.steps() > 0) filter_.restart();
  while (filter_.wide() && filter_.steps() < length) {
    filter_.take_wide(block_, data, {sequence, first + filter_.steps(), 1}, {});
    workers_.advance(1);
  }
  wide_ = {sequence, first, filter_.steps()};
  const auto root = static_cast<std::size_t>(std::sqrt(static_cast<double>(length)));
  const bool small = length <= doubles_kept / block_.row_size();
  ranges_.clear();
  checkpoints_.clear();
  while (filter_.steps() < length) {
    const std::size_t left = length - filter_.steps();
    const std::size_t most = small ? length : std::max(filter_.next_rows(block_), root);
    ranges_.push_back({sequence, first + filter_.steps(), std::min(left, most)});
    if (left > most) checkpoints_.push_back(filter_);
    filter_.take(block_, data, ranges_.back(), {});
    workers_.advance(ranges_.back().count);
  }
  return filter_;
}

void KalmanSmoother::backward(const Sequences& data, Collector& collector) {
  const FlushToZero flush;
  std::ranges::fill(score_, 0);
  std::ranges::fill(information_, 0);
  for (std::size_t index = ranges_.size(); index-- > 0;) {
    const RowRange range = ranges_[index];
    if (index < checkpoints_.size()) checkpoints_[index].take(block_, data, range, {});
    collector.covariances(block_, range, information_.data());
    kernels::kalman().backward_means(block_, score_.data());
    collector.means(block_, range, score_.data());
    workers_.advance(range.count);
  }
  if (wide_.count > 0) backward_wide(data, collector);
}

std::vector<double> KalmanSmoother::shift_for(std::span<const double> score) const {
  const std::size_t states = kalman_.shape.states;
  std::vector<double> shift(states);
  for (const auto& [moves, variance, state] : filter_.wide_start().columns()) {
    if (variance == infinity) continue;
    const double size =
        variance * std::inner_product(score.begin(), score.end(), moves.begin(), 0.0);
    for (std::size_t j = 0; j < states; ++j) shift[j] += size * moves[states + j];
  }
  return shift;
}

void KalmanSmoother::smooth_means(std::span<const double> drift, std::span<const double> score) {
  std::ranges::fill(score_, 0);
  std::ranges::copy(drift, score_.begin());
  kernels::kalman().forward_means(block_, score_.data());
  std::ranges::copy(score, score_.begin());
  kernels::kalman().backward_means(block_, score_.data());
  workers_.advance(0);
}

/// Given the wide parts, these rows are ordinary ones, and their means are linear in those parts
/// and in the later score. So the means come from one run at the expected values of both, and the
/// spread of each part adds a difference of two outer products: (p + q)(p + q)' - q q'. Here p is
/// the run for one standard deviation of the part, and q that for what the later rows take back.
void KalmanSmoother::backward_wide(const Sequences& data, Collector& collector) {
  const std::size_t states = kalman_.shape.states;
  const Matrix information = Matrix::from(information_.data(), states, states, block_.shape.stride);
  std::vector<double> score(score_.begin(), score_.begin() + states);
  block_.load(data, wide_, true);
  std::ranges::copy(kalman_.narrow, work_.begin());
  kernels::kalman().forward_covariances(block_, work_.data());
  collector.covariances(block_, wide_, information_.data());
  std::vector<double> shift = shift_for(score);
  std::ranges::transform(shift, filter_.wide_start().shift(), shift.begin(), std::plus());
  smooth_means(shift, score);
  collector.means(block_, wide_, score_.data());

  std::fill_n(block_.values, block_.rows * block_.shape.outputs, 0.0);
  std::fill_n(block_.drifts, block_.rows * block_.shape.stride, 0.0);
  for (const auto& [moves, variance, state] : filter_.wide_start().columns()) {
    if (variance == infinity) continue;
    const double deviation = std::sqrt(variance);
    score = (-deviation * (information * Matrix::from(moves.data(), states, 1, 1))).values;
    shift = shift_for(score);
    for (double& entry : shift) entry /= 2;
    smooth_means(shift, score);
    collector.spread(block_, wide_, score_.data(), -1);
    for (std::size_t j = 0; j < states; ++j) shift[j] += deviation * moves[states + j];
    smooth_means(shift, score);
    collector.spread(block_, wide_, score_.data(), 1);
  }
}

void smooth_each(const Kalman& kalman, const Sequences& data, const StateOutputs& out,
                 const Control& control) {
  const std::vector<std::size_t> bounds = task_bounds(kalman.shape, data);
  Workers workers(control, 2 * data.rows());
  workers.run(bounds.size() - 1, [&](std::size_t task) {
    KalmanSmoother smoother(kalman, workers);
    StateWriter writer(kalman, out);
    for (std::size_t sequence = bounds[task]; sequence < bounds[task + 1]; ++sequence) {
      const KalmanFilter& filter = smoother.forward(data, sequence);
      filter.check(data, true);
      writer.set_ends(data.offset(sequence) + smoother.wide_rows().count,
                      data.offset(sequence + 1));
      smoother.backward(data, writer);
      writer.finish(filter.wide_start(), smoother.wide_rows());
    }
  });
}

}  // namespace markovkit::detail
