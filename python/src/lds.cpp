// Linear dynamical systems: the model, its filter for streams, and `fit_lds`.

#include "lds.hpp"

#include "common_verbs.hpp"
#include "forecast.hpp"
#include "impute.hpp"
#include "markovkit/lds_results.hpp"
#include "models.hpp"
#include "names.hpp"
#include "rules.hpp"
#include "series_filter.hpp"
#include "transform.hpp"
#include "values.hpp"

namespace markovkit::python {

template <>
inline constexpr bool takes_inputs<LinearDynamicalSystem> = true;

namespace {

MARKOVKIT_ANNOTATED(StatesResult, "markovkit._results.StateEstimates");
MARKOVKIT_ANNOTATED(DrawResult, "markovkit._core.Draw");

using Model = LinearDynamicalSystem;
template <class T>
using Maybe = const std::optional<T>&;

struct SystemArray {
  const char* name;
  Array<double> LDSParameters::*member;
  const char* doc;
};

constexpr std::array<SystemArray, 10> arrays = {{
    {"transition", &LDSParameters::transition, "N x N: takes a state to the next one's mean."},
    {"observation", &LDSParameters::observation, "D x N: takes a state to its row's mean."},
    {"transition_covariance", &LDSParameters::transition_covariance, "N x N, of a move's noise."},
    {"observation_covariance", &LDSParameters::observation_covariance, "D x D, of a row's noise."},
    {"initial_mean", &LDSParameters::initial_mean, "N, of the state at the first step."},
    {"initial_covariance", &LDSParameters::initial_covariance, "N x N, of that state."},
    {"transition_offset", &LDSParameters::transition_offset, "N, added at each move; or None."},
    {"observation_offset", &LDSParameters::observation_offset, "D, added to each row; or None."},
    {"covariate_effects", &LDSParameters::covariate_effects, "N x K, for K covariates; or None."},
    {"regressor_effects", &LDSParameters::regressor_effects, "D x K, for K regressors; or None."},
}};

std::optional<InitialState> to_initial_state(Maybe<std::string> start) {
  return start ? std::optional(parse_initial_state(*start)) : std::nullopt;
}

void construct(Model* self, const ArrayLike& transition, const ArrayLike& observation,
               const ArrayLike& transition_covariance, const ArrayLike& observation_covariance,
               Maybe<ArrayLike> initial_mean, Maybe<ArrayLike> initial_covariance,
               Maybe<ArrayLike> transition_offset, Maybe<ArrayLike> observation_offset,
               Maybe<ArrayLike> covariate_effects, Maybe<ArrayLike> regressor_effects,
               Maybe<std::string> start, Maybe<std::vector<Whole>> diffuse, GivenNames diagonal,
               GivenNames state_names, GivenNames columns, GivenNames covariates,
               GivenNames regressors) {
  const std::array<std::optional<ArrayLike>, arrays.size()> given = {
      transition,        observation,        transition_covariance, observation_covariance,
      initial_mean,      initial_covariance, transition_offset,     observation_offset,
      covariate_effects, regressor_effects};
  LDSParameters parameters;
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    if (given[k]) parameters.*arrays[k].member = to_values(*given[k], arrays[k].name);
  }
  parameters.start = to_initial_state(start);
  for (const Whole& state : diffuse.value_or(std::vector<Whole>()))
    parameters.diffuse.push_back(to_count(state, "a diffuse state"));
  if (diagonal) parameters.diagonal = *diagonal;
  new (self) Model(renamed<state_list, column_list, covariate_list, regressor_list>(
      Model(std::move(parameters)), {}, state_names, columns, covariates, regressors));
}

nb::str show_model(nb::handle self) {
  Attributes names;
  for (const auto& [name, member, doc] : arrays) {
    if (!nb::getattr(self, name).is_none()) names.push_back(name);
  }
  names.push_back("start");
  return show(self, names);
}

StatesResult mirrored_states(StateEstimates states, const Model& model, const Data& data) {
  // Pandas has no place for a matrix in each row.
  nb::object covariances = to_numpy(std::move(states.covariances));
  const std::string_view layout = data.layout_name();
  if (layout == "list") covariances = split_rows(covariances, data.sequences());
  if (layout == "stack") covariances = data.mirror(covariances);
  return imported("markovkit._results", "StateEstimates")(
      data.mirror(to_numpy(std::move(states.means)), model.names().states), covariances);
}

template <StateEstimates (Model::*Pass)(const Sequences&, const Control&) const>
StatesResult estimate(const Model& model, const Call& call) {
  return mirrored_states(
      without_gil([&] { return (model.*Pass)(call.data.sequences(), call.control); }), model,
      call.data);
}

DrawResult sample(const Model& model, Maybe<Whole> length, Maybe<Whole> seed,
                  Maybe<InputLike> covariates, Maybe<InputLike> regressors, Maybe<Whole> threads) {
  const Inputs inputs = to_inputs({covariates, regressors}, model.names());
  const std::size_t rows = to_optional_count(length, "length").value_or(rows_of(inputs));
  const std::optional<std::uint64_t> given_seed = to_optional_count(seed, "seed");
  const Control control = to_control(threads);
  LDSDraw draw = without_gil([&] { return model.sample(inputs, rows, given_seed, control); });
  return imported("markovkit._core", "Draw")(to_numpy(std::move(draw.observations)),
                                             to_numpy(std::move(draw.states)));
}

Fit<Model> train(const Model& model, const Call& call, Maybe<FixedLike> fixed,
                 Maybe<std::string> start, const std::string& method, const Whole& max_iterations,
                 double tolerance, Maybe<Callback> progress, Maybe<ArrayLike> weights) {
  const LDSTrainOptions options = {parse_lds_method(method),
                                   to_count(max_iterations, "max_iterations"),
                                   tolerance,
                                   to_progress(progress),
                                   call.control,
                                   to_initial_state(start),
                                   to_constraints(fixed, {})};
  const Sequences data = Annotations({}, weights).weighted(call.data.sequences());
  return run_fit([&] { return model.fit(data, options); });
}

Fit<Model> fit_anew(const DataLike& data, Maybe<Whole> dimensions, Maybe<std::string> structure,
                    const std::string& covariance, Maybe<std::string> start, Maybe<FixedLike> fixed,
                    Maybe<Whole> restarts, const Whole& seed, const std::string& method,
                    const Whole& max_iterations, double tolerance, Maybe<Callback> progress,
                    Maybe<ArrayLike> weights, Maybe<InputLike> covariates,
                    Maybe<InputLike> regressors, TransformName transform, Maybe<ArrayLike> lengths,
                    Maybe<Whole> threads) {
  const Call call(data, lengths, threads, {}, transforming(transform), {covariates, regressors});
  refuse_doubtful(call.data);
  const LDSOptions options = {
      to_optional_count(dimensions, "dimensions"),
      structure ? std::optional(parse_lds_structure(*structure)) : std::nullopt,
      parse_covariance(covariance),
      to_initial_state(start),
      to_constraints(fixed, {}).value_or(Constraints()),
      to_optional_count(restarts, "restarts"),
      to_count(seed, "seed"),
      parse_lds_method(method),
      to_count(max_iterations, "max_iterations"),
      tolerance,
      to_progress(progress),
      call.control};
  const Sequences given = Annotations({}, weights).weighted(call.data.sequences());
  return run_fit([&] { return fit_lds(given, options); });
}

constexpr const char* model_doc =
    R"(A linear Gaussian state-space model with N states and D columns. It is immutable.

