// Transitions that differ from step to step, against path enumeration and plain recursions on logs.

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "hmm/replicas.hpp"
#include "random_models.hpp"

namespace {

using Real = long double;
using Row = std::vector<Real>;
using Matrix = std::vector<Row>;

constexpr Real never = -HUGE_VALL;

Real log_sum(const Row& logs) {
  const Real top = std::ranges::max(logs);
  if (top == never) return top;
  Real sum = 0;
  for (const Real value : logs) sum += std::exp(value - top);
  return top + std::log(sum);
}

/// What is drawn for one case. Models are built from it anew for each SIMD target.
struct Recipe {
  mk::Array<double> start, means, logits, mask, matrices, end;

  mk::HMM model() const {
    const auto transitions =
        logits.empty() ? mk::Transitions::per_step(matrices) : mk::Transitions::logit(logits, mask);
    return mk::HMM(start, transitions,
                   mk::Gaussian(means, mk::Array<double>::filled(means.shape(), 1)))
        .with_end(end);
  }
};

/// One sequence's factors as logs, straight from the definitions.
struct Factors {
  Factors(const Recipe& recipe, const mk::Sequences& data, std::size_t sequence)
      : states(recipe.start.size()), length(data.length(sequence)) {
    for (std::size_t step = 0, row = data.offset(sequence); step < length; ++step, ++row) {
      Row& own = emitted.emplace_back();
      Matrix& into = moves.emplace_back();
      for (std::size_t state = 0; state < states; ++state) {
        const Real gap = Real{data.at(row)} - recipe.means[state];
        Real log = std::isnan(gap) ? 0 : -(gap * gap + std::log(2 * std::numbers::pi_v<Real>)) / 2;
        if (step == 0) log += std::log(Real{recipe.start[state]});
        if (!recipe.end.empty())
          log +=
              std::log(step + 1 == length ? Real{recipe.end[state]} : 1 - Real{recipe.end[state]});
        own.push_back(log);
        if (step > 0) into.push_back(moves_from(recipe, state, step, data.covariates().row(row)));
      }
    }
  }

  Row moves_from(const Recipe& recipe, std::size_t from, std::size_t step,
                 std::span<const double> x) const {
    Row logs;
    for (std::size_t cell = from * states; cell < (from + 1) * states; ++cell) {
      if (recipe.logits.empty()) {
        logs.push_back(std::log(Real{recipe.matrices.row(step)[cell]}));
        continue;
      }
      const double* terms = &recipe.logits[cell * (1 + x.size())];
      logs.push_back(recipe.mask[cell] == 0 ? never : terms[0]);
      for (std::size_t k = 0; k < x.size(); ++k) logs.back() += Real{terms[1 + k]} * x[k];
    }
    const Real total = log_sum(logs);
    for (Real& log : logs) log -= total;
    return logs;
  }

  Real joint(const std::int32_t* path) const {
    Real log = emitted[0][path[0]];
    for (std::size_t t = 1; t < length; ++t)
      log += moves[t][path[t - 1]][path[t]] + emitted[t][path[t]];
    return log;
  }

