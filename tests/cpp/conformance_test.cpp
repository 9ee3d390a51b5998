// What every emission must do, under every structure of transitions. A new family joins through
// other_families.cpp.

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "emission/marginal.hpp"
#include "emission/registry.hpp"
#include "hmm/typical.hpp"
#include "other_families.hpp"
#include "random_models.hpp"
#include "reference_maximize.hpp"

namespace {

std::string array_of(const std::string& name) {
  return name.substr(0, name.rfind('['));
}

/// "transitions[1" for an entry of that row; empty unless the array's rows sum to one.
std::string distribution_of(const mk::HMM& model, const std::string& name) {
  const std::string array = array_of(name);
  bool sums = array == "start" || array == "transitions";
  for (const mk::ArraySpec& spec : model.emission().arrays()) {
    sums = sums || (spec.name == array && spec.domain == mk::Domain::distribution);
  }
  return sums ? name.substr(0, name.find_last_of(",[")) : "";
}

double value_of(const mk::HMM& model, const std::string& name) {
  const auto names = model.parameter_names();
  return model.parameter_values().at(std::ranges::find(names, name) - names.begin());
}

class Conformance : public testing::TestWithParam<Kind> {
 protected:
  /// Calls `test(model, data)` for each structure. The start rule, end probabilities, missing
  /// values, labels and weights take turns.
  template <class Test>
  void for_each_setting(const Test& test, const std::vector<std::size_t>& lengths = {150, 1, 90}) {
    for (int structure = 0; structure < structure_count; ++structure) {
      SCOPED_TRACE("structure " + std::to_string(structure));
      const auto kind = static_cast<Structure>(structure);
      mk::HMM model = maker.model(3, kind, GetParam(), 0.7);
      const bool irreducible = kind == Structure::dense || kind == Structure::sticky ||
                               kind == Structure::banded || kind == Structure::sparse;
      if (irreducible) model = model.with_start(mk::StartRule::stationary);
      if (kind == Structure::blocks) model = model.with_start(mk::StartRule::fixed);
      mk::Sequences data = maker.data(model, lengths, structure % 2 == 0 ? 0.2 : 0);
      if (structure % 3 == 1) data = data.with_labels(some_labels(model, data));
      if (structure % 4 < 2) data = data.with_weights({0.5, 3, 1.25});
      if (structure % 3 == 2) model = model.with_end({0.02, 0.1, 0.05});
      test(model, data);
    }
  }

  std::vector<std::int32_t> some_labels(const mk::HMM& model, const mk::Sequences& data) {
    const mk::Path path = model.viterbi(data);
    std::vector<std::int32_t> labels(path.states.begin(), path.states.end());
    for (std::int32_t& label : labels) label = maker.uniform() < 0.2 ? label : -1;
    return labels;
  }

  /// Tries single parameters at random, and keeps the constraints that can hold for the data.
  mk::HMM constrain(mk::HMM model, const mk::Sequences& data) {
    const std::vector<std::string> names = model.parameter_names();
    for (int attempt = 0; attempt < 24; ++attempt) {
      const std::size_t first = maker.between(0, names.size() - 1);
      const std::string& name = names[attempt % 2 == 0 ? first : names.size() - 1 - first % 9];
      const std::string& other = names[attempt % 2 == 0 ? maker.between(0, names.size() - 1)
                                                        : names.size() - 1 - maker.between(0, 8)];
      mk::Constraints constraints = model.constraints();
      if (attempt % 8 < 2) constraints.fixed.push_back({name});
      if (attempt % 8 >= 2) constraints.tied.push_back({name, other});
      try {
        const mk::HMM next = model.with_constraints(constraints);
        // A row that is wholly fixed and misses one by a few digits is rescaled, ties or no ties.
        const auto kept = [&](const mk::Fixed& fixed) {
          return value_of(next, fixed.name) == fixed.value[0];
        };
        if (std::isfinite(next.log_likelihood(data)) &&
            std::ranges::all_of(next.constraints().fixed, kept))
          model = next;
      } catch (const mk::InputError&) {
        continue;
      }
    }
    return model;
  }

