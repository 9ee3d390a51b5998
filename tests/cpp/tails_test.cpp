// The kernels behind residuals and the analysis of dense chains, on every instruction set.

#include "kernels/tails.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "emission/marginal.hpp"
#include "kernels/products.hpp"
#include "markovkit/emission/families.hpp"
#include "markovkit/emission/zero_inflated.hpp"
#include "random_models.hpp"

namespace {

constexpr std::size_t tail_rows = mk::detail::most_tail_rows;

/// Each state's tails about the draws of all states, which lie far out in some of them.
void expect_lines_to_equal_logs(const mk::Emission& emission) {
  std::vector<std::int32_t> states(tail_rows);
  for (std::size_t row = 0; row < tail_rows; ++row)
    states[row] = static_cast<std::int32_t>(row % emission.states());
  auto values = mk::Array<double>::uninitialized({tail_rows});
  mk::Random random(1);
  emission.sample(states, random, values.data());
  auto lines = mk::Array<double>::uninitialized({3, tail_rows});
  for (std::size_t state = 0; state < emission.states(); ++state) {
    const auto marginal = emission.marginal(state, 0);
    marginal->tail_lines(values.data(), {lines.data(), 3, tail_rows, tail_rows});
    for (std::size_t row = 0; row < tail_rows; ++row) {
      const auto [below, at, above] = marginal->log_tails(values[row]);
      std::size_t line = 0;
      for (const double log : {below, at, above}) {
        ASSERT_NEAR(lines(line++, row), std::exp(log), 1e-11 * std::exp(log) + 1e-290)
            << to_string(emission.family()) << " state " << state << " at " << values[row];
      }
    }
  }
}

TEST(TailKernels, EqualTheTailsThatAreWorkedOutInLogs) {
  on_every_target([] {
    const auto expect = expect_lines_to_equal_logs;
    expect(mk::Gaussian({0, 3, -20, 40}, {1, 0.01, 50, 1}));
    expect(mk::Poisson({0, 1e-9, 0.7, 12, 900, 3e6}));
    expect(mk::Bernoulli({0, 1e-12, 0.4, 1}));
    expect(mk::Binomial({0, 1e-9, 0.03, 0.5, 0.999, 1}, 300));
    expect(mk::NegativeBinomial({0, 0.2, 7, 40, 4000, 30}, {1, 1e-3, 0.4, 3, 25, 1e9}));
    expect(mk::Exponential({1e-6, 1, 300}));
    expect(mk::Gamma({0.02, 0.6, 3, 400, 2e6}, {5, 1, 2, 0.01, 1e-6}));
    expect(mk::Lognormal({0, 3, -9}, {1, 0.01, 30}));
    expect(mk::Beta({0.05, 2, 300, 1}, {0.5, 5, 40, 1e4}));
    expect(mk::StudentT({0, 2, -5, 1}, {1, 0.01, 3, 1}, {0.3, 4, 60, 1e7}));
    expect(mk::VonMises({0, 3.1, -2, 1, -3.14, 0.5}, {0, 0.5, 8, 20, 30, 4000}));
    expect(mk::ZeroInflatedGamma({0.6, 3, 2}, {1, 2, 1}, {0, 0.3, 1}));
    expect(mk::ZeroInflatedBinomial({0.1, 0.8}, 12, {0.5, 0.01}));
  });
}

TEST(TailKernels, InvertTheNormalToRounding) {
  on_every_target([] {
    auto lines = mk::Array<double>::filled({5, tail_rows}, 0);
    for (std::size_t row = 0; row < tail_rows; ++row) {
      lines(0, row) = 0.5 * std::pow(10, -279 * std::pow(static_cast<double>(row) / tail_rows, 4));
      lines(2, row) = 1 - lines(0, row);
    }
    mk::kernels::tails().quantiles({lines.data(), 3, tail_rows, tail_rows}, &lines(3, 0),
                                   &lines(4, 0));
    for (std::size_t row = 0; row < tail_rows; ++row) {
      const double expected = mk::detail::normal_quantile(lines(0, row));
      ASSERT_NEAR(lines(4, row), expected, 2e-15 * (1 + std::abs(expected)));
    }
  });
}

TEST(ProductKernel, AddsProductsOfAnyShapeAndTouchesNothingElse) {
  on_every_target([] {
    constexpr std::size_t stride = 103;
    std::vector<double> entries(stride * stride);
    for (std::size_t at = 0; at < entries.size(); ++at)
      entries[at] = static_cast<double>(at * at % 17);
    const mk::kernels::Strided<const double> matrix = {entries.data(), stride};
    for (const auto& [rows, inner, columns] :
         {mk::kernels::Extents{1, 0, 5}, {3, 7, 1}, {98, 3, 15}, {6, 99, 47}, {1, 2, 101}}) {
      std::vector<double> out(entries.size(), 1);
      std::vector<double> expected = out;
      mk::kernels::products().add(matrix.from(1, 1), matrix.from(2, 0), {&out[1], stride},
                                  {rows, inner, columns});
      for (std::size_t at = 0; at < rows * columns * inner; ++at) {
        const std::size_t i = at / inner / columns;
        const std::size_t j = at / inner % columns;
        expected[1 + i * stride + j] += matrix[1 + i][1 + at % inner] * matrix[2 + at % inner][j];
      }
      ASSERT_EQ(out, expected);
    }
  });
}

TEST(ProductKernel, SumsWeightedLogsToRounding) {
  on_every_target([] {
    const auto weighted_logs = mk::kernels::products().weighted_logs;
    std::vector<double> weights = {0, 1e-9, 1};
    std::vector<double> values = {0, 0, 5e-324};
    long double expected = std::log(static_cast<long double>(values[2]));
    for (int at = 1; at <= 10'000; ++at) {
      expected += weights.emplace_back(at % 7) *
                  std::log(static_cast<long double>(values.emplace_back(at / 10'000.0)));
    }
    EXPECT_NEAR(weighted_logs(weights, values.data(), 1e-9) / static_cast<double>(expected), 1,
                5e-16);
    EXPECT_EQ(weighted_logs(weights, values.data(), 0), -mk::detail::infinity);
    EXPECT_EQ(weighted_logs({}, nullptr, 0), 0);
  });
}

}  // namespace
