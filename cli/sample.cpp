#include "commands.hpp"
#include "console.hpp"
#include "markovkit/any_model.hpp"
#include "options.hpp"
#include "output.hpp"
#include "table_options.hpp"

namespace markovkit::cli {
namespace {

struct SampleArguments {
  std::string model;
  std::string output = "-";
  std::string inputs;
  ReadOptions reading;
  SampleOptions options;
};

void run_sample(SampleArguments arguments) {
  SampleOptions& options = arguments.options;
  if (options.length == 0 && arguments.inputs.empty()) throw UsageError("--length is required");
  Output out(arguments.output);
  const AnyModel model = load_any(arguments.model);
  if (!arguments.inputs.empty()) {
    const Names* names = data_layout(model).names;
    options.inputs =
        read_inputs(arguments.inputs, names != nullptr ? *names : Names(), arguments.reading);
    if (options.length == 0)
      options.length = std::max(options.inputs.covariates.rows(), options.inputs.regressors.rows());
  }
  ProgressBar bar;
  if (!out.temporary_path().empty() || !output_is_terminal()) {
    arguments.options.control.poll = bar.stage("sampling");
  }
  write_sample(model, arguments.options, out);
  bar.clear();
  out.commit();
}

}  // namespace

void add_sample(const Command& program) {
  const auto arguments = std::make_shared<SampleArguments>();
  const Command command =
      program.add_command("sample", "Draw a sequence and its states from a model, as CSV",
                          "  markovkit sample model.json --length 1000 --seed 1 -o draw.csv");
  add_model_argument(command, arguments->model);
  command.option(
      "--length", "N", "The number of steps (required without --inputs)",
      [arguments](const std::string& text) { arguments->options.length = parse_count(text); });
  command.option("--inputs", "FILE",
                 "A table with the model's covariates and regressors for each step",
                 [arguments](const std::string& path) { arguments->inputs = path; });
  command.option(
      "--seed", "N", "Makes the draw repeatable (default: fresh values)",
      [arguments](const std::string& text) { arguments->options.seed = parse_count(text, 0); });
  add_format_options(command, arguments->reading);
  add_output_option(command, arguments->output);
  add_threads_option(command, arguments->options.control);
  command.on_run([arguments] { run_sample(*arguments); });
}

}  // namespace markovkit::cli
