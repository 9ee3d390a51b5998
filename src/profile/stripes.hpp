#pragma once

#include <cstddef>

#include "kernels/profile.hpp"
#include "markovkit/profile.hpp"
#include "profile/residues.hpp"

/// A profile as local alignment uses it (Eddy 2008).
///
/// Floats suffice at any score and length. Each row is scaled by the weight of the paths that have
/// finished a domain, every cell feeds that weight, and that weight starts a new domain at every
/// position. So no cell is far above the scale, and one far below it can never matter.
namespace markovkit::detail::profile {

using kernels::Flanks;
using kernels::Stripe;

struct Range {
  std::size_t start;
  std::size_t end;

  Codes of(Codes target) const { return target.subspan(start, end - start); }
};

/// Codes x M. An ambiguous letter has its members' mean score, and a stop cannot be matched.
Array<double> match_odds(const ProfileParameters& model);

class Stripes {
 public:
  /// With `mirrored`, the Forward recursion over the reversed target is the Backward recursion
  /// times the emission, and position k lies in the slot `width() - 1 - slot(k)`.
  Stripes(const ProfileParameters& model, const Array<double>& odds, bool mirrored);

  std::size_t length() const { return length_; }
  std::size_t lanes() const { return lanes_; }
  /// The slots of a row: the positions and their padding.
  std::size_t width() const { return vectors_ * lanes_; }
  std::size_t slot(std::size_t k) const { return k % vectors_ * lanes_ + k / vectors_; }
  /// Where a position has its match cell in a row. Insert and delete are `lanes()` further each.
  std::size_t cell(std::size_t k) const { return k % vectors_ * 3 * lanes_ + k / vectors_; }
  std::size_t inflow_cell(std::size_t k) const { return 3 * width() + k / vectors_; }
  std::size_t row_size() const { return 3 * width() + lanes_; }

  float move(std::size_t k, std::size_t which) const { return moves_[move_index(k, which)]; }
  kernels::StripedProfile view() const {
    return {vectors_, moves_.data(), odds_.data(), spans_.data()};
  }

 private:
  std::size_t move_index(std::size_t k, std::size_t which) const {
    return (k % vectors_ * Stripe::count + which) * lanes_ + k / vectors_;
  }
  void add_deletion_products();

  std::size_t length_;
  std::size_t lanes_;
  std::size_t vectors_;
  Array<float> moves_;
  Array<float> odds_;
  Array<float> spans_;
};

}  // namespace markovkit::detail::profile
