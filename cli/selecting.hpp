#pragma once

#include <string>
#include <vector>

#include "fit_command.hpp"
#include "markovkit/selection.hpp"

/// What the commands that choose among models share.
namespace markovkit::cli {

/// Appends a number, or a range such as 1-5.
void add_sizes(const std::string& text, std::vector<std::size_t>& sizes, std::size_t least = 1,
               std::size_t most = max_states);
/// --criterion and --folds.
void add_criterion_options(const Command& command, SelectOptions& options);

/// As `run_fit`, for `work` whose result holds several fits. -o saves the model `chosen(result)`.
template <class Work, class Chosen>
void run_choice(const FitArguments& arguments, const Work& work, const Chosen& chosen) {
  run_on_data(arguments, nullptr, work, [&](auto& result, const Dataset& data, OutputFile& out) {
    auto& model = chosen(result);
    model = model.with_names(remembering_columns(model.names(), data));
    if (arguments.output) out.write(to_json(model));
    out.commit();
    arguments.present(arguments.json ? to_json(result) : result.summary());
    warn(result.warnings);
    arguments.draw(model, data);
  });
}

template <class Work>
void run_selection(const FitArguments& arguments, const Work& work) {
  run_choice(
      arguments, work,
      [](auto& selection) -> auto& { return selection.fits[selection.chosen].model; });
}

}  // namespace markovkit::cli