  static mk::HMM with_some_priors(const mk::HMM& model) {
    mk::Priors priors = {.dirichlet = {{"transitions", {1.5}}}, .sticky = 3};
    for (const mk::ArraySpec& spec : model.emission().arrays()) {
      const std::string name(spec.name);
      if (spec.conjugate) priors.conjugate.push_back({name, {1.3}, 2});
      if (spec.domain == mk::Domain::distribution) priors.dirichlet.push_back({name, {2}});
    }
    return model.with_priors(priors);
  }

  /// Through its file, which cannot hold the code of a custom emission.
  static mk::HMM reloaded(const mk::HMM& model) {
    mk::HMM loaded = mk::from_json(mk::to_json(model));
    if (GetParam().family != mk::Family::custom) return loaded;
    return loaded.with_parameters(loaded.start(), loaded.transitions(),
                                  model.emission().with_parameters(loaded.emission().parameters()),
                                  loaded.end());
  }

  /// The differences of a custom emission depend a little on the rows that share a block.
  static double rounding() { return GetParam().family == mk::Family::custom ? 1e-3 : 1e-11; }

  Maker maker{GetParam().size};
};

void expect_climbing(mk::HMM model, const mk::Sequences& data, int iterations) {
  double before = -HUGE_VAL;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const mk::Statistics statistics = model.expect(data);
    const double objective = statistics.log_likelihood + model.log_prior();
    ASSERT_GE(objective, before - 1e-9) << "iteration " << iteration;
    for (const mk::Fixed& fixed : model.constraints().fixed) {
      ASSERT_NEAR(value_of(model, fixed.name), fixed.value[0], 1e-14) << fixed.name;
    }
    for (const auto& names : model.constraints().tied) {
      ASSERT_NEAR(value_of(model, names[0]), value_of(model, names[1]), 1e-14) << names[0];
    }
    before = objective;
    mk::Findings findings;
    const mk::HMM next = model.maximize(statistics, findings);
    // A Newton step may overshoot, and it is then the trainer that shortens it.
    model = model.emission().maximizes_exactly()
                ? next
                : model.fit(data, {.method = mk::Method::baum_welch, .max_iterations = 1}).model;
    // Past a collapse the objective is that of a floor, which moves with the statistics.
    if (std::ranges::count(findings, mk::Finding::Kind::collapsed, &mk::Finding::kind) > 0) return;
  }
}

/// Values of one column, each with the weight that makes a sum over them an integral.
std::vector<std::pair<double, double>> quadrature(const mk::Emission& emission,
                                                  std::size_t column) {
  using enum mk::detail::Support;
  const mk::detail::Support support = mk::detail::support_of(emission, column);
  const mk::Emission& reader = emission.reader_of(column);
  std::vector<std::pair<double, double>> points;
  constexpr int count = 1200;
  for (int k = 0; k < count; ++k) {
    const double t = (k + 0.5) / count * 2 - 1;
    const double step = 2.0 / count;
    if (support == reals) {
      points.emplace_back(5 + 4 * std::sinh(10 * t), 40 * std::cosh(10 * t) * step);
    } else if (support == positive) {
      points.emplace_back(std::exp(20 * t - 10), 20 * std::exp(20 * t - 10) * step);
    } else if (support == unit) {
      points.emplace_back(1 / (1 + std::exp(-30 * t)), 15 / (1 + std::cosh(30 * t)) * step);
    } else if (support == angles) {
      points.emplace_back(std::numbers::pi * t, std::numbers::pi * step);
    } else if (reader.symbols().empty() ? reader.objection(k).empty()
                                        : k < std::ssize(reader.symbols())) {
      points.emplace_back(k, 1);
    }
  }
  if (points[0].first > 0 && to_string(reader.family()).starts_with("zero"))
    points.emplace_back(0, 1);
  return points;
}

