#pragma once

#include <functional>
#include <vector>

#include "markovkit/bootstrap.hpp"
#include "markovkit/emission.hpp"
#include "markovkit/fit.hpp"

/// The parametric bootstrap for a model of any kind.
namespace markovkit::detail {

/// What the fit to one drawn data set gave.
struct Replicate {
  /// In the order of the estimates.
  std::vector<double> values = {};
  bool converged = false;
  bool collapsed = false;
  /// Whether some state was never drawn, so that the replicate knows nothing about it.
  bool lacks_state = false;
};

/// Draws a data set and fits it with that control and callback. An InputError counts as a failure.
using Replicator = std::function<Replicate(Random&, const Control&, const ProgressCallback&)>;

/// Throws InputError for options that make no sense, or that ask for too much memory.
void check_bootstrap(const BootstrapOptions& options, std::size_t estimates);

/// `estimates` have their names, values and statuses. Replicates that are `brief` run side by side;
/// otherwise one runs at a time with all the threads.
Bootstrap run_bootstrap(std::vector<Estimate> estimates, const Replicator& replicate, bool brief,
                        const BootstrapOptions& options);

}  // namespace markovkit::detail
