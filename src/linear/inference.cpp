// The verbs that are one pass over the data, and the stream.

#include <memory>
#include <utility>

#include "core/fail.hpp"
#include "core/transform.hpp"
#include "hmm/inference.hpp"
#include "judge/checks.hpp"
#include "judge/rows.hpp"
#include "linear/smoother.hpp"
#include "markovkit/lds.hpp"

namespace markovkit {
namespace detail {
namespace {

StateEstimates room_for(std::size_t rows, std::size_t states) {
  return {Array<double>::uninitialized({rows, states}),
          Array<double>::uninitialized({rows, states, states})};
}

std::shared_ptr<const KalmanFilter> advanced(const Kalman& kalman, KalmanFilter filter,
                                             const Sequences& rows, const StateOutputs& out,
                                             const Control& control) {
  KalmanRows block(kalman);
  filter.follow(block, rows, out, control);
  return std::make_shared<const KalmanFilter>(std::move(filter));
}

}  // namespace
}  // namespace detail

using detail::KalmanFilter;

std::vector<double> LinearDynamicalSystem::log_likelihoods(const Sequences& data,
                                                           const Control& control) const {
  detail::require_transform(names().transform, data);
  detail::check_data(kalman_->system, data, control);
  std::vector<double> values(data.size());
  detail::filter_each(*kalman_, data, {}, control, [&](std::size_t k, const KalmanFilter& filter) {
    filter.check(data, false);
    values[k] = filter.log_likelihood();
  });
  return values;
}

double LinearDynamicalSystem::log_likelihood(const Sequences& data, const Control& control) const {
  return detail::weighted_total(data, log_likelihoods(data, control));
}

StateEstimates LinearDynamicalSystem::filter(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  detail::check_data(kalman_->system, data, control);
  StateEstimates states = detail::room_for(data.rows(), dimensions());
  detail::filter_possible(*kalman_, data, {states.means.data(), states.covariances.data()},
                          control);
  return states;
}

StateEstimates LinearDynamicalSystem::smooth(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  detail::check_data(kalman_->system, data, control);
  StateEstimates states = detail::room_for(data.rows(), dimensions());
  detail::smooth_each(*kalman_, data, {states.means.data(), states.covariances.data()}, control);
  return states;
}

Residuals LinearDynamicalSystem::residuals(const Sequences& data,
                                           const ResidualOptions& options) const {
  detail::require_transform(names().transform, data);
  if (options.kind != ResidualKind::forecast)
    detail::fail("a linear dynamical system has forecast residuals only");
  detail::check_lags(options.lags);
  detail::check_data(kalman_->system, data, options.control);
  Residuals found = {detail::per_row_and_column(data.rows(), columns())};
  detail::filter_possible(*kalman_, data, {.residuals = found.values.data()}, options.control);
  const std::span<const std::string> named =
      names().columns.empty() ? data.column_names() : names().columns;
  std::vector<double> column(data.rows());
  for (std::size_t i = 0; i < columns(); ++i) {
    for (std::size_t row = 0; row < data.rows(); ++row)
      column[row] = found.values[row * columns() + i];
    found.checks.push_back(detail::check_column(column, data, options.lags, options.control));
    found.checks.back().column = named.empty() ? std::to_string(i) : named[i];
  }
  return found;
}

LDSFilter::LDSFilter(LinearDynamicalSystem model) : model_(std::move(model)) {
  restart();
}

LDSFilter::LDSFilter(LinearDynamicalSystem model, std::span<const double> state)
    : model_(std::move(model)),
      filter_(std::make_shared<const KalmanFilter>(model_.kalman(), state)) {}

std::vector<double> LDSFilter::state() const {
  return filter_->state();
}

void LDSFilter::restart() {
  filter_ = std::make_shared<const KalmanFilter>(model_.kalman());
}

StateEstimates LDSFilter::update(const Sequences& rows, const Control& control) {
  detail::require_transform(model_.names().transform, rows);
  StateEstimates states = detail::room_for(rows.rows(), model_.dimensions());
  filter_ = detail::advanced(model_.kalman(), *filter_, rows,
                             {states.means.data(), states.covariances.data()}, control);
  return states;
}

void LDSFilter::advance(const Sequences& rows, const Control& control) {
  detail::require_transform(model_.names().transform, rows);
  filter_ = detail::advanced(model_.kalman(), *filter_, rows, {}, control);
}

std::size_t LDSFilter::steps() const {
  return filter_->steps();
}

double LDSFilter::log_likelihood() const {
  return filter_->log_likelihood();
}

}  // namespace markovkit
