// A selection as a table and as JSON.

#include "report/selection.hpp"

#include <algorithm>
#include <cmath>

#include "io/json_text.hpp"
#include "markovkit/results.hpp"
#include "report/text_table.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;

std::string json_of(const Candidate& row, const std::string& counted) {
  return fmt::format(
      R"({{{}: {}, "parameter_count": {}, "log_likelihood": {}, "aic": {}, "bic": {}, "icl": {}, )"
      R"("held_out": {}, "converged": {}, "degenerate": {}}})",
      json::string(counted), row.size, row.parameter_count, json::number(row.log_likelihood),
      json::number(row.aic), json::number(row.bic), json::number(row.icl),
      json::number(row.held_out), row.converged, row.degenerate);
}

}  // namespace

Description description_of(const SelectionReport& selection) {
  const auto cell = [](double value) {
    return std::isnan(value) ? "-" : fmt::format("{:.2f}", value);
  };
  const bool held_out = std::ranges::any_of(
      selection.table, [](const Candidate& row) { return !std::isnan(row.held_out); });
  detail::TextTable text(0);
  detail::TextTable::Row cells = {
      selection.counted, "parameters", "log-likelihood", "AIC", "BIC", "ICL"};
  if (held_out) cells.emplace_back("held-out");
  text.head(cells);
  for (const Candidate& row : selection.table) {
    cells = {std::to_string(row.size),
             std::to_string(row.parameter_count),
             cell(row.log_likelihood),
             cell(row.aic),
             cell(row.bic),
             cell(row.icl)};
    if (held_out) cells.push_back(cell(row.held_out));
    if (&row == &selection.table[selection.chosen]) cells.emplace_back("best");
    if (row.degenerate || !row.converged)
      cells.emplace_back(row.degenerate ? "collapsed" : "not converged");
    text.add(cells);
  }
  constexpr std::array<std::string_view, 4> names = {"BIC", "AIC", "ICL", "held-out likelihood"};
  return text.titled(fmt::format("Number of {} by {}: {}", selection.counted,
                                 names.at(static_cast<std::size_t>(selection.criterion)),
                                 selection.table[selection.chosen].size));
}

std::string detail::selection_json(const SelectionReport& selection, std::string best) {
  std::vector<std::string> rows;
  rows.reserve(selection.table.size());
  for (const Candidate& row : selection.table) rows.push_back(json_of(row, selection.counted));
  best.pop_back();
  return json::object({{"criterion", json::string(to_string(selection.criterion))},
                       {selection.counted, std::to_string(selection.table[selection.chosen].size)},
                       {"table", json::lines(rows)},
                       {"warnings", json::strings(selection.warnings)},
                       {"best", std::move(best)}}) +
         '\n';
}

std::string to_json(const Selection<HMM>& selection) {
  return detail::selection_json(selection, to_json(selection.best()));
}

}  // namespace markovkit
