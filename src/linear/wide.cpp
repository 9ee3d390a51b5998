#include "linear/wide.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/interrupt.hpp"

namespace markovkit::detail {
namespace {

/// A sum that is less than this share of its terms is taken for zero.
constexpr double cancelled = 1e-10;
/// Columns join the covariance when they widen it by no more than this.
constexpr double most_widening = 100;

double dot_or_zero(const double* a, const double* b, std::size_t size) {
  double sum = 0;
  double terms = 0;
  for (std::size_t j = 0; j < size; ++j) {
    sum += a[j] * b[j];
    terms += std::abs(a[j] * b[j]);
  }
  return std::abs(sum) < cancelled * terms ? 0 : sum;
}

/// The transition times a vector, with zero for entries that cancel to within rounding.
void carry_diffuse(const Kalman& kalman, double* moves, double* scratch) {
  const std::size_t states = kalman.shape.states;
  heed_interrupts_before(states * states);
  for (std::size_t i = 0; i < states; ++i)
    scratch[i] = dot_or_zero(&kalman.transition(i, 0), moves, states);
  std::copy_n(scratch, states, moves);
}

}  // namespace

void add_spread(double variance, std::span<const double> moves, double* covariance,
                std::size_t stride) {
  heed_interrupts_before(moves.size() * moves.size());
  for (std::size_t i = 0; i < moves.size(); ++i) {
    for (std::size_t j = 0; j <= i && moves[i] != 0; ++j) {
      double& entry = covariance[i * stride + j];
      if (moves[j] != 0 && std::abs(entry) != infinity) entry += variance * moves[i] * moves[j];
      covariance[j * stride + i] = entry;
    }
  }
}

WideStart::WideStart(const Kalman& kalman)
    : states_(kalman.shape.states), shift_(states_), gain_(2 * states_) {
  for (const auto& [direction, variance] : kalman.wide) {
    const auto state = std::ranges::max_element(direction) - direction.begin();
    columns_.push_back({direction, variance, static_cast<std::size_t>(state)});
    std::ranges::copy(direction, std::back_inserter(columns_.back().moves));
  }
}

WideStart::Column* WideStart::isolate(const double* reading) {
  Column* pivot = nullptr;
  double largest = 0;
  const auto shown = [&](const Column& column) {
    return column.variance < infinity ? 0 : dot_or_zero(reading, column.moves.data(), states_);
  };
  for (Column& column : columns_) {
    const double share = shown(column);
    if (std::abs(share) > std::abs(largest)) largest = share, pivot = &column;
  }
  if (pivot == nullptr) return nullptr;
  for (Column& column : columns_) {
    const double ratio = &column == pivot ? 0 : shown(column) / largest;
    for (std::size_t j = 0; j < 2 * states_ && ratio != 0; ++j) {
      const double rest = column.moves[j] - ratio * pivot->moves[j];
      column.moves[j] = std::abs(rest) < cancelled * std::abs(column.moves[j]) ? 0 : rest;
    }
  }
  return pivot;
}

double WideStart::observe(const double* reading, const double* gain, double variance, double error,
                          Pin where, double* mean) {
  heed_interrupts_before(states_ * columns_.size());
  std::ranges::fill(gain_, 0);
  const auto take = [&](Column& column) {
    std::vector<double>& moves = column.moves;
    const double shown = std::inner_product(reading, reading + states_, moves.begin(), 0.0);
    const double total = variance + column.variance * shown * shown;
    const bool diffuse = column.variance == infinity;
    const double share = diffuse ? 1 / shown : column.variance * shown / total;
    for (std::size_t j = 0; j < 2 * states_; ++j) {
      const double move = moves[j] - (j < states_ ? gain[j] * shown : 0);
      moves[j] = move - shown * gain_[j];
      gain_[j] = variance / total * gain_[j] + share * move;
    }
    column.variance = diffuse ? variance / shown / shown : variance / total * column.variance;
    variance = total;
  };
  Column* pivot = quiet_ > states_ ? nullptr : isolate(reading);
  for (Column& column : columns_) {
    if (column.variance < infinity) take(column);
  }
  if (pivot != nullptr) {
    take(*pivot);
    pins_.push_back({where.step, where.output, pivot->state});
    quiet_ = 0;
    variance = infinity;
  }
  for (std::size_t j = 0; j < states_; ++j) {
    mean[j] += (gain[j] + gain_[j]) * error;
    shift_[j] += gain_[states_ + j] * error;
  }
  return variance;
}

void WideStart::predict(const Kalman& kalman, bool complete) {
  if (quiet_ <= states_) quiet_ = complete ? quiet_ + 1 : 0;
  for (Column& column : columns_) {
    double* moves = column.moves.data();
    if (column.variance == infinity) {
      carry_diffuse(kalman, moves, gain_.data());
      continue;
    }
    heed_interrupts_before(states_ * states_);
    for (std::size_t i = 0; i < states_; ++i)
      gain_[i] = std::inner_product(moves, moves + states_, &kalman.transition(i, 0), 0.0);
    std::copy_n(gain_.begin(), states_, moves);
  }
}

void WideStart::for_each_unknown(
    const Kalman& kalman, std::size_t steps,
    const std::function<void(std::size_t, std::span<const double>)>& visit) const {
  for (const Column& column : columns_) {
    if (column.variance < infinity) continue;
    std::vector<double> work = column.moves;
    for (std::size_t step = 0; step < steps; ++step) {
      visit(step, std::span(work).last(states_));
      carry_diffuse(kalman, work.data() + states_, work.data());
    }
  }
}

void WideStart::forget_hidden() {
  if (quiet_ > states_)
    std::erase_if(columns_, [](const Column& column) { return column.variance == infinity; });
}

bool WideStart::narrow(const Kalman& kalman, const double* covariance) const {
  for (std::size_t j = 0; j < states_; ++j) {
    double added = 0;
    for (const Column& column : columns_) {
      if (column.moves[j] != 0) added += column.variance * column.moves[j] * column.moves[j];
    }
    const double usual = covariance[j * (kalman.shape.stride + 1)] + kalman.resolutions[j];
    if (!(added < infinity && added <= most_widening * usual)) return false;
  }
  return true;
}

void WideStart::add_to(double* covariance, std::size_t stride) const {
  for (const Column& column : columns_)
    add_spread(column.variance, {column.moves.data(), states_}, covariance, stride);
}

}  // namespace markovkit::detail
