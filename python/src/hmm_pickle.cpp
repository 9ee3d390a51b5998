// A small HMM pickles as its model file. A large one pickles as its arrays, since writing and
// reading their digits would take far longer, and Dask sends a model in every iteration.

#include "hmm_pickle.hpp"

#include <nanobind/stl/shared_ptr.h>

#include <algorithm>
#include <limits>

#include "arrays.hpp"
#include "markovkit/model_file.hpp"
#include "rules.hpp"
#include "transitions.hpp"

namespace markovkit::python {

namespace {

constexpr std::size_t most_numbers_as_text = 200;

/// Whether `test` holds for the emission or one of its columns'.
template <class Test>
bool any_part(const Emission& emission, const Test& test) {
  return test(emission) || std::ranges::any_of(emission.parts(), [&](const EmissionPart& part) {
           return test(*part.emission);
         });
}

/// A user's class, whose code no file holds.
bool has_code(const Emission& emission) {
  if (emission.family() != Family::custom) return false;
  const nb::object own = nb::find(&emission);
  return own.is_valid() && !own.type().is(imported("markovkit._core", "CustomEmission"));
}

bool pickles_as_text(const HMM& model) {
  const auto custom = [](const Emission& own) { return own.family() == Family::custom; };
  std::size_t numbers = model.transitions().edge_count();
  for (const auto& [name, values] : model.emission().parameters()) numbers += values.size();
  return numbers <= most_numbers_as_text || model.transitions().varies() ||
         any_part(model.emission(), custom);
}

HMM hmm_from_text(std::string_view text, const std::shared_ptr<const Emission>& code) {
  const HMM model = from_json<HMM>(text);
  return code ? model.with_parameters(model.start(), model.transitions(), code, model.end())
              : model;
}

nb::dict arrays_of(nb::handle self, const HMM& model) {
  nb::dict state;
  for (const char* name : {"start", "start_rule", "end", "emission", "constraints", "priors",
                           "state_names", "columns", "by", "covariates", "regressors"})
    state[name] = self.attr(name);
  state["transform"] = static_cast<int>(model.names().transform);
  // A matrix cannot tell a forbidden move from one that training took to zero.
  const Transitions& moves = model.transitions();
  std::vector<double> allowed(moves.probabilities().begin(), moves.probabilities().end());
  std::vector<std::size_t> zeros;
  for (std::size_t edge = 0; edge < allowed.size(); ++edge) {
    if (allowed[edge] != 0) continue;
    allowed[edge] = std::numeric_limits<double>::min();
    zeros.push_back(edge);
  }
  state["transitions"] = to_matrix(moves, allowed, moves.sparse());
  state["zeros"] = zeros;
  return state;
}

HMM hmm_from_arrays(const nb::dict& state) {
  Transitions moves = to_transitions(nb::object(state["transitions"]));
  if (const auto zeros = nb::cast<std::vector<std::size_t>>(state["zeros"]); !zeros.empty()) {
    std::vector<double> probabilities(moves.probabilities().begin(), moves.probabilities().end());
    for (const std::size_t edge : zeros) probabilities.at(edge) = 0;
    moves = moves.with_probabilities(std::move(probabilities));
  }
  HMM model(to_array(state["start"], "start"), moves,
            nb::cast<std::shared_ptr<const Emission>>(state["emission"]));
  if (!state["end"].is_none()) model = model.with_end(to_array(state["end"], "end"));
  const nb::object rules = state["constraints"], priors = state["priors"];
  const auto names = [&](const char* key) {
    return nb::cast<std::vector<std::string>>(state[key]);
  };
  return model.with_start(to_start(state["start_rule"]))
      .with_constraints(to_constraints(nb::object(rules["fixed"]), nb::object(rules["tied"]))
                            .value_or(Constraints()))
      .with_priors(to_priors(nb::object(priors["dirichlet"]), nb::cast<double>(priors["sticky"]),
                             nb::object(priors["conjugate"]))
                       .value_or(Priors()))
      .with_names({names("state_names"), names("columns"), nb::cast<std::string>(state["by"]),
                   names("covariates"), names("regressors"),
                   static_cast<Transform>(nb::cast<int>(state["transform"]))});
}

Any reduce_hmm(nb::pointer_and_handle<HMM> self) {
  const HMM& model = *self.p;
  const nb::object restore = imported("markovkit._values", "restore");
  if (!pickles_as_text(model)) {
    return nb::object(
        nb::make_tuple(restore, nb::make_tuple("hmm_from_arrays", arrays_of(self.h, model))));
  }
  const nb::object code =
      any_part(model.emission(), has_code) ? nb::cast(model.shared_emission()) : nb::none();
  return nb::object(nb::make_tuple(restore, nb::make_tuple("hmm_from_text", to_json(model), code)));
}

}  // namespace

void bind_hmm_pickle(nb::module_& module, nb::class_<HMM>& hmm) {
  module.def("hmm_from_text", &hmm_from_text, "text"_a, "code"_a.none());
  module.def("hmm_from_arrays", &hmm_from_arrays, "state"_a);
  hmm.def("__reduce__", &reduce_hmm);
}

}  // namespace markovkit::python
