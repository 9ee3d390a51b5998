#include "markovkit/fit_hmm.hpp"

#include "commands.hpp"
#include "emission_options.hpp"
#include "fitting.hpp"
#include "markovkit/mixture.hpp"
#include "markovkit/model_file.hpp"
#include "options.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* fit_hmm_examples =
    R"(  markovkit fit hmm quakes.csv --columns count --states 3 --emission poisson -o model.json
  markovkit fit hmm tracks.csv --columns x,y --by animal --states 2 --covariance diagonal
  markovkit fit hmm casino.csv --columns roll --emission categorical --labels die
  markovkit fit hmm genome.fa.gz --states 2 --json
  markovkit fit hmm quakes.csv --init guess.json --method baum-welch --max-iterations 30)";

struct FitHMMArguments : Fitting {
  std::optional<std::string> init;
};

Fit<HMM> train_hmm(const Sequences& data, const std::optional<HMM>& initial,
                   const HMMOptions& options) {
  if (!initial) return fit_hmm(data, options);
  TrainOptions training = train_options(options);
  training.start = options.start;
  return initial->fit(data, training);
}

HMM load_initial(const std::string& path) {
  const AnyModel model = load_any(path);
  const auto* mixture = model.get_if<Mixture>();
  return mixture != nullptr ? mixture->to_hmm() : model.as<HMM>();
}

void run_fit_hmm(FitHMMArguments arguments) {
  const bool states_told = arguments.options.states > 0 || arguments.reading.labels ||
                           !arguments.options.state_names.empty() ||
                           !std::holds_alternative<TopologyKind>(arguments.options.topology);
  if (!arguments.init && !states_told) {
    throw UsageError("give the number of states with --states, or a model with --init");
  }
  arguments.settle_reading();
  std::optional<HMM> initial;
  if (arguments.init) initial = load_initial(*arguments.init);
  const DataLayout layout = initial ? data_layout(*initial) : DataLayout();
  run_fit(
      arguments,
      [&](const FitInputs& in) {
        return train_hmm(in.data.sequences, initial, arguments.options_for(in));
      },
      initial ? &layout : nullptr);
}

}  // namespace

void add_fit_hmm(const Command& fit) {
  const auto arguments = std::make_shared<FitHMMArguments>();
  const Command command = fit.add_command("hmm", "Fit a hidden Markov model", fit_hmm_examples);
  using Text = const std::string&;
  command.option("--states", "N", "The number of hidden states", [arguments](Text text) {
    arguments->options.states = parse_count(text, 1, max_states);
  });
  command.option("--init", "MODEL", "Train from exactly this HMM's or mixture's parameters",
                 [arguments](Text text) { arguments->init = text; });
  add_fitting_options(command, *arguments);
  command.excludes(
      "--init", {"--states", "--emission", "--covariance", "--components", "--trials", "--symbols",
                 "--state-names", "--topology", "--end", "--restarts", "--seed"});
  command.on_run([arguments] { run_fit_hmm(*arguments); });
}

}  // namespace markovkit::cli