  std::size_t states, length;
  Matrix emitted;
  /// Into each step.
  std::vector<Matrix> moves;
};

struct Answers {
  Real log_likelihood = 0;
  Real best = never;
  Matrix smoothed, counts, forward = {};
};

Answers enumerate(const Factors& factors) {
  const std::size_t states = factors.states;
  std::vector<std::vector<std::int32_t>> paths = {{}};
  for (std::size_t t = 0; t < factors.length; ++t) {
    std::vector<std::vector<std::int32_t>> longer;
    for (std::size_t k = 0; k < paths.size() * states; ++k)
      longer.emplace_back(paths[k / states]).push_back(static_cast<std::int32_t>(k % states));
    paths = std::move(longer);
  }
  Row logs;
  for (const auto& path : paths) logs.push_back(factors.joint(path.data()));
  Answers answers = {log_sum(logs), std::ranges::max(logs), Matrix(factors.length, Row(states)),
                     Matrix(states, Row(states))};
  for (std::size_t k = 0; k < paths.size(); ++k) {
    const Real share = std::exp(logs[k] - answers.log_likelihood);
    for (std::size_t t = 0; t < factors.length; ++t) {
      answers.smoothed[t][paths[k][t]] += share;
      if (t > 0) answers.counts[paths[k][t - 1]][paths[k][t]] += share;
    }
  }
  return answers;
}

Answers recurse(const Factors& factors) {
  const std::size_t states = factors.states;
  Matrix forward = factors.emitted;
  Matrix best = factors.emitted;
  Matrix backward(factors.length, Row(states));
  Row terms(states);
  const auto over = [&](const auto& term) -> const Row& {
    for (std::size_t k = 0; k < states; ++k) terms[k] = term(k);
    return terms;
  };
  for (std::size_t t = 1, u = factors.length - 1; t < factors.length; ++t, --u) {
    for (std::size_t j = 0; j < states; ++j) {
      forward[t][j] +=
          log_sum(over([&](auto i) { return forward[t - 1][i] + factors.moves[t][i][j]; }));
      best[t][j] +=
          std::ranges::max(over([&](auto i) { return best[t - 1][i] + factors.moves[t][i][j]; }));
      backward[u - 1][j] = log_sum(over(
          [&](auto k) { return factors.moves[u][j][k] + factors.emitted[u][k] + backward[u][k]; }));
    }
  }
  const Real total = log_sum(forward.back());
  Answers answers = {total, std::ranges::max(best.back()), forward, Matrix(states, Row(states)),
                     forward};
  for (std::size_t t = 0; t < factors.length; ++t) {
    for (std::size_t j = 0; j < states; ++j) {
      answers.smoothed[t][j] = std::exp(forward[t][j] + backward[t][j] - total);
      for (std::size_t i = 0; i < states && t > 0; ++i) {
        answers.counts[i][j] += std::exp(forward[t - 1][i] + factors.moves[t][i][j] +
                                         factors.emitted[t][j] + backward[t][j] - total);
      }
    }
  }
  return answers;
}

/// Logs in doubles carry rounding errors in proportion to `size`, which no recursion can undo.
bool near(Real expected, double actual, Real size) {
  return expected == actual ||
         std::abs(expected - actual) <=
             1e-10 * std::max<Real>(1, std::abs(expected)) + 4e-16 * std::abs(size);
}

void check_rows(const mk::HMM& model, const mk::Sequences& data, std::span<const Answers> all) {
  const mk::Array<double> smoothed = model.smooth(data);
  const mk::Array<double> filtered = model.filter(data);
  const mk::Array<double> forward = model.log_forward(data);
  const mk::Array<double> backward = model.log_backward(data);
  for (std::size_t row = 0; row < data.rows(); ++row) {
    const Answers& answers = all[data.sequence_of(row)];
    const std::size_t t = row - data.offset(data.sequence_of(row));
    const Real total = answers.log_likelihood;
    for (std::size_t state = 0; state < model.states(); ++state) {
      ASSERT_PRED3(near, answers.smoothed[t][state], smoothed(row, state), total) << row;
      const Real both = Real{forward(row, state)} + backward(row, state) - total;
      ASSERT_PRED3(near, answers.smoothed[t][state], std::exp(both), 4 * total) << row;
      if (answers.forward.empty() || !model.end().empty()) continue;
      ASSERT_PRED3(near, std::exp(answers.forward[t][state] - log_sum(answers.forward[t])),
                   filtered(row, state), total)
          << row;
    }
  }
}

void check(const Recipe& recipe, const mk::Sequences& data, Answers (*solve)(const Factors&)) {
  std::vector<Factors> factors;
  std::vector<Answers> all;
  Real total = 0;
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence)
    total += all.emplace_back(solve(factors.emplace_back(recipe, data, sequence))).log_likelihood;
  on_every_target([&] {
    const mk::HMM model = recipe.model();
    const std::vector<double> scores = model.log_likelihoods(data);
    for (std::size_t k = 0; k < all.size(); ++k)
      ASSERT_PRED3(near, all[k].log_likelihood, scores[k], 0);
    check_rows(model, data, all);
    const mk::Path path = model.viterbi(data);
    for (std::size_t k = 0; k < all.size(); ++k) {
      ASSERT_PRED3(near, all[k].best, path.log_probabilities[k], 0);
      ASSERT_PRED3(near, all[k].best, factors[k].joint(&path.states[data.offset(k)]), 0);
    }
    const auto counts = model.transitions().spread(model.expect(data).transitions);
    for (std::size_t cell = 0; cell < counts.size(); ++cell) {
      Real expected = 0;
      for (const Answers& answers : all)
        expected += answers.counts[cell / model.states()][cell % model.states()];
      ASSERT_PRED3(near, expected, counts[cell], total) << cell;
    }
  });
}

