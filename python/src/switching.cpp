#include "markovkit/switching_results.hpp"

#include "answers.hpp"
#include "common_verbs.hpp"
#include "forecast.hpp"
#include "markovkit/switching_filter.hpp"
#include "models.hpp"
#include "names.hpp"
#include "series_filter.hpp"
#include "switching.hpp"
#include "transform.hpp"
#include "transitions.hpp"
#include "values.hpp"

namespace markovkit::python {

template <>
inline constexpr bool takes_inputs<SwitchingAutoregression> = true;

namespace {

MARKOVKIT_ANNOTATED(PathResult, "Path");
MARKOVKIT_ANNOTATED(DrawResult, "Draw");

using Model = SwitchingAutoregression;
using Values = const std::optional<ArrayLike>&;
using Parts = const std::optional<std::variant<std::string, std::vector<std::string>>>&;
using Count = const std::optional<Whole>&;
using Given = const std::optional<InputLike>&;

std::optional<std::vector<std::string>> listed(Parts parts) {
  if (!parts) return {};
  if (const auto* one = std::get_if<std::string>(&*parts)) return std::vector{*one};
  return std::get<std::vector<std::string>>(*parts);
}

void construct(Model* self, const TransitionsLike& transitions, Values means, Values intercepts,
               Values ar, Values coefficients, Values variances, Values covariances, Values start,
               Parts switching) {
  if (means.has_value() == intercepts.has_value())
    throw InputError("give means for Hamilton's form, or intercepts for the intercept form");
  const auto read = [](Values given, const char* name) {
    if (!given) return Array<double>();
    return to_array(PyNumber_Check(given->ptr()) != 0 ? imported("numpy", "atleast_1d")(*given)
                                                      : nb::object(*given),
                    name);
  };
  new (self) Model(to_transitions(transitions),
                   {means ? SwitchingForm::mean : SwitchingForm::intercept,
                    means ? read(means, "means") : read(intercepts, "intercepts"), read(ar, "ar"),
                    read(coefficients, "coefficients"), read(variances, "variances"),
                    read(covariances, "covariances"), read(start, "start"), listed(switching)});
}

/// A getter that gives None for an array which the model does not have.
auto getter(Array<double> SwitchingParameters::*member, std::optional<SwitchingForm> form = {}) {
  return [member, form](const Model& self) -> Any {
    SwitchingParameters given = self.parameters();
    if ((given.*member).empty() || form.value_or(given.form) != given.form) return nb::none();
    return nb::object(frozen(std::move(given.*member)));
  };
}

void bind_attributes(nb::class_<Model>& model_class) {
  using P = SwitchingParameters;
  model_class.def_prop_ro("states", &Model::states, "The number of regimes, N.")
      .def_prop_ro("lags", &Model::lags, "The order of the autoregression, p.")
      .def_prop_ro(
          "form", [](const Model& self) { return to_string(self.parameters().form); },
          R"("mean" or "intercept".)")
      .def_prop_ro(
          "switching",
          [](const Model& self) {
            return self.parameters().switching.value_or(std::vector<std::string>());
          },
          "What training lets differ between regimes.")
      .def_prop_ro(
          "transitions", [](const Model& self) { return from_transitions(self.transitions()); },
          "An N x N array, or `LogitTransitions`.")
      .def_prop_ro(
          "start", [](const Model& self) { return frozen(Array<double>(self.start())); },
          "The probability of each regime at the first row.")
      .def_prop_ro("means", getter(&P::levels, SwitchingForm::mean),
                   "N, or N x D. None in the intercept form.")
      .def_prop_ro("intercepts", getter(&P::levels, SwitchingForm::intercept),
                   "N, or N x D. None in the mean form.")
      .def_prop_ro("ar", getter(&P::ar), "N x p, or N x p x D x D. None without lags.")
      .def_prop_ro("coefficients", getter(&P::coefficients),
                   "N x K, or N x D x K. None without regressors.")
      .def_prop_ro("variances", getter(&P::variances),
                   "N, of the errors. None for several columns.")
      .def_prop_ro("covariances", getter(&P::covariances),
                   "N x D x D, of the errors. None for one column.")
      .def_prop_ro("parameter_count", &Model::parameter_count, "The number of free parameters.")
      .def("__repr__", [](nb::handle self) {
        Attributes names = {"transitions",  "means",     "intercepts",  "ar",
                            "coefficients", "variances", "covariances", "switching"};
        std::erase_if(names, [&](const char* name) { return nb::getattr(self, name).is_none(); });
        return show(self, names);
      });
  def_names<state_list, column_list, covariate_list, regressor_list>(model_class);
}

template <Array<double> (Model::*Pass)(const Sequences&, const Control&) const>
Any per_regime(const Model& model, const Call& call) {
  auto rows = without_gil([&] { return (model.*Pass)(call.data.sequences(), call.control); });
  return call.data.mirror(to_numpy(std::move(rows)), model.names().states);
}

template <Path (Model::*Decode)(const Sequences&, const Control&) const>
PathResult decode(const Model& model, const Call& call) {
  Path path = without_gil([&] { return (model.*Decode)(call.data.sequences(), call.control); });
  return imported("markovkit._core", "Path")(call.data.mirror(to_numpy(std::move(path.states))),
                                             path.log_probability, path.log_probabilities);
}

double regimes_log_probability(const Model& model, const Call& call, const DataLike& states) {
  const Sequences& data = call.data.sequences();
  const std::vector<std::int32_t> flat = to_states(states, data, model.states());
  return without_gil([&] { return model.log_probability(data, flat, call.control); });
}

DrawResult sample(const Model& model, Count length, Count seed, Given covariates, Given regressors,
                  Count threads) {
  const Inputs inputs = to_inputs({covariates, regressors}, model.names());
  const std::size_t rows = to_optional_count(length, "length").value_or(rows_of(inputs));
  const std::optional<std::uint64_t> given_seed = to_optional_count(seed, "seed");
  const Control control = to_control(threads);
  Draw draw = without_gil([&] { return model.sample(inputs, rows, given_seed, control); });
  return imported("markovkit._core", "Draw")(to_numpy(std::move(draw.observations)),
                                             to_numpy(std::move(draw.states)));
}

Fit<Model> train(const Model& model, const Call& call, const Whole& max_iterations,
                 double tolerance, const std::optional<Callback>& progress, Values weights) {
  const SwitchingTraining options = {to_count(max_iterations, "max_iterations"), tolerance,
                                     to_progress(progress), call.control};
  const Sequences data = Annotations({}, weights).weighted(call.data.sequences());
  return run_fit([&] { return model.fit(data, options); });
}

Fit<Model> fit(const DataLike& data, const Whole& states, const Whole& lags,
               const std::optional<std::string>& form, Parts switching, Given covariates,
               Given regressors, Values weights, Count restarts, const Whole& seed,
               const Whole& max_iterations, double tolerance,
               const std::optional<Callback>& progress, TransformName transform, Values lengths,
               Count threads) {
  const Call call(data, lengths, threads, {}, transforming(transform), {covariates, regressors});
  refuse_doubtful(call.data);
  const SwitchingOptions options = {
      to_count(states, "states"),
      to_count(lags, "lags"),
      form ? std::optional(parse_switching_form(*form)) : std::nullopt,
      listed(switching),
      to_optional_count(restarts, "restarts"),
      to_count(seed, "seed"),
      to_count(max_iterations, "max_iterations"),
      tolerance,
      to_progress(progress),
      call.control};
  const Sequences weighted = Annotations({}, weights).weighted(call.data.sequences());
  return run_fit([&] { return fit_switching(weighted, options); });
}

Any streamed_regimes(Array<double> rows, const Model& model, const Data* data) {
  if (data != nullptr) return data->mirror(to_numpy(std::move(rows)), model.names().states);
  return nb::object(to_numpy(Array<double>::from({rows.size()}, rows)));
}

void bind_verbs(nb::class_<Model>& model_class) {
  def_log_likelihood(model_class);
  def_verb(model_class, "filter", &per_regime<&Model::filter>,
           "T x N: P(regime at t | rows up to t). Uses the past only.", nb::kw_only());
  def_verb(model_class, "smooth", &per_regime<&Model::smooth>,
           "T x N: P(regime at t | the whole sequence), later rows included.", nb::kw_only());
  def_verb(model_class, "viterbi", &decode<&Model::viterbi>,
           "The most probable path of regimes given the whole sequence.", nb::kw_only());
  def_verb(model_class, "most_likely_states", &decode<&Model::most_likely_states>,
           "The most probable regime of each row on its own, given the whole sequence.",
           nb::kw_only());
  def_verb(model_class, "log_probability", &regimes_log_probability,
           "log P(observations, states), where `states` has a regime for each row.", "states"_a,
           nb::kw_only());
  def_forecasts(model_class);
  def_residuals(model_class, "Pseudo-residuals of the one-step forecasts, with their checks.");
  def_standard_errors(model_class);
  const SwitchingTraining defaults;
  def_verb(model_class, "fit", &train, "Trains from exactly these parameters.", nb::kw_only(),
           "max_iterations"_a = defaults.max_iterations, "tolerance"_a = defaults.tolerance,
           "progress"_a = nb::none(), "weights"_a = nb::none());
  model_class.def("sample", &sample, "length"_a = nb::none(), "seed"_a = nb::none(), nb::kw_only(),
                  "covariates"_a = nb::none(), "regressors"_a = nb::none(),
                  "threads"_a = nb::none(),
                  "Draws one sequence, after a burn-in. Without a seed the values are fresh.");
}

constexpr const char* class_doc =
    R"(An autoregression whose parameters switch with a hidden chain. Immutable.

The likelihood is conditional on the first `lags` rows of each sequence, and again on those that
follow a row with a missing value. Results have a row for every row of the data.)";

constexpr const char* constructor_doc = R"(Give `means` for Hamilton's form, or else `intercepts`.

`ar`, `coefficients` (of regressors) and `variances` (`covariances` for several columns) may leave
out the axis of regimes, to be the same in all. `start` is stationary unless it is given.
`switching` lists what training lets differ between regimes; by default what differs already.)";

