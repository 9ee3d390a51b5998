#include "rule_options.hpp"

#include "options.hpp"

namespace markovkit::cli {
namespace {

Array<double> parse_numbers(const std::string& list) {
  std::vector<double> numbers;
  for (const std::string& item : split(list)) numbers.push_back(parse_number(item));
  return numbers;
}

/// The two sides of the only `separator`.
std::pair<std::string, std::string> sides(const std::string& text, char separator,
                                          const std::string& form) {
  const std::vector<std::string> parts = split(text, separator);
  if (parts.size() != 2) throw InputError('"' + text + "\" is not of the form " + form);
  return {parts[0], parts[1]};
}

Fixed parse_fixed(const std::string& text) {
  if (text.find('=') == std::string::npos) return {text};
  const auto [name, values] = sides(text, '=', "NAME=VALUE");
  return {name, parse_numbers(values)};
}

Dirichlet parse_dirichlet(const std::string& text) {
  const auto [name, values] = sides(text, '=', "NAME=CONCENTRATION");
  return {name, parse_numbers(values)};
}

Conjugate parse_conjugate(const std::string& text) {
  const auto [name, prior] = sides(text, '=', "NAME=VALUE:WEIGHT");
  const auto [values, weight] = sides(prior, ':', "VALUE:WEIGHT");
  return {name, parse_numbers(values), parse_amount(weight)};
}

}  // namespace

void add_fixed_option(const Command& command, Constraints& constraints,
                      const std::string& example) {
  command.repeated(
      "--fixed", "NAME=VALUE",
      "Hold a parameter, such as '" + example + "'; with --init,\nthe value can be left out",
      [&](const std::string& text) { constraints.fixed.push_back(parse_fixed(text)); });
}

void add_rule_options(const Command& command, Constraints& constraints, Priors& priors) {
  add_fixed_option(command, constraints, "means[0]=0");
  command.repeated("--tied", "NAME=NAME",
                   "Keep parameters equal, such as 'means[0]=means[1]';\n"
                   "an array on its own is the same in every state",
                   [&](const std::string& text) { constraints.tied.push_back(split(text, '=')); });
  command.repeated(
      "--dirichlet", "NAME=ALPHA", "A Dirichlet prior, such as transitions=2",
      [&](const std::string& text) { priors.dirichlet.push_back(parse_dirichlet(text)); });
  command.repeated(
      "--conjugate", "NAME=VALUE:WEIGHT", "A prior at VALUE worth WEIGHT rows, such as rates=10:5",
      [&](const std::string& text) { priors.conjugate.push_back(parse_conjugate(text)); });
}

}  // namespace markovkit::cli
