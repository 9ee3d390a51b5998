#include "markovkit/analysis.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <map>
#include <numbers>
#include <numeric>
#include <random>

namespace {

namespace mk = markovkit;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Matrix = std::vector<std::vector<long double>>;

/// Weights between states, which become a chain's rows once each is divided by its sum.
struct Weights {
  explicit Weights(std::size_t states) : rows(states), sums(states) {}

  void add(std::size_t from, std::size_t to, double weight) {
    rows[from][to] += weight;
    sums[from] += weight;
  }
  /// A chain made of links alone is reversible, and its stationary masses are the row sums.
  void link(std::size_t a, std::size_t b, double weight) {
    add(a, b, weight);
    add(b, a, weight);
  }
  mk::Transitions chain() const {
    std::vector<mk::Edge> edges;
    for (std::size_t from = 0; from < rows.size(); ++from) {
      for (const auto& [to, weight] : rows[from]) edges.push_back({from, to, weight / sums[from]});
    }
    return mk::Transitions::from_edges(rows.size(), edges);
  }

  std::vector<std::map<std::size_t, double>> rows;
  std::vector<double> sums;
};

/// For a chain in which as much weight enters each state as leaves it.
void expect_masses_of_row_sums(const Weights& weights, double tolerance) {
  const mk::Array<double> shares = mk::stationary(weights.chain());
  const auto total = std::accumulate(weights.sums.begin(), weights.sums.end(), 0.0L);
  double worst = 0;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    worst = std::max<double>(worst, std::abs(shares[i] * total / weights.sums[i] - 1));
  }
  EXPECT_LT(worst, tolerance);
}

/// Sends weight round random cycles through some states, which is balanced but not reversible.
void stir(Weights& weights, std::size_t first, std::size_t count, double scale,
          std::mt19937_64& random) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), first);
  for (int round = 0; round < 5; ++round) {
    std::shuffle(order.begin(), order.end(), random);
    const std::size_t length = round < 3 ? count : count / 2;
    for (std::size_t i = 0; i < length; ++i) {
      weights.add(order[i], order[(i + 1) % length], scale * (round + 1));
    }
  }
}

mk::Transitions ruin(std::size_t goal, double up) {
  std::vector<mk::Edge> edges = {{0, 0, 1}, {goal, goal, 1}};
  for (std::size_t i = 1; i < goal; ++i) {
    edges.push_back({i, i + 1, up});
    edges.push_back({i, i - 1, 1 - up});
  }
  return mk::Transitions::from_edges(goal + 1, edges);
}

TEST(Analysis, GivesBothDistributionsOfAReducibleChainWithItsClasses) {
  const mk::Transitions chain = {{1, 0, 0}, {0.25, 0.5, 0.25}, {0, 0, 1}};
  EXPECT_EQ(mk::stationary_distributions(chain), (mk::Array<double>{{1, 0, 0}, {0, 0, 1}}));
  const auto classes = mk::classes(chain);
  ASSERT_EQ(classes.size(), 3);
  EXPECT_TRUE(classes[0].closed && !classes[1].closed && classes[2].closed);
  EXPECT_THAT([&] { mk::stationary(chain); }, ThrowsMessage<mk::InputError>(HasSubstr("{0}, {2}")));
  EXPECT_EQ(mk::mixing_rate(chain), 1);
}

TEST(Analysis, FindsThePeriodOfACycle) {
  const mk::Transitions cycle = {{0, 1, 0}, {0, 0, 1}, {1, 0, 0}};
  EXPECT_EQ(mk::period(cycle), 3);
  EXPECT_EQ(mk::entropy_rate(cycle), 0);
  EXPECT_EQ(mk::mixing_rate(cycle), 1);
}

TEST(Analysis, MatchesTheClosedFormsOfTwoStatesHoweverStiff) {
  for (const double e : {0.2, 1e-12, 1e-17, 1e-200}) {
    const mk::Transitions chain = {{1 - e, e}, {2 * e, 1 - 2 * e}};
    const mk::Array<double> times = mk::mean_first_passage(chain);
    EXPECT_NEAR(times(0, 1) * e, 1, 1e-15);
    EXPECT_NEAR(times(1, 0) * e, 0.5, 1e-15);
    const auto entropy = [](double p) { return -p * std::log(p) - (1 - p) * std::log1p(-p); };
    EXPECT_NEAR(mk::entropy_rate(chain) / (2 * entropy(e) + entropy(2 * e)), 1.0 / 3, 1e-14);
    EXPECT_NEAR(mk::mixing_rate(chain), 1 - 3 * e, 1e-15);
  }
}

