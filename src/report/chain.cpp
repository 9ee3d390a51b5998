// Markov chains, their fits and their tests, as text and as JSON.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "chain/parts.hpp"
#include "markovkit/chain_results.hpp"
#include "report/chain_labels.hpp"
#include "report/fit_report.hpp"
#include "report/line_writer.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;
using detail::context_label;
using detail::count_of;
using detail::format_probability;
using detail::symbol_label;
using detail::TextTable;

constexpr std::size_t most_columns = 10;
/// The most cells of transitions that a fit's JSON and summary spell out.
constexpr std::size_t most_cells = 4096;

bool is_small(const MarkovChain& model) {
  return model.parts().contexts.size() * model.symbols().size() <= most_cells;
}

bool has_intervals(const MarkovChain& model) {
  return model.counted() && model.parts().estimator.gaps == Gaps::split;
}

std::string title(const MarkovChain& model) {
  return fmt::format("Markov chain of order {}: {}, {}, {}", model.order(),
                     count_of(model.symbols().size(), "symbol"),
                     count_of(model.parts().contexts.size(), "context"),
                     count_of(model.parameter_count(), "free parameter"));
}

void add_facts(const MarkovChain& model, TextTable& facts) {
  const detail::Estimator& estimator = model.parts().estimator;
  std::string smoothing(to_string(estimator.smoothing));
  if (estimator.pseudocount > 0)
    smoothing += fmt::format(", pseudocount {:g}", estimator.pseudocount);
  if (estimator.discount) smoothing += fmt::format(", discount {:g}", *estimator.discount);
  if (model.counted()) facts.add({"smoothing", smoothing});
  std::string start = count_of(model.order(), "symbol") + " taken as given";
  if (model.parts().alphabet.boundary()) start = "estimated, as is the end";
  if (model.start()) start = model.start()->index() == 0 ? "stationary" : "given";
  if (model.order() > 0) facts.add({"start", start});
  if (const auto& text = model.text()) {
    facts.add({"text", fmt::format("{}{}", to_string(text->unit), text->lines ? ", by line" : "")});
  }
  detail::add_name_facts(model.names(), facts);
}

Description matrix_section(const MarkovChain& model) {
  const detail::ChainParts& chain = model.parts();
  TextTable table(1);
  TextTable::Row header = {""};
  for (const Symbol& symbol : model.symbols()) header.push_back(symbol_label(symbol));
  table.head(header);
  if (model.start() && model.start()->index() == 1) {
    TextTable::Row row = {"(start)"};
    for (const double p : std::get<1>(*model.start())) row.push_back(format_probability(p));
    table.add(row);
  }
  table.add_many(chain.contexts.size(), [&](std::size_t i) {
    TextTable::Row row(header.size(), format_probability(0));
    row[0] = context_label(chain.spell(chain.contexts[i]));
    chain.for_each_move(chain.contexts[i], [&](auto symbol, double probability, auto) {
      row[symbol + 1] = format_probability(probability);
    });
    return row;
  });
  return table.titled("Transitions, from a row to a column");
}

Description moves_section(const MarkovChain& model) {
  const detail::ChainParts& chain = model.parts();
  const MoveTable moves = model.table();
  TextTable table(2);
  TextTable::Row header = {"from", "to", "probability", "count", "95% from", "to"};
  header.resize(has_intervals(model) ? 6 : model.counted() ? 4 : 3);
  table.head(header);
  table.add_many(moves.contexts.size(), [&](std::size_t i) {
    TextTable::Row row = {context_label(chain.spell(chain.contexts[moves.contexts[i]])),
                          symbol_label(model.symbols()[moves.symbols[i]]),
                          format_probability(moves.probabilities[i])};
    if (model.counted()) row.push_back(fmt::format("{:.10g}", moves.counts[i]));
    for (const auto* ends : {&moves.lower, &moves.upper}) {
      if (!ends->empty()) row.push_back(format_probability((*ends)[i]));
    }
    return row;
  });
  return table.titled("Moves");
}

