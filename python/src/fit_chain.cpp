#include "arrays.hpp"
#include "chain.hpp"
#include "labels.hpp"
#include "models.hpp"
#include "report.hpp"
#include "selection.hpp"
#include "verb.hpp"

namespace markovkit::python {
namespace {

MARKOVKIT_ANNOTATED(TestResult, "markovkit._chain.ChainTest");
MARKOVKIT_ANNOTATED(SelectionResult, "markovkit._chain.OrderSelection");

using Lengths = const std::optional<ArrayLike>&;
using Threads = const std::optional<Whole>&;

/// The data of one call, with their weights.
struct Symbols {
  Symbols(const DataLike& given, Lengths lengths, Lengths weights, std::span<const Symbol> declared)
      : data(given, lengths ? nb::handle(*lengths) : nb::handle(), {.symbols = declared}),
        sequences(Annotations({}, weights).weighted(data.sequences())) {}

  Data data;
  Sequences sequences;
};

/// Defines a function of the data, its own arguments, and the options of a fit. `work` gets the
/// data, those options and its own arguments.
template <class Result, class... Own, class... Extra>
void def_fitting(nb::module_& module, const char* name,
                 Result (*work)(const Sequences&, ChainOptions&, Own...), const char* doc,
                 const Extra&... extra) {
  module.def(
      name,
      [work](const DataLike& data, Own... own,
             const std::optional<std::variant<std::string, double>>& smoothing,
             std::optional<double> pseudocount, std::optional<double> discount,
             const std::optional<SymbolsLike>& symbols, const std::optional<Symbol>& unknown,
             bool boundaries, std::string_view gaps, Lengths lengths, Lengths weights,
             Threads threads) {
        ChainOptions options = {.pseudocount = pseudocount,
                                .discount = discount,
                                .symbols = to_symbols(symbols),
                                .unknown = unknown,
                                .boundaries = boundaries,
                                .gaps = parse_gaps(gaps),
                                .control = to_control(threads)};
        if (smoothing && smoothing->index() == 0) {
          options.smoothing = parse_smoothing(std::get<0>(*smoothing));
        } else if (smoothing) {
          if (pseudocount) throw InputError("a number as smoothing is the pseudocount; give one");
          options.pseudocount = std::get<1>(*smoothing);
        }
        return work(Symbols(data, lengths, weights, options.symbols).sequences, options, own...);
      },
      "data"_a, extra..., "smoothing"_a = nb::none(), "pseudocount"_a = nb::none(),
      "discount"_a = nb::none(), "symbols"_a = nb::none(), "unknown"_a = nb::none(),
      "boundaries"_a = false, "gaps"_a = "split", "lengths"_a = nb::none(),
      "weights"_a = nb::none(), "threads"_a = nb::none(), doc);
}

Fit<MarkovChain> fit(const Sequences& data, ChainOptions& options, const Whole& order) {
  options.order = to_count(order, "order");
  return run_fit([&] { return fit_chain(data, options); });
}

Fit<MarkovChain> fit_again(const MarkovChain& model, const Call& call, Lengths weights) {
  const Sequences data = Annotations({}, weights).weighted(call.data.sequences());
  return run_fit([&] { return model.fit(data, call.control); });
}

TestResult chain_test(const ChainTest& test) {
  return imported("markovkit._chain", "ChainTest")(test.hypothesis, test.statistic, test.pearson,
                                                   test.degrees_of_freedom, test.p_value,
                                                   test.reliable, to_summary(description_of(test)));
}

SelectionResult select(const Sequences& data, ChainOptions& fitting,
                       const std::optional<Sizes>& orders, std::string_view criterion,
                       double significance) {
  OrderOptions options = {.criterion = parse_order_criterion(criterion),
                          .significance = significance};
  if (orders) options.orders = to_sizes(*orders, "orders");
  const OrderSelection selection = run_fit([&] { return select_chain(data, options, fitting); });
  nb::list rows;
  for (const OrderCandidate& row : selection.table) {
    rows.append(nb::make_tuple(row.order, row.parameter_count, row.log_likelihood, row.aic, row.bic,
                               row.test ? nb::object(chain_test(*row.test)) : nb::none()));
  }
  return imported("markovkit._chain", "order_selection")(
      rows, nb::cast(selection.best, nb::rv_policy::copy), criterion, selection.moves,
      selection.warnings, to_summary(description_of(selection)));
}

TestResult independence(const DataLike& data, const Whole& order, Lengths lengths, Lengths weights,
                        Threads threads) {
  const Symbols symbols(data, lengths, weights, {});
  const std::size_t against = to_count(order, "order");
  const Control control = to_control(threads);
  return chain_test(
      run_fit([&] { return test_independence(symbols.sequences, against, control); }));
}

TestResult homogeneity(const DataLike& data, const Whole& order,
                       const std::optional<Whole>& periods, bool between_sequences, Lengths lengths,
                       Lengths weights, Threads threads) {
  const Symbols symbols(data, lengths, weights, {});
  const HomogeneityOptions options = {to_count(order, "order"),
                                      to_optional_count(periods, "periods"), between_sequences,
                                      to_control(threads)};
  return chain_test(run_fit([&] { return test_homogeneity(symbols.sequences, options); }));
}

constexpr const char* fit_doc =
    R"(Fits a Markov chain in which a symbol depends on the `order` before it.

Args:
    smoothing: "none", "dirichlet", "kneser-ney" or "modified-kneser-ney"; or a number, which is a
        pseudocount. By default none, unless a declared symbol never occurs.
    pseudocount: What Dirichlet smoothing adds to every count; 1 by default.
    discount: What Kneser-Ney smoothing takes off every count; by default estimated for each order.
    symbols: The alphabet; by default the symbols in the data, sorted.
    unknown: A symbol that stands for every one that is not in the alphabet.
    boundaries: Whether to model how sequences begin and end, with the symbol "</s>".
    gaps: "split" counts no move at a missing value; "bridge" maximises the likelihood through it.
    weights: How much each sequence counts.)";

constexpr const char* select_doc =
    R"(Compares orders on the same observations, and fits the best with the options of `fit_chain`.

Args:
    orders: By default 0 to 3.
    criterion: "bic", "aic", or "likelihood-ratio", which takes the highest order whose test against
        the one below is reliable and has a p-value under `significance`.)";

