// The k best paths, draws from the posterior, two-step posteriors, imputing and segments.

#include "answers.hpp"

#include "labels.hpp"
#include "markovkit/segments.hpp"
#include "verb.hpp"

namespace markovkit::python {
namespace {

MARKOVKIT_ANNOTATED(Paths, "list[Path]");

using Labels = const std::optional<DataLike>&;
using Seed = const std::optional<Whole>&;

/// Runs `work` on the data with their labels, without the GIL.
template <class Model, class Work>
auto on_labelled(const Model& model, const Call& call, Labels labels, const Work& work) {
  const Annotations known(labels, {});
  const Sequences data = known.annotated(call.data.sequences(), model.names());
  return without_gil([&] { return work(data); });
}

Paths best_paths(const HMM& model, const Call& call, const Whole& count, Labels labels) {
  const std::size_t wanted = to_count(count, "count");
  const nb::object path_class = imported("markovkit._core", "Path");
  nb::list paths;
  const auto rank = [&](const Sequences& data) {
    return model.best_paths(data, wanted, call.control);
  };
  for (Path& path : on_labelled(model, call, labels, rank)) {
    paths.append(path_class(call.data.mirror(to_numpy(std::move(path.states))),
                            path.log_probability, path.log_probabilities));
  }
  return {paths};
}

Any sample_paths(const HMM& model, const Call& call, const Whole& count, Seed seed, Labels labels) {
  const std::size_t wanted = to_count(count, "count");
  const auto given = to_optional_count(seed, "seed");
  const nb::object paths = to_numpy(on_labelled(model, call, labels, [&](const Sequences& data) {
    return model.sample_paths(data, wanted, given, call.control);
  }));
  return imported("markovkit._answers",
                  "path_per_row")(call.data.mirror(paths.attr("T").attr("copy")()));
}

Any two_step_posteriors(const HMM& model, const Call& call, Labels labels) {
  const nb::object pairs = to_numpy(on_labelled(model, call, labels, [&](const Sequences& data) {
    return model.two_step_posteriors(data, call.control);
  }));
  const Sequences& data = call.data.sequences();
  std::vector<std::size_t> lengths(data.size());
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence)
    lengths[sequence] = data.length(sequence);
  return imported("markovkit._answers", "split_moves")(pairs, lengths, call.data.layout_name());
}

template <class Model>
Any as_data(Array<double> values, const Model& model, const Call& call, bool drawn) {
  const Emission& emission = model.emission();
  const auto given = call.data.sequences().column_names();
  std::vector<std::string> names = model.names().columns;
  if (names.empty()) names.assign(given.begin(), given.end());
  if (names.empty() && emission.columns() == 1) names = {"value"};
  // The expectation of a count is not a whole number.
  const bool plain = !drawn && emission.symbols().empty() && emission.parts().empty();
  return call.data.mirror(
      plain ? to_numpy(std::move(values)) : to_observations(std::move(values), emission), names);
}

template <class Model>
Any impute(const Model& model, const Call& call, Labels labels) {
  const auto fill = [&](const Sequences& data) { return model.impute(data, call.control); };
  return as_data(on_labelled(model, call, labels, fill), model, call, false);
}

template <class Model>
Any sample_missing(const Model& model, const Call& call, Seed seed, Labels labels) {
  const auto given = to_optional_count(seed, "seed");
  const auto fill = [&](const Sequences& data) {
    return model.sample_missing(data, given, call.control);
  };
  return as_data(on_labelled(model, call, labels, fill), model, call, true);
}

template <class Model>
void def_imputing(nb::class_<Model>& model_class) {
  const auto labels = "labels"_a = nb::none();
  def_verb(model_class, "impute", &impute<Model>,
           "The data with each missing value replaced by its expectation given the whole\n"
           "sequence. A symbol is replaced by the likeliest.",
           nb::kw_only(), labels);
  def_verb(model_class, "sample_missing", &sample_missing<Model>,
           "The data with the missing values drawn jointly from their posterior.",
           "seed"_a = nb::none(), nb::kw_only(), labels);
}

/// Calls `visit(value)` for every value, in order.
template <class Visit>
void for_each_state(const Sequences& given, const Visit& visit) {
  for (std::size_t sequence = 0; sequence < given.size(); ++sequence) {
    std::visit(
        [&](const auto* values) {
          for (const auto value : std::span(values, given.length(sequence) * given.columns()))
            visit(static_cast<double>(value));
        },
        given.values(sequence));
  }
}

Any find_segments(const DataLike& path, const std::optional<ArrayLike>& lengths) {
  const Data read(path, lengths ? nb::handle(*lengths) : nb::handle(), {});
  const Sequences& data = read.sequences();
  if (data.coded() || data.columns() != 1)
    throw InputError("a path is one column of state numbers");
  auto states = Array<std::int32_t>::uninitialized({data.rows()});
  std::size_t row = 0;
  for_each_state(data, [&](double state) {
    if (row > 0 && state == states[row - 1])
      states[row] = states[row - 1];
    else
      states[row] =
          state == -1 ? -1 : static_cast<std::int32_t>(to_index(state, max_states - 1, "states"));
    ++row;
  });
  std::vector<double> runs;
  for_each_segment(states, data, [&](const Segment& run) {
    for (const std::size_t value : {run.sequence, run.start, run.end})
      runs.push_back(static_cast<double>(value));
    runs.push_back(run.state);
    runs.push_back(static_cast<double>(data.offset(run.sequence) + run.start));
  });
  return {nb::make_tuple(to_numpy(Array<double>::from({runs.size() / 5, 5}, runs)), data.size(),
                         read.mirror(to_numpy(std::move(states))))};
}

}  // namespace

std::vector<std::int32_t> to_states(nb::handle states, const Sequences& data,
                                    std::size_t state_count) {
  const Data read(states, {}, {});
  const Sequences& given = read.sequences();
  if (given.coded()) throw InputError("states must be numbers, not names");
  for (std::size_t sequence = 0; given.size() > 1 && sequence < given.size(); ++sequence) {
    if (given.size() != data.size() ||
        given.length(sequence) * given.columns() != data.length(sequence))
      throw InputError("the states and the data differ in the number or lengths of sequences");
  }
  std::vector<std::int32_t> flat;
  flat.reserve(data.rows());
  for_each_state(given, [&](double state) {
    flat.push_back(static_cast<std::int32_t>(to_index(state, state_count - 1, "states")));
  });
  return flat;
}

void bind_answers(nb::module_& module, nb::class_<HMM>& hmm) {
  module.def("find_segments", &find_segments, "path"_a, "lengths"_a.none());
  const auto labels = "labels"_a = nb::none();
  def_verb(hmm, "best_paths", &best_paths,
           "The `count` most probable paths, best first, or all that are possible if fewer.\n\n"
           "Path k holds each sequence's own path of rank k; one that has none gets states of -1.",
           "count"_a, nb::kw_only(), labels);
  def_verb(hmm, "sample_paths", &sample_paths,
           "Count x T: paths drawn independently from P(path | the whole sequence).\n\n"
           "Without a seed they are fresh. For pandas data, the index becomes the columns.",
           "count"_a = 1, "seed"_a = nb::none(), nb::kw_only(), labels);
  def_verb(hmm, "two_step_posteriors", &two_step_posteriors,
           "(T - 1) x N x N: P(state i at t, state j at t + 1 | the whole sequence).",
           nb::kw_only(), labels);
  def_imputing(hmm);
}

void bind_answers(nb::class_<Mixture>& mixture) {
  def_imputing(mixture);
}

}  // namespace markovkit::python