Description stationary_section(const MarkovChain& model) {
  if (std::ranges::count(model.classes(), true, &CommunicatingClass::closed) > 1) return {};
  const Array<double> shares = model.frequencies();
  TextTable table(1);
  table.add_many(shares.size(), [&](std::size_t i) {
    return TextTable::Row{symbol_label(model.symbols()[i]), format_probability(shares[i])};
  });
  return table.titled("Stationary share of each symbol");
}

Description sections(const MarkovChain& model) {
  if (model.symbols().size() > most_columns) return moves_section(model);
  if (!is_small(model)) return matrix_section(model);
  return matrix_section(model) + (model.counted() ? moves_section(model) : Description()) +
         stationary_section(model);
}

json::Members members_of(const MarkovChain& model) {
  json::Members members = {{"order", std::to_string(model.order())}};
  if (!is_small(model)) return members;
  members.emplace_back("symbols", json::symbols(model.symbols()));
  members.emplace_back("contexts", json::list(model.contexts(), json::symbols));
  members.emplace_back("transitions", json::array(model.transitions()));
  if (model.counted()) members.emplace_back("counts", json::array(model.counts()));
  if (!has_intervals(model)) return members;
  const Interval interval = model.interval();
  members.emplace_back("lower", json::array(interval.lower));
  members.emplace_back("upper", json::array(interval.upper));
  return members;
}

json::Members members_of(const ChainTest& test) {
  return {{"statistic", json::number(test.statistic)},
          {"pearson", json::number(test.pearson)},
          {"degrees_of_freedom", std::to_string(test.degrees_of_freedom)},
          {"p_value", json::number(test.p_value)},
          {"reliable", test.reliable ? "true" : "false"}};
}

void write_text(const MarkovChain& model, const Draw& draw, detail::LineWriter& out) {
  const bool words = model.text()->unit == TextUnit::words;
  std::string_view gap;
  for (const double code : draw.observations) {
    out.write(std::exchange(gap, words ? " " : ""),
              to_string(model.symbols()[static_cast<std::size_t>(code)]));
  }
  // Among characters a last line end would be read back as one more of them.
  if (words || model.text()->lines) out.write('\n');
}

}  // namespace

Description description_of(const MarkovChain& model) {
  TextTable facts(2);
  add_facts(model, facts);
  return facts.titled(title(model)) + sections(model);
}

template <>
Description description_of(const Fit<MarkovChain>& fit) {
  TextTable facts = detail::fit_facts(fit);
  if (fit.missing_values > 0) {
    const bool bridged = fit.model.parts().estimator.gaps == Gaps::bridge;
    facts.add({"gaps", bridged ? "bridged" : "no move is counted into, out of or across one"});
  }
  add_facts(fit.model, facts);
  return facts.titled(title(fit.model)) + sections(fit.model) + detail::warning_section(fit);
}

Description description_of(const ChainTest& test) {
  TextTable facts(2);
  facts.add({"likelihood ratio", fmt::format("{:.4f}", test.statistic)});
  facts.add({"Pearson", fmt::format("{:.4f}", test.pearson)});
  facts.add({"degrees of freedom", std::to_string(test.degrees_of_freedom)});
  facts.add(
      {"p-value", fmt::format("{:.4g}{}", test.p_value, test.reliable ? "" : " (unreliable)")});
  return facts.titled(test.hypothesis);
}

Description description_of(const OrderSelection& selection) {
  TextTable text(0);
  text.head({"order", "parameters", "log-likelihood", "AIC", "BIC", "ratio", "df", "p-value", ""});
  for (const OrderCandidate& row : selection.table) {
    const ChainTest* test = row.test ? &*row.test : nullptr;
    text.add({std::to_string(row.order), std::to_string(row.parameter_count),
              fmt::format("{:.3f}", row.log_likelihood), fmt::format("{:.3f}", row.aic),
              fmt::format("{:.3f}", row.bic), test ? fmt::format("{:.3f}", test->statistic) : "",
              test ? std::to_string(test->degrees_of_freedom) : "",
              test ? fmt::format("{:.3g}{}", test->p_value, test->reliable ? "" : "?") : "",
              &row == &selection.table[selection.chosen] ? "best" : ""});
  }
  if (std::ranges::any_of(selection.table,
                          [](const auto& row) { return row.test && !row.test->reliable; }))
    text.note("? too few moves for a reliable test");
  return text.titled(fmt::format("Orders compared on the same {:.15g} moves, by {}",
                                 selection.moves, to_string(selection.criterion)));
}