// Summing out one column after another must give the marginal of the rest, and in the end one.
TEST_P(Conformance, Normalises) {
  const mk::HMM model = maker.model(3, Structure::dense, GetParam(), 1);
  const std::size_t columns = model.emission().columns();
  const mk::Inputs given = maker.inputs(model.emission(), 1);
  const mk::Draw draw = model.sample(given, 1, 5);
  // Each row is a sequence, with the same regressors.
  const auto apart = [&](const std::vector<double>& rows) {
    const std::size_t count = rows.size() / columns;
    return mk::Sequences(rows, std::vector<std::size_t>(count, 1), columns)
        .with_inputs(given.take(std::vector<std::size_t>(count)));
  };
  std::vector<double> row(columns, NAN);
  EXPECT_NEAR(model.log_likelihood(apart(row)), 0, 1e-14);
  for (std::size_t column = 0; column < columns; ++column) {
    const mk::Array<double> marginal = model.log_forward(apart(row));
    std::vector<double> grid;
    std::vector<double> weights;
    for (const auto& [value, weight] : quadrature(model.emission(), column)) {
      row[column] = value;
      if (!model.emission().objection_to_row(row).empty()) continue;
      grid.insert(grid.end(), row.begin(), row.end());
      weights.push_back(weight);
    }
    const auto joint = model.log_forward(apart(grid));
    for (std::size_t state = 0; state < model.states(); ++state) {
      double total = 0;
      for (std::size_t k = 0; k < weights.size(); ++k)
        total += weights[k] * std::exp(joint(k, state) - marginal[state]);
      EXPECT_NEAR(total, 1, 1e-10) << "column " << column << ", state " << state;
    }
    row[column] = draw.observations[column];
  }
}

TEST_P(Conformance, SamplesThenRecovers) {
  for (const Structure structure : {Structure::dense, Structure::banded}) {
    const mk::HMM truth =
        maker.model(3, structure, GetParam(), 4).with_start(mk::StartRule::stationary);
    const mk::Sequences data = maker.data(truth, {4000}, structure == Structure::dense ? 0 : 0.02);
    const auto fit = truth.fit(data, {.max_iterations = 200, .tolerance = 1e-3});
    // Twice the gain over the truth is chi-squared, with a degree of freedom for each parameter.
    const auto freedom = static_cast<double>(truth.parameter_count());
    const double gain = fit.log_likelihood - truth.log_likelihood(data);
    EXPECT_NEAR(2 * gain, freedom, 4 * std::sqrt(2 * freedom));
  }
}

TEST_P(Conformance, ScoresAsItsFormulaDoesOnEveryTarget) {
  const mk::HMM source = maker.model(5, Structure::dense, GetParam(), 3);
  const mk::Sequences data = maker.hostile_data(source, {333}, 0.1);
  const auto expected =
      reference::recurse(source, reference::log_densities(source.emission(), data, 0));
  const std::vector<double> stepped = source.maximize(source.expect(data)).parameter_values();
  on_every_target([&] {
    const mk::HMM model = reloaded(source);
    EXPECT_NEAR(model.log_likelihood(data), static_cast<double>(expected.log_likelihood), 1e-9);
    EXPECT_TRUE(
        close(stepped, model.maximize(model.expect(data)).parameter_values(), 100 * rounding()));
  });
}

