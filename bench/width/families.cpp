#include <markovkit/compare.hpp>
#include <markovkit/fit_chain.hpp>
#include <markovkit/fit_mixture.hpp>
#include <markovkit/markovkit.hpp>
#include <string>
#include <vector>

#include "operations.hpp"

namespace {

namespace mk = markovkit;

/// An operation on a model file and a data file, which the arguments name.
template <class Model, class Verb>
width::Operation on_rows_of(const Verb& verb) {
  return [verb](width::Arguments files) -> width::Call {
    const auto model = mk::load<Model>(files[0]);
    const mk::Dataset data = mk::read_data(files[1], model);
    return [=] { verb(model, data.sequences); };
  };
}

template <class Verb>
width::Operation on_chain(const Verb& verb) {
  return [verb](width::Arguments files) -> width::Call {
    return [verb, chain = mk::load<mk::MarkovChain>(files[0])] { verb(chain); };
  };
}

#define ON_ROWS(Model, call) \
  on_rows_of<mk::Model>([]([[maybe_unused]] const mk::Model& m, const mk::Sequences& x) { call; })
#define ON_CHAIN(call) on_chain([](const mk::MarkovChain& m) { call; })

const width::Area emissions_area({
    {"families-score", ON_ROWS(HMM, m.log_likelihood(x))},
    {"families-expect", ON_ROWS(HMM, m.expect(x))},
    {"families-fit",
     ON_ROWS(HMM, mk::fit_hmm(x, {.states = 3, .emission = m.emission().family()}))},
    {"families-residuals", ON_ROWS(HMM, m.residuals(x))},
    {"families-select", ON_ROWS(HMM, mk::select_hmm(x, {.sizes = {1, 2, 3}}))},
    {"families-errors", ON_ROWS(HMM, m.standard_errors(x))},
    {"families-bootstrap", ON_ROWS(HMM, m.bootstrap(x, {.replicates = 11}))},
    {"families-backtest", ON_ROWS(HMM, mk::backtest(m, x))},
    {"families-compare",
     ON_ROWS(HMM,
             mk::compare({{"hmm", m}, {"mixture", mk::Mixture(m.start(), m.shared_emission())}}, x,
                         {}))},
    {"families-sample",
     [](width::Arguments words) -> width::
                                    Call {
                                      return
                                          [model = mk::load(words[0]),
                                           rows = std::stoul(words[1])] { model.sample(rows, 2); };
                                    }},
});

const width::Area mixtures_area({
    {"mixture-score", ON_ROWS(Mixture, m.log_likelihood(x))},
    {"mixture-log-densities", ON_ROWS(Mixture, m.log_densities(x))},
    {"mixture-responsibilities", ON_ROWS(Mixture, m.responsibilities(x))},
    {"mixture-assign", ON_ROWS(Mixture, m.assign(x))},
    {"mixture-sample", ON_ROWS(Mixture, m.sample(x.rows(), 2))},
    {"mixture-forecast", ON_ROWS(Mixture, m.forecast(x, mk::ForecastOptions{.steps = 3}))},
    {"mixture-residuals", ON_ROWS(Mixture, m.residuals(x))},
    {"mixture-standard-errors", ON_ROWS(Mixture, m.standard_errors(x))},
    {"mixture-training",
     ON_ROWS(Mixture,
             m.fit(x, {.method = mk::Method::baum_welch, .max_iterations = 9, .tolerance = 0}))},
    {"mixture-default-fit", ON_ROWS(Mixture, mk::fit_mixture(x, {.components = 7}))},
    {"mixture-selection", ON_ROWS(Mixture, mk::select_mixture(x, {.sizes = {1, 2, 3}}))},
    {"mixture-against-an-HMM", ON_ROWS(Mixture, mk::compare_with_hmm(x, {.components = 2}))},
});

const width::Area chains_area({
    {"chain-fit",
     [](width::Arguments words) -> width::Call {
       const mk::ChainOptions options = {.order = std::stoul(words[2]),
                                         .smoothing = mk::parse_smoothing(words[3])};
       return on_rows_of<mk::MarkovChain>(
           [=](const auto& /*chain*/, const auto& x) { mk::fit_chain(x, options); })(words);
     }},
    {"chain-score", ON_ROWS(MarkovChain, m.log_likelihood(x))},
    {"chain-refit", ON_ROWS(MarkovChain, m.fit(x))},
    {"chain-sample", ON_ROWS(MarkovChain, m.sample(x.rows(), 2))},
    {"chain-forecast", ON_ROWS(MarkovChain, m.forecast(x, 5))},
    {"chain-backtest", ON_ROWS(MarkovChain, mk::backtest(m, x))},
    {"chain-order-selection", ON_ROWS(MarkovChain, mk::select_chain(x))},
    {"chain-independence", ON_ROWS(MarkovChain, mk::test_independence(x))},
    {"chain-homogeneity", ON_ROWS(MarkovChain, mk::test_homogeneity(x, {.periods = 3}))},
    {"chain-stationary", ON_CHAIN(mk::stationary(m.state_transitions()))},
    {"chain-classes", ON_CHAIN(m.classes())},
    {"chain-passage-to-a-target", ON_CHAIN(m.mean_first_passage(std::vector<std::size_t>{0}))},
    {"chain-all-passage-times", ON_CHAIN(m.mean_first_passage())},
    {"chain-absorption", ON_CHAIN(m.absorption())},
    {"chain-mixing-rate", ON_CHAIN(m.mixing_rate())},
    {"chain-entropy-rate", ON_CHAIN(mk::entropy_rate(m.state_transitions()))},
    {"chain-prediction", ON_CHAIN(m.predict({m.symbols()[0]}, 23))},
});

#undef ON_ROWS
#undef ON_CHAIN

}  // namespace
