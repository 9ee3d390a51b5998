#pragma once

#include <nanobind/stl/string.h>

#include <optional>
#include <string>
#include <vector>

#include "annotations.hpp"
#include "markovkit/description.hpp"

namespace markovkit::python {

MARKOVKIT_ANNOTATED(ReportChoices, "str | int | collections.abc.Iterable[str | int]");

/// One name or number, or several, as text.
std::vector<std::string> to_choices(const std::optional<ReportChoices>& given);

/// Tables alone, as a notebook shows them.
std::string notebook_html(const Description& tables);
/// A `markovkit._results.Summary`.
nb::object to_summary(const Description& tables);

/// Defines `summary`, `__repr__` and `_repr_html_`.
template <class Result, class... Bases>
void def_summary(nb::class_<Result, Bases...> result_class, const char* doc) {
  result_class.def("summary", &Result::summary, doc)
      .def("__repr__", &Result::summary)
      .def("_repr_html_", [](const Result& self) { return notebook_html(description_of(self)); });
}

/// Call it last: it adds methods to the classes of the models and fits.
void bind_pictures(nb::module_& module);

}  // namespace markovkit::python
