#include "forecast.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>

#include <new>
#include <numeric>

#include "markovkit/emission/independent.hpp"
#include "markovkit/first_past.hpp"
#include "report.hpp"

namespace markovkit::python {
namespace {

using Threads = const std::optional<Whole>&;

template <class T>
nb::object array_or_none(Array<T>& array) {
  return array.empty() ? nb::none() : to_numpy(std::move(array));
}

ForecastResult arranged(Forecast forecast, const char* layout) {
  nb::dict parts;
  parts["steps"] = forecast.steps;
  parts["states"] = array_or_none(forecast.states);
  parts["mean"] = array_or_none(forecast.mean);
  parts["variance"] = array_or_none(forecast.variance);
  parts["covariances"] = array_or_none(forecast.covariances);
  parts["probabilities"] = array_or_none(forecast.probabilities);
  parts["symbols"] = forecast.symbols;
  parts["paths"] = array_or_none(forecast.paths);
  parts["path_states"] = array_or_none(forecast.path_states);
  parts["log_weights"] = array_or_none(forecast.log_weights);
  parts["emissions"] = forecast.emissions;
  return imported("markovkit._forecast", "Forecast")(parts, layout);
}

/// The distribution again, from what `arranged` made of it.
Forecast law_of(const nb::dict& parts) {
  const auto array = [&](const char* name) { return to_array(parts[name], name); };
  const auto steps = nb::cast<std::size_t>(parts["steps"]);
  if (!parts["log_weights"].is_none()) {
    return Forecast::mixture(
        steps, array("log_weights"),
        nb::cast<std::vector<std::shared_ptr<const Emission>>>(parts["emissions"]));
  }
  if (parts["mean"].is_none())
    return Forecast::of_symbols(steps, array("probabilities"),
                                to_symbols(nb::handle(parts["symbols"])));
  return Forecast::normal(steps, array("mean"),
                          array(parts["covariances"].is_none() ? "variance" : "covariances"));
}

Floats quantile(const nb::dict& parts, double probability, Threads threads) {
  const Forecast law = law_of(parts);
  const Control control = to_control(threads);
  return to_numpy(without_gil([&] { return law.quantile(probability, control); }));
}

std::pair<Floats, Floats> interval(const nb::dict& parts, double level, Threads threads) {
  const Forecast law = law_of(parts);
  const Control control = to_control(threads);
  Interval ends = without_gil([&] { return law.interval(level, control); });
  return {to_numpy(std::move(ends.lower)), to_numpy(std::move(ends.upper))};
}

Floats log_densities(const nb::dict& parts, const DataLike& outcomes) {
  const Forecast law = law_of(parts);
  const Emission* emission = law.emissions.empty() ? nullptr : law.emissions[0].get();
  Names names;
  for (std::size_t k = 0; emission != nullptr && k < emission->parts().size(); ++k)
    names.columns.push_back(emission->parts()[k].column);
  const Data data(outcomes, nb::handle(),
                  {.names = &names, .symbols = law.symbols, .emission = emission});
  return to_numpy(without_gil([&] { return law.log_densities(data.sequences()); }));
}

nb::tuple score_of(const BacktestScore& score) {
  return nb::make_tuple(score.count, score.log_score, score.rmse, score.coverage);
}

/// Stands in for a model in a backtest whose models a Python function makes.
struct Fitting {
  /// Takes a sequence and the range of its rows, and returns a forecaster.
  nb::callable fit;
  /// How the function's models read a frame.
  Names read = {};
  std::shared_ptr<const Emission> emission = {};

