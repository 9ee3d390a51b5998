#include "hmm/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "transition/logit.hpp"

namespace markovkit::detail {
namespace {

/// Less work than this, in vector operations, does not repay waking a thread.
constexpr double least_task_cost = 1.5e5;
constexpr double most_task_cost = 5e7;
/// What the tasks' statistics, and the vectors at the joins, may take in all.
constexpr std::size_t statistics_bytes = std::size_t{32} << 20U;
constexpr std::size_t join_bytes = std::size_t{24} << 20U;
/// What smoothing from both ends may take.
constexpr std::size_t beta_bytes = std::size_t{32} << 20U;
constexpr std::size_t most_joins = 16384;
/// A forward pass of this size stays in the second-level cache.
constexpr std::size_t cache_bytes = std::size_t{768} << 10U;

constexpr std::size_t shared_cache_bytes = std::size_t{4} << 20U;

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
         logit_statistics_size(job.chain.transitions()) + 2 * job.chain.states();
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

/// Finds how many steps the filter takes to forget where it started, by starting it at two
/// distances before each of some places in one sequence.
class Pilot {
 public:
  static constexpr std::size_t fewest_steps = 16;
  Pilot(const Job& job, std::size_t sequence, std::size_t streams)
      : bundle_(job, {}),
        negligible_(negligible_prediction(job)),
        sequence_(sequence),
        length_(job.data.length(sequence)),
        growth_(job.chain.states() < 64 ? 2 : 3),
        anywhere_(job.chain.states()),
        exits_(Array<double>::uninitialized({streams, job.chain.states()})) {}

  /// The most steps that any place needs, or 0 if the first places need more than `limit`. Places
  /// are added until about `budget` rows have been run, since some regimes forget more slowly.
  std::size_t steps_to_forget(std::size_t limit, std::size_t budget) {
    std::size_t steps = fewest_steps;
    while (!forgets(0, steps)) {
      if ((steps += steps / growth_) > limit) return 0;
    }
    for (std::size_t group = 1; group < most_groups && rows_run_ < budget; ++group) {
      // A place that needs far more, such as a long gap, is cheaper to mend afterwards.
      for (std::size_t more = steps; more <= std::min(limit, 4 * steps); more += more / growth_) {
        if (!forgets(group, more)) continue;
        steps = more;
        break;
      }
    }
    return steps + steps / growth_;  // The margin makes a wrong guess rare.
  }

 private:
  static constexpr std::size_t most_groups = 32;

  bool forgets(std::size_t group, std::size_t steps) {
    const std::size_t count = exits_.shape()[0];
    std::vector<Stream> streams;
    for (std::size_t k = 0; k < count; ++k) {
      // Multiples of the golden ratio spread evenly, however many are used.
      const std::size_t place = (group * count + k) / 2 + 1;
      const double fraction = std::fmod(static_cast<double>(place) * std::numbers::phi, 1.0);
      const std::size_t end =
          2 * steps + static_cast<std::size_t>(fraction * static_cast<double>(length_ - 2 * steps));
      // The odd distance between the two starts exposes a periodic chain.
      streams.push_back({.sequence = sequence_,
                         .begin = end - steps - (k % 2) * (steps / 4 | 1U),
                         .end = end,
                         .entry = anywhere_.data(),
                         .exit = exits_.row(k).data()});
      rows_run_ += streams.back().length();
    }
    bundle_.run(streams);
    for (std::size_t k = 0; k < count; k += 2) {
      if (!agree(exits_.row(k), exits_.row(k + 1), negligible_)) return false;
    }
    return true;
  }