constexpr const char* fit_doc = R"(Fits a regime-switching autoregression without starting values.

Args:
    form: "mean" for Hamilton's model, in which the series jumps to a regime's mean, or "intercept".
        By default the mean form, unless `switching` names the intercept.
    switching: Some of "mean" or "intercept", "ar", "regressors" and "variance". By default the mean
        or intercept, and any regressors.
    covariates: What the transitions depend on. Row t drives the move into step t.
    regressors: What the mean depends on besides the lags. Both may name columns of the data.
    weights: How much each sequence counts.
    transform: "diff", "log" or "log-return". The model remembers it, and applies it to all data.
    restarts: The number of starting points. By default as many as it takes for them to agree.)";

}  // namespace

void bind_switching(nb::module_& module) {
  nb::class_<Model> model_class(module, "SwitchingAutoregression", class_doc);
  model_class.def("__init__", &construct, "transitions"_a, nb::kw_only(), "means"_a = nb::none(),
                  "intercepts"_a = nb::none(), "ar"_a = nb::none(), "coefficients"_a = nb::none(),
                  "variances"_a = nb::none(), "covariances"_a = nb::none(), "start"_a = nb::none(),
                  "switching"_a = nb::none(), constructor_doc);
  bind_attributes(model_class);
  bind_model_file(model_class);
  bind_transform(model_class);
  bind_fit_of<Model>(module, "SwitchingFit",
                     "A fitted switching autoregression and how the fit went.");
  bind_verbs(model_class);
  bind_series_filter<SwitchingFilter, &streamed_regimes>(
      module, "SwitchingFilter",
      "The probabilities of the regimes of one sequence, as its rows arrive.");
  const SwitchingOptions defaults;
  module.def("fit_switching", &fit, "data"_a, "states"_a = defaults.states,
             "lags"_a = defaults.lags, "form"_a = nb::none(), "switching"_a = nb::none(),
             nb::kw_only(), "covariates"_a = nb::none(), "regressors"_a = nb::none(),
             "weights"_a = nb::none(), "restarts"_a = nb::none(), "seed"_a = defaults.seed,
             "max_iterations"_a = defaults.max_iterations, "tolerance"_a = defaults.tolerance,
             "progress"_a = nb::none(), "transform"_a = nb::none(), "lengths"_a = nb::none(),
             "threads"_a = nb::none(), fit_doc);
}

}  // namespace markovkit::python
