#include "fitting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "emission_options.hpp"
#include "options.hpp"
#include "rule_options.hpp"

namespace markovkit::cli {
namespace {

Start parse_start(const std::string& text) {
  if (text.empty() || std::isalpha(static_cast<unsigned char>(text[0])) != 0) {
    return parse_start_rule(text);
  }
  std::vector<double> probabilities;
  for (const std::string& item : split(text)) probabilities.push_back(parse_amount(item));
  return probabilities;
}

/// A name, or a mask with its rows apart by "/".
Topology parse_mask(const std::string& text) {
  if (text.find_first_not_of("01,/ ") != std::string::npos) return parse_topology(text);
  const auto rows = static_cast<std::size_t>(std::ranges::count(text, '/')) + 1;
  std::vector<double> entries;
  std::size_t row = 0;
  for (const char c : text + '/') {
    if (c == '0' || c == '1') entries.push_back(c - '0');
    if (c == '/' && entries.size() != ++row * rows)
      throw InputError(fmt::format("a mask of {0} rows needs {0} entries in each", rows));
  }
  return Array<double>::from({rows, rows}, entries);
}

void add_model_options(const Command& command, HMMOptions& options) {
  using Text = const std::string&;
  add_emission_options(command, options);
  command.option("--components", "K", "Components in each state's mixture (default: 2)",
                 [&options](Text text) { options.components = parse_count(text); });
  command.option("--topology", "MOVES",
                 "full (the default), left-to-right, or a mask of the allowed\n"
                 "moves row by row, such as 110/011/101",
                 [&options](Text text) { options.topology = parse_mask(text); });
  command.flag("--end", "Estimate the probability of stopping after each state",
               [&options] { options.end = true; });
  command.option("--start", "RULE",
                 "stationary, estimated, or probabilities to fix, such as 1,0\n"
                 "(default: the first state if left-to-right; estimated for 30 or\n"
                 "more sequences, --end or a reducible mask; else stationary)",
                 [&options](Text text) { options.start = parse_start(text); });
}

void add_training_options(const Command& command, Fitting& arguments) {
  using Text = const std::string&;
  HMMOptions& options = arguments.options;
  add_search_options(command, options);
  command.option("--method", "NAME", "auto, baum-welch for the textbook's steps, or viterbi",
                 [&options](Text text) { options.method = parse_method(text); });
  add_label_options(command, arguments.reading);
}

}  // namespace

void Fitting::settle_reading() {
  reading.emission = emission_to_read(options);
}

HMMOptions Fitting::options_for(const FitInputs& in) const {
  HMMOptions given = options;
  given.labels = in.data.labels;
  given.progress = in.progress;
  given.control = in.control;
  return given;
}

void add_fitting_options(const Command& command, Fitting& fitting) {
  add_fit_arguments(command, fitting);
  add_device_options(command, fitting.control);
  add_model_options(command.under("The model"), fitting.options);
  add_input_options(command.under("The model"), fitting.reading);
  add_training_options(command.under("Training"), fitting);
  const Command rules = command.under("Constraints and priors");
  Priors& priors = fitting.options.priors;
  add_rule_options(rules, fitting.options.constraints, priors);
  rules.option("--sticky", "COUNT", "Extra counts for each state's move to itself",
               [&priors](const std::string& text) { priors.sticky = parse_amount(text); });
}

}  // namespace markovkit::cli
