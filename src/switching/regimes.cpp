// From regimes and lags to the states and regressors of the engine.

#include "switching/regimes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "core/values.hpp"
#include "markovkit/spelling.hpp"
#include "transition/edges.hpp"

namespace markovkit::detail {
namespace {

using Part = std::pair<std::string_view, bool Switches::*>;

std::array<Part, 4> parts_of(SwitchingForm form) {
  return {{{to_string(form), &Switches::level},
           {"ar", &Switches::ar},
           {"regressors", &Switches::regressors},
           {"variance", &Switches::variance}}};
}

/// Calls `visit(from, to, edge)` for each move between engine states, with the regimes' edge.
template <class Visit>
void for_each_move(const Transitions& regimes, std::size_t states, const Visit& visit) {
  const std::size_t count = regimes.states();
  for (std::size_t from = 0; from < states; ++from) {
    for (auto edge = regimes.offsets()[from % count]; edge < regimes.offsets()[from % count + 1];
         ++edge)
      visit(from, from * count % states + regimes.targets()[edge], edge);
  }
}

Transitions engine_logits(const Transitions& regimes, std::size_t states) {
  check_limit("with covariates, the number of paths of regimes over the lags", states,
              limit::driven_regime_paths, "use fewer lags, or the intercept form");
  const std::size_t terms = 1 + regimes.covariate_count();
  auto logits = Array<double>::filled({states, states, terms}, 0);
  auto mask = Array<double>::filled({states, states}, 0);
  for_each_move(regimes, states, [&](std::size_t from, std::size_t to, std::size_t edge) {
    mask(from, to) = 1;
    std::copy_n(&regimes.logits().row(from % regimes.states())[regimes.targets()[edge] * terms],
                terms, &logits.row(from)[to * terms]);
  });
  return Transitions::logit(std::move(logits), mask);
}

/// A move of probability zero stays an edge, so that the edges match the regimes'.
Transitions engine_transitions(const Transitions& regimes, std::size_t states) {
  if (states == regimes.states()) return regimes;
  if (regimes.varies()) return engine_logits(regimes, states);
  std::vector<Edge> edges;
  std::vector<double> probabilities;
  for_each_move(regimes, states, [&](std::size_t from, std::size_t to, std::size_t edge) {
    const auto* first = &regimes.offsets()[from % regimes.states()];
    edges.push_back({from, to, 1 / static_cast<double>(first[1] - first[0])});
    probabilities.push_back(regimes.probabilities()[edge]);
  });
  return Transitions::from_edges(states, std::move(edges))
      .with_probabilities(std::move(probabilities));
}

// Sequences start with any regimes before the first: no row that counts depends on those.
HMM engine_of(const Structure& structure, std::span<const double> values, const HMM& chain) {
  const std::size_t states = structure.engine_states();
  const std::size_t columns = structure.columns;
  const Array<double> each = dynamic_cast<const Gaussian&>(chain.emission()).covariances();
  auto coefficients = Array<double>::uninitialized({states, columns, structure.terms()});
  auto covariances = Array<double>::uninitialized({states, columns, columns});
  for (std::size_t state = 0; state < states; ++state) {
    structure.expand(state, values, coefficients.row(state));
    std::ranges::copy(each.row(state % structure.states), covariances.row(state).begin());
  }
  auto start = Array<double>::filled({states}, 0);
  std::ranges::copy(chain.start(), start.begin());
  return {std::move(start), engine_transitions(chain.transitions(), states),
          GaussianRegression(std::move(coefficients), {}, covariances)};
}

std::vector<double> means_of(std::span<const double> values, std::size_t columns) {
  if (columns == 0) return {};
  const Covariates centred = Covariates(values, columns).centred();
  return {centred.origin().begin(), centred.origin().end()};
}

void subtract(std::span<double> rows, std::span<const double> offsets) {
  for (std::size_t at = 0; at < rows.size() && !offsets.empty(); ++at)
    rows[at] -= offsets[at % offsets.size()];
}

std::span<const double> all_of(const Covariates& given) {
  return {given.data(), given.rows() * given.columns()};
}

}  // namespace

Switches Switches::parse(std::span<const std::string> names, SwitchingForm form) {
  const auto parts = parts_of(form);
  Switches switches;
  for (const std::string& name : names) {
    const auto* found = std::ranges::find(parts, name, &Part::first);
    if (found == parts.end()) {
      const std::vector<std::string_view> known = {to_string(form), "ar", "regressors", "variance"};
      fail("\"{0}\" cannot switch in the {1} form; choose from {1}, ar, regressors and variance{2}",
           name, to_string(form), did_you_mean(name, known));
    }
    switches.*found->second = true;
  }
  return switches;
}

std::vector<std::string> Switches::names(SwitchingForm form) const {
  std::vector<std::string> all;
  for (const auto& [name, member] : parts_of(form)) {
    if (this->*member) all.emplace_back(name);
  }
  return all;
}

std::vector<std::string> Structure::names() const {
  std::vector<std::string> all;
  const auto add = [&](const std::string& name, bool switching, Shape shape) {
    if (switching) shape.insert(shape.begin(), states);
    for (std::size_t k = 0; k < element_count(shape); ++k)
      all.push_back(shape.empty() ? name.substr(0, name.size() - 1) : entry_name(name, shape, k));
  };
  const bool one = columns == 1;
  add(fmt::format("{}s", to_string(form)), switches.level, one ? Shape{} : Shape{columns});
  add("ar", switches.ar, one ? Shape{lags} : Shape{lags, columns, columns});
  add("coefficients", switches.regressors, one ? Shape{regressors} : Shape{columns, regressors});
  return all;
}

std::size_t Structure::engine_states() const {
  for (const std::size_t size : {lags, regressors, terms()})
    check_limit("the number of terms for lags and regressors", size, limit::switching_terms);
  const std::string_view advice = depth() > 0 ? "use fewer regimes or lags, or the intercept form, "
                                                "which need not follow the regimes of the lags"
                                              : "use fewer regimes or lags";
  check_limit("the number of paths of regimes over the lags",
              std::pow(static_cast<double>(states), static_cast<double>(depth() + 1)),
              limit::regime_paths, advice);
  std::size_t count = states;
  for (std::size_t lag = 0; lag < depth(); ++lag) count *= states;
  check_limit("the number of sums that the regimes' regressions keep",
              count * terms() * (terms() + columns), limit::regime_sums, advice);
  return count;
}

void Structure::expand(std::size_t state, std::span<const double> coefficients,
                       std::span<double> out) const {
  std::ranges::fill(out, 0);
  for_each_summand(state, [&](std::size_t entry, std::size_t a, std::size_t b) {
    out[entry] += b == none ? coefficients[a] : -coefficients[a] * coefficients[b];
  });
}

void Structure::write_terms(const double* values, const double* given, double* out) const {
  // Rows are mostly one number, for which a call to copy them would take longest.
  for (std::size_t e = 0; e < columns; ++e) {
    for (std::size_t lag = 0; lag < lags; ++lag)
      out[lag * columns + e] = (values - (lag + 1) * columns)[e];
  }
  out += lags * columns;
  for (std::size_t lag = 0; lag < regressor_rows() && regressors > 0; ++lag)
    out = std::copy_n(given - lag * regressors, regressors, out);
}

Regimes::Regimes(const Structure& shape, std::vector<double> values, HMM hidden)
    : structure(shape),
      coefficients(std::move(values)),
      chain(std::move(hidden)),
      engine(engine_of(structure, coefficients, chain)) {}

Regimes Regimes::permuted(std::span<const std::size_t> order) const {
  std::vector<double> moved = coefficients;
  const auto move = [&](bool switching, std::size_t first, std::size_t last) {
    const std::size_t each = (last - first) / order.size();
    for (std::size_t k = 0; k < order.size() && switching; ++k)
      std::copy_n(coefficients.data() + first + order[k] * each, each,
                  moved.data() + first + k * each);
  };
  move(structure.switches.level, 0, structure.first_ar());
  move(structure.switches.ar, structure.first_ar(), structure.first_slope());
  move(structure.switches.regressors, structure.first_slope(), structure.size());
  return {structure, std::move(moved), chain.permuted(order)};
}

Gaussian errors_of(const Structure& structure, const Array<double>& covariances) {
  const std::size_t columns = structure.columns;
  const auto zeros = Array<double>::filled({structure.states, columns}, 0);
  if (!structure.switches.variance)
    return {zeros, {}, Array<double>::from({columns, columns}, covariances.row(0))};
  if (columns > 1) return {zeros, {}, covariances};
  return {zeros, Array<double>::from({structure.states}, covariances)};
}

Offsets::Offsets(const Structure& structure, const Sequences& data) {
  check_input_count(data.regressors(), InputKind::regressors, structure.regressors);
  const Switches& switches = structure.switches;
  if (switches.level || !switches.ar || structure.form == SwitchingForm::mean)
    columns = means_of(numbers_of(data, structure.columns), structure.columns);
  if (switches.level || !switches.regressors)
    regressors = means_of(all_of(data.regressors()), structure.regressors);
}

void Offsets::restore(const Structure& structure, std::span<double> coefficients, double sign,
                      bool constant) const {
  for (std::size_t at = 0; at < structure.first_ar(); ++at) {
    const std::size_t regime = at / structure.columns;
    const std::size_t d = at % structure.columns;
    double change = constant && !columns.empty() ? columns[d] : 0;
    for (std::size_t k = 0; k < regressors.size(); ++k)
      change -= coefficients[structure.slope(regime, d, k)] * regressors[k];
    for (std::size_t k = 0;
         k < structure.lags * columns.size() && structure.form != SwitchingForm::mean; ++k) {
      const std::size_t e = k % columns.size();
      change -= coefficients[structure.ar(regime, k / columns.size(), d, e)] * columns[e];
    }
    coefficients[at] += sign * change;
  }
}

void sum_by_regime(std::span<const double> probabilities, std::span<double> out) {
  double total = 0;
  for (std::size_t regime = 0; regime < out.size(); ++regime) {
    double sum = 0;
    for (std::size_t at = regime; at < probabilities.size(); at += out.size())
      sum += probabilities[at];
    total += out[regime] = sum;
  }
  for (double& probability : out) probability /= total;
}

Array<double> by_regime(Array<double> probabilities, std::size_t regimes) {
  if (probabilities.shape()[1] == regimes) return probabilities;
  const std::size_t rows = probabilities.shape()[0];
  const std::size_t states = probabilities.shape()[1];
  auto sums = Array<double>::uninitialized({rows, regimes});
  for (std::size_t row = 0; row < rows; ++row)
    sum_by_regime({&probabilities[row * states], states}, {&sums[row * regimes], regimes});
  return sums;
}

Array<double> numbers_of(const Sequences& data, std::size_t columns) {
  if (data.coded() || data.mixed())
    fail("a switching autoregression takes numbers, and these data are symbols");
  if (data.columns() != columns) {
    fail("the data have {} column{}, but the model has {}", data.columns(),
         data.columns() == 1 ? "" : "s", columns);
  }
  auto values = Array<double>::uninitialized({data.rows() * columns});
  for_each_value(data, [&](std::size_t at, double value) { values[at] = value; });
  const auto wild =
      std::ranges::find_if(values, [](double y) { return std::abs(y) > largest_input; });
  if (wild == values.end()) return values;
  const auto at = static_cast<std::size_t>(wild - values.begin());
  fail("{}: {} is {}", data.where(at / columns, at % columns), *wild,
       std::isinf(*wild) ? "not a finite number; mark it as missing"
                         : "too large to square; rescale the data");
}

void check_inputs(const Structure& structure, const Sequences& data) {
  check_input_count(data.regressors(), InputKind::regressors, structure.regressors);
  check_input_values(data, InputKind::regressors);
  if (!data.labels().empty()) fail("a switching autoregression takes no labels");
}

Sequences engine_data(const Structure& structure, const Sequences& data, const Offsets& offsets) {
  check_inputs(structure, data);
  const std::size_t columns = structure.columns;
  const std::size_t width = structure.terms() - 1;
  Array<double> scored = numbers_of(data, columns);
  std::vector<double> given(all_of(data.regressors()).begin(), all_of(data.regressors()).end());
  subtract(scored, offsets.columns);
  subtract(given, offsets.regressors);
  auto terms = Array<double>::uninitialized({data.rows() * width});
  std::vector<std::size_t> lengths, unscored;
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    lengths.push_back(data.length(sequence));
    const std::size_t end = data.offset(sequence + 1);
    for (std::size_t row = data.offset(sequence), whole = 0; row < end; ++row) {
      heed_interrupts_at(row);
      const double* own = &scored[row * columns];
      if (whole < structure.lags)
        unscored.push_back(row);
      else
        structure.write_terms(own, given.data() + row * structure.regressors,
                              terms.data() + row * width);
      whole = std::isnan(std::accumulate(own, own + columns, 0.0)) ? 0 : whole + 1;
    }
  }
  for (const std::size_t row : unscored) {
    std::fill_n(&scored[row * columns], columns, missing);
    std::fill_n(terms.data() + row * width, width, 0);
  }
  return Sequences(std::move(scored), lengths, columns)
      .with_inputs(
          {data.covariates(), width > 0 ? Covariates(std::move(terms), width) : Covariates()})
      .with_weights({data.weights().begin(), data.weights().end()})
      .with_locator(
          [data](std::size_t row, std::size_t column) { return data.where(row, column); });
}

Sequences along_path(const Structure& structure, const Sequences& data,
                     std::span<const std::int32_t> regimes) {
  if (regimes.size() != data.rows())
    fail("there are {} states for {} rows", regimes.size(), data.rows());
  const std::size_t states = structure.engine_states();
  std::vector<std::int32_t> labels(data.rows());
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    for (std::size_t row = data.offset(sequence), state = 0; row < data.offset(sequence + 1);
         ++row) {
      if (static_cast<std::size_t>(regimes[row]) >= structure.states) {
        fail("{}: there is no state {}; the states are 0 to {}", data.where(row), regimes[row],
             structure.states - 1);
      }
      state = state * structure.states % states + regimes[row];
      labels[row] = static_cast<std::int32_t>(state);
    }
  }
  return data.with_labels(std::move(labels));
}

}  // namespace markovkit::detail
