#include "transition/analysis/iteration.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <random>

#include "core/numbers.hpp"
#include "numeric/linear_algebra.hpp"
#include "transition/analysis/elimination.hpp"

namespace markovkit::detail {
namespace {

using Vector = std::vector<double>;

/// The part of its old value that a sweep leaves to a state. Without it sweeps can cycle.
constexpr double damping = 0.05;
constexpr double least_mass = 1e-280;
constexpr double negligible_share = 1e-20;

/// Masses that favour the states at one end of the numbering, each by a random factor, so that no
/// group of states gets nearly the same share from two starts.
Vector uneven_start(std::size_t size) {
  std::mt19937_64 random(size);
  Vector masses(size);
  for (std::size_t state = 0; state < size; ++state) {
    const double draw = static_cast<double>(random() >> 11U) * 0x1p-53;
    masses[state] = (0.1 + static_cast<double>(state) / static_cast<double>(size)) / (draw + 1e-3);
  }
  return masses;
}

void normalize(Vector& masses) {
  Sum sum;
  for (const double mass : masses) sum += mass;
  const double scale = 1 / sum.value();
  for (double& mass : masses) mass = std::max(mass * scale, least_mass);
}

/// The largest relative difference among the shares that are not negligible.
double difference(const Vector& a, const Vector& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double own = std::abs(a[i] - b[i]) / (std::max(a[i], b[i]) + negligible_share);
    if (std::isnan(own)) return infinity;
    largest = std::max(largest, own);
  }
  return largest;
}

/// A chain as sweeps read it: the moves into each state, and its rate of leaving.
struct Equations {
  Rates incoming;
  Vector leaving;

  std::size_t size() const { return leaving.size(); }

  double balanced(std::size_t state, const Vector& masses) const {
    double inflow = 0;
    incoming.for_each(state, [&](State from, double rate) { inflow += masses[from] * rate; });
    return inflow / leaving[state];
  }

  void sweep(Vector& masses, bool forwards) const {
    for (std::size_t step = 0; step < size(); ++step) {
      const std::size_t state = forwards ? step : size() - 1 - step;
      const double mass = damping * masses[state] + (1 - damping) * balanced(state, masses);
      masses[state] = std::clamp(mass, least_mass, 1 / least_mass);
    }
  }
};

/// Numbering states as they are reached from state 0 lets a sweep follow the flow.
struct Problem {
  explicit Problem(const Rates& rates) : order(rates.reachable({0})) {
    const Rates renumbered = rates.renumbered(order);
    equations = {renumbered.transposed(), renumbered.row_sums()};
  }

  /// The masses in the chain's own numbering, if as much flows into each state as out of it.
  std::optional<std::vector<Wide>> checked(const Vector& masses) const {
    Vector balanced(masses.size());
    std::vector<Wide> result(masses.size());
    for (std::size_t state = 0; state < masses.size(); ++state) {
      balanced[state] = equations.balanced(state, masses);
      result[order[state]] = masses[state] > 10 * least_mass ? masses[state] : least_mass;
    }
    if (difference(balanced, masses) > 1e-10) return {};
    return result;
  }

  std::vector<State> order;
  Equations equations;
};

/// Two sets of masses side by side, since fetching them is most of the cost of a sweep.
using Pairs = std::vector<std::array<double, 2>>;

/// Returns how far the two sets are from being proportional.
double sweep_both(const Equations& equations, Pairs& masses) {
  double lowest = infinity;
  double highest = 0;
  for (std::size_t state = 0; state < masses.size(); ++state) {
    std::array<double, 2> inflow = {};
    equations.incoming.for_each(state, [&](State from, double rate) {
      for (const int run : {0, 1}) inflow[run] += masses[from][run] * rate;
    });
    auto& mass = masses[state];
    const double weight = (1 - damping) / equations.leaving[state];
    for (const int run : {0, 1}) mass[run] = damping * mass[run] + weight * inflow[run];
    if (!(mass[0] > 1e-250 && mass[0] < 1e250)) return infinity;
    lowest = std::min(lowest, mass[0] / mass[1]);
    highest = std::max(highest, mass[0] / mass[1]);
  }
  return std::log(highest / lowest);
}

/// Ever coarser chains, whose states are groups of those of the chain before. A cycle solves the
/// chain between groups, which gets the slow exchanges right, and leaves the rest to sweeps. It
/// never subtracts, so groups that meet once in 1e100 steps are no harder than any others.
class Hierarchy {
 public:
  Hierarchy(const Equations& finest, Workers& workers) : finest_(finest), workers_(workers) {}

  /// `regroup` forms the groups anew, from these masses.
  void cycle(Vector& masses, bool regroup) {
    if (regroup) levels_.clear();
    cycle(finest_, masses, 0, finest_.incoming.edge_count());
    normalize(masses);
  }

