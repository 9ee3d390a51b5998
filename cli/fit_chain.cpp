#include "markovkit/fit_chain.hpp"

#include "commands.hpp"
#include "fit_command.hpp"
#include "markovkit/chain_results.hpp"
#include "options.hpp"
#include "selecting.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* fit_chain_examples =
    R"(  markovkit fit chain rain.csv --columns wet --by year -o model.json
  markovkit fit chain genome.fa.gz --order 8 --smoothing dirichlet -o model.json
  markovkit fit chain rain.csv --columns wet --order 0-3 --criterion aic
  markovkit fit chain book.txt --text words --order 2 --smoothing kneser-ney --unknown UNK)";

struct FitChainArguments : FitArguments {
  ChainOptions options;
  OrderOptions selecting = {.orders = {}};
  bool criterion_given = false;
};

/// Its summary goes on to the chosen order's.
struct ChosenOrder : OrderSelection {
  std::string summary() const { return OrderSelection::summary() + '\n' + best.summary(); }
};

void select(FitChainArguments& arguments) {
  const auto work = [&](const FitInputs& in) {
    arguments.options.control = in.control;
    ChosenOrder found = {select_chain(in.data.sequences, arguments.selecting, arguments.options)};
    found.best.model = found.best.model.with_text(arguments.reading.text);
    found.best.warnings.clear();
    return found;
  };
  run_choice(
      arguments, work, [](ChosenOrder & found) -> auto& { return found.best.model; });
}

void run_fit_chain(FitChainArguments arguments) {
  arguments.reading.emission = Family::categorical;

  std::vector<std::size_t>& orders = arguments.selecting.orders;
  if (arguments.criterion_given && orders.empty()) orders = OrderOptions{}.orders;
  if (arguments.criterion_given || orders.size() > 1) return select(arguments);
  if (!orders.empty()) arguments.options.order = orders[0];
  run_fit(arguments, [&](const FitInputs& in) {
    arguments.options.control = in.control;
    Fit<MarkovChain> fit = fit_chain(in.data.sequences, arguments.options);
    fit.model = fit.model.with_text(arguments.reading.text);
    return fit;
  });
}

void add_order_options(const Command& command, FitChainArguments& arguments) {
  OrderOptions& selecting = arguments.selecting;
  command.list("--order,--orders", "K",
               "How many symbols the next depends on (default: 1); of\n"
               "several, such as 0-3, the best is chosen",
               [&selecting](Text text) { add_sizes(text, selecting.orders, 0, max_order); });
  command.option("--criterion", "NAME",
                 "Chooses the order: bic (the default), aic or\nlikelihood-ratio",
                 [&arguments](Text text) {
                   arguments.selecting.criterion = parse_order_criterion(text);
                   arguments.criterion_given = true;
                 });
  command.option("--significance", "P", "For the likelihood ratio (default: 0.05)",
                 [&selecting](Text text) { selecting.significance = parse_amount(text); });
  command.needs("--significance", "--criterion");
}

void add_estimate_options(const Command& command, ChainOptions& options) {
  command.option("--smoothing", "METHOD",
                 "none (the default), dirichlet, kneser-ney or\nmodified-kneser-ney",
                 [&options](Text text) { options.smoothing = parse_smoothing(text); });
  command.option("--pseudocount", "X", "What dirichlet adds to every count (default: 1)",
                 [&options](Text text) { options.pseudocount = parse_amount(text); });
  command.option("--discount", "X", "What kneser-ney takes off every count (default: estimated)",
                 [&options](Text text) { options.discount = parse_amount(text); });
  command.list("--symbols", "A,B", "The whole alphabet, in the order wanted",
               [&options](Text text) { options.symbols.emplace_back(text); });
  command.option("--unknown", "SYMBOL", "Stands for every symbol that is not in the alphabet",
                 [&options](Text text) { options.unknown = text; });
  command.flag("--boundaries", "Model how sequences begin and end, as for sentences",
               [&options] { options.boundaries = true; });
  command.option("--gaps", "RULE",
                 "split (the default) counts no move at a missing value;\n"
                 "bridge maximises the likelihood through it",
                 [&options](Text text) { options.gaps = parse_gaps(text); });
}

}  // namespace

void add_fit_chain(const Command& fit) {
  const auto arguments = std::make_shared<FitChainArguments>();
  const Command command =
      fit.add_command("chain", "Fit a Markov chain of any order", fit_chain_examples);
  add_order_options(command, *arguments);
  add_estimate_options(command, arguments->options);
  add_weights_option(command, arguments->reading);
  add_fit_arguments(command, *arguments);
  command.on_run([arguments] { run_fit_chain(*arguments); });
}

}  // namespace markovkit::cli
