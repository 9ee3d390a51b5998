// A small HMM pickles as its model file. A large one pickles as its arrays, since writing and
// reading their digits would take far longer, and Dask sends a model in every iteration.

#include "hmm_pickle.hpp"

#include <nanobind/stl/shared_ptr.h>

#include <algorithm>
#include <bit>
#include <cstring>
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
  if (model.transitions().varies() || any_part(model.emission(), custom)) return true;
  std::size_t numbers = model.transitions().edge_count();
  if (numbers > most_numbers_as_text) return false;
  for (const auto& [name, values] : model.emission().parameters()) numbers += values.size();
  return numbers <= most_numbers_as_text;
}

HMM hmm_from_text(std::string_view text, const std::shared_ptr<const Emission>& code) {
  const HMM model = from_json<HMM>(text);
  return code ? model.with_parameters(model.start(), model.transitions(), code, model.end())
              : model;
}

// Bytes pickle several times faster than a NumPy array. All supported processors order them alike.
static_assert(std::endian::native == std::endian::little);

nb::bytes as_bytes(std::span<const double> values) {
  return nb::bytes(values.data(), values.size_bytes());
}

Array<double> from_bytes(nb::handle given, Shape shape) {
  const auto bytes = nb::cast<nb::bytes>(given);
  if (bytes.size() != detail::element_count(shape) * sizeof(double))
    throw InputError("the pickle is damaged: an array has the wrong size");
  auto values = Array<double>::uninitialized(std::move(shape));
  std::memcpy(values.data(), bytes.c_str(), bytes.size());
  return values;
}

void put_transitions(const Transitions& moves, nb::dict& state) {
  std::span<const double> values = moves.probabilities();
  std::vector<double> allowed;
  if (std::ranges::count(values, 0.0) > 0) {
    // A matrix cannot tell a forbidden move from one that training took to zero.
    allowed.assign(values.begin(), values.end());
    std::vector<std::size_t> zeros;
    for (std::size_t edge = 0; edge < allowed.size(); ++edge) {
      if (allowed[edge] != 0) continue;
      allowed[edge] = std::numeric_limits<double>::min();
      zeros.push_back(edge);
    }
    state["zeros"] = zeros;
    values = allowed;
  }
  if (moves.sparse()) {
    state["edges"] = to_edges(moves, values);
  } else {
    const bool full = values.size() == moves.states() * moves.states();
    state["matrix"] = full ? as_bytes(values) : as_bytes(moves.spread(values));
  }
}

Transitions take_transitions(const nb::dict& state, std::size_t states) {
  Transitions moves = state.contains("edges")
                          ? to_transitions(nb::object(state["edges"]))
                          : Transitions(from_bytes(state["matrix"], {states, states}));
  if (!state.contains("zeros")) return moves;
  std::vector<double> probabilities(moves.probabilities().begin(), moves.probabilities().end());
  for (const std::size_t edge : nb::cast<std::vector<std::size_t>>(state["zeros"]))
    probabilities.at(edge) = 0;
  return moves.with_probabilities(std::move(probabilities));
}

/// An emission that is made of others pickles itself.
void put_emission(const HMM& model, nb::dict& state) {
  const Emission& emission = model.emission();
  if (!emission.parts().empty()) {
    state["emission"] = model.shared_emission();
    return;
  }
  nb::list arrays;
  for (const auto& [name, values] : emission.parameters())
    arrays.append(nb::make_tuple(name, values.shape(), as_bytes(values)));
  const std::vector<Symbol> symbols(emission.symbols().begin(), emission.symbols().end());
  state["emission"] = nb::make_tuple(to_string(emission.family()), arrays, symbols);
}

std::shared_ptr<const Emission> take_emission(const nb::object& given) {
  if (!nb::isinstance<nb::tuple>(given)) return nb::cast<std::shared_ptr<const Emission>>(given);
  Parameters parameters;
  for (const nb::handle array : nb::object(given[1]))
    parameters[nb::cast<std::string>(array[0])] = from_bytes(array[2], nb::cast<Shape>(array[1]));
  return make_emission(parse_family(nb::cast<std::string>(given[0])), std::move(parameters),
                       nb::cast<std::vector<Symbol>>(given[2]));
}

/// What the model does not have is left out.
nb::dict arrays_of(const HMM& model) {
  nb::dict state;
  state["start"] = as_bytes(model.start());
  put_transitions(model.transitions(), state);
  put_emission(model, state);
  if (!model.end().empty()) state["end"] = as_bytes(model.end());
  if (!model.constraints().empty()) state["constraints"] = from_constraints(model.constraints());
  if (!model.priors().empty()) state["priors"] = from_priors(model.priors(), true);
  const Names& names = model.names();
  state["words"] =
      nb::make_tuple(to_string(model.start_rule()), names.states, names.columns, names.by,
                     names.covariates, names.regressors, static_cast<int>(names.transform));
  return state;
}

HMM hmm_from_arrays(const nb::dict& state) {
  const auto emission = take_emission(state["emission"]);
  const std::size_t states = emission ? emission->states() : 0;
  HMM model(from_bytes(state["start"], {states}), take_transitions(state, states), emission);
  if (state.contains("end")) model = model.with_end(from_bytes(state["end"], {states}));
  const nb::object words = state["words"];
  model = model.with_start(to_start(nb::object(words[0])));
  if (state.contains("constraints")) {
    const nb::object rules = state["constraints"];
    model = model.with_constraints(
        *to_constraints(nb::object(rules["fixed"]), nb::object(rules["tied"])));
  }
  if (state.contains("priors")) {
    const nb::object priors = state["priors"];
    model = model.with_priors(*to_priors(nb::object(priors["dirichlet"]),
                                         nb::cast<double>(priors["sticky"]),
                                         nb::object(priors["conjugate"])));
  }
  const auto names = [&](int at) { return nb::cast<std::vector<std::string>>(words[at]); };
  return model.with_names({names(1), names(2), nb::cast<std::string>(words[3]), names(4), names(5),
                           static_cast<Transform>(nb::cast<int>(words[6]))});
}

Any reduce_hmm(const HMM& model) {
  const nb::object restore = imported("markovkit._values", "restore");
  if (!pickles_as_text(model)) {
    return nb::object(nb::make_tuple(restore, nb::make_tuple("hmm_from_arrays", arrays_of(model))));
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
