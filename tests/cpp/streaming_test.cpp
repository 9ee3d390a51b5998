// Streams, paths and backtests on models too long and too hostile to enumerate.

#include <cmath>

#include "random_models.hpp"
#include "scratch_folder.hpp"

namespace {

constexpr std::size_t length = 300;

/// Runs `test` on models of every structure and kind, with data that they find possible but
/// unlikely.
void on_hostile_models(const std::function<void(const mk::HMM&, const mk::Sequences&)>& test) {
  Maker maker(11);
  const std::vector<Kind> kinds = all_kinds();
  std::size_t possible = 0;
  for (std::size_t round = 0; round < 2 * kinds.size(); ++round) {
    const Kind& kind = kinds[round % kinds.size()];
    SCOPED_TRACE(name_of(kind) + ", round " + std::to_string(round));
    const mk::HMM model =
        maker.model(maker.between(2, 11), static_cast<Structure>(round % structure_count), kind,
                    round % 2 == 0 ? 2 : 30);
    const mk::Sequences data = maker.hostile_data(model, {length}, 0.1);
    if (std::isinf(model.log_likelihood(data))) continue;
    ++possible;
    test(model, data);
  }
  EXPECT_GT(possible, kinds.size());
}

TEST(Streaming, SingleRowsGiveTheBatchFilter) {
  on_every_target([] {
    on_hostile_models([](const mk::HMM& model, const mk::Sequences& data) {
      const mk::Array<double> expected = model.filter(data);
      mk::Filter filter(model);
      std::vector<double> row(data.columns());
      for (std::size_t step = 0; step < length; ++step) {
        for (std::size_t column = 0; column < row.size(); ++column)
          row[column] = data.at(step, column);
        ASSERT_TRUE(close(expected.row(step), filter.update_row(row), 1e-9));
      }
      const double score = model.log_likelihood(data);
      EXPECT_NEAR(filter.log_likelihood(), score, 1e-10 * std::max(1.0, std::abs(score)));
    });
  });
}

TEST(Streaming, SmoothingAndDecodingMatchTheEngine) {
  on_hostile_models([](const mk::HMM& model, const mk::Sequences& data) {
    mk::FixedLagSmoother smoother(model, length);
    EXPECT_TRUE(smoother.update(data).empty());
    EXPECT_TRUE(close(model.smooth(data), smoother.finish(), 1e-9));

    mk::StreamingViterbi decoder(model);
    const mk::Array<std::int32_t> settled = decoder.update(data);
    const mk::Array<std::int32_t> rest = decoder.finish();
    std::vector<std::int32_t> states(settled.begin(), settled.end());
    states.insert(states.end(), rest.begin(), rest.end());
    const double best = model.viterbi(data).log_probability;
    const double tolerance = 1e-10 * std::max(1.0, std::abs(best));
    EXPECT_NEAR(model.log_probability(data, states), best, tolerance);
    const std::vector<mk::Path> ranked = model.best_paths(data, 3);
    EXPECT_NEAR(ranked[0].log_probability, best, tolerance);
    EXPECT_NEAR(model.log_probability(data, ranked.back().states), ranked.back().log_probability,
                tolerance);
  });
}

TEST(Streaming, ASingleRowThatIsRefusedNamesItsStep) {
  mk::Filter filter(
      mk::HMM({1, 0}, {{0.5, 0.5}, {0, 1}}, mk::Categorical({{1, 0}, {0, 1}}, {"a", "b"})));
  filter.update(0);
  filter.update(1);
  for (const double value : {0.0, -1.0, 2.0, 0.5}) {
    try {
      filter.update(value);
      ADD_FAILURE() << value;
    } catch (const mk::InputError& error) {
      EXPECT_NE(std::string(error.what()).find("step 2"), std::string::npos) << error.what();
    }
  }
  EXPECT_EQ(filter.steps(), 2U);
}

using Segments = mk::ScratchFolder;

TEST_F(Segments, TakeTheirDatesFromATable) {
  const mk::Dataset data =
      mk::read_data(put("x.csv", "date,x\n2020-01-01,0.5\n2020-01-02,1.5\n2020-01-05,9.5\n"),
                    {.keep_text = true});
  const std::vector<mk::Segment> runs = mk::segments(std::vector<std::int32_t>{1, 0, 0}, data);
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(std::tie(runs[1].start, runs[1].end, runs[1].state), std::make_tuple(1U, 3U, 0));
  EXPECT_EQ(runs[1].first + ' ' + runs[1].last, "2020-01-02 2020-01-05");
}

/// A random walk with unit steps, which has no states.
class RandomWalk final : public mk::Forecaster {
 public:
  void restart() override { last_ = 0; }
  void observe(const mk::Sequences& rows) override { last_ = rows.at(rows.rows() - 1); }
  mk::Forecast forecast(std::size_t steps, const mk::Inputs& /*future*/) override {
    auto variances = mk::Array<double>::uninitialized({steps});
    for (std::size_t step = 0; step < steps; ++step)
      variances[step] = static_cast<double>(step + 1);
    return mk::Forecast::normal(steps, mk::Array<double>::filled({steps}, last_), variances);
  }
  std::vector<std::string> refit(const mk::Sequences& past,
                                 const mk::Control& /*control*/) override {
    return {std::to_string(past.rows()) + " rows"};
  }

 private:
  double last_ = 0;
};

TEST(Backtest, TakesAnyForecaster) {
  RandomWalk walk;
  const mk::Backtest result =
      mk::backtest(walk, std::vector<double>{0, 1, 4}, {.start = 1, .steps = 2, .refit = 1});
  // The errors are 1 and 3 at one step, and 4 at two.
  const double constant = std::log(2 * std::acos(-1.0));
  EXPECT_NEAR(result.by_step[0].log_score, -(constant + 5) / 2, 1e-14);
  EXPECT_NEAR(result.by_step[1].log_score, -(constant + std::log(2) + 8) / 2, 1e-14);
  EXPECT_NEAR(result.rmse[0], std::sqrt(26.0 / 3), 1e-14);
  EXPECT_DOUBLE_EQ(result.coverage[0], 1.0 / 3);
  EXPECT_NEAR(result.upper[1], 1.959963984540054 * std::sqrt(2), 1e-14);
  EXPECT_EQ(result.fits, 2U);
}

TEST(Forecast, ANormalRowMarginalisesWhatIsMissing) {
  const mk::Forecast law =
      mk::Forecast::normal(2, {{0, 0}, {0, 0}}, {{{2, 1}, {1, 2}}, {{2, 1}, {1, 2}}});
  const mk::Array<double> logs = law.log_densities({std::vector<double>{1, 1, NAN, 2}, {}, 2});
  const double constant = std::log(2 * std::acos(-1.0));
  EXPECT_NEAR(logs[0], -constant - std::log(3) / 2 - 1.0 / 3, 1e-14);
  EXPECT_NEAR(logs[1], -(constant + std::log(2)) / 2 - 1, 1e-14);
}

}  // namespace
