#include <gmock/gmock.h>

#include <cmath>

#include "markovkit/any_model.hpp"
#include "markovkit/emission/poisson.hpp"
#include "markovkit/fit_mixture.hpp"
#include "random_models.hpp"

namespace markovkit {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Mixture, AgreesWithTheHMMOnSequencesOfOneRow) {
  on_every_target([] {
    Maker maker(11);
    for (const Kind& kind : all_kinds()) {
      SCOPED_TRACE(name_of(kind));
      const HMM source = maker.model(maker.between(1, 5), Structure::dense, kind, 2);
      const Mixture model(source.start(), source.shared_emission());
      const Sequences data = maker.data(source, std::vector<std::size_t>(290, 1), 0.1);
      const double expected = source.log_likelihood(data);
      EXPECT_NEAR(model.log_likelihood(data), expected, 1e-11 * std::abs(expected));
      EXPECT_EQ(model.assign(data), source.viterbi(data).states);
      EXPECT_TRUE(close(source.smooth(data), model.responsibilities(data), 1e-11));
      EXPECT_TRUE(close(source.impute(data), model.impute(data)));
      const TrainOptions once = {.method = Method::baum_welch, .max_iterations = 1};
      EXPECT_NEAR(model.fit(data, once).log_likelihood, source.fit(data, once).log_likelihood,
                  1e-9 * std::abs(expected));
    }
  });
}

TEST(Mixture, TheSearchFindsRatesThatLieApart) {
  const Mixture truth({0.25, 0.75}, Poisson({2, 20}));
  const Draw draw = truth.sample(2000, 1);
  const Sequences data(draw.observations);
  const Selection<Mixture> selection =
      select_mixture(data, {.sizes = {1, 2}}, {.emission = Family::poisson, .restarts = 2});
  const Mixture& found = selection.best().model;
  EXPECT_GT(selection.best().log_likelihood, truth.log_likelihood(data));
  EXPECT_NEAR(found.weights()[0], 0.25, 0.03);
  EXPECT_NEAR(found.standard_errors(data)["weights[0]"].standard_error,
              std::sqrt(0.25 * 0.75 / 2000), 1e-3);
}

TEST(Mixture, AFileGivesItsOwnKindAndNoOther) {
  const std::string text = to_json(Mixture({0.25, 0.75}, Poisson({2, 20})));
  const AnyModel any = any_from_json(text, "m.json");
  EXPECT_EQ(any.kind(), "mixture");
  EXPECT_EQ(any.get_if<HMM>(), nullptr);
  EXPECT_EQ(to_json(any), text);
  EXPECT_EQ(from_json<Mixture>(text).weights()[1], 0.75);
  EXPECT_THAT([&] { from_json<HMM>(text, "m.json"); },
              ThrowsMessage<InputError>(HasSubstr("m.json: this is a mixture, not a hidden")));
}

}  // namespace
}  // namespace markovkit
