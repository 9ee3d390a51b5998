#include "compare.hpp"

#include <nanobind/stl/shared_ptr.h>

#include <deque>

#include "arguments.hpp"
#include "arrays.hpp"
#include "data.hpp"
#include "markovkit/compare.hpp"
#include "markovkit/transform.hpp"
#include "report.hpp"

namespace markovkit::python {
namespace {

/// An attribute that only some kinds of model have.
template <class T>
T attribute_or_empty(nb::handle model, const char* name) {
  T value = {};
  nb::try_cast(nb::getattr(model, name, nb::none()), value);
  return value;
}

/// Reads the data as the model's own verbs do.
const Sequences& read_for(nb::handle model, nb::handle data,
                          const std::optional<ArrayLike>& lengths, std::deque<Data>& readings) {
  using List = std::vector<std::string>;
  Names names = {.columns = attribute_or_empty<List>(model, "columns"),
                 .by = attribute_or_empty<std::string>(model, "by"),
                 .covariates = attribute_or_empty<List>(model, "covariates"),
                 .regressors = attribute_or_empty<List>(model, "regressors")};
  if (const auto name = attribute_or_empty<std::string>(model, "transform"); !name.empty())
    names.transform = parse_transform(name);
  const auto emission = attribute_or_empty<std::shared_ptr<const Emission>>(model, "emission");
  const auto symbols = attribute_or_empty<std::vector<Symbol>>(model, "symbols");
  const Known known = {&names, emission ? emission->symbols() : symbols, emission.get()};
  const std::optional<nb::object> none;
  return readings
      .emplace_back(data, lengths ? nb::handle(*lengths) : nb::handle(), known,
                    GivenInputs(none, none))
      .sequences();
}

/// From a `markovkit._compare._Entry`, which must outlive it.
Contender to_contender(nb::handle entry, const Sequences& data) {
  const auto name = nb::cast<std::string>(entry.attr("name"));
  const nb::object scores = entry.attr("scores");
  Contender contender(name, Contender::Scores());
  contender.scores.discrete = nb::cast<bool>(entry.attr("discrete"));
  if (scores.is_none()) {
    contender.model =
        nb::cast<std::shared_ptr<Forecaster>>(entry.attr("model").attr("_forecaster")());
  } else {
    const Array<double> logs = to_array(scores, "scores");
    contender.scores.logs.assign(logs.begin(), logs.end());
  }
  contender.data = data;
  if (const nb::object fit = entry.attr("fit"); !fit.is_none()) {
    const auto score = [entry, all = data.rows()](const Sequences& first) {
      const nb::gil_scoped_acquire held;
      return nb::cast<double>(entry.attr("score_without_last")(all - first.rows()));
    };
    contender.training = {nb::cast<std::size_t>(fit.attr("sequences")),
                          nb::cast<std::size_t>(fit.attr("rows")),
                          nb::cast<double>(fit.attr("log_likelihood")), score};
  }
  return contender;
}

Any compare_entries(const nb::list& entries, const DataLike& data, const Whole& start,
                    const std::optional<ArrayLike>& lengths, const std::optional<Whole>& threads) {
  const CompareOptions options = {to_count(start, "start"), to_control(threads)};
  std::deque<Data> readings;
  std::vector<Contender> contenders;
  for (const nb::handle entry : entries)
    contenders.push_back(
        to_contender(entry, read_for(entry.attr("model"), data, lengths, readings)));
  const Sequences& first = readings.at(0).sequences();
  const Comparison result = without_gil([&] { return compare(contenders, first, options); });
  warn("FitWarning", result.warnings);
  nb::list table;
  for (const Comparison::Entry& entry : result.table) {
    table.append(nb::make_tuple(entry.name, entry.log_score, entry.difference, entry.standard_error,
                                to_numpy(Array<double>(entry.log_scores))));
  }
  auto rows = Array<double>::uninitialized({result.rows.size()});
  std::ranges::copy(result.rows, rows.begin());
  return nb::object(nb::make_tuple(table, to_numpy(std::move(rows)), result.warnings,
                                   to_summary(description_of(result))));
}

}  // namespace

void bind_compare(nb::module_& module) {
  module.def("compare_entries", &compare_entries, "entries"_a, "data"_a, "start"_a,
             "lengths"_a.none(), "threads"_a.none());
}

}  // namespace markovkit::python
