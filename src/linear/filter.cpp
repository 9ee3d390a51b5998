#include "linear/filter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/inputs.hpp"

namespace markovkit::detail {
namespace {

/// Without its padding, exactly symmetric, and with no variance that rounding has made negative.
void write_filtered(const kernels::KalmanShape& shape, const double* step, double* to) {
  const std::size_t states = shape.states;
  const double* from = step + shape.filtered();
  for (std::size_t i = 0; i < states; ++i) {
    for (std::size_t j = 0; j < i; ++j)
      to[i * states + j] = to[j * states + i] = from[i * shape.stride + j];
    to[i * states + i] = std::max(from[i * shape.stride + i], 0.0);
  }
}

void write_block(const KalmanRows& block, std::size_t first, const StateOutputs& out) {
  const kernels::KalmanShape& shape = block.shape;
  const std::size_t states = shape.states;
  for (std::size_t row = 0; row < block.rows && out.means != nullptr; ++row)
    std::copy_n(block.means + row * shape.stride, states, out.means + (first + row) * states);
  for (std::size_t row = 0; row < block.rows && out.covariances != nullptr; ++row) {
    double* to = out.covariances + (first + row) * states * states;
    if (row > 0 && block.step_of[row] == block.step_of[row - 1])
      std::copy_n(to - states * states, states * states, to);
    else
      write_filtered(shape, block.step_of[row], to);
  }
  for (std::size_t at = 0; at < block.rows * shape.outputs && out.residuals != nullptr; ++at) {
    const double precision =
        block.step_of[at / shape.outputs][shape.precisions() + at % shape.outputs];
    out.residuals[first * shape.outputs + at] =
        precision > 0 ? block.errors[at] * std::sqrt(precision) : missing;
  }
}

}  // namespace

KalmanFilter::KalmanFilter(const Kalman& kalman)
    : kalman_(&kalman),
      mean_(Array<double>::uninitialized({kalman.shape.stride})),
      covariance_(kalman.narrow) {
  restart();
}

template <class Visit>
void KalmanFilter::for_each_part(const Visit& visit) {
  visit(std::span<double>(mean_));
  visit(std::span<double>(covariance_));
  for (WideStart::Column& column : wide_.columns_) {
    visit(std::span(column.moves));
    visit(std::span(&column.variance, 1));
  }
}

std::vector<double> KalmanFilter::state() const {
  std::vector<double> state = {static_cast<double>(steps_), is_wide_ ? 1.0 : 0.0,
                               static_cast<double>(wide_.quiet_), log_likelihood()};
  KalmanFilter(*this).for_each_part(
      [&](std::span<double> part) { state.insert(state.end(), part.begin(), part.end()); });
  return state;
}

KalmanFilter::KalmanFilter(const Kalman& kalman, std::span<const double> state)
    : KalmanFilter(kalman) {
  const auto is_count = [](double value) { return value >= 0 && value < 0x1p53; };
  if (state.size() != this->state().size() || !std::ranges::all_of(state.first(3), is_count))
    fail("this is not the state of a filter of this model");
  steps_ = static_cast<std::size_t>(state[0]);
  is_wide_ &= state[1] != 0;
  wide_.quiet_ = static_cast<std::size_t>(state[2]);
  log_likelihood_ += state[3];
  state = state.subspan(4);
  for_each_part([&](std::span<double> part) {
    std::copy_n(state.begin(), part.size(), part.begin());
    state = state.subspan(part.size());
  });
}

void KalmanFilter::restart() {
  std::ranges::fill(mean_, 0);
  std::ranges::copy(kalman_->narrow, covariance_.begin());
  is_wide_ = !kalman_->wide.empty();
  if (is_wide_) wide_ = WideStart(*kalman_);
  steps_ = 0;
  unsettled_ = 1;
  log_likelihood_ = {};
  impossible_ = overflow_ = std::nullopt;
}

void KalmanFilter::run(KalmanRows& block, const Sequences& data, RowRange range,
                       const StateOutputs& out, Workers& workers) {
  const FlushToZero flush;
  for (std::size_t done = 0; done < range.count;) {
    const std::size_t count = std::min(next_rows(block), range.count - done);
    const RowRange next = {range.sequence, range.first + done, count};
    is_wide_ ? take_wide(block, data, next, out) : take(block, data, next, out);
    workers.advance(count);
    done += count;
  }
}

void KalmanFilter::follow(KalmanRows& block, const Sequences& rows, const StateOutputs& out,
                          const Control& control) {
  check_data(kalman_->system, rows, control);
  if (rows.size() != 1) fail("a stream follows one sequence, but it was given {}", rows.size());
  Workers workers(control, rows.rows());
  run(block, rows, whole(rows, 0), out, workers);
  check(rows, true);
}

void KalmanFilter::take(KalmanRows& block, const Sequences& data, RowRange range,
                        const StateOutputs& out) {
  const kernels::KalmanShape& shape = block.shape;
  block.load(data, range, steps_ == 0);
  const auto [count, known] = kernels::kalman().forward_covariances(block, covariance_.data());
  log_likelihood_ += kernels::kalman().forward_means(block, mean_.data());
  for (std::size_t row = 0; row < range.count && known; ++row) {
    for (std::size_t i = 0; i < shape.outputs; ++i) {
      check_known(block, row, i, block.errors[row * shape.outputs + i],
                  block.means + row * shape.stride, range.first);
    }
  }
  write_block(block, range.first, out);
  unsettled_ = static_cast<double>(count) / static_cast<double>(range.count);
  steps_ += range.count;
  note_overflow(range.first + range.count - 1);
}

void KalmanFilter::take_wide(KalmanRows& block, const Sequences& data, RowRange range,
                             const StateOutputs& out) {
  const kernels::KalmanShape& shape = block.shape;
  const std::size_t states = shape.states;
  block.load(data, range, steps_ == 0);
  kernels::kalman().forward_covariances(block, covariance_.data());
  double* step = block.steps;
  double* mean = block.means;
  for (std::size_t j = 0; j < states; ++j) mean[j] = mean_[j] + block.drifts[j];
  for (std::size_t i = 0; i < shape.outputs; ++i) {
    const double* reading = block.sensors[0]->readings + i * shape.stride;
    const double error = block.values[i] - std::inner_product(mean, mean + states, reading, 0.0);
    double& precision = step[shape.precisions() + i];
    check_known(block, 0, i, error, mean, range.first);
    if (precision == 0) continue;
    precision = 1 / wide_.observe(reading, step + shape.gains() + i * shape.stride, 1 / precision,
                                  error, {steps_, i, 0}, mean);
    block.errors[i] = error;
    if (precision != 0)
      log_likelihood_ += (std::log(precision) - log_two_pi - error * precision * error) / 2;
  }
  write_block(block, range.first, out);
  if (out.covariances != nullptr)
    wide_.add_to(out.covariances + range.first * states * states, states);

  for (std::size_t i = 0; i < states; ++i)
    mean_[i] = std::inner_product(mean, mean + states, &kalman_->transition(i, 0), 0.0);
  wide_.predict(*kalman_, std::count(block.seen, block.seen + shape.outputs, 0) == 0);
  is_wide_ = !wide_.narrow(*kalman_, covariance_.data());
  if (!is_wide_) wide_.add_to(covariance_.data(), shape.stride);
  ++steps_;
  note_overflow(range.first);
}

/// A value that the model knows already adds nothing if it agrees, and is impossible if not.
void KalmanFilter::check_known(const KalmanRows& block, std::size_t row, std::size_t output,
                               double error, const double* mean, std::size_t first) {
  const kernels::KalmanShape& shape = block.shape;
  const std::size_t at = row * shape.outputs + output;
  if (impossible_ || block.seen[at] == 0 || block.step_of[row][shape.precisions() + output] != 0)
    return;
  const Matrix& weights = kalman_->system[observed].weights;
  double size = std::abs(block.values[at]) + std::abs(weights(output, shape.states));
  for (std::size_t j = 0; j < shape.states; ++j) size += std::abs(weights(output, j) * mean[j]);
  if (std::abs(error) > 1e-9 * size + 10 * std::sqrt(block.sensors[row]->least[output]))
    impossible_ = first + row;
}

void KalmanFilter::note_overflow(std::size_t row) {
  double sum = 0;
  for (std::size_t j = 0; j < kalman_->shape.states; ++j) sum += 0 * mean_[j] * covariance_(j, j);
  if (!overflow_ && std::isnan(sum + log_likelihood_.value())) overflow_ = row;
}

double KalmanFilter::log_likelihood() const {
  return impossible_ ? -infinity : overflow_ ? missing : log_likelihood_.value();
}

void KalmanFilter::check(const Sequences& data, bool need_states) const {
  if (impossible_ && need_states) {
    fail("{}: this row is impossible under the model, which leaves no noise to explain it",
         data.where(*impossible_));
  }
  if (overflow_ && !impossible_) {
    fail(
        "{}: by this row the state has grown beyond what a number can hold; check the transition, "
        "or rescale the data",
        data.where(*overflow_));
  }
}

void check_data(const System& system, const Sequences& data, const Control& control) {
  if (control.device != Device::cpu) fail("linear dynamical systems run on the CPU only");
  if (data.coded() || data.mixed())
    fail("a linear dynamical system reads numbers, but the data are symbols");
  if (!data.labels().empty()) fail("a linear dynamical system has no states that labels can name");
  if (data.columns() != system.outputs()) {
    fail("the model reads {} column{}, but the data have {}", system.outputs(),
         system.outputs() == 1 ? "" : "s", data.columns());
  }
  check_input_count(data.covariates(), InputKind::covariates, system.inputs(next_state));
  check_input_count(data.regressors(), InputKind::regressors, system.inputs(observed));
  if (!data.covariates().empty()) check_input_values(data, InputKind::covariates);
  if (!data.regressors().empty()) check_input_values(data, InputKind::regressors);
}

std::vector<std::size_t> task_bounds(const kernels::KalmanShape& shape, const Sequences& data) {
  constexpr std::size_t most_tasks = 64;
  const std::size_t enough = std::max((1U << 18U) / shape.step_size(), data.rows() / most_tasks);
  std::vector<std::size_t> bounds = {0};
  for (std::size_t next = 1; next <= data.size(); ++next) {
    if (next == data.size() || data.offset(next) - data.offset(bounds.back()) >= enough)
      bounds.push_back(next);
  }
  return bounds;
}

void filter_possible(const Kalman& kalman, const Sequences& data, const StateOutputs& out,
                     const Control& control) {
  filter_each(kalman, data, out, control,
              [&](std::size_t, const KalmanFilter& filter) { filter.check(data, true); });
}

void filter_each(const Kalman& kalman, const Sequences& data, const StateOutputs& out,
                 const Control& control,
                 const std::function<void(std::size_t, const KalmanFilter&)>& done) {
  const std::vector<std::size_t> bounds = task_bounds(kalman.shape, data);
  Workers workers(control, data.rows());
  workers.run(bounds.size() - 1, [&](std::size_t task) {
    KalmanRows block(kalman);
    KalmanFilter filter(kalman);
    for (std::size_t sequence = bounds[task]; sequence < bounds[task + 1]; ++sequence) {
      if (filter.steps() > 0) filter.restart();
      filter.run(block, data, whole(data, sequence), out, workers);
      done(sequence, filter);
    }
  });
}

}  // namespace markovkit::detail
