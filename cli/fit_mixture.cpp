#include "markovkit/fit_mixture.hpp"

#include "commands.hpp"
#include "emission_options.hpp"
#include "options.hpp"
#include "rule_options.hpp"
#include "selecting.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* mixture_examples =
    R"(  markovkit fit mixture quakes.csv --columns count --components 3 --emission poisson -o m.json
  markovkit fit mixture points.csv --columns x,y --components 1-8 --covariance diagonal
  markovkit fit mixture quakes.csv --columns count --components 3 --emission poisson --compare-hmm
  markovkit fit mixture points.csv --init guess.json --method em --max-iterations 30)";

struct MixtureArguments : FitArguments {
  MixtureOptions options;
  SelectOptions selecting = {.sizes = {}};
  std::optional<std::string> init;
  bool compare = false;

  MixtureOptions options_for(const FitInputs& in) const {
    MixtureOptions given = options;
    if (selecting.sizes.size() == 1) given.components = selecting.sizes[0];
    given.labels = in.data.labels;
    given.progress = in.progress;
    given.control = in.control;
    return given;
  }
};

void train_mixture(const MixtureArguments& arguments) {
  const auto initial = load<Mixture>(*arguments.init);
  const DataLayout layout = data_layout(initial);
  const auto work = [&](const FitInputs& in) {
    return initial.fit(in.data.sequences, train_options(arguments.options_for(in)));
  };
  run_fit(arguments, work, &layout);
}

void run_mixture(MixtureArguments arguments) {
  arguments.reading.emission = emission_to_read(arguments.options);
  if (arguments.init) return train_mixture(arguments);
  const SelectOptions& selecting = arguments.selecting;
  if (selecting.sizes.empty() && !arguments.reading.labels && arguments.options.state_names.empty())
    throw UsageError("give the number of components with --components, or a model with --init");
  if (selecting.sizes.size() > 1 || selecting.folds || selecting.criterion != Criterion::bic) {
    if (arguments.compare) throw UsageError("--compare-hmm takes one number of --components");
    return run_selection(arguments, [&](const FitInputs& in) {
      return select_mixture(in.data.sequences, selecting, arguments.options_for(in));
    });
  }
  if (arguments.compare) {
    const auto work = [&](const FitInputs& in) {
      return compare_with_hmm(in.data.sequences, arguments.options_for(in));
    };
    return run_choice(
        arguments, work, [](auto& both) -> auto& { return both.mixture.model; });
  }
  run_fit(arguments, [&](const FitInputs& in) {
    return fit_mixture(in.data.sequences, arguments.options_for(in));
  });
}

}  // namespace

void add_fit_mixture(const Command& fit) {
  using Text = const std::string&;
  const auto arguments = std::make_shared<MixtureArguments>();
  MixtureOptions& options = arguments->options;
  const Command command = fit.add_command("mixture", "Fit a mixture", mixture_examples);
  command.list("--components", "K", "Their number; of several, such as 1-5, the best is chosen",
               [arguments](Text text) { add_sizes(text, arguments->selecting.sizes); });
  add_criterion_options(command, arguments->selecting);
  command.flag("--compare-hmm", "Test whether order matters, against the HMM of that size",
               [arguments] { arguments->compare = true; });
  command.option("--init", "MODEL", "Train from exactly this mixture's parameters",
                 [arguments](Text text) { arguments->init = text; });
  add_fit_arguments(command, *arguments);

  const Command model = command.under("The model");
  add_emission_options(model, options);
  model.option("--subcomponents", "K", "In each component of a gaussian-mixture (default: 2)",
               [&options](Text text) { options.subcomponents = parse_count(text); });
  add_regressors_option(model, arguments->reading);

  const Command training = command.under("Training");
  add_search_options(training, options);
  training.option("--method", "NAME", "auto, em for the textbook's steps, or viterbi",
                  [&options](Text text) { options.method = parse_mixture_method(text); });
  add_label_options(training, arguments->reading);
  add_rule_options(command.under("Constraints and priors"), options.constraints, options.priors);
  command.excludes("--init", {"--components", "--criterion", "--folds", "--compare-hmm",
                              "--emission", "--covariance", "--subcomponents", "--trials",
                              "--symbols", "--state-names", "--restarts", "--seed"});
  command.on_run([arguments] { run_mixture(*arguments); });
}

}  // namespace markovkit::cli
