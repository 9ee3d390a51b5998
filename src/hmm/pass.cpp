#include "hmm/pass.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "hmm/both_ends.hpp"
#include "hmm/stretches.hpp"
#include "transition/logit.hpp"

namespace markovkit::detail {
namespace {

/// Up to this many sequences are sorted by length all together. More are sorted a window at a time
/// within their tasks, which needs no list of them all.
constexpr std::size_t most_listed = 4096;
constexpr std::size_t window = 512;

/// A range of the listed streams, or else of the sequences.
struct Task {
  bool listed = false;
  std::size_t first = 0;
  std::size_t last = 0;
};

class Pass {
 public:
  Pass(const Job& job, const Goal& goal, const double* entry)
      : job_(job),
        goal_(goal),
        entry_(entry),
        plan_(job, goal),
        stretches_(job, goal, plan_),
        log_masses_(job.data.size()) {
    listed_.assign(stretches_.streams().begin(), stretches_.streams().end());
    const bool all_listed = job.data.size() <= most_listed;
    if (all_listed) add_whole(0, job.data.size(), listed_);
    if (listed_.size() > 1) std::ranges::stable_sort(listed_, std::greater(), &Stream::length);
    add_tasks(true, listed_.size(), [&](std::size_t k) { return listed_[k].length(); });
    if (all_listed) return;
    add_tasks(false, job.data.size(), [&](std::size_t sequence) {
      return plan_.cuts(job.data.length(sequence)) ? 0 : job.data.length(sequence);
    });
  }

  std::vector<double> run() && {
    if (plan_.from_both_ends) {
      return {goal_.smoothed != nullptr ? smooth_from_both_ends(job_, goal_.smoothed)
                                        : score_from_both_ends(job_)};
    }
    if (goal_.statistics != nullptr) statistics_.resize(tasks_.size());
    stretches_.sweep();
    job_.workers.run(
        tasks_.size(), [&](std::size_t task) { run_task(task, true); }, plan_.concurrency);
    const std::vector<bool> changed = stretches_.mend();
    if (goal_.statistics != nullptr) collect_statistics(changed);
    stretches_.sum_into(log_masses_);
    return std::move(log_masses_);
  }

 private:
  void add_whole(std::size_t first, std::size_t last, std::vector<Stream>& streams) {
    for (std::size_t sequence = first; sequence < last; ++sequence) {
      const std::size_t length = job_.data.length(sequence);
      if (plan_.cuts(length)) continue;
      streams.push_back({.sequence = sequence,
                         .end = length,
                         .entry = entry_,
                         .log_mass = &log_masses_[sequence]});
    }
  }

  /// Cuts items into tasks of about equal rows, each of whole vectors of streams. A few bundles
  /// make an even number of tasks, since an odd one out leaves threads idle.
  template <class Rows>
  void add_tasks(bool listed, std::size_t count, const Rows& rows_of) {
    const std::size_t width = plan_.width;
    const bool singly = count <= 3 || width == 1;
    const std::size_t unit = singly ? 1 : count < 16 * width ? kernels::lines().lanes : width;
    const std::size_t most = std::max<std::size_t>(singly ? count : count / (2 * width) * 2, 2);
    const std::size_t share = divide_up(job_.data.rows(), std::min(plan_.tasks, most));
    std::size_t rows = 0;
    std::size_t filled = 0;
    for (std::size_t first = 0, item = 0; item < count; ++item) {
      rows += rows_of(item);
      const std::size_t rounded = rows + rows_of(item) * (unit / 2);
      if (item + 1 < count && (rounded < (filled + 1) * share || (item + 1 - first) % unit != 0))
        continue;
      tasks_.push_back({listed, first, item + 1});
      first = item + 1;
      filled = rounded / share;
    }
  }

  std::span<Stream> streams_of(const Task& task) {
    return std::span(listed_).subspan(task.first, task.last - task.first);
  }

