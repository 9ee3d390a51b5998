#include "profile/filter.hpp"

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"
#include "profile/sweep.hpp"

namespace markovkit::detail::profile {
namespace {

constexpr double filter_units_per_bit = 3;

}  // namespace

UngappedFilter::UngappedFilter(const Array<double>& odds)
    : length_(odds.shape()[1]),
      period_(round_up(length_ + 1, kernels::profile_kernels().byte_lanes)),
      scores_(Array<std::int8_t>::filled({code_count, 2 * period_}, -128)) {
  for (std::size_t code = 0; code < code_count; ++code) {
    for (std::size_t k = 0; k < length_; ++k) {
      const double units = std::round(filter_units_per_bit * std::log2(odds(code, k)));
      scores_(code, k) = static_cast<std::int8_t>(std::clamp(units, -128.0, 127.0));
      scores_(code, period_ + k) = scores_(code, k);
    }
  }
}

double UngappedFilter::score(Codes target, Workers& workers) const {
  if (target.empty()) return -infinity;
  // Pieces overlap by the longest ungapped alignment.
  const std::size_t piece = std::max(cells_between_polls / length_, 4 * length_);
  int best = 0;
  for (std::size_t first = 0; first < target.size(); first += piece) {
    if (first > 0) workers.advance(0);
    const std::size_t count = std::min(piece + length_, target.size() - first);
    best = std::max(
        best, kernels::profile_kernels().ungapped(scores_.data(), period_, &target[first], count));
  }
  if (best == 255) return infinity;
  const auto ranges = static_cast<double>(length_ * (length_ + 1)) / 2;
  const double move = 3 / (static_cast<double>(target.size()) + 3);
  return best / filter_units_per_bit + std::log2(move / (2 * ranges)) + flanks_bits(target.size());
}

std::vector<Range> UngappedFilter::windows(Codes target, double cutoff, Workers& workers) const {
  const std::size_t stride = std::max<std::size_t>(1000, 4 * length_);
  const std::size_t margin = 2 * length_ + 50;
  std::vector<Range> found;
  for (std::size_t first = 0; first < target.size(); first += stride) {
    if (first % (64 * stride) == 0) workers.advance(0);
    const Range piece = {first, std::min(first + stride + length_, target.size())};
    if (score(piece.of(target), workers) < cutoff) continue;
    const Range wide = {first - std::min(first, margin),
                        std::min(piece.end + margin, target.size())};
    if (found.empty() || found.back().end < wide.start) found.push_back(wide);
    found.back().end = wide.end;
  }
  return found;
}

}  // namespace markovkit::detail::profile
