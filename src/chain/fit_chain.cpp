#include "markovkit/fit_chain.hpp"

#include <numeric>

#include "chain/counting.hpp"
#include "chain/parts.hpp"
#include "core/choices.hpp"
#include "core/interrupt.hpp"
#include "kernels/products.hpp"

namespace markovkit {
namespace detail {
namespace {

/// The log-likelihood that is given up, in all, to keep symbols that never occur possible.
constexpr double cost_of_unseen = 1e-4;

bool has_unseen_symbol(const Trie& trie) {
  std::vector<bool> seen(trie.alphabet_size());
  for (Gram symbol = 0; symbol < seen.size(); ++symbol) {
    seen[symbol] = trie.order() == 0 ? trie.weights[symbol + 1] > 0 : trie.has_children(symbol + 1);
  }
  for (std::size_t gram = trie.levels[2]; gram < trie.size(); ++gram)
    seen[trie.symbols[gram]] = true;
  return std::ranges::count(seen, false) > 0;
}

/// About nodes of full length that the data enter and never leave.
void warn_of_dead_ends(const ChainParts& chain, std::span<const double> counts,
                       std::string_view remedy, std::vector<std::string>& warnings) {
  const Trie& trie = chain.trie;
  std::vector<Gram> ends;
  for (Gram node = trie.levels[chain.order()]; node < chain.first_move; ++node) {
    if (trie.symbols[node] != chain.boundary && trie.total(node, counts) == 0) ends.push_back(node);
  }
  if (ends.empty()) return;
  warnings.push_back(fmt::format(
      "the data never move on from \"{}\"{}, so its transitions are unestimated and {}; do not "
      "rely on them",
      chain.name(ends[0]), ends.size() > 1 ? fmt::format(" (like {} more)", ends.size() - 1) : "",
      remedy));
}

/// A column of a table can hold measurements, each of which would pass for a symbol of its own.
void warn_of_measurements(std::span<const Symbol> symbols, std::vector<std::string>& warnings) {
  const auto is_decimal = [](const Symbol& symbol) {
    const std::string text = to_string(symbol);
    return text.find_first_not_of("-0123456789.") == std::string::npos &&
           std::ranges::count(text, '.') == 1;
  };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(symbols, is_decimal));
  if (count <= 12 || 2 * count < symbols.size()) return;
  warnings.push_back(fmt::format(
      "the {} symbols look like measurements, each value of which is a state of its own; put them "
      "into classes first, or fit an HMM",
      symbols.size()));
}

/// `counts` has a value for each string of the model.
Fit<MarkovChain> fit_of(const MarkovChain& model, std::span<const double> counts,
                        const Sequences& data) {
  const ChainParts& chain = model.parts();
  counts = counts.subspan(chain.first_move);
  FitReport report;
  report_counting(
      kernels::products().weighted_logs(counts, chain.probabilities.data() + chain.first_move, 0),
      model.parameter_count(), std::reduce(counts.begin(), counts.end()), report);
  report.sequences = data.size();
  report.rows = data.rows();
  report.missing_values = data.count_missing();
  return {std::move(report), model};
}

Fit<MarkovChain> fit_counts(const Sequences& data, Alphabet alphabet, std::size_t order,
                            Estimator estimator, bool may_smooth, const Control& control) {
  Workers workers(control, 1);
  const bool bridged = estimator.gaps == Gaps::bridge && order > 0 && data.count_missing() > 0;
  if (!bridged) estimator.gaps = Gaps::split;
  FitReport training;
  Trie trie = bridged ? bridge_gaps(data, alphabet, order, estimator.pseudocount, training, control)
                      : count_moves(data, alphabet, order, workers);
  const bool unsmoothed = estimator.smoothing == Smoothing::none;
  if (may_smooth && unsmoothed && has_unseen_symbol(trie)) {
    const std::size_t contexts = trie.first_move() - trie.levels[order];
    estimator.smoothing = Smoothing::dirichlet;
    estimator.pseudocount = cost_of_unseen / static_cast<double>(contexts * alphabet.size());
  }
  const MarkovChain model(
      std::make_shared<const ChainParts>(std::move(alphabet), std::move(trie), estimator));
  const ChainParts& chain = model.parts();
  Fit<MarkovChain> fit = fit_of(model, chain.trie.weights, data);
  if (bridged) {
    const double shift = 2 * (fit.log_likelihood - training.history.back());
    fit.aic += shift;
    fit.bic += shift;
    fit.log_likelihood = training.history.back();
    fit.history = std::move(training.history);
    fit.converged = training.converged;
    fit.stop_reason = training.stop_reason;
    fit.warnings = std::move(training.warnings);
  }
  if (unsmoothed) {
    warn_of_dead_ends(chain, chain.trie.weights,
                      estimator.smoothing == Smoothing::none ? "follow a lower order" : "are even",
                      fit.warnings);
  }
  return fit;
}

void refuse_forbidden_moves(const ChainParts& chain, const Sequences& data) {
  for_each_move_in(data, chain, [&](std::size_t sequence, std::size_t step, Gram move) {
    heed_interrupts_at(step);
    if (weight_of(data, sequence) > 0 && (move == no_gram || chain.probabilities[move] == 0)) {
      fail("{}: the chain does not allow this move, and a fit keeps its zeros; use fit_chain",
           data.where(data.offset(sequence) + step));
    }
  });
}

/// How often the data take each move of a chain whose probabilities were given.
std::vector<double> count_allowed(const ChainParts& chain, const Sequences& data,
                                  const Control& control) {
  Workers workers(control, 1);
  const Trie seen = count_moves(data, chain.alphabet, chain.order(), workers);
  std::vector<double> counts(chain.trie.size());
  // The chain's own number for each string of the data.
  std::vector<Gram> own(seen.size());
  for (Gram node = 0; node < seen.first_move(); ++node) {
    heed_interrupts_at(node);
    for (Gram gram = seen.children[node]; gram < seen.children[node + 1]; ++gram) {
      own[gram] = own[node] == no_gram ? no_gram : chain.trie.child(own[node], seen.symbols[gram]);
      if (seen.weights[gram] == 0) continue;
      if (own[gram] == no_gram || chain.probabilities[own[gram]] == 0)
        refuse_forbidden_moves(chain, data);
      counts.at(own[gram]) = seen.weights[gram];
    }
  }
  return counts;
}

Fit<MarkovChain> fit_given(const ChainParts& chain, const Sequences& data, const Control& control) {
  const std::vector<double> counts = count_allowed(chain, data, control);
  Trie trie = chain.trie;
  for (const Gram node : chain.contexts) {
    const double total = trie.total(node, counts);
    for (Gram move = trie.children[node]; move < trie.children[node + 1] && total > 0; ++move) {
      trie.weights[move] = counts[move] / total;
    }
  }
  const auto parts =
      std::make_shared<const ChainParts>(chain.alphabet, std::move(trie), chain.estimator);
  if (chain.order() == 1) {
    const Transitions& old = chain.states().transitions;
    const auto probabilities = old.probabilities();
    std::vector<double> next(old.edge_count());
    for (std::size_t edge = 0, move = chain.first_move; edge < next.size(); ++edge) {
      if (probabilities[edge] > 0) next[edge] = parts->probabilities[move++];
    }
    parts->lazy_states.get([&] {
      return ChainParts::States{chain.contexts, old.with_probabilities(next)};
    });
  }
  const MarkovChain model(parts);
  Fit<MarkovChain> fit = fit_of(model, counts, data);
  warn_of_dead_ends(model.parts(), counts, "keep their values", fit.warnings);
  return fit;
}

}  // namespace

Alphabet alphabet_for(const Sequences& data, const ChainOptions& options) {
  std::vector<Symbol> symbols = options.symbols;
  if (symbols.empty()) symbols.assign(data.symbols().begin(), data.symbols().end());
  if (symbols.empty()) fail("every value of the data is missing");
  const auto has = [](std::span<const Symbol> list, std::string_view text) {
    return std::ranges::any_of(list, [&](const Symbol& own) { return to_string(own) == text; });
  };
  if (options.boundaries) {
    if (has(data.symbols(), boundary_symbol)) {
      fail("the data hold \"{}\", which a chain with boundaries adds itself", boundary_symbol);
    }
    std::erase(symbols, Symbol(std::string(boundary_symbol)));
  }
  if (options.unknown && !has(symbols, to_string(*options.unknown))) {
    symbols.push_back(*options.unknown);
  }
  if (options.boundaries) symbols.emplace_back(std::string(boundary_symbol));
  const std::size_t size = symbols.size();
  return {std::move(symbols), size, options.unknown, options.boundaries};
}

}  // namespace detail

