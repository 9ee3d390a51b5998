#pragma once

#include "forecast.hpp"
#include "markovkit/streaming.hpp"
#include "markovkit/transform.hpp"
#include "verb.hpp"

namespace markovkit::python {

/// Binds the stream of a model of numbers. `Present(answer, model, data)` makes the result of an
/// update, with null for the data if they were a single row. These calls keep the GIL, so that two
/// threads cannot change one stream at once.
template <class Stream, auto Present>
void bind_series_filter(nb::module_& module, const char* name, const char* doc) {
  using Model = std::remove_cvref_t<decltype(std::declval<Stream>().model())>;
  using Given = const std::optional<InputLike>&;
  const auto update = [](Stream& self, const DataLike& rows, Given covariates, Given regressors) {
    const Model& model = self.model();
    if (takes_differences(model.names().transform)) {
      throw InputError(
          "the model takes differences, which a stream does not; feed it the differences, and give "
          "it model.with_transform(None)");
    }
    const nb::object block = imported("markovkit._answers", "as_block")(
        rows, model.columns(), model.names().columns, nb::list());
    const bool single = !block.is_none();
    const auto boxed = [&](Given given) -> std::optional<InputLike> {
      return given && single ? InputLike(imported("markovkit._answers", "one_row")(*given)) : given;
    };
    const std::array inputs = {boxed(covariates), boxed(regressors)};
    const Data data(single ? block : nb::object(rows), {}, known_to(model), {inputs[0], inputs[1]});
    return Present(self.update(data.sequences(), to_control({})), model, single ? nullptr : &data);
  };
  const auto forecast = [](const Stream& self, const Whole& steps, const Whole& paths,
                           const std::optional<Whole>& seed, Given covariates, Given regressors) {
    return to_python(self.forecast({to_count(steps, "steps"), to_count(paths, "paths"),
                                    to_optional_count(seed, "seed"),
                                    to_inputs({covariates, regressors}, self.model().names())}));
  };
  const auto from_json = [](std::string_view text) { return stream_from_json<Stream>(text); };
  nb::class_<Stream>(module, name, doc)
      .def(nb::init<Model>(), "model"_a)
      .def("update", update, "data"_a.none(), nb::kw_only(), "covariates"_a = nb::none(),
           "regressors"_a = nb::none(),
           "Takes the next row or rows, and returns what the model's `filter` gives them.")
      .def("forecast", forecast, "steps"_a = ForecastOptions{}.steps, nb::kw_only(), "paths"_a = 0,
           "seed"_a = nb::none(), "future_covariates"_a = nb::none(),
           "future_regressors"_a = nb::none(), "The rows that follow those taken so far.")
      .def("restart", &Stream::restart, "Begins another sequence.")
      .def_prop_ro("model", &Stream::model, nb::rv_policy::copy, "The model that it filters with.")
      .def_prop_ro(
          "steps", [](const Stream& self) { return self.steps(); },
          "The rows of this sequence so far.")
      .def_prop_ro("log_likelihood", &Stream::log_likelihood, "Of those rows.")
      .def("save", &Stream::save, "path"_a, "Writes the model and the filter's memory atomically.")
      .def_static("load", &load_stream<Stream>, "path"_a, "Resumes a filter that was saved.")
      .def("to_json", &Stream::to_json, "The text that `save` writes.")
      .def_static("from_json", from_json, "text"_a, "Resumes a filter from that text.")
      .def("__getstate__", &Stream::to_json)
      .def("__setstate__", [](Stream* self, std::string_view text) {
        new (self) Stream(stream_from_json<Stream>(text));
      });
}

}  // namespace markovkit::python
