#include "markovkit/fit_hmm.hpp"

#include "commands.hpp"
#include "console.hpp"
#include "fitting.hpp"
#include "markovkit/model_file.hpp"
#include "markovkit/results.hpp"
#include "options.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* examples =
    R"(  markovkit fit hmm quakes.csv --columns count --states 3 --emission poisson -o model.json
  markovkit fit hmm tracks.csv --columns x,y --by animal --states 2 --covariance diagonal
  markovkit fit hmm casino.csv --columns roll --emission categorical --labels die
  markovkit fit hmm genome.fa.gz --states 2 --json
  markovkit fit hmm quakes.csv --init guess.json --method baum-welch --max-iterations 30)";

struct Arguments : Fitting {
  std::optional<std::string> init;
};

template <class Rules>
std::optional<Rules> unless_empty(const Rules& rules) {
  return rules.empty() ? std::nullopt : std::optional(rules);
}

Fit<HMM> train(const Sequences& data, const std::optional<HMM>& initial, Arguments arguments) {
  ProgressBar bar;
  HMMOptions& options = arguments.options;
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

void present(Fit<HMM> fit, const Arguments& arguments) {
  const std::vector<std::string> warnings = fit.warnings;
  // The summary would repeat them on the same screen.
  if (!arguments.json && (arguments.model_on_stdout() || output_is_terminal()))
    fit.warnings.clear();
  arguments.present(arguments.json ? to_json(fit) : fit.summary());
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
  const Dataset data = arguments.read(initial ? &*initial : nullptr);

  Fit<HMM> fit = train(data.sequences, initial, arguments);
  fit.model = remembering_columns(fit.model, data);
  if (arguments.output) out.write(to_json(fit.model));
  out.commit();
  present(std::move(fit), arguments);
}

}  // namespace

void add_fit_hmm(const Command& fit) {
  const auto arguments = std::make_shared<Arguments>();
  const Command command = fit.add_command("hmm", "Fit a hidden Markov model", examples);
  using Text = const std::string&;
  command.option("--states", "N", "The number of hidden states", [arguments](Text text) {
    arguments->options.states = parse_count(text, 1, max_states);
  });
  command.option("--init", "MODEL", "Train from exactly this model's parameters",
                 [arguments](Text text) { arguments->init = text; });
  add_fitting_options(command, *arguments);
  command.excludes("--init", {"--states", "--emission", "--covariance", "--components", "--symbols",
                              "--state-names", "--topology", "--end", "--restarts", "--seed"});
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace markovkit::cli