 private:
  static constexpr std::size_t coarsest = 48;

  struct Level {
    std::vector<State> group;
    /// The coarse edge that each fine edge is part of; one past the last if it is within a group.
    std::vector<std::size_t> edge;
    Equations equations;
    Vector totals, masses;
  };

  /// `work` is the number of edges at the last level that was visited twice.
  void cycle(const Equations& fine, Vector& masses, std::size_t depth, std::size_t work) {
    if (fine.size() <= coarsest) {
      const Wide one = 1;
      masses = shares(Elimination(fine.incoming.transposed(), workers_).masses({&one, 1}));
      return normalize(masses);
    }
    workers_.advance(0);
    fine.sweep(masses, true);
    if (levels_.size() == depth) levels_.push_back(coarsen(fine));
    Level& level = levels_[depth];
    lump(fine, masses, level);
    const std::size_t edges = level.equations.incoming.edge_count();
    const bool twice = 3 * edges < work && level.equations.size() > coarsest;
    for (int visit = twice ? 2 : 1; visit > 0; --visit) {
      cycle(level.equations, level.masses, depth + 1, twice ? edges : work);
    }
    for (std::size_t state = 0; state < fine.size(); ++state) {
      const State group = level.group[state];
      masses[state] = masses[state] / level.totals[group] * level.masses[group];
    }
    fine.sweep(masses, false);
  }

  /// Pairs each state with a free one that it often moves to, or else adds it to the group of the
  /// one that it moves to most. Returns the number of groups. Going by the moves into a state as
  /// well would join the paths of separate traps, and make them seem to meet.
  static State pair_up(const Equations& fine, std::vector<State>& group) {
    const Rates outgoing = fine.incoming.transposed();
    group.assign(fine.size(), no_state);
    State count = 0;
    for (State state = 0; state < fine.size(); ++state) {
      if (group[state] != no_state) continue;
      std::pair<double, State> best = {-1, 0};
      std::pair<double, State> best_free = best;
      outgoing.for_each(state, [&](State to, double rate) {
        if (rate > best.first) best = {rate, to};
        if (rate > best_free.first && group[to] == no_state) best_free = {rate, to};
      });
      if (best_free.first >= best.first / 3) group[(best = best_free).second] = count++;
      group[state] = group[best.second];
    }
    return count;
  }

  static Level coarsen(const Equations& fine) {
    Level level;
    const State count = pair_up(fine, level.group);
    std::vector<State> by_group(fine.size());
    std::iota(by_group.begin(), by_group.end(), 0);
    std::ranges::stable_sort(by_group, {}, [&](State state) { return level.group[state]; });
    Rates& coarse = level.equations.incoming;
    level.edge.assign(fine.incoming.edge_count(), SIZE_MAX);
    std::vector<std::size_t> after_edge_from(count);
    for (const State state : by_group) {
      heed_interrupts_at(state);
      if (level.group[state] > coarse.size()) coarse.end_row();
      for (auto at = fine.incoming.offsets[state]; at < fine.incoming.offsets[state + 1]; ++at) {
        const State from = level.group[fine.incoming.targets[at]];
        if (from == level.group[state]) continue;
        if (after_edge_from[from] <= coarse.offsets.back()) {
          coarse.add(from, 0);
          after_edge_from[from] = coarse.edge_count();
        }
        level.edge[at] = after_edge_from[from] - 1;
      }
    }
    coarse.end_row();
    for (std::size_t& edge : level.edge) edge = std::min(edge, coarse.edge_count());
    level.equations.leaving.resize(count);
    return level;
  }

  /// Sets the masses of the groups and the rates between them.
  static void lump(const Equations& fine, const Vector& masses, Level& level) {
    auto& [coarse, leaving] = level.equations;
    level.totals.assign(leaving.size(), 0);
    for (std::size_t i = 0; i < fine.size(); ++i) level.totals[level.group[i]] += masses[i];
    level.masses = level.totals;
    coarse.values.assign(coarse.edge_count() + 1, 0);
    for (std::size_t at = 0; at < level.edge.size(); ++at) {
      coarse.values[level.edge[at]] += masses[fine.incoming.targets[at]] * fine.incoming.values[at];
    }
    coarse.values.pop_back();
    std::ranges::fill(leaving, 0);
    for (std::size_t at = 0; at < coarse.edge_count(); ++at) {
      const State from = coarse.targets[at];
      leaving[from] += coarse.values[at] = std::max(coarse.values[at] / level.totals[from], 1e-300);
    }
  }

