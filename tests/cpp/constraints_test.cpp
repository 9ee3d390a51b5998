// Constraints and priors against closed forms. With every state labelled, the expected counts are
// plain counts.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "random_models.hpp"

namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;
using testing::ThrowsMessage;
using Values = std::vector<double>;

auto near(const Values& expected, double tolerance = 1e-12) {
  return Pointwise(DoubleNear(tolerance), expected);
}

Values flat(std::span<const double> values) {
  return {values.begin(), values.end()};
}

Values parameter(const mk::HMM& model, const char* name) {
  return flat(model.emission().parameters().at(name));
}

mk::HMM step(const mk::HMM& model, const mk::Sequences& data) {
  return model.maximize(model.expect(data));
}

mk::HMM two_normals() {
  return {{0.5, 0.5}, {{0.9, 0.1}, {0.2, 0.8}}, mk::Gaussian({0, 3}, {1, 4})};
}

mk::HMM three_rates() {
  return {
      {0.5, 0.3, 0.2}, {{0.6, 0.3, 0.1}, {0.2, 0.5, 0.3}, {0.1, 0.2, 0.7}}, mk::Poisson({1, 5, 9})};
}

mk::HMM one_normal_of(std::size_t columns) {
  auto identity = mk::Array<double>::filled({1, columns, columns}, 0);
  for (std::size_t i = 0; i < columns; ++i) identity[i * (columns + 1)] = 1;
  return {{1}, {{1}}, mk::Gaussian(mk::Array<double>::filled({1, columns}, 0), {}, identity)};
}

/// State 0 sees 1, 2, 3 and state 1 sees 10, 14.
mk::Sequences five_rows() {
  return mk::Sequences(Values{1, 2, 3, 10, 14}).with_labels({0, 0, 0, 1, 1});
}

/// The model after an M-step in which each move was counted so often.
Values moves_from(const mk::HMM& model, const Values& counts) {
  mk::Statistics statistics = model.expect(Values{1, 5, 9});
  statistics.transitions = counts;
  return flat(model.maximize(statistics).transitions().probabilities());
}

TEST(ParameterList, NamesEveryEntryAndHalfOfACovariance) {
  const mk::HMM model({1, 0}, {{0.5, 0.5}, {0, 1}},
                      mk::Gaussian({{1, 2}, {3, 4}}, {}, {{5, 0.5}, {0.5, 6}}));
  EXPECT_THAT(model.with_end({0, 0.25}).parameter_names(),
              testing::ElementsAre("means[0, 0]", "means[0, 1]", "means[1, 0]", "means[1, 1]",
                                   "covariances[0, 0]", "covariances[0, 1]", "covariances[1, 1]",
                                   "transitions[0, 0]", "transitions[0, 1]", "transitions[1, 1]",
                                   "start[0]", "start[1]", "end[0]", "end[1]"));
  EXPECT_EQ(model.with_start(mk::StartRule::fixed).parameter_values(),
            (Values{1, 2, 3, 4, 5, 0.5, 6, 0.5, 0.5, 1}));
  EXPECT_THROW(model.with_parameter_values(Values{1, 2}), mk::InputError);
}

TEST(Constraints, AVarianceIsMeasuredFromAFixedMean) {
  const mk::HMM next = step(two_normals().with_constraints({.fixed = {{"means[0]"}}}), five_rows());
  EXPECT_THAT(parameter(next, "means"), near({0, 12}));
  EXPECT_THAT(parameter(next, "variances"), near({14.0 / 3, 4}));
}

TEST(Constraints, TiedVariancesAndRatesPool) {
  EXPECT_THAT(
      parameter(step(two_normals().with_constraints({.tied = {{"variances"}}}), five_rows()),
                "variances"),
      near({2, 2}));
  const mk::HMM rates = three_rates().with_constraints({.tied = {{"rates[0]", "rates[1]"}}});
  EXPECT_THAT(parameter(rates, "rates"), near({3, 3, 9}));
  EXPECT_THAT(parameter(step(rates, five_rows()), "rates"), near({6, 6, 9}));
}

