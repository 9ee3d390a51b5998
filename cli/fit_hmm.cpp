#include "markovkit/fit_hmm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdio>

#include "commands.hpp"
#include "console.hpp"
#include "markovkit/model_file.hpp"
#include "markovkit/results.hpp"
#include "options.hpp"
#include "output.hpp"
#include "rule_options.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* examples =
    R"(  markovkit fit hmm quakes.csv --columns count --states 3 --emission poisson -o model.json
  markovkit fit hmm tracks.csv --columns x,y --by animal --states 2 --covariance diagonal
  markovkit fit hmm casino.csv --columns roll --emission categorical --labels die
  markovkit fit hmm genome.fa.gz --states 2 --json
  markovkit fit hmm quakes.csv --init guess.json --method baum-welch --max-iterations 30)";

struct Arguments {
  std::string data;
  std::optional<std::string> init;
  std::optional<std::string> output;
  ReadOptions reading;
  HMMOptions options;
  bool json = false;
};

Start parse_start(const std::string& text) {
  if (text.empty() || std::isalpha(static_cast<unsigned char>(text[0])) != 0) {
    return parse_start_rule(text);
  }
  std::vector<double> probabilities;
  for (const std::string& item : split(text)) probabilities.push_back(parse_amount(item));
  return probabilities;
}

/// A name, or a mask with its rows apart by "/".
Topology parse_mask(const std::string& text) {
  if (text.find_first_not_of("01,/ ") != std::string::npos) return parse_topology(text);
  const auto rows = static_cast<std::size_t>(std::ranges::count(text, '/')) + 1;
  std::vector<double> entries;
  std::size_t row = 0;
  for (const char c : text + '/') {
    if (c == '0' || c == '1') entries.push_back(c - '0');
    if (c == '/' && entries.size() != ++row * rows)
      throw InputError(fmt::format("a mask of {0} rows needs {0} entries in each", rows));
  }
  return Array<double>::from({rows, rows}, entries);
}

template <class Rules>
std::optional<Rules> unless_empty(const Rules& rules) {
  return rules.empty() ? std::nullopt : std::optional(rules);
}

Fit<HMM> train(const Dataset& dataset, const std::optional<HMM>& initial, Arguments arguments) {
  ProgressBar bar;
  const Sequences& data = dataset.sequences;
  HMMOptions& options = arguments.options;
  options.labels = dataset.labels;
  options.progress = bar.iterations();
  options.control.poll = bar.stage("starting");
  if (!initial) return fit_hmm(data, options);
  return initial->fit(data, {.start = options.start,
                             .method = options.method,
                             .max_iterations = options.max_iterations,
                             .tolerance = options.tolerance,
                             .progress = options.progress,
                             .control = options.control,
                             .labels = options.labels,
                             .constraints = unless_empty(options.constraints),
                             .priors = unless_empty(options.priors)});
}

HMM remembering_columns(const HMM& model, const Dataset& data) {
  Names names = model.names();
  const auto columns = data.sequences.column_names();
  if (!columns.empty()) names.columns.assign(columns.begin(), columns.end());
  names.by = data.by;
  return model.with_names(std::move(names));
}

void present(Fit<HMM> fit, const Arguments& arguments) {
  const std::vector<std::string> warnings = fit.warnings;
  const bool model_on_stdout = arguments.output == "-" || arguments.output == "/dev/stdout";
  // The summary would repeat them on the same screen.
  if (!arguments.json && (model_on_stdout || output_is_terminal())) fit.warnings.clear();
  const std::string text = arguments.json ? to_json(fit) : fit.summary();
  if (model_on_stdout) {
    std::fputs(text.c_str(), stderr);
  } else {
    print(text);
  }
  warn(warnings);
}

void run(Arguments arguments) {
  const bool states_told = arguments.options.states > 0 || arguments.reading.labels ||
                           !arguments.options.state_names.empty() ||
                           !std::holds_alternative<TopologyKind>(arguments.options.topology);
  if (!arguments.init && !states_told) {
    throw UsageError("give the number of states with --states, or a model with --init");
  }
  Output out(arguments.output.value_or("-"), {arguments.data, arguments.init.value_or("")});
  std::optional<HMM> initial;
  if (arguments.init) initial = load(*arguments.init);
  arguments.reading.emission = arguments.options.emission;
  if (!arguments.options.symbols.empty() && !arguments.options.emission) {
    arguments.reading.emission = Family::categorical;
  }
  const Dataset data = read_input(arguments.data, initial ? &*initial : nullptr, arguments.reading);

  Fit<HMM> fit = train(data, initial, arguments);
  fit.model = remembering_columns(fit.model, data);
  if (arguments.output) out.write(to_json(fit.model));
  out.commit();
  present(std::move(fit), arguments);
}

