// The GPU against the CPU, at sizes that the exactness tests' references cannot reach. Those tests
// run on the GPU too.

#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "engines.hpp"

namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!mk::available(mk::Device::cuda)) GTEST_SKIP() << "this needs a CUDA build and a GPU";
  }
};

void expect_as_on_cpu(const mk::HMM& model, const mk::Sequences& data, const mk::Control& control) {
  EXPECT_TRUE(close(model.log_likelihoods(data), model.log_likelihoods(data, control)));
  EXPECT_TRUE(close(model.filter(data), model.filter(data, control)));
  EXPECT_TRUE(close(model.smooth(data), model.smooth(data, control)));
  const mk::Path path = model.viterbi(data, control);
  EXPECT_TRUE(close(model.viterbi(data).log_probabilities, path.log_probabilities));
  EXPECT_NEAR(model.log_probability(data, path.states) / path.log_probability, 1, 1e-13);
  const mk::Statistics expected = model.expect(data);
  const mk::Statistics actual = model.expect(data, control);
  EXPECT_NEAR(actual.log_likelihood / expected.log_likelihood, 1, 1e-12);
  EXPECT_TRUE(close(expected.start, actual.start));
  EXPECT_TRUE(close(expected.end, actual.end));
  EXPECT_TRUE(close(expected.transitions, actual.transitions));
  EXPECT_TRUE(close(model.maximize(expected).parameter_values(),
                    model.maximize(actual).parameter_values(), 1e-8));
}

std::vector<std::size_t> ragged_and_long(Maker& maker, std::size_t longest) {
  std::vector<std::size_t> lengths(maker.between(1, 150));
  for (std::size_t& length : lengths) length = maker.between(1, 120);
  lengths[maker.between(0, lengths.size() - 1)] = longest;
  return lengths;
}

TEST_F(Gpu, EveryFamilyAndSizeAgreesWithTheCpu) {
  std::vector<Kind> kinds = all_kinds();
  kinds.push_back({mk::Family::gaussian, mk::Covariance::diagonal, 4});
  kinds.push_back({mk::Family::gaussian, mk::Covariance::full, 19});
  std::size_t seed = 0;
  for (const Kind& kind : kinds) {
    for (const std::size_t states : {1, 3, 8, 11, 32, 33, 75}) {
      SCOPED_TRACE(name_of(kind) + ", states " + std::to_string(states) + ", seed " +
                   std::to_string(++seed));
      Maker maker(seed);
      const mk::HMM model = maker.model(
          states, seed % 3 == 0 ? Structure(seed / 3 % structure_count) : Structure::dense, kind,
          3.0 / static_cast<double>(states));
      if (!runs_on_gpu(model)) continue;
      const mk::Sequences data =
          maker.data(model, ragged_and_long(maker, 2500), seed % 2 == 0 ? 0.1 : 0);
      expect_as_on_cpu(model, data, seed % 5 == 0 ? in_pieces(model, data.rows()) : on_gpu);
      ASSERT_FALSE(HasFailure());
    }
  }
}

// Small enough to run under compute-sanitizer.
TEST_F(Gpu, EveryKernelAgreesWithTheCpuOnALittleData) {
  using enum mk::Family;
  using enum mk::Covariance;
  const std::vector<Kind> kinds = {
      {categorical, {}, 3},           {categorical, {}, 9},    {poisson, {}, 2},
      {gaussian, diagonal, 1},        {gaussian, diagonal, 3}, {gaussian, full, 5},
      {gaussian_mixture, diagonal, 2}};
  std::size_t seed = 0;
  for (const std::size_t states : {2, 7, 13, 19, 35}) {
    for (std::size_t k = 0; k < kinds.size(); ++k) {
      SCOPED_TRACE(++seed);
      Maker maker(seed);
      const Structure structure =
          std::array{Structure::dense, Structure::tiny, Structure::banded}[k < 5 ? 0 : k - 4];
      mk::HMM model =
          maker.model(states, structure, kinds[k], structure == Structure::tiny ? 30 : 0.5);
      const std::size_t longest = states <= 32 || k == 1 ? 800 : 20;
      const mk::Sequences data =
          maker.hostile_data(model, {5, longest, 1, 9}, seed % 2 == 0 ? 0.1 : 0);
      if (k == 2) model = model.with_end(mk::Array<double>::filled({states}, 0.1));
      expect_as_on_cpu(model, data, k == 2 ? in_pieces(model, data.rows()) : on_gpu);
    }
  }
}

