#include "commands.hpp"
#include "fit_command.hpp"
#include "markovkit/lds_results.hpp"
#include "options.hpp"
#include "rule_options.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* fit_lds_examples =
    R"(  markovkit fit lds nile.csv --columns flow --structure local-level -o model.json
  markovkit fit lds sensors.csv --columns a,b,c --by run --dimensions 2 --covariates voltage
  markovkit fit lds track.csv --init guess.json --fixed transition --fixed observation)";

struct FitLDSArguments : FitArguments {
  LDSOptions options;
  std::optional<std::string> init;
};

void run_fit_lds(FitLDSArguments arguments) {
  LDSOptions& options = arguments.options;
  if (!arguments.init && !options.dimensions && !options.structure)
    throw UsageError("give --dimensions, --structure, or a model with --init");
  arguments.reading.emission = Family::gaussian;
  std::optional<LinearDynamicalSystem> initial;
  if (arguments.init) initial = load<LinearDynamicalSystem>(*arguments.init);
  const DataLayout layout = initial ? data_layout(*initial) : DataLayout();
  const auto work = [&](const FitInputs& in) {
    options.progress = in.progress;
    options.control = in.control;
    if (!initial) return fit_lds(in.data.sequences, options);
    return initial->fit(
        in.data.sequences,
        {options.method, options.max_iterations, options.tolerance, in.progress, in.control,
         options.start,
         options.constraints.empty() ? std::nullopt : std::optional(options.constraints)});
  };
  run_fit(arguments, work, initial ? &layout : nullptr);
}

void add_lds_options(const Command& command, FitLDSArguments& arguments) {
  LDSOptions& options = arguments.options;
  command.option("--dimensions", "N", "The number of states of a general model",
                 [&options](Text text) { options.dimensions = parse_count(text); });
  command.option("--structure", "NAME", "local-level or local-trend",
                 [&options](Text text) { options.structure = parse_lds_structure(text); });
  command.option("--init", "MODEL", "Train from exactly this model's parameters",
                 [&arguments](Text text) { arguments.init = text; });
  command.option("--covariance", "FORM",
                 "Between the columns' noises: full (the default) or diagonal",
                 [&options](Text text) { options.covariance = parse_covariance(text); });
  command.option("--start", "RULE",
                 "stationary, diffuse, estimated or known\n"
                 "(default: stationary if it can be, otherwise diffuse)",
                 [&options](Text text) { options.start = parse_initial_state(text); });
  add_fixed_option(command, options.constraints, "observation_covariance=1");
  add_input_options(command, arguments.reading);
}

}  // namespace

void add_fit_lds(const Command& fit) {
  const auto arguments = std::make_shared<FitLDSArguments>();
  const Command command = fit.add_command("lds", "Fit a linear dynamical system", fit_lds_examples);
  add_fit_arguments(command, *arguments);
  add_lds_options(command.under("The model"), *arguments);
  const Command training = command.under("Training");
  add_search_options(training, arguments->options);
  training.option("--method", "NAME", "auto, em for the textbook's steps, or direct",
                  [arguments](Text text) { arguments->options.method = parse_lds_method(text); });
  add_weights_option(training, arguments->reading);
  command.excludes("--init",
                   {"--dimensions", "--structure", "--covariance", "--restarts", "--seed"});
  command.excludes("--dimensions", {"--structure"});
  command.on_run([arguments] { run_fit_lds(*arguments); });
}

}  // namespace markovkit::cli
