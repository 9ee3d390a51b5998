#include "mixture.hpp"

#include <nanobind/stl/shared_ptr.h>

#include <new>

#include "answers.hpp"
#include "arrays.hpp"
#include "bindings.hpp"
#include "common_verbs.hpp"
#include "forecast.hpp"
#include "models.hpp"
#include "names.hpp"
#include "rules.hpp"
#include "transform.hpp"
#include "values.hpp"

namespace markovkit::python {
namespace {

MARKOVKIT_ANNOTATED(AssignedPath, "Path");

Any responsibilities(const Mixture& model, const Call& call) {
  auto rows =
      without_gil([&] { return model.responsibilities(call.data.sequences(), call.control); });
  return call.data.mirror(to_numpy(std::move(rows)), model.names().states);
}

Any row_log_densities(const Mixture& model, const Call& call) {
  return call.data.mirror(to_numpy(
      without_gil([&] { return model.log_densities(call.data.sequences(), call.control); })));
}

Any assign(const Mixture& model, const Call& call) {
  return call.data.mirror(
      to_numpy(without_gil([&] { return model.assign(call.data.sequences(), call.control); })));
}

AssignedPath assigned_path(const Mixture& model, const Call& call) {
  Path path = without_gil([&] { return model.viterbi(call.data.sequences(), call.control); });
  return imported("markovkit._core", "Path")(call.data.mirror(to_numpy(std::move(path.states))),
                                             path.log_probability, path.log_probabilities);
}

void bind_mixture_changes(nb::class_<Mixture>& mixture) {
  mixture
      .def(
          "__init__",
          [](Mixture* self, const ArrayLike& weights,
             const std::shared_ptr<const Emission>& emission, GivenNames state_names,
             GivenNames columns, GivenNames regressors) {
            const Mixture model(to_array(weights, "weights"), emission);
            new (self) Mixture(renamed<state_list, column_list, regressor_list>(
                model, {}, state_names, columns, regressors));
          },
          "weights"_a, "emission"_a, nb::kw_only(), "state_names"_a = nb::none(),
          "columns"_a = nb::none(), "regressors"_a = nb::none(),
          "`weights` holds K probabilities, and the emission has a state for each component.")
      .def(
          "with_constraints",
          [](const Mixture& self, const std::optional<FixedLike>& fixed,
             const std::optional<TiedLike>& tied) {
            return self.with_constraints(to_constraints(fixed, tied).value_or(Constraints{}));
          },
          "fixed"_a = nb::none(), "tied"_a = nb::none(), "As `HMM.with_constraints`.")
      .def(
          "with_priors",
          [](const Mixture& self, const std::optional<DirichletLike>& dirichlet,
             const std::optional<ConjugateLike>& conjugate) {
            return self.with_priors(to_priors(dirichlet, {}, conjugate).value_or(Priors{}));
          },
          nb::kw_only(), "dirichlet"_a = nb::none(), "conjugate"_a = nb::none(),
          "As `HMM.with_priors`.")
      .def(
          "permuted",
          [](const Mixture& self, const std::vector<std::size_t>& order) {
            return self.permuted(order);
          },
          "order"_a, "The same mixture, in which component k is this one's `order[k]`.")
      .def("canonical_order", &Mixture::canonical_order,
           "The order in which `fit_mixture` numbers components: by their first mean.")
      .def("aligned", &Mixture::aligned, "reference"_a,
           "The same mixture with its components numbered like those of `reference`.")
      .def("to_hmm", &Mixture::to_hmm, "persistence"_a = 0.0,
           "The HMM that keeps its state with this probability, and otherwise draws one from the\n"
           "weights. With 0 it is this very distribution. Its `fit` starts from the mixture.");
}

void bind_mixture_attributes(nb::class_<Mixture>& mixture) {
  mixture.def_prop_ro("components", &Mixture::components, "The number of components, K.")
      .def_prop_ro(
          "weights",
          [](nb::pointer_and_handle<Mixture> self) { return frozen(self.p->weights(), self.h); },
          "The probability of each component.")
      .def_prop_ro(
          "emission", [](const Mixture& self) -> Any { return nb::cast(self.shared_emission()); },
          "The components, as the states of an `Emission`.")
      .def_prop_ro("parameter_count", &Mixture::parameter_count, "The number of free parameters.")
      .def_prop_ro(
          "constraints", [](const Mixture& self) { return from_constraints(self.constraints()); },
          "The keywords of `with_constraints`, as a dict.")
      .def_prop_ro(
          "priors", [](const Mixture& self) { return from_priors(self.priors(), false); },
          "The keywords of `with_priors`, as a dict.")
      .def("__repr__", [](nb::handle self) {
        return show(self, {"weights", "emission"});
      });
  def_names<state_list, column_list, regressor_list>(mixture);
}

void bind_mixture_verbs(nb::class_<Mixture>& mixture) {
  def_log_likelihood(mixture);
  def_verb(mixture, "log_densities", &row_log_densities, "log P(row), for each row.",
           nb::kw_only());
  def_verb(mixture, "responsibilities", &responsibilities,
           "T x K: P(component | row). A row with every value missing gets the weights.",
           nb::kw_only());
  def_verb(mixture, "assign", &assign,
           "The most probable component of each row. Ties go to the lowest.", nb::kw_only());
  for (const char* name : {"filter", "smooth"}) {
    def_verb(mixture, name, &responsibilities,
             "The responsibilities, since other rows tell nothing about a row's component.",
             nb::kw_only());
  }
  def_verb(mixture, "viterbi", &assigned_path, "The assignment, with its log-probability.",
           nb::kw_only());
  def_residuals(mixture, "As `HMM.residuals`. Their autocorrelation shows whether order matters.");
  def_standard_errors(mixture);
  bind_sampling(mixture);
  bind_answers(mixture);
  def_forecasts(mixture);
}

}  // namespace

void bind_mixture(nb::module_& module) {
  nb::class_<Mixture> mixture(module, "Mixture", R"(A mixture of K components. Immutable.

Each row comes from one component, whatever the other rows did. Data take the forms that `HMM`
describes, and results take the form of the input.)");
  bind_mixture_changes(mixture);
  bind_mixture_attributes(mixture);
  bind_mixture_verbs(mixture);
  bind_model_file(mixture);
  bind_transform(mixture);
  bind_fit_mixture(module, mixture);
}

}  // namespace markovkit::python