TEST(Constraints, TiedMeansCountByTheirPrecision) {
  const mk::HMM model =
      two_normals().with_constraints({.fixed = {{"variances"}}, .tied = {{"means"}}});
  const double mean = (6 + 24.0 / 4) / (3 + 2.0 / 4);
  EXPECT_THAT(parameter(step(model, five_rows()), "means"), near({mean, mean}));
}

TEST(Constraints, AFixedMeanShiftsACorrelatedOneAlongTheRegressionLine) {
  const mk::Sequences data(Values{0, 1, 1, 1, 2, 4, 5, 6}, {}, 2);
  const mk::HMM model = one_normal_of(2).with_constraints({.fixed = {{"means[0, 0]", {1}}}});
  // The columns' means are 2 and 3, and the second's slope on the first is 15 / 14.
  EXPECT_THAT(parameter(model.fit(data, {.max_iterations = 200, .tolerance = 0}).model, "means"),
              near({1, 3 - 15.0 / 14}, 1e-9));
}

TEST(Constraints, APatternedCovarianceHasItsKnownEstimate) {
  const mk::Sequences data(Values{0, 1, 3, 1, 1, -1, 2, 4, 0, 5, 6, 2, -3, 3, 1}, {}, 3);
  const Values free = parameter(step(one_normal_of(3), data), "covariances");
  const auto estimate = [&](mk::Constraints constraints) {
    return parameter(step(one_normal_of(3).with_constraints(std::move(constraints)), data),
                     "covariances");
  };
  // Independent blocks keep their own estimates, and compound symmetry takes averages.
  EXPECT_THAT(estimate({.fixed = {{"covariances[0, 0, 2]"}, {"covariances[0, 2, 1]"}}}),
              near({free[0], free[1], 0, free[3], free[4], 0, 0, 0, free[8]}, 1e-9));
  const double on = (free[0] + free[4] + free[8]) / 3;
  const double off = (free[1] + free[2] + free[5]) / 3;
  EXPECT_THAT(
      estimate(
          {.tied = {{"covariances[0, 0, 0]", "covariances[0, 1, 1]", "covariances[0, 2, 2]"},
                    {"covariances[0, 0, 1]", "covariances[0, 0, 2]", "covariances[0, 1, 2]"}}}),
      near({on, off, off, off, on, off, off, off, on}, 1e-9));
}

TEST(Constraints, TyingWholeCovariancesEqualsTheTiedForm) {
  Maker maker(1);
  const mk::HMM tied =
      maker.model(3, Structure::dense, {mk::Family::gaussian, mk::Covariance::tied, 3}, 1);
  const auto& normals = dynamic_cast<const mk::Gaussian&>(tied.emission());
  const mk::HMM full = mk::HMM(tied.start(), tied.transitions(),
                               mk::Gaussian(normals.means(), {}, normals.covariances()))
                           .with_constraints({.tied = {{"covariances"}}});
  const mk::Sequences data = maker.data(tied, {300}, 0.1);
  EXPECT_EQ(full.parameter_count(), tied.parameter_count());
  EXPECT_NEAR(step(full, data).log_likelihood(data), step(tied, data).log_likelihood(data), 1e-9);
}

TEST(Constraints, TheRestOfARowSharesWhatAFixedEntryLeaves) {
  const mk::HMM model = three_rates().with_constraints(
      {.fixed = {{"transitions[0, 0]", {0.2}}, {"transitions[2, 2]", {1}}},
       .tied = {{"transitions[1, 0]", "transitions[1, 2]"}}});
  EXPECT_THAT(moves_from(model, {50, 1, 3, 1, 6, 3, 0, 0, 5}),
              near({0.2, 0.2, 0.6, 0.2, 0.6, 0.2, 0, 0, 1}));
  EXPECT_EQ(model.parameter_count(), 3 + 2 + 2);
}

