#include "markovkit/fit_mixture.hpp"

#include <new>

#include "emission.hpp"
#include "labels.hpp"
#include "mixture.hpp"
#include "models.hpp"
#include "report.hpp"
#include "rules.hpp"
#include "selection.hpp"
#include "transform.hpp"

namespace markovkit::python {
namespace {

MARKOVKIT_ANNOTATED(MixtureSelection, "markovkit._results.Selection[MixtureFit]");

template <class T>
using Maybe = const std::optional<T>&;

Fit<Mixture> train_mixture(const Mixture& model, const Call& call, const std::string& method,
                           const Whole& max_iterations, double tolerance, Maybe<Callback> progress,
                           Maybe<DataLike> labels, Maybe<ArrayLike> weights, Maybe<FixedLike> fixed,
                           Maybe<TiedLike> tied, Maybe<DirichletLike> dirichlet,
                           Maybe<ConjugateLike> conjugate) {
  const Annotations known(labels, weights);
  const TrainOptions options = {.method = parse_mixture_method(method),
                                .max_iterations = to_count(max_iterations, "max_iterations"),
                                .tolerance = tolerance,
                                .progress = to_progress(progress),
                                .control = call.control,
                                .labels = known.labels(),
                                .constraints = to_constraints(fixed, tied),
                                .priors = to_priors(dirichlet, {}, conjugate)};
  return run_fit([&] { return model.fit(known.weighted(call.data.sequences()), options); });
}

/// Converts the data and the options of `fit_mixture`, and hands them to `Run` with its own.
template <auto Run, class Components, class... Own>
struct WithMixtureOptions {
  static auto call(const DataLike& data, Maybe<Components> components, Maybe<EmissionLike> emission,
                   const Own&... own, Maybe<std::string> covariance, Maybe<Whole> subcomponents,
                   Maybe<Whole> trials, Maybe<SymbolsLike> symbols, Maybe<InputLike> regressors,
                   Maybe<DataLike> labels, Maybe<std::vector<std::string>> state_names,
                   Maybe<ArrayLike> weights, Maybe<FixedLike> fixed, Maybe<TiedLike> tied,
                   Maybe<DirichletLike> dirichlet, Maybe<ConjugateLike> conjugate,
                   Maybe<Whole> restarts, const Whole& seed, const std::string& method,
                   const Whole& max_iterations, double tolerance, Maybe<Callback> progress,
                   TransformName transform, Maybe<ArrayLike> lengths, Maybe<Whole> threads) {
    const Annotations known(labels, weights);
    const Chosen chosen(emission);
    MixtureOptions options = {.emission = chosen.choice(),
                              .subcomponents = to_optional_count(subcomponents, "subcomponents"),
                              .trials = to_optional_count(trials, "trials"),
                              .symbols = to_symbols(symbols),
                              .labels = known.labels(),
                              .state_names = state_names.value_or(std::vector<std::string>()),
                              .restarts = to_optional_count(restarts, "restarts"),
                              .seed = to_count(seed, "seed"),
                              .method = parse_mixture_method(method),
                              .max_iterations = to_count(max_iterations, "max_iterations"),
                              .tolerance = tolerance,
                              .progress = to_progress(progress)};
    if (auto given = to_constraints(fixed, tied)) options.constraints = *std::move(given);
    if (auto given = to_priors(dirichlet, {}, conjugate)) options.priors = *std::move(given);
    if (covariance) options.covariance = parse_covariance(*covariance);
    const Call call(data, lengths, threads, {},
                    transforming(transform, chosen.known(options.symbols)),
                    {std::optional<InputLike>(), regressors});
    options.control = call.control;
    refuse_doubtful(call.data);
    if (!emission && call.data.boolean()) options.emission = Family::bernoulli;
    return Run(known.weighted(call.data.sequences()), options, components, own...);
  }
};

/// Runs a fit, or a comparison, with one number of components.
template <auto Work>
auto with_components(const Sequences& data, MixtureOptions& options, Maybe<Whole> components) {
  options.components = to_optional_count(components, "components").value_or(0);
  return run_fit([&] { return Work(data, options); });
}

MixtureSelection select_components(const Sequences& data, const MixtureOptions& fitting,
                                   Maybe<Sizes> components, const std::string& criterion,
                                   Maybe<Whole> folds) {
  const SelectOptions options = to_select_options(components, "components", criterion, folds);
  return to_selection(without_gil([&] { return select_mixture(data, options, fitting); }));
}

/// Names the arguments of `WithMixtureOptions::call`.
template <class Function, class... Own>
void def_mixture_fitter(nb::module_& module, const char* name, Function function, const char* doc,
                        const Own&... own) {
  const MixtureOptions defaults;
  module.def(name, function, "data"_a, "components"_a = nb::none(), "emission"_a = nb::none(),
             nb::kw_only(), own..., "covariance"_a = nb::none(), "subcomponents"_a = nb::none(),
             "trials"_a = nb::none(), "symbols"_a = nb::none(), "regressors"_a = nb::none(),
             "labels"_a = nb::none(), "state_names"_a = nb::none(), "weights"_a = nb::none(),
             "fixed"_a = nb::none(), "tied"_a = nb::none(), "dirichlet"_a = nb::none(),
             "conjugate"_a = nb::none(), "restarts"_a = nb::none(), "seed"_a = defaults.seed,
             "method"_a = "auto", "max_iterations"_a = defaults.max_iterations,
             "tolerance"_a = defaults.tolerance, "progress"_a = nb::none(),
             "transform"_a = nb::none(), "lengths"_a = nb::none(), "threads"_a = nb::none(), doc);
}

void bind_order_comparison(nb::module_& module) {
  using State =
      std::tuple<Fit<Mixture>, Fit<HMM>, double, std::size_t, double, std::vector<std::string>>;
  using Self = OrderComparison;
  nb::class_<Self> comparison(module, "OrderComparison",
                              "A mixture against the HMM with as many states.");
  def_summary(comparison, "Both fits' criteria and the test, as text for people.");
  comparison.def_ro("mixture", &Self::mixture, "The mixture's fit.")
      .def_ro("hmm", &Self::hmm, "The HMM's fit.")
      .def_ro("statistic", &Self::statistic, "Twice the HMM's gain in log-likelihood.")
      .def_ro("degrees_of_freedom", &Self::degrees_of_freedom,
              "How many more free parameters the HMM has.")
      .def_ro("p_value", &Self::p_value,
              "Small if the order of the rows matters. NaN if a fit has not converged.")
      .def_ro("warnings", &Self::warnings, "What was also raised as FitWarning.")
      .def("__getstate__",
           [](const Self& self) {
             return State(self.mixture, self.hmm, self.statistic, self.degrees_of_freedom,
                          self.p_value, self.warnings);
           })
      .def("__setstate__", [](Self* self, const State& state) {
        std::apply([self](const auto&... fields) { new (self) Self{fields...}; }, state);
      });
}

constexpr const char* fit_mixture_doc = R"(Fits a mixture without starting values.

The options that are not listed are those of `fit_hmm`, with a component for a state.

Args:
    data: Rows, in any form that `HMM` describes. Their order does not enter the model.
    components: Their number. Labels or state names can tell it instead.
    emission: The family of the components. By default numbers get "gaussian", True and False
        "bernoulli", and anything else "categorical".
    subcomponents: The number in each component, for "gaussian-mixture".
    transform: "diff", "log" or "log-return". The model remembers it, and applies it to all data.
    weights: How much each sequence counts. To hold the mixture's own, use `fixed`.
    method: "em" gives the textbook's iterates; "auto" extrapolates them; "viterbi" gives each row
        wholly to its most probable component.)";

}  // namespace

