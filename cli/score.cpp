#include "commands.hpp"
#include "console.hpp"
#include "markovkit/any_model.hpp"
#include "model_command.hpp"
#include "options.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* score_examples = R"(  markovkit score model.json data.csv
  markovkit score model.json tracks.csv --by animal --per-sequence)";

struct ScoreArguments {
  std::string model;
  std::string data;
  std::string output = "-";
  ReadOptions reading;
  ScoreOptions options;
};

void run_score(ScoreArguments arguments) {
  Output out(arguments.output);
  const AnyModel model = load_any(arguments.model);
  const Dataset data = read_labelled(arguments.data, model, arguments.reading);
  ProgressBar bar;
  arguments.options.control.poll = bar.stage("scoring");
  write_score(model, data.sequences, arguments.options, out);
  bar.clear();
  out.commit();
}

}  // namespace

void add_score(const Command& program) {
  const auto arguments = std::make_shared<ScoreArguments>();
  const Command command = program.add_command(
      "score", "Print the log-likelihood of data under a model", score_examples);
  add_model_argument(command, arguments->model);
  command.flag("--per-sequence", "Give each sequence's, as CSV",
               [arguments] { arguments->options.per_sequence = true; });
  command.flag("--json", "Print JSON", [arguments] { arguments->options.json = true; });
  add_output_option(command, arguments->output);
  add_threads_option(command, arguments->options.control);
  add_device_options(command, arguments->options.control);
  add_label_options(command, arguments->reading);
  add_input_options(command, arguments->reading);
  add_data_arguments(command, arguments->data, arguments->reading);
  command.on_run([arguments] { run_score(*arguments); });
}

}  // namespace markovkit::cli
