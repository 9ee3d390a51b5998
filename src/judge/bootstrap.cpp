#include "judge/bootstrap.hpp"

#include <algorithm>
#include <cmath>
#include <exception>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/workers.hpp"
#include "fit/trainer.hpp"
#include "judge/seeds.hpp"
#include "parameters/information.hpp"

namespace markovkit::detail {
namespace {

struct Outcome {
  Replicate replicate = {};
  /// Why it failed, if it did.
  std::string failure = {};
};

std::vector<Outcome> run_all(const Replicator& replicate, bool brief,
                             const BootstrapOptions& options) {
  std::vector<Outcome> outcomes(options.replicates);
  Workers workers(options.control, outcomes.size());
  const auto run_one = [&](std::size_t index) {
    // Threads may differ in this mode, and results must not.
    const FlushToZero as_usual(false);
    Control control = {.threads = brief ? 1 : options.control.threads,
                       .memory_budget = options.control.memory_budget};
    if (!brief) control.poll = [&](double) { workers.advance(0); };
    // The fit is asked to stop, since its own workers would take this exception for one of theirs.
    std::exception_ptr interruption;
    const ProgressCallback watch = [&](const Progress&) {
      try {
        workers.advance(0);
      } catch (...) {
        interruption = std::current_exception();
      }
      return !interruption;
    };
    try {
      Random random(bits_for(options.seed, index));
      outcomes[index].replicate = replicate(random, control, watch);
    } catch (const InputError& error) {
      outcomes[index].failure = error.what();
    }
    if (interruption) std::rethrow_exception(interruption);
    workers.advance(1);
  };
  workers.run(outcomes.size(), run_one, brief ? SIZE_MAX : 1);
  return outcomes;
}

/// Counts what became of the replicates, and gathers those that can be used.
void tally(const std::vector<Outcome>& outcomes, Bootstrap& result) {
  std::vector<const Replicate*> kept;
  std::size_t lacking = 0;
  std::string failure;
  for (const auto& [replicate, reason] : outcomes) {
    if (!reason.empty()) {
      if (result.failed++ == 0) failure = reason;
    } else if (replicate.collapsed) {
      ++result.collapsed;
    } else {
      kept.push_back(&replicate);
      result.unconverged += !replicate.converged;
      lacking += replicate.lacks_state;
    }
  }
  const auto warn = [&](std::size_t count, std::string_view what) {
    if (count > 0)
      result.warnings.push_back(
          fmt::format("{} of {} replicates {}", count, outcomes.size(), what));
  };
  warn(result.failed, "failed and are left out; the first said: " + failure);
  warn(result.collapsed,
       "collapsed and are left out, so the errors may be too small; try fewer states");
  if (kept.size() < 2) fail("too few replicates are left: {}", result.warnings.front());
  warn(
      result.unconverged,
      "had not converged, so the errors may be too small; raise max_iterations (--max-iterations)");
  warn(lacking, "never visited some state, whose errors are therefore unreliable");
  result.samples = Array<double>::uninitialized({kept.size(), result.estimates.size()});
  for (std::size_t sample = 0; sample < kept.size(); ++sample) {
    heed_interrupts();
    std::ranges::copy(kept[sample]->values, result.samples.row(sample).begin());
  }
}

/// The value of rank `share` x (count + 1), which a further draw falls below with that probability.
double percentile(std::span<const double> sorted, double share) {
  const auto count = static_cast<double>(sorted.size());
  const double place = std::clamp(share * (count + 1) - 1, 0.0, count - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), sorted.size() - 2);
  const double beyond = place - static_cast<double>(below);
  if (sorted[below + 1] == infinity) return sorted[beyond > 0 ? below + 1 : below];
  return std::lerp(sorted[below], sorted[below + 1], beyond);
}

/// Turns an estimate's samples into its row of the factor, and fills in the estimate.
void summarize(Estimate& estimate, std::span<double> row, double level) {
  const bool known = std::ranges::none_of(row, [](double value) { return std::isnan(value); });
  const auto [least, most] = std::ranges::minmax(row);
  if (estimate.status == EstimateStatus::estimated && !known)
    estimate.status = EstimateStatus::undetermined;
  // Ties can hold a derived value although the parameters behind it move.
  if (estimate.status == EstimateStatus::estimated &&
      most - least <= 16 * epsilon * std::abs(least))
    estimate.status = EstimateStatus::fixed;
  if (estimate.status != EstimateStatus::estimated) {
    estimate.standard_error = estimate.lower = estimate.upper = missing;
    return std::fill(row.begin(), row.end(), missing);
  }
  std::vector<double> sorted(row.begin(), row.end());
  std::ranges::sort(sorted);
  estimate.lower = percentile(sorted, (1 - level) / 2);
  estimate.upper = percentile(sorted, (1 + level) / 2);
  // A state that some replicate never leaves lasts for ever there.
  if (most == infinity) {
    estimate.standard_error = infinity;
    return std::fill(row.begin(), row.end(), missing);
  }
  const auto count = static_cast<double>(row.size());
  double mean = 0;
  for (const double value : row) mean += (value - least) / count;
  estimate.standard_error = 0;
  for (double& value : row) {
    value = (value - least - mean) / std::sqrt(count - 1);
    estimate.standard_error = std::hypot(estimate.standard_error, value);
  }
}

}  // namespace

void check_bootstrap(const BootstrapOptions& options, std::size_t estimates) {
  check_level(options.level);
  Stopping{options.max_iterations, options.tolerance}.check();
  if (options.max_iterations == 0) fail("max_iterations is 0; replicates need training");
  if (options.replicates < 2) fail("replicates is {}; it must be at least 2", options.replicates);
  check_limit("replicates", options.replicates,
              std::min(limit::replicates, limit::replicate_estimates / estimates));
}

Bootstrap run_bootstrap(std::vector<Estimate> estimates, const Replicator& replicate, bool brief,
                        const BootstrapOptions& options) {
  Bootstrap result;
  result.level = options.level;
  result.estimates = std::move(estimates);
  result.replicates = options.replicates;
  tally(run_all(replicate, brief, options), result);

  const std::size_t used = result.samples.shape()[0];
  result.factor = Array<double>::uninitialized({result.estimates.size(), used});
  for (std::size_t k = 0; k < result.estimates.size(); ++k) {
    heed_interrupts();
    for (std::size_t sample = 0; sample < used; ++sample)
      result.factor(k, sample) = result.samples(sample, k);
    summarize(result.estimates[k], result.factor.row(k), options.level);
  }
  if (const double needed = std::ceil(2 / (1 - options.level) - 1 - 1e-9);
      static_cast<double>(used) < needed) {
    result.warnings.push_back(fmt::format(
        "intervals at this level need at least {} replicates, and are too narrow with {}", needed,
        used));
  }
  warn_of_statuses(result);
  return result;
}

}  // namespace markovkit::detail
