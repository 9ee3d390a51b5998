#include "profile/stripes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "core/numbers.hpp"

namespace markovkit::detail::profile {
namespace {

using Move = ProfileMove;

/// Subnormal factors would slow every row.
float narrowed(double value) {
  return value < 1e-37 ? 0.0F : static_cast<float>(value);
}

/// A domain is equally likely to span any range of positions, in so far as its first is matched.
std::vector<double> entries(const Array<double>& moves) {
  // This keeps every position open, which the floats' range depends on.
  constexpr double least_occupancy = 1e-9;
  const std::size_t length = moves.shape()[0] - 1;
  std::vector<double> entry(length);
  double matched = 1;
  double total = 0;
  for (std::size_t k = 0; k < length; ++k) {
    matched =
        matched * (moves(k, Move::mm) + moves(k, Move::mi)) + (1 - matched) * moves(k, Move::dm);
    entry[k] = std::max(matched, least_occupancy);
    total += entry[k] * static_cast<double>(length - k);
  }
  for (double& value : entry) value /= total;
  return entry;
}

/// A domain may end after a match, or after any of the deletions that follow it.
std::vector<double> exits(const Array<double>& moves) {
  const std::size_t length = moves.shape()[0] - 1;
  std::vector<double> exit(length, 1.0);
  double from_next_delete = 1;
  for (std::size_t k = length - 1; k-- > 0;) {
    exit[k] += moves(k + 1, Move::md) * from_next_delete;
    from_next_delete = 1 + moves(k + 1, Move::dd) * from_next_delete;
  }
  return exit;
}

}  // namespace

Array<double> match_odds(const ProfileParameters& model) {
  const Residues& known = residues(model.alphabet);
  const std::size_t length = model.matches.shape()[0];
  auto odds = Array<double>::filled({code_count, length}, 0);
  for (std::uint8_t code = 0; code < code_count; ++code) {
    const std::vector<std::size_t>& members = known.members[code];
    const double total = known.background_of(code);
    for (std::size_t k = 0; k < length && !members.empty(); ++k) {
      if (members.size() == 1) {
        odds(code, k) = model.matches(k, members[0]) / total;
        continue;
      }
      double mean = 0;
      for (const std::size_t a : members) {
        mean += known.background[a] * std::log(model.matches(k, a) / known.background[a]);
      }
      odds(code, k) = std::exp(mean / total);
    }
  }
  return odds;
}

Stripes::Stripes(const ProfileParameters& model, const Array<double>& odds, bool mirrored)
    : length_(odds.shape()[1]),
      lanes_(kernels::profile_kernels().float_lanes),
      vectors_(divide_up(length_, lanes_)),
      moves_(Array<float>::filled({width() * Stripe::count}, 0)),
      odds_(Array<float>::filled({code_count, width()}, 0)),
      spans_(Array<float>::filled({static_cast<std::size_t>(std::bit_width(lanes_)), lanes_}, 0)) {
  const std::vector<double> entry = entries(model.transitions);
  const std::vector<double> exit = exits(model.transitions);
  for (std::size_t k = 0; k < length_; ++k) {
    const std::size_t at = mirrored ? width() - 1 - k : k;
    const auto set = [&](std::size_t which, double value) {
      moves_[move_index(at, which)] = narrowed(value);
    };
    const std::size_t own = slot(at);
    for (std::size_t code = 0; code < code_count; ++code)
      odds_(code, own) = narrowed(odds(code, k));
    set(Stripe::entry, mirrored ? exit[k] : entry[k]);
    set(Stripe::exit, mirrored ? entry[k] : exit[k]);
    if (k == (mirrored ? 0 : length_ - 1)) continue;

    // The mirror image takes the moves that lead here, with opening and closing exchanged.
    const std::span<const double> row = model.transitions.row(mirrored ? k : k + 1);
    set(Stripe::mm, row[Move::mm]);
    set(Stripe::ii, row[Move::ii]);
    set(Stripe::dd, row[Move::dd]);
    set(Stripe::mi, row[mirrored ? Move::im : Move::mi]);
    set(Stripe::im, row[mirrored ? Move::mi : Move::im]);
    set(Stripe::md, row[mirrored ? Move::dm : Move::md]);
    set(Stripe::dm, row[mirrored ? Move::md : Move::dm]);
  }
  add_deletion_products();
}

void Stripes::add_deletion_products() {
  std::vector<double> through(lanes_, 1.0);
  for (std::size_t k = 0; k < width(); ++k) {
    moves_[move_index(k, Stripe::reach)] = narrowed(through[k / vectors_]);
    through[k / vectors_] *= move(k, Stripe::dd);
  }
  for (std::size_t step = 0, span = 1; span < lanes_; ++step, span *= 2) {
    for (std::size_t lane = span; lane < lanes_; ++lane) {
      double product = 1;
      for (std::size_t earlier = lane - span; earlier < lane; ++earlier)
        product *= through[earlier];
      spans_(step, lane) = narrowed(product);
    }
  }
}

}  // namespace markovkit::detail::profile
