#include "hmm/both_ends.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/probabilities.hpp"
#include "hmm/bundle.hpp"

namespace markovkit::detail {

// The likelihood is the sum over the middle step's states of its prediction from the first half
// times the probability of the second half.
double score_from_both_ends(const Job& job) {
  const std::size_t rows = job.data.rows();
  const std::vector<double> anywhere(job.chain.states());
  std::vector<double> prediction = anywhere;
  std::vector<double> future = anywhere;
  std::array<double, 2> log_masses{};
  std::array halves = {
      Stream{.end = rows / 2, .exit = prediction.data()},
      Stream{.begin = rows / 2, .end = rows, .entry = anywhere.data(), .last = future.data()}};
  job.workers.run(2, [&](std::size_t half) {
    halves[half].log_mass = &log_masses[half];
    const Direction direction = half == 0 ? Direction::forward : Direction::backward;
    Bundle(job, {.direction = direction, .counts_as_progress = true}).run({&halves[half], 1});
  });
  std::ranges::transform(prediction, future, future.begin(), std::plus());
  const double overlap = normalize_logs(future);
  if (job.lenient && overlap < std::log(kernels::guard_level)) throw NeedsLogDomain();
  return log_masses[0] + log_masses[1] + overlap;
}

double smooth_from_both_ends(const Job& job, double* smoothed) {
  const std::size_t rows = job.data.rows();
  const std::size_t states = job.chain.states();
  const std::vector<double> anywhere(states);
  Buffer buffer;
  double* const betas = buffer.reserve(rows * states);
  double log_mass = 0;
  job.workers.run(2, [&](std::size_t task) {
    Stream past = {.end = rows, .log_mass = &log_mass};
    Stream future = {.begin = 1, .end = rows, .entry = anywhere.data()};
    if (task == 0) Bundle(job, {.counts_as_progress = true, .filtered = smoothed}).run({&past, 1});
    if (task == 1)
      Bundle(job, {.direction = Direction::backward, .filtered = betas}).run({&future, 1});
  });
  const FlushToZero flush;
  for (std::size_t row = 0; row + 1 < rows && log_mass > -infinity; ++row) {
    const std::span own(smoothed + row * states, states);
    std::transform(own.begin(), own.end(), betas + (rows - 2 - row) * states, own.begin(),
                   std::multiplies());
    const double sum = std::reduce(own.begin(), own.end());
    for (double& probability : own) probability /= sum;
  }
  return log_mass;
}

}  // namespace markovkit::detail
