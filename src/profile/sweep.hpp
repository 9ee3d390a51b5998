#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/workers.hpp"
#include "profile/stripes.hpp"

namespace markovkit::detail::profile {

inline constexpr std::size_t cells_between_polls = std::size_t{1} << 23U;

/// What a target of this length would score, in bits, with one domain of no residues and weight 1.
double flanks_bits(std::size_t target_length);

/// One row of a recursion, moving along a target.
class Sweep {
 public:
  Sweep(const Stripes& stripes, ProfileMethod method, Workers& workers);

  /// Goes back to before the first residue. The target's length sets how likely a flank is to end.
  void start(std::size_t target_length);
  /// Goes back to a row that was copied from `cells` and `flanks`.
  void resume(const float* saved_cells, const Flanks& saved_flanks);
  void advance(Codes codes);

  /// The target's score if its residues that were not passed over all lie in the flanks.
  double bits() const;

  const Array<float>& cells() const { return cells_; }
  const Flanks& flanks() const { return flanks_; }

  /// Part of a target, or all of it.
  struct Piece {
    Codes codes;
    std::size_t target_length;
  };
  /// The `bits` of each piece alone. Several take turns, which is faster than one after another.
  static std::vector<double> score(const Stripes& stripes, ProfileMethod method,
                                   std::span<const Piece> pieces, Workers& workers);

 private:
  /// Counts residues that the kernel has taken, at most `rows_to_poll_`.
  void count_rows(std::size_t count);

  kernels::StripedProfile profile_;
  kernels::ProfileKernels::Advance advance_;
  Workers& workers_;
  Array<float> cells_;
  Flanks flanks_;
  std::size_t target_length_ = 0;
  std::size_t passed_ = 0;
  std::size_t rows_between_polls_;
  std::size_t rows_to_poll_;
};

}  // namespace markovkit::detail::profile