  const Names& names() const { return read; }
};

Known known_to(const Fitting& fitting) {
  return {.names = &fitting.read, .emission = fitting.emission.get()};
}

void construct_fitting(Fitting* self, const nb::callable& fit, const nb::dict& names,
                       const std::shared_ptr<const Emission>& emission) {
  const auto listed = [&](const char* key) {
    return names.contains(key) ? nb::cast<std::vector<std::string>>(names[key])
                               : std::vector<std::string>();
  };
  new (self) Fitting{fit,
                     {.columns = listed("columns"),
                      .covariates = listed("covariates"),
                      .regressors = listed("regressors")},
                     emission};
}

Backtest backtest_fitting(const Fitting& fitting, const Sequences& data,
                          const BacktestOptions& options) {
  const Fitter fit = [&](const Past& past) {
    const nb::gil_scoped_acquire held;
    return nb::cast<std::unique_ptr<Forecaster>>(
        fitting.fit(past.sequence, data.offset(past.sequence), past.begin, past.end));
  };
  return backtest(fit, data, options);
}

/// The arguments of the first call of a Fitting's `fit`.
nb::tuple first_place(const std::vector<std::size_t>& lengths, const std::optional<Whole>& start,
                      const Whole& window) {
  const std::vector<double> blanks(std::reduce(lengths.begin(), lengths.end()));
  const Sequences data(blanks, lengths);
  const Past past = first_past(
      data, {.start = to_optional_count(start, "start"), .window = to_count(window, "window")});
  return nb::make_tuple(past.sequence, data.offset(past.sequence), past.begin, past.end);
}

}  // namespace

template <>
inline constexpr bool takes_inputs<Fitting> = true;

ForecastResult to_python(Forecast forecast, const Data& data) {
  return arranged(std::move(forecast), data.layout_name());
}

ForecastResult to_python(Forecast forecast) {
  return arranged(std::move(forecast), "rows");
}

BacktestResult to_python(Backtest result, const Data& data) {
  warn("FitWarning", result.warnings);
  const std::size_t count = result.rows.size();
  auto places = Array<double>::uninitialized({5, count});
  for (std::size_t at = 0; at < count; ++at) {
    const Backtest::Row& row = result.rows[at];
    std::size_t line = 0;
    for (const std::size_t value : {row.sequence, row.origin, row.step, row.row})
      places(line++, at) = static_cast<double>(value);
    places(line, at) = row.log_score;
  }
  nb::dict values;
  if (!result.mean.empty()) {
    values["observed"] = array_or_none(result.observed);
    values["mean"] = array_or_none(result.mean);
    values["lower"] = array_or_none(result.lower);
    values["upper"] = array_or_none(result.upper);
  }
  nb::list by_step;
  for (const BacktestScore& score : result.by_step) by_step.append(score_of(score));
  const Any indexed =
      data.mirror(to_numpy(Array<std::int32_t>::filled({data.sequences().rows()}, 0)));
  return imported("markovkit._forecast", "assemble_backtest")(
      score_of(result), by_step, to_numpy(std::move(places)), values, indexed,
      "columns"_a = result.columns, "level"_a = result.level, "fits"_a = result.fits,
      "warnings"_a = result.warnings, "_summary"_a = to_summary(description_of(result)));
}

void bind_forecast(nb::module_& module) {
  module.def("forecast_quantile", &quantile, "parts"_a, "probability"_a, "threads"_a.none());
  module.def("forecast_interval", &interval, "parts"_a, "level"_a, "threads"_a.none());
  module.def(
      "forecast_column",
      [](const nb::dict& parts, std::string_view column, const char* layout) {
        return arranged(forecast_of_column(law_of(parts), column), layout);
      },
      "parts"_a, "column"_a, "layout"_a);
  module.def("forecast_log_densities", &log_densities, "parts"_a, "outcomes"_a);
  module.def("first_place", &first_place, "lengths"_a, "start"_a.none(), "window"_a);
  const nb::class_<Forecaster> opaque(module, "Forecaster", "What a backtest knows of a model.");
  nb::class_<Fitting> fitting(module, "Fitting", "The fits of a backtest.");
  fitting.def("__init__", &construct_fitting, "fit"_a, "names"_a, "emission"_a.none());
  def_backtest<&backtest_fitting>(fitting);
}

}  // namespace markovkit::python
