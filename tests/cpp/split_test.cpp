#include "hmm/split.hpp"

#include <gtest/gtest.h>

#include "markovkit/markovkit.hpp"

namespace markovkit {
namespace {

class SplittingAState : public testing::TestWithParam<HMMOptions> {};

TEST_P(SplittingAState, KeepsTheLikelihood) {
  const HMM truth({0.5, 0.5}, {{0.9, 0.1}, {0.2, 0.8}}, Gaussian({0, 3}, {1, 2}));
  const Sequences data(truth.sample(90, 1).observations, {40, 20, 30});
  const auto fit_of = [&](std::size_t states) {
    HMMOptions options = GetParam();
    options.states = states;
    options.restarts = 1;
    options.max_iterations = 3;
    return fit_hmm(data, options);
  };
  const Fit<HMM> smaller = fit_of(2);
  const bool in_order = std::get<TopologyKind>(GetParam().topology) == TopologyKind::left_to_right;
  for (const std::size_t states : {3, 5}) {
    for (std::size_t state = in_order ? 1 : 0; state < 2; ++state) {
      const HMM split = detail::with_state_split(smaller.model, state, fit_of(states).model);
      EXPECT_EQ(split.states(), states);
      EXPECT_NEAR(split.log_likelihood(data), smaller.log_likelihood, 1e-9);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Structures, SplittingAState,
    testing::Values(HMMOptions{}, HMMOptions{.start = StartRule::estimated},
                    HMMOptions{.end = true}, HMMOptions{.covariance = Covariance::tied},
                    HMMOptions{.emission = Family::gaussian_mixture},
                    HMMOptions{.topology = TopologyKind::left_to_right},
                    HMMOptions{.topology = TopologyKind::left_to_right, .end = true}));

}  // namespace
}  // namespace markovkit
