// The verbs of the hidden Markov model, under the names that hmm.py gives them.

#include <markovkit/markovkit.hpp>
#include <markovkit/segments.hpp>
#include <markovkit/streaming.hpp>
#include <vector>

#include "operations.hpp"

namespace {

namespace mk = markovkit;

struct HMMCase {
  mk::HMM model;
  mk::Sequences data;
  std::vector<std::int32_t> states;
};

mk::HMMOptions options_like(const mk::HMM& model) {
  mk::HMMOptions options = {.states = model.states(), .emission = model.emission().family()};
  const mk::Parameters parameters = model.emission().parameters();
  if (parameters.contains("variances")) options.covariance = mk::Covariance::diagonal;
  if (parameters.contains("weights")) options.components = parameters.at("weights").shape()[1];
  if (model.start()[0] == 1) options.topology = mk::TopologyKind::left_to_right;
  return options;
}

void train_briefly(const HMMCase& c, mk::Method method) {
  c.model.fit(c.data, {.method = method, .max_iterations = 5, .tolerance = 0});
}

void filter_by_rows(const HMMCase& c) {
  mk::Filter live(c.model);
  const double* values = std::get<const double*>(c.data.values(0));
  for (std::size_t row = 0; row < c.data.rows(); ++row)
    live.update_row({values + row * c.data.columns(), c.data.columns()});
}

using Given = const HMMCase&;
const std::map<std::string, void (*)(Given)> hmm_verbs = {
    {"score", [](Given c) { c.model.log_likelihood(c.data); }},
    {"score each", [](Given c) { c.model.log_likelihoods(c.data); }},
    {"viterbi", [](Given c) { c.model.viterbi(c.data); }},
    {"filter", [](Given c) { c.model.filter(c.data); }},
    {"smooth", [](Given c) { c.model.smooth(c.data); }},
    {"likeliest states", [](Given c) { c.model.most_likely_states(c.data); }},
    {"log_forward", [](Given c) { c.model.log_forward(c.data); }},
    {"log_backward", [](Given c) { c.model.log_backward(c.data); }},
    {"log_probability", [](Given c) { c.model.log_probability(c.data, c.states); }},
    {"EM step", [](Given c) { c.model.maximize(c.model.expect(c.data)); }},
    {"gradient", [](Given c) { c.model.gradient(c.data); }},
    {"Baum-Welch", [](Given c) { train_briefly(c, mk::Method::baum_welch); }},
    {"Viterbi training", [](Given c) { train_briefly(c, mk::Method::viterbi); }},
    {"default fit", [](Given c) { mk::fit_hmm(c.data, options_like(c.model)); }},
    {"supervised fit",
     [](Given c) { mk::fit_hmm(c.data.with_labels(c.states), options_like(c.model)); }},
    {"sample", [](Given c) { c.model.sample(c.data.rows(), 1); }},
    {"forecast", [](Given c) { c.model.forecast(c.data, 3); }},
    {"best paths", [](Given c) { c.model.best_paths(c.data, 3); }},
    {"drawn paths", [](Given c) { c.model.sample_paths(c.data, 3, 1); }},
    {"two-step posteriors", [](Given c) { c.model.two_step_posteriors(c.data); }},
    {"segments", [](Given c) { mk::segments(c.states, c.data); }},
    {"impute", [](Given c) { c.model.impute(c.data); }},
    {"sample_missing", [](Given c) { c.model.sample_missing(c.data, 1); }},
    {"streamed filter", [](Given c) { mk::Filter(c.model).update(c.data); }},
    {"streamed filter by rows", filter_by_rows},
    {"fixed-lag smoother", [](Given c) { mk::FixedLagSmoother(c.model, 13).update(c.data); }},
    {"streamed Viterbi", [](Given c) { mk::StreamingViterbi(c.model).update(c.data); }},
    {"online EM", [](Given c) { mk::OnlineEM(c.model).update(c.data); }},
    {"construction",
     [](Given c) {
       mk::HMM(c.model.start(), c.model.transitions().dense(), c.model.shared_emission()).states();
     }},
    {"alignment", [](Given c) { c.model.aligned(c.model); }},
};

const width::Area hmm_area({
    {"hmm",
     [](width::Arguments words) -> width::Call {
       const mk::HMM model = mk::load(words[1]);
       const mk::Sequences data = mk::read_data(words[2], model).sequences;
       const mk::Array<std::int32_t> path = model.viterbi(data).states;
       return [verb = hmm_verbs.at(words[0]),
               given = HMMCase{model, data, {path.begin(), path.end()}}] { verb(given); };
     }},
});

}  // namespace