TEST_F(Gpu, LargeModelsKeepLabelsWeightsAndEnds) {
  for (const std::size_t states : {20, 40}) {
    for (const Structure structure : {Structure::dense, Structure::tiny, Structure::banded}) {
      Maker maker(states);
      const mk::HMM model = maker.model(states, structure, {mk::Family::categorical, {}, 9}, 2)
                                .with_end(mk::Array<double>::filled({states}, 0.01));
      const mk::Sequences data = maker.data(model.with_end({}), ragged_and_long(maker, 3000));
      const mk::Array<std::int32_t> path = model.viterbi(data).states;
      std::vector<std::int32_t> labels(path.begin(), path.end());
      for (std::int32_t& label : labels) label = maker.uniform() < 0.05 ? label : -1;
      std::vector<double> weights(data.size());
      for (double& weight : weights) weight = maker.uniform() < 0.2 ? 0 : maker.uniform(1, 1e6);
      for (const mk::Control& control : {on_gpu, in_pieces(model, data.rows())})
        expect_as_on_cpu(model, data.with_labels(labels).with_weights(weights), control);
    }
  }
}

TEST_F(Gpu, MoreStretchesThanThreadsGiveTheSameBitsInEveryRun) {
  for (const std::size_t states : {4, 40}) {
    Maker maker(states);
    const mk::HMM model =
        maker.model(states, Structure::dense, {mk::Family::categorical, {}, 6}, 2);
    const mk::Array<double> rows = model.sample(4000000 / states, 1).observations;
    std::vector<std::size_t> lengths(rows.size() / 8, 4);
    lengths.push_back(rows.size() - 4 * lengths.size());
    const mk::Sequences data(std::span<const double>(rows), lengths);
    expect_as_on_cpu(model, data, on_gpu);
    const auto step = [&] { return mk::to_json(model.maximize(model.expect(data, on_gpu))); };
    std::string from_another_thread;
    std::thread other([&] { from_another_thread = step(); });
    const std::string first = step();
    other.join();
    EXPECT_EQ(first, from_another_thread);
    EXPECT_EQ(model.smooth(data, on_gpu), model.smooth(data, on_gpu));
  }
}

TEST_F(Gpu, SymbolsAreReadInAnyStorage) {
  const mk::HMM model({0.5, 0.5}, {{0.9, 0.1}, {0.2, 0.8}},
                      mk::Categorical({{0.6, 0.3, 0.1}, {0.1, 0.2, 0.7}}, {"t", "a", "c"}));
  const std::vector<std::string_view> texts = {"acttacca", "c", "tttac"};
  expect_as_on_cpu(model, mk::Sequences::from_text(texts), on_gpu);
  EXPECT_THAT([&] { model.log_likelihood(mk::Sequences::from_text("acgt"), on_gpu); },
              ThrowsMessage<mk::InputError>(HasSubstr("unknown symbol \"g\"")));
}

TEST_F(Gpu, NumbersAreReadFromScatteredSequencesAndChecked) {
  const mk::HMM model({0.5, 0.5}, {{0.9, 0.1}, {0.2, 0.8}}, mk::Gaussian({0, 3}, {1, 1}));
  std::vector<double> values = {0, 1, 3, NAN, 2, 4, 0};
  const std::vector<std::span<const double>> pieces = {
      {&values[4], 3}, {values.data(), 2}, {&values[2], 2}};
  const mk::Sequences data = mk::Sequences::from_pieces(pieces);
  expect_as_on_cpu(model, data, on_gpu);
  expect_as_on_cpu(model, std::vector<std::int32_t>{1, 0, 4}, on_gpu);
  values[1] = HUGE_VAL;
  EXPECT_THAT([&] { model.log_likelihood(data, on_gpu); },
              ThrowsMessage<mk::InputError>(HasSubstr("sequence 1, step 1")));
}

