#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>

namespace CLI {
class App;
}

namespace markovkit::cli {

/// A command line that makes no sense, as opposed to bad data.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A command being declared. It keeps CLI11, which is slow to compile, out of the commands' files.
class Command {
 public:
  /// Takes an option's text. It throws InputError or UsageError if the text will not do.
  using Setter = std::function<void(const std::string&)>;
  using Names = std::initializer_list<const char*>;

  /// `words` are those of the command line.
  Command(CLI::App& app, std::span<char*> words) : app_(&app), words_(words) {}

  /// `examples` end its help.
  Command add_command(const std::string& name, const std::string& description,
                      const std::string& examples) const;
  /// The same command, with the options added through it under this heading in the help.
  Command under(std::string heading) const;

  void argument(const std::string& name, const std::string& help, std::string& value) const;
  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              const Setter& set) const;
  /// An option that may be repeated, each time with a list. `add` gets each item.
  void list(const std::string& names, const std::string& placeholder, const std::string& help,
            const Setter& add) const;
  /// An option that may be repeated, whose text is not split at commas.
  void repeated(const std::string& names, const std::string& placeholder, const std::string& help,
                const Setter& add) const;
  void flag(const std::string& names, const std::string& help,
            const std::function<void()>& set) const;

  void require(const char* name) const;
  void needs(const char* name, const char* other) const;
  void excludes(const char* name, Names others) const;

  /// What to do once the whole command line has been read, and `check_files` has passed its paths:
  /// the arguments, and the options whose placeholder is FILE, FILES, MODEL or BED. Of those,
  /// --output, --report and --state are written.
  void on_run(std::function<void()> run) const;

 private:
  CLI::App* app_;
  std::span<char*> words_;
  /// Declaring every command's options would take a third of the start-up, so one whose name is
  /// not among the words ignores them.
  bool named_ = true;
  std::string heading_ = "Options";
};

/// Builds the program's commands with `declare` and runs the one that the arguments name, or prints
/// the help or version. Throws UsageError, and whatever the command throws.
void run_command_line(int argc, char** argv, const std::function<void(const Command&)>& declare);

}  // namespace markovkit::cli
