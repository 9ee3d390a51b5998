// The engine against path enumeration and against plain recursions on logs, on every SIMD target
// and on the GPU if there is one.

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "engines.hpp"
#include "reference.hpp"

namespace {

using reference::Answers;
using reference::Real;

constexpr double tolerance = 1e-10;

bool near(Real expected, double actual, Real slack = 0) {
  return expected == actual ||
         std::abs(expected - actual) <= tolerance * std::max<Real>(1, std::abs(expected)) + slack;
}

testing::AssertionResult rows_match(const reference::Matrix& expected,
                                    const mk::Array<double>& actual, std::size_t offset,
                                    Real slack) {
  for (std::size_t row = 0; row < expected.size(); ++row) {
    for (std::size_t state = 0; state < expected[row].size(); ++state) {
      if (near(expected[row][state], actual(offset + row, state), slack)) continue;
      return testing::AssertionFailure()
             << "row " << row << ", state " << state << ": expected " << expected[row][state]
             << ", off by " << actual(offset + row, state) - expected[row][state];
    }
  }
  return testing::AssertionSuccess();
}

/// A model and data with their right answers.
class Case {
 public:
  Case(const mk::HMM& model, mk::Sequences data,
       Answers (*solve)(const mk::HMM&, const reference::Matrix&))
      : model_(model),
        data_(std::move(data)),
        moves_(model.states(), std::vector<Real>(model.states())),
        ends_(2, moves_[0]) {
    for (std::size_t sequence = 0; sequence < data_.size(); ++sequence) {
      densities_.push_back(reference::log_densities(model.emission(), data_, sequence));
      const Answers& answers = answers_.emplace_back(solve(model, densities_.back()));
      const Real weight = data_.weights().empty() ? 1 : data_.weights()[sequence];
      total_ += weight * answers.log_likelihood;
      for (std::size_t i = 0; i < model.states(); ++i) {
        ends_[0][i] += weight * answers.smoothed.front()[i];
        ends_[1][i] += weight * answers.smoothed.back()[i];
        for (std::size_t j = 0; j < model.states(); ++j)
          moves_[i][j] += weight * answers.moves[i][j];
      }
    }
  }

  void check() const {
    on_every_engine(model_, data_.rows(), [&](const mk::HMM& model, const mk::Control& control) {
      const std::vector<double> scores = model.log_likelihoods(data_, control);
      for (std::size_t k = 0; k < scores.size(); ++k)
        ASSERT_PRED3(near, answers_[k].log_likelihood, scores[k], 0);
      if (std::isinf(total_)) {
        EXPECT_THROW(model.smooth(data_, control), mk::InputError);
        EXPECT_THROW(model.viterbi(data_, control), mk::InputError);
        return;
      }
      check_rows("smooth", &Answers::smoothed, model.smooth(data_, control));
      check_rows("filter", &Answers::filtered, model.filter(data_, control));
      check_paths(model, control);
      check_counts(model, control);
      if (control.device != mk::Device::cpu) return;
      check_rows("log_forward", &Answers::log_forward, model.log_forward(data_));
      check_rows("log_backward", &Answers::log_backward, model.log_backward(data_));
    });
  }

 private:
  /// Log-densities in doubles carry rounding errors, which no recursion can undo.
  static Real slack(Real log_likelihood) { return 2e-16L * std::abs(log_likelihood); }

  void check_rows(const char* what, reference::Matrix Answers::*expected,
                  const mk::Array<double>& actual) const {
    for (std::size_t k = 0; k < data_.size(); ++k) {
      ASSERT_TRUE(rows_match(answers_[k].*expected, actual, data_.offset(k),
                             slack(answers_[k].log_likelihood)))
          << what << " of sequence " << k;
    }
  }

