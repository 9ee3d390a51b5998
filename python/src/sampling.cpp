#include <algorithm>

#include "answers.hpp"
#include "arguments.hpp"
#include "arrays.hpp"
#include "bindings.hpp"
#include "inputs.hpp"
#include "values.hpp"

namespace markovkit::python {
namespace {

/// A `Draw` as NumPy arrays.
struct Sample {
  Any observations;
  Any states;
};

template <class Model>
Sample sample(const Model& model, const std::optional<Whole>& length,
              const std::optional<Whole>& seed, const std::optional<InputLike>& covariates,
              const std::optional<InputLike>& regressors, const std::optional<Whole>& threads) {
  const Inputs inputs = to_inputs({covariates, regressors}, model.names());
  const std::size_t rows = to_optional_count(length, "length").value_or(rows_of(inputs));
  const std::optional<std::uint64_t> given_seed = to_optional_count(seed, "seed");
  const Control control = to_control(threads);
  Draw draw = without_gil([&] { return model.sample(inputs, rows, given_seed, control); });
  return {to_observations(std::move(draw.observations), model.emission()),
          to_numpy(std::move(draw.states))};
}

}  // namespace

nb::object to_observations(Array<double> values, const Emission& emission) {
  const std::span<const Symbol> symbols = emission.symbols();
  const bool counts = !emission.objection(0.5).empty() &&
                      std::ranges::all_of(values, [](double value) { return value < 0x1p63; });
  const nb::object drawn = to_numpy(std::move(values));
  if (!emission.parts().empty())
    return imported("markovkit._values", "look_up_columns")(
        nb::cast(emission, nb::rv_policy::reference), drawn);
  if (symbols.empty()) return counts ? drawn.attr("astype")("int64") : drawn;
  return imported("markovkit._values", "look_up")(
      std::vector<Symbol>(symbols.begin(), symbols.end()), drawn);
}

void bind_sampling(nb::module_& module, nb::class_<HMM>& hmm) {
  nb::class_<Sample>(module, "Draw", "A sequence drawn from a model.")
      .def(nb::init<Any, Any>(), "observations"_a, "states"_a)
      .def_ro("observations", &Sample::observations,
              "T x D, or T when there is one column. A categorical emission gives its symbols.")
      .def_ro("states", &Sample::states, "The state of each step.")
      .def("__reduce__",
           [](nb::handle self) {
             return reduce(self, {"observations", "states"});
           })
      .def("__repr__", [](nb::handle self) {
        return show(self, {"observations", "states"});
      });

  hmm.def("sample", &sample<HMM>, "length"_a = nb::none(), "seed"_a = nb::none(), nb::kw_only(),
          "covariates"_a = nb::none(), "regressors"_a = nb::none(), "threads"_a = nb::none(),
          "Draws one sequence of `length` steps. Without a seed the values are fresh.\n\n"
          "A model that takes covariates or regressors needs a row of them for each step.");
}

void bind_sampling(nb::class_<Mixture>& mixture) {
  mixture.def(
      "sample",
      [](const Mixture& self, const std::optional<Whole>& length, const std::optional<Whole>& seed,
         const std::optional<InputLike>& regressors, const std::optional<Whole>& threads) {
        return sample(self, length, seed, {}, regressors, threads);
      },
      "length"_a = nb::none(), "seed"_a = nb::none(), nb::kw_only(), "regressors"_a = nb::none(),
      "threads"_a = nb::none(), "As `HMM.sample`. The draw's `states` are the components.");
}

}  // namespace markovkit::python
