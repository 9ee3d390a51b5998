// ARIMA models, their fits and predictions, and a series' correlations, as text, CSV and JSON.

#include <fmt/ranges.h>

#include <cmath>

#include "core/fail.hpp"
#include "markovkit/arima_results.hpp"
#include "markovkit/correlation.hpp"
#include "report/carried.hpp"
#include "report/estimates.hpp"
#include "report/fit_report.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;
using detail::TextTable;

constexpr std::size_t candidates_shown = 5;

std::string title_of(const ARIMAOrder& order, const SeasonalOrder& seasonal, bool has_mean) {
  const bool differenced = order.differences + seasonal.differences > 0;
  const char* level = differenced ? (has_mean ? " with drift" : "")
                                  : (has_mean ? " with a mean" : " with mean zero");
  return to_string(order, seasonal) + level;
}

Description heading(const ARIMA& model, TextTable facts) {
  detail::add_name_facts(model.names(), facts);
  return facts.titled(fmt::format("{}: {}",
                                  title_of(model.order(), model.seasonal(), model.has_mean()),
                                  detail::count_of(model.parameter_count(), "free parameter")));
}

Description parameter_table(const ARIMA& model) {
  std::vector<std::string> names = model.parameter_names();
  const std::vector<double> values = model.parameter_values();
  const std::vector<std::string>& regressors = model.names().regressors;
  for (std::size_t k = 0; k < regressors.size(); ++k)
    names[names.size() - 1 - regressors.size() + k] += ' ' + regressors[k];
  TextTable table(1);
  for (std::size_t k = 0; k < names.size(); ++k) {
    // A mean far from zero keeps the digits that the noise leaves it.
    const double spreads =
        names[k] == "mean" ? std::abs(values[k]) / std::sqrt(model.variance()) : 1;
    const int digits =
        std::min(6 + static_cast<int>(std::log10(std::clamp(spreads / 100, 1.0, 1e20))), 16);
    table.add({names[k], fmt::format("{:.{}g}", values[k], digits)});
  }
  return table.titled("Parameters");
}

Description candidate_table(std::span<const ARIMACandidate> candidates) {
  if (candidates.empty()) return {};
  TextTable table(1);
  table.head({"model", "log-likelihood", "AICc"});
  for (const ARIMACandidate& own :
       candidates.first(std::min(candidates.size(), candidates_shown))) {
    table.add({title_of(own.order, own.seasonal, own.has_mean),
               fmt::format("{:.3f}", own.log_likelihood), fmt::format("{:.3f}", own.aicc)});
  }
  return table.titled(fmt::format("The best of {}", detail::count_of(candidates.size(), "model")));
}

std::string json_of(const ARIMAOrder& order) {
  return fmt::format("[{}, {}, {}]", order.ar, order.differences, order.ma);
}

std::string json_of(const SeasonalOrder& order) {
  return fmt::format("[{}, {}, {}, {}]", order.ar, order.differences, order.ma, order.period);
}

std::string json_of(const SeriesTest& test) {
  return fmt::format(R"({{"statistic": {}, "p_value": {}, "lags": {}}})",
                     json::number(test.statistic), json::number(test.p_value), test.lags);
}

struct NamedTest {
  std::string key;
  std::string name;
  std::string meaning;
  SeriesTest test;
};

std::vector<NamedTest> tests_of(const Sequences& data, std::optional<std::size_t> lags,
                                const Control& control) {
  std::vector<NamedTest> tests = {
      {"ljung_box", "Ljung-Box", "the values are correlated", ljung_box(data, lags, 0, control)}};
  if (data.size() > 1) return tests;
  tests.push_back(
      {"kpss", "KPSS", "they are not stationary about a level", kpss(data, {}, false, control)});
  tests.push_back({"kpss_trend", "KPSS with trend", "they are not stationary about a line",
                   kpss(data, {}, true, control)});
  return tests;
}

}  // namespace

Description description_of(const ARIMA& model) {
  return heading(model, TextTable(2)) + parameter_table(model);
}