  const Equations& finest_;
  Workers& workers_;
  std::deque<Level> levels_;
};

/// Anderson's extrapolation of the last few cycles, in logs so that masses stay positive.
class Extrapolation {
 public:
  /// `after` is what a cycle made of `before`. It is replaced by a better guess.
  void improve(const Vector& before, Vector& after) {
    Step step = {after, after};
    for (std::size_t i = 0; i < after.size(); ++i) {
      step.result[i] = std::log(after[i]);
      step.change[i] = std::log(after[i] / before[i]) * after[i] / (after[i] + negligible_share);
    }
    if (last_) {
      for (std::size_t i = 0; i < after.size(); ++i) {
        last_->result[i] -= step.result[i];
        last_->change[i] -= step.change[i];
      }
      if (differences_.size() == window) differences_.pop_front();
      differences_.push_back(*std::move(last_));
      combine(step, after);
    }
    last_ = std::move(step);
  }

 private:
  static constexpr std::size_t window = 8;
  struct Step {
    Vector result, change;
  };

  void combine(const Step& step, Vector& after) const {
    const auto dot = [](const Vector& a, const Vector& b) {
      return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
    };
    const std::size_t count = differences_.size();
    Vector products(count * count);
    Vector weights(count);
    for (std::size_t a = 0; a < count; ++a) {
      heed_interrupts();
      weights[a] = -dot(differences_[a].change, step.change);
      for (std::size_t b = 0; b <= a; ++b) {
        products[a * count + b] = products[b * count + a] =
            dot(differences_[a].change, differences_[b].change) * (a == b ? 1 + 1e-10 : 1);
      }
    }
    solve_positive(products, weights);
    for (std::size_t i = 0; i < after.size(); ++i) {
      double shift = 0;
      for (std::size_t a = 0; a < count; ++a) shift += weights[a] * differences_[a].result[i];
      after[i] *= std::exp(std::clamp(shift * after[i] / (after[i] + negligible_share), -1.0, 1.0));
    }
    normalize(after);
  }

  std::optional<Step> last_;
  std::deque<Step> differences_;
};

/// Cycles until the masses stop changing, or come close to `goal` if there is one.
bool settle(Hierarchy& hierarchy, Vector& masses, const Vector* goal) {
  normalize(masses);
  Extrapolation extrapolation;
  double change = infinity;
  double least_change = infinity;
  int idle = 0;
  for (int cycle = 0; cycle < 600; ++cycle) {
    const bool regroup = goal == nullptr && ((cycle % 4 == 0 && change > 0.5) || idle == 20);
    if (regroup) extrapolation = {}, least_change = infinity;
    const Vector before = masses;
    hierarchy.cycle(masses, regroup);
    change = difference(before, masses);
    if (change == infinity) return false;
    if (goal != nullptr && difference(masses, *goal) < 1e-9) return true;
    idle = change < least_change / 2 ? 0 : idle + 1;
    if (idle == 0) least_change = change;
    if (change < 1e-13 || (change < 1e-11 && idle > 5)) return goal == nullptr;
    if (change < 0.5) extrapolation.improve(before, masses);
  }
  return false;
}

}  // namespace

std::optional<std::vector<Wide>> relax(const Rates& rates, Workers& workers) {
  constexpr double most_sweeps = 400;
  constexpr int between_checks = 8;
  const Problem problem(rates);
  Vector result = uneven_start(rates.size());
  Pairs masses(rates.size());
  for (std::size_t state = 0; state < masses.size(); ++state) masses[state] = {1, result[state]};
  double spread = infinity;
  double earlier = infinity;
  for (int sweep = 1; (spread = sweep_both(problem.equations, masses)) > 1e-14; ++sweep) {
    if (spread == infinity) return {};
    workers.advance(0);
    if (sweep % between_checks != 0) continue;
    const double gain = std::log(std::exchange(earlier, spread) / spread) / between_checks;
    if (gain * (most_sweeps - sweep) > std::log(spread / 1e-14)) continue;
    // Rounding alone keeps the runs this far apart when a state has very many sources.
    if (spread < 1e-12) break;
    if (sweep > 2 * between_checks) return {};
  }
  for (std::size_t state = 0; state < masses.size(); ++state) result[state] = masses[state][0];
  normalize(result);
  return problem.checked(result);
}

std::optional<std::vector<Wide>> aggregate(const Rates& rates, Workers& workers) {
  const Problem problem(rates);
  Hierarchy hierarchy(problem.equations, workers);
  Vector masses(rates.size(), 1);
  if (!settle(hierarchy, masses, nullptr)) return {};
  Vector second = uneven_start(rates.size());
  for (std::size_t i = 0; i < second.size(); ++i) second[i] = masses[i] * (1 + second[i] / 1000);
  if (!settle(hierarchy, second, &masses)) return {};
  return problem.checked(masses);
}

}  // namespace markovkit::detail