  void check_paths(const mk::HMM& model, const mk::Control& control) const {
    const mk::Path path = model.viterbi(data_, control);
    const mk::Path likeliest = model.most_likely_states(data_, control);
    for (std::size_t k = 0; k < data_.size(); ++k) {
      const Answers& answers = answers_[k];
      const auto part = [&](const mk::Path& whole) {
        return std::span(&whole.states[data_.offset(k)], data_.length(k));
      };
      ASSERT_PRED3(near, answers.path_log_probability, path.log_probabilities[k], 0);
      // A different path passes only as a tie, within the rounding of its terms.
      ASSERT_LE(answers.path_log_probability - reference::joint(model, densities_[k], part(path)),
                1e-11 + slack(answers.log_likelihood));
      ASSERT_PRED3(near, reference::joint(model, densities_[k], part(likeliest)),
                   likeliest.log_probabilities[k], 0);
      for (std::size_t t = 0; t < data_.length(k); ++t) {
        ASSERT_PRED3(near, std::ranges::max(answers.smoothed[t]),
                     answers.smoothed[t][part(likeliest)[t]], 0);
      }
    }
  }

  void check_counts(const mk::HMM& model, const mk::Control& control) const {
    const mk::Statistics statistics = model.expect(data_, control);
    EXPECT_PRED3(near, total_, statistics.log_likelihood, 0);
    EXPECT_TRUE(
        rows_match(moves_, model.transitions().spread(statistics.transitions), 0, slack(total_)))
        << "moves";
    std::vector<double> ends = statistics.start;
    ends.insert(ends.end(), statistics.end.begin(), statistics.end.end());
    EXPECT_TRUE(
        rows_match(ends_, mk::Array<double>::from({2, model.states()}, ends), 0, slack(total_)))
        << "start and end";
  }