TEST(Analysis, KeepsAProductOfProbabilitiesThatNoDoubleHolds) {
  const mk::Transitions chain = {{1, 0, 1e-200}, {1e-300, 1, 0}, {1, 1e-200, 0}};
  EXPECT_NEAR(mk::stationary(chain)[1] / 1e-100, 1, 1e-14);
}

TEST(Analysis, WeighsTwoWellsAcrossABarrierOfAnyHeight) {
  constexpr std::size_t size = 20001;
  Weights weights(size);
  for (std::size_t i = 0; i < size; ++i) {
    const double up = i < size / 2 ? 1 : i == size / 2 ? 2 : 3;
    weights.add(i, std::min(i + 1, size - 1), up * up * up);
    weights.add(i, std::max<std::size_t>(i, 1) - 1, std::pow(4 - up, 3));
  }
  const mk::Array<double> shares = mk::stationary(weights.chain());
  EXPECT_NEAR(shares[0], 13.0 / 27, 1e-11);
  EXPECT_NEAR(shares[size - 1], 13.0 / 27, 1e-11);
}

TEST(Analysis, KeepsTheDigitsOfEveryStateOfADenseChainOnAnyScale) {
  for (const auto& [states, fall] : {std::pair(70, 0.5), {70, 0.02}, {70, 2e-4}, {300, 0.5}}) {
    Weights weights(states);
    for (int a = 0; a < states; ++a) {
      // The masses fall by a factor from each state to the next, whose neighbours all lie near it.
      for (int b = std::max(a - 20, 0); b < a; ++b)
        weights.link(a, b, std::pow(fall, a) * (1 + a * b % 5));
    }
    expect_masses_of_row_sums(weights, 1e-13);
  }
}

TEST(Analysis, MatchesGamblersRuin) {
  for (const auto& [goal, up] : {std::pair(10, 0.5), {10, 0.4}, {300, 0.3}, {50000, 0.5}}) {
    const mk::Absorption found = mk::absorption(ruin(goal, up));
    EXPECT_THAT(found.classes, ElementsAre(ElementsAre(0), ElementsAre(goal)));
    const double odds = (1 - up) / up;
    for (int i = 1; i < goal; i += 1 + goal / 50) {
      const double win =
          up == 0.5 ? 1.0 * i / goal : (std::pow(odds, i) - 1) / (std::pow(odds, goal) - 1);
      const double time = up == 0.5 ? 1.0 * i * (goal - i) : (i - goal * win) / (1 - 2 * up);
      EXPECT_NEAR(found.probabilities(i, 1) / win, 1, 1e-11);
      EXPECT_NEAR(found.times[i] / time, 1, 1e-11);
    }
  }
}

TEST(Analysis, FindsTheMixingRateOfAWalkWithADrift) {
  for (const auto& [size, up] : {std::pair(30, 0.01), {2000, 0.5}}) {
    Weights weights(size);
    for (int i = 0; i < size; ++i) {
      weights.add(i, std::min(i + 1, size - 1), up);
      weights.add(i, std::max(i - 1, 0), 1 - up);
    }
    EXPECT_NEAR(mk::mixing_rate(weights.chain()),
                2 * std::sqrt(up * (1 - up)) * std::cos(std::numbers::pi / size), 1e-12);
  }
}

TEST(Analysis, FindsTheMixingRateOfARingWhoseEigenvaluesAreAllAlike) {
  constexpr int size = 700;
  constexpr double stay = 1e-3;
  Weights weights(size);
  for (int i = 0; i < size; ++i) {
    weights.add(i, i, stay);
    weights.add(i, (i + 1) % size, 1 - stay);
  }
  EXPECT_NEAR(mk::mixing_rate(weights.chain()),
              std::abs(stay + std::polar(1 - stay, 2 * std::numbers::pi / size)), 1e-10);
}

TEST(Analysis, RefusesWhatItCannotAnswer) {
  const std::vector<std::size_t> beyond = {11};
  EXPECT_THAT([&] { mk::mean_first_passage(ruin(10, 0.5), beyond); },
              ThrowsMessage<mk::InputError>(HasSubstr("no state 11")));
  EXPECT_THAT([&] { mk::mean_first_passage(ruin(5000, 0.5)); },
              ThrowsMessage<mk::InputError>(HasSubstr("name the targets")));
}

