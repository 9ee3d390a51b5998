// The commands that ask about a chain: analyze, and the tests.

#include "commands.hpp"
#include "console.hpp"
#include "fit_command.hpp"
#include "markovkit/chain_results.hpp"
#include "markovkit/model_file.hpp"
#include "model_command.hpp"
#include "options.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

struct Analyzing {
  std::string model;
  std::string output = "-";
  std::vector<std::string> targets;
  AnalysisOptions options;
  bool moves = false;
  double level = 0.95;
};

void analyze(Analyzing arguments) {
  Output out(arguments.output);
  const AnyModel any = load_any(arguments.model);
  const auto* hmm = any.get_if<HMM>();
  const MarkovChain model = hmm != nullptr ? hidden_chain(*hmm) : any.as<MarkovChain>();
  for (const std::string& target : arguments.targets) {
    const auto symbols = model.order() > 1 ? split(target) : std::vector{target};
    arguments.options.targets.emplace_back(symbols.begin(), symbols.end());
  }
  if (arguments.moves) {
    write_moves(model, arguments.level, out);
  } else {
    out.write(analysis_text(model, arguments.options));
  }
  out.commit();
}

struct Testing {
  std::string data;
  std::string output = "-";
  ReadOptions reading;
  HomogeneityOptions options;
  bool json = false;
};

template <class Test>
void add_test_options(const Command& command, const std::shared_ptr<Testing>& arguments,
                      Test test) {
  command.option("--order", "K", "The order of the chain (default: 1)",
                 [arguments](Text text) { arguments->options.order = parse_count(text, 0); });
  command.flag("--json", "Print JSON", [arguments] { arguments->json = true; });
  add_output_option(command, arguments->output);
  add_weights_option(command, arguments->reading);
  add_threads_option(command, arguments->options.control);
  add_data_arguments(command, arguments->data, arguments->reading);
  command.on_run([arguments, test] {
    Output out(arguments->output);
    arguments->reading.emission = Family::categorical;
    const Dataset data = read_input(arguments->data, nullptr, arguments->reading);
    const ChainTest result = test(data.sequences, arguments->options);
    out.write(arguments->json ? to_json(result) : result.summary());
    out.commit();
    warn(result.warnings);
  });
}

}  // namespace

void add_analyze(const Command& program) {
  const auto arguments = std::make_shared<Analyzing>();
  const Command command = program.add_command(
      "analyze", "Work out the long run of a Markov chain, or of an HMM's states",
      R"(  markovkit analyze model.json
  markovkit analyze model.json --target default --json
  markovkit analyze model.json --moves --level 0.9)");
  add_model_argument(command, arguments->model);
  command.repeated("--target", "STATE",
                   "Give the mean steps to the first of these states; above\n"
                   "order 1 a state is symbols, as in A,C",
                   [arguments](Text text) { arguments->targets.push_back(text); });
  command.flag("--json", "Print JSON", [arguments] { arguments->options.json = true; });
  command.flag("--moves", "Instead list each move with its count and interval, as CSV",
               [arguments] { arguments->moves = true; });
  add_level_option(command, arguments->level);
  command.needs("--level", "--moves");
  command.excludes("--moves", {"--target", "--json"});
  add_output_option(command, arguments->output);
  command.on_run([arguments] { analyze(*arguments); });
}

void add_test(const Command& program) {
  constexpr const char* first = "  markovkit test independence rain.csv --columns wet";
  constexpr const char* second = "  markovkit test homogeneity rain.csv --columns wet --periods 3";
  const Command test = program.add_command("test", "Test a hypothesis about a sequence of symbols",
                                           std::string(first) + '\n' + second);
  const auto arguments = std::make_shared<Testing>();
  add_test_options(
      test.add_command("independence", "Whether symbols are independent, against a chain", first),
      arguments, [](const Sequences& data, const HomogeneityOptions& options) {
        return test_independence(data, options.order, options.control);
      });
  const Command command =
      test.add_command("homogeneity", "Whether the transitions stay the same over time", second);
  command.option("--periods", "N", "Into how many periods time is cut (default: 2)",
                 [arguments](Text text) { arguments->options.periods = parse_count(text, 2); });
  command.flag("--between-sequences",
               "Take the sequences, not their steps, as time; by default\neach is then a period",
               [arguments] { arguments->options.between_sequences = true; });
  add_test_options(command, arguments, test_homogeneity);
}

}  // namespace markovkit::cli
