// A forecast as CSV and as JSON.

#include "markovkit/judging_results.hpp"
#include "report/json_rows.hpp"
#include "report/labels.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;
using detail::to_csv;

/// The arrays that have a number for each column; none for symbols.
using Summaries = std::vector<std::pair<std::string_view, const Array<double>*>>;

std::vector<std::string> symbol_texts(const Emission& emission) {
  std::vector<std::string> texts;
  for (const Symbol& symbol : emission.symbols()) texts.push_back(to_string(symbol));
  return texts;
}

void write_header(const HMM& model, const Summaries& summaries, detail::LineWriter& lines) {
  const std::size_t columns = model.emission().columns();
  const auto& names = model.names().columns;
  lines.write("step");
  for (std::size_t column = 0; column < columns; ++column) {
    const std::string suffix =
        columns == 1 ? "" : '_' + (names.empty() ? std::to_string(column) : names[column]);
    for (const auto& [name, values] : summaries)
      lines.write(',', to_csv(std::string(name) + suffix));
  }
  for (const std::string& symbol : symbol_texts(model.emission()))
    lines.write(',', to_csv("symbol_" + symbol));
  for (std::size_t state = 0; state < model.states(); ++state)
    lines.write(',', to_csv("p_" + detail::state_label(model.names(), state)));
  lines.write('\n');
}

void write_csv(const HMM& model, const Dataset& data, const Forecast& forecast,
               const Summaries& summaries, detail::LineWriter& lines) {
  const bool named = data.sequences.size() > 1 || !data.sequences.sequence_names().empty();
  if (named) lines.write("sequence,");
  write_header(model, summaries, lines);
  for (std::size_t row = 0; row < forecast.states.shape()[0]; ++row) {
    if (named)
      lines.write(to_csv(detail::sequence_label(data.sequences, row / forecast.steps)), ',');
    lines.write(row % forecast.steps + 1);
    for (std::size_t column = 0; column < model.emission().columns(); ++column) {
      for (const auto& [name, values] : summaries) lines.write(',', values->row(row)[column]);
    }
    for (const Array<double>* probabilities : {&forecast.probabilities, &forecast.states}) {
      if (probabilities->empty()) continue;
      for (const double probability : probabilities->row(row)) lines.write(',', probability);
    }
    lines.write('\n');
  }
}

void write_json(const Dataset& data, const Forecast& forecast, const Summaries& summaries,
                double level, detail::LineWriter& lines) {
  const auto in_order = [&](const auto& visit) {
    for (std::size_t row = 0; row < forecast.states.shape()[0]; ++row) visit(row);
  };
  lines.write("{\n  \"steps\": ", forecast.steps,
              ",\n  \"sequence_names\": ", json::strings(data.sequences.sequence_names()));
  if (summaries.empty()) {
    lines.write(",\n  \"symbols\": ", json::strings(symbol_texts(*forecast.emission)));
  } else {
    lines.write(",\n  \"level\": ", level);
  }
  for (const auto& [name, values] : summaries) write_json_rows(name, *values, in_order, lines);
  write_json_rows("probabilities", forecast.probabilities, in_order, lines);
  write_json_rows("states", forecast.states, in_order, lines);
  lines.write("\n}\n");
}

}  // namespace

void write_forecast(const HMM& model, const Dataset& data, const ForecastOutput& options,
                    OutputFile& out) {
  const Forecast forecast = model.forecast(data.sequences, options.steps, options.control);
  Interval interval;
  Summaries summaries;
  if (!forecast.mean.empty()) {
    interval = forecast.interval(options.level, options.control);
    summaries = {{"mean", &forecast.mean},
                 {"variance", &forecast.variance},
                 {"lower", &interval.lower},
                 {"upper", &interval.upper}};
  }
  detail::LineWriter lines(out);
  if (options.json) {
    write_json(data, forecast, summaries, options.level, lines);
  } else {
    write_csv(model, data, forecast, summaries, lines);
  }
  lines.flush();
}

}  // namespace markovkit