    x[t] = transition x[t-1] + transition_offset + covariate_effects covariates[t] + noise
    y[t] = observation x[t] + observation_offset + regressor_effects regressors[t] + noise

It reads data in the forms that `HMM` does, and marginalises missing values.)";

constexpr const char* constructor_doc =
    R"(A matrix of one row or column may be a vector or a number, and a covariance its diagonal.

Args:
    initial_mean, initial_covariance: The law of the state at the first step. A state whose
        variance is infinite is diffuse.
    start: "estimated" or "known" say whether training moves that law. "stationary" and "diffuse"
        replace it, and without it the first of them that is possible is the default.
    diffuse: States that are diffuse whatever the others do.
    diagonal: The names of the covariances that training keeps diagonal.)";

constexpr const char* train_doc =
    R"(Trains from exactly these parameters. A variance of zero stays zero.

Args:
    fixed: Names to hold at their present values, such as "transition" or "observation[0]", or a
        dict of names and values. They replace the model's own.
    method: "em" for the textbook's iterates, "direct" to climb the likelihood by its gradient, or
        "auto" for a few steps of the one and then the other.)";

constexpr const char* fit_doc = R"(Fits a linear dynamical system without starting values.

Args:
    dimensions: The number of states of a general model. Unless something is fixed, they are the
        noise-free parts of the first columns, and then their predictions.
    structure: "local-level" or "local-trend", in place of `dimensions`.
    covariance: "full" or "diagonal", between the columns' noises.
    start: "stationary", "diffuse", "estimated" or "known". By default the first that is possible.
    fixed: A dict of names and values, such as {"observation_covariance": 1}.
    covariates: Inputs whose row t drives the move into step t.
    regressors: Inputs that add to the observations.
    transform: "diff", "log" or "log-return". The model remembers it, and applies it to all data.
    weights: How much each sequence counts.)";

