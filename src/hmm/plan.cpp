#include "hmm/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace markovkit::detail {
namespace {

/// Less work than this, in vector operations, does not repay waking a thread.
constexpr double least_task_cost = 1.5e5;
constexpr double most_task_cost = 5e7;
/// What the tasks' statistics, and the vectors at the joins, may take in all.
constexpr std::size_t statistics_bytes = std::size_t{32} << 20U;
constexpr std::size_t join_bytes = std::size_t{24} << 20U;
constexpr std::size_t most_joins = 16384;
/// A forward pass of this size stays in the second-level cache.
constexpr std::size_t cache_bytes = std::size_t{768} << 10U;

/// The sequences that are long enough to be worth cutting.
struct LongSequences {
  std::size_t count = 0;
  std::size_t rows = 0;
  std::size_t longest = 0;
};

LongSequences find_long(const Sequences& data, std::size_t least) {
  LongSequences found;
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    if (data.length(sequence) < least) continue;
    if (found.count++ == 0 || data.length(sequence) > data.length(found.longest))
      found.longest = sequence;
    found.rows += data.length(sequence);
  }
  return found;
}

std::size_t statistics_size(const Job& job, const Goal& goal) {
  if (goal.statistics == nullptr) return 0;
  return job.chain.transitions().edge_count() + job.emission.statistics_size() +
         2 * job.chain.states();
}

std::size_t task_count(const Job& job, const Goal& goal, const Geometry& geometry) {
  const double cost = static_cast<double>(job.data.rows()) * geometry.vector_cost /
                      static_cast<double>(kernels::lines().lanes);
  double tasks = std::min(cost / least_task_cost, std::clamp(cost / most_task_cost, 64.0, 1024.0));
  // Each task clears and merges statistics of its own.
  if (const auto size = static_cast<double>(statistics_size(job, goal)); size > 0) {
    tasks = std::min(tasks,
                     std::max(2.0, std::min(cost / (200 * size), statistics_bytes / (8 * size))));
  }
  return std::bit_floor(static_cast<std::size_t>(std::max(tasks, 1.0)));
}

/// The steps in which the filter forgets where it started, tried at a few places of one sequence by
/// starting at two distances before each. 0 if it takes more than `limit`.
std::size_t steps_to_forget(const Job& job, std::size_t sequence, std::size_t limit) {
  const std::size_t states = job.chain.states();
  const std::size_t places = std::max<std::size_t>(kernels::lines().lanes / 2, 2);
  const std::size_t length = job.data.length(sequence);
  const std::vector<double> anywhere(states);
  auto exits = Array<double>::uninitialized({2 * places, states});
  Bundle bundle(job, {});
  for (std::size_t steps = 16; steps <= limit; steps *= 2) {
    std::vector<Stream> streams;
    for (std::size_t k = 0; k < 2 * places; ++k) {
      const std::size_t end = 2 * steps + (length - 2 * steps) / places * (k / 2 + 1) - 1;
      // The odd step between the two starts exposes a periodic chain.
      streams.push_back({.sequence = sequence,
                         .begin = end - steps - (k % 2) * (steps / 4 + 1),
                         .end = end,
                         .entry = anywhere.data(),
                         .exit = exits.row(k).data()});
    }
    bundle.run(streams);
    bool forgotten = true;
    for (std::size_t k = 0; k < places; ++k)
      forgotten = forgotten && agree(exits.row(2 * k), exits.row(2 * k + 1));
    if (forgotten) return steps;
  }
  return 0;
}

/// Long enough that warm-ups cost little, and short enough to fill the tasks and stay in cache.
std::size_t choose_length(const Job& job, const Goal& goal, const Geometry& geometry,
                          const Plan& plan, std::size_t rows) {
  const std::size_t width = geometry.width;
  std::size_t length = job.data.rows() / (width * plan.tasks);
  if (goal.two_sided)
    length = std::min(length, std::max<std::size_t>(geometry.steps_within(cache_bytes), 256));
  length = std::max(
      length, std::min(16 * plan.warm_up, rows / (width * std::min<std::size_t>(plan.tasks, 2))));
  if (goal.two_sided)
    length = std::min(length,
                      std::max(geometry.steps_within(Geometry::history_bytes), 4 * plan.warm_up));
  const std::size_t joins =
      std::clamp<std::size_t>(join_bytes / (32 * job.chain.states()), 2, most_joins);
  std::size_t count = std::min(divide_up(rows, std::max<std::size_t>(length, 1)), joins);
  if (count > width) count = round_up(count, 2 * width);
  return std::max({divide_up(rows, count), plan.warm_up, std::size_t{16}});
}

}  // namespace

Plan::Plan(const Job& job, const Goal& goal) {
  const Geometry geometry(job, goal);
  const Sequences& data = job.data;
  tasks = task_count(job, goal, geometry);

  std::size_t least = data.rows() / (geometry.width * std::min<std::size_t>(tasks, 8));
  if (goal.two_sided) least = std::min(least, 4 * geometry.steps_within(cache_bytes));
  least = std::max<std::size_t>(least, job.chain.states() > 16 ? 768 : 2048);
  const LongSequences long_ones = goal.logs == nullptr ? find_long(data, least) : LongSequences();
  if (long_ones.count > 0) {
    // A chain that never forgets then wastes a fraction of one pass on finding that out.
    const std::size_t limit =
        std::min(long_ones.rows / (16 * max_lanes), data.length(long_ones.longest) / 16);
    warm_up =
        2 * steps_to_forget(job, long_ones.longest, std::clamp<std::size_t>(limit, 32, 32768));
    // Two sweeps and a pass in lanes beat going through a few sequences forward and back alone.
    const bool sweep = goal.two_sided && long_ones.count <= 2 && tasks >= 4;
    if (warm_up > 0 || sweep)
      stretch_length = choose_length(job, goal, geometry, *this, long_ones.rows);
  }

  if (tasks == 1) return;
  std::size_t steps = 0;
  for (std::size_t sequence = 0; sequence < data.size() && goal.two_sided; ++sequence) {
    steps = std::max(steps, cuts(data.length(sequence)) ? stretch_length : data.length(sequence));
  }
  const std::size_t history =
      (steps * geometry.width + geometry.block_rows) * geometry.most_kept_lines * sizeof(double);
  const std::size_t dense_counts =
      goal.statistics != nullptr && job.chain.dense() ? job.chain.states() * job.chain.states() : 0;
  const std::size_t each =
      std::min(history, Geometry::history_bytes) +
      (geometry.working_lines * geometry.block_rows + dense_counts) * sizeof(double);
  const std::size_t shared =
      tasks * statistics_size(job, goal) * sizeof(double) + (stretch_length > 0 ? join_bytes : 0);
  concurrency = std::max<std::size_t>(
      (job.control.memory_budget - std::min(shared, job.control.memory_budget)) / each, 1);
}

bool agree(std::span<const double> a, std::span<const double> b, double negligible) {
  double lowest = infinity;
  double highest = -infinity;
  for (std::size_t state = 0; state < a.size(); ++state) {
    if (std::max(a[state], b[state]) <= negligible) continue;
    if (std::min(a[state], b[state]) == -infinity) return false;
    const double rounding = 8 * epsilon * std::abs(a[state]);
    lowest = std::min(lowest, a[state] - b[state] + rounding);
    highest = std::max(highest, a[state] - b[state] - rounding);
  }
  return highest - lowest <= 2e-13;
}

}  // namespace markovkit::detail
