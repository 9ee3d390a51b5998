#include "hmm/search/seating.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/numbers.hpp"
#include "hmm/blocks.hpp"
#include "numeric/assignment.hpp"

namespace markovkit::detail {
namespace {

/// Trying every swap takes the fourth power of the number of groups.
constexpr std::size_t most_to_swap = 32;
constexpr std::size_t most_to_assign = 512;
/// What a guess that contradicts the structure or a label costs, as a log-probability.
constexpr double contradiction = -20;

using Seats = std::vector<std::size_t>;

Seats in_order(std::size_t count) {
  Seats seats(count);
  std::iota(seats.begin(), seats.end(), 0);
  return seats;
}

Groups states_of(Groups units, std::size_t components) {
  for (std::int32_t& unit : units)
    unit = unit < 0 ? -1 : unit / static_cast<std::int32_t>(components);
  return units;
}

/// Group g, whose units are `size` consecutive ones, becomes group `seats[g]`.
void reseat(Groups& units, const Seats& seats, std::size_t size) {
  for (std::int32_t& unit : units) {
    if (unit >= 0) unit = static_cast<std::int32_t>(seats[unit / size] * size + unit % size);
  }
}

Array<double> count_pairs(const Sequences& data, const Groups& groups, std::size_t count) {
  auto pairs = Array<double>::filled({count, count}, 0);
  for_each_guess(data, groups, [&](std::size_t sequence, std::size_t row, std::size_t group) {
    if (row + 1 < data.offset(sequence + 1) && groups[row + 1] >= 0)
      ++pairs(group, groups[row + 1]);
  });
  return pairs;
}

/// Swaps two seats at a time while that raises the score, and returns the score.
template <class Score>
double climb(Seats& seats, std::size_t size, const Score& score) {
  double best = score(seats);
  for (bool improved = true; std::exchange(improved, false);) {
    for (std::size_t i = 0; i < seats.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (seats[i] / size == seats[j] / size) continue;
        std::swap(seats[i], seats[j]);
        if (const double reached = score(seats); reached > best + 1e-6) {
          best = reached;
          improved = true;
        } else {
          std::swap(seats[i], seats[j]);
        }
      }
    }
  }
  return best;
}

double clamped_log(double probability) {
  return std::max(std::log(probability), contradiction);
}

bool fixes_weights(const HMM& blank) {
  return std::ranges::any_of(blank.constraints().fixed,
                             [](const Fixed& held) { return held.name.starts_with("weights"); });
}

/// Which component of a state suits which group of rows, where fixed weights tell them apart. Other
/// fixed values are left to chance: about the blank's means, every group would suit a wide one.
class ComponentCosts {
 public:
  ComponentCosts(const HMM& blank, const Sequences& data, const Groups& units)
      : size_(components_of(blank.emission())) {
    const std::size_t count = blank.states() * size_;
    if (size_ == 1 || !fixes_weights(blank) || count > most_to_assign) return;
    costs_ = Array<double>::filled({count, count}, 0);
    for_each_block(blank.emission(), data.with_labels({}), [&](const ScoredBlock& scored) {
      for (std::size_t seat = 0; seat < count; ++seat) {
        const double* shares = scored.block.notes + seat * scored.block.stride;
        for (std::size_t k = 0; k < scored.count; ++k) {
          if (const std::int32_t unit = units[scored.first + k]; unit >= 0)
            costs_(unit, seat) -= std::log(std::max(shares[k], smallest_normal));
        }
      }
    });
  }

  bool matter() const { return !costs_.empty(); }

  /// The best component of `state` for each unit of `group`, and what those cost.
  std::pair<Seats, double> best(std::size_t group, std::size_t state) const {
    auto own = Array<double>::uninitialized({size_, size_});
    for (std::size_t at = 0; at < own.size(); ++at)
      own[at] = costs_(group * size_ + at / size_, state * size_ + at % size_);
    const Seats seats = cheapest_assignment(own);
    double total = 0;
    for (std::size_t unit = 0; unit < size_; ++unit) total += own(unit, seats[unit]);
    return {seats, total};
  }

