#include "markovkit/results.hpp"

#include <algorithm>
#include <cmath>

#include "io/json_text.hpp"
#include "markovkit/model_file.hpp"
#include "report/estimates.hpp"
#include "report/labels.hpp"
#include "report/line_writer.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;
using detail::to_csv;

std::vector<std::string> observation_names(const HMM& model) {
  if (!model.names().columns.empty()) return model.names().columns;
  const std::size_t columns = model.emission().columns();
  if (columns == 1) return {"observation"};
  std::vector<std::string> names;
  for (std::size_t i = 0; i < columns; ++i) names.push_back(fmt::format("observation_{}", i));
  return names;
}

std::string score_json(const HMM& model, const Sequences& data, const ScoreOptions& options) {
  json::Members members = {
      {"log_likelihood", json::number(model.log_likelihood(data, options.control))},
      {"sequences", std::to_string(data.size())},
      {"rows", std::to_string(data.rows())},
      {"missing_values", std::to_string(data.count_missing())}};
  if (options.per_sequence) {
    members.emplace_back("sequence_names", json::strings(data.sequence_names()));
    members.emplace_back("log_likelihoods",
                         json::numbers(model.log_likelihoods(data, options.control)));
  }
  return json::object(members);
}

}  // namespace

void write_draw(const HMM& model, const Draw& draw, OutputFile& out) {
  detail::LineWriter lines(out);
  const std::vector<std::string> names = observation_names(model);
  for (const std::string& name : names) lines.write(to_csv(name), ',');
  lines.write(std::ranges::count(names, "state") > 0 ? "hidden_state\n" : "state\n");

  std::vector<std::string> symbols;
  for (const Symbol& symbol : model.emission().symbols())
    symbols.push_back(to_csv(to_string(symbol)));
  for (std::size_t row = 0; row < draw.states.size(); ++row) {
    for (const double value : draw.observations.row(row)) {
      if (!symbols.empty()) {
        lines.write(symbols[static_cast<std::size_t>(value)], ',');
      } else if (value == std::floor(value) && std::abs(value) < 1e18) {
        // A count of 100000 should not appear as 1e+05.
        lines.write(static_cast<std::int64_t>(value), ',');
      } else {
        lines.write(value, ',');
      }
    }
    lines.write(to_csv(detail::state_label(model.names(), draw.states[row])), '\n');
  }
  lines.flush();
}

void write_score(const HMM& model, const Sequences& data, const ScoreOptions& options,
                 OutputFile& out) {
  detail::LineWriter lines(out);
  if (options.json) {
    lines.write(score_json(model, data, options), '\n');
  } else if (options.per_sequence) {
    const std::vector<double> scores = model.log_likelihoods(data, options.control);
    lines.write("sequence,rows,log_likelihood\n");
    for (std::size_t i = 0; i < scores.size(); ++i) {
      lines.write(to_csv(detail::sequence_label(data, i)), ',', data.length(i), ',', scores[i],
                  '\n');
    }
  } else {
    lines.write(model.log_likelihood(data, options.control), '\n');
  }
  lines.flush();
}

std::string to_json(const Fit<HMM>& fit) {
  std::string model = to_json(fit.model);
  model.pop_back();
  return json::object({{"log_likelihood", json::number(fit.log_likelihood)},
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
                       {"history", json::numbers(fit.history)},
                       {"standard_errors", detail::standard_error_json(fit)},
                       {"model", std::move(model)}}) +
         '\n';
}

}  // namespace markovkit
