#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <vector>

#include "profile/sweep.hpp"

namespace markovkit::detail::profile {

/// log2(1 + 2^bits).
inline double one_plus(double bits) {
  return std::max(bits, 0.0) + std::log1p(std::exp2(-std::abs(bits))) / std::numbers::ln2;
}

/// The parts of a target in which domains may lie: in order, and not touching. Between them a path
/// is in a flank, so each holds domains or not independently, and their weights multiply.
class Windows {
 public:
  /// `bits` has the target's Forward score with each window alone.
  Windows(Codes target, std::vector<Range> ranges, std::span<const double> bits);

  Codes target() const { return target_; }
  const std::vector<Range>& ranges() const { return ranges_; }
  /// The Forward score with all of them.
  double forward() const { return forward_; }
  /// The posterior probability that a window holds a domain.
  double share(std::size_t window) const;

  struct Best {
    /// The Viterbi score with all of them, and the window that has the best path on its own.
    double bits;
    Range range;
  };
  Best best(const Stripes& stripes, Workers& workers) const;

 private:
  Codes target_;
  std::vector<Range> ranges_;
  /// In bits: the weight of a window's paths with domains, over that of the path with none.
  std::vector<double> odds_;
  /// The chance of a domain in some window, if a target did not need one.
  double any_ = 0;
  double forward_;
};

}  // namespace markovkit::detail::profile
