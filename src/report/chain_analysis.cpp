// The analysis of a chain, as text and as JSON.

#include <fmt/format.h>

#include <cmath>

#include "markovkit/chain_results.hpp"
#include "report/chain_labels.hpp"
#include "report/fit_report.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;
using detail::format_probability;
using detail::TextTable;

/// The most columns of classes or of states in a table, and the most states whose passage times the
/// JSON holds for all pairs.
constexpr std::size_t most_columns = 10;
constexpr std::size_t most_pairs_in_json = 256;

/// What does not apply is empty.
struct Analysis {
  Analysis(const MarkovChain& model, const AnalysisOptions& options)
      : states(model.states()), classes(model.classes()), period(model.period()) {
    std::vector<std::size_t> targets;
    for (const Context& target : options.targets) targets.push_back(model.state_index(target));
    const Control& control = options.control;
    const auto closed = std::ranges::count(classes, true, &CommunicatingClass::closed);
    if (closed == 1) {
      stationary = Array<double>::from({1, states.size()}, model.stationary(control));
      entropy_rate = model.entropy_rate(control);
    } else {
      stationary = model.stationary_distributions(control);
    }
    mixing_rate = model.mixing_rate(control);
    if (std::cmp_less(closed, classes.size())) absorption = model.absorption(control);
    if (!targets.empty()) {
      passage = model.mean_first_passage(targets, control);
    } else if (states.size() <= (options.json ? most_pairs_in_json : most_columns)) {
      passage = model.mean_first_passage(control);
    }
  }

  std::string label(std::size_t state) const { return detail::context_label(states[state]); }

  std::vector<Context> states;
  std::vector<CommunicatingClass> classes;
  std::size_t period;
  Array<double> stationary;
  std::optional<double> entropy_rate;
  double mixing_rate = 0;
  std::optional<Absorption> absorption;
  Array<double> passage;
};

std::string as_json(const Analysis& analysis, bool single_symbols) {
  const auto state_text = [&](const Context& state) {
    const std::string list = json::symbols(state);
    return single_symbols ? list.substr(1, list.size() - 2) : list;
  };
  std::vector<std::string> classes;
  for (const CommunicatingClass& own : analysis.classes) {
    classes.push_back(fmt::format(R"({{"states": {}, "closed": {}, "period": {}}})",
                                  json::list(own.states, [](auto i) { return std::to_string(i); }),
                                  own.closed, own.period));
  }
  json::Members members = {{"states", json::list(analysis.states, state_text)},
                           {"classes", json::lines(classes)},
                           {"period", std::to_string(analysis.period)}};
  if (analysis.entropy_rate) {
    members.emplace_back("stationary", json::numbers(analysis.stationary));
    members.emplace_back("entropy_rate", json::number(*analysis.entropy_rate));
  }
  members.emplace_back("stationary_distributions", json::array(analysis.stationary));
  members.emplace_back("mixing_rate", json::number(analysis.mixing_rate));
  if (const auto& absorption = analysis.absorption) {
    members.emplace_back("absorption_probabilities", json::array(absorption->probabilities));
    members.emplace_back("absorption_times", json::array(absorption->times));
  }
  if (!analysis.passage.empty()) {
    members.emplace_back("mean_first_passage", json::array(analysis.passage));
  }
  return json::object(members) + '\n';
}

std::string format_time(double steps) {
  return std::isinf(steps) ? "never sure" : fmt::format("{:.6g}", steps);
}

/// A row per state, with `cell(state, column)` under each heading.
template <class Cell>
Description by_state(const Analysis& analysis, std::string_view title,
                     const std::vector<std::string>& headings, const Cell& cell) {
  TextTable table(1);
  TextTable::Row row = {""};
  row.insert(row.end(), headings.begin(), headings.end());
  if (headings.size() > 1) table.head(row);
  table.add_many(analysis.states.size(), [&](std::size_t state) {
    row[0] = analysis.label(state);
    for (std::size_t i = 0; i < headings.size(); ++i) row[i + 1] = cell(state, i);
    return row;
  });
  return table.titled(title);
}

Description classes_section(const Analysis& analysis) {
  TextTable table(4);
  table.head({"class", "kind", "period", "states"});
  table.add_many(analysis.classes.size(), [&](std::size_t which) {
    const CommunicatingClass& own = analysis.classes[which];
    std::vector<std::string> labels;
    for (const std::size_t state : own.states) labels.push_back(analysis.label(state));
    return TextTable::Row{std::to_string(which), own.closed ? "closed" : "transient",
                          own.period > 0 ? std::to_string(own.period) : "none",
                          detail::short_list(labels)};
  });
  return table.titled("Communicating classes");
}

Description passage_section(const Analysis& analysis) {
  if (analysis.passage.empty()) return {};
  const bool pairs = analysis.passage.rank() == 2;
  std::vector<std::string> headings(pairs ? analysis.states.size() : 1);
  for (std::size_t state = 0; state < headings.size(); ++state)
    headings[state] = analysis.label(state);
  return by_state(
      analysis,
      pairs ? "Mean steps to first passage, from a row to a column" : "Mean steps to a target",
      headings, [&](auto from, auto to) { return format_time(analysis.passage.row(from)[to]); });
}

std::string as_text(const Analysis& analysis) {
  TextTable facts(2);
  facts.add({"period", std::to_string(analysis.period)});
  facts.add({"mixing rate", fmt::format("{:.6g}", analysis.mixing_rate)});
  if (analysis.entropy_rate) {
    facts.add({"entropy rate", fmt::format("{:.6g} nats a step", *analysis.entropy_rate)});
  }
  Description text = facts.titled("Chain of " + detail::count_of(analysis.states.size(), "state")) +
                     classes_section(analysis);
  std::vector<std::string> closed;
  for (std::size_t i = 0; i < analysis.classes.size() && closed.size() < most_columns; ++i) {
    if (analysis.classes[i].closed) closed.push_back(fmt::format("class {}", i));
  }
  const std::size_t shown = closed.size();
  const std::string_view which = shown < analysis.stationary.shape()[0] ? "the first" : "the";
  text = std::move(text) +
         by_state(analysis,
                  shown == 1 ? "Stationary distribution"
                             : fmt::format("Stationary distributions of {} closed classes", which),
                  closed, [&](auto state, auto i) {
                    return format_probability(analysis.stationary(i, state));
                  });
  if (const auto& absorption = analysis.absorption) {
    closed.emplace_back("mean steps");
    text = std::move(text) +
           by_state(analysis, fmt::format("Absorption into {} closed classes", which), closed,
                    [&](std::size_t state, std::size_t i) {
                      return i < shown ? format_probability(absorption->probabilities(state, i))
                                       : format_time(absorption->times[state]);
                    });
  }
  return (std::move(text) + passage_section(analysis)).text();
}

}  // namespace

std::string analysis_text(const MarkovChain& model, const AnalysisOptions& options) {
  const Analysis analysis(model, options);
  return options.json ? as_json(analysis, model.order() <= 1) : as_text(analysis);
}

}  // namespace markovkit
