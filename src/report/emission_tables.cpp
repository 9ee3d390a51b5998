#include "report/emission_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "emission/registry.hpp"
#include "markovkit/emission/categorical.hpp"
#include "markovkit/emission/custom.hpp"
#include "markovkit/emission/gaussian_mixture.hpp"
#include "report/labels.hpp"
#include "report/predictor_tables.hpp"
#include "report/text_table.hpp"

namespace markovkit::detail {
namespace {

constexpr std::size_t max_symbols_across = 10;
constexpr std::size_t likeliest_symbols = 5;
constexpr std::size_t max_correlated_columns = 8;

std::string column_label(const Names& names, std::size_t column) {
  return names.columns.empty() ? std::to_string(column) : names.columns[column];
}

std::string format_value(double value) {
  return fmt::format("{:.6g}", value);
}

/// Enough digits to place the mean within its spread, however far it is from zero.
std::string format_mean(double mean, double deviation) {
  if (!(deviation > 0) || !std::isfinite(mean)) return format_value(mean);
  const double digits = std::clamp(4 + std::log10(std::abs(mean) / deviation), 6.0, 17.0);
  return fmt::format("{:.{}g}", mean, static_cast<int>(digits));
}

Description likeliest_table(const Categorical& emission, const Names& names) {
  TextTable table(1 + likeliest_symbols);
  table.add_many(emission.states(), [&](std::size_t state) {
    const auto row = emission.probabilities().row(state);
    TextTable::Row cells = {state_label(names, state)};
    for (const std::size_t k : likeliest(row, likeliest_symbols)) {
      cells.push_back(to_string(emission.symbols()[k]) + ": " + format_probability(row[k]));
    }
    return cells;
  });
  return table.titled(fmt::format("Emission: categorical; each state's likeliest of {}",
                                  count_of(emission.symbols().size(), "symbol")));
}

Description categorical_table(const Categorical& emission, const Names& names) {
  if (emission.symbols().size() > max_symbols_across) return likeliest_table(emission, names);
  TextTable table(1);
  TextTable::Row header = {"state"};
  for (const Symbol& symbol : emission.symbols()) header.push_back(to_string(symbol));
  table.head(header);
  table.add_many(emission.states(), [&](std::size_t state) {
    TextTable::Row cells = {state_label(names, state)};
    for (const double p : emission.probabilities().row(state)) {
      cells.push_back(format_probability(p));
    }
    return cells;
  });
  return table.titled("Emission: categorical");
}

/// Only mixtures have `weights`.
template <class Normal>
Description moments_table(const Normal& emission, const Array<double>& weights,
                          const Names& names) {
  const std::size_t columns = emission.columns();
  const std::size_t components = weights.empty() ? 1 : weights.shape()[1];
  const Array<double> variances = emission.variances();
  TextTable::Row header = {"state"};
  if (!weights.empty()) header.insert(header.end(), {"component", "weight"});
  if (columns > 1) header.emplace_back("column");
  TextTable table(header.size());
  header.insert(header.end(), {"mean", "std. dev."});
  table.head(header);
  table.add_many(variances.size(), [&](std::size_t i) {
    const std::size_t normal = i / columns;
    TextTable::Row cells = {state_label(names, normal / components)};
    if (!weights.empty()) {
      cells.push_back(std::to_string(normal % components));
      cells.push_back(format_probability(weights[normal]));
    }
    if (columns > 1) cells.push_back(column_label(names, i % columns));
    const double deviation = std::sqrt(variances[i]);
    cells.push_back(format_mean(emission.means()[i], deviation));
    cells.push_back(format_value(deviation));
    return cells;
  });
  std::string title = fmt::format("Emission: {}", to_string(emission.family()));
  if (columns > 1 || emission.covariance() == Covariance::tied) {
    title += fmt::format(", {} covariance", to_string(emission.covariance()));
  }
  return table.titled(title);
}

template <class Normal>
Description correlation_table(const Normal& emission, const Names& names) {
  const std::size_t columns = emission.columns();
  const Covariance form = emission.covariance();
  if (columns == 1 || form == Covariance::diagonal || form == Covariance::spherical) return {};
  if (columns > max_correlated_columns) return remark("The covariances are in the model file.");
  const Array<double> covariances = emission.covariances();
  const std::size_t lines = covariances.size() / columns;
  const std::size_t components = lines / columns / emission.states();
  TextTable::Row header = {"state"};
  if (components > 1) header.emplace_back("component");
  header.emplace_back("column");
  TextTable table(header.size());
  for (std::size_t j = 0; j < columns; ++j) header.push_back(column_label(names, j));
  table.head(header);
  table.add_many(lines, [&](std::size_t line) {
    const std::size_t normal = line / columns;
    const std::size_t i = line % columns;
    const double* matrix = covariances.data() + normal * columns * columns;
    const auto deviation = [&](std::size_t k) { return std::sqrt(matrix[k * columns + k]); };
    TextTable::Row cells = {state_label(names, normal / components)};
    if (components > 1) cells.push_back(std::to_string(normal % components));
    cells.push_back(column_label(names, i));
    for (std::size_t j = 0; j < columns; ++j) {
      cells.push_back(fmt::format("{:.3f}", matrix[i * columns + j] / deviation(i) / deviation(j)));
    }
    return cells;
  });
  return table.titled("Correlations");
}

std::string title_of(const Emission& emission) {
  const auto* custom = dynamic_cast<const CustomEmission*>(&emission);
  std::string title =
      "Emission: " +
      (custom != nullptr ? custom->name() : std::string(to_string(emission.family())));
  const Parameters parameters = emission.parameters();
  if (const auto trials = parameters.find("trials");
      trials != parameters.end() && custom == nullptr)
    title += ", " + count_of(static_cast<std::size_t>(trials->second[0]), "trial");
  return title;
}

/// A row per state and column, or, if the arrays do not all go by column, a row per state.
Description parameter_table(const Emission& emission, const Names& names) {
  const std::vector<ArraySpec> arrays = emission.arrays();
  if (arrays.empty()) return remark(title_of(emission) + ", without parameters");
  const Parameters parameters = emission.parameters();
  const bool by_column = std::ranges::all_of(arrays, [&](const ArraySpec& array) {
    return parameters.at(array.name).size() == emission.states() * emission.columns();
  });
  const std::size_t columns = by_column ? emission.columns() : 1;
  const std::size_t count = emission.states() * columns;
  // Shapes and the like are hard to read without the moments that they give.
  const Support support = support_of(emission, 0);
  const bool moments = support == Support::positive || support == Support::unit ||
                       (support == Support::counts && arrays.size() > 1);
  TextTable::Row header = {"state"};
  if (columns > 1) header.emplace_back("column");
  TextTable table(header.size());
  for (const ArraySpec& array : arrays) {
    const std::size_t each = parameters.at(array.name).size() / count;
    for (std::size_t k = 0; k < each; ++k)
      header.push_back(each == 1 ? array.name : fmt::format("{}[{}]", array.name, k));
  }
  if (moments) header.insert(header.end(), {"mean", "std. dev."});
  table.head(header);
  table.add_many(count, [&](std::size_t i) {
    TextTable::Row cells = {state_label(names, i / columns)};
    if (columns > 1) cells.push_back(column_label(names, i % columns));
    const Emission::Place place =
        by_column ? emission.place(i / columns, i % columns) : Emission::Place();
    const double deviation = std::sqrt(place.variance);
    for (const ArraySpec& array : arrays) {
      const Array<double>& values = parameters.at(array.name);
      for (const double value :
           std::span(values).subspan(i * (values.size() / count), values.size() / count))
        cells.push_back(value == place.centre ? format_mean(value, deviation)
                                              : format_value(value));
    }
    if (moments)
      cells.insert(cells.end(), {format_mean(place.centre, deviation), format_value(deviation)});
    return cells;
  });
  return table.titled(title_of(emission));
}

Description part_tables(const Emission& emission, const Names& names) {
  Description all;
  for (std::size_t column = 0; column < emission.columns(); ++column) {
    Names own = names;
    own.columns = {names.columns.empty() ? emission.parts()[column].column : names.columns[column]};
    Description part = emission_tables(emission.reader_of(column), own);
    std::string& title = part.sections.front().title;
    title.insert(title.find(':'), " of " + own.columns[0]);
    all = std::move(all) + std::move(part);
  }
  return all;
}

}  // namespace

Description emission_tables(const Emission& emission, const Names& names) {
  if (const auto* categorical = dynamic_cast<const Categorical*>(&emission)) {
    return categorical_table(*categorical, names);
  }
  if (const auto* gaussian = dynamic_cast<const Gaussian*>(&emission)) {
    return moments_table(*gaussian, {}, names) + correlation_table(*gaussian, names);
  }
  if (const auto* mixture = dynamic_cast<const GaussianMixture*>(&emission)) {
    return moments_table(*mixture, mixture->weights(), names) + correlation_table(*mixture, names);
  }
  if (const auto* regression = dynamic_cast<const Regression*>(&emission))
    return regression_table(*regression, names);
  return emission.parts().empty() ? parameter_table(emission, names) : part_tables(emission, names);
}

}  // namespace markovkit::detail
