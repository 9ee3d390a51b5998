// `fit profile` and `search`.

#include <memory>

#include "commands.hpp"
#include "fit_command.hpp"
#include "markovkit/profile_files.hpp"

namespace markovkit::cli {
namespace {

struct FitProfileArguments : FitArguments {
  FitProfileOptions options;
};

struct SearchArguments {
  std::string profiles;
  std::string database;
  std::string output = "-";
  HitFormat format = HitFormat::csv;
  ProfileSearchOptions options;
};

void run_fit_profile(const FitProfileArguments& arguments) {
  Output out(arguments.output.value_or("-"));
  FitProfileOptions options = arguments.options;
  options.control = arguments.control;
  Fit<Profile> fit = fit_profile(read_alignment(arguments.data), options);
  arguments.deliver(fit, out,
                    [&] { return profile_text(fit.model, arguments.output.value_or("")); });
}

void run_search(const SearchArguments& arguments) {
  Output out(arguments.output);
  ProgressBar bar;
  ProfileSearchOptions options = arguments.options;
  options.control.poll = bar.stage("searching");
  const auto hits = search_fasta(read_profiles(arguments.profiles), arguments.database, options);
  bar.clear();
  write_hits(hits, arguments.format, out);
  out.commit();
}

double parse_above_zero(const std::string& text) {
  const double value = parse_number(text);
  if (!(value > 0)) throw InputError('"' + text + "\" is not above 0");
  return value;
}

void add_hit_options(const Command& command, ProfileSearchOptions& options) {
  using Text = const std::string&;
  command.option("-E,--e-value", "X",
                 fmt::format("The largest E-value to report (default: {})", options.e_value),
                 [&options](Text text) { options.e_value = parse_above_zero(text); });
  command.option("--min-score", "BITS", "Report by score instead",
                 [&options](Text text) { options.min_score = parse_number(text); });
  command.flag("--gathering", "Report by each profile's own gathering cutoffs instead",
               [&options] { options.gathering = true; });
  command.excludes("--e-value", {"--min-score", "--gathering"});
  command.excludes("--min-score", {"--gathering"});
  command.option("--database-size", "N", "The number of targets that E-values assume",
                 [&options](Text text) { options.database_size = parse_count(text); });
  command.option("--strand", "NAME", "plus, minus or both (default), for DNA and RNA",
                 [&options](Text text) { options.strand = parse_strand(text); });
  command.flag("--no-filter", "Score every target in full", [&options] { options.filter = false; });
  command.flag("--no-bias", "Do not correct scores for composition",
               [&options] { options.bias = false; });
}

}  // namespace

void add_fit_profile(const Command& fit) {
  using Text = const std::string&;
  const auto arguments = std::make_shared<FitProfileArguments>();
  FitProfileOptions& options = arguments->options;
  const Command command =
      fit.add_command("profile", "Build a profile HMM from an alignment of a family",
                      "  markovkit fit profile globins.sto -o globins.hmm");
  command.argument("ALIGNMENT", "Stockholm or aligned FASTA, gzipped or not; - is standard input",
                   arguments->data);
  add_fit_output(command, *arguments, "Save the profile here; as HMMER3 text if it ends in .hmm");
  command.option("--name", "NAME", "The profile's name (default: the alignment's, or its file's)",
                 [&options](Text text) { options.name = text; });
  command.option("--alphabet", "NAME", "protein, dna or rna (default: by the letters)",
                 [&options](Text text) { options.alphabet = parse_profile_alphabet(text); });
  command.option("--occupancy", "X",
                 fmt::format("The share of the rows that must fill a position (default: {})",
                             options.occupancy),
                 [&options](Text text) { options.occupancy = parse_amount(text); });
  command.flag("--reference", "Take the positions from the #=GC RF line instead",
               [&options] { options.reference = true; });
  command.excludes("--reference", {"--occupancy"});
  command.flag("--equal-weights", "Do not let similar rows share their weight",
               [&options] { options.equal_weights = true; });
  command.option("--effective-sequences", "X", "The rows' total weight (default: by the entropy)",
                 [&options](Text text) { options.effective_sequences = parse_above_zero(text); });
  command.option("--seed", "N", fmt::format("Seeds the calibration (default: {})", options.seed),
                 [&options](Text text) { options.seed = parse_count(text, 0); });
  command.on_run([arguments] { run_fit_profile(*arguments); });
}

void add_search(const Command& program) {
  const auto arguments = std::make_shared<SearchArguments>();
  const Command command =
      program.add_command("search", "Find a family's members among sequences",
                          "  markovkit search globins.hmm proteins.fa.gz --e-value 1e-3\n"
                          "  markovkit search repeat.hmm genome.fa --format bed");
  command.argument("PROFILE", "A model file, or HMMER3 text with any number of profiles",
                   arguments->profiles);
  command.argument("DATABASE", "FASTA, gzipped or not; - is standard input", arguments->database);
  add_hit_options(command, arguments->options);
  command.option("--format", "NAME", "csv (default), domains, bed or alignments",
                 [arguments](const std::string& text) {
                   arguments->format =
                       parse_choice<HitFormat>(text, {{"csv", HitFormat::csv},
                                                      {"domains", HitFormat::domains},
                                                      {"bed", HitFormat::bed},
                                                      {"alignments", HitFormat::alignments}});
                 });
  command.flag("--json", "Write the hits and their domains as JSON",
               [arguments] { arguments->format = HitFormat::json; });
  command.excludes("--json", {"--format"});
  add_output_option(command, arguments->output);
  add_threads_option(command, arguments->options.control);
  command.on_run([arguments] { run_search(*arguments); });
}

}  // namespace markovkit::cli
