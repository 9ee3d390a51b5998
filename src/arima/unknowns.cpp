#include "arima/unknowns.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/numbers.hpp"

namespace markovkit::detail::arima {
namespace {

constexpr std::size_t steps_between_sweeps = 16;

}  // namespace

kernels::Table Unknowns::table(std::size_t first, std::size_t count) {
  return {row(first), count, count_, pitch_};
}

void Unknowns::subtract_lags(double* to, const Terms& terms, std::size_t from) {
  for (const auto [lag, coefficient] : terms) {
    const double* lagged = row(from - lag);
    for (std::size_t k = 0; k < count_; ++k) to[k] -= coefficient * lagged[k];
  }
}

void Unknowns::extend(const Terms& ar, bool observed) {
  std::fill_n(row(height_), pitch_, 0);
  subtract_lags(row(height_), ar, height_);
  if (next_ == 0) return;
  observed ? std::fill_n(row(next_), count_, 0)
           : std::copy_n(prediction_.data(), count_, row(next_));
}

void Unknowns::covariances(double* out) {
  kernels_->row_products(table(1, height_), prediction_.data(), out);
}

void Unknowns::shift(const double* factors) {
  kernels_->add_outer(table(0, height_), row(1), factors, prediction_.data());
}

void Unknowns::append(std::span<const double> column) {
  if (count_ == pitch_) {
    const std::size_t wider = round_up(count_ + count_ / 2 + 1);
    std::vector<double> rows((height_ + 1) * wider);
    for (std::size_t i = 0; i < height_; ++i) std::copy_n(row(i), count_, &rows[i * wider]);
    rows_ = std::move(rows);
    prediction_.resize(pitch_ = wider);
  }
  for (std::size_t i = 0; i < height_; ++i) row(i)[count_] = column[i];
  ++count_;
}

void Unknowns::predict(const Terms& differencing) {
  if (count_ > height_ + height_ / 2 + 1) compress();
  if (++steps_ % steps_between_sweeps == 0) drop_negligible();
  std::copy_n(row(next_), pitch_, prediction_.begin());
  subtract_lags(prediction_.data(), differencing, next_);
  variance_ = kernels_->dot(prediction_.data(), prediction_.data(), count_);
}

void Unknowns::drop_negligible() {
  for (std::size_t k = count_; k-- > 0;) {
    std::size_t small = 0;
    while (small < height_ && std::abs(row(small)[k]) < lost_when_squared) ++small;
    if (small < height_) continue;
    --count_;
    for (std::size_t i = 0; i < height_; ++i) {
      row(i)[k] = row(i)[count_];
      row(i)[count_] = 0;
    }
  }
}

/// Householder reflections mix the unknowns until no more are needed than there are rows.
void Unknowns::compress() {
  double* mirror = prediction_.data();
  std::vector<double> factors(height_);
  for (std::size_t i = 0; i < height_; ++i) {
    std::fill_n(mirror, i, 0);
    std::copy(row(i) + i, row(i + 1), mirror + i);
    const double squares = kernels_->dot(mirror, mirror, count_);
    if (squares < 1e-200) continue;
    const double length = std::copysign(std::sqrt(squares), mirror[i]);
    mirror[i] += length;
    kernels_->row_products(table(i, height_ - i), mirror, factors.data());
    const double scale = -1 / (length * mirror[i]);
    for (double& factor : std::span(factors).first(height_ - i)) factor *= scale;
    kernels_->add_outer(table(i, height_ - i), row(i), factors.data(), mirror);
  }
  for (std::size_t i = 0; i < height_; ++i) std::fill(row(i) + height_, row(i + 1), 0);
  count_ = height_;
}

}  // namespace markovkit::detail::arima
