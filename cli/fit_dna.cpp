#include "fit_command.hpp"
#include "markovkit/dna.hpp"
#include "text_commands.hpp"

namespace markovkit::cli {
namespace {

struct FitDNAArguments : FitArguments {
  std::string intervals;
  DNAOptions options;
};

void run_fit_dna(FitDNAArguments arguments) {
  Output out(arguments.output.value_or("-"));
  ProgressBar bar;
  Control& control = arguments.options.control = arguments.control;
  control.poll = bar.stage("reading");
  const std::vector<BedInterval> intervals = read_bed(arguments.intervals, control);
  const Sequences data = read_dna(arguments.data, control);
  control.poll = bar.stage("counting");
  Fit<DNAModel> fit = fit_dna(data, intervals, arguments.options);
  bar.clear();
  arguments.deliver(fit, out);
}

}  // namespace

void add_fit_dna(const Command& fit) {
  const auto arguments = std::make_shared<FitDNAArguments>();
  const Command command =
      fit.add_command("dna", "Learn to find features of DNA from BED intervals",
                      "  markovkit fit dna genome.fa.gz --intervals islands.bed -o islands.json\n"
                      "  markovkit decode islands.json other.fa.gz --format bed");
  command.argument("DATA", "FASTA, gzipped or not; - for standard input", arguments->data);
  using Text = const std::string&;
  command.option("--intervals", "BED",
                 "The known features: a state for each name, and a background",
                 [arguments](Text path) { arguments->intervals = path; });
  command.require("--intervals");
  command.option(
      "--order", "K",
      fmt::format("A base depends on the K before it (default: {})", DNAOptions().order),
      [arguments](Text text) { arguments->options.order = parse_count(text, 0, max_dna_order); });
  command.option("--name", "NAME", "Make all the intervals one state of this name",
                 [arguments](Text text) { arguments->options.name = text; });
  add_fit_output(command, *arguments);
  command.on_run([arguments] { run_fit_dna(*arguments); });
}

}  // namespace markovkit::cli
