#pragma once

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/tuple.h>

#include <functional>
#include <new>
#include <optional>
#include <tuple>

#include "arguments.hpp"
#include "data.hpp"
#include "markovkit/model_file.hpp"

// What the classes of every kind of model have in common, and so do their fits.
namespace markovkit::python {

MARKOVKIT_ANNOTATED(Callback, "bool | collections.abc.Callable[[Progress], bool | None]");

/// Gives a null object for a model of another kind.
using ModelCaster = nb::object (*)(const AnyModel&);
/// Lets `load` and `from_json` return one more kind.
void add_model_caster(ModelCaster caster);

/// Defines `save`, `to_json`, `describe`, pickling, `==` and `hash`, and lets `load` return the
/// class.
template <class Model>
void bind_model_file(nb::class_<Model>& model_class) {
  const nb::call_guard<nb::gil_scoped_release> release;
  const auto text = [](const Model& self) { return to_json(self); };
  model_class
      .def("save", &Model::save, "path"_a, release,
           "Writes the model file atomically. `markovkit.load` reads it back bit for bit.")
      .def("to_json", text, release, "The text of the model file.")
      .def(
          "describe", [](const Model& self) { return describe(self); },
          "The parameters as aligned tables for people.")
      .def("__getstate__", text)
      .def("__setstate__",
           [](Model* self, std::string_view file) { new (self) Model(from_json<Model>(file)); })
      .def(
          "__eq__", [](const Model& a, const Model& b) { return to_json(a) == to_json(b); },
          nb::is_operator(), nb::sig("def __eq__(self, other: object) -> bool"))
      .def("__hash__", [](const Model& self) { return std::hash<std::string>()(to_json(self)); });
  add_model_caster([](const AnyModel& any) {
    const auto* model = any.get_if<Model>();
    return model != nullptr ? nb::cast(*model, nb::rv_policy::copy) : nb::object();
  });
}

/// A fit's copy of its data: rows, lengths, symbols, labels, weights, covariates, regressors and
/// transform.
using SavedData = std::tuple<Floats, std::vector<std::size_t>, std::vector<std::vector<Symbol>>,
                             std::vector<std::int32_t>, std::vector<double>, std::vector<double>,
                             std::vector<double>, int>;

nb::dict save_report(const FitReport& report);
FitReport restore_report(const nb::dict& state);
std::optional<SavedData> save_data(const std::optional<Sequences>& data);
std::optional<Sequences> restore_data(const std::optional<SavedData>& saved);

/// The subclass of `Fit` for one kind of model, with `model`, `summary` and pickling.
template <class Model>
nb::class_<Fit<Model>, FitReport> bind_fit_of(nb::module_& module, const char* name,
                                              const char* doc) {
  using State = std::tuple<Model, nb::dict, std::optional<SavedData>>;
  return nb::class_<Fit<Model>, FitReport>(module, name, doc)
      .def_ro("model", &Fit<Model>::model, nb::rv_policy::copy, "The fitted model.")
      .def("summary", &Fit<Model>::summary, "The fit and its parameters as text for people.")
      .def("__getstate__",
           [](const Fit<Model>& self) {
             return State(self.model, save_report(self), save_data(self.data));
           })
      .def("__setstate__", [](Fit<Model>* self, const State& state) {
        new (self) Fit<Model>{restore_report(std::get<1>(state)), std::get<0>(state),
                              restore_data(std::get<2>(state))};
      });
}

/// Holds no reference: the library copies it without the GIL, and the caller outlives the fit.
ProgressCallback to_progress(const std::optional<Callback>& callback);

/// Fits without the GIL, and then raises the fit's warnings.
template <class Work>
auto run_fit(const Work& work) {
  auto fit = without_gil(work);
  warn("FitWarning", fit.warnings);
  return fit;
}

/// Without a model to compare with, a table that is wider than long has likely been laid on its
/// side, and a column named like "year" or "id" has likely been left in by mistake.
void refuse_doubtful(const Data& data);

}  // namespace markovkit::python
