// What each state emits, over a histogram of the data. A family's curve comes from differences of
// its marginal's tails, so every family that has residuals has one.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "emission/marginal.hpp"
#include "judge/rows.hpp"
#include "picture/panels.hpp"

#include "report/text_table.hpp"

namespace markovkit::detail::picture {
namespace {

constexpr std::size_t most_symbols = 24;
constexpr std::size_t curve_points = 240;
constexpr std::size_t most_states = 4096;
constexpr double most_bars = 60;

/// Equal intervals.
struct Grid {
  double low = 0;
  double width = 1;
  std::size_t count = 1;

  double edge(std::size_t k) const { return low + width * static_cast<double>(k); }
  double middle(std::size_t k) const { return edge(k) + width / 2; }
};

/// Bars over the values, but for far outliers, which would squeeze the rest into one.
Grid choose_bars(const Column& column, const Marginal& law, bool zeros_apart) {
  const std::size_t rows = column.values.size();
  const std::size_t count = std::min<std::size_t>(rows, 20011);
  std::vector<double> some;
  for (std::size_t k = 0; k < count; ++k) {
    double value = column.values[k * rows / count];
    law.wrap({&value, 1});
    if (std::isfinite(value) && (!zeros_apart || value != 0)) some.push_back(value);
  }
  if (some.empty()) fail("the column has no values to count");
  std::ranges::sort(some);
  const std::size_t tail = divide_up(some.size() - 1, 200) * (some.size() > 20 ? 1 : 0);
  const double inner_low = some[tail], inner_high = some[some.size() - 1 - tail];
  const double reach = inner_high > inner_low ? (inner_high - inner_low) / 2 : infinity;
  const double low = *std::ranges::lower_bound(some, inner_low - reach);
  const double high = *(std::ranges::upper_bound(some, inner_high + reach) - 1);
  if (!std::isfinite(high - low)) fail("the values lie too far apart");
  if (law.discrete()) {
    const double width = std::ceil((high - low + 1) / most_bars);
    return {low - 0.5, width, static_cast<std::size_t>(std::ceil((high - low + 1) / width))};
  }
  const double bars =
      std::clamp(std::round(1.5 * std::sqrt(static_cast<double>(some.size()))), 5.0, most_bars);
  const double spread = std::max({std::sqrt(law.variance()), std::abs(low) * 1e-9, 1e-300});
  if (!(high - low > 1e-300)) return {low - 2.5 * spread, spread, 5};
  return {low, (high - low) / bars * (1 + 1e-12), static_cast<std::size_t>(bars)};
}

struct Histogram {
  std::vector<double> counts;
  double zeros = 0, outside = 0, total = 0;
};

Histogram count_values(const Page& page, const Column& column, const Marginal& law, Grid bars,
                       bool zeros_apart) {
  constexpr std::size_t parts = 16;
  const std::size_t rows = column.values.size();
  auto counts = Array<double>::filled({parts, round_up(bars.count + 2)}, 0);
  for_row_ranges(parts, 1 + rows / 4, page.control(), [&](std::size_t part, std::size_t end) {
    for (; part < end; ++part) {
      for (std::size_t row = part * rows / parts; row < (part + 1) * rows / parts; ++row) {
        double value = column.values[row];
        law.wrap({&value, 1});
        if (std::isnan(value)) continue;
        const double place = (value - bars.low) / bars.width;
        const bool inside = place >= 0 && place < static_cast<double>(bars.count);
        ++counts(part, zeros_apart && value == 0 ? bars.count + 1
                       : inside                  ? static_cast<std::size_t>(place)
                                                 : bars.count);
      }
    }
  });
  std::vector<double> sums(bars.count + 2);
  for (std::size_t part = 0; part < parts; ++part) {
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += counts(part, k);
  }
  return {{sums.begin(), sums.end() - 2},
          sums.back(),
          sums[bars.count],
          std::accumulate(sums.begin(), sums.end(), 0.0)};
}

/// Adds the weighted probability of each interval over its width, without a lone atom at its end.
void add_density(const Marginal& law, double weight, Grid grid, std::span<double> out) {
  const auto tails = [&](std::size_t k) {
    return law.tails(law.discrete() ? std::floor(grid.edge(k)) : grid.edge(k));
  };
  Tails before = tails(0);
  for (std::size_t k = 0; k < grid.count; ++k) {
    const Tails after = tails(k + 1);
    const double mass = before.above - after.above - (law.discrete() ? 0 : after.at);
    out[k] += weight * std::max(mass, 0.0) / grid.width;
    before = after;
  }
}

/// `curves` has a row for each group. Their sum is drawn too, unless there is only one.
void add_curves(const Array<double>& curves, std::span<const double> x, const Groups& groups,
                bool joined, bool dotted, Panel& panel) {
  Mark total = {joined ? Mark::Kind::line : Mark::Kind::dots, ink, "all together", 1.2, 1, true};
  total.x = {x.begin(), x.end()};
  total.y.resize(x.size());
  if (!joined) total.size = 7;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    Mark line = groups.mark(Mark::Kind::line, group);
    line.x = total.x;
    line.y = {curves.row(group).begin(), curves.row(group).end()};
    line.size = dotted ? 1.2 : 1.8;
    for (std::size_t k = 0; k < x.size(); ++k) total.y[k] += line.y[k];
    Mark dots = line;
    dots.kind = Mark::Kind::dots;
    dots.size = joined ? 4 : 6;
    if (dotted) line.label.clear();
    if (joined) panel.marks.push_back(std::move(line));
    if (dotted) panel.marks.push_back(std::move(dots));
  }
  if (groups.size() > 1) panel.marks.push_back(std::move(total));
}

/// The commonest symbols' shares as bars. `shown` is set to those symbols.
Panel symbol_bars(const Column& column, std::vector<std::size_t>& shown) {
  const std::vector<double> counts = symbol_counts(column);
  const double total = std::max(std::accumulate(counts.begin(), counts.end(), 0.0), 1.0);
  shown = heaviest(std::span(counts).first(column.symbols.size()), most_symbols);
  Panel panel = {"densities", "Symbol frequencies" + column.suffix, "", false};
  Mark bars = {Mark::Kind::area, pale, "data"};
  for (std::size_t k = 0; k < shown.size(); ++k) {
    const auto x = static_cast<double>(k);
    add_box(bars, x - 0.4, 0, x + 0.4, counts[shown[k]] / total);
  }
  panel.marks = {std::move(bars)};
  panel.x = name_axis(symbol_labels(column.symbols, shown), column.name);
  if (shown.size() < column.symbols.size()) {
    panel.caption = fmt::format("The commonest {} of {}.", shown.size(),
                                count_of(column.symbols.size(), "symbol"));
  }
  return panel;
}

Panel categorical_panel(const Column& column, const Emission& emission, const Groups& groups,
                        std::span<const double> weights) {
  std::vector<std::size_t> shown;
  Panel panel = symbol_bars(column, shown);
  const Parameters parameters = emission.reader_of(column.index).parameters();
  const auto found = parameters.find("probabilities");
  if (found == parameters.end()) fail("the emission does not list its symbols' probabilities");
  auto curves = Array<double>::filled({groups.size(), shown.size()}, 0);
  for (std::size_t state = 0; state < weights.size(); ++state) {
    for (std::size_t k = 0; k < shown.size(); ++k)
      curves(groups.of(state), k) += weights[state] * found->second(state, shown[k]);
  }
  add_curves(curves, panel.x.ticks, groups, false, true, panel);
  panel.caption += " Each state's probabilities are scaled by its share of the rows.";
  panel.y = height_axis(panel, "share", true);
  return panel;
}

}  // namespace