TEST_F(Gpu, AnImpossibleSequenceIsNamedUnlessItHasNoWeight) {
  const mk::HMM model({1, 0}, {{0.9, 0.1}, {0, 1}}, mk::Categorical({{1, 0}, {0, 1}}));
  const mk::Sequences data(std::vector<double>{0, 0, 1, 0, 1, 0}, std::vector<std::size_t>{3, 3});
  EXPECT_THAT([&] { model.expect(data, on_gpu); },
              ThrowsMessage<mk::InputError>(HasSubstr("sequence 1 is impossible")));
  EXPECT_NEAR(model.expect(data.with_weights({1, 0}), on_gpu).log_likelihood, std::log(0.09),
              1e-14);
}

TEST_F(Gpu, TrainingFollowsTheCpu) {
  Maker maker(2);
  const mk::HMM source = maker.model(3, Structure::dense, {}, 4);
  const mk::Sequences data = maker.data(source, {150000, 40, 7});
  for (const mk::Method method : {mk::Method::baum_welch, mk::Method::viterbi}) {
    const auto history = [&](const mk::Control& control) {
      return source
          .fit(data, {.method = method, .max_iterations = 5, .tolerance = 0, .control = control})
          .history;
    };
    EXPECT_TRUE(close(history({}), history(on_gpu), 1e-12));
    EXPECT_TRUE(close(history({}), history(in_pieces(source, data.rows() / 8)), 1e-12));
  }
  EXPECT_NEAR(mk::fit_hmm(data, {.states = 3, .control = on_gpu}).log_likelihood,
              mk::fit_hmm(data, {.states = 3}).log_likelihood, 1e-3);
}

TEST_F(Gpu, APollCanStopAKernel) {
  const mk::HMM model({1, 0}, {{0, 1}, {1, 0}}, mk::Gaussian({0, 0}, {1, 1}));
  const std::vector<double> data(20000000);
  mk::Control control = on_gpu;
  int polls = 0;
  control.poll = [&](double /*fraction*/) {
    if (++polls == 5) throw std::logic_error("enough");
  };
  EXPECT_THROW(model.log_likelihood(data, control), std::logic_error);
  expect_as_on_cpu(model, std::vector<double>{1, 2, 3}, on_gpu);
}

TEST_F(Gpu, TooLittleMemoryIsRefused) {
  const mk::HMM model({1}, {{1}}, mk::Poisson({2}));
  EXPECT_THAT(
      [&] {
        model.smooth(std::vector<double>{1}, {.device = mk::Device::cuda, .device_memory = 8});
      },
      ThrowsMessage<mk::InputError>(HasSubstr("device_memory is too little")));
}

TEST(Device, WhatTheGpuLacksIsRefusedAndNotRunElsewhere) {
  const mk::HMM model({0.5, 0.5}, {{0.9, 0.1}, {0.2, 0.8}}, mk::Gaussian({0, 3}, {1, 1}));
  const std::vector<double> data = {0, 1, 3, 2, 0, 1};
  EXPECT_THAT([&] { model.log_forward(data, on_gpu); },
              ThrowsMessage<mk::InputError>(HasSubstr("only on the device \"cpu\"")));
  const mk::HMM stepwise({0.5, 0.5},
                         mk::Transitions::per_step(mk::Array<double>::filled({6, 2, 2}, 0.5)),
                         model.shared_emission());
  EXPECT_THAT([&] { stepwise.log_likelihood(data, on_gpu); },
              ThrowsMessage<mk::InputError>(HasSubstr("vary from step to step")));
  if (mk::available(mk::Device::cuda)) return;
  const auto unavailable = ThrowsMessage<mk::InputError>(HasSubstr("\"cuda\" is not available"));
  EXPECT_THAT([&] { model.log_likelihood(data, on_gpu); }, unavailable);
  EXPECT_THAT([&] { model.fit(data, {.control = on_gpu}); }, unavailable);
  EXPECT_THAT([&] { mk::fit_hmm(data, {.states = 2, .control = on_gpu}); }, unavailable);
}

}  // namespace
