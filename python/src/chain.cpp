#include "chain.hpp"

#include <nanobind/stl/pair.h>

#include "arrays.hpp"
#include "common_verbs.hpp"
#include "forecast.hpp"
#include "models.hpp"
#include "names.hpp"
#include "transitions.hpp"
#include "verb.hpp"

namespace markovkit::python {
namespace {

MARKOVKIT_ANNOTATED(Contexts, "list[tuple[str | int, ...]]");
MARKOVKIT_ANNOTATED(ContextsLike, "collections.abc.Iterable[collections.abc.Iterable[str | int]]");
MARKOVKIT_ANNOTATED(Classes, "list[markovkit._chain.CommunicatingClass]");
MARKOVKIT_ANNOTATED(AbsorptionResult, "markovkit._chain.Absorption");
MARKOVKIT_ANNOTATED(Records, "numpy.recarray[typing.Any, typing.Any]");
MARKOVKIT_ANNOTATED(DrawResult, "Draw");

using Threads = const std::optional<Whole>&;

nb::object helper(const char* name) {
  return imported("markovkit._chain", name);
}

Context symbols_of(const MarkovChain& model) {
  return {model.symbols().begin(), model.symbols().end()};
}

/// A list of symbols or a single one. A string is its characters, unless the chain is over words.
Context to_context(const MarkovChain& model, nb::handle given) {
  const auto is_word = [](const Symbol& symbol) {
    const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
    const std::string text = to_string(symbol);
    return text != boundary_symbol && std::ranges::count_if(text, starts_character) > 1;
  };
  bool whole = false;
  if (nb::isinstance<nb::str>(given)) {
    const std::span<const Symbol> all = model.symbols();
    const auto unknown = model.unknown();
    whole =
        std::ranges::any_of(all, [&](const Symbol& own) { return own != unknown && is_word(own); });
  }
  const nb::object symbols = helper("as_symbols")(given, whole);
  return nb::len(symbols) == 0 ? Context() : to_symbols(nb::handle(symbols));
}

MarkovChain started(const MarkovChain& model, const std::optional<StartLike>& start) {
  const auto rule = start ? std::optional(to_start(*start)) : std::nullopt;
  return without_gil([&] { return model.with_start(rule); });
}

MarkovChain of_order_one(nb::handle transitions, const std::optional<SymbolsLike>& symbols) {
  const nb::tuple both(helper("labelled")(transitions, symbols));
  const Transitions matrix = to_transitions(nb::object(both[0]));
  std::vector<Symbol> names = to_symbols(nb::handle(both[1]));
  return without_gil([&] { return MarkovChain(matrix, std::move(names)); });
}

void construct(MarkovChain* self, const TransitionsLike& transitions,
               const std::optional<SymbolsLike>& symbols, const std::optional<Whole>& order,
               const std::optional<ContextsLike>& contexts, const std::optional<StartLike>& start) {
  std::vector<Context> listed;
  if (contexts) {
    for (const nb::handle context : *contexts) {
      listed.push_back(nb::len(context) == 0 ? Context() : to_symbols(context));
    }
  }
  const std::size_t length =
      to_optional_count(order, "order").value_or(listed.empty() ? 1 : listed[0].size());
  const MarkovChain model = length == 1 && listed.empty()
                                ? of_order_one(transitions, symbols)
                                : MarkovChain::from_table(to_array(transitions, "transitions"),
                                                          length, to_symbols(symbols), listed);
  new (self) MarkovChain(started(model, start));
}

Contexts to_tuples(const std::vector<Context>& contexts) {
  nb::list tuples;
  for (const Context& context : contexts) {
    check_signals();
    tuples.append(nb::tuple(nb::cast(context)));
  }
  return nb::object(tuples);
}

Any states_of(const MarkovChain& model) {
  if (model.order() > 1) return nb::object(to_tuples(model.states()));
  return nb::cast(symbols_of(model));
}

/// None if each state is its own index.
Any names_of_states(const MarkovChain& model) {
  std::int64_t index = 0;
  const auto in_place = [&](const Symbol& symbol) {
    const auto* number = std::get_if<std::int64_t>(&symbol);
    return number != nullptr && *number == index++;
  };
  if (model.order() <= 1 && std::ranges::all_of(model.symbols(), in_place)) return nb::none();
  return states_of(model);
}

Matrix state_matrix(const MarkovChain& model) {
  const Transitions& moves = model.state_transitions();
  return to_matrix(moves, moves.probabilities(), moves.sparse());
}

Records table(const MarkovChain& model, double level) {
  const MoveTable moves = without_gil([&] { return model.table(level); });
  nb::dict columns;
  const auto add = [&](const char* name, const std::vector<double>& values) {
    if (!values.empty()) columns[name] = to_numpy(Array<double>(values));
  };
  add("context", {moves.contexts.begin(), moves.contexts.end()});
  add("symbol", {moves.symbols.begin(), moves.symbols.end()});
  add("probability", moves.probabilities);
  add("count", moves.counts);
  add("lower", moves.lower);
  add("upper", moves.upper);
  return helper("move_table")(columns, to_tuples(model.contexts()), symbols_of(model));
}

void bind_chain_parameters(nb::class_<MarkovChain>& chain) {
  using Self = const MarkovChain&;
  chain.def_prop_ro("order", &MarkovChain::order, "How many symbols the next one depends on.")
      .def_prop_ro("symbols", &symbols_of, "The M symbols.")

      .def_prop_ro(
          "contexts", [](Self self) { return to_tuples(self.contexts()); },
          "The C contexts: for order 1 every symbol, and otherwise those seen or given.")
      .def_prop_ro(
          "transitions",
          [](Self self) -> Matrix {
            if (self.order() == 1 && !self.counted()) return state_matrix(self);
            return nb::object(frozen(self.transitions()));
          },
          "C x M: the probability of each symbol after each context. Edges, if built from them.")
      .def_prop_ro(
          "counts", [](Self self) { return frozen(self.counts()); },
          "C x M: how often each symbol came after each context, in a fitted chain.")
      .def_prop_ro(
          "start",
          [](Self self) -> Any {
            if (!self.start()) return nb::none();
            const auto* vector = std::get_if<std::vector<double>>(&*self.start());
            return vector != nullptr ? nb::object(frozen(*vector)) : nb::str("stationary");
          },
          "The distribution of the first symbol, \"stationary\", or None if it is not scored.")
      .def_prop_ro("parameter_count", &MarkovChain::parameter_count, "The free parameters.")
      .def("with_start", &started, "start"_a.none(), "The same chain with another start, or none.")
      .def(
          "interval",
          [](Self self, double level) -> std::pair<Floats, Floats> {
            Interval ends = self.interval(level);
            return {to_numpy(std::move(ends.lower)), to_numpy(std::move(ends.upper))};
          },
          "level"_a = 0.95, "C x M each: the ends of Wilson's interval for every transition.")
      .def("table", &table, "level"_a = 0.95,
           "A record per move that was seen or given, with its count and interval.\n\n"
           "It needs no C x M memory, and `pandas.DataFrame` takes it as it is.")
      .def("__repr__", [](Self self) {
        return nb::str("<MarkovChain of order {} over {} symbols>")
            .format(self.order(), self.symbols().size());
      });
}

double perplexity(const MarkovChain& model, const Call& call) {
  return without_gil([&] { return model.perplexity(call.data.sequences(), call.control); });
}

Floats predict(const MarkovChain& model, const Any& history, const Whole& steps) {
  const Context context = to_context(model, history);
  const std::size_t count = to_count(steps, "steps");
  const Control control = to_control({});
  return to_numpy(without_gil([&] { return model.predict(context, count, control); }));
}

DrawResult sample(const MarkovChain& model, const Whole& length, const std::optional<Whole>& seed,
                  const Any& after, Threads threads) {
  const Context history = after.is_none() ? Context() : to_context(model, after);
  const std::size_t rows = to_count(length, "length");
  const std::optional<std::uint64_t> given_seed = to_optional_count(seed, "seed");
  const Control control = to_control(threads);
  Draw draw = without_gil([&] { return model.sample_after(history, rows, given_seed, control); });
  const nb::object codes = to_numpy(std::move(draw.observations)).attr("astype")("int32");
  return imported("markovkit._core", "Draw")(
      imported("markovkit._values", "look_up")(symbols_of(model), codes), codes);
}

void bind_verbs(nb::class_<MarkovChain>& chain) {
  def_log_likelihood(chain);
  def_verb(chain, "perplexity", &perplexity, "exp(-log-likelihood / symbols scored).",
           nb::kw_only());
  def_forecasts(chain);
  chain.def("predict", &predict, "history"_a = nb::tuple(), "steps"_a = 1,
            "M: the distribution of the symbol that comes `steps` after a list of symbols.");
  chain.def("sample", &sample, "length"_a, "seed"_a = nb::none(), nb::kw_only(),
            "after"_a = nb::none(), "threads"_a = nb::none(),
            "Draws `length` symbols, or fewer if a chain with boundaries ends first.\n\n"
            "`after` is a history to go on from. The draw's `states` index `symbols`.");
}

/// Defines a method whose only argument is `threads`.
template <class Result>
void def_analysis(nb::class_<MarkovChain>& chain, const char* name,
                  Result (MarkovChain::*method)(const Control&) const, const char* doc) {
  const auto call = [method](const MarkovChain& self, Threads threads) {
    const Control control = to_control(threads);
    Result result = without_gil([&] { return (self.*method)(control); });
    if constexpr (std::is_same_v<Result, double>) {
      return result;
    } else if constexpr (std::is_same_v<Result, Absorption>) {
      return AbsorptionResult(helper("absorption")(names_of_states(self), result.classes,
                                                   to_numpy(std::move(result.probabilities)),
                                                   to_numpy(std::move(result.times))));
    } else {
      return Floats(to_numpy(std::move(result)));
    }
  };
  chain.def(name, call, nb::kw_only(), "threads"_a = nb::none(), doc);
}

Classes classes_of(const MarkovChain& model) {
  nb::list found;
  for (const CommunicatingClass& own : without_gil([&] { return model.classes(); })) {
    check_signals();
    found.append(nb::make_tuple(own.states, own.closed, own.period));
  }
  return helper("classes")(names_of_states(model), found);
}

Floats mean_first_passage(const MarkovChain& model, const Any& targets, Threads threads) {
  const Control control = to_control(threads);
  if (targets.is_none()) {
    return to_numpy(without_gil([&] { return model.mean_first_passage(control); }));
  }
  std::vector<std::size_t> indices;
  for (const nb::handle state : helper("as_states")(targets, model.order())) {
    indices.push_back(
        model.state_index(model.order() > 1 ? to_context(model, state) : to_symbols(state)));
  }
  return to_numpy(without_gil([&] { return model.mean_first_passage(indices, control); }));
}

void bind_analysis(nb::class_<MarkovChain>& chain) {
  chain
      .def_prop_ro("states", &states_of,
                   "The N states of the analysis: up to order 1 the symbols, and above it the\n"
                   "contexts, followed by any other histories that they lead to.")
      .def_prop_ro("state_transitions", &state_matrix, "N x N, or Edges if N is large.")
      .def("as_hmm", &MarkovChain::as_hmm,
           "An HMM with the same `states`, whose `smooth` and `viterbi` fill in gaps.")
      .def("classes", &classes_of, "The communicating classes, by their lowest states.")
      .def("period", &MarkovChain::period, nb::call_guard<nb::gil_scoped_release>(),
           "The period of the closed class, or the least common multiple if there are several.")
      .def("mean_first_passage", &mean_first_passage, "targets"_a = nb::none(), nb::kw_only(),
           "threads"_a = nb::none(),
           "N x N: the expected steps from a row until the chain is first in a column.\n\n"
           "With a state or a list of them, N: the steps to the first of those. A time is 0 at a\n"
           "target, and infinite where the chain may never get there.")
      .def(
          "analyze",
          [](const MarkovChain& self) {
            const AnalysisOptions options = {.control = to_control({})};
            return without_gil([&] { return analysis_text(self, options); });
          },
          "The classes, the long run and the passage times as text for people.");
  def_analysis(chain, "stationary", &MarkovChain::stationary,
               "N: the stationary distribution. Raises InputError if there are several.");
  def_analysis(chain, "stationary_distributions", &MarkovChain::stationary_distributions,
               "K x N: that of each closed class. Every other is a mixture of these.");
  def_analysis(chain, "frequencies", &MarkovChain::frequencies,
               "M: the share of each symbol in the long run.");
  def_analysis(chain, "absorption", &MarkovChain::absorption,
               "In which closed class the chain ends up from each state, and how soon.");
  def_analysis(chain, "entropy_rate", &MarkovChain::entropy_rate,
               "The entropy of a step of the stationary chain, in nats.");
  def_analysis(
      chain, "mixing_rate", &MarkovChain::mixing_rate,
      "The second largest modulus of an eigenvalue: the factor by which the distance from\n"
      "the stationary distribution shrinks with each step. It is 1 if it does not.");
}

}  // namespace

nb::class_<MarkovChain> bind_chain(nb::module_& module, nb::class_<HMM>& hmm) {
  nb::class_<MarkovChain> chain(module, "MarkovChain", R"(A Markov chain of any order. Immutable.

Args:
    transitions: M x M, `markovkit.Edges` or a SciPy sparse matrix. For another order, a row of M
        for each context.
    symbols: By default 0 to M - 1.
    order: By default the length of the contexts, or 1.
    contexts: The rows' contexts. By default all M ** order, with the latest symbol counting fastest.
    start: "stationary" or, for order 1, the distribution of the first symbol. Without it the first
        `order` symbols of a sequence are not scored.)");
  chain.def("__init__", &construct, "transitions"_a, "symbols"_a = nb::none(), nb::kw_only(),
            "order"_a = nb::none(), "contexts"_a = nb::none(), "start"_a = nb::none());
  bind_chain_parameters(chain);
  def_names<column_list>(chain);
  bind_verbs(chain);
  bind_analysis(chain);
  bind_model_file(chain);
  hmm.def("hidden_chain", &hidden_chain,
          "The states as a MarkovChain, for its stationary distribution, classes and the rest.");
  return chain;
}

}  // namespace markovkit::python
