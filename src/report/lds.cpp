// A linear dynamical system and its results as text.

#include "report/lds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "linear/parameters.hpp"
#include "markovkit/lds_results.hpp"
#include "markovkit/transform.hpp"
#include "report/carried.hpp"
#include "report/estimates.hpp"
#include "report/fit_report.hpp"
#include "report/json_rows.hpp"

namespace markovkit {
namespace {

using detail::Slot;
using detail::TextTable;
using Model = LinearDynamicalSystem;
using Texts = std::vector<std::string>;

constexpr std::size_t most_across = 10;

Texts named(const Texts& names, std::size_t count, std::string_view stem) {
  Texts texts = names;
  for (std::size_t k = texts.size(); k < count; ++k) texts.push_back(fmt::format("{}_{}", stem, k));
  return texts;
}

Texts state_names(const Model& model) {
  return named(model.names().states, model.dimensions(), "state");
}

std::string explain_start(const Model& model) {
  constexpr std::array reasons = {"training learns it from the first rows",
                                  "training leaves it alone", "follows from the transition",
                                  "the first values pin it down"};
  const std::size_t diffuse = model.parameters().diffuse.size();
  const bool partly = diffuse > 0 && model.start() != InitialState::diffuse;
  return fmt::format("{} ({}){}", to_string(model.start()),
                     reasons.at(static_cast<std::size_t>(model.start())),
                     partly ? ", but for " + detail::count_of(diffuse, "diffuse state") : "");
}

Description heading(const Model& model, TextTable facts) {
  detail::add_name_facts(model.names(), facts);
  facts.add({"start", explain_start(model)});
  detail::add_rule_facts(model.constraints(), {}, facts);
  return facts.titled(fmt::format("Linear dynamical system: {}, {}",
                                  detail::count_of(model.dimensions(), "state"),
                                  detail::count_of(model.columns(), "column")));
}

Description slot_table(const Model& model, const Slot& slot) {
  const Names& names = model.names();
  const detail::Matrix values = detail::to_matrix(model.parameters().*slot.member);
  const bool outputs = slot.part == detail::observed;
  const Texts down = outputs ? named(names.columns, values.rows, "column") : state_names(model);
  Texts across = slot.covariance() ? down : state_names(model);
  if (slot.kind == Slot::Kind::effects)
    across = named(outputs ? names.regressors : names.covariates, values.columns, "input");
  const std::size_t shown = std::min(values.columns, most_across);
  const auto line = [&](std::string label, const auto& cell) {
    TextTable::Row cells = {std::move(label)};
    for (std::size_t j = 0; j < shown; ++j) cells.push_back(cell(j));
    if (shown < values.columns) cells.emplace_back("...");
    return cells;
  };
  TextTable table(1);
  if (slot.kind != Slot::Kind::offset)
    table.head(line("", [&](std::size_t j) { return across[j]; }));
  table.add_many(values.rows, [&](std::size_t i) {
    return line(down[i], [&](std::size_t j) { return fmt::format("{:.6g}", values(i, j)); });
  });
  return table.titled(slot.name);
}

Description parameter_tables(const Model& model) {
  Description all;
  for (const Slot& slot : detail::slots) {
    if (slot.in(model.parameters())) all = std::move(all) + slot_table(model, slot);
  }
  return all;
}

void write_states_csv(const Model& model, const StateEstimates& states,
                      const detail::TableSource& source, detail::LineWriter& lines) {
  const detail::CarriedCells carried(source);
  carried.write_names(lines);
  detail::write_state_header(model, source, lines);
  detail::for_each_row_of_file(&source, states.means.shape()[0], [&](std::size_t row) {
    carried.write_row(row, lines);
    detail::write_state_cells(states, row, lines);
  });
}

void write_states_json(const Model& model, const StateEstimates& states,
                       const detail::TableSource* source, detail::LineWriter& lines) {
  namespace json = detail::json_text;
  const std::size_t size = model.dimensions();
  const auto rows = [&](const auto& visit) {
    detail::for_each_row_of_file(source, states.means.shape()[0], visit);
  };
  lines.write("{\n  \"state_names\": ", json::strings(state_names(model)));
  detail::write_json_rows("means", states.means, rows, lines);
  std::string_view gap = ",\n  \"covariances\": [\n    [";
  rows([&](std::size_t row) {
    lines.write(std::exchange(gap, "],\n    ["));
    for (std::size_t i = 0; i < size; ++i)
      lines.write(i > 0 ? ", " : "",
                  json::numbers(states.covariances.row(row).subspan(i * size, size)));
  });
  lines.write("]]\n}\n");
}

}  // namespace

void detail::write_state_header(const Model& model, const TableSource& source, LineWriter& lines) {
  const Texts names = state_names(model);
  for (std::size_t j = 0; j < names.size(); ++j) {
    lines.write(fresh_column(&source, names[j], "decoded_"), ',',
                fresh_column(&source, "sd_" + names[j], "decoded_"),
                j + 1 < names.size() ? ',' : '\n');
  }
}

void detail::write_state_cells(const StateEstimates& states, std::size_t row, LineWriter& lines) {
  const std::size_t size = states.means.shape()[1];
  for (std::size_t j = 0; j < size; ++j) {
    const double variance = states.covariances.row(row)[j * (size + 1)];
    const char after = j + 1 < size ? ',' : '\n';
    std::isinf(variance) ? lines.write(',', after)
                         : lines.write(states.means(row, j), ',', std::sqrt(variance), after);
  }
}

Description description_of(const Model& model) {
  return heading(model, TextTable(2)) + parameter_tables(model);
}

template <>
Description description_of(const Fit<Model>& fit) {
  TextTable facts = detail::fit_facts(fit);
  facts.add({"free parameters", std::to_string(fit.parameter_count)});
  // Most entries of a structure are fixed, and would crowd out the others.
  std::optional<StandardErrors> errors = detail::cheap_errors(fit);
  if (errors) {
    std::erase_if(errors->estimates, [](const Estimate& estimate) {
      return estimate.status == EstimateStatus::fixed;
    });
  }
  return heading(fit.model, std::move(facts)) + parameter_tables(fit.model) +
         detail::standard_error_section(errors, fit.converged) + detail::warning_section(fit);
}

std::string to_json(const Fit<Model>& fit) {
  return detail::fit_json(fit, to_json(fit.model),
                          {{"standard_errors", detail::standard_error_json(fit)}});
}

std::vector<std::string> write_decoding(const Model& model, const Dataset& data,
                                        const DecodeOptions& options, OutputFile& out) {
  const bool json = options.format == DecodeFormat::json;
  if (!json && options.format != DecodeFormat::csv)
    detail::fail("the states of a linear dynamical system are numbers, so they have no segments");
  const StateEstimates states = options.method == DecodeMethod::filter
                                    ? model.filter(data.sequences, options.control)
                                    : model.smooth(data.sequences, options.control);
  if (!json && !(data.table && data.table->table.has_text()))
    detail::fail("to write a table's decoding, read it with keep_text");
  if (options.writing) options.writing(0);
  detail::LineWriter lines(out);
  json ? write_states_json(model, states, data.table.get(), lines)
       : write_states_csv(model, states, *data.table, lines);
  lines.flush();
  return {};
}

void write_forecast(const Model& model, const Dataset& data, const ForecastOutput& options,
                    OutputFile& out) {
  Forecast forecast = model.forecast(data.sequences, options);
  // The table would head them as probabilities.
  if (!options.json) forecast.states = {};
  write_forecast(forecast, model.names(), data, options, out);
}

void write_sample(const Model& model, const SampleOptions& options, OutputFile& out) {
  const LDSDraw draw = model.sample(options.inputs, options.length, options.seed, options.control);
  const std::size_t columns = model.columns();
  Names names = {.columns = named(model.names().columns, columns, "observation")};
  if (columns == 1 && model.names().columns.empty()) names.columns = {"observation"};
  for (std::string& name : names.columns) name = transformed_name(name, model.names().transform);
  for (const std::string& name : state_names(model))
    names.columns.push_back((std::ranges::count(names.columns, name) > 0 ? "hidden_" : "") + name);
  auto rows = Array<double>::uninitialized({options.length, names.columns.size()});
  for (std::size_t row = 0; row < options.length; ++row)
    std::ranges::copy(draw.states.row(row),
                      std::ranges::copy(draw.observations.row(row), &rows(row, 0)).out);
  write_draw({&names, names.columns.size()}, {std::move(rows), {}}, out);
}

void write_gradient(const Model& model, const Sequences& data, const Control& control,
                    OutputFile& out) {
  detail::write_gradient_of(model, data, control, out);
}

}  // namespace markovkit