void bind_fit_mixture(nb::module_& module, nb::class_<Mixture>& mixture) {
  bind_fit_of<Mixture>(module, "MixtureFit", "A fitted mixture and how the fit went.");
  bind_order_comparison(module);
  const TrainOptions training;
  def_verb(mixture, "fit", &train_mixture,
           "Trains from exactly these parameters, with the options of `fit_mixture`.",
           nb::kw_only(), "method"_a = "auto", "max_iterations"_a = training.max_iterations,
           "tolerance"_a = training.tolerance, "progress"_a = nb::none(), "labels"_a = nb::none(),
           "weights"_a = nb::none(), "fixed"_a = nb::none(), "tied"_a = nb::none(),
           "dirichlet"_a = nb::none(), "conjugate"_a = nb::none());
  def_mixture_fitter(module, "fit_mixture",
                     &WithMixtureOptions<with_components<fit_mixture>, Whole>::call,
                     fit_mixture_doc);
  def_mixture_fitter(
      module, "select_mixture",
      &WithMixtureOptions<select_components, Sizes, std::string, std::optional<Whole>>::call,
      "Fits several numbers of components, by default 1 to 5, and chooses as `select_hmm` does.",
      "criterion"_a = to_string(SelectOptions{}.criterion), "folds"_a = nb::none());
  def_mixture_fitter(module, "compare_with_hmm",
                     &WithMixtureOptions<with_components<compare_with_hmm>, Whole>::call,
                     "Tests whether the order of the rows matters, by the likelihood ratio of a\n"
                     "mixture and the HMM with as many states. It takes `fit_mixture`'s options.");
}

}  // namespace markovkit::python
