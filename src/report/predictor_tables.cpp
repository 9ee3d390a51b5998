#include "report/predictor_tables.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/labels.hpp"
#include "report/text_table.hpp"
#include "transition/edges.hpp"

namespace markovkit::detail {
namespace {

void add_terms(TextTable::Row& header, std::span<const std::string> names, std::size_t count) {
  header.emplace_back("intercept");
  for (std::size_t k = 0; k < count; ++k)
    header.push_back(names.empty() ? fmt::format("slope {}", k) : names[k]);
}

void add_values(TextTable::Row& cells, std::span<const double> values) {
  for (const double value : values) cells.push_back(fmt::format("{:.6g}", value));
}

}  // namespace

Description varying_table(const Transitions& transitions, const Names& names) {
  if (transitions.kind() == Transitions::Kind::per_step) {
    return remark("Transitions: a given matrix for each of " +
                  count_of(transitions.matrices().shape()[0], "step"));
  }
  const std::size_t terms = 1 + transitions.covariate_count();
  std::vector<std::pair<std::size_t, std::size_t>> moves;
  for_each_edge(transitions, [&](std::size_t from, std::size_t to, std::size_t) {
    if (to != transitions.reference(from)) moves.emplace_back(from, to);
  });
  TextTable table(3);
  TextTable::Row header = {"from", "to", "against"};
  add_terms(header, names.covariates, terms - 1);
  table.head(header);
  table.add_many(moves.size(), [&](std::size_t k) {
    const auto [from, to] = moves[k];
    const std::size_t reference = transitions.reference(from);
    TextTable::Row cells = {state_label(names, from), state_label(names, to),
                            reference == from ? "staying" : state_label(names, reference)};
    add_values(cells, transitions.logits().row(from).subspan(to * terms, terms));
    return cells;
  });
  return table.titled("Transitions: log-odds of each move");
}

Description regression_table(const Regression& emission, const Names& names) {
  const std::size_t columns = emission.columns();
  const std::size_t terms = 1 + emission.regressor_count();
  const auto* normal = dynamic_cast<const GaussianRegression*>(&emission);
  const Array<double> variances =
      normal != nullptr ? normal->residuals().variances() : Array<double>();
  TextTable::Row header = {"state"};
  if (columns > 1) header.emplace_back("column");
  TextTable table(header.size());
  add_terms(header, names.regressors, terms - 1);
  if (normal != nullptr) header.emplace_back("std. dev.");
  table.head(header);
  table.add_many(emission.states() * columns, [&](std::size_t k) {
    TextTable::Row cells = {state_label(names, k / columns)};
    if (columns > 1)
      cells.push_back(names.columns.empty() ? std::to_string(k % columns)
                                            : names.columns[k % columns]);
    add_values(cells, std::span(emission.coefficients()).subspan(k * terms, terms));
    if (normal != nullptr) add_values(cells, std::array{std::sqrt(variances[k])});
    return cells;
  });
  const char* scale = normal != nullptr                                 ? "mean"
                      : emission.family() == Family::poisson_regression ? "log-rate"
                                                                        : "log-odds";
  return table.titled(fmt::format("Emission: {}, for the {}", to_string(emission.family()), scale));
}

}  // namespace markovkit::detail
