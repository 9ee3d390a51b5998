// Paths, two-step posteriors, imputing and online EM.

#include <fmt/format.h>

#include "commands.hpp"
#include "console.hpp"
#include "markovkit/arima_results.hpp"
#include "markovkit/lds_results.hpp"
#include "markovkit/mixture.hpp"
#include "markovkit/path_results.hpp"
#include "model_command.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

struct Choices {
  std::size_t best = 0;
  std::size_t drawn = 0;
  std::optional<std::uint64_t> seed;
  bool json = false;
};

void add_seed_option(const Command& command, std::optional<std::uint64_t>& seed) {
  command.option("--seed", "N", "Makes the draw repeatable (default: fresh values)",
                 [&seed](const std::string& text) { seed = parse_count(text, 0); });
  command.needs("--seed", "--sample");
}

void add_paths(const Command& program) {
  const auto chosen = std::make_shared<Choices>();
  const Command command =
      program.add_command("paths", "List the most probable paths, or draw from their posterior",
                          R"(  markovkit paths model.json data.csv --best 5 --json
  markovkit paths model.json data.csv --sample 100 --seed 1)");
  command.option("--best", "K", "The K most probable paths",
                 [chosen](const std::string& text) { chosen->best = parse_count(text); });
  command.option("--sample", "K", "K paths drawn given the whole sequence",
                 [chosen](const std::string& text) { chosen->drawn = parse_count(text); });
  command.excludes("--best", {"--sample"});
  add_seed_option(command, chosen->seed);
  command.flag("--json", "Print JSON, with the best paths' log-probabilities",
               [chosen] { chosen->json = true; });
  on_model_and_data(
      command, "decoding", {.keep_text = true}, [chosen](const auto& in, OutputFile& out) {
        if (chosen->best + chosen->drawn == 0) throw UsageError("paths needs --best or --sample");
        const HMM& model = in.model.template as<HMM>();
        const Sequences& data = in.data.sequences;
        if (chosen->best > 0) {
          write_paths(model, in.data, model.best_paths(data, chosen->best, in.control),
                      chosen->json, out);
        } else {
          write_paths(model, in.data,
                      model.sample_paths(data, chosen->drawn, chosen->seed, in.control),
                      chosen->json, out);
        }
      });
}

void add_two_step_posteriors(const Command& program) {
  const Command command = program.add_command(
      "two-step-posteriors", "Find the probability of each move out of each step",
      "  markovkit two-step-posteriors model.json data.csv -o moves.csv");
  on_model_and_data(command, "smoothing", {.keep_text = true}, [](const auto& in, OutputFile& out) {
    write_two_step_posteriors(in.model.template as<HMM>(), in.data, in.control, out);
  });
}

void add_impute(const Command& program) {
  const auto chosen = std::make_shared<Choices>();
  const Command command =
      program.add_command("impute", "Fill in the missing values of data",
                          R"(  markovkit impute model.json data.csv -o filled.csv
  markovkit impute model.json data.csv --sample --seed 1)");
  command.flag("--sample", "Draw the values from their posterior, not their expectation",
               [chosen] { chosen->drawn = 1; });
  add_seed_option(command, chosen->seed);
  on_model_and_data(
      command, "imputing", {.keep_text = true}, [chosen](const auto& in, OutputFile& out) {
        const Sequences& data = in.data.sequences;
        const auto expect = [&](const auto* own) {
          if (own == nullptr) return false;
          if (chosen->drawn > 0) throw UsageError("--sample needs an HMM or a mixture");
          write_imputed(data_layout(*own), in.data, own->impute(data, in.control), out);
          return true;
        };
        if (expect(in.model.template get_if<ARIMA>()) ||
            expect(in.model.template get_if<LinearDynamicalSystem>()))
          return;
        const auto fill = [&](const auto& own) {
          write_imputed(data_layout(own), in.data,
                        chosen->drawn > 0 ? own.sample_missing(data, chosen->seed, in.control)
                                          : own.impute(data, in.control),
                        out);
        };
        const auto* mixture = in.model.template get_if<Mixture>();
        mixture != nullptr ? fill(*mixture) : fill(in.model.template as<HMM>());
      });
}

struct Training {
  std::string model;
  std::string data;
  std::string output = "-";
  Feed feed;
  OnlineOptions options;
};

void train(Training arguments) {
  Output out(arguments.output);
  arguments.feed.path = arguments.data;
  arguments.feed.warn = [](const std::string& warning) { warn({&warning, 1}); };
  const HMM start = load<HMM>(arguments.model);
  const OnlineEM result = stream_training(start, arguments.feed, arguments.options);
  if (result.updates() == 0)
    arguments.feed.warn("there were too few rows for one block, so the model is unchanged");
  Names names = result.model().names();
  names.transform = start.names().transform;
  if (names.transform == Transform::none)
    names.transform = arguments.feed.reading.transform.value_or(Transform::none);
  out.write(to_json(result.model().with_names(names)));
  out.commit();
}

void add_online_em(const Command& program) {
  const auto arguments = std::make_shared<Training>();
  OnlineOptions& options = arguments->options;
  const Command command =
      program.add_command("online-em", "Train a model further in one pass, as rows arrive",
                          R"(  markovkit online-em model.json data.csv -o better.json
  markovkit online-em model.json today.csv --state training.json -o better.json)");
  add_model_argument(command, arguments->model);
  command.option("--block", "N",
                 fmt::format("The rows before the first update (default: {})", options.block),
                 [&options](const std::string& text) { options.block = parse_count(text); });
  command.option(
      "--growth", "X",
      fmt::format("Block k is k^X times as long; 0 follows drift (default: {})", options.growth),
      [&options](const std::string& text) { options.growth = parse_amount(text); });
  command.option("--state", "FILE",
                 "Resume the model and options saved here, if any, and save them again",
                 [arguments](const std::string& path) { arguments->feed.state = path; });
  add_output_option(command, arguments->output);
  add_label_options(command, arguments->feed.reading);
  add_input_options(command, arguments->feed.reading);
  add_data_arguments(command, arguments->data, arguments->feed.reading);
  command.on_run([arguments] { train(*arguments); });
}

}  // namespace

void add_answers(const Command& program) {
  add_paths(program);
  add_two_step_posteriors(program);
  add_impute(program);
  add_online_em(program);
}

}  // namespace markovkit::cli