std::vector<double> symbol_counts(const Column& column) {
  std::vector<std::size_t> counts(column.symbols.size() + 1);
  for (const double value : column.values) {
    if (!std::isnan(value)) ++counts[static_cast<std::size_t>(value)];
  }
  return {counts.begin(), counts.end()};
}

std::string visible(const Symbol& symbol) {
  const std::string text = to_string(symbol);
  if (text == " ") return "␣";
  if (text == "\n") return "↵";
  return text == "\t" ? "⇥" : text;
}

std::vector<std::string> symbol_labels(std::span<const Symbol> symbols,
                                       std::span<const std::size_t> places) {
  std::vector<std::string> labels;
  labels.reserve(places.size());
  for (const std::size_t place : places) labels.push_back(visible(symbols[place]));
  return labels;
}

Panel frequency_panel(const Column& column, std::span<const double> expected) {
  std::vector<std::size_t> shown;
  Panel panel = symbol_bars(column, shown);
  Mark dots = {Mark::Kind::dots, blue, "the model's long run", 7};
  for (std::size_t k = 0; k < shown.size() && !expected.empty(); ++k)
    add_point(dots, static_cast<double>(k), expected[shown[k]]);
  panel.marks.push_back(std::move(dots));
  panel.y = height_axis(panel, "share", true);
  return panel;
}

Panel density_panel(const Page& page, const Column& column, const Emission& emission,
                    const Groups& groups, std::span<const double> weights) {
  if (!column.symbols.empty()) return categorical_panel(column, emission, groups, weights);
  if (emission.regressor_count() > 0) fail("a regression has another density at every row");
  if (emission.states() > most_states) fail("there are more than {} states", most_states);
  const Marginals laws(emission, column.index);
  const bool discrete = laws.discrete();
  const double zeros = discrete ? 0 : laws.tails(weights, 0).at;
  const Grid bars = choose_bars(column, laws[0], zeros > 0);
  const Histogram histogram = count_values(page, column, laws[0], bars, zeros > 0);

  Panel panel = {"densities", "Fitted distributions" + column.suffix,
                 "Each is scaled by its share of the rows.", false};
  Mark data = {Mark::Kind::area, pale, "data"};
  for (std::size_t k = 0; k < bars.count; ++k) {
    add_box(data, bars.edge(k) + bars.width * 0.04, 0, bars.edge(k + 1) - bars.width * 0.04,
            histogram.counts[k] / histogram.total / bars.width);
  }
  panel.marks = {std::move(data)};
  const double length = bars.edge(bars.count) - bars.low;
  const Grid grid = discrete ? bars : Grid{bars.low, length / curve_points, curve_points};
  auto curves = Array<double>::filled({groups.size(), grid.count}, 0);
  Workers workers(page.control(), laws.size());
  for (std::size_t state = 0; state < laws.size(); ++state, workers.advance(1))
    add_density(laws[state], weights[state], grid, curves.row(groups.of(state)));
  std::vector<double> x(grid.count);
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = grid.middle(k);
  add_curves(curves, x, groups, true, discrete, panel);

  const Range range = {bars.low, bars.low + length};
  panel.x = discrete ? whole_axis(range, column.name) : number_axis(range, column.name, 5, 0.02);
  panel.y = height_axis(panel, discrete ? "probability" : "density", true);
  if (zeros > 0) {
    panel.caption +=
        fmt::format(" Zeros are not drawn: {:.1f}% of the data, and {:.1f}% by the model.",
                    100 * histogram.zeros / histogram.total, 100 * zeros);
  }
  if (histogram.outside > 0) {
    panel.caption += fmt::format(" Beyond the axis: {}.",
                                 count_of(static_cast<std::size_t>(histogram.outside), "value"));
  }
  return panel;
}

}  // namespace markovkit::detail::picture
