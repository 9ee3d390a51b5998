// ARIMA models, their fits, and the correlations of a series. Plain results are in _arima.py.

#include "arima.hpp"

#include "common_verbs.hpp"
#include "forecast.hpp"
#include "impute.hpp"
#include "markovkit/arima_results.hpp"
#include "markovkit/correlation.hpp"
#include "models.hpp"
#include "names.hpp"
#include "transform.hpp"
#include "values.hpp"

namespace markovkit::python {

template <>
inline constexpr bool takes_inputs<ARIMA> = true;

namespace {

MARKOVKIT_ANNOTATED(PredictionsResult, "markovkit._arima.Predictions");
MARKOVKIT_ANNOTATED(TestResult, "markovkit._arima.SeriesTest");
MARKOVKIT_ANNOTATED(Candidates, "list[markovkit._arima.ARIMACandidate]");
MARKOVKIT_ANNOTATED(DrawResult, "Draw");

using Given = const std::optional<ArrayLike>&;
using Count = const std::optional<Whole>&;
using Order = std::tuple<std::size_t, std::size_t, std::size_t>;
using Seasonal = std::tuple<std::size_t, std::size_t, std::size_t, std::size_t>;
using Row = std::tuple<Order, Seasonal, bool, double, double>;

Order to_tuple(const ARIMAOrder& order) {
  return {order.ar, order.differences, order.ma};
}
Seasonal to_tuple(const SeasonalOrder& order) {
  return {order.ar, order.differences, order.ma, order.period};
}

std::vector<double> to_list(Given values, const std::string& name) {
  if (!values) return {};
  const Array<double> array = to_array(*values, name);
  if (array.rank() > 1)
    throw InputError(name + " is a list of numbers, not " + to_string(array.shape()));
  return {array.begin(), array.end()};
}

std::vector<std::size_t> to_orders(Given values, const std::string& name, std::size_t count,
                                   const char* like) {
  std::vector<std::size_t> orders;
  for (const double value : to_list(values, name))
    orders.push_back(to_index(value, UINT32_MAX, name));
  if (orders.size() != count)
    throw InputError(name + " holds " + std::to_string(count) + " whole numbers, " + like);
  return orders;
}

void construct(ARIMA* self, Given ar, Given ma, double mean, double variance,
               const Whole& differences, Given seasonal_ar, Given seasonal_ma,
               const Whole& seasonal_differences, const Whole& period, Given coefficients,
               std::optional<bool> has_mean) {
  new (self) ARIMA({to_list(ar, "ar"), to_list(ma, "ma"), mean, variance,
                    to_count(differences, "differences"), to_list(seasonal_ar, "seasonal_ar"),
                    to_list(seasonal_ma, "seasonal_ma"),
                    to_count(seasonal_differences, "seasonal_differences"),
                    to_count(period, "period"), to_list(coefficients, "coefficients"), has_mean});
}

nb::str represent(nb::handle self) {
  const ARIMAParameters& own = nb::cast<const ARIMA&>(self).parameters();
  Attributes names = {"ar", "ma", "mean", "variance"};
  if (own.differences > 0) names.push_back("differences");
  if (own.period > 0)
    names.insert(names.end(), {"seasonal_ar", "seasonal_ma", "seasonal_differences", "period"});
  if (!own.coefficients.empty()) names.push_back("coefficients");
  return show(self, names);
}

void def_properties(nb::class_<ARIMA>& model) {
  const auto list = [&](const char* name, std::vector<double> ARIMAParameters::*member,
                        const char* doc) {
    model.def_prop_ro(
        name,
        [member](const ARIMA& self) { return frozen(Array<double>(self.parameters().*member)); },
        doc);
  };
  const auto count = [&](const char* name, std::size_t ARIMAParameters::*member, const char* doc) {
    model.def_prop_ro(
        name, [member](const ARIMA& self) { return self.parameters().*member; }, doc);
  };
  list("ar", &ARIMAParameters::ar, "The weights of earlier values.");
  list("ma", &ARIMAParameters::ma, "The weights of earlier noise, which carry a plus sign.");
  list("seasonal_ar", &ARIMAParameters::seasonal_ar, "The same as `ar`, a period apart.");
  list("seasonal_ma", &ARIMAParameters::seasonal_ma, "The same as `ma`, a period apart.");
  list("coefficients", &ARIMAParameters::coefficients, "One for each regressor.");
  count("differences", &ARIMAParameters::differences, "d: how often the series is differenced.");
  count("seasonal_differences", &ARIMAParameters::seasonal_differences,
        "D: the same, a period apart.");
  count("period", &ARIMAParameters::period, "The rows in a season; 0 without one.");
  def_names<column_list, regressor_list>(model);
  model.def_prop_ro("mean", &ARIMA::mean, "Of the differenced series; 0 if the model has none.")
      .def_prop_ro("has_mean", &ARIMA::has_mean, "Whether the mean is a parameter.")
      .def_prop_ro("variance", &ARIMA::variance, "Of the noise.")
      .def_prop_ro(
          "order", [](const ARIMA& self) { return to_tuple(self.order()); }, "(p, d, q).")
      .def_prop_ro(
          "seasonal", [](const ARIMA& self) { return to_tuple(self.seasonal()); },
          "(P, D, Q, period).")
      .def_prop_ro("invertible", &ARIMA::invertible,
                   "Whether the noise can be recovered from the past values.")
      .def_prop_ro("parameter_count", &ARIMA::parameter_count, "The number of free parameters.")
      .def_prop_ro("parameter_names", &ARIMA::parameter_names,
                   "Every parameter by the name of its array and its index there.")
      .def_prop_ro(
          "parameter_values",
          [](const ARIMA& self) { return frozen(Array<double>(self.parameter_values())); },
          "In the order of `parameter_names`.");
}

PredictionsResult predict(const ARIMA& model, const Call& call) {
  Forecast found = without_gil([&] { return model.predict(call.data.sequences(), call.control); });
  return imported("markovkit._arima", "Predictions")(
      call.data.mirror(to_numpy(std::move(found.mean)), {"mean"}),
      call.data.mirror(to_numpy(std::move(found.variance)), {"variance"}));
}

DrawResult sample(const ARIMA& model, Count length, Count seed,
                  const std::optional<InputLike>& regressors, Count threads) {
  const Inputs inputs = to_inputs({std::optional<InputLike>(), regressors}, model.names());
  const std::size_t rows = to_optional_count(length, "length").value_or(rows_of(inputs));
  const std::optional<std::uint64_t> given_seed = to_optional_count(seed, "seed");
  const Control control = to_control(threads);
  Draw draw = without_gil([&] { return model.sample(inputs, rows, given_seed, control); });
  return imported("markovkit._core", "Draw")(to_numpy(std::move(draw.observations)),
                                             to_numpy(Array<std::int32_t>::filled({0}, 0)));
}

Fit<ARIMA> train(const ARIMA& model, const Call& call, const Whole& max_iterations,
                 double tolerance, const std::optional<Callback>& progress, Given weights) {
  const ARIMATrainOptions options = {to_count(max_iterations, "max_iterations"), tolerance,
                                     to_progress(progress), call.control};
  const Sequences data = Annotations({}, weights).weighted(call.data.sequences());
  return run_fit([&] { return model.fit(data, options); });
}

Fit<ARIMA> fit(const DataLike& data, Given order, Given seasonal,
               const std::optional<InputLike>& regressors, std::optional<bool> mean,
               const Whole& period, Count differences, Count seasonal_differences, Count max_order,
               const std::string& method, const Whole& restarts, const Whole& seed,
               const Whole& max_iterations, double tolerance,
               const std::optional<Callback>& progress, Given weights, TransformName transform,
               Given lengths, Count threads) {
  const Call call(data, lengths, threads, {}, transforming(transform),
                  {std::optional<InputLike>(), regressors});
  ARIMAOptions options = {
      .period = to_count(period, "period"),
      .differences = to_optional_count(differences, "differences"),
      .seasonal_differences = to_optional_count(seasonal_differences, "seasonal_differences"),
      .max_order = to_optional_count(max_order, "max_order"),
      .mean = mean,
      .method = parse_arima_method(method),
      .restarts = to_count(restarts, "restarts"),
      .seed = to_count(seed, "seed"),
      .max_iterations = to_count(max_iterations, "max_iterations"),
      .tolerance = tolerance,
      .progress = to_progress(progress),
      .control = call.control};
  if (order) {
    const auto counts = to_orders(order, "order", 3, "(p, d, q), such as (1, 0, 1)");
    options.order = {counts[0], counts[1], counts[2]};
  }
  if (seasonal) {
    const auto counts =
        to_orders(seasonal, "seasonal", 4,
                  "(P, D, Q, period), such as (0, 1, 1, 12); period=12 alone has them chosen");
    options.seasonal = {counts[0], counts[1], counts[2], counts[3]};
  }
  const Sequences weighted = Annotations({}, weights).weighted(call.data.sequences());
  return run_fit([&] { return fit_arima(weighted, options); });
}

std::vector<Row> candidate_rows(const Fit<ARIMA>& fit) {
  std::vector<Row> rows;
  rows.reserve(fit.candidates.size());
  for (const ARIMACandidate& own : fit.candidates)
    rows.emplace_back(to_tuple(own.order), to_tuple(own.seasonal), own.has_mean, own.log_likelihood,
                      own.aicc);
  return rows;
}

void bind_arima_fit(nb::module_& module) {
  using Own = Fit<ARIMA>;
  using State =
      std::tuple<ARIMA, nb::dict, std::optional<SavedData>, double, double, std::vector<Row>>;
  nb::class_<Own, FitReport>(module, "ARIMAFit", "A fitted ARIMA model, and how the fit went.")
      .def_ro("model", &Own::model, nb::rv_policy::copy, "The fitted model.")
      .def_ro("aicc", &Own::aicc, "AIC corrected for few observations.")
      .def_ro("observations", &Own::observations,
              "The values observed, less those that differencing starts from.")
      .def_prop_ro(
          "candidates",
          [](const Own& self) -> Candidates {
            nb::list rows;
            for (const Row& row : candidate_rows(self))
              rows.append(imported("markovkit._arima", "ARIMACandidate")(*nb::cast(row)));
            return nb::object(rows);
          },
          "If an order was chosen by AICc, the models that were compared, best first.")
      .def("summary", &Own::summary, "The fit and its parameters as text for people.")
      .def("__getstate__",
           [](const Own& self) {
             return State(self.model, save_report(self), save_data(self.data), self.observations,
                          self.aicc, candidate_rows(self));
           })
      .def("__setstate__", [](Own* self, const State& state) {
        const auto& [model, report, data, observations, aicc, rows] = state;
        new (self) Own{restore_report(report), model, restore_data(data), observations, aicc};
        for (const auto& [order, seasonal, has_mean, value, criterion] : rows) {
          self->candidates.push_back({{std::get<0>(order), std::get<1>(order), std::get<2>(order)},
                                      {std::get<0>(seasonal), std::get<1>(seasonal),
                                       std::get<2>(seasonal), std::get<3>(seasonal)},
                                      has_mean,
                                      value,
                                      criterion});
        }
      });
}

/// Defines `name(data, lags=None, *, <options>, lengths=, threads=)`.
template <class Result, class... Options, class... Extra>
void def_statistic(nb::module_& module, const char* name,
                   Result (*work)(const Sequences&, std::optional<std::size_t>, const Control&,
                                  Options...),
                   const char* doc, const Extra&... extra) {
  const auto call = [work](const DataLike& data, Count lags, Options... options, Given lengths,
                           Count threads) {
    const Call given(data, lengths, threads, {}, {});
    return work(given.data.sequences(), to_optional_count(lags, "lags"), given.control, options...);
  };
  module.def(name, call, "data"_a, "lags"_a = nb::none(), nb::kw_only(), extra...,
             "lengths"_a = nb::none(), "threads"_a = nb::none(), doc);
}

template <auto Work>
Floats correlations(const Sequences& data, std::optional<std::size_t> lags,
                    const Control& control) {
  return to_numpy(Array<double>(without_gil([&] { return Work(data, lags, control); })));
}

TestResult to_result(const SeriesTest& test) {
  return imported("markovkit._arima", "SeriesTest")(test.statistic, test.p_value, test.lags);
}

TestResult test_ljung_box(const Sequences& data, std::optional<std::size_t> lags,
                          const Control& control, const Whole& fitted) {
  const std::size_t count = to_count(fitted, "fitted");
  return to_result(without_gil([&] { return ljung_box(data, lags, count, control); }));
}

TestResult test_kpss(const Sequences& data, std::optional<std::size_t> lags, const Control& control,
                     bool trend) {
  return to_result(without_gil([&] { return kpss(data, lags, trend, control); }));
}

void bind_correlations(nb::module_& module) {
  def_statistic(module, "acf", &correlations<acf>,
                "The autocorrelations at lags 0 to `lags`, by default 10 log10(n).");
  def_statistic(module, "pacf", &correlations<pacf>,
                "The partial autocorrelations that follow from `acf`, with 1 at lag 0.");
  def_statistic(
      module, "ljung_box", &test_ljung_box,
      "Ljung and Box's test. A small p-value says that the values are correlated.\n\n"
      "`lags` is by default 10, or a fifth of the values. For residuals, `fitted` is the\n"
      "number of AR and MA coefficients.",
      "fitted"_a = 0);
  def_statistic(
      module, "kpss", &test_kpss,
      "The KPSS test. A small p-value says that the series is not stationary about a level,\n"
      "or with `trend` about a line. `lags` is by default 4 (n / 100)^(1/4).",
      "trend"_a = false);
}

constexpr const char* model_doc =
    R"(An autoregressive integrated moving average: an immutable value.

The series less `coefficients` times its regressors is differenced, and `mean` is taken away. What
is left follows w[t] = ar[0] w[t-1] + ... + e[t] + ma[0] e[t-1] + ..., times the seasonal factors,
where e is normal noise of this `variance`. The AR part must be stationary.

`has_mean` says whether the mean counts as a parameter, and so whether `fit` estimates it. By
default it does unless the model is differenced and its mean is zero.)";

constexpr const char* fit_doc =
    R"(Fits a stationary and invertible ARIMA model by exact maximum likelihood.

Args:
    order: (p, d, q). Without it d is chosen by KPSS tests, and p and q by AICc.
    seasonal: (P, D, Q, period). Without it there is no season, unless `period` is given.
    regressors: A row of numbers for each row of the data, or the names of its columns.
    mean: By default a mean, and no drift once differenced. Where the order is chosen and there
        is one difference, AICc decides on a drift.
    period: Chooses seasonal terms of this period.
    differences, seasonal_differences: Settle d or D, where the rest of that order is chosen.
    max_order: The highest p and q to choose: 5, or 10 log10(n) for Yule-Walker and Burg.
    method: "likelihood", or for a plain autoregression "yule-walker" or "burg", which choose
        the order by AIC.
    transform: "diff", "log" or "log-return". The model remembers it, and applies it to all data.
    restarts: Random starting points, beside those that the search has of its own.
    weights: How much each sequence counts.)";

}  // namespace

