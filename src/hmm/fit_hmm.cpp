#include "markovkit/fit_hmm.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/probabilities.hpp"
#include "markovkit/emission/categorical.hpp"

namespace markovkit {
namespace {

std::shared_ptr<const Emission> random_symbols(const Sequences& data, const HMMOptions& options,
                                               Random& random) {
  std::vector<Symbol> symbols = options.symbols;
  if (symbols.empty()) symbols.assign(data.symbols().begin(), data.symbols().end());
  auto probabilities = Array<double>::uninitialized({options.states, symbols.size()});
  for (double& probability : probabilities) probability = 0.5 + detail::uniform(random);
  for (std::size_t state = 0; state < options.states; ++state) {
    detail::set_proportional(probabilities.row(state), probabilities.row(state));
  }
  return std::make_shared<Categorical>(std::move(probabilities), std::move(symbols));
}

/// Centres between the mean and random rows, each with the spread of all the data.
std::shared_ptr<const Emission> random_centres(const Sequences& data, Family family,
                                               const HMMOptions& options, Random& random) {
  const std::size_t columns = data.columns();
  const HMM pooled =
      HMM({1}, {{1}},
          Gaussian(Array<double>::filled({1, columns}, 0), Array<double>::filled({1, columns}, 1)))
          .fit(data, {.max_iterations = 2})
          .model;
  const Parameters overall = pooled.emission().parameters();
  Shape leading = {options.states};
  if (family == Family::gaussian_mixture) leading.push_back(options.components.value_or(2));
  Shape shape = leading;
  if (columns > 1) shape.push_back(columns);
  auto centres = Array<double>::uninitialized(shape);
  for (std::size_t at = 0, row = 0; at < centres.size(); ++at) {
    if (at % columns == 0) row = random() % data.rows();
    const double value = data.at(row, at % columns);
    const double mean = overall.at("means")[at % columns];
    centres[at] =
        std::isnan(value) ? mean : mean + (value - mean) * (0.7 + 0.3 * detail::uniform(random));
  }
  if (family == Family::poisson) {
    for (double& rate : centres) rate = std::abs(rate);
    return make_emission(family, {{"rates", centres}});
  }
  Parameters parameters = {{"means", centres}};
  if (leading.size() > 1)
    parameters["weights"] = Array<double>::filled(leading, 1.0 / static_cast<double>(leading[1]));
  const Covariance form =
      options.covariance.value_or(columns > 1 ? Covariance::full : Covariance::diagonal);
  const bool matrices = form == Covariance::full || form == Covariance::tied;
  if (form == Covariance::tied) leading.pop_back();
  if (matrices) leading.insert(leading.end(), 2, columns);
  auto spread = Array<double>::filled(form == Covariance::diagonal ? shape : leading, 0);
  for (std::size_t at = 0; at < spread.size(); ++at) {
    if (!matrices || at % columns == at / columns % columns)
      spread[at] = overall.at("variances")[at % columns];
  }
  parameters[matrices ? "covariances" : "variances"] = spread;
  return make_emission(family, parameters);
}

}  // namespace

Fit<HMM> fit_hmm(const Sequences& given, const HMMOptions& options) {
  const std::size_t states = options.states;
  if (states == 0 || states > given.rows())
    detail::fail("cannot fit {} states to {} rows", states, given.rows());
  const Family family =
      options.emission.value_or(given.coded() ? Family::categorical : Family::gaussian);
  const Sequences data = family == Family::categorical ? given.as_symbols() : given;
  const Start start =
      options.start.value_or(data.size() >= 30 ? StartRule::estimated : StartRule::stationary);
  auto transitions = Array<double>::filled({states, states}, 0.1 / static_cast<double>(states));
  for (std::size_t state = 0; state < states; ++state) transitions(state, state) += 0.9;

  Random random(options.seed);
  std::optional<Fit<HMM>> best;
  for (std::size_t k = 0; k < options.restarts.value_or(data.rows() > 100000 ? 1 : 10) || !best;
       ++k) {
    const HMM model(Array<double>::filled({states}, 1.0 / static_cast<double>(states)), transitions,
                    family == Family::categorical ? random_symbols(data, options, random)
                                                  : random_centres(data, family, options, random));
    Fit<HMM> fit = model.fit(data, {start, Method::automatic, options.max_iterations,
                                    options.tolerance, options.progress, options.control});
    if (!best || fit.log_likelihood > best->log_likelihood) best = std::move(fit);
    if (best->stop_reason == StopReason::stopped) break;
  }
  best->model =
      best->model.with_names({.columns = {data.column_names().begin(), data.column_names().end()}});
  return *std::move(best);
}

}  // namespace markovkit
