#include "commands.hpp"
#include "fitting.hpp"
#include "options.hpp"
#include "selecting.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* select_examples =
    R"(  markovkit select quakes.csv --columns count --states 1-5 --emission poisson -o best.json
  markovkit select tracks.csv --columns x,y --by animal --states 2,4,8 --criterion held-out)";

struct SelectArguments : Fitting {
  SelectOptions selecting;
  std::vector<std::size_t> states;
};

void run_select(SelectArguments arguments) {
  arguments.settle_reading();
  if (!arguments.states.empty()) arguments.selecting.sizes = arguments.states;
  run_selection(arguments, [&](const FitInputs& in) {
    return select_hmm(in.data.sequences, arguments.selecting, arguments.options_for(in));
  });
}

}  // namespace

void add_sizes(const std::string& text, std::vector<std::size_t>& sizes, std::size_t least,
               std::size_t most) {
  const std::size_t dash = text.find('-');
  const std::size_t first = parse_count(text.substr(0, dash), least, most);
  const std::size_t last =
      dash == std::string::npos ? first : parse_count(text.substr(dash + 1), first, most);
  // The library refuses far fewer, but only once they are in a list.
  constexpr std::size_t most_listed = 100'000;
  if (sizes.size() + last - first >= most_listed)
    throw InputError(text + " is too many sizes to try");
  for (std::size_t size = first; size <= last; ++size) sizes.push_back(size);
}

void add_criterion_options(const Command& command, SelectOptions& options) {
  using Text = const std::string&;
  command.option("--criterion", "NAME", "bic (the default), aic, icl or held-out",
                 [&options](Text text) { options.criterion = parse_criterion(text); });
  command.option(
      "--folds", "K",
      "Work out the held-out likelihood over this many folds\n(default: 5 if it is the criterion)",
      [&options](Text text) { options.folds = parse_count(text, 2); });
}

void add_select(const Command& program) {
  using Text = const std::string&;
  const auto arguments = std::make_shared<SelectArguments>();
  const Command command =
      program.add_command("select", "Choose the number of hidden states", select_examples);
  command.list("--states", "A-B", "The numbers to try, such as 2-4,8 (default: 1-5)",
               [arguments](Text text) { add_sizes(text, arguments->states); });
  add_criterion_options(command, arguments->selecting);
  add_fitting_options(command, *arguments);
  command.on_run([arguments] { run_select(*arguments); });
}

}  // namespace markovkit::cli
