// Mixtures, their fits and their comparison with an HMM, as text and as JSON.

#include <cmath>

#include "markovkit/fit_mixture.hpp"
#include "report/emission_tables.hpp"
#include "report/estimates.hpp"
#include "report/fit_report.hpp"
#include "report/labels.hpp"
#include "report/selection.hpp"

namespace markovkit {
namespace {

using detail::TextTable;

Description mixture_tables(const Mixture& model, TextTable facts, std::size_t parameter_count) {
  detail::add_name_facts(model.names(), facts);
  detail::add_rule_facts(model.constraints(), model.priors(), facts);
  facts.add({"free parameters", std::to_string(parameter_count)});
  TextTable weights(1);
  weights.head({"state", "weight"});
  weights.add_many(model.components(), [&](std::size_t component) {
    return TextTable::Row{detail::state_label(model.names(), component),
                          detail::format_probability(model.weights()[component])};
  });
  return facts.titled(fmt::format("Mixture: {}, {} emission",
                                  detail::count_of(model.components(), "component"),
                                  to_string(model.emission().family()))) +
         detail::emission_tables(model.emission(), model.names()) + weights.titled("Weights");
}

TextTable::Row criteria_row(const char* name, const FitReport& fit) {
  return {name, std::to_string(fit.parameter_count), fmt::format("{:.2f}", fit.log_likelihood),
          fmt::format("{:.2f}", fit.aic), fmt::format("{:.2f}", fit.bic)};
}

template <class Model>
std::string nested_fit_json(const Fit<Model>& fit) {
  std::string text = to_json(fit);
  text.pop_back();
  return text;
}

}  // namespace

Description description_of(const Mixture& model) {
  return mixture_tables(model, TextTable(2), model.parameter_count());
}

template <>
Description description_of(const Fit<Mixture>& fit) {
  return mixture_tables(fit.model, detail::fit_facts(fit), fit.parameter_count) +
         detail::standard_error_section(fit) + detail::warning_section(fit);
}

std::string to_json(const Fit<Mixture>& fit) {
  return detail::fit_json(fit, to_json(fit.model),
                          {{"standard_errors", detail::standard_error_json(fit)}});
}

std::string to_json(const Selection<Mixture>& selection) {
  return detail::selection_json(selection, to_json(selection.best()));
}

Description description_of(const OrderComparison& comparison) {
  TextTable table(1);
  table.head({"model", "parameters", "log-likelihood", "AIC", "BIC"});
  table.add(criteria_row("mixture", comparison.mixture));
  table.add(criteria_row("HMM", comparison.hmm));
  const double p_value = comparison.p_value;
  const std::string_view verdict = std::isnan(p_value) ? "not known, as a fit has not converged"
                                   : p_value < 0.05    ? "yes, at the 5% level"
                                                       : "no evidence at the 5% level";
  return table.titled(fmt::format("Does the order of the rows matter? {}", verdict)) +
         detail::remark(
             fmt::format("Likelihood ratio {:.2f} on {} of freedom{}", comparison.statistic,
                         detail::count_of(comparison.degrees_of_freedom, "degree"),
                         std::isnan(p_value) ? "" : fmt::format(", p = {:.3g}", p_value)));
}

std::string to_json(const OrderComparison& comparison) {
  namespace json = detail::json_text;
  return json::object({{"statistic", json::number(comparison.statistic)},
                       {"degrees_of_freedom", std::to_string(comparison.degrees_of_freedom)},
                       {"p_value", json::number(comparison.p_value)},
                       {"warnings", json::strings(comparison.warnings)},
                       {"mixture", nested_fit_json(comparison.mixture)},
                       {"hmm", nested_fit_json(comparison.hmm)}}) +
         '\n';
}

void write_sample(const Mixture& model, const SampleOptions& options, OutputFile& out) {
  write_draw(data_layout(model),
             model.sample(options.inputs, options.length, options.seed, options.control), out);
}

}  // namespace markovkit