TEST(LargeChain, SettlesWhenItMixesFast) {
  std::mt19937_64 random(1);
  Weights weights(5000);
  stir(weights, 0, 5000, 1, random);
  expect_masses_of_row_sums(weights, 1e-12);
}

TEST(LargeChain, WeighsGroupsThatAlmostNeverMeet) {
  for (const double coupling : {1e-3, 1e-40}) {
    std::mt19937_64 random(2);
    Weights weights(12000);
    for (std::size_t group = 0; group < 3; ++group) {
      stir(weights, group * 4000, 4000, std::pow(7, group), random);
      weights.add(group * 4000, (group + 1) % 3 * 4000, coupling);
    }
    expect_masses_of_row_sums(weights, 1e-10);
  }
}

TEST(LargeChain, SettlesWhenItIsPeriodic) {
  constexpr std::size_t period = 6;
  constexpr std::size_t layer = 2000;
  std::mt19937_64 random(3);
  Weights weights(period * layer);
  for (std::size_t cycle = 0; cycle < 4 * layer; ++cycle) {
    std::vector<std::size_t> stops(period);
    for (std::size_t i = 0; i < period; ++i) {
      stops[i] = (cycle < layer ? cycle : random() % layer) * period + i;
    }
    for (std::size_t i = 0; i < period; ++i) weights.add(stops[i], stops[(i + 1) % period], 1);
  }
  EXPECT_EQ(mk::period(weights.chain()), period);
  expect_masses_of_row_sums(weights, 1e-10);
}

TEST(LargeChain, SettlesOnALatticeWhereItMixesSlowly) {
  constexpr std::size_t side = 20;
  std::mt19937_64 random(4);
  Weights weights(side * side * side);
  for (std::size_t i = 0; i < weights.rows.size(); ++i) {
    for (const std::size_t stride : {std::size_t{1}, side, side * side}) {
      if (i / stride % side + 1 < side) weights.link(i, i + stride, std::exp2(random() % 8));
    }
  }
  expect_masses_of_row_sums(weights, 1e-10);
}

TEST(LargeChain, HasPassageTimesThatObeyKacsFormula) {
  std::mt19937_64 random(5);
  Weights weights(6000);
  stir(weights, 0, 6000, 1, random);
  const mk::Transitions chain = weights.chain();
  const std::vector<std::size_t> target = {17};
  const mk::Array<double> times = mk::mean_first_passage(chain, target);
  double coming_back = 1;
  for (const auto& [to, weight] : weights.rows[17]) coming_back += chain(17, to) * times[to];
  const double total = std::reduce(weights.sums.begin(), weights.sums.end());
  EXPECT_NEAR(coming_back * weights.sums[17] / total, 1, 1e-11);
}

TEST(LargeChain, IsAbsorbedAsItsFirstStepRequires) {
  std::mt19937_64 random(6);
  Weights weights(6002);
  stir(weights, 2, 6000, 1, random);
  for (const std::size_t end : {0, 1}) {
    weights.add(end, end, 1);
    weights.add(100 + end, end, 1.0 + end);
  }
  const mk::Absorption found = mk::absorption(weights.chain());
  for (std::size_t from = 2; from < 6002; ++from) {
    double probability = 0;
    double time = 1;
    for (const auto& [to, weight] : weights.rows[from]) {
      probability += weight / weights.sums[from] * found.probabilities(to, 0);
      time += weight / weights.sums[from] * found.times[to];
    }
    ASSERT_NEAR(found.probabilities(from, 0), probability, 1e-13);
    ASSERT_NEAR(found.times[from] / time, 1, 1e-12);
  }
}

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result(a.size(), std::vector<long double>(a.size()));
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t k = 0; k < a.size(); ++k) {
      for (std::size_t j = 0; j < a.size(); ++j) result[i][j] += a[i][k] * b[k][j];
    }
  }
  return result;
}

/// Small random chains of every structure, against powers of the matrix.
struct RandomChain {
  explicit RandomChain(int seed) : random(seed), size(1 + random() % 9), chain(make(1 + seed % 3)) {
    matrix.assign(size, std::vector<long double>(size));
    for (std::size_t i = 0; i < size * size; ++i)
      matrix[i / size][i % size] = chain(i / size, i % size);
  }

  /// Probabilities are eighths, so that rows sum to one exactly.
  mk::Transitions make(std::size_t most_targets) {
    Weights weights(size);
    for (std::size_t from = 0; from < size; ++from) {
      std::vector<std::size_t> targets(1 + random() % most_targets);
      for (std::size_t& target : targets) target = random() % size;
      for (int i = 0; i < 8; ++i) weights.add(from, targets[random() % targets.size()], 1);
    }
    return weights.chain();
  }