class Varying : public testing::Test {
 protected:
  mk::Array<double> drawn(mk::Shape shape, double size) {
    auto values = mk::Array<double>::uninitialized(std::move(shape));
    for (double& value : values) value = maker.uniform(-size, size);
    return values;
  }

  /// Logits of about `size`. A hostile model has forbidden moves, and states far apart.
  Recipe logit_recipe(std::size_t states, std::size_t covariates, double size, bool hostile) {
    Recipe recipe = {mk::Array<double>::filled({states}, 1 / static_cast<double>(states)),
                     drawn({states}, hostile ? 60 : 3),
                     drawn({states, states, 1 + covariates}, size),
                     mk::Array<double>::filled({states, states}, 1),
                     {},
                     {}};
    for (std::size_t from = 0; from < states && hostile; ++from) {
      const std::size_t kept = maker.between(0, states - 1);
      for (std::size_t to = 0; to < states; ++to)
        recipe.mask(from, to) = to == kept || maker.uniform() < 0.5 ? 1 : 0;
    }
    return recipe;
  }

  Recipe per_step_recipe(std::size_t states, std::size_t steps, bool hostile) {
    Recipe recipe = logit_recipe(states, 1, 1, hostile);
    recipe.logits = {};
    recipe.matrices = mk::Array<double>::uninitialized({steps, states, states});
    for (std::size_t step = 0; step < steps; ++step) {
      const auto structure =
          static_cast<Structure>(hostile ? maker.between(0, structure_count - 1) : 0);
      std::ranges::copy(maker.transitions(states, structure), recipe.matrices.row(step).begin());
    }
    return recipe;
  }

  /// Rows near states chosen without regard to the chain. Unused covariates are missing.
  mk::Sequences data_for(const Recipe& recipe, const std::vector<std::size_t>& lengths) {
    const std::size_t rows = std::reduce(lengths.begin(), lengths.end());
    mk::Array<double> values = drawn({rows}, 2);
    for (double& value : values)
      value +=
          maker.uniform() < 0.1 ? NAN : recipe.means[maker.between(0, recipe.means.size() - 1)];
    mk::Sequences data(std::move(values), lengths);
    if (recipe.logits.empty()) return data;
    const std::size_t columns = recipe.logits.shape()[2] - 1;
    mk::Array<double> covariates = drawn({rows, columns}, 1);
    for (std::size_t k = 0; k < data.size(); ++k) covariates(data.offset(k), 0) = NAN;
    return data.with_covariates({std::move(covariates), columns});
  }

  Maker maker{5};
};

TEST_F(Varying, EqualsEnumerationOnOrdinaryAndHostileModels) {
  for (std::size_t trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t states = 1 + trial % 4;
    const bool hostile = trial % 5 > 1;
    Recipe recipe = trial % 3 == 0
                        ? per_step_recipe(states, 6, hostile)
                        : logit_recipe(states, 1 + trial % 7 / 3, hostile ? 1500 : 2, hostile);
    if (trial % 7 == 0) recipe.end = mk::Array<double>::filled({states}, 0.3), recipe.end[0] = 0.01;
    const auto lengths = trial % 2 == 0 ? std::vector<std::size_t>{5, 1, 2, 4, 4, 3, 4, 4, 4, 2}
                                        : std::vector<std::size_t>{5};
    check(recipe, data_for(recipe, lengths), enumerate);
    if (HasFatalFailure()) return;
  }
}

TEST_F(Varying, EqualsPlainRecursionsOnLongAndRaggedSequences) {
  const std::vector<std::vector<std::size_t>> shapes = {{9000},
                                                        {700, 1, 333, 650, 64, 257, 700, 512, 90}};
  for (std::size_t trial = 0; trial < 10; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t states = trial % 4 == 3 ? 11 : 2 + trial % 3;
    const bool hostile = trial >= 6;
    const Recipe recipe = trial % 5 == 4 ? per_step_recipe(states, 9000, hostile)
                                         : logit_recipe(states, 2, hostile ? 400 : 2, hostile);
    check(recipe, data_for(recipe, shapes[trial % 2]), recurse);
    if (HasFatalFailure()) return;
  }
}

