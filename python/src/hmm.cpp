#include <nanobind/stl/shared_ptr.h>

#include <new>

#include "arguments.hpp"
#include "arrays.hpp"
#include "bindings.hpp"
#include "hmm_pickle.hpp"
#include "models.hpp"
#include "names.hpp"
#include "transform.hpp"
#include "transitions.hpp"
#include "values.hpp"

namespace markovkit::python {
namespace {

HMM build(nb::handle start, const Transitions& transitions,
          const std::shared_ptr<const Emission>& emission) {
  if (!nb::isinstance<nb::str>(start)) return {to_array(start, "start"), transitions, emission};
  const Start rule = to_start(start);
  if (rule != Start(StartRule::stationary)) {
    throw InputError(R"(start must be a probability per state, or "stationary")");
  }
  return HMM(transitions.stationary(), transitions, emission).with_start(rule);
}

Matrix transitions_of(const HMM& model) {
  return from_transitions(model.transitions());
}

nb::str show_model(nb::handle model) {
  Attributes names = {"start", "transitions", "emission"};
  for (const char* name : {"state_names", "columns", "covariates", "regressors"}) {
    if (nb::len(nb::getattr(model, name)) > 0) names.push_back(name);
  }
  return show(model, names);
}

void bind_construction(nb::class_<HMM>& hmm) {
  hmm.def(
         "__init__",
         [](HMM* self, const StartLike& start, const TransitionsLike& transitions,
            const std::shared_ptr<const Emission>& emission, GivenNames state_names,
            GivenNames columns, const std::optional<ArrayLike>& end, GivenNames covariates,
            GivenNames regressors) {
           HMM model = build(start, to_transitions(transitions), emission);
           if (end) model = model.with_end(to_array(*end, "end"));
           new (self) HMM(renamed<state_list, column_list, covariate_list, regressor_list>(
               model, {}, state_names, columns, covariates, regressors));
         },
         "start"_a, "transitions"_a, "emission"_a, nb::kw_only(), "state_names"_a = nb::none(),
         "columns"_a = nb::none(), "end"_a = nb::none(), "covariates"_a = nb::none(),
         "regressors"_a = nb::none(),
         "`start` holds N probabilities, or is \"stationary\". `transitions` is an N x N matrix\n"
         "whose rows sum to one, a SciPy sparse matrix or `Edges`. `columns` names the columns to\n"
         "take from a DataFrame. `end` holds the probability that a sequence stops after each\n"
         "state; the transitions are then those of a sequence that goes on.\n\n"
         "Transitions that vary are `LogitTransitions`, or T x N x N with matrix t for the move "
         "into\n"
         "step t. `covariates` and `regressors` name those columns of a DataFrame.")
      .def(
          "with_start",
          [](const HMM& self, const StartLike& start) { return self.with_start(to_start(start)); },
          "start"_a,
          "The model with another rule for its start: \"estimated\", \"stationary\", \"fixed\",\n"
          "or a vector to hold fixed.")
      .def(
          "with_emission",
          [](const HMM& self, const std::shared_ptr<const Emission>& emission) {
            return self.with_parameters(self.start(), self.transitions(), emission, self.end());
          },
          "emission"_a, "The same model with another emission of as many states and columns.");
}

void bind_order(nb::class_<HMM>& hmm) {
  hmm.def(
         "permuted",
         [](const HMM& self, const ArrayLike& order) {
           std::vector<std::size_t> states;
           for (const double state : to_array(order, "order"))
             states.push_back(to_index(state, self.states() - 1, "order"));
           return self.permuted(states);
         },
         "order"_a, "The same model, in which state k is this one's state `order[k]`.")
      .def("canonical_order", &HMM::canonical_order,
           "The order in which `fit_hmm` numbers states: by their mean in the first column.")
      .def("order_like", &HMM::order_like, "reference"_a,
           "The order that matches these states to the most similar ones of `reference`.")
      .def("aligned", &HMM::aligned, "reference"_a,
           "The same model with its states numbered like those of `reference`.");
}

void bind_attributes(nb::class_<HMM>& hmm) {
  hmm.def_prop_ro("states", &HMM::states, "The number of states, N.")
      .def_prop_ro(
          "start", [](nb::pointer_and_handle<HMM> self) { return frozen(self.p->start(), self.h); },
          "The probability of each state at the first step.")
      .def_prop_ro(
          "start_rule", [](const HMM& self) { return to_string(self.start_rule()); },
          R"(What training does with the start: "estimated", "stationary" or "fixed".)")
      .def_prop_ro(
          "end",
          [](nb::pointer_and_handle<HMM> self) -> std::optional<Floats> {
            if (self.p->end().empty()) return {};
            return frozen(self.p->end(), self.h);
          },
          "The probability that a sequence stops after each state, or None.")
      .def_prop_ro(
          "transitions", &transitions_of,
          "An N x N array, or `Edges` if the model was built from a sparse form. If they vary,\n"
          "`LogitTransitions` or T x N x N.")
      .def_prop_ro(
          "emission", [](const HMM& self) -> Any { return nb::cast(self.shared_emission()); },
          "The `Emission`, as its family's class.")
      .def_prop_ro("parameter_count", &HMM::parameter_count, "The number of free parameters.")
      .def(
          "stationary",
          [](const HMM& self) -> Floats {
            return to_numpy(without_gil([&] { return self.transitions().stationary(); }));
          },
          "The stationary distribution of the states. Raises InputError if there are several.")
      .def("__repr__", &show_model);
}

}  // namespace

nb::class_<HMM> bind_hmm(nb::module_& module) {
  nb::class_<HMM> hmm(module, "HMM", R"(A hidden Markov model with N states. Immutable.

One sequence is a 1-D array, a T x D array, a Series, a DataFrame, a string, or a list of numbers
or tokens. Many are a list of arrays, Series or frames, a 3-D array, `Sequences([...])`, or
concatenated rows with `lengths=`. Results take the form of the input. NaN, None, pandas' NA and
masked entries are missing.

A model with `LogitTransitions` needs `covariates=`, whose row t drives the move into step t, and
one with a regression emission needs `regressors=`. Each has the form of the data, or names columns
of them. A model that remembers their names finds them in a DataFrame by itself.

`threads=` limits the threads of a call and `memory_budget=` its working memory, in bytes. Neither
changes a bit of the result.)");
  bind_construction(hmm);
  bind_order(hmm);
  bind_hmm_pickle(module, hmm);
  def_names<state_list, column_list, covariate_list, regressor_list>(hmm);
  bind_attributes(hmm);
  bind_model_file(hmm);
  bind_transform(hmm);
  return hmm;
}

}  // namespace markovkit::python
