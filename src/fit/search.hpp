#pragma once

#include <cstdint>
#include <functional>

#include "fit/contest.hpp"
#include "markovkit/emission.hpp"

namespace markovkit::detail {

/// How hard a search tries.
struct Effort {
  std::size_t starts = 1;
  /// The rearrangements of a good model that are raced in each round.
  std::size_t moves = 0;
  /// The search ends after this many rounds in a row without a gain, or after one if the starts
  /// left little doubt.
  std::size_t patience = 1;
  /// No round begins after this many passes.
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

/// Races fresh starts, and then rearrangements of the best until they bring nothing. The results
/// are the contest's leaders. Returns how many starts led to the best.
template <Problem P>
std::size_t search(Contest<P>& contest, const Proposals<typename P::Model>& proposals,
                   const Effort& effort, std::uint64_t seed, const Supervisor& supervisor) {
  constexpr std::size_t most_at_once = 64;
  constexpr std::size_t most_rounds = 24;
  const std::size_t batches = divide_up(effort.starts, most_at_once);
  std::size_t round = 0;
  const auto race = [&](std::size_t count, std::size_t first, const auto& make) {
    contest.set_progress(++round, batches + most_rounds);
    return contest.hold(count, std::min<std::size_t>(count, 2 + count / 16), [&](std::size_t k) {
      Random random = random_for(seed, round, k + 1);
      return make(first + k, random);
    });
  };
  std::vector<double> results;
  for (std::size_t first = 0; first < effort.starts && !supervisor.stopped();
       first += most_at_once) {
    std::ranges::copy(race(std::min(most_at_once, effort.starts - first), first, proposals.start),
                      std::back_inserter(results));
  }
  const auto& leaders = contest.leaders();
  const auto at_best = [&] {
    return static_cast<std::size_t>(std::ranges::count_if(results, [&](double result) {
      return std::abs(result - leaders[0].objective()) < 2 * Contest<P>::same;
    }));
  };

  for (std::size_t idle = 0; effort.moves > 0 && round < batches + most_rounds;) {
    const std::size_t patience = leaders[0].collapses() > 0       ? 2 * effort.patience
                                 : 3 * at_best() >= effort.starts ? 1
                                                                  : effort.patience;
    if (idle >= patience || contest.passes() >= effort.passes || supervisor.stopped()) break;
    const auto before = std::pair(leaders[0].collapses(), -leaders[0].objective() - 0.25);
    // When the best has failed twice, the way on may lead through the second best.
    const Run<P>& base = leaders[idle % 3 == 2 && leaders.size() > 1 ? 1 : 0];
    Random random = random_for(seed, round + 1, 0);
    race(effort.moves, 0, proposals.rearrange(base.model(), base.findings(), random));
    idle = std::pair(leaders[0].collapses(), -leaders[0].objective()) < before ? 0 : idle + 1;
  }
  return std::max<std::size_t>(at_best(), 1);
}

/// Trains the best leader to its end and returns it. If it collapses, the next takes its place.
template <Problem P>
Run<P> finish(std::vector<Run<P>>& leaders, const Stopping& stopping, Supervisor& supervisor) {
  Run<P>* best = leaders.data();
  for (Run<P>& run : leaders) {
    if (&run != best && run.collapses() > 0) break;
    train(run, stopping, supervisor);
    if (Contest<P>::better(run, *best)) best = &run;
    if (best->collapses() == 0) break;
  }
  return std::move(*best);
}

}  // namespace markovkit::detail