void add_model_options(const Command& command, HMMOptions& options) {
  using Text = const std::string&;
  command.option("--states", "N", "The number of hidden states",
                 [&options](Text text) { options.states = parse_count(text, 1, max_states); });
  command.option("--emission", "FAMILY",
                 "categorical, gaussian, gaussian-mixture or poisson\n"
                 "(default: gaussian for numbers, otherwise categorical)",
                 [&options](Text text) { options.emission = parse_family(text); });
  command.option("--covariance", "FORM", "full (the default), diagonal, spherical or tied",
                 [&options](Text text) { options.covariance = parse_covariance(text); });
  command.option("--components", "K", "Components in each state's mixture (default: 2)",
                 [&options](Text text) { options.components = parse_count(text); });
  command.list("--symbols", "A,B", "The whole alphabet, if the data lack some of it",
               [&options](Text text) { options.symbols.emplace_back(text); });
  command.list("--state-names", "A,B", "A name for each state",
               [&options](Text text) { options.state_names.push_back(text); });
  command.option("--topology", "MOVES",
                 "full (the default), left-to-right, or a mask of the allowed\n"
                 "moves row by row, such as 110/011/101",
                 [&options](Text text) { options.topology = parse_mask(text); });
  command.flag("--end", "Estimate the probability of stopping after each state",
               [&options] { options.end = true; });
  command.option("--start", "RULE",
                 "stationary, estimated, or probabilities to fix, such as 1,0\n"
                 "(default: the first state if left-to-right; estimated for 30 or\n"
                 "more sequences, --end or a reducible mask; else stationary)",
                 [&options](Text text) { options.start = parse_start(text); });
}

void add_training_options(const Command& command, Arguments& arguments) {
  using Text = const std::string&;
  HMMOptions& options = arguments.options;
  command.option("--restarts", "N", "Starting points to try (default: by the size of the problem)",
                 [&options](Text text) { options.restarts = parse_count(text); });
  command.option("--seed", "N",
                 fmt::format("Seeds the starting points (default: {})", options.seed),
                 [&options](Text text) { options.seed = parse_count(text, 0); });
  command.option("--max-iterations", "N",
                 fmt::format("The most iterations (default: {})", options.max_iterations),
                 [&options](Text text) { options.max_iterations = parse_count(text, 0); });
  command.option("--tolerance", "X",
                 fmt::format("Stop with less log-likelihood than this left to gain;\n"
                             "0 runs every iteration (default: {})",
                             options.tolerance),
                 [&options](Text text) { options.tolerance = parse_amount(text); });
  command.option("--init", "MODEL", "Train from exactly this model's parameters",
                 [&arguments](Text text) { arguments.init = text; });
  command.option("--method", "NAME", "auto, baum-welch for the textbook's steps, or viterbi",
                 [&options](Text text) { options.method = parse_method(text); });
  add_label_options(command, arguments.reading);
}

}  // namespace

void add_fit_hmm(const Command& fit) {
  const auto arguments = std::make_shared<Arguments>();
  const Command command = fit.add_command("hmm", "Fit a hidden Markov model", examples);
  command.option("-o,--output", "FILE", "Save the model file here",
                 [arguments](const std::string& path) { arguments->output = path; });
  command.flag("--json", "Print the summary as JSON", [arguments] { arguments->json = true; });
  add_threads_option(command, arguments->options.control);
  add_model_options(command.under("The model"), arguments->options);
  add_data_arguments(command, arguments->data, arguments->reading);
  add_training_options(command.under("Training"), *arguments);
  add_rule_options(command.under("Constraints and priors"), arguments->options.constraints,
                   arguments->options.priors);
  command.excludes("--init", {"--states", "--emission", "--covariance", "--components", "--symbols",
                              "--state-names", "--topology", "--end", "--restarts", "--seed"});
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace markovkit::cli
