// Missing values filled in from the smoothed means, which need no smoothed covariances.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/fail.hpp"
#include "core/transform.hpp"
#include "core/values.hpp"
#include "judge/rows.hpp"
#include "linear/backward.hpp"
#include "markovkit/lds.hpp"

namespace markovkit {
namespace detail {
namespace {

class GapFiller final : public Collector {
 public:
  /// `values` holds the data.
  GapFiller(const Kalman& kalman, const Sequences& data, Array<double>& values)
      : kalman_(kalman),
        equation_(kalman.system[observed]),
        data_(data),
        values_(values),
        scores_(kalman.sensors.correlated() ? data.columns() : 0) {}

  /// Throws InputError for a gap in these rows that depends on a state that is still diffuse.
  void require_pinned(const WideStart& start, RowRange wide) const {
    start.for_each_unknown(kalman_, wide.count, [&](std::size_t step, auto moves) {
      const std::span<const double> own = values_.row(wide.first + step);
      for (std::size_t column = 0; column < own.size(); ++column) {
        for (std::size_t state = 0; state < moves.size() && std::isnan(own[column]); ++state) {
          if (moves[state] == 0 || equation_.weights(column, state) == 0) continue;
          fail("{}: this gap depends on the diffuse state {}, which its sequence does not pin down",
               data_.where(wide.first + step, column), state);
        }
      }
    });
  }

  void covariances(KalmanRows& /*block*/, RowRange /*range*/, double* /*information*/) override {}
  void spread(const KalmanRows& /*block*/, RowRange /*range*/, const double* /*score*/,
              double /*sign*/) override {}

  /// The expected noise is its covariance times the scores.
  void means(const KalmanRows& block, RowRange range, const double* /*score*/) override {
    for (std::size_t row = 0; row < block.rows; ++row) {
      const std::span<double> own = values_.row(range.first + row);
      bool scored = scores_.empty();
      for (std::size_t column = 0; column < own.size(); ++column) {
        if (!std::isnan(own[column])) continue;
        if (!std::exchange(scored, true)) block.write_scores(row, scores_.data());
        const double signal = weighted(equation_.weights, column,
                                       {block.means + row * block.shape.stride, block.shape.states},
                                       data_.regressors().row(range.first + row));
        own[column] = std::inner_product(scores_.begin(), scores_.end(),
                                         equation_.covariance.row(column).begin(), signal);
      }
    }
  }

 private:
  const Kalman& kalman_;
  const Equation& equation_;
  const Sequences& data_;
  Array<double>& values_;
  /// Empty if the columns' noises are independent.
  std::vector<double> scores_;
};

}  // namespace
}  // namespace detail

Array<double> LinearDynamicalSystem::impute(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  detail::check_data(kalman_->system, data, control);
  Array<double> values = detail::per_row_and_column(data.rows(), columns());
  detail::for_each_value(data, [&](std::size_t at, double value) { values[at] = value; });
  const std::vector<std::size_t> bounds = detail::task_bounds(kalman_->shape, data);
  detail::Workers workers(control, 2 * data.rows());
  workers.run(bounds.size() - 1, [&](std::size_t task) {
    detail::KalmanSmoother smoother(*kalman_, workers);
    detail::GapFiller filler(*kalman_, data, values);
    for (std::size_t sequence = bounds[task]; sequence < bounds[task + 1]; ++sequence) {
      const detail::KalmanFilter& filter = smoother.forward(data, sequence);
      filter.check(data, true);
      filler.require_pinned(filter.wide_start(), smoother.wide_rows());
      smoother.backward(data, filler);
    }
  });
  return values;
}

}  // namespace markovkit