  mk::HMM model_;
  mk::Sequences data_;
  std::vector<reference::Matrix> densities_;
  std::vector<Answers> answers_;
  reference::Matrix moves_, ends_;
  Real total_ = 0;
};

std::vector<std::size_t> ragged(Maker& maker, std::size_t count, std::size_t longest) {
  std::vector<std::size_t> lengths(count);
  for (std::size_t& length : lengths) length = maker.between(1, longest);
  return lengths;
}

const Kind one_column = {};
const Kind few_symbols = {mk::Family::categorical, {}, 4};

TEST(Exactness, SmallModelsEqualPathEnumeration) {
  const std::vector<Kind> kinds = all_kinds();
  for (std::size_t seed = 0; seed < 3 * structure_count * kinds.size() && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Maker maker(seed);
    const std::size_t states = seed % 7 == 0 ? maker.between(5, 11) : maker.between(1, 4);
    const mk::HMM model = maker.model(states, Structure(seed % structure_count),
                                      kinds[seed / structure_count % kinds.size()],
                                      std::array{1.0, 8.0, 60.0}[maker.between(0, 2)]);
    const auto lengths = ragged(maker, seed % 2 == 0 ? 1 : 11, states > 4 ? 3 : 5);
    Case(model, maker.hostile_data(model, lengths, seed % 5 < 2 ? 0.2 : 0), reference::enumerate)
        .check();
  }
}

TEST(Exactness, RaggedBatchesEqualTheLogRecursionsForEveryLayout) {
  const std::vector<Kind> kinds = all_kinds();
  std::size_t seed = 0;
  for (const std::size_t states : {2, 3, 5, 6, 7, 8, 9, 13, 16, 29}) {
    for (int structure = 0; structure < structure_count && !HasFailure(); ++structure) {
      SCOPED_TRACE(++seed);
      Maker maker(seed);
      const mk::HMM model = maker.model(states, Structure(structure), kinds[seed % kinds.size()],
                                        seed % 2 == 0 ? 0.5 : 20);
      auto lengths = ragged(maker, 20, 400 / states);
      lengths.push_back(3000 / states);
      Case(model, maker.hostile_data(model, lengths, seed % 3 == 0 ? 0.1 : 0), reference::recurse)
          .check();
    }
  }
}

TEST(Exactness, LongSequencesEqualTheLogRecursionsAcrossJoins) {
  for (std::size_t seed = 0; seed < 4 * structure_count && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Maker maker(seed);
    const std::size_t variant = seed / structure_count;
    const std::size_t states = std::array{3, 2, 4, 10}[variant];
    const mk::HMM model = maker.model(states, Structure(seed % structure_count),
                                      variant == 2 ? few_symbols : one_column,
                                      std::array{30.0, 1.0, 1.5, 2.0}[variant]);
    const std::vector<std::size_t> lengths = {maker.between(100000, 120000) / states, 3, 2500};
    Case(model, variant % 2 == 0 ? maker.hostile_data(model, lengths) : maker.data(model, lengths),
         reference::recurse)
        .check();
  }
}

// The chain forgets quickly where it is tried, but not across a gap, so guessed joins are wrong
// there.
TEST(Exactness, JoinsInsideLongGapsAreMended) {
  Maker maker(5);
  const mk::HMM model({0.2, 0.3, 0.5}, maker.transitions(3, Structure::sticky),
                      mk::Gaussian({0, 4, 8}, {1, 1, 1}));
  const mk::Sequences whole = maker.hostile_data(model, {60000});
  std::vector<double> values;
  for (std::size_t row = 0; row < whole.rows(); ++row) {
    values.push_back((row > 2000 && row < 13000) || (row > 33000 && row < 34000) ? NAN
                                                                                 : whole.at(row));
  }
  Case(model, values, reference::recurse).check();
}

// One sequence whose chain never forgets is scored from both ends, and smoothed after two sweeps.
TEST(Exactness, OneSequenceThatCannotBeGuessedEqualsTheLogRecursions) {
  for (const Structure structure : {Structure::left_to_right, Structure::blocks, Structure::tiny}) {
    for (const std::size_t states : {3, 70}) {
      SCOPED_TRACE(states);
      Maker maker(states);
      const mk::HMM model = maker.model(states, structure, one_column, 10);
      Case(model, maker.hostile_data(model, {states == 3 ? 30000U : 900U}), reference::recurse)
          .check();
    }
  }
}

// Far-apart states put some blocks of either run in the log domain.
TEST(Exactness, OneShortSequenceOfManyStatesIsSmoothedFromBothEnds) {
  for (const double separation : {0.3, 40.0}) {
    SCOPED_TRACE(separation);
    Maker maker(2);
    const mk::HMM open = maker.model(83, Structure::sticky, one_column, separation);
    const mk::HMM model = open.with_end(std::vector(83, 0.01));
    std::vector<std::int32_t> labels(180, -1);
    labels[0] = labels[90] = labels[179] = 5;
    Case(model, maker.hostile_data(open, {180}).with_labels(labels), reference::recurse).check();
  }
}

// Larger dense models first try letting tiny predictions go. Their own data allow that, whereas
// one forbidden stretch among them, or a state that comes back slowly, must undo the attempt.
TEST(Exactness, RareMovesBetweenFarApartStatesEqualTheLogRecursions) {
  for (std::size_t seed = 0; seed < 36 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Maker maker(seed);
    const Structure structure =
        std::array{Structure::zeros, Structure::tiny, Structure::blocks}[seed % 3];
    const mk::HMM model =
        maker.model(maker.between(9, 12), structure, seed % 4 == 0 ? few_symbols : one_column,
                    std::array{3.0, 25.0, 200.0}[seed / 3 % 3]);
    const auto lengths = seed % 2 == 0 ? ragged(maker, 20, 200)
                                       : std::vector<std::size_t>{seed % 5 == 0 ? 12000U : 3000U};
    const mk::Sequences own = maker.data(model, lengths);
    const mk::Sequences foreign = maker.hostile_data(model, lengths);
    const std::size_t first = maker.between(0, own.rows());
    const std::size_t last = first + (seed < 18 ? 0 : maker.between(1, 400));
    std::vector<double> values;
    for (std::size_t row = 0; row < own.rows(); ++row)
      values.push_back((row >= first && row < last ? foreign : own).at(row));
    Case(model, {values, lengths}, reference::recurse).check();
  }
}

TEST(Exactness, LabelsWeightsAndEndProbabilitiesAreHonoured) {
  for (std::size_t seed = 0; seed < 24 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Maker maker(seed);
    const bool small = seed >= 4;
    const mk::HMM open = maker.model(3, seed % 2 == 0 ? Structure::dense : Structure::tiny,
                                     seed % 4 < 2 ? one_column : few_symbols, 15);
    const mk::Sequences data = maker.hostile_data(open, ragged(maker, 10, small ? 5 : 6000));
    std::vector<std::int32_t> labels(data.rows());
    for (std::int32_t& label : labels)
      label = maker.uniform() < 0.1 ? static_cast<std::int32_t>(maker.between(0, 2)) : -1;
    std::vector<double> weights(data.size());
    for (double& weight : weights) weight = maker.uniform(0.1, 3);
    Case(open.with_end({0.1, seed % 3 == 0 ? 0 : 0.3, 0.01}),
         data.with_labels(labels).with_weights(weights),
         small ? reference::enumerate : reference::recurse)
        .check();
  }
}

TEST(Exactness, DataWithEveryStateKnownAreScoredAndCountedAlongThatPath) {
  for (std::size_t seed = 0; seed < 2 * structure_count && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Maker maker(seed);
    mk::HMM model = maker.model(5, Structure(seed % structure_count), one_column, 2);
    const mk::Sequences data = maker.data(model, ragged(maker, 9, seed < 3 ? 400 : 4), 0.1);
    const mk::Array<std::int32_t> path = model.viterbi(data).states;
    std::vector<std::int32_t> labels(path.begin(), path.end());
    if (seed >= structure_count) labels.back() = (labels.back() + 3) % 5;
    if (seed % 2 == 0) model = model.with_end({0.1, 0.2, 0.3, 0.4, 0.5});
    std::vector<double> weights(data.size());
    for (double& weight : weights) weight = maker.uniform(0.1, 3);
    Case(model, data.with_labels(labels).with_weights(weights), reference::recurse).check();
  }
}

TEST(Exactness, TiedPathsGoToTheLowestStatesAcrossJoins) {
  Maker maker(1);
  const mk::HMM tied({0.5, 0.5}, {{0.9, 0.1}, {0.1, 0.9}},
                     mk::Categorical({{0.3, 0.2, 0.4, 0.1}, {0.2, 0.3, 0.1, 0.4}}));
  const mk::Sequences data = maker.data(tied, {50000});
  const Answers answers =
      reference::recurse(tied, reference::log_densities(tied.emission(), data, 0));
  on_every_engine(tied, data.rows(), [&](const mk::HMM& model, const mk::Control& control) {
    EXPECT_TRUE(std::ranges::equal(model.viterbi(data, control).states, answers.path));
  });
}

// 4,000 independent copies of a two-state chain are too many to keep the forward pass in memory,
// and have the answers of one copy.
TEST(Exactness, RecomputingFromCheckpointsChangesNothing) {
  constexpr std::size_t copies = 4000;
  Maker maker(3);
  const mk::HMM one({1, 0}, {{0.99, 0.01}, {0, 1}}, mk::Gaussian({0, 3}, {1, 1}));
  std::vector<mk::Edge> edges;
  std::vector<double> start;
  std::vector<double> means;
  for (std::size_t first = 0; first < 2 * copies; first += 2) {
    edges.insert(edges.end(),
                 {{first, first, 0.99}, {first, first + 1, 0.01}, {first + 1, first + 1, 1}});
    start.insert(start.end(), {1.0 / copies, 0});
    means.insert(means.end(), {0, 3});
  }
  const mk::HMM many(start, mk::Transitions::from_edges(2 * copies, edges),
                     mk::Gaussian(means, std::vector(2 * copies, 1.0)));
  const mk::Sequences data = maker.data(one, {700, 650, 500, 333, 610});
  const mk::Statistics expected = one.expect(data);
  for (const mk::Control& control : {mk::Control(), on_gpu}) {
    if (!mk::available(control.device)) continue;
    const mk::Statistics actual = many.expect(data, control);
    EXPECT_PRED3(near, expected.log_likelihood, actual.log_likelihood, 0);
    for (std::size_t edge = 0; edge < edges.size(); ++edge) {
      ASSERT_PRED3(near, expected.transitions[edge % 3], actual.transitions[edge] * copies, 0);
    }
    EXPECT_EQ(many.viterbi(data, control).states, one.viterbi(data).states);
  }
}

TEST(Exactness, UnderflowCasesMatchSixtyDigitArithmetic) {
  const auto number = [](const nlohmann::json& value) {
    return value.is_null() ? NAN : value.is_string() ? -HUGE_VAL : value.get<double>();
  };
  const auto cases =
      nlohmann::json::parse(std::ifstream(MARKOVKIT_SOURCE_DIR "/tests/cases/exact.json"));
  ASSERT_EQ(cases.size(), 20);
  for (nlohmann::json item : cases) {
    SCOPED_TRACE(item["name"].get<std::string>());
    std::vector<double> values;
    for (const auto& value : item["observations"]) values.push_back(number(value));
    for (const auto& run : item["runs"])
      values.insert(values.end(), run[1].get<std::size_t>(), run[0].get<double>());
    item["model"].update({{"format", "markovkit"}, {"version", 1}, {"model", "hmm"}});
    on_every_engine(mk::from_json(item["model"].dump()), values.size(),
                    [&](const mk::HMM& model, const mk::Control& control) {
                      EXPECT_PRED3(near, number(item["log_likelihood"]),
                                   model.log_likelihood(values, control), 0);
                      if (item["log_likelihood"].is_string()) {
                        EXPECT_THROW(model.viterbi(values, control), mk::InputError);
                        return;
                      }
                      EXPECT_PRED3(near, number(item["log_likelihood"]),
                                   model.expect(values, control).log_likelihood, 0);
                      EXPECT_PRED3(near, number(item["viterbi_log_probability"]),
                                   model.viterbi(values, control).log_probability, 0);
                    });
  }
}

TEST(Exactness, ASpikeLeavesTheOtherPosteriorsTheirDigits) {
  const mk::HMM two({0.5, 0.5}, {{0.9, 0.1}, {0.2, 0.8}}, mk::Gaussian({0, 3}, {1, 1}));
  on_every_engine(two, 5, [](const mk::HMM& model, const mk::Control& control) {
    const mk::Array<double> smoothed =
        model.smooth(std::vector<double>{0, 1.5, 1e8, 1.5, 0}, control);
    const std::array expected = {.9586541611753345, .5087756954172793, 0.0, .5188759234646599,
                                 .9788906895131222};
    for (std::size_t row = 0; row < expected.size(); ++row)
      EXPECT_NEAR(smoothed(row, 0), expected[row], 1e-15);
  });
}

TEST(Exactness, ResultsHaveTheSameBitsAtAnyThreadCount) {
  for (int structure = 0; structure < structure_count; ++structure) {
    SCOPED_TRACE(structure);
    Maker maker(structure);
    const mk::HMM model =
        maker.model(structure % 2 == 0 ? 4 : 12, Structure(structure), one_column, 3);
    auto lengths = ragged(maker, structure % 3 == 0 ? 5000 : 50, 20);
    lengths.insert(lengths.begin() + 7, 50000);
    const mk::Sequences data = maker.data(model, lengths, 0.05);
    const mk::Control one = {.threads = 1};
    const mk::Control many = {.threads = 64};
    EXPECT_EQ(model.log_likelihoods(data, one), model.log_likelihoods(data, many));
    EXPECT_EQ(model.filter(data, one), model.filter(data, many));
    EXPECT_EQ(model.smooth(data, one), model.smooth(data, many));
    EXPECT_EQ(model.viterbi(data, one).states, model.viterbi(data, many).states);
    EXPECT_EQ(mk::to_json(model.maximize(model.expect(data, one))),
              mk::to_json(model.maximize(model.expect(data, many))));
  }
}

TEST(Exactness, ThousandsOfShortSequencesEqualTheLogRecursions) {
  Maker maker(8);
  const mk::HMM model = maker.model(3, Structure::zeros, one_column, 2);
  auto lengths = ragged(maker, 5000, 9);
  lengths[1234] = 9000;
  Case(model, maker.data(model, lengths), reference::recurse).check();
}

}  // namespace
