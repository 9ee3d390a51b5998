#include "profile/windows.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace markovkit::detail::profile {

Windows::Windows(Codes target, std::vector<Range> ranges, std::span<const double> bits)
    : target_(target), ranges_(std::move(ranges)), forward_(bits[0]) {
  const double flanks = flanks_bits(target.size());
  double all = 0;
  for (const double own : bits) all += one_plus(odds_.emplace_back(own - flanks));
  any_ = -std::expm1(-all * std::numbers::ln2);
  if (bits.size() > 1) forward_ = flanks + all + std::log2(any_);
}

double Windows::share(std::size_t window) const {
  return odds_.size() == 1 ? 1 : std::exp2(-one_plus(-odds_[window])) / any_;
}

Windows::Best Windows::best(const Stripes& stripes, Workers& workers) const {
  const double flanks = flanks_bits(target_.size());
  const auto piece = [&](std::size_t k) {
    return Sweep::Piece{ranges_[k].of(target_), target_.size()};
  };
  const std::size_t first = std::ranges::max_element(odds_) - odds_.begin();
  const Sweep::Piece heaviest = piece(first);
  Best best = {Sweep::score(stripes, ProfileMethod::viterbi, {&heaviest, 1}, workers)[0],
               ranges_[first]};
  // A window counts only if its best path beats that one or no domain at all, and that path weighs
  // no more than all of its paths.
  std::vector<std::size_t> others;
  std::vector<Sweep::Piece> pieces;
  for (std::size_t k = 0; k < odds_.size(); ++k) {
    if (k == first || odds_[k] <= std::min(best.bits - flanks, 0.0)) continue;
    others.push_back(k);
    pieces.push_back(piece(k));
  }
  if (others.empty()) return best;
  const std::vector<double> bits = Sweep::score(stripes, ProfileMethod::viterbi, pieces, workers);
  double gains = std::max(best.bits - flanks, 0.0);
  for (std::size_t k = 0; k < bits.size(); ++k) {
    gains += std::max(bits[k] - flanks, 0.0);
    if (bits[k] > best.bits) best = {bits[k], ranges_[others[k]]};
  }
  if (gains > 0) best.bits = flanks + gains;
  return best;
}

}  // namespace markovkit::detail::profile
