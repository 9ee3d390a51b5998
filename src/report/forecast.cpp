// Forecasts and backtests as text, CSV and JSON.

#include <cmath>

#include "io/table.hpp"
#include "markovkit/emission/independent.hpp"
#include "markovkit/judging_results.hpp"
#include "report/json_rows.hpp"
#include "report/labels.hpp"
#include "report/text_table.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;
using detail::LineWriter;
using detail::to_csv;

/// The arrays that have a number for each row and column; none for symbols.
using Summaries = std::vector<std::pair<std::string_view, const Array<double>*>>;

std::vector<std::string> texts_of(std::span<const Symbol> symbols) {
  std::vector<std::string> texts;
  for (const Symbol& symbol : symbols) texts.push_back(to_string(symbol));
  return texts;
}

bool names_sequences(const Sequences& data) {
  return data.size() > 1 || !data.sequence_names().empty();
}

void write_summary_names(const Summaries& summaries, std::size_t columns,
                         std::span<const std::string> names, LineWriter& lines) {
  for (std::size_t column = 0; column < columns; ++column) {
    const std::string suffix =
        columns == 1 ? "" : '_' + (names.empty() ? std::to_string(column) : names[column]);
    for (const auto& [name, values] : summaries)
      lines.write(',', to_csv(std::string(name) + suffix));
  }
}

void write_cell(double value, LineWriter& lines) {
  std::isnan(value) ? lines.write(',') : lines.write(',', value);
}

void write_summaries(const Summaries& summaries, std::size_t columns, std::size_t row,
                     LineWriter& lines) {
  for (std::size_t column = 0; column < columns; ++column) {
    for (const auto& [name, values] : summaries) write_cell(values->row(row)[column], lines);
  }
}

void write_json_array(std::string_view name, const Array<double>& values, LineWriter& lines) {
  const auto in_order = [&](const auto& visit) {
    for (std::size_t row = 0; row < values.shape()[0]; ++row) visit(row);
  };
  write_json_rows(name, values, in_order, lines);
}

class ForecastWriter {
 public:
  ForecastWriter(const Forecast& forecast, const Names& names, const Sequences& data,
                 LineWriter& lines)
      : forecast_(forecast),
        names_(names),
        data_(data),
        lines_(lines),
        symbols_(texts_of(forecast.symbols)) {
    if (forecast.emissions.empty()) return;
    for (const auto& [column, part] : forecast.emissions[0]->parts()) {
      if (!part->symbols().empty())
        symbolic_.emplace_back(column, forecast_of_column(forecast, column));
    }
  }

  void write_csv(const Summaries& summaries) {
    lines_.write(names_sequences(data_) ? "sequence,step" : "step");
    write_summary_names(summaries, forecast_.columns(), names_.columns, lines_);
    for (const std::string& symbol : symbols_) lines_.write(',', to_csv("symbol_" + symbol));
    for (const auto& [column, own] : symbolic_) {
      for (const Symbol& symbol : own.symbols)
        lines_.write(',', to_csv("symbol_" + to_string(symbol) + '_' + column));
    }
    for (std::size_t state = 0; state < forecast_.states.size() / forecast_.rows(); ++state)
      lines_.write(',', to_csv("p_" + detail::state_label(names_, state)));
    lines_.write('\n');
    for (std::size_t row = 0; row < forecast_.rows(); ++row) {
      write_place(row);
      write_summaries(summaries, forecast_.columns(), row, lines_);
      for (const auto& [column, own] : symbolic_) {
        for (const double probability : own.probabilities.row(row)) lines_.write(',', probability);
      }
      for (const Array<double>* probabilities : {&forecast_.probabilities, &forecast_.states}) {
        if (probabilities->empty()) continue;
        for (const double probability : probabilities->row(row)) lines_.write(',', probability);
      }
      lines_.write('\n');
    }
  }

