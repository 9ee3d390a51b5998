#include "command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>
#include <utility>

#include "files.hpp"
#include "markovkit/error.hpp"
#include "markovkit/spelling.hpp"
#include "options.hpp"
#include "output.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* overview = R"(Examples:
  markovkit fit hmm quakes.csv --columns count --states 3 --emission poisson -o model.json
  markovkit decode model.json quakes.csv --format segments

Each command has its own --help. The exit status is 0 on success, 1 for bad data and 2 for bad
usage.
)";

Command::Setter naming_the_option(const std::string& names, Command::Setter set) {
  return
      [name = names.substr(names.rfind(',') + 1), set = std::move(set)](const std::string& text) {
        try {
          set(text);
        } catch (const InputError& error) {
          throw UsageError(name + ": " + error.what());
        }
      };
}

/// The innermost command that the arguments reached, and the words that lead to it.
std::pair<const CLI::App*, std::string> reached(const CLI::App& program) {
  const CLI::App* app = &program;
  std::string words = app->get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    words += ' ' + app->get_name();
  }
  return {app, words};
}

/// CLI11 reports what is missing before what is left over, though a misspelling explains both.
std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> unknown = app.remaining();
  std::vector<std::string> names;
  if (!unknown.empty() && unknown[0].starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
    return "unknown option " + unknown[0] +
           did_you_mean(unknown[0].substr(0, unknown[0].find('=')), names);
  }
  std::string commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    commands += (commands.empty() ? "" : ", ") + names.emplace_back(command->get_name());
    // "hmm" for "fit hmm".
    for (const CLI::App* inner : command->get_subcommands({}))
      names.push_back(command->get_name() + ' ' + inner->get_name());
  }
  if (!commands.empty()) {
    if (unknown.empty()) return "a command is missing; the choices are " + commands;
    return "unknown command " + unknown[0] + "; the choices are " + commands +
           did_you_mean(unknown[0], names);
  }
  return unknown.empty() ? error.what() : "unexpected argument " + unknown[0];
}

void check_files_of(const CLI::App& command) {
  std::vector<NamedPath> inputs;
  std::vector<NamedPath> outputs;
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    const std::string& kind = option->get_option_text();
    const bool written = name == "--output" || name == "--report" || name == "--state";
    if (!option->get_positional() && kind != "FILE" && kind != "FILES" && kind != "MODEL" &&
        kind != "BED")
      continue;
    for (const std::string& text : option->results()) {
      for (const std::string& path : kind == "FILES" ? split(text) : std::vector{text})
        (written ? outputs : inputs).push_back({name, path});
    }
  }
  check_files(inputs, outputs);
}

}  // namespace

Command Command::add_command(const std::string& name, const std::string& description,
                             const std::string& examples) const {
  app_->require_subcommand(1);
  CLI::App* command = app_->add_subcommand(name, description);
  command->group("Commands")->require_subcommand(0, 0)->footer("Examples:\n" + examples + "\n");
  Command added(*command, words_);
  added.named_ = std::ranges::find(words_, name) != words_.end();
  return added;
}

Command Command::under(std::string heading) const {
  Command command = *this;
  command.heading_ = std::move(heading);
  return command;
}

void Command::argument(const std::string& name, const std::string& help, std::string& value) const {
  if (named_) app_->add_option(name, value, help)->required()->type_name("");
}

void Command::option(const std::string& names, const std::string& placeholder,
                     const std::string& help, const Setter& set) const {
  if (!named_) return;
  app_->add_option_function<std::string>(names, naming_the_option(names, set), help)
      ->option_text(placeholder)
      ->group(heading_);
}

void Command::list(const std::string& names, const std::string& placeholder,
                   const std::string& help, const Setter& add) const {
  repeated(names, placeholder, help, [add](const std::string& list) {
    for (const std::string& item : split(list)) add(item);
  });
}

void Command::repeated(const std::string& names, const std::string& placeholder,
                       const std::string& help, const Setter& add) const {
  if (!named_) return;
  const auto add_all = [add = naming_the_option(names, add)](const CLI::results_t& texts) {
    for (const std::string& text : texts) add(text);
    return true;
  };
  CLI::Option* option = app_->add_option(names, add_all, help);
  option->take_all()->option_text(placeholder)->group(heading_);
  // A name without dashes takes the arguments that are left over.
  if (option->get_positional()) option->expected(1, -1)->allow_extra_args();
}

void Command::flag(const std::string& names, const std::string& help,
                   const std::function<void()>& set) const {
  if (named_) app_->add_flag_callback(names, set, help)->option_text(" ")->group(heading_);
}

void Command::require(const char* name) const {
  if (named_) app_->get_option(name)->required();
}

void Command::needs(const char* name, const char* other) const {
  if (named_) app_->get_option(name)->needs(app_->get_option(other));
}

void Command::excludes(const char* name, Names others) const {
  if (!named_) return;
  for (const char* other : others) app_->get_option(name)->excludes(app_->get_option(other));
}

void Command::on_run(std::function<void()> run) const {
  app_->callback([app = app_, run = std::move(run)] {
    check_files_of(*app);
    run();
  });
}

void run_command_line(int argc, char** argv, const std::function<void(const Command&)>& declare) {
  CLI::App program("Fit, score, decode and sample Markov models.", "markovkit");
  program.set_version_flag("--version", "markovkit " MARKOVKIT_VERSION);
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  program.get_formatter()->label("REQUIRED", "");
  // CLI11 2.6 would reflow the examples as if they were prose.
  [](auto& formatter) {
    if constexpr (requires { formatter.enable_footer_formatting(false); })
      formatter.enable_footer_formatting(false);
  }(*program.get_formatter());
  program.footer(overview);
  declare(Command(program, {argv, argv + argc}));
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    program.exit(request, text);
    print(text.str());
  } catch (const CLI::ParseError& error) {
    const auto [app, words] = reached(program);
    throw UsageError(explain(*app, error) + "\nSee '" + words + " --help'.");
  }
}

}  // namespace markovkit::cli
