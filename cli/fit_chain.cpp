#include "markovkit/fit_chain.hpp"

#include "commands.hpp"
#include "fit_command.hpp"
#include "markovkit/chain_results.hpp"
#include "options.hpp"

namespace markovkit::cli {
namespace {

using Text = const std::string&;

constexpr const char* examples =
    R"(  markovkit fit chain rain.csv --columns wet --by year -o model.json
  markovkit fit chain genome.fa.gz --order 8 --smoothing dirichlet -o model.json
  markovkit fit chain rain.csv --columns wet --order 0-3 --criterion aic
  markovkit fit chain book.txt --text words --order 2 --smoothing kneser-ney --unknown UNK)";

struct Arguments : FitArguments {
  ChainOptions options;
  OrderOptions selecting = {.orders = {}};
  bool criterion_given = false;
};

MarkovChain remembering(const MarkovChain& model, const Dataset& data, const ReadOptions& reading) {
  return model.with_names(remembering_columns({}, data)).with_text(reading.text);
}

void select(const Arguments& arguments) {
  Output out(arguments.output.value_or("-"));
  const Dataset data = read_input(arguments.data, nullptr, arguments.reading);
  OrderSelection selection = select_chain(data.sequences, arguments.selecting, arguments.options);
  Fit<MarkovChain>& best = selection.best;
  best.model = remembering(best.model, data, arguments.reading);
  best.warnings.clear();
  if (arguments.output) out.write(to_json(best.model));
  out.commit();
  arguments.present(arguments.json ? to_json(selection)
                                   : selection.summary() + '\n' + best.summary());
  warn(selection.warnings);
}

void run(Arguments arguments) {
  arguments.reading.emission = Family::categorical;
  arguments.options.control = arguments.control;
  std::vector<std::size_t>& orders = arguments.selecting.orders;
  if (arguments.criterion_given && orders.empty()) orders = OrderOptions{}.orders;
  if (arguments.criterion_given || orders.size() > 1) return select(arguments);
  if (!orders.empty()) arguments.options.order = orders[0];
  run_fit(arguments, [&](const FitInputs& in) {
    arguments.options.control = in.control;
    Fit<MarkovChain> fit = fit_chain(in.data.sequences, arguments.options);
    fit.model = remembering(fit.model, in.data, arguments.reading);
    return fit;
  });
}

void add_order_options(const Command& command, Arguments& arguments) {
  OrderOptions& selecting = arguments.selecting;
  command.list("--order,--orders", "K",
               "How many symbols the next depends on (default: 1); of\n"
               "several, such as 0-3, the best is chosen",
               [&selecting](Text text) {
                 const std::size_t dash = text.find('-');
                 const std::size_t first = parse_count(text.substr(0, dash), 0);
                 selecting.orders.push_back(first);
                 if (dash == std::string::npos) return;
                 const std::size_t last = parse_count(text.substr(dash + 1), first, max_order);
                 for (std::size_t order = first; order < last;) selecting.orders.push_back(++order);
               });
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
  const auto arguments = std::make_shared<Arguments>();
  const Command command = fit.add_command("chain", "Fit a Markov chain of any order", examples);
  add_order_options(command, *arguments);
  add_estimate_options(command, arguments->options);
  command.option("--weights", "COLUMN", "How much each sequence counts",
                 [arguments](Text name) { arguments->reading.weights = name; });
  add_fit_arguments(command, *arguments);
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace markovkit::cli