  void write_paths_csv() {
    const std::size_t columns = forecast_.columns();
    const Array<std::int32_t>& states = forecast_.path_states;
    lines_.write(names_sequences(data_) ? "path,sequence,step" : "path,step");
    write_summary_names({{"value", nullptr}}, columns, names_.columns, lines_);
    lines_.write(states.empty() ? "\n" : ",state\n");
    for (std::size_t at = 0; at < forecast_.paths.size() / columns; ++at) {
      lines_.write(at / forecast_.rows(), ',');
      write_place(at % forecast_.rows());
      for (std::size_t column = 0; column < columns; ++column) {
        const double value = forecast_.paths[at * columns + column];
        const auto symbols = symbolic_.empty()
                                 ? std::span(forecast_.symbols)
                                 : forecast_.emissions[0]->reader_of(column).symbols();
        symbols.empty()
            ? lines_.write(',', value)
            : lines_.write(',', to_csv(to_string(symbols[static_cast<std::size_t>(value)])));
      }
      if (!states.empty()) lines_.write(',', to_csv(detail::state_label(names_, states[at])));
      lines_.write('\n');
    }
  }

  void write_json(const Summaries& summaries, double level) {
    lines_.write("{\n  \"steps\": ", forecast_.steps,
                 ",\n  \"sequence_names\": ", json::strings(data_.sequence_names()));
    summaries.empty() ? lines_.write(",\n  \"symbols\": ", json::strings(symbols_))
                      : lines_.write(",\n  \"level\": ", level);
    for (const auto& [name, values] : summaries) write_json_array(name, *values, lines_);
    write_json_array("probabilities", forecast_.probabilities, lines_);
    json::Members columns;
    for (const auto& [column, own] : symbolic_) {
      columns.emplace_back(column,
                           json::object({{"symbols", json::strings(texts_of(own.symbols))},
                                         {"probabilities", json::array(own.probabilities)}}));
    }
    if (!columns.empty()) lines_.write(",\n  \"symbol_columns\": ", json::object(columns));
    write_json_array("states", forecast_.states, lines_);
    if (!forecast_.paths.empty()) write_paths_json();
    lines_.write("\n}\n");
  }

 private:
  void write_place(std::size_t row) {
    if (names_sequences(data_))
      lines_.write(to_csv(detail::sequence_label(data_, row / forecast_.steps)), ',');
    lines_.write(row % forecast_.steps + 1);
  }

  void write_paths_json() {
    const std::size_t columns = forecast_.columns();
    lines_.write(",\n  \"paths\": [");
    for (std::size_t path = 0; path < forecast_.paths.shape()[0]; ++path) {
      lines_.write(path == 0 ? "\n    [" : ",\n    [");
      for (std::size_t row = 0; row < forecast_.rows(); ++row) {
        const auto values = forecast_.paths.row(path).subspan(row * columns, columns);
        lines_.write(row == 0 ? "" : ", ",
                     columns == 1 ? json::number(values[0]) : json::numbers(values));
      }
      lines_.write(']');
    }
    lines_.write(']');
  }

  const Forecast& forecast_;
  const Names& names_;
  const Sequences& data_;
  LineWriter& lines_;
  std::vector<std::string> symbols_;
  /// Among columns with a family each, those of symbols.
  std::vector<std::pair<std::string, Forecast>> symbolic_;
};

void write_backtest_csv(const Backtest& backtest, const Summaries& summaries, const Dataset& data,
                        LineWriter& lines) {
  const detail::TableSource* source = data.table.get();
  const bool dated = source != nullptr && source->label && source->table.has_text();
  const bool named = names_sequences(data.sequences);
  lines.write(named ? "sequence,origin,step" : "origin,step");
  if (dated) lines.write(',', to_csv("for_" + source->table.names()[*source->label]));
  write_summary_names(summaries, backtest.columns.size(), backtest.columns, lines);
  lines.write(",log_score\n");
  for (std::size_t at = 0; at < backtest.rows.size(); ++at) {
    const Backtest::Row& row = backtest.rows[at];
    if (named) lines.write(to_csv(detail::sequence_label(data.sequences, row.sequence)), ',');
    lines.write(row.origin, ',', row.step);
    if (dated) lines.write(',', source->table.at(source->table_row(row.row), *source->label));
    write_summaries(summaries, backtest.columns.size(), at, lines);
    write_cell(row.log_score, lines);
    lines.write('\n');
  }
}

std::string score_members(const BacktestScore& score, std::string_view gap) {
  const auto per_column = [](const std::vector<double>& values) {
    return values.empty()       ? "null"
           : values.size() == 1 ? json::number(values[0])
                                : json::numbers(values);
  };
  return fmt::format(R"("count": {1},{0}"log_score": {2},{0}"rmse": {3},{0}"coverage": {4})", gap,
                     score.count, json::number(score.log_score), per_column(score.rmse),
                     per_column(score.coverage));
}