// With the states known, repeated M-steps must end at the maximum of the formula, and one that
// claims to be exact must be there at once.
TEST_P(Conformance, MaximizesItsFormulaGivenTheStates) {
  const mk::HMM source = maker.model(3, Structure::dense, GetParam(), 2);
  const mk::Inputs given = maker.inputs(source.emission(), 400);
  const mk::Draw draw = source.sample(given, 400, 3);
  const mk::Sequences data = mk::Sequences(draw.observations, {}, source.emission().columns())
                                 .with_inputs(given)
                                 .with_labels({draw.states.begin(), draw.states.end()});
  const bool at_once = source.emission().maximizes_exactly() && source.emission().note_lines() == 0;
  const mk::HMM model = at_once
                            ? source.maximize(source.expect(data))
                            : source.fit(data, {.max_iterations = 3000, .tolerance = 1e-10}).model;
  const auto total = [&](const mk::Emission& emission) {
    const reference::Matrix logs = reference::log_densities(emission, data, 0);
    reference::Real sum = 0;
    for (std::size_t row = 0; row < logs.size(); ++row) sum += logs[row][draw.states[row]];
    return sum;
  };
  const reference::Real best = total(model.emission());
  for (const mk::ArraySpec& spec : model.emission().arrays()) {
    for (const double share : {-1e-3, 1e-3}) {
      if (share < 0 && spec.domain == mk::Domain::distribution) continue;
      mk::Parameters nudged = model.emission().parameters();
      const mk::Array<double> towards = source.emission().parameters().at(spec.name);
      mk::Array<double>& values = nudged.at(spec.name);
      for (std::size_t k = 0; k < values.size(); ++k) {
        const double moved = std::lerp(values[k], towards[k], share);
        values[k] = spec.domain == mk::Domain::real || moved > 0 ? moved : values[k];
      }
      EXPECT_LT(total(*model.emission().with_parameters(nudged)), best + 1e-7) << spec.name;
    }
  }
}

// The draws, the densities and the tails are three separate pieces of code.
TEST_P(Conformance, MarginalsDescribeTheDraws) {
  const auto source = maker.emission(2, GetParam(), 2);
  const std::vector<std::int32_t> states(3000, 1);
  const mk::Covariates given =
      maker.inputs(*source, 1).regressors.take(std::vector<std::size_t>(states.size()));
  const auto emission = given.empty() ? source : source->at(given.row(0));
  auto rows = mk::Array<double>::uninitialized({states.size(), emission->columns()});
  mk::Random random(1);
  source->sample_given(states, given.data(), random, rows.data());
  const auto count = static_cast<double>(states.size());
  for (std::size_t column = 0; column < emission->columns(); ++column) {
    if (!emission->reader_of(column).symbols().empty()) continue;
    const auto marginal = emission->marginal(1, column);
    std::vector<double> drawn(states.size());
    for (std::size_t row = 0; row < drawn.size(); ++row) drawn[row] = rows(row, column);
    const double mean = std::reduce(drawn.begin(), drawn.end()) / count;
    EXPECT_NEAR(mean, marginal->mean(), 4 * std::sqrt(marginal->variance() / count));
    std::ranges::sort(drawn);
    for (std::size_t rank = 50; rank < drawn.size(); rank += 100) {
      const mk::detail::Tails tails = marginal->tails(drawn[rank]);
      const auto below = std::ranges::lower_bound(drawn, drawn[rank]) - drawn.begin();
      EXPECT_NEAR(tails.below, static_cast<double>(below) / count, 2 / std::sqrt(count));
      EXPECT_NEAR(tails.below + tails.at + tails.above, 1, 1e-12);
    }
  }
}

TEST_P(Conformance, IsFoundWithoutStartingValues) {
  const mk::HMM truth = maker.model(3, Structure::banded, GetParam(), 3);
  const mk::Sequences data = maker.data(truth, {300, 200}, 0.02);
  const mk::Emission& emission = truth.emission();
  mk::HMMOptions options = {
      .states = 3, .emission = GetParam().family, .restarts = 4, .tolerance = 1e-3};
  if (GetParam().family == mk::Family::custom || GetParam().family == mk::Family::independent)
    options.emission = truth.shared_emission();
  if (emission.parameters().contains("trials"))
    options.trials = static_cast<std::size_t>(emission.parameters().at("trials")[0]);
  if (GetParam().family == mk::Family::gaussian_mixture) options.components = 3;
  const auto fit = mk::fit_hmm(data, options);
  EXPECT_GT(fit.log_likelihood, truth.log_likelihood(data));
  EXPECT_TRUE(std::ranges::is_sorted(mk::detail::canonical_order_at(fit.model, data.inputs())));
  EXPECT_NE(fit.summary().find("Emission"), std::string::npos);
}

