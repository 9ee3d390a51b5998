#include "markovkit/compare.hpp"

#include <deque>
#include <set>

#include "commands.hpp"
#include "console.hpp"
#include "model_command.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

struct Arguments : CompareOptions {
  std::vector<std::string> models;
  std::string data;
  std::string output = "-";
  ReadOptions reading;
  bool json = false;
};

void run(const Arguments& arguments) {
  if (arguments.data == "-")
    throw UsageError("each model reads DATA in its own way, so DATA must be a file");
  Output out(arguments.output);
  std::deque<Dataset> readings;
  std::vector<Contender> contenders;
  ProgressBar bar;
  ReadOptions reading = arguments.reading;
  reading.control.poll = bar.stage("reading");
  std::set<std::string> told;
  for (const std::string& path : arguments.models) {
    const AnyModel model = load_any(path);
    const Dataset& data = readings.emplace_back(read_data(arguments.data, model, reading));
    bar.clear();
    for (const std::string& warning : data.warnings) {
      if (told.insert(warning).second) warn({&warning, 1});
    }
    contenders.emplace_back(path, forecaster(model)).data = data.sequences;
  }
  CompareOptions options = {arguments.start, arguments.control};
  options.control.poll = bar.stage("comparing");
  const Comparison result = compare(contenders, readings.at(0).sequences, options);
  bar.clear();
  out.write(arguments.json ? to_json(result) : result.summary());
  warn(result.warnings);
  out.commit();
}

}  // namespace

void add_compare(const Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  const Command command =
      program.add_command("compare", "Rank models of any kind by their forecasts of held-out rows",
                          R"(  markovkit compare all.csv --models hmm.json,arima.json --start 800
  markovkit compare unseen.csv --models hmm.json,chain.json --start 0 --json)");
  command.list("--models", "FILES", "The model files",
               [arguments](const std::string& path) { arguments->models.push_back(path); });
  command.option("--start", "N",
                 "The rows of each sequence that the models were fitted to, and that are\nnot "
                 "scored; 0 if they saw none of DATA",
                 [arguments](const std::string& text) { arguments->start = parse_count(text, 0); });
  command.require("--models");
  command.require("--start");
  command.flag("--json", "Print JSON", [arguments] { arguments->json = true; });
  add_output_option(command, arguments->output);
  add_threads_option(command, arguments->control);
  add_data_arguments(command, arguments->data, arguments->reading);
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace markovkit::cli
