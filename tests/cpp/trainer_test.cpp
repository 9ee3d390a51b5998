// The trainer on a problem that is no hidden Markov model: a quadratic with a known maximum.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "fit/clusters.hpp"
#include "fit/search.hpp"
#include "numeric/assignment.hpp"

namespace {

namespace mk = markovkit;

using Point = std::vector<double>;

/// Maximises -sum x^2. The M-step multiplies each coordinate by its rate, so a rate below -1
/// overshoots. Beyond 100 it reports a collapse, and a high objective.
struct Bowl {
  using Model = Point;
  using Statistics = int;

  Point rates;

  static mk::detail::Expectation<int> expect(const Point& x, const mk::Control& /*control*/) {
    const double value = x[0] > 100 ? 50 : -std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
    return {0, value, value};
  }
  Point maximize(Point x, int /*statistics*/, mk::Findings& findings) const {
    if (x[0] > 100) {
      findings.push_back({mk::Finding::Kind::collapsed, 0});
      return x;
    }
    std::ranges::transform(x, rates, x.begin(), std::multiplies());
    return x;
  }
  static Point coordinates(const Point& x) { return x; }
  static Point metric(const Point& x, int /*statistics*/) { return Point(x.size(), 1); }
  static std::optional<Point> rebuild(const Point& /*like*/, std::span<const double> x) {
    return Point(x.begin(), x.end());
  }
};

class Trainer : public testing::Test {
 protected:
  mk::detail::Run<Bowl> trained(const Bowl& bowl, bool accelerated,
                                const mk::detail::Stopping& stopping) {
    mk::detail::Run<Bowl> run(bowl, Point(bowl.rates.size(), 3), accelerated, control);
    train(run, stopping, supervisor);
    return run;
  }

  mk::Control control;
  mk::ProgressCallback progress;
  mk::detail::Supervisor supervisor = {control, progress};
};

TEST_F(Trainer, PlainStepsAreTheMStepsOwn) {
  const Bowl bowl = {{0.5}};
  EXPECT_EQ(trained(bowl, false, {3, 0}).history(), (Point{-9, -2.25, -0.5625, -0.140625}));
}

TEST_F(Trainer, AStepThatLowersTheObjectiveIsShortened) {
  const Bowl bowl = {{-4, 0.5}};
  for (const bool accelerated : {false, true}) {
    const auto run = trained(bowl, accelerated, {1000, 1e-7});
    EXPECT_TRUE(std::ranges::is_sorted(run.history()));
    EXPECT_GT(run.objective(), -1e-6);
  }
}

TEST_F(Trainer, ConvergedMeansThatLittleIsLeftEvenWhenStepsAreTiny) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    Bowl bowl;
    for (int k = 0; k < 4; ++k) bowl.rates.push_back(1 - mk::detail::log_uniform(1e-3, 1, random));
    const mk::detail::Stopping stopping = {100000, 1e-4};
    const auto plain = trained(bowl, false, stopping);
    const auto quick = trained(bowl, true, stopping);
    EXPECT_GT(plain.objective(), -10 * stopping.tolerance);
    EXPECT_GT(quick.objective(), -10 * stopping.tolerance);
    EXPECT_TRUE(std::ranges::is_sorted(quick.history()));
    if (plain.passes() > 500) {
      EXPECT_LT(quick.passes(), plain.passes() / 2);
    }
  }
}

TEST_F(Trainer, ACollapsedRunNeverWinsAgainstASoundOne) {
  const Bowl bowl = {{0.9}};
  mk::detail::Contest contest(bowl, {.max_iterations = 1000}, supervisor);
  mk::detail::Leaders<Bowl> leaders;
  contest.hold(leaders, 20, 2, [](std::size_t k) { return Point{k == 13 ? 5.0 : 200.0}; });
  const auto best = finish(leaders.runs, {1000, 1e-7}, supervisor);
  EXPECT_EQ(best.collapses(), 0);
  EXPECT_NEAR(best.objective(), 0, 1e-6);
}

TEST(Assignment, IsAsCheapAsTheBestOfAllPermutations) {
  std::mt19937_64 random(2);
  for (std::size_t trial = 0; trial < 120; ++trial) {
    const std::size_t size = 1 + trial % 6;
    auto costs = mk::Array<double>::uninitialized({size, size});
    for (double& cost : costs) cost = static_cast<double>(random() % 20) - 5;
    const auto total = [&](const std::vector<std::size_t>& columns) {
      double sum = 0;
      for (std::size_t row = 0; row < size; ++row) sum += costs(row, columns[row]);
      return sum;
    };
    std::vector<std::size_t> columns(size);
    std::iota(columns.begin(), columns.end(), 0);
    double least = total(columns);
    while (std::ranges::next_permutation(columns).found) least = std::min(least, total(columns));
    const auto chosen = mk::detail::cheapest_assignment(costs);
    EXPECT_TRUE(std::ranges::is_permutation(chosen, columns));
    EXPECT_EQ(total(chosen), least);
  }
}

}  // namespace
