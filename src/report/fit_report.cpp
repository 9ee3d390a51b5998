#include "report/fit_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "markovkit/results.hpp"
#include "markovkit/transform.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr std::size_t max_items_named = 8;

std::string why_stopped(const FitReport& fit) {
  const std::string iterations =
      count_of(std::max<std::size_t>(fit.history.size(), 1) - 1, "iteration");
  switch (fit.stop_reason) {
    case StopReason::converged:
      return fit.history.size() == 1 ? "needed no iteration" : "converged after " + iterations;
    case StopReason::iteration_limit:
      return "not converged: reached the limit of " + iterations;
    case StopReason::degenerate:
      return "degenerate after " + iterations + "; see the warnings";
    case StopReason::stopped:
      break;
  }
  return "not converged: stopped on request after " + iterations;
}

}  // namespace

std::string short_list(std::span<const std::string> items) {
  const auto shown = items.first(std::min(items.size(), max_items_named));
  std::string text = fmt::format("{}", fmt::join(shown, ", "));
  if (shown.size() < items.size()) text += fmt::format(", ... ({} in all)", items.size());
  return text;
}

TextTable fit_facts(const FitReport& fit) {
  TextTable facts(2);
  facts.add({"log-likelihood", fmt::format("{:.5f}", fit.log_likelihood)});
  facts.add({"AIC", fmt::format("{:.3f}", fit.aic)});
  facts.add({"BIC", fmt::format("{:.3f}", fit.bic)});
  facts.add({"training", why_stopped(fit)});
  if (fit.starts > 1)
    facts.add({"search",
               fmt::format("{} of {} starts reached this value", fit.starts_at_best, fit.starts)});
  facts.add({"data", fmt::format("{} in {}, {}", count_of(fit.rows, "row"),
                                 count_of(fit.sequences, "sequence"),
                                 count_of(fit.missing_values, "missing value"))});
  return facts;
}

void add_name_facts(const Names& names, TextTable& facts) {
  if (!names.columns.empty()) facts.add({"columns", short_list(names.columns)});
  if (names.transform != Transform::none)
    facts.add({"transform", std::string(to_string(names.transform))});
  if (!names.by.empty()) facts.add({"split by", names.by});
  if (!names.covariates.empty()) facts.add({"covariates", short_list(names.covariates)});
  if (!names.regressors.empty()) facts.add({"regressors", short_list(names.regressors)});
}

void add_rule_facts(const Constraints& constraints, const Priors& given, TextTable& facts) {
  std::vector<std::string> fixed;
  std::vector<std::string> tied;
  std::vector<std::string> priors;
  for (const Fixed& item : constraints.fixed) fixed.push_back(item.name);
  for (const auto& names : constraints.tied)
    tied.push_back(fmt::format("{}", fmt::join(names, " = ")));
  for (const Dirichlet& prior : given.dirichlet) priors.push_back("Dirichlet on " + prior.name);
  if (given.sticky > 0) priors.push_back(fmt::format("sticky {}", given.sticky));
  for (const Conjugate& prior : given.conjugate) priors.push_back("conjugate on " + prior.name);
  if (!fixed.empty()) facts.add({"fixed", short_list(fixed)});
  if (!tied.empty()) facts.add({"tied", short_list(tied)});
  if (!priors.empty()) facts.add({"priors", short_list(priors)});
}

Description warning_section(const FitReport& fit) {
  if (fit.warnings.empty()) return {};
  TextTable table(0);
  for (const std::string& warning : fit.warnings) table.note(warning);
  return table.titled("Warnings");
}

std::string fit_json(const FitReport& fit, std::string model_file, const json_text::Members& own) {
  namespace json = json_text;
  json::Members members = {{"log_likelihood", json::number(fit.log_likelihood)},
                           {"aic", json::number(fit.aic)},
                           {"bic", json::number(fit.bic)},
                           {"parameter_count", std::to_string(fit.parameter_count)},
                           {"converged", fit.converged ? "true" : "false"},
                           {"stop_reason", json::string(to_string(fit.stop_reason))},
                           {"degenerate", fit.degenerate ? "true" : "false"},
                           {"starts", std::to_string(fit.starts)},
                           {"starts_at_best", std::to_string(fit.starts_at_best)},
                           {"warnings", json::strings(fit.warnings)},
                           {"sequences", std::to_string(fit.sequences)},
                           {"rows", std::to_string(fit.rows)},
                           {"missing_values", std::to_string(fit.missing_values)},
                           {"history", json::numbers(fit.history)}};
  members.insert(members.end(), own.begin(), own.end());
  if (model_file.ends_with('\n')) model_file.pop_back();
  members.emplace_back("model", std::move(model_file));
  return json::object(members) + '\n';
}

}  // namespace detail

std::string to_json(const FitReport& fit, std::string model_file) {
  return detail::fit_json(fit, std::move(model_file), {});
}

}  // namespace markovkit
