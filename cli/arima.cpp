// `fit arima`, and the commands that go with it: `predict` and `correlations`.

#include "commands.hpp"
#include "fit_command.hpp"
#include "markovkit/arima_results.hpp"
#include "markovkit/correlation.hpp"
#include "model_command.hpp"
#include "options.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* fit_arima_examples =
    R"(  markovkit fit arima lake.csv --columns level -o model.json
  markovkit fit arima lake.csv --columns level --order 2,0,0 --regressors year
  markovkit fit arima sales.csv --columns sales --order 0,1,1 --seasonal 0,1,1,12
  markovkit fit arima sales.csv --columns sales --period 12
  markovkit fit arima sunspots.csv --columns sunspots --method burg)";

struct FitARIMAArguments : FitArguments {
  ARIMAOptions options;
  std::optional<std::string> init;
};

std::vector<std::size_t> parse_counts(Text text, const std::string& example) {
  const std::vector<std::string> items = split(text);
  if (items.size() != split(example).size())
    throw InputError('"' + text + "\" is not like " + example);
  std::vector<std::size_t> counts(items.size());
  std::ranges::transform(items, counts.begin(), [](Text item) { return parse_count(item, 0); });
  return counts;
}

void add_arima_options(const Command& command, ARIMAOptions& options) {
  command.option("--order", "P,D,Q", "AR terms, differences and MA terms (default: chosen)",
                 [&options](Text text) {
                   const auto counts = parse_counts(text, "1,0,1");
                   options.order = {counts[0], counts[1], counts[2]};
                 });
  command.option("--seasonal", "P,D,Q,PERIOD", "The same for the season (default: none)",
                 [&options](Text text) {
                   const auto counts = parse_counts(text, "0,1,1,12");
                   options.seasonal = {counts[0], counts[1], counts[2], counts[3]};
                 });
  command.option("--period", "N", "Choose seasonal terms of this period",
                 [&options](Text text) { options.period = parse_count(text); });
  command.option("--differences", "N", "Settles D, where the rest of --order is chosen",
                 [&options](Text text) { options.differences = parse_count(text, 0); });
  command.option("--seasonal-differences", "N", "The same for --seasonal",
                 [&options](Text text) { options.seasonal_differences = parse_count(text, 0); });
  command.option("--max-order", "N", "The most AR terms, and the most MA terms, to choose",
                 [&options](Text text) { options.max_order = parse_count(text, 0); });
  command.flag("--mean", "Fit a mean, which after differencing is a drift",
               [&options] { options.mean = true; });
  command.flag("--no-mean", "Fit neither", [&options] { options.mean = false; });
  command.option("--method", "NAME", "likelihood (default), yule-walker or burg",
                 [&options](Text text) { options.method = parse_arima_method(text); });
  command.excludes("--order", {"--differences", "--max-order"});
  command.excludes("--seasonal", {"--period", "--seasonal-differences"});
  command.excludes("--mean", {"--no-mean"});
  command.needs("--seasonal-differences", "--period");
}

void run_fit_arima(FitARIMAArguments arguments) {
  std::optional<ARIMA> initial;
  if (arguments.init) initial = load<ARIMA>(*arguments.init);
  const DataLayout layout = initial ? data_layout(*initial) : DataLayout();
  arguments.reading.emission = Family::gaussian;
  const auto work = [&](const FitInputs& in) {
    ARIMAOptions& options = arguments.options;
    options.progress = in.progress;
    options.control = in.control;
    if (!initial) return fit_arima(in.data.sequences, options);
    return initial->fit(in.data.sequences,
                        {options.max_iterations, options.tolerance, in.progress, in.control});
  };
  run_fit(arguments, work, initial ? &layout : nullptr);
}

}  // namespace

void add_fit_arima(const Command& fit) {
  const auto arguments = std::make_shared<FitARIMAArguments>();
  const Command command =
      fit.add_command("arima", "Fit an AR, MA, ARMA or seasonal ARIMA model", fit_arima_examples);
  add_arima_options(command, arguments->options);
  add_regressors_option(command, arguments->reading);
  add_weights_option(command, arguments->reading);
  command.option("--init", "MODEL", "Train from exactly this model's parameters",
                 [arguments](Text text) { arguments->init = text; });
  add_search_options(command, arguments->options);
  command.excludes("--init", {"--order", "--seasonal", "--period", "--differences", "--max-order",
                              "--mean", "--no-mean", "--method", "--restarts", "--seed"});
  add_fit_arguments(command, *arguments);
  command.on_run([arguments] { run_fit_arima(*arguments); });
}

void add_predict(const Command& program) {
  const Command command =
      program.add_command("predict", "Predict each row from those before it, with an ARIMA model",
                          "  markovkit predict model.json data.csv -o fitted.csv");
  on_model_and_data(command, "predicting", {.keep_text = true},
                    [](const auto& in, OutputFile& out) {
                      write_predictions(in.model.template as<ARIMA>(), in.data, in.control, out);
                    });
}

void add_correlations(const Command& program) {
  struct Own {
    std::string data;
    std::string output = "-";
    ReadOptions reading = {.emission = Family::gaussian};
    std::optional<std::size_t> lags;
    bool json = false;
    Control control;
  };
  const auto own = std::make_shared<Own>();
  const Command command = program.add_command(
      "correlations", "A series' ACF and PACF, and the Ljung-Box and KPSS tests",
      "  markovkit correlations lake.csv --columns level --lags 12");
  command.option("--lags", "N", "The last lag (default: by the length)",
                 [own](Text text) { own->lags = parse_count(text); });
  command.flag("--json", "Print one JSON object", [own] { own->json = true; });
  add_output_option(command, own->output);
  add_threads_option(command, own->control);
  add_data_arguments(command, own->data, own->reading);
  command.on_run([own] {
    Output out(own->output);
    const Dataset data = read_input(own->data, nullptr, own->reading);
    out.write(describe_correlations(data.sequences, own->lags, own->json, own->control));
    out.commit();
  });
}

}  // namespace markovkit::cli
