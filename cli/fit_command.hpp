#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "command.hpp"
#include "console.hpp"
#include "markovkit/model_file.hpp"
#include "markovkit/report.hpp"
#include "markovkit/results.hpp"
#include "options.hpp"
#include "output.hpp"

/// What every `fit KIND` shares: DATA and how to read it, -o, --report, --json and --threads.
namespace markovkit::cli {

/// An option's text.
using Text = const std::string&;

struct FitArguments {
  std::string data;
  std::optional<std::string> output;
  std::optional<std::string> report;
  ReadOptions reading;
  Control control;
  bool json = false;

  bool model_on_stdout() const { return output == "-" || output == "/dev/stdout"; }
  /// Prints a summary, on standard error if the model has taken standard output.
  void present(const std::string& text) const;

  /// Writes the report, if --report asks for one.
  void draw(const ReportSubject& fit, const Dataset& dataset) const;

  /// Saves `model_text()` if -o asks for it, and prints the summary and the warnings.
  template <class Model, class Text>
  void deliver(Fit<Model>& fit, OutputFile& out, const Text& model_text) const {
    if (output) out.write(model_text());
    out.commit();
    const std::vector<std::string> warnings = fit.warnings;
    // The summary would repeat them on the same screen.
    if (!json && (model_on_stdout() || output_is_terminal())) fit.warnings.clear();
    present(json ? to_json(fit) : fit.summary());
    warn(warnings);
    fit.warnings = warnings;
  }
  template <class Model>
  void deliver(Fit<Model>& fit, OutputFile& out) const {
    deliver(fit, out, [&] { return to_json(fit.model); });
  }
};

/// -o, --json and --threads. That is all for a fit whose data are no table.
void add_fit_output(const Command& command, FitArguments& arguments,
                    const std::string& output_help = "Save the model file here");
void add_fit_arguments(const Command& command, FitArguments& arguments);
void add_weights_option(const Command& command, ReadOptions& options);
void add_regressors_option(const Command& command, ReadOptions& options);

/// --restarts, --seed, --max-iterations and --tolerance, for members of those names.
template <class Options>
void add_search_options(const Command& command, Options& options) {
  command.option("--restarts", "N", "Starting points to try (default: by the size of the problem)",
                 [&options](Text text) { options.restarts = parse_count(text); });
  command.option("--seed", "N",
                 fmt::format("Seeds the starting points (default: {})", options.seed),
                 [&options](Text text) { options.seed = parse_count(text, 0); });
  command.option("--max-iterations", "N",
                 fmt::format("The most iterations (default: {})", options.max_iterations),
                 [&options](Text text) { options.max_iterations = parse_count(text, 0); });
  command.option("--tolerance", "X",
                 fmt::format("Stop with less log-likelihood than this left to gain;\n"
                             "0 runs every iteration (default: {})",
                             options.tolerance),
                 [&options](Text text) { options.tolerance = parse_amount(text); });
}

struct FitInputs {
  const Dataset& data;
  /// With the threads asked for, and a progress bar.
  const Control& control;
  const ProgressCallback& progress;
};

/// Reads the data and calls `work(FitInputs)`, and then `finish(its result, data, output)`. `model`
/// says how to read the data for an initial model, if there is one.
template <class Work, class Finish>
void run_on_data(const FitArguments& arguments, const DataLayout* model, const Work& work,
                 const Finish& finish) {
  Output out(arguments.output.value_or("-"));
  const Dataset data = read_input(arguments.data, model, arguments.reading);
  ProgressBar bar;
  Control control = arguments.control;
  control.poll = bar.stage("starting");
  auto result = work(FitInputs{data, control, bar.iterations()});
  bar.clear();
  finish(result, data, out);
}

/// For `work` that returns a Fit, whose model is to remember the data's columns.
template <class Work>
void run_fit(const FitArguments& arguments, const Work& work, const DataLayout* model = nullptr) {
  run_on_data(arguments, model, work, [&](auto& fit, const Dataset& data, OutputFile& out) {
    fit.model = fit.model.with_names(remembering_columns(fit.model.names(), data));
    arguments.deliver(fit, out);
    arguments.draw(fit, data);
  });
}

}  // namespace markovkit::cli
