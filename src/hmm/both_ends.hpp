#pragma once

#include "hmm/job.hpp"

/// One sequence run from both its ends at once, which gives work to two threads whether or not the
/// chain forgets. Each returns the log-likelihood.
namespace markovkit::detail {

/// The two runs meet in the middle.
double score_from_both_ends(const Job& job);

/// Each goes all the way, and a posterior is the product of their vectors. No move may be rare
/// enough for that to underflow, and the backward run takes as much memory as the result.
double smooth_from_both_ends(const Job& job, double* smoothed);

}  // namespace markovkit::detail
