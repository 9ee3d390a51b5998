#include "commands.hpp"
#include "fit_command.hpp"
#include "markovkit/switching_results.hpp"
#include "options.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* fit_switching_examples =
    R"(  markovkit fit switching gnp.csv --columns growth --states 2 --lags 4 -o model.json
  markovkit fit switching rates.csv --columns short,long --switching intercept,ar,variance
  markovkit fit switching sales.csv --columns sold --lags 0 --regressors price --covariates heat)";

struct FitSwitchingArguments : FitArguments {
  SwitchingOptions options;
  std::optional<std::string> init;
};

void run_switching(const FitSwitchingArguments& arguments) {
  std::optional<SwitchingAutoregression> initial;
  if (arguments.init) initial = load<SwitchingAutoregression>(*arguments.init);
  const DataLayout layout = initial ? data_layout(*initial) : DataLayout();
  const auto work = [&](const FitInputs& in) {
    SwitchingOptions options = arguments.options;
    options.progress = in.progress;
    options.control = in.control;
    if (!initial) return fit_switching(in.data.sequences, options);
    return initial->fit(in.data.sequences,
                        {options.max_iterations, options.tolerance, in.progress, in.control});
  };
  run_fit(arguments, work, initial ? &layout : nullptr);
}

void add_switching_options(const Command& command, SwitchingOptions& options) {
  using Text = const std::string&;
  command.option("--states", "N",
                 fmt::format("The number of regimes (default: {})", options.states),
                 [&options](Text text) { options.states = parse_count(text); });
  command.option("--lags", "P",
                 fmt::format("The order of the autoregression (default: {})", options.lags),
                 [&options](Text text) { options.lags = parse_count(text, 0); });
  command.option("--form", "NAME", "mean for Hamilton's model (the default), or intercept",
                 [&options](Text text) { options.form = parse_switching_form(text); });
  command.list("--switching", "A,B",
               "Some of mean or intercept, ar, regressors and variance\n"
               "(default: the mean or intercept, and any regressors)",
               [&options](Text name) {
                 if (!options.switching) options.switching.emplace();
                 options.switching->push_back(name);
               });
}

}  // namespace

void add_fit_switching(const Command& fit) {
  const auto arguments = std::make_shared<FitSwitchingArguments>();
  const Command command =
      fit.add_command("switching", "Fit a regime-switching autoregression", fit_switching_examples);
  arguments->reading.emission = Family::gaussian;
  add_fit_arguments(command, *arguments);
  add_switching_options(command.under("The model"), arguments->options);
  add_input_options(command.under("The model"), arguments->reading);
  const Command training = command.under("Training");
  training.option("--init", "MODEL", "Train from exactly this model's parameters",
                  [arguments](const std::string& path) { arguments->init = path; });
  add_search_options(training, arguments->options);
  add_weights_option(training, arguments->reading);
  command.excludes("--init",
                   {"--states", "--lags", "--form", "--switching", "--restarts", "--seed"});
  command.on_run([arguments] { run_switching(*arguments); });
}

}  // namespace markovkit::cli
