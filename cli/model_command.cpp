#include "model_command.hpp"

#include <fmt/format.h>

#include "console.hpp"
#include "markovkit/labels.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

struct ModelCommandArguments {
  std::string model;
  std::string data;
  std::string output = "-";
  ReadOptions reading;
  Control control;
};

}  // namespace

Dataset read_labelled(const std::string& path, const AnyModel& model, const ReadOptions& options) {
  const DataLayout layout = data_layout(model);
  Dataset data = read_input(path, &layout, options);
  if (data.labels) {
    if (!layout.takes_labels) throw InputError(model.source() + ": this model takes no --labels");
    data.sequences = with_labels(data.sequences, *data.labels, layout.names->states);
  }
  return data;
}

void on_model_and_data(const Command& command, std::string stage, ReadOptions reading,
                       std::function<void(const Inputs&, OutputFile&)> write) {
  const auto arguments = std::make_shared<ModelCommandArguments>();
  arguments->reading = std::move(reading);
  add_model_argument(command, arguments->model);
  add_output_option(command, arguments->output);
  add_threads_option(command, arguments->control);
  add_label_options(command, arguments->reading);
  add_input_options(command, arguments->reading);
  add_data_arguments(command, arguments->data, arguments->reading);
  command.on_run([arguments, stage = std::move(stage), write = std::move(write)] {
    Output out(arguments->output);
    const AnyModel model = load_any(arguments->model);
    const Dataset data = read_labelled(arguments->data, model, arguments->reading);
    ProgressBar bar;
    Control control = arguments->control;
    control.poll = bar.stage(stage);
    write({model, data, control, arguments->output, arguments->reading}, out);
    bar.clear();
    out.commit();
  });
}

void add_level_option(const Command& command, double& level) {
  command.option("--level", "P", fmt::format("The level of the intervals (default: {})", level),
                 [&level](const std::string& text) {
                   level = parse_amount(text);
                   if (level == 0 || level >= 1)
                     throw InputError(text + " does not lie between 0 and 1, as 0.95 does");
                 });
}

}  // namespace markovkit::cli
