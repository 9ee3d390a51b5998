#pragma once

#include <cstdint>
#include <functional>

#include "fit/contest.hpp"
#include "markovkit/emission.hpp"

namespace markovkit::detail {

/// How hard a search tries. It makes independent attempts, each from fresh starts, until they
/// agree.
struct Effort {
  /// The starts of one attempt, and the most of all attempts together.
  std::size_t batch = 1;
  std::size_t starts = 1;
  /// Whether to use all the starts, even when attempts agree.
  bool exhaustive = false;
  /// The rearrangements of an attempt's best model that are raced in each round.
  std::size_t moves = 0;
  /// No further attempt begins after this many passes, and no round unless the last one gained.
  std::size_t passes = 0;
};

/// Where a search gets its models. Any thread may call `start` and the result of `rearrange`.
template <class Model>
struct Proposals {
  using Maker = std::function<Model(std::size_t index, Random&)>;
  Maker start;
  /// Studies a model and its findings, and returns a maker of its neighbours.
  std::function<Maker(const Model&, const Findings&, Random&)> rearrange;
};

/// A stream of its own for each task, so that neither order nor threads matter.
inline Random random_for(std::uint64_t seed, std::uint64_t round, std::uint64_t index) {
  return Random((seed * 0x9E3779B97F4A7C15U + round) * 0xD6E8FEB86659FD93U + index);
}

/// Races fresh starts, and then rearrangements of the best until they bring nothing. It does that
/// again from other starts, until the best result has been found often enough to be believed.
template <Problem P>
class Search {
 public:
  using Model = typename P::Model;

  /// The contest and the supervisor must outlive this object.
  Search(Contest<P>& contest, Proposals<Model> proposals, const Effort& effort, std::uint64_t seed,
         const Supervisor& supervisor)
      : contest_(contest),
        proposals_(std::move(proposals)),
        effort_(effort),
        seed_(seed),
        supervisor_(supervisor) {}

  /// The best distinct results, best first.
  Leaders<P> run() {
    do {
      best_.admit_all(attempt());
    } while (starts_ < effort_.starts && !supervisor_.stopped() &&
             (effort_.exhaustive || (affordable() && !believed())));
    return std::move(best_);
  }

  std::size_t starts() const { return starts_; }
  /// How many starts led to this objective, on their own or through rearrangements.
  std::size_t starts_at(double objective) const { return count_near(results_, objective); }

 private:
  /// Optima within this of the best show that the landscape is rugged.
  static constexpr double rival_gap = 10;

  static std::size_t count_near(const std::vector<double>& values, double objective) {
    return std::ranges::count_if(
        values, [&](double value) { return std::abs(value - objective) < 2 * same_optimum; });
  }

  bool affordable() const { return contest_.passes() < effort_.passes; }

  static std::size_t rivals(const Leaders<P>& leaders) {
    return std::ranges::count_if(leaders.runs,
                                 [&](const Run<P>& run) {
                                   return run.collapses() == 0 &&
                                          run.objective() > leaders.best().objective() - rival_gap;
                                 }) -
           (leaders.sound() ? 1 : 0);
  }

  /// A clear winner that several starts reached needs no second attempt. With rivals close behind,
  /// there may be others ahead.
  bool believed() const {
    if (!best_.sound()) return attempts_.size() >= 3;
    const double top = best_.best().objective();
    const std::size_t close = rivals(best_);
    if (close == 0 && starts_at(top) >= std::max<std::size_t>(4, effort_.batch / 3)) return true;
    return count_near(attempts_, top) >= (close >= 3 ? 3 : 2);
  }

  std::vector<double> race(std::size_t count, std::size_t first,
                           const typename Proposals<Model>::Maker& make, Leaders<P>& leaders) {
    ++round_;
    return contest_.hold(leaders, count, 2 + count / 8, [&](std::size_t k) {
      Random random = random_for(seed_, round_, k + 1);
      return make(first + k, random);
    });
  }

  Leaders<P> attempt() {
    Leaders<P> leaders;
    const std::size_t count = std::min(effort_.batch, effort_.starts - starts_);
    contest_.set_progress(starts_, effort_.starts);
    std::vector<double> results = race(count, starts_, proposals_.start, leaders);
    starts_ += count;
    rearrange(leaders);
    const double reached = leaders.best().objective();
    // The start that the rearrangements began from has led on to their result.
    if (count_near(results, reached) == 0) results.push_back(reached);
    results_.insert(results_.end(), results.begin(), results.end());
    attempts_.push_back(reached);
    return leaders;
  }

  void rearrange(Leaders<P>& leaders) {
    constexpr std::size_t most_rounds = 30;
    for (std::size_t round = 0, idle = 0; round < most_rounds && effort_.moves > 0; ++round) {
      const Run<P>& best = leaders.best();
      // An earlier attempt has been here.
      if (count_near(attempts_, best.objective()) > 0 && idle > 0) return;
      const std::size_t patience = 2 + (leaders.sound() ? rivals(leaders) / 3 : 2);
      const bool paying = idle == 0 && contest_.passes() < 3 * effort_.passes;
      if (idle >= patience || !(affordable() || paying) || supervisor_.stopped()) return;
      const auto before = std::pair(best.collapses(), -best.objective() - 0.25);
      Random random = random_for(seed_, round_ + 1, 0);
      race(effort_.moves, 0, proposals_.rearrange(best.model(), best.findings(), random), leaders);
      const Run<P>& after = leaders.best();
      idle = std::pair(after.collapses(), -after.objective()) < before ? 0 : idle + 1;
    }
  }

  Contest<P>& contest_;
  Proposals<Model> proposals_;
  Effort effort_;
  std::uint64_t seed_;
  const Supervisor& supervisor_;
  Leaders<P> best_;
  /// Where the starts ended, and where the attempts did.
  std::vector<double> results_, attempts_;
  std::size_t starts_ = 0;
  std::size_t round_ = 0;
};

/// Trains the best leader to its end and returns it. If it collapses, the next takes its place.
template <Problem P>
Run<P> finish(std::vector<Run<P>>& leaders, const Stopping& stopping, Supervisor& supervisor) {
  Run<P>* best = leaders.data();
  for (Run<P>& run : leaders) {
    if (&run != best && run.collapses() > 0) break;
    train(run, stopping, supervisor);
    if (better(run, *best)) best = &run;
    if (best->collapses() == 0) break;
  }
  return std::move(*best);
}

}  // namespace markovkit::detail