TEST(Constraints, ProbabilitiesTieAcrossRows) {
  const mk::HMM model = three_rates().with_constraints(
      {.tied = {{"transitions[0, 0]", "transitions[1, 1]", "transitions[2, 2]"}}});
  EXPECT_EQ(model.parameter_count(), 3 + 2 + 4);
  // 80 of the 100 moves stay, and each row divides the rest by its own counts.
  EXPECT_THAT(moves_from(model, {50, 1, 3, 6, 20, 2, 8, 0, 10}),
              near({0.8, 0.05, 0.15, 0.15, 0.8, 0.05, 0.2, 0, 0.8}, 1e-9));
  // A row that is never seen to move keeps the proportions that it had.
  EXPECT_THAT(moves_from(model, {70, 5, 15, 0, 10, 0, 0, 0, 0}),
              near({0.8, 0.05, 0.15, 0.08, 0.8, 0.12, 0.2 / 3, 0.4 / 3, 0.8}, 1e-6));
  const mk::HMM equal_rows = three_rates().with_constraints({.tied = {{"transitions"}}});
  EXPECT_EQ(equal_rows.parameter_count(), 3 + 2 + 2);
  EXPECT_THAT(moves_from(equal_rows, {5, 1, 0, 3, 1, 2, 2, 2, 4}),
              near({0.5, 0.2, 0.3, 0.5, 0.2, 0.3, 0.5, 0.2, 0.3}, 1e-9));
}

TEST(Constraints, AStationaryStartBearsOnTiedTransitions) {
  // With both states as likely to stay, the start is uniform whatever that probability is.
  const mk::HMM model =
      two_normals()
          .with_start(mk::StartRule::stationary)
          .with_constraints({.tied = {{"transitions[0, 0]", "transitions[1, 1]"}}});
  const mk::HMM fitted = model.fit(five_rows(), {.max_iterations = 20, .tolerance = 0}).model;
  EXPECT_THAT(flat(fitted.transitions().probabilities()), near({0.75, 0.25, 0.25, 0.75}, 1e-6));
}

TEST(Constraints, FollowTheStatesWhenTheyAreRenumbered) {
  const mk::HMM model = three_rates()
                            .with_constraints({.fixed = {{"rates[0]"}, {"transitions[1]"}}})
                            .with_priors({.conjugate = {{"rates", {2, 4, 8}, 3}}});
  const std::vector<std::size_t> order = {2, 0, 1};
  const mk::Sequences data(Values{0, 2, 7, 4, 11, 9, 1});
  EXPECT_THAT(step(model.permuted(order), data).parameter_values(),
              near(step(model, data).permuted(order).parameter_values()));
  EXPECT_TRUE(model.rules_tell_states_apart());
  EXPECT_FALSE(three_rates()
                   .with_constraints({.tied = {{"rates"}}})
                   .with_priors({.sticky = 2})
                   .rules_tell_states_apart());
}

TEST(Constraints, ThatCannotHoldAreRefusedWithTheReason) {
  const auto refused = [](const mk::HMM& model, const mk::Constraints& constraints,
                          const char* reason) {
    EXPECT_THAT([&] { model.with_constraints(constraints); },
                ThrowsMessage<mk::InputError>(HasSubstr(reason)));
  };
  const mk::HMM model = two_normals();
  refused(model, {.fixed = {{"mean[0]"}}}, "it has means, variances, transitions, start");
  refused(model, {.fixed = {{"means[2]"}}}, "there is no means[2]");
  refused(model, {.fixed = {{"means[0, 0]"}}}, "means has the shape 2");
  for (const char* name : {"means[", "means[]", "means[-1]", "means[0", "means[0,]", "means[0]x"}) {
    refused(model, {.fixed = {{name}}}, "cannot read the parameter");
  }
  refused(model, {.fixed = {{"means", {1, 2, 3}}}}, "has the shape 3");
  refused(model, {.fixed = {{"means[0]", {NAN}}}}, "must be finite");
  refused(model, {.fixed = {{"variances[1]", {0}}}}, "must be positive");
  refused(model, {.fixed = {{"transitions[0]", {0.7, 0.7}}}}, "transitions[0] sum to 1.4");
  refused(model, {.fixed = {{"means"}}, .tied = {{"means"}}}, "must equal means[0]");
  refused(model, {.tied = {{"means[0]", "variances[0]"}}}, "parts of one array");
  refused(model, {.tied = {{"means[0]"}}}, "tied to nothing");
  refused(model,
          {.fixed = {{"transitions[0, 1]", {0.1}}, {"transitions[1, 0]", {0.2}}},
           .tied = {{"transitions[0, 0]", "transitions[1, 1]"}}},
          "cannot hold");
  refused(model.with_start(mk::StartRule::stationary), {.fixed = {{"start[0]"}}},
          "only if the start is estimated");
  const mk::HMM one_way({1, 0}, {{0.9, 0.1}, {0, 1}}, model.shared_emission());
  refused(one_way, {.fixed = {{"transitions[1, 0]", {0.5}}}}, "zeros stay zero");
  refused(one_way, {.tied = {{"transitions[0, 1]", "transitions[1, 0]"}}}, "the model forbids");
  refused(one_normal_of(2), {.fixed = {{"covariances", {{1, 2}, {2, 1}}}}},
          "not positive definite");
}

