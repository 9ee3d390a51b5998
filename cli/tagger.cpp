#include "markovkit/tagger.hpp"

#include <cstdio>

#include "fit_command.hpp"
#include "text_commands.hpp"

namespace markovkit::cli {
namespace {

struct FitTaggerArguments : FitArguments {
  TagColumn column = TagColumn::upos;
};

struct TagArguments {
  std::string model;
  std::string data;
  std::string output = "-";
  TagOptions options;
};

void run_fit_tagger(const FitTaggerArguments& arguments) {
  Output out(arguments.output.value_or("-"));
  ProgressBar bar;
  Control control = arguments.control;
  control.poll = bar.stage("reading");
  const Corpus corpus =
      read_corpus(arguments.data, {arguments.column, CorpusFormat::conllu, control});
  control.poll = bar.stage("counting");
  Fit<Tagger> fit = fit_tagger(corpus, control);
  bar.clear();
  arguments.deliver(fit, out);
}

void run_tag(TagArguments arguments) {
  Output out(arguments.output);
  const auto model = load<Tagger>(arguments.model);
  ProgressBar bar;
  if (!out.temporary_path().empty() || !output_is_terminal())
    arguments.options.control.poll = bar.stage("tagging");
  const TagScore score = write_tags(model, arguments.data, arguments.options, out);
  bar.clear();
  out.commit();
  if (score.words > 0 && !arguments.options.json)
    std::fprintf(stderr, "%s\n", score.summary().c_str());
}

}  // namespace

void add_fit_tagger(const Command& fit) {
  const auto arguments = std::make_shared<FitTaggerArguments>();
  const Command command = fit.add_command("tagger", "Train a part-of-speech tagger on CoNLL-U",
                                          "  markovkit fit tagger train.conllu -o tagger.json");
  command.argument("DATA", "CoNLL-U, gzipped or not; - for standard input", arguments->data);
  command.option(
      "--column", "NAME", "upos: the universal tags (default); xpos: the treebank's own",
      [arguments](const std::string& text) { arguments->column = parse_tag_column(text); });
  add_fit_output(command, *arguments);
  command.on_run([arguments] { run_fit_tagger(*arguments); });
}

void add_tag(const Command& program) {
  const auto arguments = std::make_shared<TagArguments>();
  TagOptions& options = arguments->options;
  const Command command =
      program.add_command("tag", "Tag the words of CoNLL-U or tokenised text",
                          "  markovkit tag tagger.json test.conllu -o tagged.conllu\n"
                          "  echo 'Time flies .' | markovkit tag tagger.json -");
  add_model_argument(command, arguments->model);
  command.argument("DATA", "CoNLL-U, or text with a sentence per line; - for standard input",
                   arguments->data);
  using Text = const std::string&;
  command.option("--input", "NAME", "conllu or text (default: by the file's name and first lines)",
                 [&options](Text text) { options.input = parse_corpus_format(text); });
  command.option("--format", "NAME", "conllu, or text as word/TAG (default: as the input)",
                 [&options](Text text) { options.format = parse_corpus_format(text); });
  command.flag("--json", "Print the tags as JSON, with their accuracy if the input has its own",
               [&options] { options.json = true; });
  command.excludes("--json", {"--format"});
  add_output_option(command, arguments->output);
  add_threads_option(command, options.control);
  command.on_run([arguments] { run_tag(*arguments); });
}

}  // namespace markovkit::cli
