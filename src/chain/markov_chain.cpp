// Building a chain, its parameters, and its states for the analysis.

#include "markovkit/markov_chain.hpp"

#include <cmath>
#include <set>

#include "chain/parts.hpp"
#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/probabilities.hpp"
#include "markovkit/emission/categorical.hpp"
#include "numeric/special.hpp"
#include "transition/analysis/rates.hpp"
#include "transition/stationary.hpp"

namespace markovkit {

using detail::Alphabet;
using detail::ChainParts;
using detail::Code;
using detail::fail;
using detail::Gram;
using detail::Runs;

namespace {

constexpr detail::Estimator as_given = {.counted = false};

std::shared_ptr<const ChainParts> of_order_one(const Transitions& transitions,
                                               std::vector<Symbol> symbols) {
  auto parts = std::make_shared<const ChainParts>(
      Alphabet(std::move(symbols), transitions.states()), detail::Trie(transitions), as_given);
  parts->lazy_states.get([&] { return ChainParts::States{parts->contexts, transitions}; });
  return parts;
}

std::vector<Code> codes_of(const Context& context, const Alphabet& alphabet) {
  std::vector<Code> codes;
  for (const Symbol& symbol : context) codes.push_back(alphabet.code(symbol));
  return codes;
}

std::vector<Context> spelled(const ChainParts& chain, std::span<const Gram> nodes) {
  std::vector<Context> contexts;
  contexts.reserve(nodes.size());
  for (const Gram node : nodes) {
    detail::heed_interrupts_at(contexts.size());
    contexts.push_back(chain.spell(node));
  }
  return contexts;
}

/// C x M, with `fill(node, row)` writing into each row of zeros.
template <class Fill>
Array<double> by_context(const ChainParts& chain, const Fill& fill) {
  detail::check_result_size("the matrix, which table() gives without its zeros,",
                            chain.contexts.size(), chain.alphabet.size());
  auto matrix = Array<double>::filled({chain.contexts.size(), chain.alphabet.size()}, 0);
  for (std::size_t i = 0; i < chain.contexts.size(); ++i) fill(chain.contexts[i], matrix.row(i));
  return matrix;
}

/// Wilson's score interval for a proportion.
class Wilson {
 public:
  explicit Wilson(double level) {
    if (!(level > 0 && level < 1)) fail("the level is {}; it lies between 0 and 1", level);
    z_ = -detail::normal_quantile((1 - level) / 2);
  }

  std::pair<double, double> operator()(double count, double total) const {
    if (total == 0) return {0, 1};
    return {lower(count, total), 1 - lower(std::max(total - count, 0.0), total)};
  }

 private:
  /// The smaller root of the quadratic, in the form that does not cancel.
  double lower(double count, double total) const {
    const double spread = z_ * std::sqrt(count * (1 - count / total) + z_ * z_ / 4);
    return count > 0 ? count / total * count / (count + z_ * z_ / 2 + spread) : 0;
  }

