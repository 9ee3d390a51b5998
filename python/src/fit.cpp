#include "arrays.hpp"
#include "bindings.hpp"
#include "emission.hpp"
#include "labels.hpp"
#include "markovkit/fit_hmm.hpp"
#include "markovkit/remote.hpp"
#include "markovkit/selection.hpp"
#include "models.hpp"
#include "remote.hpp"
#include "rules.hpp"
#include "selection.hpp"
#include "transform.hpp"
#include "transitions.hpp"
#include "verb.hpp"

namespace markovkit::python {
namespace {

MARKOVKIT_ANNOTATED(TopologyLike, "str | markovkit._edges.TransitionsLike");

std::optional<Start> to_optional_start(const std::optional<StartLike>& start) {
  if (!start) return {};
  return to_start(*start);
}

Topology to_topology(const std::optional<TopologyLike>& topology) {
  if (!topology) return HMMOptions{}.topology;
  if (nb::isinstance<nb::str>(*topology))
    return parse_topology(nb::cast<std::string_view>(*topology));
  const nb::object edges = imported("markovkit._edges", "as_even_edges")(*topology);
  if (!edges.is_none()) return to_transitions(edges);
  return to_array(*topology, "topology");
}

Fit<HMM> train(const HMM& model, const Call& call, const std::optional<StartLike>& start,
               const std::optional<std::string>& method, const Whole& max_iterations,
               double tolerance, const std::optional<Callback>& progress,
               const std::optional<DataLike>& labels, const std::optional<ArrayLike>& weights,
               const std::optional<FixedLike>& fixed, const std::optional<TiedLike>& tied,
               const std::optional<DirichletLike>& dirichlet, const std::optional<double>& sticky,
               const std::optional<ConjugateLike>& conjugate) {
  const Annotations known(labels, weights);
  TrainOptions options{.start = to_optional_start(start),
                       .max_iterations = to_count(max_iterations, "max_iterations"),
                       .tolerance = tolerance,
                       .progress = to_progress(progress),
                       .control = call.control,
                       .labels = known.labels(),
                       .constraints = to_constraints(fixed, tied),
                       .priors = to_priors(dirichlet, sticky, conjugate)};
  if (method) options.method = parse_method(*method);
  return run_fit([&] { return model.fit(known.weighted(call.data.sequences()), options); });
}

/// Converts the data and the options of `fit_hmm`, and hands them to `Run` with its own arguments.
template <auto Run, class States, class... Own>
struct WithFitOptions {
  static auto call(
      const DataLike& data, const std::optional<States>& states,
      const std::optional<EmissionLike>& emission, const Own&... own,
      const std::optional<std::string>& covariance, const std::optional<Whole>& components,
      const std::optional<Whole>& trials, const std::optional<SymbolsLike>& symbols,
      const std::optional<TopologyLike>& topology, bool end, const std::optional<DataLike>& labels,
      const std::optional<std::vector<std::string>>& state_names,
      const std::optional<ArrayLike>& weights, const std::optional<FixedLike>& fixed,
      const std::optional<TiedLike>& tied, const std::optional<DirichletLike>& dirichlet,
      const std::optional<double>& sticky, const std::optional<ConjugateLike>& conjugate,
      const std::optional<StartLike>& start, const std::optional<Whole>& restarts,
      const Whole& seed, const std::optional<std::string>& method, const Whole& max_iterations,
      double tolerance, const std::optional<Callback>& progress,
      const std::optional<InputLike>& covariates, const std::optional<InputLike>& regressors,
      TransformName transform, const std::optional<ArrayLike>& lengths,
      const std::optional<Whole>& threads, const std::optional<Whole>& memory_budget,
      std::string_view device, const std::optional<Whole>& device_memory) {
    const Annotations known(labels, weights);
    const Chosen chosen(emission);
    HMMOptions options{.emission = chosen.choice(),
                       .components = to_optional_count(components, "components"),
                       .trials = to_optional_count(trials, "trials"),
                       .symbols = to_symbols(symbols),
                       .topology = to_topology(topology),
                       .end = end,
                       .labels = known.labels(),
                       .state_names = state_names.value_or(std::vector<std::string>()),
                       .start = to_optional_start(start),
                       .restarts = to_optional_count(restarts, "restarts"),
                       .seed = to_count(seed, "seed"),
                       .max_iterations = to_count(max_iterations, "max_iterations"),
                       .tolerance = tolerance,
                       .progress = to_progress(progress)};
    options.constraints = to_constraints(fixed, tied).value_or(Constraints{});
    options.priors = to_priors(dirichlet, sticky, conjugate).value_or(Priors{});
    if (method) options.method = parse_method(*method);
    if (covariance) options.covariance = parse_covariance(*covariance);
    Call call(data, lengths, threads, memory_budget,
              transforming(transform, chosen.known(options.symbols)), {covariates, regressors});
    call.place(device, device_memory);
    options.control = call.control;
    refuse_doubtful(call.data);
    const Sequences given = known.weighted(call.data.sequences());
    if (!emission && regressors && call.data.boolean())
      options.emission = Family::logistic_regression;
    const bool as_symbols = !emission && call.data.boolean() && given.columns() == 1 && !regressors;
    return Run(as_symbols ? without_gil([&] { return given.as_symbols(); }) : given, options,
               states, own...);
  }
};

Fit<HMM> fit_from_nothing(const Sequences& data, HMMOptions& options,
                          const std::optional<Whole>& states) {
  options.states = to_optional_count(states, "states").value_or(0);
  return run_fit([&] { return fit_hmm(data, options); });
}

HMM fit_to_sample(const Sequences& sample, HMMOptions& options,
                  const std::optional<Whole>& states) {
  options.states = to_optional_count(states, "states").value_or(0);
  return without_gil([&] { return starting_model(sample, options); });
}

/// Names the arguments of `WithFitOptions::call`.
template <class Function, class... Own>
void def_fitter(nb::module_& module, const char* name, Function function, const char* doc,
                const Own&... own) {
  const HMMOptions defaults;
  module.def(name, function, "data"_a, "states"_a = nb::none(), "emission"_a = nb::none(),
             nb::kw_only(), own..., "covariance"_a = nb::none(), "components"_a = nb::none(),
             "trials"_a = nb::none(), "symbols"_a = nb::none(), "topology"_a = nb::none(),
             "end"_a = defaults.end, "labels"_a = nb::none(), "state_names"_a = nb::none(),
             "weights"_a = nb::none(), "fixed"_a = nb::none(), "tied"_a = nb::none(),
             "dirichlet"_a = nb::none(), "sticky"_a = nb::none(), "conjugate"_a = nb::none(),
             "start"_a = nb::none(), "restarts"_a = nb::none(), "seed"_a = defaults.seed,
             "method"_a = nb::none(), "max_iterations"_a = defaults.max_iterations,
             "tolerance"_a = defaults.tolerance, "progress"_a = nb::none(),
             "covariates"_a = nb::none(), "regressors"_a = nb::none(), "transform"_a = nb::none(),
             "lengths"_a = nb::none(), "threads"_a = nb::none(), "memory_budget"_a = nb::none(),
             "device"_a = "cpu", "device_memory"_a = nb::none(), doc);
}

constexpr const char* train_doc = R"(Trains from exactly these parameters. Zeros stay zero.

Args:
    start: "estimated", "stationary", or a vector to hold fixed. By default the model's own rule.
    method: "baum-welch" gives the textbook's iterates; "auto" extrapolates them; "viterbi" counts
        along the most probable path only.
    labels: The states that are known, shaped like a column of the data: numbers or state names,
        with -1 or a missing value where the state is unknown.
    weights: How much each sequence counts.
    fixed, tied: Constraints in place of the model's own, as in `with_constraints`.
    dirichlet, sticky, conjugate: Priors in place of the model's own, as in `with_priors`.
    tolerance: Stop when less than this much log-likelihood is left to gain. 0 runs every iteration.
    progress: Called after each iteration. Returning False ends the fit with the best model so far.)";

constexpr const char* fit_hmm_doc = R"(Fits a hidden Markov model without starting values.

Args:
    data: One or many sequences, in any form that `HMM` describes.
    states: The number of hidden states. Labels, state names or a mask can tell it instead.
    emission: The family, such as "poisson"; a family per column, such as {"step": "gamma", "angle":
        "von-mises"}; or an `Emission` as an example. By default numbers get "gaussian" and anything
        else "categorical".
    covariance: "full", "diagonal", "spherical" or "tied", for the Gaussian families.
    components: The number in each state, for "gaussian-mixture".
    trials: The number in each row, for the binomial and multinomial families.
    symbols: The alphabet of a categorical emission. By default the symbols in the data.
    topology: "full", "left-to-right", or an N x N mask of the allowed moves, dense or sparse.
    covariates: What the transitions depend on: an array or frame with a row per step, or the names
        of columns of the data. Row t drives the move into step t.
    regressors: The same for the mean of a "gaussian", "poisson" or "bernoulli" emission.
    end: Whether to estimate the probability that a sequence stops after each state.
    labels: The states that are known, shaped like a column of the data: numbers or names, with -1
        or a missing value where the state is unknown.
    state_names: By default the names among the labels, sorted.
    weights: How much each sequence counts.
    fixed, tied: Constraints, as in `HMM.with_constraints`. What is fixed needs its value.
    dirichlet, sticky, conjugate: Priors, as in `HMM.with_priors`.
    method: "auto", "baum-welch" or "viterbi", as in `HMM.fit`.
    start: "estimated", "stationary", or a vector to hold fixed. The summary says which was used.
    transform: "diff", "log" or "log-return". The model remembers it, and applies it to all data.
    restarts: The number of starting points. By default it follows the size of the problem.
    tolerance: Stop when less than this much log-likelihood is left to gain.
    progress: Called after each iteration. Returning False ends the fit with the best model so far.)";

}  // namespace

