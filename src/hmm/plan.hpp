#pragma once

#include <cstddef>
#include <vector>

#include "hmm/bundle.hpp"

namespace markovkit::detail {

/// How one call's data are cut into streams and tasks. It follows from the model, the data and the
/// goal alone, which is why results have the same bits at any thread count.
struct Plan {
  Plan(const Job& job, const Goal& goal);

  /// Whether a sequence is cut into stretches of `stretch_length` steps, the last one shorter.
  bool cuts(std::size_t length) const {
    return stretch_length > 0 && 2 * length > 3 * stretch_length;
  }

  /// The streams worth running together: one if the emission outweighs the recursion.
  std::size_t width = 1;
  /// 0 if no sequence is cut.
  std::size_t stretch_length = 0;
  /// The steps over which the vector at a join is guessed. 0 means that the chain does not forget,
  /// and that the joins are found by a sweep over the whole sequence.
  std::size_t warm_up = 0;
  /// Whether the one sequence is scored or smoothed from both its ends at once.
  bool from_both_ends = false;
  /// How many tasks the work is worth.
  std::size_t tasks = 1;
  /// How many of them fit in the memory budget at once.
  std::size_t concurrency = 1;
};

/// Whether two normalised vectors of logs are the same to about 1e-13 in Hilbert's metric, the
/// spread of their differences. No forward step increases that distance, so a stream that starts
/// from one gives the results of the other for good. Entries below `negligible` in both are
/// ignored.
bool agree(std::span<const double> a, std::span<const double> b, double negligible);

/// The log of a prediction that a pass may ignore at a join.
inline double negligible_prediction(const Job& job) {
  return job.lenient ? std::log(join_error / static_cast<double>(job.chain.states())) : -infinity;
}

}  // namespace markovkit::detail
