// Residuals and their checks as text, as CSV and as JSON.

#include <cmath>

#include "core/fail.hpp"
#include "markovkit/judging_results.hpp"
#include "report/carried.hpp"
#include "report/json_rows.hpp"
#include "report/text_table.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;

std::string json_of(const ResidualCheck& check) {
  return json::object({{"column", json::string(check.column)},
                       {"count", std::to_string(check.count)},
                       {"mean", json::number(check.mean)},
                       {"variance", json::number(check.variance)},
                       {"skewness", json::number(check.skewness)},
                       {"excess_kurtosis", json::number(check.excess_kurtosis)},
                       {"normality_statistic", json::number(check.normality_statistic)},
                       {"normality_p_value", json::number(check.normality_p_value)},
                       {"autocorrelation_statistic", json::number(check.autocorrelation_statistic)},
                       {"autocorrelation_p_value", json::number(check.autocorrelation_p_value)},
                       {"autocorrelations", json::numbers(check.autocorrelations)}});
}

}  // namespace

Description description_of(const Residuals& residuals) {
  const auto cell = [](double value) {
    return std::isnan(value) ? "-" : fmt::format("{:.3g}", value);
  };
  detail::TextTable table(1);
  table.head({"column", "values", "mean", "variance", "skewness", "ex. kurtosis", "normality p",
              "autocorrelation p"});
  for (const ResidualCheck& check : residuals.checks) {
    table.add({check.column, std::to_string(check.count), cell(check.mean), cell(check.variance),
               cell(check.skewness), cell(check.excess_kurtosis), cell(check.normality_p_value),
               cell(check.autocorrelation_p_value)});
  }
  return table.titled("Forecast residuals (a small p speaks against the model)");
}

void write_residuals(const Residuals& residuals, const Dataset& data, OutputFile& out) {
  const detail::TableSource* source = data.table.get();
  if (source == nullptr || !source->table.has_text())
    detail::fail("to write residuals, read a table with keep_text");
  std::vector<std::pair<std::string, const Array<double>*>> parts = {
      {"residual", &residuals.values}};
  if (!residuals.lower.empty())
    parts.insert(parts.end(), {{"lower", &residuals.lower}, {"upper", &residuals.upper}});
  const std::size_t columns = residuals.checks.size();
  const std::size_t cells = columns * parts.size();
  const auto gap = [&](std::size_t cell) { return cell + 1 == cells ? '\n' : ','; };

  detail::LineWriter lines(out);
  const detail::CarriedCells carried(*source);
  carried.write_names(lines);
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const std::string suffix =
        columns == 1 ? "" : '_' + residuals.checks[cell / parts.size()].column;
    lines.write(fresh_column(source, parts[cell % parts.size()].first + suffix, "pseudo_"),
                gap(cell));
  }
  for_each_row_of_file(source, data.sequences.rows(), [&](std::size_t row) {
    carried.write_row(row, lines);
    for (std::size_t cell = 0; cell < cells; ++cell) {
      const double value =
          (*parts[cell % parts.size()].second)[row * columns + cell / parts.size()];
      // A spreadsheet would take -inf for a formula.
      if (std::isfinite(value)) lines.write(value);
      lines.write(gap(cell));
    }
  });
  lines.flush();
}

void write_residuals_json(const Residuals& residuals, const Dataset& data, bool checks_only,
                          OutputFile& out) {
  std::vector<std::string> checks(residuals.checks.size());
  std::ranges::transform(residuals.checks, checks.begin(), json_of);
  const std::string head = json::object({{"checks", json::lines(checks)}});
  detail::LineWriter lines(out);
  lines.write(std::string_view(head).substr(0, head.rfind('\n')));
  const auto in_order = [&](const auto& visit) {
    for_each_row_of_file(data.table.get(), data.sequences.rows(), visit);
  };
  if (!checks_only) {
    write_json_rows("values", residuals.values, in_order, lines);
    write_json_rows("lower", residuals.lower, in_order, lines);
    write_json_rows("upper", residuals.upper, in_order, lines);
  }
  lines.write("\n}\n");
  lines.flush();
}

}  // namespace markovkit
