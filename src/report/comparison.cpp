#include <fmt/ranges.h>

#include <cmath>

#include "io/json_text.hpp"
#include "markovkit/compare.hpp"
#include "report/text_table.hpp"

namespace markovkit {

Description description_of(const Comparison& comparison) {
  const auto cell = [](double value) {
    return std::isnan(value) ? "-" : fmt::format("{:.4f}", value);
  };
  const std::vector<Comparison::Entry>& table = comparison.table;
  detail::TextTable lines(1);
  lines.head({"model", "log score", "difference", "standard error"});
  lines.add_many(table.size(), [&](std::size_t at) -> detail::TextTable::Row {
    const Comparison::Entry& entry = table[at];
    return {entry.name, cell(entry.log_score), at == 0 ? "-" : cell(entry.difference),
            at == 0 ? "-" : cell(entry.standard_error)};
  });
  std::vector<std::string_view> close;
  for (std::size_t at = 1; at < table.size(); ++at) {
    if (-table[at].difference <= 2 * table[at].standard_error) close.push_back(table[at].name);
  }
  if (!close.empty())
    lines.note(fmt::format("Within two standard errors of the best: {}", fmt::join(close, ", ")));
  return lines.titled(fmt::format("One-step forecasts of {}; higher is better",
                                  detail::count_of(comparison.rows.size(), "held-out row")));
}

std::string to_json(const Comparison& comparison) {
  namespace json = detail::json_text;
  std::vector<std::string> entries;
  entries.reserve(comparison.table.size());
  for (const Comparison::Entry& entry : comparison.table) {
    entries.push_back(
        fmt::format(R"({{"name": {}, "log_score": {}, "difference": {}, "standard_error": {}}})",
                    json::string(entry.name), json::number(entry.log_score),
                    json::number(entry.difference), json::number(entry.standard_error)));
  }
  return json::object({{"count", std::to_string(comparison.rows.size())},
                       {"table", json::lines(entries)},
                       {"warnings", json::strings(comparison.warnings)}}) +
         '\n';
}

}  // namespace markovkit