class ClosedForms : public Conformance {};

TEST_P(ClosedForms, OneStepEqualsTheTextbooks) {
  for (const double missing : {0.0, 0.05, 0.4}) {
    SCOPED_TRACE(missing);
    const mk::HMM source = maker.model(missing > 0.1 ? 5 : 3, Structure::dense, GetParam(), 0.5);
    mk::Sequences data = maker.data(source, {301, 1, 57}, missing).with_weights({1, 2.5, 0.5});
    data = data.with_labels(some_labels(source, data));
    const mk::Parameters expected = reference::maximize(source, data);
    on_every_target([&] {
      const mk::HMM model = mk::from_json(mk::to_json(source));
      for (const auto& [name, values] :
           model.maximize(model.expect(data)).emission().parameters()) {
        EXPECT_TRUE(close(expected.at(name), values, 1e-10)) << name;
      }
    });
  }
}

TEST_P(Conformance, NeverLowersTheObjective) {
  for_each_setting([&](const mk::HMM& model, const mk::Sequences& data) {
    expect_climbing(model, data, 12);
    expect_climbing(with_some_priors(model), data, 12);
    const mk::HMM constrained = constrain(model, data);
    EXPECT_LT(constrained.parameter_count(), model.parameter_count());
    expect_climbing(constrained, data, 12);
    expect_climbing(with_some_priors(constrained), data, 12);
  });
}

// A step that merely never falls could also stand still short of the maximum.
TEST_P(Conformance, EndsWhereNoAllowedChangeGains) {
  const mk::HMM source = maker.model(3, Structure::dense, GetParam(), 2);
  const mk::Sequences data = maker.data(source, {200, 100, 100}, 0.05);
  for (const mk::StartRule rule : {mk::StartRule::estimated, mk::StartRule::stationary}) {
    const mk::HMM start = with_some_priors(constrain(source.with_start(rule), data));
    const mk::HMM model = start.fit(data, {.max_iterations = 5000, .tolerance = 1e-11}).model;
    const double best = model.log_likelihood(data) + model.log_prior();
    const std::vector<double> fitted = model.parameter_values();
    // The constraints are linear, so they hold between two models that meet them.
    for (int trial = 0; trial < 8; ++trial) {
      const mk::HMM other = start.maximize(start.expect(maker.data(source, {50})));
      std::vector<double> nudged = other.parameter_values();
      for (std::size_t k = 0; k < nudged.size(); ++k)
        nudged[k] = std::lerp(fitted[k], nudged[k], 1e-4);
      const mk::HMM nearby = model.with_parameter_values(nudged);
      EXPECT_LE(nearby.log_likelihood(data) + nearby.log_prior(), best + 1e-8);
    }
  }
}

