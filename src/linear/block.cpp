#include "linear/block.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "kernels/lags.hpp"

namespace markovkit::detail {
namespace {

/// The doubles of steps that a block should use, and the most that it may.
constexpr std::size_t block_doubles = std::size_t{1} << 15U;
constexpr std::size_t most_doubles = std::size_t{1} << 21U;
constexpr std::size_t most_work = std::size_t{1} << 29U;
/// The doubles of the sensors kept from one block to the next.
constexpr std::size_t sensor_doubles = std::size_t{1} << 16U;
constexpr std::size_t fewest_sensors = 8;

/// The weight in column `constant`, plus those after it times the inputs.
double affine(const Matrix& weights, std::size_t row, std::size_t constant,
              std::span<const double> inputs) {
  const double* first = weights.row(row).data() + constant;
  return std::inner_product(inputs.begin(), inputs.end(), first + 1, *first);
}

}  // namespace

std::span<const double> starting_covariates(const Kalman& kalman, const Sequences& data,
                                            std::size_t row) {
  if (kalman.start.weights.columns == 1) return {};
  check_input_row(data.covariates(), InputKind::covariates, row, [&] { return data.where(row); });
  return data.covariates().row(row);
}

KalmanRows::KalmanRows(const Kalman& kalman)
    : KalmanBlock{}, kalman_(kalman), complete_{kalman.sensors.complete()} {
  shape = kalman.shape;
  transition = kalman.transition.data();
  transposed = kalman.transposed.data();
  noise = kalman.noise.data();
  transition_pattern = kalman.transition_pattern.view();
  transposed_pattern = kalman.transposed_pattern.view();
}

std::size_t KalmanRows::row_size() const {
  return shape.step_size() + (kalman_.sensors.correlated() ? kalman_.sensors.size() : 0);
}

std::size_t KalmanRows::usual_rows(double share) const {
  const double steps = static_cast<double>(block_doubles) / static_cast<double>(row_size());
  // Progress is reported between blocks, and a row may cost the cube of the states.
  const std::size_t least = std::clamp<std::size_t>(most_work / shape.square / shape.stride, 1, 16);
  const std::size_t most = std::clamp<std::size_t>(most_doubles / row_size(), least, 1024);
  return std::clamp<std::size_t>(static_cast<std::size_t>(steps / share), least, most);
}

void KalmanRows::reserve(std::size_t count) {
  rows = count;
  if (count <= capacity_) return;
  capacity_ = count;
  const std::size_t of_states = round_up(count * shape.stride);
  const std::size_t of_outputs = round_up(count * shape.outputs) + max_lanes;
  const std::size_t of_steps = element_count({count + 1, shape.step_size()});
  steps = memory_.reserve(of_steps + 3 * of_states + 2 * of_outputs + shape.scratch_size());
  drifts = steps + of_steps;
  means = drifts + of_states;
  scores = means + of_states;
  values = scores + of_states;
  errors = values + of_outputs;
  scratch = errors + of_outputs;
  seen_.resize(count * shape.outputs);
  repeats_.resize(count);
  sensors_.resize(count);
  step_of_.resize(count);
  seen = seen_.data();
  repeats = repeats_.data();
  sensors = sensors_.data();
  step_of = step_of_.data();
}

void KalmanRows::load(const Sequences& data, RowRange range, bool starts) {
  reserve(range.count);
  gather(data, range);
  set_drifts(data, range, starts);
  std::fill_n(sensors, rows, &complete_);
  for (Gauge* gauge : in_use_) gauge->in_use = false;
  in_use_.clear();
  use(complete_);
  if (kalman_.sensors.correlated()) decorrelate();
}

void KalmanRows::gather(const Sequences& data, RowRange range) {
  const std::size_t count = rows * shape.outputs;
  const std::size_t skipped = (range.first - data.offset(range.sequence)) * shape.outputs;
  std::visit([&](const auto* first) { std::copy_n(first + skipped, count, values); },
             data.values(range.sequence));
  const bool complete = std::isfinite(kernels::lags().dot(values, values, count));
  const double* wild =
      complete ? values + count : std::find_if(values, values + count, [](double value) {
        return std::abs(value) == infinity;
      });
  if (const auto at = static_cast<std::size_t>(wild - values); at < count) {
    fail("{}: {} is not a number that a linear dynamical system can emit; mark it as missing",
         data.where(range.first + at / shape.outputs, at % shape.outputs), *wild);
  }
  take_offsets(data, range);
  std::fill_n(repeats_.begin(), rows, 1);
  std::fill_n(seen_.begin(), count, 1);
  if (!complete) mark_gaps();
}

void KalmanRows::take_offsets(const Sequences& data, RowRange range) {
  const Matrix& weights = kalman_.system[observed].weights;
  const Covariates& regressors = data.regressors();
  for (std::size_t i = 0, outputs = shape.outputs; i < outputs; ++i) {
    for (std::size_t row = 0; row < rows && !regressors.empty(); ++row) {
      values[row * outputs + i] -=
          affine(weights, i, shape.states, regressors.row(range.first + row));
    }
    const double offset = regressors.empty() ? weights(i, shape.states) : 0;
    for (std::size_t row = 0; row < rows && offset != 0; ++row) values[row * outputs + i] -= offset;
  }
}

void KalmanRows::mark_gaps() {
  const std::size_t outputs = shape.outputs;
  const std::size_t count = rows;
  double* const to = values;
  std::uint8_t* const there = seen_.data();
  std::uint8_t* const same = repeats_.data();
  for (std::size_t i = 0; i < outputs; ++i) {
    std::uint8_t before = 0;
    for (std::size_t row = 0; row < count; ++row) {
      const double value = to[row * outputs + i];
      const std::uint8_t present = std::isnan(value) ? 0 : 1;
      // Gaps come at random, so a branch here would often be mispredicted.
      to[row * outputs + i] =
          std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & -std::uint64_t{present});
      there[row * outputs + i] = present;
      same[row] &= present ^ before ^ 1U;
      before = present;
    }
  }
}

