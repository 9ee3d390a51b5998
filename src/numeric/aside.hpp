#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/interrupt.hpp"

namespace markovkit::detail {

/// Eigen's factorisations cannot be stopped, and from this size on they take a noticeable time.
inline constexpr std::size_t least_rows_aside = 300;

/// Returns `work(values)`, which may change them. For a large matrix it works on a copy, so that an
/// interrupt can leave it behind; `work` must hold no references.
template <class Work>
auto factorize_aside(std::span<double> values, std::size_t rows, const Work& work) {
  // Callers may loop over many, but a tiny one costs less than a look at the clock.
  if (rows >= 32) heed_interrupts();
  if (rows < least_rows_aside || !interruptible()) return work(values);
  struct Job {
    std::vector<double> values;
    decltype(work(std::span<double>())) result = {};
  };
  const auto job = std::make_shared<Job>(Job{{values.begin(), values.end()}});
  run_aside([job, work] { job->result = work(std::span(job->values)); });
  std::ranges::copy(job->values, values.begin());
  return job->result;
}

}  // namespace markovkit::detail