TEST(Priors, AddCountsToProbabilities) {
  const mk::HMM model =
      three_rates().with_priors({.dirichlet = {{"transitions", {2}}}, .sticky = 4});
  EXPECT_THAT(moves_from(model, {1, 2, 0, 0, 0, 3, 3, 0, 0}),
              near({0.6, 0.3, 0.1, 0.1, 0.5, 0.4, 0.4, 0.1, 0.5}));
  EXPECT_NEAR(model.log_prior(),
              5 * std::log(0.6 * 0.5 * 0.7) + std::log(0.3 * 0.1 * 0.2 * 0.3 * 0.1 * 0.2), 1e-12);
}

TEST(Priors, CountAsRowsOfData) {
  const mk::HMM rates =
      step(three_rates().with_priors({.conjugate = {{"rates", {4}, 2}}}), five_rows());
  EXPECT_THAT(parameter(rates, "rates"), near({14.0 / 5, 8, 4}));
  const mk::HMM normals =
      step(two_normals().with_priors({.conjugate = {{"means[0]", {6}, 1}, {"variances", {3}, 2}}}),
           five_rows());
  EXPECT_THAT(parameter(normals, "means"), near({3, 12}));
  EXPECT_THAT(parameter(normals, "variances"), near({(5 + 9 + 6.0) / 5, (8 + 6.0) / 4}));
}

TEST(Priors, KeepAVarianceFromCollapsing) {
  const Values same(20, 5);
  const mk::HMM model = mk::HMM({1}, {{1}}, mk::Gaussian({0}, {1}))
                            .with_priors({.conjugate = {{"variances", {2}, 5}}});
  EXPECT_THAT(parameter(step(model, same), "variances"), near({0.4}));
}

TEST(Priors, ThatMakeNoSenseAreRefusedWithTheReason) {
  const auto refused = [](const mk::HMM& model, const mk::Priors& priors, const char* reason) {
    EXPECT_THAT([&] { model.with_priors(priors); },
                ThrowsMessage<mk::InputError>(HasSubstr(reason)));
  };
  refused(two_normals(), {.dirichlet = {{"transitions", {0.5}}}}, "at least 1");
  refused(two_normals(), {.dirichlet = {{"means", {2}}}}, "sum to one");
  refused(two_normals(), {.sticky = -1}, "zero or more");
  refused(two_normals(), {.conjugate = {{"transitions", {0.5}}}}, "give it a Dirichlet");
  refused(two_normals(), {.conjugate = {{"variances", {-1}}}}, "must be positive");
  refused(two_normals(), {.conjugate = {{"means", {0}}, {"means[1]", {0}}}}, "two priors");
  refused(one_normal_of(2), {.conjugate = {{"means[0, 1]", {0}}}}, "same prior weight");
  refused(one_normal_of(2), {.conjugate = {{"covariances", {{1, 2}, {2, 1}}}}},
          "positive definite");
}

}  // namespace
