// Recordings, and the features of speech and of pens.

#include <nanobind/stl/filesystem.h>

#include <new>

#include "arguments.hpp"
#include "arrays.hpp"
#include "classifier.hpp"
#include "data.hpp"
#include "markovkit/audio.hpp"
#include "markovkit/pen.hpp"
#include "values.hpp"

namespace markovkit::python {
namespace {

/// Defines `==`, `repr` and pickling from the constructor's keywords.
template <class Settings>
void def_settings_value(nb::class_<Settings>& settings, const Attributes& names) {
  settings.def("__repr__", [names](nb::handle self) { return show(self, names); })
      .def("__reduce__", [names](nb::handle self) { return reduce(self, names); })
      .def(
          "__eq__", [](const Settings& a, const Settings& b) { return a == b; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object) -> bool"));
}

void bind_audio(nb::module_& module) {
  nb::class_<Audio>(module, "Audio", "One channel of sound, on any scale.")
      .def(
          "__init__",
          [](Audio* self, const ArrayLike& samples, const Whole& sample_rate,
             const std::string& name) {
            new (self) Audio(mono_audio(to_array(samples, "samples"),
                                        to_count(sample_rate, "sample_rate"), name));
          },
          "samples"_a, "sample_rate"_a, "name"_a = Audio().name,
          "`samples` may have a column per channel, which are averaged.")
      .def_prop_ro(
          "samples",
          [](const Audio& self) {
            return frozen(std::vector<double>(self.samples.begin(), self.samples.end()));
          },
          "A copy of the one channel.")
      .def_ro("sample_rate", &Audio::sample_rate, "Samples a second.")
      .def_ro("name", &Audio::name, "What messages and results call it.")
      .def(
          "resample",
          [](const Audio& self, const Whole& sample_rate) {
            const std::size_t rate = to_count(sample_rate, "sample_rate");
            const Control control = to_control({});
            return without_gil([&] { return resample(self, rate, control); });
          },
          "sample_rate"_a, "The same sound at another rate.")
      .def("__repr__",
           [](nb::handle self) {
             return show(self, {"samples", "sample_rate"});
           })
      .def("__reduce__", [](nb::handle self) {
        return reduce(self, {"samples", "sample_rate", "name"});
      });
  module.def(
      "read_audio",
      [](const std::filesystem::path& path) {
        const Control control = to_control({});
        return without_gil([&] { return read_audio(path, control); });
      },
      "path"_a,
      "Reads WAV, FLAC or any other format of libsndfile. Raises InputError if the file is empty,\n"
      "truncated or damaged.");
  module.def(
      "names_audio", [](const std::string& name) { return has_audio_extension(name); }, "name"_a);
  module.def("audio_available", &audio_available, "Whether this build reads audio files.");
}

void bind_speech_features(nb::module_& module) {
  using Self = SpeechFeatures;
  const Self usual;
  nb::class_<Self> speech(
      module, "SpeechFeatures",
      "Mel-frequency cepstral coefficients, which do not depend on the volume.");
  speech
      .def(
          "__init__",
          [](Self* self, const std::optional<Whole>& sample_rate, double window, double step,
             const Whole& filters, const Whole& coefficients, const Whole& deltas, bool trim) {
            const Self given = {to_optional_count(sample_rate, "sample_rate"),
                                window,
                                step,
                                to_count(filters, "filters"),
                                to_count(coefficients, "coefficients"),
                                to_count(deltas, "deltas"),
                                trim};
            given.check();
            new (self) Self(given);
          },
          nb::kw_only(), "sample_rate"_a = nb::none(), "window"_a = usual.window,
          "step"_a = usual.step, "filters"_a = usual.filters, "coefficients"_a = usual.coefficients,
          "deltas"_a = usual.deltas, "trim"_a = usual.trim)
      .def_ro("sample_rate", &Self::sample_rate,
              "Recordings are converted to it; by default the lowest trained on, up to 16,000.")
      .def_ro("window", &Self::window, "The length of a frame in seconds.")
      .def_ro("step", &Self::step, "The seconds from one frame to the next.")
      .def_ro("filters", &Self::filters, "The number of mel bands.")
      .def_ro("coefficients", &Self::coefficients, "The cepstral coefficients of a frame.")
      .def_ro("deltas", &Self::deltas, "1 appends the slopes, and 2 the slopes of those as well.")
      .def_ro("trim", &Self::trim, "Whether pauses are left out.")
      .def(
          "__call__",
          [](const Self& self, const Audio& audio) -> Floats {
            const Control control = to_control({});
            return to_numpy(without_gil([&] { return speech_features(audio, self, control); }));
          },
          "audio"_a, "A row per frame.");
  def_settings_value(
      speech, {"sample_rate", "window", "step", "filters", "coefficients", "deltas", "trim"});
}

Floats pen_rows(const PenFeatures& settings, const DataLike& trajectories) {
  const Data data(trajectories, {}, {});
  const Sequences rows = without_gil([&] { return pen_features(data.sequences(), settings); });
  Shape shape = {rows.size(), settings.points, rows.columns()};
  if (data.bare()) shape.erase(shape.begin());
  return to_numpy(Array<double>::from(
      shape, {std::get<const double*>(rows.values(0)), rows.rows() * rows.columns()}));
}

void bind_pen_features(nb::module_& module) {
  nb::class_<PenFeatures> pen(module, "PenFeatures",
                              "A pen's path, whatever its position, size and speed.");
  pen.def(
         "__init__",
         [](PenFeatures* self, const Whole& points) {
           const PenFeatures given = {to_count(points, "points")};
           given.check();
           new (self) PenFeatures(given);
         },
         nb::kw_only(), "points"_a = PenFeatures().points)
      .def_ro("points", &PenFeatures::points, "The number of rows, evenly spaced along the path.")
      .def(
          "__call__", &pen_rows, "trajectories"_a,
          "The rows of one trajectory of x, y and perhaps stroke, or a stack of those of several.");
  def_settings_value(pen, {"points"});
}

}  // namespace

void bind_features(nb::module_& module) {
  bind_audio(module);
  bind_speech_features(module);
  bind_pen_features(module);
}

}  // namespace markovkit::python
