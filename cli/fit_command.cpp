#include "fit_command.hpp"

#include <cstdio>

#include "options.hpp"

namespace markovkit::cli {

void FitArguments::present(const std::string& text) const {
  if (model_on_stdout()) {
    std::fputs(text.c_str(), stderr);
  } else {
    print(text);
  }
}

void FitArguments::draw(const ReportSubject& fit, const Dataset& dataset) const {
  if (!report) return;
  Output out(*report);
  ProgressBar bar;
  ReportOptions options = {.control = {.threads = control.threads, .poll = bar.stage("drawing")}};
  out.write(markovkit::report(fit, dataset, std::move(options)).text_for(*report));
  out.commit();
}

void add_fit_output(const Command& command, FitArguments& arguments,
                    const std::string& output_help) {
  command.option("-o,--output", "FILE", output_help,
                 [&arguments](const std::string& path) { arguments.output = path; });
  command.flag("--json", "Print the summary as JSON", [&arguments] { arguments.json = true; });
  add_threads_option(command, arguments.control);
}

void add_weights_option(const Command& command, ReadOptions& options) {
  command.option("--weights", "COLUMN", "How much each sequence counts",
                 [&options](const std::string& name) { options.weights = name; });
}

void add_regressors_option(const Command& command, ReadOptions& options) {
  command.list("--regressors", "A,B", "Columns on which the mean of the observations depends",
               [&options](const std::string& name) { options.regressors.push_back(name); });
}

void add_fit_arguments(const Command& command, FitArguments& arguments) {
  add_fit_output(command, arguments);
  command.option("--report", "FILE", "Draw the fit and the data here, as HTML or SVG",
                 [&arguments](const std::string& path) {
                   if (path == "-")
                     throw UsageError("the summary has standard output; name a file");
                   arguments.report = path;
                   arguments.reading.keep_text = true;
                 });
  add_data_arguments(command, arguments.data, arguments.reading);
}

}  // namespace markovkit::cli
