#include "profile.hpp"

#include <nanobind/stl/pair.h>

#include <new>
#include <utility>

#include "arrays.hpp"
#include "markovkit/profile_files.hpp"
#include "models.hpp"

namespace markovkit::python {
namespace {

MARKOVKIT_ANNOTATED(ScoredLetters, "str | markovkit._profile.Letters");
MARKOVKIT_ANNOTATED(FileOrLetters, "str | os.PathLike[str] | markovkit._profile.Letters");
MARKOVKIT_ANNOTATED(HitList, "list[markovkit._profile.ProfileHit]");
MARKOVKIT_ANNOTATED(DomainList, "list[markovkit._profile.ProfileDomain]");

using Threads = const std::optional<Whole>&;

nb::object profile_helper(const char* name) {
  return imported("markovkit._profile", name);
}

std::optional<std::filesystem::path> as_file(nb::handle given) {
  if (!nb::isinstance<nb::str>(given) && !nb::hasattr(given, "__fspath__")) return {};
  return nb::cast<std::filesystem::path>(given);
}

ProfileTargets to_targets(nb::handle given) {
  using Strings = std::vector<std::string>;
  auto both = nb::cast<std::pair<Strings, Strings>>(profile_helper("letters_and_names")(given));
  return {std::move(both.first), std::move(both.second)};
}

DomainList domain_list(const std::vector<ProfileDomain>& domains, nb::handle make) {
  nb::list all;
  for (const ProfileDomain& d : domains) {
    all.append(make(d.start, d.end, d.profile_start, d.profile_end, d.envelope_start,
                    d.envelope_end, d.e_value, d.score, d.bias, d.consensus, d.agreement,
                    d.residues));
  }
  return nb::object(all);
}

HitList hit_list(const std::vector<ProfileHit>& hits) {
  const nb::object make = profile_helper("ProfileHit");
  const nb::object make_domain = profile_helper("ProfileDomain");
  nb::list all;
  for (const ProfileHit& hit : hits) {
    all.append(make(hit.profile, hit.target, hit.description, hit.index, hit.length,
                    hit.strand == Strand::minus ? "-" : "+", hit.e_value, hit.score, hit.bias,
                    hit.forward, hit.viterbi, nb::object(domain_list(hit.domains, make_domain))));
  }
  return nb::object(all);
}

Any profile_scores(const Profile& self, const ScoredLetters& sequences, std::string_view method,
                   Threads threads) {
  const bool one = nb::isinstance<nb::str>(sequences);
  const ProfileTargets targets =
      to_targets(one ? nb::object(nb::make_tuple(sequences)) : nb::object(sequences));
  const Control control = to_control(threads);
  Array<double> scores =
      without_gil([&] { return self.score(targets, parse_profile_method(method), control); });
  return one ? nb::cast(scores[0]) : to_numpy(std::move(scores));
}

HitList profile_search(const Profile& self, const FileOrLetters& targets, double e_value,
                       std::optional<double> min_score, bool gathering,
                       std::optional<double> database_size, std::string_view strand, bool filter,
                       bool bias, Threads threads) {
  const ProfileSearchOptions options = {e_value,
                                        min_score,
                                        gathering,
                                        database_size,
                                        filter,
                                        bias,
                                        parse_strand(strand),
                                        to_control(threads)};
  if (const auto file = as_file(targets)) {
    return hit_list(without_gil([&] { return search_fasta({&self, 1}, *file, options); }));
  }
  const ProfileTargets letters = to_targets(targets);
  return hit_list(without_gil([&] { return self.search(letters, options); }));
}

Fit<Profile> fitted_profile(const FileOrLetters& alignment, std::optional<std::string> name,
                            const std::optional<std::string>& alphabet, double occupancy,
                            bool reference, const std::optional<ArrayLike>& weights,
                            bool equal_weights, std::optional<double> effective_sequences,
                            const Whole& seed, Threads threads) {
  FitProfileOptions options = {.name = std::move(name),
                               .occupancy = occupancy,
                               .reference = reference,
                               .equal_weights = equal_weights,
                               .effective_sequences = effective_sequences,
                               .seed = to_count(seed, "seed"),
                               .control = to_control(threads)};
  if (alphabet) options.alphabet = parse_profile_alphabet(*alphabet);
  if (weights) {
    const Array<double> each = to_array(*weights, "weights");
    options.weights.assign(each.begin(), each.end());
  }
  if (const auto file = as_file(alignment)) {
    return run_fit([&] { return fit_profile(read_alignment(*file), options); });
  }
  ProfileTargets rows = to_targets(alignment);
  const Alignment given = {std::move(rows.sequences), std::move(rows.names)};
  return run_fit([&] { return fit_profile(given, options); });
}

template <class Value>
void def_parameter(nb::class_<Profile>& profile, const char* name, Value ProfileParameters::*member,
                   const char* doc) {
  profile.def_prop_ro(
      name,
      [member](const Profile& self) {
        if constexpr (std::is_same_v<Value, Array<double>>) {
          return frozen(self.parameters().*member, nb::find(&self));
        } else {
          return self.parameters().*member;
        }
      },
      doc);
}

void bind_profile_parameters(nb::class_<Profile>& profile) {
  using Own = ProfileParameters;
  profile.def(
      "__init__",
      [](Profile* self, const ArrayLike& matches, const ArrayLike& transitions,
         std::string_view alphabet, std::string name) {
        Own model = {.alphabet = parse_profile_alphabet(alphabet),
                     .matches = to_array(matches, "matches"),
                     .transitions = to_array(transitions, "transitions"),
                     .name = std::move(name)};
        const Control control = to_control({});
        without_gil([&] { new (self) Profile(std::move(model), control); });
      },
      "matches"_a, "transitions"_a, nb::kw_only(), "alphabet"_a = to_string(Own().alphabet),
      "name"_a = Own().name, "Checks and calibrates a profile. The attributes give the shapes.");
  def_parameter(profile, "matches", &Own::matches, "M x K, over `residues`.");
  def_parameter(profile, "transitions", &Own::transitions,
                "(M + 1) x 7: MM, MI, MD, IM, II, DM and DD. Row 0 leaves the start.");
  def_parameter(profile, "name", &Own::name, "What hits call the profile.");
  def_parameter(profile, "accession", &Own::accession, "Empty if it has none.");
  def_parameter(profile, "description", &Own::description, "Empty if it has none.");
  def_parameter(profile, "alignment_columns", &Own::alignment_columns,
                "Each position's column in the alignment; empty if that is unknown.");
  def_parameter(profile, "effective_sequences", &Own::effective_sequences,
                "The total weight that the alignment's rows were given; 0 if that is unknown.");
  def_parameter(profile, "gathering", &Own::gathering,
                "A curator's cutoffs for a target and for a domain; empty if there are none.");
  profile.def_prop_ro("length", &Profile::length, "M, the number of positions.")
      .def_prop_ro("consensus", &Profile::consensus, "Well-conserved residues are in upper case.")
      .def_prop_ro("relative_entropy", &Profile::relative_entropy, "The mean, in bits a position.")
      .def_prop_ro(
          "alphabet", [](const Profile& self) { return to_string(self.parameters().alphabet); },
          R"("protein", "dna" or "rna".)")
      .def_prop_ro(
          "residues", [](const Profile& self) { return residues_of(self.parameters().alphabet); },
          "The K letters, in the order of the columns of `matches`.")
      .def("to_hmmer", &to_hmmer, "HMMER3 text, which `save` writes to a name that ends in .hmm.")
      .def("__repr__", [](const Profile& self) {
        return nb::str("Profile(name={!r}, alphabet={!r}, length={})")
            .format(self.parameters().name, to_string(self.parameters().alphabet), self.length());
      });
}

void bind_profile_verbs(nb::class_<Profile>& profile) {
  const ProfileSearchOptions usual;
  profile
      .def("score", &profile_scores, "sequences"_a, "method"_a = "forward", nb::kw_only(),
           "threads"_a = nb::none(),
           "The \"forward\" or \"viterbi\" score in bits, without filter or correction: a float "
           "for\n"
           "a string, and an array for a list or dict of strings.")
      .def(
          "align",
          [](const Profile& self, const std::string& sequence) {
            const Control control = to_control({});
            return domain_list(without_gil([&] { return self.align(sequence, control); }),
                               profile_helper("ProfileDomain"));
          },
          "sequence"_a, "The domains of one sequence, however weak, with their alignments.")
      .def("search", &profile_search, "targets"_a, nb::kw_only(), "e_value"_a = usual.e_value,
           "min_score"_a = nb::none(), "gathering"_a = usual.gathering,
           "database_size"_a = nb::none(), "strand"_a = to_string(usual.strand),
           "filter"_a = usual.filter, "bias"_a = usual.bias, "threads"_a = nb::none(),
           R"(The hits, best first, in a FASTA file or in a list or dict of strings.

Args:
    e_value: The largest E-value to report.
    min_score, gathering: Report by this score, or by the profile's own cutoffs, instead.
    database_size: The number of targets that E-values assume.
    strand: "plus", "minus" or "both", for DNA and RNA.
    filter: Whether to skip targets without a promising ungapped alignment.
    bias: Whether to correct scores for composition.)");
}

}  // namespace

void bind_profile(nb::module_& module) {
  nb::class_<Profile> profile(module, "Profile", "A profile HMM of a protein, DNA or RNA family.");
  bind_profile_parameters(profile);
  bind_profile_verbs(profile);
  bind_model_file(profile);
  bind_fit_of<Profile>(module, "ProfileFit", "What `fit_profile` returns.");

  const FitProfileOptions usual;
  module.def("fit_profile", &fitted_profile, "alignment"_a, nb::kw_only(), "name"_a = nb::none(),
             "alphabet"_a = nb::none(), "occupancy"_a = usual.occupancy,
             "reference"_a = usual.reference, "weights"_a = nb::none(),
             "equal_weights"_a = usual.equal_weights, "effective_sequences"_a = nb::none(),
             "seed"_a = usual.seed, "threads"_a = nb::none(),
             R"(Builds and calibrates a profile HMM.

Args:
    alignment: A Stockholm or aligned FASTA file, or a list or dict of its rows.
    alphabet: "protein", "dna" or "rna"; by default, told from the letters.
    occupancy: The share of the rows, by weight, that must fill a column to make it a position.
    reference: Take the positions from Stockholm's "#=GC RF" line instead.
    weights, equal_weights: Replace the default, in which similar rows share their weight.
    effective_sequences: The rows' total weight against the prior; by default, by the entropy.
    seed: Seeds the calibration.)");
  module.def("read_profiles", &read_profiles, "path"_a, nb::call_guard<nb::gil_scoped_release>(),
             "Every profile of a HMMER3 text file, or the one of a model file.");
}

}  // namespace markovkit::python
