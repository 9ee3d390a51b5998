#include <cmath>
#include <new>

#include "answers.hpp"
#include "arrays.hpp"
#include "bindings.hpp"
#include "common_verbs.hpp"
#include "values.hpp"

namespace markovkit::python {
namespace {

/// A `Path` whose states have the form of the input.
struct MirroredPath {
  Any states;
  double log_probability = 0;
  std::vector<double> log_probabilities;

  bool possible() const { return !std::isinf(log_probability); }
};

using Labels = const std::optional<DataLike>&;

Sequences labelled(const HMM& model, const Call& call, Labels labels) {
  if (!labels) return call.data.sequences();
  return Annotations(labels, {}).annotated(call.data.sequences(), model.names());
}

TotalOrEach log_likelihood(const HMM& model, const Call& call, bool per_sequence, Labels labels) {
  const Sequences data = labelled(model, call, labels);
  if (!per_sequence)
    return nb::cast(without_gil([&] { return model.log_likelihood(data, call.control); }));
  return to_numpy(
      Array<double>(without_gil([&] { return model.log_likelihoods(data, call.control); })));
}

template <Array<double> (HMM::*Pass)(const Sequences&, const Control&) const>
Any per_state(const HMM& model, const Call& call, Labels labels) {
  const Sequences data = labelled(model, call, labels);
  auto rows = without_gil([&] { return (model.*Pass)(data, call.control); });
  return call.data.mirror(to_numpy(std::move(rows)), model.names().states);
}

template <Path (HMM::*Decode)(const Sequences&, const Control&) const>
MirroredPath decode(const HMM& model, const Call& call, Labels labels) {
  const Sequences data = labelled(model, call, labels);
  Path path = without_gil([&] { return (model.*Decode)(data, call.control); });
  return {call.data.mirror(to_numpy(std::move(path.states))), path.log_probability,
          std::move(path.log_probabilities)};
}

MirroredPath most_likely_states(const HMM& model, const Call& call, Labels labels) {
  MirroredPath path = decode<&HMM::most_likely_states>(model, call, labels);
  if (!path.possible()) {
    warn("ImpossiblePathWarning",
         {"the most likely states, taken together, are not a path that the model can take; "
          "viterbi gives the best possible path"});
  }
  return path;
}

double log_probability(const HMM& model, const Call& call, const DataLike& states) {
  const Sequences& data = call.data.sequences();
  const std::vector<std::int32_t> flat = to_states(states, data, model.states());
  return without_gil([&] { return model.log_probability(data, flat, call.control); });
}

void bind_path(nb::module_& module) {
  nb::class_<MirroredPath>(module, "Path", "A state for each step.")
      .def(nb::init<Any, double, std::vector<double>>(), "states"_a, "log_probability"_a,
           "log_probabilities"_a)
      .def_ro("states", &MirroredPath::states, "State numbers, in the form of the input.")
      .def_ro("log_probability", &MirroredPath::log_probability,
              "log P(observations, path), summed over the sequences.")
      .def_prop_ro(
          "log_probabilities",
          [](nb::pointer_and_handle<MirroredPath> self) {
            return frozen(std::span<const double>(self.p->log_probabilities), self.h);
          },
          "The same for each sequence.")
      .def_prop_ro("possible", &MirroredPath::possible,
                   "Whether the model can take this path. A Viterbi path is always possible.")
      .def(
          "segments",
          [](nb::handle self, const std::optional<ArrayLike>& lengths) -> Any {
            return imported("markovkit._answers", "segments")(self, "lengths"_a = lengths);
          },
          nb::kw_only(), "lengths"_a = nb::none(),
          "The runs of one state: see `markovkit.segments`.")
      .def("__reduce__",
           [](nb::handle self) {
             return reduce(self, {"states", "log_probability", "log_probabilities"});
           })
      .def("__repr__", [](nb::handle self) {
        return show(self, {"states", "log_probability"});
      });
}

}  // namespace

void bind_inference(nb::module_& module, nb::class_<HMM>& hmm) {
  bind_path(module);
  module.def(
      "available", [](std::string_view device) { return available(parse_device(device)); },
      "device"_a, "Whether this build and this machine can compute on \"cpu\" or \"cuda\".");
  def_verb(hmm, "log_likelihood", &log_likelihood,
           "log P(observations and any `labels`), summed over the sequences; with `per_sequence`,\n"
           "an array of one for each. An impossible sequence scores minus infinity.",
           nb::kw_only(), "per_sequence"_a = false, "labels"_a = nb::none());
  def_verb(hmm, "filter", &per_state<&HMM::filter>,
           "T x N: P(state at t | rows up to t).\n\n"
           "Uses the past only, so later data never change a row: the one for backtests.",
           nb::kw_only(), "labels"_a = nb::none());
  def_verb(hmm, "smooth", &per_state<&HMM::smooth>,
           "T x N: P(state at t | the whole sequence).\n\n"
           "Each row depends on later data too. `filter` uses the past only.",
           nb::kw_only(), "labels"_a = nb::none());
  def_verb(hmm, "log_forward", &per_state<&HMM::log_forward>,
           "T x N: log alpha = log P(rows up to t, state at t).", nb::kw_only(),
           "labels"_a = nb::none());
  def_verb(hmm, "log_backward", &per_state<&HMM::log_backward>,
           "T x N: log beta = log P(rows after t | state at t).", nb::kw_only(),
           "labels"_a = nb::none());
  def_verb(hmm, "viterbi", &decode<&HMM::viterbi>,
           "The most probable path given the whole sequence. Ties go to the lowest state.\n\n"
           "Each state depends on later data too. `filter` uses the past only.",
           nb::kw_only(), "labels"_a = nb::none());
  def_verb(hmm, "most_likely_states", &most_likely_states,
           "The most probable state of each step on its own, given the whole sequence.\n\n"
           "The model may be unable to take that path. `possible` is then false, and an\n"
           "ImpossiblePathWarning is raised.",
           nb::kw_only(), "labels"_a = nb::none());
  def_verb(hmm, "log_probability", &log_probability,
           "log P(observations, states), where `states` has a state number for each step.",
           "states"_a, nb::kw_only());
}

}  // namespace markovkit::python