void bind_attributes(nb::class_<Model>& model) {
  for (const auto& [name, member, doc] : arrays) {
    model.def_prop_ro(
        name,
        [member = member](nb::pointer_and_handle<Model> self) -> Any {
          const Array<double>& array = self.p->parameters().*member;
          return array.empty() ? nb::none() : nb::object(frozen(array, self.h));
        },
        doc);
  }
  def_names<state_list, column_list, covariate_list, regressor_list>(model);
  model.def_prop_ro("dimensions", &Model::dimensions, "The number of states.")
      .def_prop_ro("parameter_count", &Model::parameter_count,
                   "The free parameters, less those that only change the basis of the states.")
      .def_prop_ro(
          "start", [](const Model& self) { return to_string(self.start()); },
          R"(The rule for the first state: "estimated", "known", "stationary" or "diffuse".)")
      .def_prop_ro(
          "diffuse", [](const Model& self) { return self.parameters().diffuse; },
          "The states that start diffuse.")
      .def_prop_ro(
          "diagonal", [](const Model& self) { return self.parameters().diagonal; },
          "The names of the covariances that training keeps diagonal.")
      .def_prop_ro(
          "constraints", [](const Model& self) { return from_constraints(self.constraints()); },
          "What training holds, under the key \"fixed\".")
      .def(
          "with_start",
          [](const Model& self, const std::string& start) {
            return self.with_start(parse_initial_state(start));
          },
          "start"_a, "The model with another rule for its first state.")
      .def(
          "with_constraints",
          [](const Model& self, Maybe<FixedLike> fixed) {
            return self.with_constraints(to_constraints(fixed, {}).value_or(Constraints()));
          },
          nb::kw_only(), "fixed"_a = nb::none(),
          "The model with these fixed parts in place of its own.")
      .def("__repr__", &show_model);
}

void bind_verbs(nb::class_<Model>& model) {
  def_log_likelihood(model);
  def_verb(model, "filter", &estimate<&Model::filter>,
           "The state given the rows up to its own. Uses the past only.", nb::kw_only());
  def_verb(model, "smooth", &estimate<&Model::smooth>,
           "The state given the whole sequence. The means are also the most probable path.",
           nb::kw_only());
  def_impute(model);
  def_forecasts(model);
  def_residuals(model,
                "Each value's error over its standard deviation, given the earlier rows and the\n"
                "earlier columns of its own, with checks of their normality and autocorrelation.");
  def_parameters(model, "The exact derivatives of the log-likelihood by `parameter_values`.");
  def_standard_errors(model);
  model.def("sample", &sample, "length"_a = nb::none(), "seed"_a = nb::none(), nb::kw_only(),
            "covariates"_a = nb::none(), "regressors"_a = nb::none(), "threads"_a = nb::none(),
            "Draws one sequence, in which diffuse states start at zero. Without a seed the values\n"
            "are fresh.");
  const LDSTrainOptions defaults;
  def_verb(model, "fit", &train, train_doc, nb::kw_only(), "fixed"_a = nb::none(),
           "start"_a = nb::none(), "method"_a = "auto",
           "max_iterations"_a = defaults.max_iterations, "tolerance"_a = defaults.tolerance,
           "progress"_a = nb::none(), "weights"_a = nb::none());
}

StatesResult streamed_states(StateEstimates states, const Model& model, const Data* data) {
  if (data != nullptr) return mirrored_states(std::move(states), model, *data);
  const Shape shape = states.covariances.shape();
  return imported("markovkit._results", "StateEstimates")(
      to_numpy(Array<double>::from({shape[1]}, states.means)),
      to_numpy(Array<double>::from({shape[1], shape[2]}, states.covariances)));
}

}  // namespace

void bind_lds(nb::module_& module) {
  nb::class_<Model> model(module, "LinearDynamicalSystem", model_doc);
  model.def("__init__", &construct, "transition"_a, "observation"_a, "transition_covariance"_a,
            "observation_covariance"_a, "initial_mean"_a = nb::none(),
            "initial_covariance"_a = nb::none(), nb::kw_only(), "transition_offset"_a = nb::none(),
            "observation_offset"_a = nb::none(), "covariate_effects"_a = nb::none(),
            "regressor_effects"_a = nb::none(), "start"_a = nb::none(), "diffuse"_a = nb::none(),
            "diagonal"_a = nb::none(), "state_names"_a = nb::none(), "columns"_a = nb::none(),
            "covariates"_a = nb::none(), "regressors"_a = nb::none(), constructor_doc);
  bind_model_file(model);
  bind_transform(model);
  bind_attributes(model);
  bind_fit_of<Model>(module, "LDSFit", "A fitted linear dynamical system.");
  bind_verbs(model);
  bind_series_filter<LDSFilter, &streamed_states>(
      module, "LDSFilter",
      "Filters one sequence as its rows arrive, in memory that does not grow.");
  const LDSOptions defaults;
  module.def("fit_lds", &fit_anew, "data"_a, "dimensions"_a = nb::none(), nb::kw_only(),
             "structure"_a = nb::none(), "covariance"_a = "full", "start"_a = nb::none(),
             "fixed"_a = nb::none(), "restarts"_a = nb::none(), "seed"_a = defaults.seed,
             "method"_a = "auto", "max_iterations"_a = defaults.max_iterations,
             "tolerance"_a = defaults.tolerance, "progress"_a = nb::none(),
             "weights"_a = nb::none(), "covariates"_a = nb::none(), "regressors"_a = nb::none(),
             "transform"_a = nb::none(), "lengths"_a = nb::none(), "threads"_a = nb::none(),
             fit_doc);
}

}  // namespace markovkit::python
