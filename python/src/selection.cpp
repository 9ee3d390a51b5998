#include "selection.hpp"
#include "report.hpp"

namespace markovkit::python {
namespace {

/// An iterable may have no end.
constexpr std::size_t most_sizes = 10000;

nb::object table_of(const SelectionReport& report) {
  nb::dict columns;
  const auto add = [&](const char* name, auto member) {
    nb::list column;
    for (const Candidate& row : report.table) column.append(row.*member);
    columns[name] = column;
  };
  add(report.counted.c_str(), &Candidate::size);
  add("parameter_count", &Candidate::parameter_count);
  add("log_likelihood", &Candidate::log_likelihood);
  add("aic", &Candidate::aic);
  add("bic", &Candidate::bic);
  add("icl", &Candidate::icl);
  add("held_out", &Candidate::held_out);
  add("converged", &Candidate::converged);
  add("degenerate", &Candidate::degenerate);
  return imported("markovkit._results", "records")(columns);
}

}  // namespace

std::vector<std::size_t> to_sizes(nb::handle sizes, const std::string& name) {
  if (!nb::isinstance<nb::iterable>(sizes))
    throw InputError(name + " must hold the numbers to try, such as range(1, 6)");
  std::vector<std::size_t> all;
  for (const nb::handle size : sizes) {
    if (all.size() == most_sizes)
      throw InputError(name + " holds more than " + std::to_string(most_sizes) + " numbers");
    all.push_back(to_count(size, name));
  }
  return all;
}

SelectOptions to_select_options(const std::optional<Sizes>& sizes, const std::string& name,
                                const std::string& criterion, const std::optional<Whole>& folds) {
  SelectOptions options = {.criterion = parse_criterion(criterion),
                           .folds = to_optional_count(folds, "folds")};
  if (sizes) options.sizes = to_sizes(*sizes, name);
  return options;
}

nb::object to_selection(const SelectionReport& report, const nb::object& fits) {
  warn("FitWarning", report.warnings);
  return imported("markovkit._results", "Selection")(table_of(report), fits, fits[report.chosen],
                                                     to_string(report.criterion), report.warnings,
                                                     to_summary(description_of(report)));
}

HMMSelection select_states(const Sequences& data, const HMMOptions& fitting,
                           const std::optional<Sizes>& states, const std::string& criterion,
                           const std::optional<Whole>& folds) {
  const SelectOptions options = to_select_options(states, "states", criterion, folds);
  return to_selection(without_gil([&] { return select_hmm(data, options, fitting); }));
}

}  // namespace markovkit::python