TEST_P(Conformance, SplitsAndMergesStatistics) {
  for_each_setting([&](const mk::HMM& model, const mk::Sequences& data) {
    const auto only = [&](std::vector<double> weights) {
      return model.expect(data.with_weights(std::move(weights)));
    };
    const mk::Statistics whole = only({1, 1, 1});
    const mk::Statistics merged = only({1, 0, 0}) + only({0, 1, 1});
    EXPECT_NEAR(merged.log_likelihood, whole.log_likelihood, 1e-9);
    for (const auto line : {&mk::Statistics::start, &mk::Statistics::transitions,
                            &mk::Statistics::end, &mk::Statistics::emission}) {
      EXPECT_TRUE(close(whole.*line, merged.*line, rounding()));
    }
  });
  const mk::HMM model = maker.model(3, Structure::dense, GetParam(), 1);
  const std::size_t columns = model.emission().columns();
  const mk::Inputs given = maker.inputs(model.emission(), 500);
  const mk::Array<double> values = model.sample(given, 500, 1).observations;
  const std::span<const double> rows(values);
  const auto parts =
      model.expect(
          mk::Sequences(rows.first(200 * columns), {}, columns).with_inputs(given.slice(0, 200))) +
      model.expect(
          mk::Sequences(rows.last(300 * columns), {}, columns).with_inputs(given.slice(200, 300)));
  const auto whole = model.expect(
      mk::Sequences(rows, std::vector<std::size_t>{200, 300}, columns).with_inputs(given));
  EXPECT_TRUE(close(model.maximize(whole).parameter_values(),
                    model.maximize(parts).parameter_values(), rounding()));
}

TEST_P(Conformance, SavesAndLoads) {
  for_each_setting([&](const mk::HMM& plain, const mk::Sequences& data) {
    const mk::HMM start = with_some_priors(constrain(plain, data));
    const mk::HMM model = start.maximize(start.expect(data));
    const mk::HMM loaded = reloaded(model);
    EXPECT_EQ(loaded.parameter_values(), model.parameter_values());
    EXPECT_EQ(loaded.parameter_count(), model.parameter_count());
    EXPECT_EQ(loaded.log_prior(), model.log_prior());
    EXPECT_EQ(mk::to_json(loaded.maximize(model.expect(data))),
              mk::to_json(model.maximize(model.expect(data))));
  });
}

/// The probability that makes up for a change in parameter k: the largest of its row.
std::optional<std::size_t> partner_of(const mk::HMM& model, std::span<const std::string> names,
                                      std::span<const double> values, std::size_t k) {
  const std::string row = distribution_of(model, names[k]);
  if (row.empty()) return {};
  std::size_t largest = k;
  for (std::size_t other = 0; other < names.size(); ++other) {
    if (values[other] > values[largest] && distribution_of(model, names[other]) == row)
      largest = other;
  }
  return largest;
}

TEST_P(Conformance, GradientMatchesFiniteDifferences) {
  const auto check = [&](const mk::HMM& model, const mk::Sequences& data) {
    const std::vector<std::string> names = model.parameter_names();
    const std::vector<double> values = model.parameter_values();
    const std::vector<double> gradient = model.gradient(data);
    for (std::size_t k = 0; k < values.size(); ++k) {
      const auto partner = partner_of(model, names, values, k);
      if (partner == k || std::abs(values[k]) < 1e-8) continue;
      const double step = 1e-5 * std::abs(values[k]);
      const auto score = [&](double change) {
        std::vector<double> moved = values;
        moved[k] += change;
        if (partner) moved[*partner] -= change;
        return model.with_parameter_values(moved).log_likelihood(data);
      };
      const double slope = gradient[k] - (partner ? gradient[*partner] : 0);
      const double difference = (score(step) - score(-step)) / 2;
      ASSERT_NEAR(slope * step, difference, 1e-6 * std::abs(difference) + 1e-11) << names[k];
    }
  };
  for_each_setting(check, {40, 1, 19});
}

std::string row_name(const testing::TestParamInfo<Kind>& row) {
  return name_of(row.param);
}

INSTANTIATE_TEST_SUITE_P(Families, Conformance, testing::ValuesIn(all_kinds()), row_name);
INSTANTIATE_TEST_SUITE_P(OtherFamilies, Conformance, testing::ValuesIn(other_kinds()), row_name);
INSTANTIATE_TEST_SUITE_P(Regressions, Conformance, testing::ValuesIn(regression_kinds()), row_name);
INSTANTIATE_TEST_SUITE_P(Families, ClosedForms, testing::ValuesIn(all_kinds()), row_name);

}  // namespace
