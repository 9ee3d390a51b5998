#include "markovkit/report.hpp"

#include "commands.hpp"
#include "model_command.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* report_examples = R"(  markovkit report model.json data.csv -o report.html
  markovkit report model.json data.csv --trellis 2008-01-02 -o report.html
  markovkit report model.json data.csv --views series,probabilities -o figure.svg)";

struct ReportArguments {
  ReportOptions options;
  std::optional<std::string> trellis;
};

void run_report(ReportArguments arguments, const Inputs& in, OutputFile& out) {
  ReportOptions& options = arguments.options;
  options.control = in.control;
  if (arguments.trellis) options.trellis = find_row(in.data, *arguments.trellis);
  out.write(report(in.model, in.data, options).text_for(in.output));
}

}  // namespace

void add_report(const Command& program) {
  using Text = const std::string&;
  const auto arguments = std::make_shared<ReportArguments>();
  ReportOptions& options = arguments->options;
  const Command command =
      program.add_command("report", "Draw a model and its data, as HTML or SVG", report_examples);
  command.list("--views", "A,B",
               "Only these of series, probabilities, states, trellis, diagram,\n"
               "matrix, densities, scatter, forecast, residuals, qq,\n"
               "autocorrelation and parameters",
               [&options](Text text) { options.views.push_back(text); });
  command.list("--plot-columns", "A,B", "The columns to draw (default: the first 4)",
               [&options](Text text) { options.plot_columns.push_back(text); });
  command.option("--trellis", "TIME",
                 "The date or row at which the trellis begins\n"
                 "(default: shortly before the first change of state)",
                 [arguments](Text text) { arguments->trellis = text; });
  command.option("--trellis-steps", "N", "The length of the trellis (default: 20)",
                 [&options](Text text) { options.trellis_steps = parse_count(text); });
  command.option("--steps", "N", "How far to forecast (default: 5 to 24, by the data)",
                 [&options](Text text) { options.steps = parse_count(text); });
  on_model_and_data(
      command, "drawing", {.keep_text = true},
      [arguments](const Inputs& in, OutputFile& out) { run_report(*arguments, in, out); });
}

}  // namespace markovkit::cli
