#include "commands.hpp"
#include "console.hpp"
#include "markovkit/labels.hpp"
#include "markovkit/model_file.hpp"
#include "markovkit/results.hpp"
#include "options.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* error_examples = R"(  markovkit standard-errors model.json data.csv
  markovkit standard-errors model.json data.csv --level 0.99 --json)";

struct Arguments {
  std::string model;
  std::string data;
  std::string output = "-";
  ReadOptions reading;
  StandardErrorOptions options;
  bool json = false;
};

using Writer = void (*)(const HMM&, const Sequences&, const Arguments&, OutputFile&);

void write_errors(const HMM& model, const Sequences& data, const Arguments& arguments,
                  OutputFile& out) {
  const StandardErrors errors = model.standard_errors(data, arguments.options);
  out.write(arguments.json ? to_json(errors) : errors.summary());
}

void write_slopes(const HMM& model, const Sequences& data, const Arguments& arguments,
                  OutputFile& out) {
  write_gradient(model, data, arguments.options.control, out);
}

void run(Arguments arguments, Writer write) {
  Output out(arguments.output, {arguments.model, arguments.data});
  const HMM model = load(arguments.model);
  const Dataset data = read_input(arguments.data, &model, arguments.reading);
  ProgressBar bar;
  arguments.options.control.poll = bar.stage("differentiating");
  write(model,
        data.labels ? with_labels(data.sequences, *data.labels, model.names().states)
                    : data.sequences,
        arguments, out);
  bar.clear();
  out.commit();
}

void declare(const Command& command, const std::shared_ptr<Arguments>& arguments, Writer write) {
  add_model_argument(command, arguments->model);
  add_output_option(command, arguments->output);
  add_threads_option(command, arguments->options.control);
  add_label_options(command, arguments->reading);
  add_data_arguments(command, arguments->data, arguments->reading);
  command.on_run([arguments, write] { run(*arguments, write); });
}

}  // namespace

void add_standard_errors(const Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  const Command command = program.add_command(
      "standard-errors", "Print standard errors and intervals for a fitted model", error_examples);
  command.option(
      "--level", "P", "The confidence level of the intervals (default: 0.95)",
      [arguments](const std::string& text) { arguments->options.level = parse_amount(text); });
  command.flag("--json", "Print JSON", [arguments] { arguments->json = true; });
  declare(command, arguments, write_errors);
  declare(program.add_command("gradient", "Print the log-likelihood's derivative by each parameter",
                              "  markovkit gradient model.json data.csv"),
          std::make_shared<Arguments>(), write_slopes);
}

}  // namespace markovkit::cli