template <>
Description description_of(const Fit<ARIMA>& fit) {
  TextTable facts = detail::fit_facts(fit);
  facts.add({"AICc", fmt::format("{:.3f}", fit.aicc)});
  const std::optional<StandardErrors> errors = detail::cheap_errors(fit);
  return heading(fit.model, std::move(facts)) +
         (errors ? Description() : parameter_table(fit.model)) +
         detail::standard_error_section(errors, fit.converged && fit.history.size() > 1) +
         candidate_table(fit.candidates) + detail::warning_section(fit);
}

std::string to_json(const Fit<ARIMA>& fit) {
  std::vector<std::string> candidates;
  candidates.reserve(fit.candidates.size());
  for (const ARIMACandidate& own : fit.candidates) {
    candidates.push_back(fmt::format(
        R"({{"order": {}, "seasonal": {}, "has_mean": {}, "log_likelihood": {}, "aicc": {}}})",
        json_of(own.order), json_of(own.seasonal), own.has_mean, json::number(own.log_likelihood),
        json::number(own.aicc)));
  }
  return detail::fit_json(fit, to_json(fit.model),
                          {{"aicc", json::number(fit.aicc)},
                           {"observations", json::number(fit.observations)},
                           {"order", json_of(fit.model.order())},
                           {"seasonal", json_of(fit.model.seasonal())},
                           {"candidates", json::lines(candidates)},
                           {"standard_errors", detail::standard_error_json(fit)}});
}

void write_sample(const ARIMA& model, const SampleOptions& options, OutputFile& out) {
  write_draw(data_layout(model),
             model.sample(options.inputs, options.length, options.seed, options.control), out);
}

void write_predictions(const ARIMA& model, const Dataset& data, const Control& control,
                       OutputFile& out) {
  const detail::TableSource* source = data.table.get();
  if (source == nullptr || !source->table.has_text())
    detail::fail("to write predictions, read a table with keep_text");
  const Forecast predicted = model.predict(data.sequences, control);
  detail::LineWriter lines(out);
  const detail::CarriedCells carried(*source);
  carried.write_names(lines);
  lines.write(detail::fresh_column(source, "mean", "predicted_"), ',',
              detail::fresh_column(source, "variance", "predicted_"), '\n');
  detail::for_each_row_of_file(source, data.sequences.rows(), [&](std::size_t row) {
    carried.write_row(row, lines);
    if (std::isnan(predicted.mean[row]))
      lines.write(",\n");
    else
      lines.write(predicted.mean[row], ',', predicted.variance[row], '\n');
  });
  lines.flush();
}

std::string describe_correlations(const Sequences& data, std::optional<std::size_t> lags,
                                  bool as_json, const Control& control) {
  const std::vector<double> plain = acf(data, lags, control);
  const std::vector<double> partial = pacf(data, lags, control);
  const std::vector<NamedTest> tests = tests_of(data, lags, control);
  if (as_json) {
    json::Members members = {{"acf", json::numbers(plain)}, {"pacf", json::numbers(partial)}};
    for (const NamedTest& own : tests) members.emplace_back(own.key, json_of(own.test));
    return json::object(members) + '\n';
  }
  const auto cell = [](double value) {
    return std::isnan(value) ? "-" : fmt::format("{:.4f}", value);
  };
  TextTable table(0);
  table.head({"lag", "ACF", "PACF"});
  for (std::size_t lag = 1; lag < plain.size(); ++lag)
    table.add({std::to_string(lag), cell(plain[lag]), cell(partial[lag])});
  TextTable results(2);
  results.head({"test", "a small p says", "lags", "statistic", "p"});
  for (const auto& [key, name, meaning, test] : tests)
    results.add({name, meaning, std::to_string(test.lags), cell(test.statistic),
                 fmt::format("{:.3g}", test.p_value)});
  const double band = 1.96 / std::sqrt(static_cast<double>(data.rows() - data.count_missing()));
  const std::string title =
      fmt::format("Autocorrelations (noise keeps 95% of them within {:.4f} of zero)", band);
  return (table.titled(title) + results.titled("Tests")).text();
}

}  // namespace markovkit