 private:
  std::size_t size_;
  Array<double> costs_;
};

/// Entry (g, s) is what it costs for group g to be state s, whatever the others are.
Array<double> own_costs(const HMM& blank, const Sequences& data, const Groups& groups,
                        const ComponentCosts& components) {
  Array<double> costs = cross_densities(blank.emission(), data, groups);
  for (std::size_t at = 0; at < costs.size(); ++at) {
    const std::size_t states = blank.states();
    costs[at] =
        (components.matter() ? components.best(at / states, at % states).second : 0) - costs[at];
  }
  for_each_guess(data, groups, [&](std::size_t sequence, std::size_t row, std::size_t group) {
    if (!data.labels().empty() && data.labels()[row] >= 0)
      costs(group, data.labels()[row]) += contradiction;
    for (std::size_t state = 0; state < blank.states() && row == data.offset(sequence); ++state)
      costs(group, state) -= clamped_log(blank.start()[state]);
  });
  return costs;
}

Seats best_seats(const HMM& blank, const Sequences& data, const Groups& units, Random& random) {
  const std::size_t states = blank.states();
  const Groups groups = states_of(units, components_of(blank.emission()));
  const Array<double> costs = own_costs(blank, data, groups, {blank, data, units});
  Seats seats = cheapest_assignment(costs);
  if (states > most_to_swap) return seats;
  const Array<double> pairs = count_pairs(data, groups, states);
  Array<double> logs = blank.transitions().dense();
  for (double& entry : logs) entry = clamped_log(entry);
  const auto score = [&](const Seats& tried) {
    double total = 0;
    for (std::size_t i = 0; i < states; ++i) {
      total -= costs(i, tried[i]);
      for (std::size_t j = 0; j < states; ++j) total += pairs(i, j) * logs(tried[i], tried[j]);
    }
    return total;
  };
  double best = climb(seats, 1, score);
  Seats tried = seats;
  for (std::size_t attempt = 0; attempt < 64 / states; ++attempt) {
    for (std::size_t k = 1; k < states; ++k) std::swap(tried[k], tried[random() % (k + 1)]);
    if (const double reached = climb(tried, 1, score); reached > best + 1e-6) {
      best = reached;
      seats = tried;
    }
  }
  return seats;
}

/// Entry (a, b) is how many more pairs of rows of one sequence have group a first than group b.
Array<double> count_leads(const Sequences& data, const Groups& groups, std::size_t count) {
  auto leads = Array<double>::filled({count, count}, 0);
  std::vector<double> seen(count);
  std::size_t current = 0;
  for_each_guess(data, groups, [&](std::size_t sequence, std::size_t, std::size_t group) {
    if (std::exchange(current, sequence) != sequence) std::ranges::fill(seen, 0);
    std::ranges::transform(leads.row(group), seen, &leads(group, 0), std::minus());
    ++seen[group];
  });
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = 0; b < a; ++b) leads(b, a) = -(leads(a, b) -= leads(b, a));
  }
  return leads;
}

/// Moves one group at a time to the place where most pairs of rows are in order.
void follow_leads(const Array<double>& leads, Seats& order) {
  constexpr int most_sweeps = 20;
  bool moved = true;
  for (int sweep = 0; sweep < most_sweeps && std::exchange(moved, false); ++sweep) {
    for (std::ptrdiff_t place = 0; place < std::ssize(order); ++place) {
      const std::size_t group = order[place];
      std::pair best(0.0, place);
      for (const std::ptrdiff_t way : {-1, 1}) {
        double gain = 0;
        for (std::ptrdiff_t to = place + way; to >= 0 && to < std::ssize(order); to += way) {
          gain += way < 0 ? leads(group, order[to]) : leads(order[to], group);
          if (gain > best.first) best = {gain, to};
        }
      }
      order.erase(order.begin() + place);
      order.insert(order.begin() + best.second, group);
      moved = moved || best.second != place;
    }
  }
}

}  // namespace

