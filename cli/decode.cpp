#include "commands.hpp"
#include "console.hpp"
#include "markovkit/any_model.hpp"
#include "markovkit/lds_results.hpp"
#include "markovkit/path_results.hpp"
#include "markovkit/switching_filter.hpp"
#include "model_command.hpp"
#include "options.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* examples = R"(  markovkit decode model.json data.csv -o states.csv
  markovkit decode model.json data.csv --method filter
  markovkit decode model.json genome.fa.gz --format bed
  sensor | markovkit decode model.json - --stream --method filter)";

struct Arguments {
  std::string model;
  std::string data;
  std::string output = "-";
  ReadOptions reading = {.keep_text = true};
  DecodeOptions options;
  bool stream = false;
  std::optional<std::size_t> lag;
  std::optional<std::filesystem::path> state;
};

void run_stream(const Arguments& arguments) {
  const DecodeMethod method = arguments.options.method;
  if (arguments.options.format != DecodeFormat::csv)
    throw UsageError("--stream writes --format csv only");
  if (arguments.lag.has_value() != (method == DecodeMethod::smooth))
    throw UsageError("with --stream, --method smooth and --lag go together");
  Output out(arguments.output);
  const Feed feed = {arguments.data, arguments.reading, arguments.state,
                     [](const std::string& warning) {
                       warn({&warning, 1});
                     }};
  const AnyModel model = load_any(arguments.model);
  if (const auto* linear = model.get_if<LinearDynamicalSystem>())
    stream_decoding(*linear, feed, method, out);
  else if (const auto* switching = model.get_if<SwitchingAutoregression>())
    stream_decoding(*switching, feed, method, out);
  else
    stream_decoding(model.as<HMM>(), feed, method, arguments.lag.value_or(0), out);
  out.commit();
}

void run(Arguments arguments) {
  Output out(arguments.output);
  const AnyModel model = load_any(arguments.model);
  const Dataset data = read_labelled(arguments.data, model, arguments.reading);
  ProgressBar bar;
  arguments.options.control.poll = bar.stage("decoding");
  arguments.options.writing = bar.stage("writing");
  if (out.temporary_path().empty() && output_is_terminal()) {
    arguments.options.writing = [&bar](double /*fraction*/) { bar.clear(); };
  }
  const std::vector<std::string> warnings = write_decoding(model, data, arguments.options, out);
  bar.clear();
  out.commit();
  warn(warnings);
}

void add_decoding_options(const Command& command, DecodeOptions& options) {
  command.option(
      "--method", "NAME",
      "viterbi: the likeliest path, given the whole sequence (default)\n"
      "smooth: each step's probabilities, given the whole sequence\n"
      "filter: each step's probabilities, given the past only",
      [&options](const std::string& text) { options.method = parse_decode_method(text); });
  command.option("--format", "NAME",
                 "csv: the data's rows, each with its state (default)\n"
                 "segments: a row for each run of one state\n"
                 "bed: the same runs as BED",
                 [&options](const std::string& text) {
                   using enum DecodeFormat;
                   options.format = parse_choice<DecodeFormat>(
                       text, {{"csv", csv}, {"segments", segments}, {"bed", bed}});
                 });
  command.flag("--json", "Print the states and the path's log-probability as JSON",
               [&options] { options.format = DecodeFormat::json; });
  command.excludes("--json", {"--format"});
}

void add_stream_options(const Command& command, Arguments& arguments) {
  command.flag("--stream", "Read a table as its rows arrive, and write each as soon as it is known",
               [&arguments] { arguments.stream = true; });
  command.option("--lag", "N", "How many later rows a streamed row is smoothed with",
                 [&arguments](const std::string& text) { arguments.lag = parse_count(text, 0); });
  command.option("--state", "FILE", "Resume the filter saved here, if any, and save it again",
                 [&arguments](const std::string& path) { arguments.state = path; });
  command.needs("--lag", "--stream");
  command.needs("--state", "--stream");
}

}  // namespace

void add_decode(const Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  const Command command = program.add_command("decode", "Find the hidden states of data", examples);
  add_model_argument(command, arguments->model);
  add_decoding_options(command, arguments->options);
  add_stream_options(command, *arguments);
  command.option("--labels", "COLUMN", "States that are known, as numbers or names; empty if not",
                 [arguments](const std::string& name) { arguments->reading.labels = name; });
  add_input_options(command, arguments->reading);
  add_output_option(command, arguments->output);
  add_threads_option(command, arguments->options.control);
  add_device_options(command, arguments->options.control);
  add_data_arguments(command, arguments->data, arguments->reading);
  command.excludes("--stream", {"--device"});
  command.on_run([arguments] { arguments->stream ? run_stream(*arguments) : run(*arguments); });
}

}  // namespace markovkit::cli