TEST_F(Varying, IsExactForAChainThatNeverForgets) {
  Recipe recipe = logit_recipe(3, 1, 1, false);
  recipe.mask = {{1, 1, 0}, {0, 1, 1}, {0, 0, 1}};
  check(recipe, data_for(recipe, {30000}), recurse);
}

TEST_F(Varying, KeepsAMoveWhoseProbabilityUnderflows) {
  const mk::HMM model({1, 0}, mk::Transitions::logit({{{0, 0}, {0, -1000}}, {{0, 0}, {0, 0}}}),
                      mk::Categorical({{1, 0}, {0, 1}}));
  const mk::Sequences data =
      mk::Sequences(std::vector<double>{0, 1}).with_covariates({std::vector<double>{0, 5}, 1});
  EXPECT_DOUBLE_EQ(model.log_likelihood(data), -5000);
}

TEST_F(Varying, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Recipe recipe = logit_recipe(3, 2, 1, false);
  const mk::Sequences data = data_for(recipe, {40000, 300});
  const mk::HMM model = recipe.model();
  EXPECT_EQ(model.expect(data, {.threads = 1}).logits, model.expect(data, {.threads = 3}).logits);
}

TEST_F(Varying, GradientMatchesFiniteDifferences) {
  for (const bool hostile : {false, true}) {
    const Recipe recipe = logit_recipe(3, 2, 1, hostile);
    const mk::Sequences data =
        data_for(recipe, {60, 1, 30, 41, 50}).with_weights({1, 2, 0.5, 1, 3});
    const mk::HMM model = recipe.model().with_start(mk::StartRule::fixed);
    const std::vector<double> gradient = model.gradient(data);
    for (std::size_t k = 0; k < gradient.size(); ++k) {
      const auto score = [&](double change) {
        std::vector<double> values = model.parameter_values();
        values[k] += change;
        return model.with_parameter_values(values).log_likelihood(data);
      };
      EXPECT_NEAR(gradient[k], (score(1e-5) - score(-1e-5)) / 2e-5,
                  1e-4 + 1e-6 * std::abs(gradient[k]))
          << model.parameter_names()[k];
    }
  }
}

TEST_F(Varying, ReplicatesOfALaterPartTakeItsOwnMatrices) {
  auto matrices = mk::Array<double>::filled({6, 2, 2}, 0);
  for (std::size_t step = 0; step < 6; ++step)
    matrices.row(step)[step / 3] = matrices.row(step)[2 + step / 3] = 1;
  const mk::HMM model({0, 1}, mk::Transitions::per_step(matrices),
                      mk::Categorical({{1, 0}, {0, 1}}));
  const auto data = mk::Sequences(std::vector<double>{1, 1, 1}).with_inputs({.first_step = 3});
  for (const mk::HMM& own : {model, model.with_end({0, 0.5})}) {
    mk::Random random(1);
    EXPECT_EQ(mk::detail::Replicas(own, data).draw(random).data.at(2), 1);
  }
}

TEST_F(Varying, PermutingStatesKeepsTheLikelihood) {
  const std::vector<std::size_t> order = {2, 0, 3, 1};
  for (const Recipe& recipe : {logit_recipe(4, 2, 1, true), per_step_recipe(4, 50, true)}) {
    const mk::Sequences data = data_for(recipe, {50});
    const double score = recipe.model().log_likelihood(data);
    EXPECT_NEAR(recipe.model().permuted(order).log_likelihood(data), score, -1e-13 * score);
  }
}

TEST_F(Varying, FitFindsAtLeastTheLikelihoodOfTheTruth) {
  Recipe recipe = logit_recipe(3, 2, 1.5, false);
  recipe.means = {-2, 0, 2.5};
  const mk::HMM truth = recipe.model();
  const mk::Covariates covariates(drawn({2000, 2}, 2), 2);
  const auto data =
      mk::Sequences(truth.sample({covariates}, 2000, 1).observations).with_covariates(covariates);
  const auto fit = mk::fit_hmm(data, {.states = 3});
  EXPECT_TRUE(fit.converged);
  EXPECT_EQ(fit.parameter_count, 6 + 18 + 2);
  // Twice the gain is chi-squared on up to 26 degrees of freedom.
  EXPECT_NEAR(2 * (fit.log_likelihood - truth.log_likelihood(data)), 26, 24);
}

}  // namespace