Array<double> cross_densities(const Emission& emission, const Sequences& data,
                              const Groups& groups) {
  constexpr double least = -1e6;
  const std::size_t states = emission.states();
  auto sums = Array<double>::filled({states, states}, 0);
  for_each_block(emission, data.with_labels({}), [&](const ScoredBlock& scored) {
    for (std::size_t k = 0; k < scored.count; ++k) {
      const std::int32_t group = groups[scored.first + k];
      if (group < 0) continue;
      double top = -infinity;
      for (std::size_t j = 0; j < states; ++j) top = std::max(top, scored.log_densities[j][k]);
      for (std::size_t j = 0; j < states; ++j)
        sums(group, j) += std::max(least, scored.log_densities[j][k] - top);
    }
  });
  return sums;
}

void seat_by_time(const HMM& blank, const Sequences& data, Groups& units) {
  const std::size_t components = components_of(blank.emission());
  std::vector<double> times(blank.states());
  std::vector<double> counts(blank.states());
  for_each_guess(data, units, [&](std::size_t sequence, std::size_t row, std::size_t unit) {
    const double time = static_cast<double>(row - data.offset(sequence)) /
                        static_cast<double>(data.length(sequence));
    times[unit / components] += (time - times[unit / components]) / ++counts[unit / components];
  });
  Seats order = in_order(blank.states());
  std::ranges::stable_sort(
      order, {}, [&](std::size_t state) { return counts[state] > 0 ? times[state] : infinity; });
  // Where sequences differ in pace, mean times put neighbours out of order.
  if (order.size() <= most_to_assign)
    follow_leads(count_leads(data, states_of(units, components), order.size()), order);
  Seats seats(order.size());
  for (std::size_t seat = 0; seat < order.size(); ++seat) seats[order[seat]] = seat;
  reseat(units, seats, components);
}

void seat_by_structure(const HMM& blank, const Sequences& data, Groups& units, Random& random) {
  const std::size_t components = components_of(blank.emission());
  if (blank.states() <= most_to_assign)
    reseat(units, best_seats(blank, data, units, random), components);
  const auto labels = data.labels();
  const auto size = static_cast<std::int32_t>(components);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] >= 0) units[row] = labels[row] * size + std::max(units[row], 0) % size;
  }
}

void seat_within_states(const HMM& blank, const Sequences& data, Groups& units) {
  const ComponentCosts costs(blank, data, units);
  if (!costs.matter()) return;
  Seats seats;
  for (std::size_t state = 0; state < blank.states(); ++state) {
    const std::size_t first = seats.size();
    for (const std::size_t seat : costs.best(state, state).first) seats.push_back(first + seat);
  }
  reseat(units, seats, 1);
}

void seat_components(const HMM& blank, const Sequences& data, Groups& units) {
  const std::size_t states = blank.states();
  const std::size_t components = components_of(blank.emission());
  const std::size_t count = states * components;
  if (count > most_to_swap) return;
  const Array<double> pairs = count_pairs(data, units, count);
  const auto entropy_term = [](double n) { return n > 0 ? n * std::log(n) : 0; };
  // The mutual information of successive states.
  const auto score = [&](const Seats& seats) {
    Seats owners = seats;
    for (std::size_t& owner : owners) owner /= components;
    std::vector<double> joint(states * states);
    std::vector<double> sizes(states);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < count; ++j) joint[owners[i] * states + owners[j]] += pairs(i, j);
    }
    double total = 0;
    for (std::size_t at = 0; at < joint.size(); ++at) {
      total += entropy_term(joint[at]);
      sizes[at / states] += joint[at];
    }
    for (const double size : sizes) total -= 2 * entropy_term(size);
    return total;
  };
  Seats seats = in_order(count);
  climb(seats, components, score);
  reseat(units, seats, 1);
}

}  // namespace markovkit::detail
