#include "selection.hpp"

#include "markovkit/selection.hpp"

namespace markovkit::python {
namespace {

/// An iterable may have no end.
constexpr std::size_t most_sizes = 10000;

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

template <class Model>
nb::object to_python(Selection<Model> selection) {
  warn("FitWarning", selection.warnings);
  const nb::object fits = nb::cast(std::move(selection.fits));
  return imported("markovkit._results", "Selection")(
      table_of(selection), fits, fits[selection.chosen], to_string(selection.criterion),
      selection.warnings, selection.summary());
}

}  // namespace

HMMSelection select_states(const Sequences& data, const HMMOptions& fitting,
                           const std::optional<Sizes>& states, const std::string& criterion,
                           const std::optional<Whole>& folds) {
  SelectOptions options = {.criterion = parse_criterion(criterion),
                           .folds = to_optional_count(folds, "folds")};
  if (states) options.sizes = to_sizes(*states, "states");
  return to_python(without_gil([&] { return select_hmm(data, options, fitting); }));
}

}  // namespace markovkit::python
