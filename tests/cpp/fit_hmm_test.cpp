// Properties of training and of the search that hold for every family.

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>

#include "random_models.hpp"

namespace {

std::vector<Kind> small_kinds() {
  std::vector<Kind> kinds = all_kinds();
  std::erase_if(kinds, [](const Kind& kind) { return kind.size > 5; });
  return kinds;
}

mk::HMMOptions options_like(const mk::HMM& model, const Kind& kind) {
  mk::HMMOptions options = {.states = model.states(), .emission = kind.family};
  if (const auto* mixture = dynamic_cast<const mk::GaussianMixture*>(&model.emission()))
    options.components = mixture->components();
  if (options.components || kind.family == mk::Family::gaussian)
    options.covariance = kind.covariance;
  return options;
}

TEST(Training, NeverLowersTheLikelihoodAndEndsAtTheModelsOwnScore) {
  Maker maker(1);
  for (const Kind& kind : small_kinds()) {
    SCOPED_TRACE(name_of(kind));
    const mk::HMM start = maker.model(3, Structure::zeros, kind, 1.5);
    const mk::Sequences data = maker.data(start, {300, 40, 1}, 0.05);
    const auto fit = start.fit(data, {.max_iterations = 25});
    EXPECT_EQ(fit.history.front(), start.expect(data).log_likelihood);
    EXPECT_NEAR(fit.history.back(), fit.model.log_likelihood(data), 1e-8);
    for (std::size_t k = 1; k < fit.history.size(); ++k)
      EXPECT_GE(fit.history[k], fit.history[k - 1] - 1e-7);
    EXPECT_EQ(fit.model.transitions().edge_count(), start.transitions().edge_count());
  }
}

TEST(Training, BaumWelchIsRepeatedExpectAndMaximize) {
  Maker maker(2);
  for (const Kind& kind : small_kinds()) {
    mk::HMM model = maker.model(3, Structure::sticky, kind, 2);
    const mk::Sequences data = maker.data(model, {400});
    const auto fit =
        model.fit(data, {.method = mk::Method::baum_welch, .max_iterations = 4, .tolerance = 0});
    for (int step = 0; step < 4; ++step) model = model.maximize(model.expect(data));
    EXPECT_EQ(to_json(fit.model), to_json(model)) << name_of(kind);
  }
}

TEST(Search, DoesAsWellAsAStartAtTheTruthWithTheSameBitsOnAnyThreads) {
  Maker maker(3);
  for (const Kind& kind : small_kinds()) {
    SCOPED_TRACE(name_of(kind));
    const mk::HMM truth = maker.model(2, Structure::sticky, kind, 3);
    const mk::Sequences data = maker.data(truth, {500, 300}, 0.02);
    mk::HMMOptions options = options_like(truth, kind);
    const auto fit = mk::fit_hmm(data, options);
    const auto guided = truth.fit(data, {.start = mk::StartRule::stationary});
    if (!guided.degenerate) {
      EXPECT_GT(fit.log_likelihood, guided.log_likelihood - 1);
    }
    EXPECT_TRUE(std::ranges::is_sorted(fit.model.canonical_order()));
    options.control.threads = 1;
    const auto alone = mk::fit_hmm(data, options);
    EXPECT_EQ(to_json(alone), to_json(fit));
  }
}

TEST(Search, PollsOnTheCallingThreadAlthoughEveryPassIsShort) {
  Maker maker(4);
  const mk::Sequences data = maker.data(maker.model(4, Structure::dense, {}, 1), {300});
  const auto caller = std::this_thread::get_id();
  std::atomic<bool> elsewhere = false;
  mk::HMMOptions options = {.states = 4, .restarts = 10000};
  options.control.poll = [&](double /*fraction*/) {
    elsewhere = elsewhere || std::this_thread::get_id() != caller;
    throw std::range_error("interrupted");
  };
  EXPECT_THROW(mk::fit_hmm(data, options), std::range_error);
  EXPECT_FALSE(elsewhere);
}

TEST(Order, APermutedModelScoresTheSameAndAlignsBack) {
  Maker maker(5);
  std::mt19937_64 random(5);
  for (const Kind& kind : small_kinds()) {
    SCOPED_TRACE(name_of(kind));
    const mk::HMM model = maker.model(5, Structure::zeros, kind, 2)
                              .with_end({0.01, 0.02, 0.03, 0.04, 0.05})
                              .with_names({.states = {"a", "b", "c", "d", "e"}});
    const mk::Sequences data = maker.data(model.with_end({}), {50});
    std::vector<std::size_t> order = {0, 1, 2, 3, 4};
    std::ranges::shuffle(order, random);
    const mk::HMM shuffled = model.permuted(order);
    EXPECT_EQ(shuffled.names().states[0], model.names().states[order[0]]);
    EXPECT_NEAR(shuffled.log_likelihood(data), model.log_likelihood(data), 1e-9);
    EXPECT_EQ(to_json(shuffled.aligned(model)), to_json(model));
  }
}

TEST(Findings, ManyOfOneKindShareASentenceAndGoByName) {
  mk::Findings findings;
  for (std::size_t state = 0; state < 100; ++state)
    findings.push_back({mk::Finding::Kind::unvisited, state});
  const std::vector<std::string> names = {"calm"};
  using testing::HasSubstr;
  EXPECT_THAT(mk::to_warnings(findings, names),
              testing::ElementsAre(HasSubstr("state \"calm\" explains none"), HasSubstr("state 1"),
                                   HasSubstr("state 2"), HasSubstr("like 96 more")));
}

}  // namespace
