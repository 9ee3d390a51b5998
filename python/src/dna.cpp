#include "markovkit/dna.hpp"

#include <algorithm>

#include "arrays.hpp"
#include "markovkit/fasta.hpp"
#include "models.hpp"
#include "text_tasks.hpp"
#include "values.hpp"

namespace markovkit::python {
namespace {

MARKOVKIT_ANNOTATED(DNALike, "markovkit._dna.DNA");
MARKOVKIT_ANNOTATED(IntervalsLike, "markovkit._dna.Intervals");
MARKOVKIT_ANNOTATED(IntervalList, "list[markovkit._dna.BedInterval]");
MARKOVKIT_ANNOTATED(RecordDict, "dict[str, str]");
MARKOVKIT_ANNOTATED(DNAPath, "Path");
MARKOVKIT_ANNOTATED(DNADraw, "Draw");

using ThreadLimit = const std::optional<Whole>&;

nb::object dna_helper(const char* name) {
  return imported("markovkit._dna", name);
}

/// The records of one call, and the way back to the form in which they came.
struct DNACall {
  Control control;
  Sequences data;
  bool single = false;

  /// `rows` has a row per letter.
  Any mirror(nb::object rows) const {
    if (single) return rows;
    const nb::list parts = split_rows(rows, data);
    const auto names = data.sequence_names();
    if (names.empty()) return nb::object(parts);
    nb::dict by_name;
    for (std::size_t k = 0; k < names.size(); ++k) by_name[nb::cast(names[k])] = parts[k];
    if (by_name.size() < names.size())
      throw InputError("several records have the same name, so they cannot be told apart");
    return nb::object(by_name);
  }
};

DNACall to_dna(nb::handle given, ThreadLimit threads) {
  const Control control = to_control(threads);
  if (nb::cast<bool>(dna_helper("is_file")(given))) {
    const auto path = nb::cast<std::filesystem::path>(given);
    return {control, without_gil([&] { return read_dna(path, control); })};
  }
  const nb::object records = dna_helper("records")(given);
  const auto texts = nb::cast<std::vector<std::string_view>>(records[0]);
  const Sequences data = without_gil([&] { return Sequences::from_text(texts); });
  return {control, data.with_sequence_names(nb::cast<std::vector<std::string>>(records[1])),
          nb::cast<bool>(records[2])};
}

std::vector<BedInterval> to_intervals(nb::handle given) {
  if (nb::isinstance<nb::str>(given) || nb::hasattr(given, "__fspath__")) {
    const auto path = nb::cast<std::filesystem::path>(given);
    const Control control = to_control({});
    return without_gil([&] { return read_bed(path, control); });
  }
  std::vector<BedInterval> intervals;
  for (const nb::handle row : dna_helper("interval_rows")(given)) {
    intervals.push_back({nb::cast<std::string>(row[0]), to_count(nb::object(row[1]), "a start"),
                         to_count(nb::object(row[2]), "an end"), nb::cast<std::string>(row[3])});
  }
  return intervals;
}

IntervalList interval_list(const std::vector<BedInterval>& intervals) {
  const nb::object type = dna_helper("BedInterval");
  const nb::object make = nb::tuple().type().attr("__new__");
  nb::list all;
  for (const BedInterval& own : intervals) {
    const nb::object interval =
        make(type, nb::make_tuple(own.record, own.start, own.end, own.name));
    // It can be in no cycle. Python sees that of a plain tuple, but would go over these again and
    // again.
    PyObject_GC_UnTrack(interval.ptr());
    all.append(interval);
  }
  return nb::object(all);
}

RecordDict read_records(const std::filesystem::path& path) {
  const Control control = to_control({});
  const std::vector<FastaRecord> records = without_gil([&] { return read_fasta(path, control); });
  nb::dict by_name;
  for (const auto& [name, letters] : records) {
    const nb::object key = nb::cast(name);
    if (by_name.contains(key))
      throw InputError(path.string() + ": several records are named \"" + name + '"');
    by_name[key] = letters;
  }
  return nb::object(by_name);
}

void def_dna_rows(nb::class_<DNAModel>& model_class, const char* name,
                  Array<double> (DNAModel::*verb)(const Sequences&, const Control&) const,
                  const char* doc) {
  model_class.def(
      name,
      [verb](const DNAModel& model, const DNALike& data, ThreadLimit threads) {
        const DNACall call = to_dna(data, threads);
        return call.mirror(
            to_numpy(without_gil([&] { return (model.*verb)(call.data, call.control); })));
      },
      "data"_a, nb::kw_only(), "threads"_a = nb::none(), doc);
}

void def_dna_path(nb::class_<DNAModel>& model_class, const char* name,
                  Path (DNAModel::*verb)(const Sequences&, const Control&) const, const char* doc) {
  model_class.def(
      name,
      [verb](const DNAModel& model, const DNALike& data, ThreadLimit threads) -> DNAPath {
        const DNACall call = to_dna(data, threads);
        Path path = without_gil([&] { return (model.*verb)(call.data, call.control); });
        return imported("markovkit._core", "Path")(call.mirror(to_numpy(std::move(path.states))),
                                                   path.log_probability, path.log_probabilities);
      },
      "data"_a, nb::kw_only(), "threads"_a = nb::none(), doc);
}

Any score_dna(const DNAModel& model, const DNALike& data, bool per_sequence, ThreadLimit threads) {
  const DNACall call = to_dna(data, threads);
  if (per_sequence)
    return to_numpy(
        without_gil([&] { return Array<double>(model.log_likelihoods(call.data, call.control)); }));
  return nb::cast(without_gil([&] { return model.log_likelihood(call.data, call.control); }));
}

double score_dna_path(const DNAModel& model, const DNALike& data, const Any& states,
                      ThreadLimit threads) {
  const DNACall call = to_dna(data, threads);
  std::vector<std::int32_t> path;
  for (const double state : to_array(dna_helper("joined")(states), "states"))
    path.push_back(static_cast<std::int32_t>(to_index(state, model.states() - 1, "states")));
  return without_gil([&] { return model.log_probability(call.data, path, call.control); });
}

IntervalList annotate_dna(const DNAModel& model, const DNALike& data, std::string_view method,
                          ThreadLimit threads) {
  const DecodeMethod chosen = parse_decode_method(method);
  const DNACall call = to_dna(data, threads);
  return interval_list(
      without_gil([&] { return model.annotate(call.data, chosen, call.control); }));
}

DNADraw sample_dna(const DNAModel& model, const Whole& length, const std::optional<Whole>& seed,
                   ThreadLimit threads) {
  const std::size_t count = to_count(length, "length");
  const std::optional<std::uint64_t> given_seed = to_optional_count(seed, "seed");
  const Control control = to_control(threads);
  Draw draw = without_gil([&] { return model.sample(count, given_seed, control); });
  std::string letters(count, 'N');
  std::ranges::transform(draw.observations, letters.begin(),
                         [](double base) { return "ACGT"[static_cast<int>(base)]; });
  return imported("markovkit._core", "Draw")(letters, to_numpy(std::move(draw.states)));
}

void bind_dna_attributes(nb::class_<DNAModel>& model) {
  using Self = nb::pointer_and_handle<DNAModel>;
  model
      .def(
          "__init__",
          [](DNAModel* self, const ArrayLike& start, const ArrayLike& transitions,
             const ArrayLike& probabilities, const std::optional<std::vector<std::string>>& names) {
            new (self) DNAModel(to_array(start, "start"), to_array(transitions, "transitions"),
                                to_array(probabilities, "probabilities"),
                                names.value_or(std::vector<std::string>()));
          },
          "start"_a, "transitions"_a, "probabilities"_a, nb::kw_only(),
          "state_names"_a = nb::none(),
          "`probabilities` is N x contexts x 4, for all the `contexts` or only the 4^k longest.")
      .def_prop_ro("states", &DNAModel::states, "The number of states, N.")
      .def_prop_ro("order", &DNAModel::order, "How many bases before it a base depends on.")
      .def_prop_ro(
          "state_names", [](const DNAModel& self) { return self.names().states; },
          "A name per state, or none.")
      .def_prop_ro(
          "start", [](Self self) { return frozen(self.p->start(), self.h); },
          "The probability of each state at a record's first letter.")
      .def_prop_ro(
          "transitions", [](const DNAModel& self) { return frozen(self.transitions().dense()); },
          "N x N, from a row's state to a column's.")
      .def_prop_ro(
          "probabilities", [](Self self) { return frozen(self.p->probabilities(), self.h); },
          "N x contexts x 4: those of A, C, G and T.")
      .def_prop_ro("contexts", &DNAModel::contexts,
                   R"("", "A", "C", "G", "T", "AA" and so on. The shorter serve a record's start.)")
      .def_prop_ro("parameter_count", &DNAModel::parameter_count, "The number of free parameters.")
      .def("__repr__", [](nb::handle self) {
        return show(self, {"order", "state_names", "transitions"});
      });
}

void bind_dna_verbs(nb::class_<DNAModel>& model) {
  model
      .def("annotate", &annotate_dna, "data"_a, nb::kw_only(), "method"_a = "viterbi",
           "threads"_a = nb::none(),
           R"(The runs of every state but "background", by "viterbi", "smooth" or "filter".)")
      .def("log_likelihood", &score_dna, "data"_a, nb::kw_only(), "per_sequence"_a = false,
           "threads"_a = nb::none(), "log P(letters), in all or as an array with each record's.")
      .def("log_probability", &score_dna_path, "data"_a, "states"_a, nb::kw_only(),
           "threads"_a = nb::none(), "log P(letters, states), with states as a Path has them.")
      .def("sample", &sample_dna, "length"_a, "seed"_a = nb::none(), nb::kw_only(),
           "threads"_a = nb::none(), "Draws a string of bases. Without a seed they are fresh.");
  def_dna_rows(model, "filter", &DNAModel::filter, "T x N: P(state | the letters up to there).");
  def_dna_rows(model, "smooth", &DNAModel::smooth, "T x N: P(state | the whole record).");
  def_dna_path(model, "viterbi", &DNAModel::viterbi, "The most probable path.");
  def_dna_path(model, "most_likely_states", &DNAModel::most_likely_states,
               "The most probable state of each letter on its own.");
}

void bind_dna_files(nb::module_& module) {
  module.def("read_fasta", &read_records, "path"_a,
             "The letters of each record by its name, in their own case and any alphabet.");
  module.def(
      "read_bed",
      [](const std::filesystem::path& path) { return interval_list(to_intervals(nb::cast(path))); },
      "path"_a, "The intervals of a BED file.");
  module.def(
      "write_bed",
      [](const IntervalsLike& intervals, const std::filesystem::path& path) {
        const std::vector<BedInterval> all = to_intervals(intervals);
        OutputFile out(path);
        write_bed(all, out);
        out.commit();
      },
      "intervals"_a, "path"_a, "Writes rows of (record, start, end, name) atomically.");
}

Fit<DNAModel> fit_dna_to(const DNALike& data, const IntervalsLike& intervals, const Whole& order,
                         const std::optional<std::string>& name, ThreadLimit threads) {
  const std::vector<BedInterval> known = to_intervals(intervals);
  const DNACall call = to_dna(data, threads);
  const DNAOptions options = {to_count(order, "order"), name.value_or(""), call.control};
  return run_fit([&] { return fit_dna(call.data, known, options); });
}

}  // namespace

void bind_dna(nb::module_& module) {
  nb::class_<DNAModel> model(module, "DNAModel",
                             R"(An HMM of DNA in which a base depends on the k before it. Immutable.

Data are a string of letters, a list or dict of them, or the path of FASTA. Results are an array, a
list or a dict to match, and a dict for a file. Ambiguity codes are summed over.)");
  bind_dna_attributes(model);
  bind_dna_verbs(model);
  bind_model_file(model);
  bind_dna_files(module);
  bind_fit_of<DNAModel>(module, "DNAFit", "A trained DNA model.");
  module.def("fit_dna", &fit_dna_to, "data"_a, "intervals"_a, nb::kw_only(),
             "order"_a = DNAOptions().order, "name"_a = nb::none(), "threads"_a = nb::none(),
             R"(Learns a state for each name among the intervals, and "background" for the rest.

Args:
    data: As `DNAModel` takes them.
    intervals: The path of BED, or rows of (record, start, end, name). The name may be left out,
        and so may the record if there is only one.
    order: How many bases before it a base depends on, up to 8.
    name: Makes all the intervals one state of this name.
    threads: The most threads to use.)");
}

}  // namespace markovkit::python