void bind_fit(nb::module_& module, nb::class_<HMM>& hmm) {
  bind_fit_of<HMM>(module, "HMMFit", "A fitted hidden Markov model and how the fit went.");

  const TrainOptions training;
  def_verb(hmm, "fit", &train, train_doc, nb::kw_only(), "start"_a = nb::none(),
           "method"_a = nb::none(), "max_iterations"_a = training.max_iterations,
           "tolerance"_a = training.tolerance, "progress"_a = nb::none(), "labels"_a = nb::none(),
           "weights"_a = nb::none(), "fixed"_a = nb::none(), "tied"_a = nb::none(),
           "dirichlet"_a = nb::none(), "sticky"_a = nb::none(), "conjugate"_a = nb::none());

  def_fitter(module, "fit_hmm", &WithFitOptions<fit_from_nothing, Whole>::call, fit_hmm_doc);
  def_fitter(module, "select_hmm",
             &WithFitOptions<select_states, Sizes, std::string, std::optional<Whole>>::call,
             select_hmm_doc, "criterion"_a = to_string(SelectOptions{}.criterion),
             "folds"_a = nb::none());
  def_fitter(module, "starting_model", &WithFitOptions<fit_to_sample, Whole>::call,
             "The model of `fit_hmm` as a start for more training, with no estimate of zero.");
  bind_remote(module);
}

}  // namespace markovkit::python
