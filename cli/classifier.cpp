// fit classifier, classify and recognize.

#include "classifier.hpp"

#include <cstdio>
#include <memory>

#include "emission_options.hpp"
#include "fit_command.hpp"
#include "markovkit/classifier_report.hpp"
#include "markovkit/examples.hpp"

namespace markovkit::cli {
namespace {

constexpr const char* fit_classifier_examples =
    R"(  markovkit fit classifier gestures.csv --by id --label gesture -o gestures.json
  markovkit fit classifier recordings/ -o words.json     # recordings/WORD/*.wav
  markovkit fit classifier digits.unipen -o digits.json)";
constexpr const char* classify_examples = R"(  markovkit classify gestures.json new.csv
  markovkit classify words.json test/ --json
  markovkit classify words.json new/*.wav)";

struct FitClassifierArguments : FitArguments {
  ClassifierOptions options;
  ExampleOptions examples;

  /// The settings of one kind of features, which an option of theirs chooses.
  template <class Kind>
  Kind& settings() {
    if (!examples.features) examples.features = Kind();
    if (auto* own = std::get_if<Kind>(&*examples.features)) return *own;
    throw InputError(fmt::format(R"(it is for the features "{}", not "{}")", to_string(Kind()),
                                 to_string(*examples.features)));
  }
};

/// Writes the report, if --report asks for one.
void draw_classes(const std::optional<std::string>& path, const ReportSubject& subject,
                  const Examples& examples, int threads) {
  if (!path) return;
  Output out(*path);
  out.write(report(subject, examples, {.control = {.threads = threads}}).text_for(*path));
  out.commit();
}

void run_fit_classifier(FitClassifierArguments arguments) {
  Output out(arguments.output.value_or("-"));
  ProgressBar bar;
  ClassifierOptions& options = arguments.options;
  ReadOptions& reading = arguments.examples.reading = arguments.reading;
  reading.emission = emission_to_read(options);
  reading.control = options.control = arguments.control;
  reading.control.poll = bar.stage("reading");
  const Examples examples = read_examples(arguments.data, arguments.examples);
  bar.clear();
  warn(examples.warnings);
  options.control.poll = bar.stage("training");
  Fit<Classifier> fit = fit_classifier(examples, options);
  bar.clear();
  arguments.deliver(fit, out);
  draw_classes(arguments.report, fit, examples, arguments.control.threads);
}

void add_class_model_options(const Command& model, ClassifierOptions& options) {
  using Text = const std::string&;
  model.option("--states", "N", "In each branch (default: by the features, or else by BIC)",
               [&options](Text text) { options.states = parse_count(text); });
  model.option("--topology", "MOVES", "full or left-to-right",
               [&options](Text text) { options.topology = parse_topology(text); });
  model.option("--branches", "N", "Left-to-right chains side by side, for a class of several forms",
               [&options](Text text) { options.branches = parse_count(text); });
  model.option("--emission", "FAMILY", "As in 'fit hmm'",
               [&options](Text text) { options.emission = parse_emission(text); });
  model.option("--covariance", "FORM", "full, diagonal, spherical or tied",
               [&options](Text text) { options.covariance = parse_covariance(text); });
  model.option("--components", "K", "Gaussians in each state",
               [&options](Text text) { options.components = parse_count(text); });
  model.list("--symbols", "A,B", "The whole alphabet, if the data lack some of it",
             [&options](Text text) { options.symbols.emplace_back(text); });
  model.list("--priors", "P,Q", "Of the sorted classes (default: their shares of the data)",
             [&options](Text text) { options.priors.push_back(parse_amount(text)); });
  model.option("--seed", "N", "Seeds the starting points (default: 0)",
               [&options](Text text) { options.seed = parse_count(text, 0); });
  model.option("--max-iterations", "N",
               fmt::format("The most for each class (default: {})", options.max_iterations),
               [&options](Text text) { options.max_iterations = parse_count(text, 0); });
}

void add_feature_options(const Command& features, FitClassifierArguments& arguments) {
  using Text = const std::string&;
  const auto speech = [&arguments]() -> auto& {
    return arguments.settings<SpeechFeatures>();
  };
  const SpeechFeatures usual;
  features.option("--features", "KIND", "none, speech or pen (default: by the data)",
                  [&arguments](Text text) { arguments.examples.features = parse_features(text); });
  features.option("--sample-rate", "HZ", "Convert to this (default: the lowest, up to 16000)",
                  [speech](Text text) { speech().sample_rate = parse_count(text); });
  features.option("--window", "SECONDS",
                  fmt::format("A frame's length (default: {})", usual.window),
                  [speech](Text text) { speech().window = parse_amount(text); });
  features.option("--step", "SECONDS", fmt::format("Between frames (default: {})", usual.step),
                  [speech](Text text) { speech().step = parse_amount(text); });
  features.option("--filters", "N", fmt::format("Mel bands (default: {})", usual.filters),
                  [speech](Text text) { speech().filters = parse_count(text); });
  features.option("--coefficients", "N", fmt::format("MFCCs (default: {})", usual.coefficients),
                  [speech](Text text) { speech().coefficients = parse_count(text); });
  features.option("--deltas", "N", fmt::format("Orders of slopes (default: {})", usual.deltas),
                  [speech](Text text) { speech().deltas = parse_count(text, 0); });
  features.flag("--no-trim", "Keep the pauses in recordings", [speech] { speech().trim = false; });
  features.option(
      "--points", "N", fmt::format("Points along a pen's path (default: {})", PenFeatures().points),
      [&arguments](Text text) { arguments.settings<PenFeatures>().points = parse_count(text); });
}

void add_class_label_option(const Command& command, ExampleOptions& examples) {
  command.option("--label", "COLUMN", "The column of a table that holds each sequence's class",
                 [&examples](const std::string& name) { examples.label = name; });
}

struct ApplyArguments {
  std::string model;
  std::string data;
  std::string output = "-";
  std::optional<std::string> report;
  ExampleOptions examples;
  RecognizeOptions options;
  bool json = false;
  std::vector<std::filesystem::path> more;

  std::vector<std::filesystem::path> paths() const {
    std::vector<std::filesystem::path> all = {data};
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }
};

void run_classify(ApplyArguments arguments) {
  Output out(arguments.output);
  const auto model = load<Classifier>(arguments.model);
  ProgressBar bar;
  Control& control = arguments.examples.reading.control = arguments.options.control;
  control.poll = bar.stage("classifying");
  const Examples examples = read_examples(arguments.paths(), model, arguments.examples);
  const Classification result = model.classify(examples, control);
  bar.clear();
  warn(examples.warnings);
  out.write(arguments.json ? to_json(result) : to_csv(result));
  out.commit();
  draw_classes(arguments.report, model, examples, control.threads);
  if (arguments.json || result.labelled() == 0) return;
  const bool taken = arguments.output == "-" || arguments.output == "/dev/stdout";
  if (taken) {
    std::fputs(result.summary().c_str(), stderr);
  } else {
    print(result.summary());
  }
}

void run_recognize(ApplyArguments arguments) {
  Output out(arguments.output);
  const auto model = load<Classifier>(arguments.model);
  ProgressBar bar;
  arguments.options.control.poll = bar.stage("recognizing");
  const std::vector<Transcript> found =
      recognize_files(model, arguments.paths(), arguments.options);
  bar.clear();
  out.write(arguments.json ? to_json(found) : to_csv(found));
  out.commit();
}

void add_more_files(const Command& command, ApplyArguments& arguments) {
  command.repeated("MORE", "...", "Further audio files or folders",
                   [&arguments](const std::string& path) { arguments.more.emplace_back(path); });
}

std::shared_ptr<ApplyArguments> add_apply_arguments(const Command& command) {
  auto arguments = std::make_shared<ApplyArguments>();
  add_model_argument(command, arguments->model);
  command.flag("--json", "Print JSON", [arguments] { arguments->json = true; });
  add_output_option(command, arguments->output);
  add_threads_option(command, arguments->options.control);
  return arguments;
}

}  // namespace

void add_fit_classifier(const Command& fit) {
  const auto arguments = std::make_shared<FitClassifierArguments>();
  const Command command =
      fit.add_command("classifier", "Fit an HMM per class of a table, UNIPEN file or audio folder",
                      fit_classifier_examples);
  add_class_label_option(command, arguments->examples);
  add_fit_arguments(command, *arguments);
  add_class_model_options(command.under("Each class's model"), arguments->options);
  add_feature_options(command.under("Features"), *arguments);
  command.on_run([arguments] { run_fit_classifier(*arguments); });
}

void add_classify(const Command& program) {
  const Command command = program.add_command(
      "classify", "Give each sequence, trajectory or recording its class", classify_examples);
  const auto arguments = add_apply_arguments(command);
  add_class_label_option(command, arguments->examples);
  command.option("--report", "FILE", "Draw the confusion matrix here, as HTML or SVG",
                 [arguments](const std::string& path) { arguments->report = path; });
  add_data_arguments(command, arguments->data, arguments->examples.reading);
  add_more_files(command, *arguments);
  command.on_run([arguments] { run_classify(*arguments); });
}

void add_recognize(const Command& program) {
  const Command command =
      program.add_command("recognize", "Find the words in a recording, with their times",
                          "  markovkit recognize words.json phone_number.wav");
  const auto arguments = add_apply_arguments(command);
  command.argument("DATA", "An audio file, or a folder of them", arguments->data);
  command.option(
      "--word-penalty", "X",
      fmt::format("Raise it to hear fewer words (default: {})", arguments->options.word_penalty),
      [arguments](const std::string& text) {
        arguments->options.word_penalty = parse_amount(text);
      });
  add_more_files(command, *arguments);
  command.on_run([arguments] { run_recognize(*arguments); });
}

}  // namespace markovkit::cli
