#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace markovkit::kernels {

/// What a profile has for each position, besides its emissions. A move leaves that position.
/// `reach` is the product of `dd` over the earlier positions of the same lane.
struct Stripe {
  enum : std::size_t { mm, im, dm, mi, ii, md, dd, entry, exit, reach, count };
};

/// A profile with its positions in lanes: position k is in lane k / vectors of vector k % vectors.
/// Padding is zero, and so is every move out of the last position.
struct StripedProfile {
  std::size_t vectors;
  /// vectors x Stripe::count x lanes.
  const float* moves;
  /// Codes x vectors x lanes: the match emissions over the background.
  const float* odds;
  /// log2(lanes) x lanes. Row r has the product of `dd` over the 2^r lanes before each.
  const float* spans;
};

/// The states of a row that lie outside the profile. They are doubles, as in a long target `loop`
/// differs from one by less than a float can tell.
struct Flanks {
  double loop = 0;
  double move = 0;
  /// No domain has been seen; at least one has; and the part of that which ends in this row.
  double before = 1;
  double after = 0;
  double ending = 0;
  /// The row, cells and all, is to be multiplied by 2 to this power.
  std::int64_t exponent = 0;
};

/// A row of a recursion, and the residues ahead of it. `cells` holds match, insert and delete for
/// each vector, and then one vector of what flows into each lane's first delete state. The true
/// delete cell adds that inflow times `reach` to the stored one, or for Viterbi is the greater of
/// the two.
struct ProfileRow {
  const std::uint8_t* codes;
  float* cells;
  Flanks* flanks;
};

struct ProfileKernels {
  std::size_t float_lanes;
  std::size_t byte_lanes;

  /// Advances each row over `count` residues. A row ends in a long chain of dependent steps, so
  /// several that take turns are faster than one.
  using Advance = void (*)(const StripedProfile& profile, std::span<const ProfileRow> rows,
                           std::size_t count);
  Advance forward;
  Advance viterbi;

  /// Copies the match cells of a row, in the order of their slots.
  void (*keep_matches)(const float* cells, std::size_t vectors, float* kept);
  /// Adds their products with the weight and with the match cells of a mirrored profile's row.
  void (*add_matches)(const float* kept, const float* mirrored, std::size_t vectors, float weight,
                      float* sums);

  /// The best sum of scores along a stretch of any diagonal, up to 255. `scores` has a row per code
  /// in which the positions stand twice, each time padded with -128 to `period`, a multiple of
  /// `byte_lanes`.
  int (*ungapped)(const std::int8_t* scores, std::size_t period, const std::uint8_t* codes,
                  std::size_t count);
};

const ProfileKernels& profile_kernels();

}  // namespace markovkit::kernels
