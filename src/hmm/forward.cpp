// The forward pass of a bundle: emissions, the choice of arithmetic, and what streams leave behind.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/probabilities.hpp"
#include "hmm/bundle.hpp"
#include "kernels/exponentials.hpp"

namespace markovkit::detail {
namespace {

constexpr std::size_t longest_log_domain_wait = 64;

/// An array as one line.
kernels::Lines flat(double* data, std::size_t size) {
  return {data, 1, size, size};
}

}  // namespace

void Bundle::enter() {
  accounted_ = 0;
  totals_.fill({});
  const std::vector<double>& plain = job_.chain.plain_start();
  const bool from_logs =
      job_.viterbi || plain.empty() ||
      std::ranges::any_of(streams_, [](const Stream& stream) { return stream.entry != nullptr; });
  const std::vector<double>& start = from_logs ? job_.chain.log_start() : plain;
  for (std::size_t state = 0; state < round_up(states_); ++state) {
    const double padding = from_logs ? -infinity : 0;
    std::fill_n(prediction_.values + state * width_, width_,
                state < states_ ? start[state] : padding);
  }
  for (std::size_t lane = 0; lane < streams_.size(); ++lane) {
    errors_[lane] = streams_[lane].entry != nullptr ? 2 * join_error : 1e-300;
    first_rows_[lane] = job_.data.values(streams_[lane].sequence);
    for (std::size_t state = 0; state < states_ && streams_[lane].entry != nullptr; ++state) {
      prediction_.values[state * width_ + lane] = streams_[lane].entry[state];
    }
  }
  split_ = from_logs && !job_.viterbi;
  if (split_)
    kernels::exponentials().split_logs(flat(prediction_.values, round_up(states_) * width_),
                                       prediction_.exponents);
}

Bundle::Slice Bundle::forward(std::size_t block, bool keeping) {
  Slice slice = slice_of(block);
  bool wants_rows = keeping || job_.viterbi || goal_.filtered != nullptr || goal_.logs != nullptr;
  for (std::size_t lane = slice.ending; lane < slice.active; ++lane) {
    wants_rows = wants_rows || streams_[lane].last != nullptr;
  }
  if (!keeping) history_next_ = history_begin_;
  gather(slice);
  if (wants_rows) slice.filtered.values = keep(states_);
  if (wants_rows && !job_.viterbi) slice.predicted.values = keep(states_);
  scale_.fill(0);
  shift_.fill(0);

  bool evaluated = false;
  if (job_.viterbi) {
    advance_viterbi(slice);
  } else if (!advance_scaled(slice, evaluated)) {
    if (!evaluated) evaluate(slice);
    advance_in_log_domain(slice);
  }
  const bool first_visit = block == accounted_;
  if (first_visit) account(slice);
  job_.workers.advance(first_visit && goal_.counts_as_progress ? slice.active * slice.shape.steps
                                                               : 0);
  return slice;
}

void Bundle::gather(Slice& slice) {
  const bool reversed = goal_.direction == Direction::backward;
  const std::size_t columns = job_.emission.columns();
  std::array<std::size_t, kernels::max_width> skipped;
  for (std::size_t lane = 0; lane < slice.active; ++lane) {
    const Stream& stream = streams_[lane];
    skipped[lane] = reversed ? stream.end - slice.first_step - slice.shape.steps
                             : stream.begin + slice.first_step;
  }
  double* values = goal_.statistics != nullptr ? keep(geometry_.row_lines) : values_;
  slice.block = job_.observations.gather({first_rows_.data(), slice.active}, skipped.data(),
                                         slice.shape, reversed, lines(slice, values, columns));
  slice.block.notes = values + columns * stride_;
  slice.block.scratch = emission_scratch_;
  if (geometry_.row_lines == columns + job_.emission.note_lines()) return;
  for (std::size_t lane = 0; lane < slice.active; ++lane)
    skipped[lane] += job_.data.offset(streams_[lane].sequence);
  job_.observations.gather_regressors({skipped.data(), slice.active}, slice.shape, reversed,
                                      slice.block.notes + job_.emission.note_lines() * stride_,
                                      slice.block);
}

void Bundle::evaluate(const Slice& slice) {
  job_.emission.log_densities(slice.block, logs_);
  if (!job_.data.labels().empty() || !job_.chain.log_end().empty()) constrain(slice);
}

// Labels and end probabilities are factors of the emission.
void Bundle::constrain(const Slice& slice) {
  const auto labels = job_.data.labels();
  for (std::size_t lane = 0; lane < slice.active; ++lane) {
    const std::size_t last_row = job_.data.offset(streams_[lane].sequence + 1) - 1;
    for (std::size_t step = 0; step < slice.shape.steps; ++step) {
      const std::size_t row = row_at(streams_[lane], slice.first_step + step);
      double* logs = logs_ + step * width_ + lane;
      const std::vector<double>& factors =
          row == last_row ? job_.chain.log_end() : job_.chain.log_going_on();
      for (std::size_t state = 0; state < factors.size(); ++state)
        logs[state * stride_] += factors[state];
      if (labels.empty() || labels[row] < 0) continue;
      const double known = logs[labels[row] * stride_];
      for (std::size_t state = 0; state < states_; ++state) logs[state * stride_] = -infinity;
      logs[labels[row] * stride_] = known;
    }
  }
}

kernels::Steps Bundle::steps(const Slice& slice, kernels::Numbers emitted, kernels::Numbers state) {
  return {slice.shape, stride_,       emitted,         slice.filtered, slice.predicted,
          state,       scale_.data(), kernel_scratch_, slice.moves};
}

bool Bundle::advance_scaled(Slice& slice, bool& evaluated) {
  if (goal_.logs != nullptr) return false;
  if (log_domain_wait_ > 0) {
    --log_domain_wait_;
    return false;
  }
  const bool plain = job_.data.labels().empty() && job_.chain.log_end().empty();
  evaluated = !(plain && job_.emission.probabilities(slice.block, emitted_));
  if (evaluated) {
    evaluate(slice);
    kernels::exponentials().shift_and_exponentiate(state_lines(slice, logs_), shifts_, emitted_);
  }
  weigh_moves(slice, Arithmetic::scaled);
  // Raising a tiny prediction to the smallest normal number errs by no more than underflow does.
  const std::size_t size = round_up(states_) * width_;
  double* state = split_ ? plain_prediction_ : prediction_.values;
  if (split_)
    kernels::exponentials().join(flat(prediction_.values, size), prediction_.exponents,
                                 4 * smallest_normal, state);
  if (!kernels::scaled().forward(product(goal_.direction, Arithmetic::scaled),
                                 steps(slice, {emitted_}, {state}), slice.active,
                                 job_.lenient ? errors_.data() : nullptr)) {
    if (job_.lenient) throw NeedsLogDomain();
    log_domain_wait_ = log_domain_penalty_;
    log_domain_penalty_ = std::min(2 * log_domain_penalty_ + 1, longest_log_domain_wait);
    return false;
  }
  if (split_) std::copy_n(state, size, prediction_.values);
  split_ = false;
  log_domain_penalty_ /= 2;
  if (evaluated) kernels::lines().sum_by_stream(shifts_, slice.shape, shift_.data());
  return true;
}

void Bundle::advance_in_log_domain(Slice& slice) {
  const kernels::ExponentialKernels& exponentials = kernels::exponentials();
  exponentials.shift(state_lines(slice, logs_), shifts_);
  kernels::lines().sum_by_stream(shifts_, slice.shape, shift_.data());
  exponentials.split_logs(state_lines(slice, logs_), emitted_);
  if (!split_)
    exponentials.split(flat(prediction_.values, round_up(states_) * width_), prediction_.exponents);
  split_ = true;
  if (slice.filtered.values != nullptr) {
    slice.filtered.exponents = keep(states_);
    slice.predicted.exponents = keep(states_);
  }
  weigh_moves(slice, Arithmetic::log_domain);
  kernels::log_domain().forward(product(goal_.direction, Arithmetic::log_domain),
                                steps(slice, {logs_, emitted_}, prediction_),
                                goal_.logs != nullptr ? row_scales_ : nullptr);
}

void Bundle::advance_viterbi(Slice& slice) {
  evaluate(slice);
  kernels::exponentials().shift(state_lines(slice, logs_), shifts_);
  kernels::lines().sum_by_stream(shifts_, slice.shape, shift_.data());
  weigh_moves(slice, Arithmetic::max_sum);
  kernels::viterbi().forward(product(goal_.direction, Arithmetic::max_sum),
                             steps(slice, {logs_}, prediction_));
}

void Bundle::account(const Slice& slice) {
  ++accounted_;
  if (goal_.logs != nullptr) write_logs(slice);
  for (std::size_t lane = 0; lane < slice.active; ++lane) {
    totals_[lane] += shift_[lane] + scale_[lane] * (job_.viterbi ? 1 : std::numbers::ln2);
    if (lane >= slice.ending) leave(slice, lane);
  }
  if (goal_.filtered == nullptr) return;
  const kernels::Numbers rows =
      goal_.direction == Direction::forward ? slice.filtered : slice.predicted;
  clear_padding(slice, rows);
  if (split_)
    kernels::exponentials().join(state_lines(slice, rows.values), rows.exponents, 0, rows.values);
  write_rows(slice, rows.values, goal_.filtered);
}

void Bundle::write_logs(const Slice& slice) {
  const bool forward = goal_.direction == Direction::forward;
  // Beta is the prediction that the reversed pass makes for the row before.
  const kernels::Numbers numbers = forward ? slice.filtered : slice.predicted;
  clear_padding(slice, numbers);
  kernels::exponentials().logs(state_lines(slice, numbers.values), numbers.exponents,
                               forward ? 0 : kernels::weight_exponent + kernels::term_exponent,
                               logs_);
  for (std::size_t lane = 0; lane < slice.active; ++lane) {
    const Stream& stream = streams_[lane];
    Sum total = totals_[lane];
    for (std::size_t step = 0; step < slice.shape.steps; ++step) {
      const std::size_t at = step * width_ + lane;
      total += shifts_[at] + row_scales_[at] * std::numbers::ln2;
      const std::size_t written = slice.first_step + step + (forward ? 0 : 1);
      if (written == stream.length()) break;
      double* out = goal_.logs + row_at(stream, written) * states_;
      const double scale = total.value();
      for (std::size_t state = 0; state < states_; ++state)
        out[state] = scale + logs_[state * stride_ + at];
    }
  }
}

void Bundle::leave(const Slice& slice, std::size_t lane) {
  const Stream& stream = streams_[lane];
  if (job_.lenient) {
    double largest = 0;
    for (std::size_t state = 0; state < states_; ++state)
      largest = std::max(largest, prediction_.values[state * width_ + lane]);
    if (!(errors_[lane] <= join_error * largest)) throw NeedsLogDomain();
  }

  double mass = 0;
  if (stream.exit != nullptr || split_) {
    const std::span<double> out =
        stream.exit != nullptr ? std::span(stream.exit, states_) : vector_;
    const kernels::Numbers prediction = {prediction_.values,
                                         split_ ? prediction_.exponents : nullptr};
    for (std::size_t state = 0; state < states_; ++state)
      out[state] = log_of(prediction, state * width_ + lane);
    mass = normalize(out);
  } else if (!job_.viterbi) {
    for (std::size_t state = 0; state < states_; ++state)
      mass += prediction_.values[state * width_ + lane];
    mass = std::log(mass);
  }
  // Rows of the transitions sum to one, but their largest entries do not.
  if (job_.viterbi && closes(stream)) {
    mass = -infinity;
    for (std::size_t state = 0; state < states_; ++state) {
      mass = std::max(mass, slice.filtered.values[state * stride_ + slice.last_row(lane)]);
    }
  }
  if (stream.last != nullptr) {
    for (std::size_t state = 0; state < states_; ++state) {
      stream.last[state] = log_of(slice.filtered, state * stride_ + slice.last_row(lane));
    }
    mass = normalize({stream.last, states_});
  }
  if (stream.log_mass != nullptr) *stream.log_mass = (totals_[lane] += mass).value();
}

double Bundle::log_of(kernels::Numbers numbers, std::size_t at) const {
  if (job_.viterbi) return numbers.values[at];
  return std::log(numbers.values[at]) +
         (numbers.exponents != nullptr ? numbers.exponents[at] * std::numbers::ln2 : 0);
}

double Bundle::log_of_predicted(const Slice& slice, std::size_t at) {
  int exponent = 0;
  const double mantissa = std::frexp(slice.predicted.values[at], &exponent);
  exponent -= kernels::weight_exponent + kernels::term_exponent;
  return std::log(mantissa) + (slice.predicted.exponents[at] + exponent) * std::numbers::ln2;
}

double Bundle::normalize(std::span<double> logs) const {
  if (!job_.viterbi) return normalize_logs(logs);
  const double best = std::ranges::max(logs);
  for (double& value : logs) value -= best == -infinity ? 0 : best;
  return best;
}

}  // namespace markovkit::detail
