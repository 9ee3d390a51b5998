// The engine's contracts other than exactness: errors, stopping and the choice of kernels.

#include <gmock/gmock.h>

#include <cmath>
#include <set>
#include <thread>

#include "kernels/lines.hpp"
#include "random_models.hpp"

namespace {

using Values = std::vector<double>;

template <class Call>
void expect_refusal(const Call& call, const std::string& cause) {
  EXPECT_THAT(call, testing::ThrowsMessage<mk::InputError>(testing::HasSubstr(cause)));
}

mk::HMM two_states(const auto& emission) {
  return {{0.5, 0.5}, {{0.9, 0.1}, {0.2, 0.8}}, emission};
}

TEST(Engine, EachTargetRunsKernelsOfItsOwnWidth) {
  std::size_t targets = 0;
  std::set<const void*> tables;
  on_every_target([&] {
    ++targets;
    tables.insert(&mk::kernels::lines());
  });
  EXPECT_EQ(tables.size(), targets);
}

TEST(Engine, InvalidParametersAreNamed) {
  const mk::Gaussian normal({0, 3}, {1, 1});
  expect_refusal(
      [&] {
        mk::HMM({0.5, 0.5}, {{1.2, -0.2}, {0.2, 0.8}}, normal);
      },
      "transitions[0, 1] is -0.2");
  expect_refusal(
      [&] {
        mk::HMM({0.5, 0.5}, {{0.9, 0.1}, {0.25, 0.5}}, normal);
      },
      "row 1 of transitions sums to 0.75");
  expect_refusal([&] { mk::HMM({0.5, NAN}, {{0.9, 0.1}, {0.2, 0.8}}, normal); }, "start[1] is nan");
  expect_refusal([&] { mk::HMM({1}, {{1}}, normal); }, "the emission has 2 states");
  expect_refusal([] { mk::Gaussian({0, 3}, {1, 0}); }, "variances[1] is 0");
  expect_refusal(
      [] {
        mk::Gaussian({{0, 3}}, {}, {{{1, 2}, {2, 1}}});
      },
      "state 0 is not positive definite");
  expect_refusal([] { mk::Gaussian({{0, 3}}, {}, {{{1, 0.5}, {0.1, 1}}}); }, "symmetric");
  expect_refusal([] { mk::Poisson({1, -2}); }, "rates[1] is -2");
  expect_refusal([] { mk::Categorical({{0.5, 0.5}}, {7, "7"}); }, "\"7\" is listed twice");
  expect_refusal([] { mk::Transitions::from_edges(2, {{0, 0, 1}, {1, 2, 1}}); }, "from 1 to 2");
}

TEST(Engine, BadDataAreLocated) {
  const mk::HMM normal = two_states(mk::Gaussian({0, 3}, {1, 1}));
  const mk::HMM symbols = two_states(mk::Categorical({{0.5, 0.5}, {0.1, 0.9}}));
  expect_refusal([&] { normal.log_likelihood(Values{}); }, "empty");
  expect_refusal(
      [&] {
        normal.log_likelihood({Values{0, 0, 3, 3}, {}, 4});
      },
      "4 columns, but the model has 1");
  expect_refusal(
      [&] {
        normal.log_likelihood({Values{0, 0, 3}, {2, 2}});
      },
      "the lengths add up to 4");
  expect_refusal([&] { normal.log_likelihood(mk::Sequences::from_text("ab")); },
                 "\"a\" is not a number");
  expect_refusal([&] { symbols.viterbi(Values{0, -1}); }, "step 1: unknown symbol \"-1\"");
  expect_refusal([&] { symbols.smooth(mk::Sequences::from_text("01x")); },
                 "step 2: unknown symbol \"x\"");
  expect_refusal(
      [&] {
        two_states(mk::Poisson({1, 2})).expect(Values{1, 2.5});
      },
      "2.5 is not a whole number");
  expect_refusal(
      [&] {
        normal.log_probability(Values{0, 1}, std::vector{0, 2});
      },
      "there is no state 2");
}

TEST(Engine, TheFirstBadValueIsReportedWhicheverThreadMeetsOne) {
  Values values(400000, 1.0);
  values[150007] = values[399000] = HUGE_VAL;
  const mk::HMM model = two_states(mk::Gaussian({0, 3}, {1, 1}));
  expect_refusal([&] { model.expect({values, {100000, 300000}}); }, "sequence 1, step 50007: inf");
}

TEST(Engine, AnImpossibleSequenceIsNamedWithItsFirstImpossibleStep) {
  const mk::HMM model({1, 0}, {{0.9, 0.1}, {0, 1}}, mk::Categorical({{1, 0}, {0, 1}}));
  for (const std::size_t ones : {1, 50000}) {
    Values values = {0, 0, 1, 0};
    values.insert(values.end(), ones, 1);
    values.insert(values.end(), ones, 0);
    const mk::Sequences data(values, {3, 1 + 2 * ones});
    EXPECT_THAT(model.log_likelihoods(data),
                testing::ElementsAre(testing::DoubleEq(std::log(0.09)), -HUGE_VAL));
    const std::string place = "sequence 1, step " + std::to_string(ones + 1) + ":";
    expect_refusal([&] { model.viterbi(data); }, place);
    expect_refusal([&] { model.filter(data); }, place);
    expect_refusal([&] { model.expect(data); }, place);
  }
}

TEST(Engine, EveryStorageTypeGivesTheSameResults) {
  Maker maker(2);
  const mk::HMM model = maker.model(5, Structure::dense, {mk::Family::categorical, {}, 11}, 1);
  const std::vector<std::size_t> lengths = {9000, 1, 77, 300, 301, 302, 299};
  const mk::Sequences data = maker.data(model, lengths);
  const auto stored_as = [&]<class T>(T) {
    std::vector<T> values;
    for (std::size_t row = 0; row < data.rows(); ++row)
      values.push_back(static_cast<T>(data.at(row)));
    return mk::Sequences(std::move(values), lengths);
  };
  const std::string text = mk::to_json(model);
  on_every_target([&] {
    const mk::HMM fresh = mk::from_json(text);
    for (const mk::Sequences& same : {stored_as(std::int64_t{}), stored_as(std::int32_t{}),
                                      stored_as(std::uint8_t{}), data.as_symbols()}) {
      EXPECT_EQ(fresh.smooth(same), fresh.smooth(data));
    }
  });
}

TEST(Engine, PollRunsOnTheCallingThreadAndCanStopThePass) {
  struct Stop {};
  Maker maker(1);
  const mk::HMM model = maker.model(400, Structure::dense, {}, 1);
  const Values values(std::size_t{1} << 23U);
  const auto caller = std::this_thread::get_id();
  const mk::Control control = {.poll = [&](double fraction) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_LT(fraction, 1);
    throw Stop();
  }};
  EXPECT_THROW(model.expect(values, control), Stop);
}

TEST(Engine, CallsLeaveSubnormalArithmeticAsItWas) {
  two_states(mk::Gaussian({0, 3}, {1, 1})).smooth(Values{0, 1, 2});
  const volatile double tiny = 1e-300;
  EXPECT_GT(tiny * 1e-10, 0);
}

TEST(Engine, SizesThatOverflowAreOutOfMemory) {
  EXPECT_THROW(mk::Array<double>::uninitialized({std::size_t{1} << 40U, std::size_t{1} << 40U}),
               std::bad_alloc);
}

}  // namespace
