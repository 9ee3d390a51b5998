#include "report.hpp"

#include <nanobind/stl/filesystem.h>

#include <array>

#include "arrays.hpp"
#include "markovkit/any_model.hpp"
#include "markovkit/arima.hpp"
#include "markovkit/classifier.hpp"
#include "markovkit/dna.hpp"
#include "markovkit/lds.hpp"
#include "markovkit/markov_chain.hpp"
#include "markovkit/mixture.hpp"
#include "markovkit/profile.hpp"
#include "markovkit/report.hpp"
#include "markovkit/switching.hpp"
#include "markovkit/tagger.hpp"
#include "verb.hpp"

namespace markovkit::python {
namespace {

using Optional = const std::optional<Any>&;

constexpr const char* report_doc =
    "Pictures of the model and the data, written to `path` as one HTML file, or as SVG if it\n"
    "ends in \".svg\". `views` and `plot_columns` choose among them. `trellis` is the date or row\n"
    "at which that view begins, and `steps` how far to forecast. `times` has a time for each row,\n"
    "by default a pandas object's index. A fit's report has its training curve too.";

nb::object helper(const char* name) {
  return imported("markovkit._report", name);
}

/// Holds no reference, as the library copies it without the GIL.
Times to_times(nb::handle times) {
  return {nb::cast<std::string>(times.attr("name")),
          [times](std::size_t row) {
            const nb::gil_scoped_acquire acquired;
            return nb::cast<std::string>(times.attr("label")(row));
          },
          [times](std::span<const std::size_t> rows) {
            const nb::gil_scoped_acquire acquired;
            return nb::cast<std::vector<double>>(
                times.attr("days")(std::vector(rows.begin(), rows.end())));
          }};
}

/// The subject of a model or fit of this kind, if it is one.
template <class Model>
std::optional<ReportSubject> subject_of(nb::handle self) {
  if (nb::isinstance<Model>(self)) return ReportSubject(nb::cast<const Model&>(self));
  if (nb::isinstance<Fit<Model>>(self)) return ReportSubject(nb::cast<const Fit<Model>&>(self));
  return {};
}

template <class... Models>
struct Kinds {
  static ReportSubject subject(nb::handle self) {
    for (const auto attempt : {&subject_of<Models>...}) {
      if (auto found = attempt(self)) return *std::move(found);
    }
    throw nb::type_error("a report is of a model or a fit");
  }
  static std::array<nb::handle, 2 * sizeof...(Models)> classes() {
    return {nb::type<Models>()..., nb::type<Fit<Models>>()...};
  }
};
using Drawn = Kinds<HMM, Mixture, MarkovChain, ARIMA, LinearDynamicalSystem,
                    SwitchingAutoregression, Profile, Classifier, Tagger, DNAModel>;

Report make_report(nb::handle self, const std::optional<DataLike>& data,
                   const std::optional<std::filesystem::path>& path,
                   const std::optional<ReportChoices>& views,
                   const std::optional<ReportChoices>& plot_columns, Optional trellis,
                   const Whole& trellis_steps, const std::optional<Whole>& steps, Optional times,
                   const std::optional<InputLike>& covariates,
                   const std::optional<InputLike>& regressors,
                   const std::optional<ArrayLike>& lengths, const std::optional<Whole>& threads) {
  const ReportSubject subject = Drawn::subject(self);
  ReportOptions options = {.views = to_choices(views),
                           .plot_columns = to_choices(plot_columns),
                           .trellis_steps = to_count(trellis_steps, "trellis_steps"),
                           .steps = to_optional_count(steps, "steps"),
                           .control = to_control(threads)};
  std::optional<Call> call;
  nb::object index;
  if (data) {
    const bool dna = subject.model.get_if<DNAModel>() != nullptr;
    call.emplace(dna ? helper("bases")(*data) : nb::object(*data), lengths, threads, std::nullopt,
                 known_to(subject.model), GivenInputs(covariates, regressors));
    const std::size_t rows = call->data.sequences().rows();
    const nb::object mirrored = call->data.mirror(imported("numpy", "empty")(rows, "u1"));
    index = helper("times_of")(times, *data, mirrored, rows);
    if (!index.is_none()) options.times = to_times(index);
    if (trellis) options.trellis = to_count(helper("find_row")(index, *trellis), "trellis");
  }
  return without_gil([&] {
    Report made = report(subject, call ? &call->data.sequences() : nullptr, options);
    if (path) made.save(*path);
    return made;
  });
}

std::string model_html(nb::handle self) {
  return report(Drawn::subject(self)).html_fragment();
}

template <class Class>
auto numbers(std::vector<double> Class::*member) {
  return [member](nb::pointer_and_handle<Class> self) {
    return frozen(std::span<const double>(self.p->*member), self.h);
  };
}

void bind_panels(nb::module_& module) {
  nb::class_<Mark>(module, "Mark", "Things of one colour, in the units of their panel's axes.")
      .def_prop_ro(
          "kind",
          [](const Mark& self) {
            return std::array{"line", "area", "dots", "text"}.at(
                static_cast<std::size_t>(self.kind));
          },
          R"("line", "area", "dots" or "text". NaN parts one line or polygon from the next.)")
      .def_ro("colour", &Mark::colour, "\"#rrggbb\".")
      .def_ro("label", &Mark::label, "Its entry in the legend; empty for none.")
      .def_ro("size", &Mark::size, "In pixels: the width of a line or dot, or the height of text.")
      .def_ro("opacity", &Mark::opacity, "From 0 to 1.")
      .def_ro("dashed", &Mark::dashed, "Whether a line is.")
      .def_prop_ro(
          "shape", [](const Mark& self) { return std::string(1, self.shape); },
          "Of dots: o, s, ^, v or D, as in matplotlib.")
      .def_prop_ro("x", numbers(&Mark::x), "Each point's place across.")
      .def_prop_ro("y", numbers(&Mark::y), "Each point's height.")
      .def_ro("texts", &Mark::texts, "Of text: what is centred on each point.");
  nb::class_<Axis>(module, "Axis", "One side of a panel.")
      .def_prop_ro(
          "kind",
          [](const Axis& self) {
            return std::array{"numbers", "dates", "names", "hidden"}.at(
                static_cast<std::size_t>(self.kind));
          },
          R"("numbers", "dates" as days since 1970, "names" or "hidden".)")
      .def_ro("label", &Axis::label, "What the axis measures.")
      .def_ro("low", &Axis::low, "Where it begins.")
      .def_ro("high", &Axis::high, "Where it ends.")
      .def_prop_ro("ticks", numbers(&Axis::ticks), "Where its ticks stand.")
      .def_ro("tick_labels", &Axis::tick_labels, "The text of each tick.");
  nb::class_<Panel>(module, "Panel", "One picture, as plain numbers.")
      .def_ro("view", &Panel::view, "Its name in `views=`.")
      .def_ro("title", &Panel::title, "What stands above it.")
      .def_ro("caption", &Panel::caption, "What stands below it.")
      .def_ro("wide", &Panel::wide, "Whether it takes the width of the page, or half.")
      .def_ro("height", &Panel::height, "Of the space within the axes, in pixels.")
      .def_ro("x", &Panel::x, "The axis across.")
      .def_ro("y", &Panel::y, "The upright axis.")
      .def_ro("marks", &Panel::marks, "Later ones lie on top.");
}

}  // namespace

std::vector<std::string> to_choices(const std::optional<ReportChoices>& given) {
  return given ? nb::cast<std::vector<std::string>>(helper("words")(*given))
               : std::vector<std::string>();
}

std::string notebook_html(const Description& tables) {
  return Report{.title = tables.sections.at(0).title, .parameters = tables}.html_fragment();
}

nb::object to_summary(const Description& tables) {
  return imported("markovkit._results", "Summary")(tables.text(), notebook_html(tables));
}

void bind_pictures(nb::module_& module) {
  bind_panels(module);
  nb::class_<Report>(module, "Report", "Pictures of a model and its data. A notebook shows it.")
      .def_ro("title", &Report::title, "What the model is.")
      .def_ro("subtitle", &Report::subtitle, "What the data are.")
      .def_ro("panels", &Report::panels, "The pictures as plain numbers, for any plotting library.")
      .def_ro("notes", &Report::notes, "Why a panel that such a model usually has is not there.")
      .def("html", &Report::html, "One document that loads nothing and runs no script.")
      .def("svg", &Report::svg, "The panels alone, as one picture.")
      .def("save", &Report::save, "path"_a,
           "Writes HTML atomically, or SVG if the name ends in \".svg\".")
      .def("_repr_html_", &Report::html_fragment)
      .def("__repr__", [](const Report& self) { return "<Report: " + self.title + ">"; });
  for (const nb::handle own : Drawn::classes()) {
    nb::cpp_function_def(&model_html, nb::scope(own), nb::name("_repr_html_"), nb::is_method());
    // A classifier takes examples, and has a method of its own.
    if (nb::hasattr(own, "report")) continue;
    nb::cpp_function_def(
        &make_report, nb::scope(own), nb::name("report"), nb::is_method(), "data"_a = nb::none(),
        "path"_a = nb::none(), nb::kw_only(), "views"_a = nb::none(), "plot_columns"_a = nb::none(),
        "trellis"_a = nb::none(), "trellis_steps"_a = ReportOptions().trellis_steps,
        "steps"_a = nb::none(), "times"_a = nb::none(), "covariates"_a = nb::none(),
        "regressors"_a = nb::none(), "lengths"_a = nb::none(), "threads"_a = nb::none(),
        report_doc);
  }
}

}  // namespace markovkit::python
