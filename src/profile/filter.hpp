#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/workers.hpp"
#include "profile/stripes.hpp"

namespace markovkit::detail::profile {

/// The score of the best alignment without gaps, to a third of a bit for each residue.
class UngappedFilter {
 public:
  explicit UngappedFilter(const Array<double>& odds);

  /// Infinity if it is too high to tell.
  double score(Codes target, Workers& workers) const;
  /// The pieces of a long target that reach the cutoff, each with room for a domain on either side.
  std::vector<Range> windows(Codes target, double cutoff, Workers& workers) const;

 private:
  std::size_t length_;
  std::size_t period_;
  Array<std::int8_t> scores_;
};

}  // namespace markovkit::detail::profile
