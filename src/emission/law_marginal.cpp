// A law as the marginal of one column in one state.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "emission/law.hpp"
#include "emission/marginal.hpp"
#include "kernels/tails.hpp"

namespace markovkit::detail {
namespace {

class LawMarginal final : public Marginal {
 public:
  LawMarginal(const Law& law, Support support, const Values& values, std::optional<double> zeros)
      : law_(law),
        support_(support),
        values_(values),
        cell_{law.constants(values)},
        zeros_(zeros.value_or(0)),
        moments_(zeros_ < 1 ? law.moments(values) : Emission::Place()),
        range_{std::min(law.traits().least, 0.0), law.traits().most, discrete() || zeros} {
    if (const auto* binomial = std::get_if<kernels::BinomialLaw>(&cell_.law))
      range_.most = binomial->trials;
    if (support == Support::unit) range_.most = 1;
  }

  double mean() const override { return (1 - zeros_) * moments_.centre; }
  double variance() const override {
    if (zeros_ == 0) return moments_.variance;
    return (1 - zeros_) * (moments_.variance + zeros_ * moments_.centre * moments_.centre);
  }
  bool discrete() const override { return support_ == Support::counts; }
  Range range() const override { return range_; }
  void wrap(std::span<double> values) const override {
    if (support_ != Support::angles) return;
    for (double& value : values) {
      if (std::abs(value) > std::numbers::pi) value = std::remainder(value, 2 * std::numbers::pi);
    }
  }

  Tails tails(double value) const override {
    alignas(64) double values[max_lanes];
    alignas(64) double room[3 * max_lanes];
    const kernels::Lines out = {room, 3, kernels::lines().lanes, max_lanes};
    std::ranges::fill(values, missing);
    values[0] = value;
    tail_lines(values, out);
    return {out[0][0], out[1][0], out[2][0]};
  }

  Tails log_tails(double value) const override {
    Tails logs = own_log_tails(value);
    if (zeros_ == 0 || value < 0) return logs;
    const double kept = std::log1p(-zeros_);
    logs = {logs.below + kept, logs.at + kept, logs.above + kept};
    double& with_zeros = value == 0 ? logs.at : logs.below;
    with_zeros = log_add(with_zeros, std::log(zeros_));
    return logs;
  }

  void tail_lines(const double* values, kernels::Lines out) const override {
    alignas(64) double usable[most_tail_rows];
    for (std::size_t row = 0; row < out.rows; ++row)
      usable[row] = is_inside(values[row]) ? values[row] : missing;
    kernels::laws().score({&cell_, 1}, usable, false, out.like(out[1], 1));
    kernels::tails().law(cell_.law, usable, out);
    for (std::size_t row = 0; row < out.rows; ++row) {
      const double value = values[row];
      Tails own = {out[0][row], out[1][row], out[2][row]};
      if (std::isnan(usable[row] + own.below + own.above) && !std::isnan(value))
        own = own_tails(value);
      else if (zeros_ == 0)
        continue;
      const double kept = 1 - zeros_;
      out[0][row] = kept * own.below + (value > 0 ? zeros_ : 0);
      out[1][row] = kept * own.at + (value == 0 ? zeros_ : 0);
      out[2][row] = kept * own.above + (value < 0 ? zeros_ : 0);
    }
  }

 private:
  /// Whether the kernels take the value.
  bool is_inside(double value) const {
    if (!discrete()) return value > range_.least && value < range_.most;
    return value >= 0 && value <= std::min(range_.most, 0x1p53) &&
           value == static_cast<double>(static_cast<std::int64_t>(value));
  }

  // Without the zeros of inflation.

  Tails own_tails(double value) const {
    if (!discrete() && value <= range_.least) return {0, 0, 1};
    const Tails logs = own_log_tails(value);
    return {std::exp(logs.below), std::exp(logs.at), std::exp(logs.above)};
  }

  Tails own_log_tails(double value) const {
    if (value < range_.least) return {-infinity, -infinity, 0};
    const double point = discrete() ? std::floor(value) : value;
    Tails logs = law_.log_tails(values_, point);
    if (point != value) logs.below = log_add(logs.below, logs.at);
    if (point != value || !discrete()) logs.at = -infinity;
    return logs;
  }

  const Law& law_;
  Support support_;
  Values values_;
  kernels::LawCell cell_;
  double zeros_;
  Emission::Place moments_;
  Range range_;
};

}  // namespace

std::shared_ptr<const Marginal> law_marginal(const Law& law, Support support, const Values& values,
                                             std::optional<double> zeros) {
  return std::make_shared<LawMarginal>(law, support, values, zeros);
}

}  // namespace markovkit::detail
