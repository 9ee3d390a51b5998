#include "commands.hpp"
#include "markovkit/any_model.hpp"
#include "markovkit/diagram.hpp"
#include "markovkit/report.hpp"
#include "options.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

enum class Format { tables, json, dot, html };

struct ShowArguments {
  std::string model;
  std::string output = "-";
  Format format = Format::tables;
};

void run_show(const ShowArguments& arguments) {
  Output out(arguments.output);
  const AnyModel model = load_any(arguments.model);
  out.write(arguments.format == Format::json   ? to_json(model)
            : arguments.format == Format::dot  ? to_dot(model)
            : arguments.format == Format::html ? report(model).html()
                                               : describe(model));
  out.commit();
}

}  // namespace

void add_show(const Command& program) {
  const auto arguments = std::make_shared<ShowArguments>();
  const Command command = program.add_command("show", "Print a model's parameters as tables",
                                              "  markovkit show model.json\n  markovkit show "
                                              "model.json --format dot | dot -Tsvg > states.svg");
  add_model_argument(command, arguments->model);
  command.flag("--json", "Print the model file, with every default filled in",
               [arguments] { arguments->format = Format::json; });
  command.option("--format", "NAME",
                 "tables: aligned text (default)\ndot: the state diagram for Graphviz\nhtml: a "
                 "page with pictures\njson: the "
                 "same as --json",
                 [arguments](const std::string& text) {
                   using enum Format;
                   arguments->format = parse_choice<Format>(
                       text, {{"tables", tables}, {"dot", dot}, {"html", html}, {"json", json}});
                 });
  command.excludes("--json", {"--format"});
  add_output_option(command, arguments->output);
  command.on_run([arguments] { run_show(*arguments); });
}

}  // namespace markovkit::cli
