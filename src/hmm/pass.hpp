#pragma once

#include <vector>

#include "hmm/job.hpp"

namespace markovkit::detail {

/// Runs every sequence towards `goal`, on threads and in lanes. Returns each one's log-likelihood,
/// or its best path's log-probability. A backward pass starts each sequence from `entry`.
std::vector<double> run_pass(const Job& job, Goal goal, const double* entry = nullptr);

/// Throws InputError, naming the sequence and the step, if one of those results is minus infinity.
void require_possible(const Job& job, const std::vector<double>& log_masses);

}  // namespace markovkit::detail