void bind_arima(nb::module_& module) {
  const auto none = nb::none();
  const ARIMAOptions defaults;
  nb::class_<ARIMA> model(module, "ARIMA", model_doc);
  model
      .def("__init__", &construct, "ar"_a = none, "ma"_a = none, "mean"_a = 0.0, "variance"_a = 1.0,
           nb::kw_only(), "differences"_a = 0, "seasonal_ar"_a = none, "seasonal_ma"_a = none,
           "seasonal_differences"_a = 0, "period"_a = 0, "coefficients"_a = none,
           "has_mean"_a = none)
      .def("__repr__", &represent)
      .def("sample", &sample, "length"_a = none, "seed"_a = none, nb::kw_only(),
           "regressors"_a = none, "threads"_a = none,
           "Draws one sequence, whose `states` are empty. Differences are summed from zero.");
  def_properties(model);
  bind_model_file(model);
  bind_transform(model);
  bind_arima_fit(module);
  def_log_likelihood(model);
  def_forecasts(model);
  def_standard_errors(model);
  def_bootstrap(model,
                "Standard errors and intervals by the parametric bootstrap. Replicates have the "
                "lengths, gaps\nand regressors of the data, and are trained from this model.");
  def_residuals(
      model,
      "The errors of `predict` over their standard deviations, with checks of their normality\n"
      "and autocorrelation. The latter loses a degree of freedom for each AR and MA term.");
  def_verb(model, "predict", &predict,
           "The mean and variance of each row given the rows before it.", nb::kw_only());
  def_impute(model);
  def_verb(model, "fit", &train, "Trains from exactly these AR and MA coefficients.", nb::kw_only(),
           "max_iterations"_a = defaults.max_iterations, "tolerance"_a = defaults.tolerance,
           "progress"_a = none, "weights"_a = none);
  module.def("fit_arima", &fit, "data"_a, "order"_a = none, "seasonal"_a = none,
             "regressors"_a = none, nb::kw_only(), "mean"_a = none, "period"_a = 0,
             "differences"_a = none, "seasonal_differences"_a = none, "max_order"_a = none,
             "method"_a = "likelihood", "restarts"_a = defaults.restarts, "seed"_a = defaults.seed,
             "max_iterations"_a = defaults.max_iterations, "tolerance"_a = defaults.tolerance,
             "progress"_a = none, "weights"_a = none, "transform"_a = none, "lengths"_a = none,
             "threads"_a = none, fit_doc);
  bind_correlations(module);
}

}  // namespace markovkit::python