std::string to_json(const Fit<MarkovChain>& fit) {
  return detail::fit_json(fit, to_json(fit.model), members_of(fit.model));
}

std::string to_json(const ChainTest& test) {
  json::Members members = members_of(test);
  members.emplace(members.begin(), "hypothesis", json::string(test.hypothesis));
  members.emplace_back("warnings", json::strings(test.warnings));
  return json::object(members) + '\n';
}

std::string to_json(const OrderSelection& selection) {
  std::vector<std::string> rows;
  for (const OrderCandidate& row : selection.table) {
    rows.push_back(
        json::object({{"order", std::to_string(row.order)},
                      {"parameter_count", std::to_string(row.parameter_count)},
                      {"log_likelihood", json::number(row.log_likelihood)},
                      {"aic", json::number(row.aic)},
                      {"bic", json::number(row.bic)},
                      {"test", row.test ? json::object(members_of(*row.test)) : "null"}}));
  }
  json::Members members = members_of(selection.best.model);
  members.emplace_back("criterion", json::string(to_string(selection.criterion)));
  members.emplace_back("moves", json::number(selection.moves));
  members.emplace_back("table", json::lines(rows));
  FitReport report = selection.best;
  report.warnings = selection.warnings;
  return detail::fit_json(report, to_json(selection.best.model), members);
}

void write_score(const MarkovChain& model, const Sequences& data, const ScoreOptions& options,
                 OutputFile& out) {
  const ChainScore score = model.score(data, options.control);
  if (!options.json) {
    return write_score([&] { return score.log_likelihood; }, [&] { return score.log_likelihoods; },
                       data, options, out);
  }
  json::Members members = {{"log_likelihood", json::number(score.log_likelihood)},
                           {"perplexity", json::number(score.perplexity)},
                           {"symbols_scored", json::number(score.symbols)},
                           {"sequences", std::to_string(data.size())},
                           {"rows", std::to_string(data.rows())},
                           {"missing_values", std::to_string(data.count_missing())}};
  if (options.per_sequence) {
    members.emplace_back("sequence_names", json::strings(data.sequence_names()));
    members.emplace_back("log_likelihoods", json::numbers(score.log_likelihoods));
  }
  out.write(json::object(members) + '\n');
}

void write_sample(const MarkovChain& model, const SampleOptions& options, OutputFile& out) {
  if (!options.inputs.empty()) throw InputError("a Markov chain takes no covariates or regressors");
  Draw draw = model.sample(options.length, options.seed, options.control);
  if (!model.text()) return write_draw(data_layout(model), draw, out);
  detail::LineWriter lines(out);
  Random seeds(options.seed.value_or(0));
  for (std::size_t left = options.length;;) {
    write_text(model, draw, lines);
    left -= draw.observations.size();
    if (left == 0 || !model.text()->lines) break;
    draw =
        model.sample(left, options.seed ? std::optional(seeds()) : std::nullopt, options.control);
  }
  lines.flush();
}

void write_moves(const MarkovChain& model, double level, OutputFile& out) {
  const detail::ChainParts& chain = model.parts();
  const MoveTable moves = model.table(level);
  detail::LineWriter lines(out);
  for (std::size_t lag = model.order(); lag > 0; --lag) lines.write("before_", lag, ',');
  lines.write("symbol,probability", model.counted() ? ",count" : "",
              has_intervals(model) ? ",lower,upper\n" : "\n");
  for (std::size_t i = 0; i < moves.contexts.size(); ++i) {
    Context symbols = chain.spell(chain.contexts[moves.contexts[i]]);
    symbols.push_back(model.symbols()[moves.symbols[i]]);
    for (const Symbol& symbol : symbols) lines.write(detail::to_csv(to_string(symbol)), ',');
    lines.write(moves.probabilities[i]);
    for (const auto* column : {&moves.counts, &moves.lower, &moves.upper}) {
      if (!column->empty()) lines.write(',', json::number((*column)[i]));
    }
    lines.write('\n');
  }
  lines.flush();
}

}  // namespace markovkit
