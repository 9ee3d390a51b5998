#include <fmt/format.h>

#include "commands.hpp"
#include "markovkit/judging_results.hpp"
#include "model_command.hpp"

namespace markovkit::cli {

void add_forecast(const Command& program) {
  const auto options = std::make_shared<ForecastOutput>();
  const Command command =
      program.add_command("forecast", "Forecast the steps that follow each sequence",
                          R"(  markovkit forecast model.json data.csv --steps 10
  markovkit forecast model.json tracks.csv --steps 3 --level 0.8 --json)");
  command.option("--steps", "N", fmt::format("How far to look ahead (default: {})", options->steps),
                 [options](const std::string& text) { options->steps = parse_count(text); });
  add_level_option(command, options->level);
  command.flag("--json", "Print JSON", [options] { options->json = true; });
  on_model_and_data(command, "forecasting", {}, [options](const Inputs& in, OutputFile& out) {
    options->control = in.control;
    write_forecast(in.model, in.data, *options, out);
  });
}

}  // namespace markovkit::cli