  void run_task(std::size_t index, bool first_time) {
    const Task& task = tasks_[index];
    if (task.listed && first_time) stretches_.guess(streams_of(task));
    Goal goal = goal_;
    goal.counts_as_progress = first_time;
    if (goal.statistics != nullptr) goal.statistics = &(statistics_[index] = zero_statistics());
    Bundle bundle(job_, goal);
    if (task.listed) bundle.run(streams_of(task));
    std::vector<Stream> streams;
    for (std::size_t first = task.first; first < task.last && !task.listed; first += window) {
      streams.clear();
      add_whole(first, std::min(first + window, task.last), streams);
      bundle.run(streams);
    }
    bundle.finish();
  }

  Statistics zero_statistics() const {
    Statistics zero;
    zero.start.resize(job_.chain.states());
    zero.transitions.resize(job_.chain.transitions().edge_count());
    zero.end.resize(job_.chain.states());
    zero.emission.resize(job_.emission.statistics_size());
    zero.logits.resize(logit_statistics_size(job_.chain.transitions()));
    return zero;
  }

  /// Counts again the tasks that hold a mended stretch, and adds all up in a fixed order.
  void collect_statistics(const std::vector<bool>& changed) {
    const auto mended = [&](const Stream& stream) {
      return plan_.cuts(job_.data.length(stream.sequence)) && changed[stretches_.index_of(stream)];
    };
    std::vector<std::size_t> stale;
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      if (tasks_[task].listed && std::ranges::any_of(streams_of(tasks_[task]), mended))
        stale.push_back(task);
    }
    if (!stale.empty()) {
      job_.workers.run(
          stale.size(), [&](std::size_t k) { run_task(stale[k], false); }, plan_.concurrency);
    }
    *goal_.statistics = std::move(statistics_[0]);
    for (std::size_t task = 1; task < tasks_.size(); ++task) *goal_.statistics += statistics_[task];
  }

  const Job& job_;
  const Goal& goal_;
  const double* entry_;
  Plan plan_;
  Stretches stretches_;
  std::vector<double> log_masses_;
  std::vector<Stream> listed_;
  std::vector<Task> tasks_;
  std::vector<Statistics> statistics_;
};

/// Bisects, going on from the end of each half that proves possible.
std::size_t first_impossible_step(const Job& job, std::size_t sequence) {
  std::vector<double> entry = job.chain.log_start();
  std::vector<double> exit(entry.size());
  Bundle bundle(job, {});
  std::size_t begin = 0;
  for (std::size_t end = job.data.length(sequence); end - begin > 1;) {
    double log_mass = 0;
    Stream half = {.sequence = sequence,
                   .begin = begin,
                   .end = begin + (end - begin) / 2,
                   .entry = entry.data(),
                   .exit = exit.data(),
                   .log_mass = &log_mass};
    bundle.run({&half, 1});
    (log_mass == -infinity ? end : begin) = half.end;
    if (log_mass > -infinity) entry.swap(exit);
  }
  return begin;
}

}  // namespace

std::vector<double> run_pass(const Job& job, Goal goal, const double* entry) {
  job.lenient = job.chain.prone_to_underflow() && !job.viterbi && goal.logs == nullptr;
  try {
    std::vector<double> log_masses = Pass(job, goal, entry).run();
    job.lenient = false;
    return log_masses;
  } catch (const NeedsLogDomain&) {
    job.lenient = false;
    return Pass(job, goal, entry).run();
  }
}

void require_possible(const Job& job, const std::vector<double>& log_masses) {
  const auto found = std::ranges::find(log_masses, -infinity);
  if (found == log_masses.end()) return;
  const auto sequence = static_cast<std::size_t>(found - log_masses.begin());
  const std::size_t step = first_impossible_step(job, sequence);
  fail(
      "{}: sequence {} is impossible under the model: no path of states{} explains it as far as "
      "step {}",
      job.data.where(job.data.offset(sequence) + step), sequence,
      job.data.labels().empty() ? "" : " that follows the labels", step);
}

}  // namespace markovkit::detail