  Bundle bundle_;
  double negligible_;
  std::size_t sequence_, length_, rows_run_ = 0;
  /// Trials grow by one part in this. With many states, places differ less and steps cost more.
  std::size_t growth_;
  std::vector<double> anywhere_;
  Array<double> exits_;
};

std::size_t choose_warm_up(const Job& job, const Goal& goal, const LongSequences& long_ones,
                           std::size_t width) {
  const std::size_t streams =
      std::clamp<std::size_t>(width, 2, std::max<std::size_t>(kernels::lines().lanes, 2));
  // A chain that never forgets wastes only a fraction of one pass on finding that out.
  const std::size_t limit = std::min({long_ones.rows / (16 * streams),
                                      job.data.length(long_ones.longest) / 16, std::size_t{32768}});
  if (limit < Pilot::fewest_steps) return 0;
  const std::size_t budget = long_ones.rows / (goal.two_sided ? 24 : 64);
  return Pilot(job, long_ones.longest, streams).steps_to_forget(limit + limit / 2, budget);
}

/// Long enough that warm-ups cost little, and short enough to fill the tasks and stay in cache.
std::size_t choose_length(const Job& job, const Goal& goal, const Geometry& geometry,
                          const Plan& plan, std::size_t rows) {
  const std::size_t width = plan.width;
  std::size_t length = job.data.rows() / (width * plan.tasks);
  if (goal.two_sided)
    length = std::min(length, std::max<std::size_t>(geometry.steps_within(cache_bytes), 256));
  // Beyond the last level of cache, memory costs more than warm-ups do.
  const std::size_t cached = goal.two_sided ? geometry.steps_within(shared_cache_bytes) : SIZE_MAX;
  const std::size_t thrifty = std::clamp(cached, 6 * plan.warm_up, 24 * plan.warm_up);
  length =
      std::max(length, std::min(thrifty, rows / (width * std::min<std::size_t>(plan.tasks, 2))));
  // A stretch that outgrows the history is run forward twice, which only long warm-ups outweigh.
  const std::size_t kept = geometry.steps_within(Geometry::history_bytes);
  if (goal.two_sided && kept >= 2 * plan.warm_up) length = std::min(length, kept);
  const std::size_t joins =
      std::clamp<std::size_t>(join_bytes / (32 * job.chain.states()), 2, most_joins);
  std::size_t count = std::min(divide_up(rows, std::max<std::size_t>(length, 1)), joins);
  count = round_up(count, count > width ? 2 * width : 1);
  return std::max({divide_up(rows, count), plan.warm_up, std::size_t{12}});
}

/// Whether the goal is one that a pair of runs through the one sequence can give.
bool suits_both_ends(const Job& job, const Goal& goal, const Geometry& geometry) {
  const std::size_t rows = job.data.rows();
  if (job.data.size() > 1 || rows == 1 || goal.filtered != nullptr || goal.logs != nullptr ||
      static_cast<double>(rows) * geometry.single_cost <= 4 * least_task_cost)
    return false;
  if (!goal.two_sided) return true;
  const Chain& chain = job.chain;
  return goal.smoothed != nullptr && goal.statistics == nullptr && goal.states == nullptr &&
         chain.dense() && chain.states() > kernels::small_states && !chain.prone_to_underflow() &&
         rows * chain.states() * sizeof(double) <= beta_bytes;
}

}  // namespace

Plan::Plan(const Job& job, const Goal& goal) {
  const Geometry geometry(job, goal);
  const Sequences& data = job.data;
  tasks = task_count(job, goal, geometry);

  const auto lanes = static_cast<double>(kernels::lines().lanes);
  if (geometry.vector_cost < 0.75 * lanes * geometry.single_cost) width = geometry.width;

  std::size_t least = data.rows() / (width * std::min<std::size_t>(tasks, 8));
  if (goal.two_sided) least = std::min(least, 4 * geometry.steps_within(cache_bytes));
  least = std::max<std::size_t>(least, geometry.single_cost > 200 ? 128 : 2048);
  const LongSequences long_ones = goal.logs == nullptr ? find_long(data, least) : LongSequences();
  if (long_ones.count > 0) warm_up = choose_warm_up(job, goal, long_ones, width);
  from_both_ends = warm_up == 0 && suits_both_ends(job, goal, geometry);
  // Two sweeps and a pass in lanes beat going through a few sequences forward and back alone,
  // unless the way back is a traceback that costs far less than a sweep.
  const bool traced =
      job.viterbi && job.chain.dense() && job.chain.states() >= 32 &&
      long_ones.rows * job.chain.states() * sizeof(double) < Geometry::history_bytes / 2;
  const bool sweep = goal.two_sided && !from_both_ends && !traced && long_ones.count > 0 &&
                     long_ones.count <= 2 && tasks >= 4 && width > 1;
  if (warm_up > 0 || sweep)
    stretch_length = choose_length(job, goal, geometry, *this, long_ones.rows);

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