void write_backtest_json(const Backtest& backtest, const Summaries& summaries, LineWriter& lines) {
  const auto of_step = [](const BacktestScore& score) {
    return '{' + score_members(score, " ") + '}';
  };
  lines.write("{\n  ", score_members(backtest, "\n  "), ",\n  \"level\": ", backtest.level,
              ",\n  \"fits\": ", backtest.fits,
              ",\n  \"warnings\": ", json::strings(backtest.warnings),
              ",\n  \"by_step\": ", json::list(backtest.by_step, of_step));
  using Row = Backtest::Row;
  for (const auto& column :
       {std::pair("sequences", &Row::sequence), {"origins", &Row::origin}, {"steps", &Row::step}}) {
    const auto text = [&](const Row& row) { return std::to_string(row.*column.second); };
    lines.write(",\n  \"", column.first, "\": ", json::list(backtest.rows, text));
  }
  lines.write(",\n  \"log_scores\": ", json::list(backtest.rows, [](const Row& row) {
                return json::number(row.log_score);
              }));
  for (const auto& [name, values] : summaries) write_json_array(name, *values, lines);
  lines.write("\n}\n");
}

}  // namespace

void write_forecast(const Forecast& forecast, const Names& names, const Dataset& data,
                    const ForecastOutput& options, OutputFile& out) {
  const bool paths_only = !forecast.paths.empty() && !options.json;
  Interval interval;
  Summaries summaries;
  if (!forecast.mean.empty() && !paths_only) {
    interval = forecast.interval(options.level, options.control);
    summaries = {{"mean", &forecast.mean},
                 {"variance", &forecast.variance},
                 {"lower", &interval.lower},
                 {"upper", &interval.upper}};
  }
  LineWriter lines(out);
  ForecastWriter writer(forecast, names, data.sequences, lines);
  if (options.json) {
    writer.write_json(summaries, options.level);
  } else {
    paths_only ? writer.write_paths_csv() : writer.write_csv(summaries);
  }
  lines.flush();
}

Description description_of(const Backtest& backtest) {
  detail::TextTable table(1);
  detail::TextTable::Row header = {"step", "forecasts", "log score"};
  for (std::size_t column = 0; column < backtest.rmse.size(); ++column) {
    const std::string suffix = backtest.rmse.size() == 1 ? "" : ' ' + backtest.columns[column];
    header.push_back("RMSE" + suffix);
    header.push_back(fmt::format("in {:g}% interval{}", 100 * backtest.level, suffix));
  }
  const auto line = [](std::string name, const BacktestScore& score) {
    detail::TextTable::Row row = {std::move(name), std::to_string(score.count),
                                  fmt::format("{:.4f}", score.log_score)};
    for (std::size_t column = 0; column < score.rmse.size(); ++column) {
      row.push_back(fmt::format("{:.5g}", score.rmse[column]));
      row.push_back(fmt::format("{:.1f}%", 100 * score.coverage[column]));
      // A column of symbols has neither.
      if (std::isnan(score.coverage[column])) std::fill(row.end() - 2, row.end(), "-");
    }
    return row;
  };
  table.head(std::move(header));
  if (backtest.by_step.size() > 1) table.add(line("all", backtest));
  table.add_many(backtest.by_step.size(),
                 [&](auto at) { return line(std::to_string(at + 1), backtest.by_step[at]); });
  return table.titled(
      "Walk-forward backtest with " +
      (backtest.fits == 0 ? "fixed parameters" : detail::count_of(backtest.fits, "fit")));
}

void write_backtest(const Backtest& backtest, const Dataset& data, BacktestFormat format,
                    OutputFile& out) {
  Summaries summaries;
  if (!backtest.mean.empty()) {
    summaries = {{"observed", &backtest.observed},
                 {"mean", &backtest.mean},
                 {"lower", &backtest.lower},
                 {"upper", &backtest.upper}};
  }
  LineWriter lines(out);
  if (format == BacktestFormat::summary) lines.write(backtest.summary());
  if (format == BacktestFormat::csv) write_backtest_csv(backtest, summaries, data, lines);
  if (format == BacktestFormat::json) write_backtest_json(backtest, summaries, lines);
  lines.flush();
}

}  // namespace markovkit