constexpr const char* homogeneity_doc = R"(Tests whether the transitions stay the same over time.

Args:
    periods: Into how many equal periods time is cut; 2 by default. Time is the step in a sequence.
    between_sequences: Takes the sequences as time instead; by default each is then a period.)";

}  // namespace

void bind_fit_chain(nb::module_& module, nb::class_<MarkovChain>& chain) {
  bind_fit_of<MarkovChain>(module, "ChainFit", "A fitted Markov chain, and how well it fits.");
  def_fitting(module, "fit_chain", &fit, fit_doc, "order"_a = ChainOptions{}.order, nb::kw_only());
  const OrderOptions defaults;
  def_fitting(module, "select_chain", &select, select_doc, "orders"_a = nb::none(), nb::kw_only(),
              "criterion"_a = to_string(defaults.criterion),
              "significance"_a = defaults.significance);
  def_verb(chain, "fit", &fit_again,
           "The same order, symbols and smoothing, fitted to other data.\n\n"
           "Of given probabilities, zeros stay zero and rows that the data miss keep their values.",
           nb::kw_only(), "weights"_a = nb::none());
  module.def("test_independence", &independence, "data"_a, "order"_a = 1, nb::kw_only(),
             "lengths"_a = nb::none(), "weights"_a = nb::none(), "threads"_a = nb::none(),
             "Tests whether the symbols are independent, against a chain of this order.");
  module.def("test_homogeneity", &homogeneity, "data"_a, "order"_a = 1, nb::kw_only(),
             "periods"_a = nb::none(), "between_sequences"_a = false, "lengths"_a = nb::none(),
             "weights"_a = nb::none(), "threads"_a = nb::none(), homogeneity_doc);
}

}  // namespace markovkit::python
