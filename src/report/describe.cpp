#include <fmt/format.h>

#include <cmath>

#include "hmm/standard_errors.hpp"
#include "markovkit/hmm.hpp"
#include "report/emission_tables.hpp"
#include "report/estimates.hpp"
#include "report/fit_report.hpp"
#include "report/labels.hpp"
#include "report/predictor_tables.hpp"
#include "report/text_table.hpp"

namespace markovkit {
namespace {

using detail::count_of;
using detail::format_probability;
using detail::state_label;
using detail::TextTable;

constexpr std::size_t max_states_across = 10;
constexpr std::size_t likeliest_moves = 5;

std::string_view explain(StartRule rule) {
  if (rule == StartRule::stationary) return "stationary (follows from the transitions)";
  return rule == StartRule::fixed ? "fixed (training leaves it alone)"
                                  : "estimated (training learns it from the first rows)";
}

/// The title, with `facts` and then the model's own under it.
Description heading(const HMM& model, TextTable facts, std::size_t parameter_count) {
  detail::add_name_facts(model.names(), facts);
  facts.add({"start", std::string(explain(model.start_rule()))});
  detail::add_rule_facts(model.constraints(), model.priors(), facts);
  facts.add({"free parameters", std::to_string(parameter_count)});
  return facts.titled(fmt::format("Hidden Markov model: {}, {} emission",
                                  count_of(model.states(), "state"),
                                  to_string(model.emission().family())));
}

std::string mean_stay(const HMM& model, std::size_t state) {
  const double steps = detail::expected_duration(model, state);
  if (std::isinf(steps)) return "for ever";
  return steps < 1e9 ? fmt::format("{:.1f}", steps) : fmt::format("{:.1e}", steps);
}

Description state_table(const HMM& model) {
  TextTable table(1);
  const auto shares = detail::long_run_shares(model);
  const bool steady = !model.transitions().varies();
  TextTable::Row header = {"state", "start"};
  if (steady) header.emplace_back("mean stay");
  if (shares) header.emplace_back("stationary");
  if (!model.end().empty()) header.emplace_back("end");
  table.head(header);
  table.add_many(model.states(), [&](std::size_t state) {
    TextTable::Row cells = {state_label(model.names(), state),
                            format_probability(model.start()[state])};
    if (steady) cells.push_back(mean_stay(model, state));
    if (shares) cells.push_back(format_probability((*shares)[state]));
    if (!model.end().empty()) cells.push_back(format_probability(model.end()[state]));
    return cells;
  });
  return table.titled("States");
}

Description transition_matrix(const HMM& model) {
  TextTable table(1);
  TextTable::Row header = {"from \\ to"};
  for (std::size_t to = 0; to < model.states(); ++to) {
    header.push_back(state_label(model.names(), to));
  }
  table.head(header);
  for (std::size_t from = 0; from < model.states(); ++from) {
    TextTable::Row cells = {state_label(model.names(), from)};
    for (std::size_t to = 0; to < model.states(); ++to) {
      cells.push_back(format_probability(model.transitions()(from, to)));
    }
    table.add(cells);
  }
  return table.titled("Transitions");
}

Description likeliest_transitions(const HMM& model) {
  const Transitions& transitions = model.transitions();
  const auto probabilities = transitions.probabilities();
  TextTable table(2 + likeliest_moves);
  table.add_many(model.states(), [&](std::size_t from) {
    const std::size_t first = transitions.offsets()[from];
    const auto own = probabilities.subspan(first, transitions.offsets()[from + 1] - first);
    TextTable::Row cells = {state_label(model.names(), from), "->"};
    for (const std::size_t k : detail::likeliest(own, likeliest_moves)) {
      cells.push_back(state_label(model.names(), transitions.targets()[first + k]) + ": " +
                      format_probability(own[k]));
    }
    return cells;
  });
  return table.titled(fmt::format("Transitions: each state's likeliest of {} in all",
                                  count_of(transitions.edge_count(), "allowed move")));
}

Description parameter_tables(const HMM& model) {
  return detail::emission_tables(model.emission(), model.names()) + detail::chain_tables(model);
}

}  // namespace

Description detail::chain_tables(const HMM& model) {
  const Description moves = model.transitions().varies()
                                ? varying_table(model.transitions(), model.names())
                            : model.states() <= max_states_across ? transition_matrix(model)
                                                                  : likeliest_transitions(model);
  return moves + state_table(model);
}

Description description_of(const HMM& model) {
  return heading(model, TextTable(2), model.parameter_count()) + parameter_tables(model);
}

template <>
Description description_of(const Fit<HMM>& fit) {
  return heading(fit.model, detail::fit_facts(fit), fit.parameter_count) +
         parameter_tables(fit.model) + detail::standard_error_section(fit) +
         detail::warning_section(fit);
}

}  // namespace markovkit
