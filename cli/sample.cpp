#include "commands.hpp"
#include "console.hpp"
#include "markovkit/model_file.hpp"
#include "markovkit/results.hpp"
#include "options.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

struct Arguments {
  std::string model;
  std::string output = "-";
  std::size_t length = 0;
  std::optional<std::uint64_t> seed;
  Control control;
};

void run(Arguments arguments) {
  Output out(arguments.output, {arguments.model});
  const HMM model = load(arguments.model);
  ProgressBar bar;
  arguments.control.poll = bar.stage("sampling");
  const Draw draw = model.sample(arguments.length, arguments.seed, arguments.control);
  bar.clear();
  write_draw(model, draw, out);
  out.commit();
}

}  // namespace

void add_sample(const Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  const Command command =
      program.add_command("sample", "Draw a sequence and its states from a model, as CSV",
                          "  markovkit sample model.json --length 1000 --seed 1 -o draw.csv");
  add_model_argument(command, arguments->model);
  command.option("--length", "N", "The number of steps (required)",
                 [arguments](const std::string& text) { arguments->length = parse_count(text); });
  command.require("--length");
  command.option("--seed", "N", "Makes the draw repeatable (default: fresh values)",
                 [arguments](const std::string& text) { arguments->seed = parse_count(text, 0); });
  add_output_option(command, arguments->output);
  add_threads_option(command, arguments->control);
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace markovkit::cli