  double z_;
};

ChainParts::States find_states(const ChainParts& chain) {
  std::vector<Gram> nodes = chain.contexts;
  const bool memoryless = chain.order() == 0;
  for (Gram symbol = 0; symbol < chain.alphabet.size() && memoryless; ++symbol) {
    nodes.resize(symbol + 1);
    nodes[symbol] = symbol + 1;
  }
  std::vector<Gram> place(memoryless ? chain.trie.size() : chain.first_move, detail::no_gram);
  std::size_t moves = 0;
  const auto enter = [&](Gram node, std::size_t index) {
    place[node] = static_cast<Gram>(index);
    const bool all = memoryless || chain.backoffs[node] > 0;
    moves +=
        all ? chain.alphabet.size() : chain.trie.children[node + 1] - chain.trie.children[node];
    detail::check_limit("the least number of moves to analyse", moves,
                        detail::limit::analysed_moves);
  };
  for (std::size_t index = 0; index < nodes.size(); ++index) enter(nodes[index], index);
  std::vector<Edge> edges;
  edges.reserve(moves);
  for (std::size_t from = 0; from < nodes.size(); ++from) {
    detail::heed_interrupts_at(from);
    chain.for_each_move(memoryless ? 0 : nodes[from], [&](Code symbol, double share, Gram next) {
      if (memoryless) next = symbol + 1;
      if (place[next] == detail::no_gram) {
        enter(next, nodes.size());
        nodes.push_back(next);
      }
      edges.push_back({from, place[next], share});
    });
  }
  const Transitions transitions = Transitions::from_edges(nodes.size(), std::move(edges));
  const bool small = nodes.size() <= 1024;
  return {std::move(nodes), small ? Transitions(transitions.dense()) : transitions};
}

}  // namespace

std::shared_ptr<const ChainParts> detail::make_parts(const Runs& runs, Alphabet alphabet,
                                                     std::size_t order,
                                                     const Estimator& estimator) {
  const Control control;
  Workers workers(control, 1);
  Trie trie(runs, alphabet.size(), order, workers);
  return std::make_shared<const ChainParts>(std::move(alphabet), std::move(trie), estimator);
}

Context ChainParts::spell(Gram gram) const {
  Context context;
  for (const Code code : trie.spell(gram)) context.push_back(alphabet.symbols()[code]);
  return context;
}

std::string ChainParts::name(Gram gram) const {
  std::string text;
  for (const Symbol& symbol : spell(gram)) text += to_string(symbol) + ' ';
  return text.substr(0, text.size() - 1);
}

const ChainParts::States& ChainParts::states() const {
  return lazy_states.get([&] { return find_states(*this); });
}

MarkovChain::MarkovChain(std::shared_ptr<const ChainParts> parts)
    : parts_(std::move(parts)), names_(std::make_shared<const Names>()) {}

MarkovChain::MarkovChain(const Transitions& transitions, std::vector<Symbol> symbols)
    : MarkovChain(of_order_one(transitions, std::move(symbols))) {}

MarkovChain MarkovChain::from_table(Array<double> probabilities, std::size_t order,
                                    std::vector<Symbol> symbols,
                                    const std::vector<Context>& contexts) {
  detail::check_order(order);
  if (probabilities.rank() != 2 || probabilities.empty()) {
    fail("transitions has the shape {}; it needs a row per context and a column per symbol",
         to_string(probabilities.shape()));
  }
  const std::size_t rows = probabilities.shape()[0];
  Alphabet alphabet(std::move(symbols), probabilities.shape()[1]);
  const double needed = contexts.empty() || order == 1 ? std::pow(alphabet.size(), order)
                                                       : static_cast<double>(contexts.size());
  if (static_cast<double>(rows) != needed || (!contexts.empty() && contexts.size() != rows)) {
    fail("transitions has {} rows, but this chain of order {} has {} contexts", rows, order,
         static_cast<double>(rows) != needed ? needed : static_cast<double>(contexts.size()));
  }
  detail::check_distributions("transitions", probabilities);
  if (contexts.empty()) {
    detail::Trie trie(probabilities, alphabet.size(), order);
    return MarkovChain(
        std::make_shared<const ChainParts>(std::move(alphabet), std::move(trie), as_given));
  }
  Runs runs;
  std::set<std::vector<Code>> seen;
  for (std::size_t row = 0; row < contexts.size(); ++row) {
    const std::vector<Code> context = codes_of(contexts[row], alphabet);
    if (context.size() != order) {
      fail("context {} has {} symbols, but the order is {}", row, context.size(), order);
    } else if (!seen.insert(context).second) {
      fail("context {} is listed twice", row);
    }
    for (std::size_t code = 0; code < alphabet.size(); ++code) {
      const double probability = probabilities(row, code);
      if (probability > 0) runs.add(context, static_cast<Code>(code), probability);
    }
  }
  return MarkovChain(make_parts(runs, std::move(alphabet), order, as_given));
}

MarkovChain MarkovChain::with_start(const std::optional<Start>& start) const {
  MarkovChain chain = *this;
  chain.start_ = start;
  if (!start) return chain;
  if (parts_->alphabet.boundary()) fail("a chain with boundaries has its start already");
  if (auto* vector = std::get_if<std::vector<double>>(&*chain.start_)) {
    if (order() != 1) fail("a chain of order {} can start only as \"stationary\"", order());
    if (vector->size() != symbols().size()) {
      fail("start has {} probabilities for {} symbols", vector->size(), symbols().size());
    }
    Array<double> checked = *vector;
    detail::check_distributions("start", checked);
    vector->assign(checked.begin(), checked.end());
  } else if (std::get<StartRule>(*start) != StartRule::stationary) {
    fail("a chain's start is \"stationary\" or a probability for each symbol");
  } else if (order() > 0) {
    stationary();
  }
  return chain;
}

MarkovChain MarkovChain::with_names(Names names) const {
  if (names.columns.size() > 1) {
    fail("a Markov chain takes one column, but there are {} names", names.columns.size());
  }
  MarkovChain chain = *this;
  chain.names_ = std::make_shared<const Names>(
      Names{.columns = std::move(names.columns), .by = std::move(names.by)});
  return chain;
}

MarkovChain MarkovChain::with_text(std::optional<TextFormat> text) const {
  MarkovChain chain = *this;
  chain.text_ = text;
  return chain;
}

std::size_t MarkovChain::order() const {
  return parts_->order();
}

std::span<const Symbol> MarkovChain::symbols() const {
  return parts_->alphabet.symbols();
}

std::optional<Symbol> MarkovChain::unknown() const {
  const auto code = parts_->alphabet.unknown();
  return code ? std::optional(symbols()[*code]) : std::nullopt;
}

bool MarkovChain::counted() const {
  return parts_->estimator.counted;
}

std::size_t MarkovChain::parameter_count() const {
  const detail::Trie& trie = parts_->trie;
  if (!counted() && order() > 0) return trie.size() - trie.first_move() - parts_->contexts.size();
  if (!counted()) return std::ranges::count_if(trie.weights, [](double p) { return p > 0; }) - 1;
  const auto seen =
      std::ranges::count_if(parts_->contexts, [&](Gram node) { return trie.has_children(node); });
  return seen * (symbols().size() - 1);
}

std::vector<Context> MarkovChain::contexts() const {
  return spelled(*parts_, parts_->contexts);
}

Array<double> MarkovChain::transitions() const {
  return by_context(*parts_, [&](Gram node, std::span<double> row) {
    parts_->for_each_move(node, [&](Code symbol, double share, Gram) { row[symbol] = share; });
  });
}

Array<double> MarkovChain::counts() const {
  if (!counted()) fail("this chain was given its probabilities, so it has no counts");
  const detail::Trie& trie = parts_->trie;
  return by_context(*parts_, [&](Gram node, std::span<double> row) {
    for (Gram move = trie.children[node]; move < trie.children[node + 1]; ++move) {
      row[trie.symbols[move]] = trie.weights[move];
    }
  });
}

Interval MarkovChain::interval(double level) const {
  const Wilson wilson(level);
  if (parts_->estimator.gaps == Gaps::bridge) {
    fail("counts that bridge gaps are partly guessed, so intervals from them would be too narrow");
  }
  Interval result = {counts(), counts()};
  for (std::size_t row = 0; row < parts_->contexts.size(); ++row) {
    const double total = parts_->trie.total(parts_->contexts[row], parts_->trie.weights);
    for (std::size_t column = 0; column < symbols().size(); ++column) {
      std::tie(result.lower(row, column), result.upper(row, column)) =
          wilson(result.lower(row, column), total);
    }
  }
  return result;
}

MoveTable MarkovChain::table(double level) const {
  const Wilson wilson(level);
  const detail::Trie& trie = parts_->trie;
  MoveTable table;
  for (std::size_t row = 0; row < parts_->contexts.size(); ++row) {
    const Gram node = parts_->contexts[row];
    const double total = trie.total(node, trie.weights);
    for (Gram move = trie.children[node]; move < trie.children[node + 1]; ++move) {
      if (trie.weights[move] == 0) continue;
      table.contexts.push_back(row);
      table.symbols.push_back(trie.symbols[move]);
      table.probabilities.push_back(parts_->probabilities[move]);
      if (counted()) table.counts.push_back(trie.weights[move]);
      if (!counted() || parts_->estimator.gaps == Gaps::bridge) continue;
      const auto [lower, upper] = wilson(trie.weights[move], total);
      table.lower.push_back(lower);
      table.upper.push_back(upper);
    }
  }
  return table;
}

const Transitions& MarkovChain::state_transitions() const {
  return parts_->states().transitions;
}

std::vector<Context> MarkovChain::states() const {
  return spelled(*parts_, parts_->states().nodes);
}

std::size_t MarkovChain::state_index(const Context& state) const {
  const Gram node = parts_->trie.find(codes_of(state, parts_->alphabet));
  if (order() <= 1 && state.size() == 1) return node - 1;
  const std::vector<Gram>& nodes = parts_->states().nodes;
  const auto found = std::ranges::find(nodes, node);
  if (found != nodes.end()) return found - nodes.begin();
  std::string text;
  for (const Symbol& symbol : state) {
    if (!text.empty()) text += ' ';
    text += to_string(symbol);
  }
  fail("\"{}\" is not a state of this chain of order {}, as \"{}\" is", text, order(),
       parts_->name(nodes[0]));
}

std::vector<CommunicatingClass> MarkovChain::classes() const {
  return markovkit::classes(state_transitions());
}

std::size_t MarkovChain::period() const {
  return markovkit::period(state_transitions());
}

Array<double> MarkovChain::stationary(const Control& control) const {
  if (order() == 0) return frequencies();
  const auto name = [&](std::size_t state) { return parts_->name(parts_->states().nodes[state]); };
  return parts_->stationary.get(
      [&] { return detail::require_stationary(state_transitions(), control, name); });
}

Array<double> MarkovChain::stationary_distributions(const Control& control) const {
  return markovkit::stationary_distributions(state_transitions(), control);
}

Absorption MarkovChain::absorption(const Control& control) const {
  return markovkit::absorption(state_transitions(), control);
}

Array<double> MarkovChain::mean_first_passage(const Control& control) const {
  return markovkit::mean_first_passage(state_transitions(), control);
}

Array<double> MarkovChain::mean_first_passage(std::span<const std::size_t> targets,
                                              const Control& control) const {
  return markovkit::mean_first_passage(state_transitions(), targets, control);
}

double MarkovChain::entropy_rate(const Control& control) const {
  return detail::entropy_under(state_transitions(), stationary(control));
}

double MarkovChain::mixing_rate(const Control& control) const {
  return order() == 0 ? 0 : markovkit::mixing_rate(state_transitions(), control);
}

Array<double> MarkovChain::frequencies(const Control& control) const {
  if (order() == 0) return Array<double>::from({symbols().size()}, transitions());
  const Array<double> shares = stationary(control);
  auto result = Array<double>::filled({symbols().size()}, 0);
  for (std::size_t state = 0; state < shares.size(); ++state) {
    result[parts_->trie.symbols[parts_->states().nodes[state]]] += shares[state];
  }
  return result;
}

HMM MarkovChain::as_hmm() const {
  if (parts_->alphabet.boundary()) fail("a chain with boundaries has no form as an HMM");
  const auto& [nodes, moves] = parts_->states();
  detail::check_result_size("the emission", nodes.size(), symbols().size());
  auto emits = Array<double>::filled({nodes.size(), symbols().size()}, 0);
  Names names = *names_;
  for (std::size_t state = 0; state < nodes.size(); ++state) {
    emits(state, parts_->trie.symbols[nodes[state]]) = 1;
    names.states.push_back(parts_->name(nodes[state]));
  }
  auto start = Array<double>::filled({nodes.size()}, 1 / static_cast<double>(nodes.size()));
  if (order() == 0 || (start_ && start_->index() == 0)) start = stationary();
  if (start_ && start_->index() == 1) start = std::get<1>(*start_);
  return HMM(std::move(start), moves,
             Categorical(std::move(emits), {symbols().begin(), symbols().end()}))
      .with_names(std::move(names));
}

MarkovChain hidden_chain(const HMM& model) {
  const std::vector<std::string>& names = model.names().states;
  return MarkovChain(model.transitions(), {names.begin(), names.end()})
      .with_start(std::vector<double>(model.start().begin(), model.start().end()));
}

}  // namespace markovkit
