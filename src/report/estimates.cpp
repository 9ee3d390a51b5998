// Standard errors and gradients as tables and as JSON.

#include "report/estimates.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "io/json_text.hpp"
#include "markovkit/results.hpp"
#include "report/line_writer.hpp"
#include "report/text_table.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;
using detail::TextTable;

/// To the third digit of the error, however far the value is from zero.
std::string format_near(double value, double error) {
  if (std::isinf(error)) return fmt::format("{:.4g}", value);
  const double last_place = std::floor(std::log10(error)) - 2;
  if (last_place >= -8 && last_place <= 4 && std::abs(value) < 1e15) {
    return fmt::format("{:.{}f}", value, static_cast<int>(std::max(-last_place, 0.0)));
  }
  const double digits = std::floor(std::log10(std::max(std::abs(value), error))) - last_place;
  return fmt::format("{:.{}e}", value, static_cast<int>(digits < 16 ? digits : 16));
}

TextTable::Row cells_of(const Estimate& estimate) {
  if (estimate.status != EstimateStatus::estimated) {
    return {estimate.name, fmt::format("{:.6g}", estimate.value),
            std::string(to_string(estimate.status))};
  }
  const double error = estimate.standard_error;
  return {estimate.name, format_near(estimate.value, error), format_near(error, error),
          format_near(estimate.lower, error), format_near(estimate.upper, error)};
}

Description error_table(const StandardErrors& errors, bool abridged) {
  TextTable table(1);
  table.head({"parameter", "estimate", "std. error", "lower", "upper"});
  if (abridged) {
    table.add_many(errors.estimates.size(), [&](auto k) { return cells_of(errors.estimates[k]); });
  } else {
    for (const Estimate& estimate : errors.estimates) table.add(cells_of(estimate));
  }
  for (const std::string& warning : errors.warnings) table.note(fmt::format("Note: {}.", warning));
  return table.titled(fmt::format("Standard errors and {:.10g}% intervals", 100 * errors.level));
}

std::string number_or_null(double value) {
  return std::isnan(value) ? "null" : json::number(value);
}

}  // namespace

Description description_of(const StandardErrors& errors) {
  return error_table(errors, false);
}

json::Members detail::members_of(const StandardErrors& errors) {
  std::vector<std::string> lines;
  lines.reserve(errors.estimates.size());
  for (const Estimate& estimate : errors.estimates) {
    lines.push_back(fmt::format(
        R"({{"name": {}, "value": {}, "standard_error": {}, "lower": {}, "upper": {}, "status": "{}"}})",
        json::string(estimate.name), json::number(estimate.value),
        number_or_null(estimate.standard_error), number_or_null(estimate.lower),
        number_or_null(estimate.upper), to_string(estimate.status)));
  }
  return {{"level", json::number(errors.level)},
          {"estimates", json::lines(lines)},
          {"warnings", json::strings(errors.warnings)}};
}

std::string to_json(const StandardErrors& errors) {
  return json::object(detail::members_of(errors)) + '\n';
}

void write_gradient(const HMM& model, const Sequences& data, const Control& control,
                    OutputFile& out) {
  detail::write_gradient_of(model, data, control, out);
}

void detail::write_slopes(std::span<const std::string> names, std::span<const double> values,
                          std::span<const double> gradient, OutputFile& out) {
  detail::LineWriter lines(out);
  lines.write("name,value,gradient\n");
  for (std::size_t k = 0; k < names.size(); ++k) {
    lines.write(detail::to_csv(names[k]), ',', values[k], ',', gradient[k], '\n');
  }
  lines.flush();
}

Description detail::standard_error_section(const std::optional<StandardErrors>& errors,
                                           bool converged) {
  if (errors) return error_table(*errors, true);
  if (!converged) return {};
  return remark(
      "Standard errors are on request: model.standard_errors, or markovkit standard-errors.");
}

std::string detail::standard_error_json(const std::optional<StandardErrors>& errors) {
  if (!errors) return "null";
  std::string text = to_json(*errors);
  text.pop_back();
  return text;
}

}  // namespace markovkit
