#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

namespace markovkit::detail {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();
inline constexpr double smallest_normal = std::numeric_limits<double>::min();
inline constexpr double log_two_pi = 1.8378770664093454836;

/// The most doubles in a vector of any target. Arrays that kernels read are padded to it.
inline constexpr std::size_t max_lanes = 8;

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple = max_lanes) {
  return divide_up(value, multiple) * multiple;
}

/// A running sum that keeps the digits which plain addition drops (Neumaier's method).
class Sum {
 public:
  Sum& operator+=(double term) {
    const double total = total_ + term;
    lost_ += std::abs(total_) >= std::abs(term) ? (total_ - total) + term : (term - total) + total_;
    total_ = total;
    return *this;
  }
  double value() const { return std::isfinite(total_) ? total_ + lost_ : total_; }

 private:
  double total_ = 0;
  double lost_ = 0;
};

}  // namespace markovkit::detail
