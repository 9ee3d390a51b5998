// The flat view of a model's parameters, its gradient, and standard errors.

#include <nanobind/stl/tuple.h>

#include <new>
#include <tuple>

#include "arrays.hpp"
#include "bindings.hpp"
#include "common_verbs.hpp"
#include "report.hpp"
#include "values.hpp"

namespace markovkit::python {
namespace {

constexpr std::array<std::tuple<const char*, double Estimate::*, const char*>, 4> numbers = {
    {{"value", &Estimate::value, "The estimate itself."},
     {"standard_error", &Estimate::standard_error, "On the parameter's own scale."},
     {"lower", &Estimate::lower, "The lower end of the interval."},
     {"upper", &Estimate::upper, "The upper end of the interval."}}};

void bind_estimate(nb::module_& module) {
  using State = std::tuple<std::string, double, double, double, double, int>;
  nb::class_<Estimate> estimate(
      module, "Estimate",
      "A parameter with its standard error and interval, which are NaN unless\n"
      "the status is \"estimated\".");
  for (const auto& [name, member, doc] : numbers) estimate.def_ro(name, member, doc);
  estimate.def_ro("name", &Estimate::name, "Such as \"means[0]\".")
      .def_prop_ro(
          "status", [](const Estimate& self) { return to_string(self.status); },
          R"("estimated", "fixed", "boundary", "floor" or "undetermined".)")
      .def("__getstate__",
           [](const Estimate& self) {
             return State(self.name, self.value, self.standard_error, self.lower, self.upper,
                          static_cast<int>(self.status));
           })
      .def("__setstate__",
           [](Estimate* self, const State& state) {
             const auto& [name, value, error, lower, upper, status] = state;
             new (self)
                 Estimate{name, value, error, lower, upper, static_cast<EstimateStatus>(status)};
           })
      .def("__repr__", [](nb::handle self) {
        return show(self, {"name", "value", "standard_error", "lower", "upper", "status"});
      });
}

nb::dict table_of(const StandardErrors& errors) {
  nb::list names;
  nb::list statuses;
  for (const Estimate& estimate : errors.estimates) {
    names.append(estimate.name);
    statuses.append(to_string(estimate.status));
  }
  nb::dict table;
  table["name"] = names;
  for (const auto& [name, member, doc] : numbers) {
    auto column = Array<double>::uninitialized({errors.estimates.size()});
    std::ranges::transform(errors.estimates, column.begin(), member);
    table[name] = to_numpy(std::move(column));
  }
  table["status"] = statuses;
  return table;
}

void bind_errors(nb::module_& module) {
  using Errors = StandardErrors;
  using State = std::tuple<double, std::vector<Estimate>, std::vector<std::string>, Floats>;
  nb::class_<Errors> errors(
      module, "StandardErrors",
      "Standard errors and confidence intervals. Index it by name: errors[\"means[0]\"].");
  def_summary(errors, "A table for people, and the warnings.");
  errors.def_ro("level", &Errors::level, "The confidence level of the intervals.")
      .def_ro("estimates", &Errors::estimates,
              "The model's parameters, then `stationary[i]` and `durations[i]`.")
      .def_ro("warnings", &Errors::warnings, "What was also raised as FitWarning.")
      .def_prop_ro("table", &table_of, "The estimates as a dict of columns, as DataFrame takes it.")
      .def("__getitem__", &Errors::operator[], "name"_a)
      .def("__len__", [](const Errors& self) { return self.estimates.size(); })
      .def("__iter__", [](const Errors& self) -> Any { return nb::iter(nb::cast(self.estimates)); })
      .def(
          "covariance", [](const Errors& self) -> Floats { return to_numpy(self.covariance()); },
          "Between the estimates; NaN for those without a standard error.")
      .def("__getstate__",
           [](const Errors& self) {
             return State(self.level, self.estimates, self.warnings,
                          frozen(Array<double>(self.factor)));
           })
      .def("__setstate__", [](Errors* self, const State& state) {
        const auto& [level, estimates, warnings, factor] = state;
        new (self) Errors{level, estimates, warnings, to_array(factor, "factor")};
      });
}

constexpr const char* gradient_doc =
    R"(The exact derivatives of the log-likelihood by `parameter_values`.

Probabilities that sum to one are each varied on their own, so only differences within their row
mean anything. A probability or rate that is exactly zero counts as a constant, and gets 0.)";

}  // namespace

void bind_parameters(nb::module_& module, nb::class_<HMM>& hmm) {
  bind_estimate(module);
  bind_errors(module);
  def_parameters(hmm, gradient_doc);
  def_standard_errors(hmm);
}

}  // namespace markovkit::python