void KalmanRows::set_drifts(const Sequences& data, RowRange range, bool starts) {
  const std::size_t states = shape.states;
  const Matrix& weights = kalman_.system[next_state].weights;
  const Covariates& covariates = data.covariates();
  const std::span<const double> held =
      starts ? starting_covariates(kalman_, data, range.first) : std::span<const double>();
  if (!covariates.empty() && !starts) {
    check_input_row(covariates, InputKind::covariates, range.first,
                    [&] { return data.where(range.first); });
  }
  std::fill_n(drifts, rows * shape.stride, 0.0);
  for (std::size_t j = 0; j < states; ++j) {
    const bool none = covariates.empty() && weights(j, states) == 0;
    for (std::size_t row = 0; row < rows && !none; ++row)
      drifts[row * shape.stride + j] =
          affine(weights, j, states, covariates.row(range.first + row));
    if (starts) drifts[j] = affine(kalman_.start.weights, j, 0, held);
  }
}

void KalmanRows::use(Gauge& gauge) {
  if (!std::exchange(gauge.in_use, true)) in_use_.push_back(&gauge);
}

const KalmanRows::Gauge& KalmanRows::gauge_for(const std::uint8_t* there) {
  const std::string_view pattern(reinterpret_cast<const char*>(there), shape.outputs);
  if (pattern.find('\0') == std::string_view::npos) return complete_;
  auto found = partial_.find(pattern);
  if (found == partial_.end()) {
    if (partial_.size() == pool_.size()) {
      pool_.push_back(std::make_unique<Gauge>());
      pool_.back()->memory = Array<double>::uninitialized({kalman_.sensors.size()});
    }
    Gauge& fresh = *pool_[partial_.size()];
    static_cast<kernels::KalmanSensor&>(fresh) = kalman_.sensors.make(there, fresh.memory.data());
    found = partial_.emplace(fresh.seen = pattern, &fresh).first;
  }
  use(*found->second);
  return *found->second;
}

void KalmanRows::decorrelate() {
  if (partial_.size() > std::max(fewest_sensors, sensor_doubles / kalman_.sensors.size()))
    partial_.clear();
  for (std::size_t row = 0; row < rows; ++row) {
    sensors[row] =
        row > 0 && repeats[row] != 0 ? sensors[row - 1] : &gauge_for(seen + row * shape.outputs);
  }
  kernels::kalman().mix_values(*this);
  std::swap(values, errors);
}

void KalmanRows::write_scores(std::size_t row, double* to) const {
  const double* mixed = errors + row * shape.outputs;
  const double* mixer = sensors[row]->mixer;
  for (std::size_t i = 0; i < shape.outputs; ++i) {
    to[i] = mixed[i];
    for (std::size_t j = 0; j < i && mixer != nullptr; ++j)
      to[j] += mixer[i * shape.mixer_stride() + j] * mixed[i];
  }
}

}  // namespace markovkit::detail
