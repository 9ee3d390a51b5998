#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "fit/trainer.hpp"

namespace markovkit::detail {

/// Results closer than this are the same optimum.
inline constexpr double same_optimum = 0.05;

/// A sound run always ranks above a collapsed one.
template <Problem P>
bool better(const Run<P>& a, const Run<P>& b) {
  return std::pair(a.collapses(), -a.objective()) < std::pair(b.collapses(), -b.objective());
}

/// The few best distinct results.
template <Problem P>
struct Leaders {
  static constexpr std::size_t most = 8;

  /// Best first.
  std::vector<Run<P>> runs;

  const Run<P>& best() const { return runs.front(); }
  bool sound() const { return !runs.empty() && best().collapses() == 0; }

  void admit(Run<P> run) {
    const auto twin = std::ranges::find_if(runs, [&](const Run<P>& leader) {
      return leader.collapses() == run.collapses() &&
             std::abs(leader.objective() - run.objective()) < same_optimum;
    });
    if (twin == runs.end()) {
      runs.push_back(std::move(run));
    } else if (run.objective() > twin->objective() + same_optimum / 10) {
      *twin = std::move(run);
    }
    std::ranges::stable_sort(runs, better<P>);
    if (runs.size() > most) runs.pop_back();
  }

  void admit_all(Leaders others) {
    for (Run<P>& run : others.runs) admit(std::move(run));
  }
};

struct ContestRules {
  std::size_t max_iterations = 0;
  bool accelerated = true;
  /// Whether passes are short enough for runs to go side by side.
  bool brief = true;
  /// The passes that every run gets.
  std::size_t first_heat = 6;
  /// The passes after which a run is judged as it stands.
  std::size_t most_passes = 200;
};

/// Races of many short runs, of which ever fewer go on. Nothing depends on the number of threads.
template <Problem P>
class Contest {
 public:
  using Model = typename P::Model;

  /// The problem and the supervisor must outlive this object.
  Contest(const P& problem, const ContestRules& rules, Supervisor& supervisor)
      : problem_(problem), rules_(rules), supervisor_(supervisor) {}

  /// Races `make(0)` to `make(count - 1)`, which any thread may call, until about `finalists` are
  /// left, and runs those near to convergence. Runs that get there join the leaders, and their
  /// objectives are returned.
  std::vector<double> hold(Leaders<P>& leaders, std::size_t count, std::size_t finalists,
                           const std::function<Model(std::size_t)>& make) {
    std::vector<std::optional<Run<P>>> runs(count);
    supervisor_.repeat(count, rules_.brief, [&](std::size_t k, const Control& control) {
      runs[k].emplace(problem_, make(k), rules_.accelerated, control);
      return false;
    });
    std::vector<Run<P>*> open;
    open.reserve(count);
    for (auto& run : runs) open.push_back(&*run);
    std::size_t going = count;
    for (std::size_t passes = rules_.first_heat; going > finalists; passes *= 2) {
      advance(open, leaders, going, passes);
      going = std::max(finalists, going * 2 / 5);
    }
    // If the finalists collapse, those next in line get their turn.
    const auto sound = [&](const auto& run) { return finished(*run) && run->collapses() == 0; };
    do {
      advance(open, leaders, going, rules_.most_passes);
    } while (!open.empty() && !leaders.sound() && !supervisor_.stopped() &&
             std::ranges::none_of(runs, sound));

    std::vector<double> results;
    for (auto& run : runs) {
      passes_ += run->passes();
      if (finished(*run)) results.push_back(run->objective());
      if (finished(*run) || supervisor_.stopped()) leaders.admit(*std::move(run));
    }
    return results;
  }

  /// The passes of all runs so far.
  std::size_t passes() const { return passes_; }
  /// Sets what the progress callback is told.
  void set_progress(std::size_t done, std::size_t most) { done_ = done, most_ = most; }

 private:
  bool finished(const Run<P>& run) const {
    return Stopping{rules_.max_iterations, same_optimum / 2}.reached(run) ||
           run.passes() >= rules_.most_passes;
  }

  /// Whether a run is too far behind for its pace.
  bool hopeless(const Run<P>& run, const Leaders<P>& leaders) const {
    return leaders.sound() &&
           (run.collapses() > 0 ||
            (run.passes() > 2 * rules_.first_heat &&
             run.objective() + 100 * run.pace().recent() + 1 < leaders.best().objective()));
  }

  /// Takes the first `count` runs up to `passes`, drops those that are done, and sorts the rest by
  /// their promise.
  void advance(std::vector<Run<P>*>& open, const Leaders<P>& leaders, std::size_t count,
               std::size_t passes) {
    if (supervisor_.stopped() || open.empty()) return;
    const auto done = [&](const Run<P>* run) { return finished(*run) || hopeless(*run, leaders); };
    count = std::min(count, open.size());
    supervisor_.repeat(count, rules_.brief, [&](std::size_t k, const Control& control) {
      if (done(open[k]) || open[k]->passes() >= passes) return false;
      open[k]->iterate(control);
      return true;
    });
    const Run<P>* best = leaders.runs.empty() ? open[0] : &leaders.best();
    for (const Run<P>* run : open) best = better(*run, *best) ? run : best;
    supervisor_.report({"searching", done_, most_, best->history().back()});
    std::erase_if(open, done);
    std::ranges::stable_sort(open, {}, [](const Run<P>* run) {
      return std::pair(run->collapses(), -(run->objective() + run->pace().recent()));
    });
  }

  const P& problem_;
  ContestRules rules_;
  Supervisor& supervisor_;
  std::size_t passes_ = 0;
  std::size_t done_ = 0;
  std::size_t most_ = 1;
};

}  // namespace markovkit::detail