  /// Where the lazy chain is in the end.
  Matrix limit() const {
    Matrix power = matrix;
    for (std::size_t i = 0; i < size * size; ++i) {
      power[i / size][i % size] = (power[i / size][i % size] + (i / size == i % size)) / 2;
    }
    for (int i = 0; i < 22; ++i) power = product(power, power);
    return power;
  }

  /// The expected steps outside the targets, as a sum over 2^40 steps.
  std::vector<double> steps_to(const std::vector<std::size_t>& targets) const {
    Matrix power = matrix;
    std::vector<long double> steps(size, 1);
    for (const std::size_t target : targets) power[target].assign(size, steps[target] = 0);
    for (int doubling = 0; doubling < 40; ++doubling, power = product(power, power)) {
      const auto before = steps;
      for (std::size_t i = 0; i < size; ++i) {
        steps[i] += std::inner_product(before.begin(), before.end(), power[i].begin(), 0.0L);
      }
    }
    return {steps.begin(), steps.end()};
  }

  static void expect_time(double found, double summed) {
    if (std::isinf(found)) {
      EXPECT_GT(summed, 1e6);
    } else {
      EXPECT_NEAR(found, summed, 1e-11 * summed);
    }
  }

  void check_classes() const {
    Matrix reach = matrix;
    Matrix power = matrix;
    std::vector<std::size_t> periods(size);
    for (std::size_t length = 1; length <= 3 * size; ++length, power = product(power, matrix)) {
      for (std::size_t i = 0; i < size; ++i) {
        if (power[i][i] > 0) periods[i] = std::gcd(periods[i], length);
        for (std::size_t j = 0; j < size; ++j) reach[i][j] += power[i][j] + (i == j);
      }
    }
    std::size_t members = 0;
    for (const mk::CommunicatingClass& own : mk::classes(chain)) {
      const std::size_t first = own.states[0];
      std::vector<std::size_t> expected;
      bool closed = true;
      for (std::size_t j = 0; j < size; ++j) {
        if (reach[first][j] > 0 && reach[j][first] > 0) expected.push_back(j);
        closed = closed && (reach[first][j] == 0 || reach[j][first] > 0);
      }
      EXPECT_EQ(own.states, expected);
      EXPECT_EQ(own.closed, closed);
      EXPECT_EQ(own.period, periods[first]);
      members += expected.size();
    }
    EXPECT_EQ(members, size);
  }

  void check_long_run() const {
    const mk::Absorption found = mk::absorption(chain);
    const mk::Array<double> distributions = mk::stationary_distributions(chain);
    const Matrix expected = limit();
    std::vector<std::size_t> recurrent;
    for (const auto& own : found.classes) recurrent.insert(recurrent.end(), own.begin(), own.end());
    const std::vector<double> steps = steps_to(recurrent);
    for (std::size_t i = 0; i < size; ++i) {
      EXPECT_NEAR(found.times[i], steps[i], 1e-11 * steps[i]);
      for (std::size_t j = 0; j < size; ++j) {
        double share = 0;
        for (std::size_t k = 0; k < found.classes.size(); ++k) {
          share += found.probabilities(i, k) * distributions(k, j);
        }
        EXPECT_NEAR(share, static_cast<double>(expected[i][j]), 1e-9);
      }
    }
  }

  void check_passage() const {
    const mk::Array<double> all = mk::mean_first_passage(chain);
    for (std::size_t to = 0; to < size; ++to) {
      const std::vector<std::size_t> one = {to};
      const std::vector<std::size_t> two = {to, (to + 2) % size};
      const std::vector<double> steps = steps_to(one);
      for (std::size_t from = 0; from < size; ++from) expect_time(all(from, to), steps[from]);
      const std::vector<double> to_either = steps_to(two);
      const mk::Array<double> found = mk::mean_first_passage(chain, two);
      for (std::size_t from = 0; from < size; ++from) expect_time(found[from], to_either[from]);
    }
  }

  std::mt19937_64 random;
  std::size_t size;
  mk::Transitions chain;
  Matrix matrix;
};

TEST(Analysis, AgreesWithPowersOfTheMatrixOnRandomChains) {
  for (int seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    const RandomChain chain(seed);
    chain.check_classes();
    chain.check_long_run();
    chain.check_passage();
  }
}

}  // namespace