Gaps parse_gaps(std::string_view name) {
  return detail::Choices<Gaps, 2>{"rule for gaps", {"split", "bridge"}}.parse(name);
}

Fit<MarkovChain> fit_chain(const Sequences& data, const ChainOptions& options) {
  const detail::Estimator estimator =
      detail::estimator_for(options.smoothing, options.pseudocount, options.discount, options.gaps);
  const Sequences coded = data.as_symbols();
  Fit<MarkovChain> fit =
      detail::fit_counts(coded, detail::alphabet_for(coded, options), options.order, estimator,
                         !options.smoothing && !options.pseudocount, options.control);
  detail::warn_of_measurements(coded.symbols(), fit.warnings);
  const auto columns = data.column_names();
  fit.model = fit.model.with_names({.columns = {columns.begin(), columns.end()}});
  return fit;
}

Fit<MarkovChain> MarkovChain::fit(const Sequences& data, const Control& control) const {
  const detail::ChainParts& chain = *parts_;
  Fit<MarkovChain> fit =
      counted() ? detail::fit_counts(data, chain.alphabet, order(), chain.estimator, true, control)
                : detail::fit_given(chain, data, control);
  fit.model = fit.model.with_start(start_).with_names(*names_).with_text(text_);
  return fit;
}

}  // namespace markovkit
