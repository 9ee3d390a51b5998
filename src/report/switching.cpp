// A switching autoregression and its fit as text.

#include <fmt/ranges.h>

#include <cmath>

#include "markovkit/switching_results.hpp"
#include "report/estimates.hpp"
#include "report/fit_report.hpp"
#include "report/labels.hpp"
#include "report/predictor_tables.hpp"
#include "switching/regimes.hpp"

namespace markovkit {
namespace {

using detail::count_of;
using detail::TextTable;

std::string label(std::span<const std::string> names, std::string_view noun, std::size_t index) {
  return names.empty() ? fmt::format("{} {}", noun, index) : names[index];
}

/// A row for each term of each column's equation, and a column for each regime.
Description coefficient_table(const SwitchingAutoregression& model) {
  const detail::Structure& structure = model.regimes().structure;
  const Names& names = model.names();
  const std::size_t columns = structure.columns;
  const std::size_t lagged = structure.lags * columns;
  const std::size_t each = 2 + lagged + structure.regressors;
  const Array<double> covariances = model.regimes().covariances();
  const auto term = [&](std::size_t regime, std::size_t d,
                        std::size_t k) -> std::pair<std::string, double> {
    const std::vector<double>& values = model.regimes().coefficients;
    if (k-- == 0)
      return {std::string(to_string(structure.form)), values[structure.level(regime, d)]};
    if (k < lagged) {
      const std::string source =
          columns > 1 ? " of " + label(names.columns, "column", k % columns) : "";
      return {fmt::format("lag {}{}", 1 + k / columns, source),
              values[structure.ar(regime, k / columns, d, k % columns)]};
    }
    if ((k -= lagged) < structure.regressors)
      return {label(names.regressors, "regressor", k), values[structure.slope(regime, d, k)]};
    return {"std. dev.", std::sqrt(covariances.row(regime)[d * (columns + 1)])};
  };
  TextTable::Row header = {"term \\ state"};
  if (columns > 1) header.insert(header.begin(), "column");
  TextTable table(header.size());
  for (std::size_t regime = 0; regime < structure.states; ++regime)
    header.push_back(detail::state_label(names, regime));
  table.head(header);
  table.add_many(columns * each, [&](std::size_t row) {
    TextTable::Row cells = {term(0, row / each, row % each).first};
    if (columns > 1) cells.insert(cells.begin(), label(names.columns, "column", row / each));
    for (std::size_t regime = 0; regime < structure.states; ++regime)
      cells.push_back(fmt::format("{:.6g}", term(regime, row / each, row % each).second));
    return cells;
  });
  return table.titled("Coefficients");
}

Description switching_tables(const SwitchingAutoregression& model, TextTable facts,
                             std::size_t parameter_count) {
  const detail::Structure& structure = model.regimes().structure;
  const HMM& chain = model.regimes().chain;
  const Names& names = model.names();
  detail::add_name_facts(names, facts);
  const std::vector<std::string> switching = structure.switches.names(structure.form);
  facts.add({"switching", switching.empty() ? "nothing" : detail::short_list(switching)});
  facts.add({"start", std::string(to_string(chain.start_rule()))});
  facts.add({"free parameters", std::to_string(parameter_count)});
  return facts.titled(fmt::format("Switching autoregression: {}, {}, {} form",
                                  count_of(model.states(), "state"), count_of(model.lags(), "lag"),
                                  to_string(structure.form))) +
         coefficient_table(model) +
         detail::chain_tables(chain.with_names({names.states, {}, {}, names.covariates}));
}

}  // namespace

Description description_of(const SwitchingAutoregression& model) {
  return switching_tables(model, TextTable(2), model.parameter_count());
}

template <>
Description description_of(const Fit<SwitchingAutoregression>& fit) {
  return switching_tables(fit.model, detail::fit_facts(fit), fit.parameter_count) +
         detail::standard_error_section(fit) + detail::warning_section(fit);
}

std::string to_json(const Fit<SwitchingAutoregression>& fit) {
  return detail::fit_json(fit, to_json(fit.model),
                          {{"standard_errors", detail::standard_error_json(fit)}});
}

void write_sample(const SwitchingAutoregression& model, const SampleOptions& options,
                  OutputFile& out) {
  write_draw(data_layout(model),
             model.sample(options.inputs, options.length, options.seed, options.control), out);
}

}  // namespace markovkit
