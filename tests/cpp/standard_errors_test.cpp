#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "random_models.hpp"

namespace {

using enum mk::EstimateStatus;
using testing::Contains;
using testing::HasSubstr;
using Values = std::vector<double>;

constexpr double z = 1.959963984540054;

mk::HMM fitted(const mk::HMM& model, const mk::Sequences& data) {
  return model.fit(data, {.max_iterations = 5000, .tolerance = 1e-11}).model;
}

mk::StandardErrors errors_of(const mk::HMM& model, const mk::Sequences& data) {
  return fitted(model, data).standard_errors(data);
}

mk::HMM two_normals() {
  return {{0.5, 0.5}, {{0.9, 0.1}, {0.2, 0.8}}, mk::Gaussian({0, 3}, {1, 1})};
}

/// Runs of 7 zeros and of 3 ones, with those as the labels too.
mk::Sequences labelled_runs() {
  std::vector<std::int32_t> states(201);
  for (std::size_t row = 0; row < states.size(); ++row) states[row] = row % 10 < 7 ? 0 : 1;
  return mk::Sequences(std::vector(states)).with_labels(states);
}

TEST(StandardErrors, OfOneNormalAreTheTextbooks) {
  const Values data = {1, 2, 3, 6, 8};
  const auto errors = errors_of({{1}, {{1}}, mk::Gaussian({0}, {1})}, data);
  const double variance = 34.0 / 5;
  EXPECT_NEAR(errors["means[0]"].standard_error, std::sqrt(variance / 5), 1e-6);
  EXPECT_NEAR(errors["means[0]"].upper, 4 + z * std::sqrt(variance / 5), 1e-5);
  EXPECT_NEAR(errors["variances[0]"].standard_error, variance * std::sqrt(2.0 / 5), 1e-5);
  EXPECT_NEAR(errors["variances[0]"].lower, variance * std::exp(-z * std::sqrt(2.0 / 5)), 1e-5);
  EXPECT_EQ(errors["transitions[0,0]"].status, fixed);
  EXPECT_TRUE(errors.warnings.empty());
}

TEST(StandardErrors, OfAlmostCollinearColumnsAreWisharts) {
  const double close = 1 - 1e-6;
  const mk::HMM truth({1}, {{1}},
                      mk::Gaussian({{0, 0}}, {}, {{{1, 1e3 * close}, {1e3 * close, 1e6}}}));
  const auto errors = errors_of(truth, Maker(1).data(truth, {400}));
  const auto value = [&](const char* name) { return errors[name].value; };
  const double across = value("covariances[0, 0, 1]");
  const double variance =
      (value("covariances[0, 0, 0]") * value("covariances[0, 1, 1]") + across * across) / 400;
  EXPECT_NEAR(errors["covariances[0, 0, 1]"].standard_error / std::sqrt(variance), 1, 1e-4);
  EXPECT_NEAR(errors.covariance()(0, 1) / (across / 400), 1, 1e-4);
}

TEST(StandardErrors, OfAnObservedChainAreBinomial) {
  const auto errors =
      errors_of({{0.5, 0.5}, {{0.5, 0.5}, {0.5, 0.5}}, mk::Poisson({1, 2})}, labelled_runs());
  const double leave = 1.0 / 7;
  const double error = std::sqrt(leave * (1 - leave) / 140);
  EXPECT_NEAR(errors["transitions[0, 1]"].standard_error, error, 1e-7);
  EXPECT_NEAR(errors["transitions[0, 1]"].lower,
              1 / (1 + 6 * std::exp(z * error / leave / (1 - leave))), 1e-7);
  EXPECT_NEAR(errors["transitions[0, 0]"].upper, 1 - errors["transitions[0, 1]"].lower, 1e-12);
  EXPECT_NEAR(errors["durations[0]"].value, 7, 1e-9);
  EXPECT_NEAR(errors["durations[0]"].standard_error, 49 * error, 1e-5);
  EXPECT_NEAR(errors["stationary[1]"].value, 0.3, 1e-9);
  EXPECT_NEAR(errors["stationary[1]"].standard_error, 0.21 * std::sqrt((6.0 / 7 + 2.0 / 3) / 20),
              1e-6);
  EXPECT_NEAR(errors["rates[1]"].standard_error, std::sqrt(1.0 / 60), 1e-6);
  for (const char* name : {"rates[0]", "start[0]", "start[1]"}) {
    EXPECT_EQ(errors[name].status, boundary) << name;
    EXPECT_TRUE(std::isnan(errors[name].standard_error) && std::isnan(errors[name].upper));
  }
  EXPECT_THAT(errors.warnings, Contains(HasSubstr("rates[0] and 2 more")));
}

TEST(StandardErrors, PoolOverTiesAndLeaveOutWhatIsFixed) {
  const mk::HMM model({0.5, 0.5}, {{0.5, 0.5}, {0.5, 0.5}}, mk::Poisson({1, 2}));
  const auto errors = errors_of(
      model.with_constraints(
          {.fixed = {{"start"}}, .tied = {{"rates"}, {"transitions[0, 0]", "transitions[1, 1]"}}}),
      labelled_runs());
  EXPECT_NEAR(errors["rates[1]"].standard_error, std::sqrt(60.0) / 201, 1e-7);
  EXPECT_NEAR(errors["transitions[1, 0]"].standard_error, std::sqrt(0.8 * 0.2 / 200), 1e-7);
  EXPECT_EQ(errors["start[0]"].status, fixed);
  EXPECT_EQ(errors["stationary[0]"].status, fixed);
  EXPECT_TRUE(errors.warnings.empty());
}

TEST(StandardErrors, CountAPriorAsRowsAndAWeightAsCopies) {
  const mk::HMM model({1}, {{1}}, mk::Poisson({1}));
  const mk::Sequences data(Values{3, 5, 4});
  EXPECT_NEAR(errors_of(model.with_priors({.conjugate = {{"rates", {2}, 2}}}), data)["rates[0]"]
                  .standard_error,
              4.0 / 5, 1e-6);
  EXPECT_NEAR(errors_of(model, data.with_weights({3}))["rates[0]"].standard_error, 6.0 / 9, 1e-6);
}

// Holding a parameter a little away from its estimate and fitting the rest again costs
// (distance / error)^2 / 2. That uses the likelihood alone.
TEST(StandardErrors, GiveTheCurvatureOfTheProfileLikelihood) {
  Maker maker(4);
  for (const Kind& kind :
       {Kind{mk::Family::poisson}, Kind{mk::Family::gaussian, mk::Covariance::full, 2},
        Kind{mk::Family::gaussian, mk::Covariance::spherical, 2}}) {
    const mk::HMM truth =
        mk::HMM({0.5, 0.5}, {{0.9, 0.1}, {0.2, 0.8}}, maker.emission(2, kind, 2.5))
            .with_start(mk::StartRule::stationary);
    const mk::Sequences data = maker.data(truth, {300, 200}, 0.1);
    const mk::HMM model = fitted(truth, data);
    const mk::StandardErrors errors = model.standard_errors(data);
    for (const std::string& name : model.parameter_names()) {
      double loss = 0;
      for (const double distance : {-0.05, 0.05}) {
        const double held = errors[name].value + distance * errors[name].standard_error;
        loss +=
            model.log_likelihood(data) -
            fitted(model.with_constraints({.fixed = {{name, {held}}}}), data).log_likelihood(data);
      }
      EXPECT_NEAR(loss / (0.05 * 0.05), 1, 0.005) << name_of(kind) << ", " << name;
    }
  }
}

TEST(StandardErrors, FollowTheUnitsAndIgnoreTheOffset) {
  const mk::HMM model = two_normals().with_start(mk::StartRule::stationary);
  const mk::Array<double> values = model.sample(500, 2).observations;
  const mk::StandardErrors plain = errors_of(model, values);
  for (const auto& [scale, offset] :
       {std::pair(1e-6, 0.0), std::pair(1e6, 0.0), std::pair(1.0, 1e9), std::pair(1e-60, 0.0)}) {
    mk::Array<double> changed = values;
    for (double& value : changed) value = value * scale + offset;
    const mk::Gaussian emission({offset, offset + 3 * scale}, {scale * scale, scale * scale});
    const auto errors = errors_of(
        mk::HMM(model.start(), model.transitions(), emission).with_start(mk::StartRule::stationary),
        changed);
    for (const mk::Estimate& estimate : plain.estimates) {
      const double unit = estimate.name.starts_with("means")       ? scale
                          : estimate.name.starts_with("variances") ? scale * scale
                                                                   : 1;
      EXPECT_NEAR(errors[estimate.name].standard_error / unit / estimate.standard_error, 1, 1e-4)
          << estimate.name << " at " << scale;
    }
  }
}

TEST(StandardErrors, AreWithheldWhereTheInformationIsSingular) {
  // States that emit alike hide the transitions completely.
  const mk::HMM model = two_normals()
                            .with_start(mk::StartRule::stationary)
                            .with_constraints({.tied = {{"means"}, {"variances"}}});
  const auto errors = errors_of(model, Maker(2).data(model, {400}));
  EXPECT_EQ(errors["transitions[0, 1]"].status, undetermined);
  EXPECT_EQ(errors["durations[0]"].status, undetermined);
  EXPECT_NEAR(errors["means[1]"].standard_error, std::sqrt(errors["variances[1]"].value / 400),
              1e-7);
  EXPECT_TRUE(std::isnan(errors.covariance()(0, 4)));
}

TEST(StandardErrors, AreWithheldForACollapsedOrUnvisitedState) {
  const mk::Array<double> drawn = two_normals().sample(100, 3).observations;
  Values data(drawn.begin(), drawn.end());
  data.insert(data.begin() + 50, 20, 40.0);
  const mk::HMM model({0.4, 0.3, 0.3}, {{0.8, 0.1, 0.1}, {0.1, 0.8, 0.1}, {0.1, 0.1, 0.8}},
                      mk::Gaussian({0, 40, 1000}, {1, 1, 1}));
  const auto errors = errors_of(model, data);
  EXPECT_EQ(errors["variances[1]"].status, mk::EstimateStatus::floor);
  EXPECT_EQ(errors["means[1]"].status, mk::EstimateStatus::floor);
  EXPECT_EQ(errors["means[2]"].status, undetermined);
  EXPECT_EQ(errors["transitions[2, 0]"].status, undetermined);
  EXPECT_EQ(errors["transitions[0, 2]"].status, boundary);
  EXPECT_NEAR(errors["means[0]"].standard_error, std::sqrt(errors["variances[0]"].value / 100),
              1e-6);
}

TEST(StandardErrors, AreWithheldForSharesThatRestOnAMoveNeverSeen) {
  const Values data = {-1, 0, 1, 0.5, -0.5, 5, 6, 7, 6.5, 5.5};
  const auto errors = errors_of(two_normals(), data);
  EXPECT_EQ(errors["transitions[1, 0]"].status, boundary);
  EXPECT_EQ(errors["stationary[0]"].status, boundary);
  EXPECT_EQ(errors["durations[1]"].status, boundary);
  EXPECT_NEAR(errors["durations[0]"].standard_error, 25 * std::sqrt(0.2 * 0.8 / 5), 1e-3);
}

TEST(StandardErrors, SayWhenTheModelWasNotFittedToTheData) {
  const mk::Sequences data = Maker(5).data(two_normals(), {300});
  EXPECT_THAT(two_normals().standard_errors(data).warnings,
              Contains(HasSubstr("not at a maximum")));
  EXPECT_THROW(two_normals().standard_errors(data, {.level = 95}), mk::InputError);
}

TEST(StandardErrors, InASummaryOutliveTheCallersData) {
  const mk::Array<double> drawn = two_normals().sample(300, 6).observations;
  Values data(drawn.begin(), drawn.end());
  const auto fit = two_normals().fit(data);
  const std::string table = fit.model.standard_errors(data).summary();
  std::ranges::fill(data, 0);
  EXPECT_THAT(fit.summary(), HasSubstr(table));
}

}  // namespace
