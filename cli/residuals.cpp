#include "commands.hpp"
#include "markovkit/judging_results.hpp"
#include "model_command.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* residuals_examples = R"(  markovkit residuals model.json data.csv --checks
  markovkit residuals model.json quakes.csv --kind ordinary -o residuals.csv)";

struct ResidualsArguments {
  ResidualOptions options;
  bool checks = false;
  bool json = false;
};

void run_residuals(ResidualsArguments arguments, const Inputs& in, OutputFile& out) {
  arguments.options.control = in.control;
  const Residuals found = residuals(in.model, in.data.sequences, arguments.options);
  if (arguments.json) {
    write_residuals_json(found, in.data, arguments.checks, out);
  } else if (arguments.checks) {
    out.write(found.summary());
  } else {
    write_residuals(found, in.data, out);
  }
}

}  // namespace

void add_residuals(const Command& program) {
  using Text = const std::string&;
  const auto arguments = std::make_shared<ResidualsArguments>();
  ResidualOptions& options = arguments->options;
  const Command command = program.add_command(
      "residuals", "Print pseudo-residuals, or check a model by them", residuals_examples);
  command.flag("--checks", "Print only the normality and autocorrelation checks",
               [arguments] { arguments->checks = true; });
  command.option(
      "--kind", "KIND",
      "forecast (the default), given the earlier rows; or ordinary,\ngiven all the others",
      [&options](Text text) { options.kind = parse_residual_kind(text); });
  command.option("--counts", "POINT", "midpoint (the default) or random, within a count's interval",
                 [&options](Text text) { options.counts = parse_count_point(text); });
  command.option("--seed", "N", "Seeds the random points (default: 0)",
                 [&options](Text text) { options.seed = parse_count(text, 0); });
  command.option("--lags", "N", "The lags that are checked (default: up to 10)",
                 [&options](Text text) { options.lags = parse_count(text); });
  command.flag("--json", "Print JSON", [arguments] { arguments->json = true; });
  on_model_and_data(
      command, "checking", {.keep_text = true},
      [arguments](const Inputs& in, OutputFile& out) { run_residuals(*arguments, in, out); });
}

}  // namespace markovkit::cli
