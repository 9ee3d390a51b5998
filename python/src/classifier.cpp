#include "classifier.hpp"

#include <new>

#include "arrays.hpp"
#include "emission.hpp"
#include "markovkit/classifier_report.hpp"
#include "markovkit/examples.hpp"
#include "models.hpp"
#include "report.hpp"
#include "transform.hpp"
#include "values.hpp"

namespace markovkit::python {
namespace {

MARKOVKIT_ANNOTATED(ExamplesLike, "markovkit._classifier.ExamplesLike");
MARKOVKIT_ANNOTATED(ClassLabels, "collections.abc.Iterable[typing.Any]");
MARKOVKIT_ANNOTATED(ClassArray, "numpy.typing.NDArray[typing.Any]");
MARKOVKIT_ANNOTATED(WordList, "list[markovkit._classifier.Word]");
MARKOVKIT_ANNOTATED(ClassifyResult, "markovkit._classifier.Classification");

template <class T>
using IfGiven = const std::optional<T>&;
using FeaturesLike = std::variant<std::string, SpeechFeatures, PenFeatures>;
using OwnFeatures = std::optional<std::variant<SpeechFeatures, PenFeatures>>;

nb::object classifier_helper(const char* name) {
  return imported("markovkit._classifier", name);
}

std::optional<FeatureSettings> to_features(IfGiven<FeaturesLike> given) {
  if (!given) return {};
  if (const auto* name = std::get_if<std::string>(&*given)) return parse_features(*name);
  if (const auto* pen = std::get_if<PenFeatures>(&*given)) return *pen;
  return std::get<SpeechFeatures>(*given);
}

/// The examples of one call, in any of their forms, and what keeps their memory alive.
class GivenExamples {
 public:
  /// `model` is null for a fit.
  GivenExamples(nb::handle data, IfGiven<ClassLabels> labels, IfGiven<ArrayLike> lengths,
                ExampleOptions options, Known known, const Classifier* model) {
    if (model != nullptr) options.features = model->features();
    const auto features =
        options.features ? std::optional(to_string(*options.features)) : std::nullopt;

    given_ = classifier_helper("sort_out")(data, labels, features, options.reading.by,
                                           options.label, lengths.has_value(),
                                           nb::cast(model, nb::rv_policy::reference));
    if (const nb::object path = given_.attr("path"); !path.is_none()) {
      const auto file = nb::cast<std::filesystem::path>(path);
      examples_ = without_gil([&] {
        return model != nullptr ? read_examples(file, *model, options)
                                : read_examples(file, options);
      });
    } else if (const nb::object items = given_.attr("recordings"); !items.is_none()) {
      read_recordings(items, options);
    } else {
      read_sequences(lengths, options, known);
    }
    if (const nb::object own = given_.attr("labels"); !own.is_none()) {
      examples_->labels.clear();
      for (const nb::handle label : own) {
        examples_->labels.emplace_back();
        if (!label.is_none()) examples_->labels.back() = to_symbols(nb::make_tuple(label))[0];
      }
    }
    warn("FitWarning", examples_->warnings);
  }

  const Examples& operator*() const { return *examples_; }

 private:
  void read_recordings(nb::handle items, const ExampleOptions& options) {
    if (options.reading.transform) throw InputError("transform is for sequences, not recordings");
    std::vector<Recording> recordings;
    for (const nb::handle item : items) {
      recordings.push_back(nb::isinstance<Audio>(item) ? Recording(nb::cast<const Audio*>(item))
                                                       : nb::cast<std::filesystem::path>(item));
    }
    const auto settings = std::get<SpeechFeatures>(options.features.value_or(SpeechFeatures()));
    examples_ =
        without_gil([&] { return speech_examples(recordings, settings, options.reading.control); });
  }

  void read_sequences(IfGiven<ArrayLike> lengths, const ExampleOptions& options, Known known) {
    Names names = known.names != nullptr ? *known.names : Names();
    if (!options.reading.columns.empty()) names.columns = options.reading.columns;
    known.names = &names;
    data_.emplace(nb::object(given_.attr("sequences")),
                  lengths ? nb::handle(*lengths) : nb::handle(), known);
    Sequences sequences = data_->sequences();
    if (names.columns.size() == sequences.columns())
      sequences = sequences.with_column_names(names.columns);
    if (auto own = nb::cast<std::vector<std::string>>(given_.attr("names")); !own.empty())
      sequences = sequences.with_sequence_names(std::move(own));
    examples_ = without_gil([&] {
      return make_examples(sequences,
                           options.features.value_or(natural_features(sequences.column_names())));
    });

    examples_->source.names.by = options.reading.by.value_or("");
    examples_->source.label = options.label.value_or("");
  }

  nb::object given_;
  std::optional<Data> data_;
  std::optional<Examples> examples_;
};

ExampleOptions to_example_options(IfGiven<std::vector<std::string>> columns,
                                  IfGiven<std::string> by, IfGiven<std::string> label,
                                  IfGiven<Whole> threads) {
  ExampleOptions options = {.label = label};
  options.reading.columns = columns.value_or(std::vector<std::string>());
  options.reading.by = by;
  options.reading.control = to_control(threads);
  return options;
}

std::vector<double> to_class_priors(IfGiven<ArrayLike> priors) {
  const Array<double> given = priors ? to_array(*priors, "priors") : Array<double>();
  return {given.begin(), given.end()};
}

Fit<Classifier> fit_any_classifier(
    const ExamplesLike& sequences, IfGiven<ClassLabels> labels, IfGiven<FeaturesLike> features,
    IfGiven<Whole> states, IfGiven<std::string> topology, IfGiven<Whole> branches,
    IfGiven<EmissionLike> emission, IfGiven<std::string> covariance, IfGiven<Whole> components,
    IfGiven<SymbolsLike> symbols, IfGiven<ArrayLike> priors, const Whole& seed,
    const Whole& max_iterations, IfGiven<std::vector<std::string>> columns, IfGiven<std::string> by,
    IfGiven<std::string> label, TransformName transform, IfGiven<ArrayLike> lengths,
    IfGiven<Whole> threads) {
  const Chosen chosen(emission);
  ExampleOptions reading = to_example_options(columns, by, label, threads);
  ClassifierOptions options = {.states = to_optional_count(states, "states"),
                               .branches = to_optional_count(branches, "branches"),
                               .emission = chosen.choice(),
                               .components = to_optional_count(components, "components"),
                               .symbols = to_symbols(symbols),
                               .priors = to_class_priors(priors),
                               .seed = to_count(seed, "seed"),
                               .max_iterations = to_count(max_iterations, "max_iterations"),
                               .control = reading.reading.control};
  if (topology) options.topology = parse_topology(*topology);
  if (covariance) options.covariance = parse_covariance(*covariance);
  reading.features = to_features(features);
  reading.reading.emission = options.emission;
  const Known known = transforming(transform, chosen.known(options.symbols));
  reading.reading.transform = known.transform;
  const GivenExamples examples(sequences, labels, lengths, reading, known, nullptr);
  return run_fit([&] { return fit_classifier(*examples, options); });
}

Known known_of(const Classifier& model) {
  const Emission& emission = model.models()[0].emission();
  return {.names = &model.names(), .symbols = emission.symbols(), .emission = &emission};
}

/// For a classifier or its fit.
template <class Own, class... Bases>
void def_classifier_report(nb::class_<Own, Bases...> own) {
  own.def(
      "report",
      [](const Own& self, IfGiven<ExamplesLike> sequences, IfGiven<std::filesystem::path> path,
         IfGiven<ClassLabels> labels, IfGiven<ReportChoices> views,
         IfGiven<std::vector<std::string>> columns, IfGiven<std::string> by,
         IfGiven<std::string> label, IfGiven<ArrayLike> lengths, IfGiven<Whole> threads) {
        const ReportSubject subject(self);
        const auto& model = subject.model.as<Classifier>();
        const ExampleOptions reading = to_example_options(columns, by, label, threads);
        const ReportOptions options = {.views = to_choices(views),
                                       .control = reading.reading.control};
        std::optional<GivenExamples> given;
        if (sequences) given.emplace(*sequences, labels, lengths, reading, known_of(model), &model);
        return without_gil([&] {
          Report made =
              given ? report(subject, **given, options) : report(subject, nullptr, options);
          if (path) made.save(*path);
          return made;
        });
      },
      "sequences"_a = nb::none(), "path"_a = nb::none(), nb::kw_only(), "labels"_a = nb::none(),
      "views"_a = nb::none(), "columns"_a = nb::none(), "by"_a = nb::none(), "label"_a = nb::none(),
      "lengths"_a = nb::none(), "threads"_a = nb::none(),
      "Pictures of how these sequences are classified, written to `path` as HTML or SVG.");
}

/// Defines a method of the examples' forms, whose result is `Answer(model, examples, control)`.
template <auto Answer>
void def_on_examples(nb::class_<Classifier>& classifier, const char* name, const char* doc) {
  classifier.def(
      name,
      [](const Classifier& self, const ExamplesLike& sequences, IfGiven<ClassLabels> labels,
         IfGiven<std::vector<std::string>> columns, IfGiven<std::string> by,
         IfGiven<std::string> label, IfGiven<ArrayLike> lengths, IfGiven<Whole> threads) {
        const ExampleOptions options = to_example_options(columns, by, label, threads);
        const GivenExamples examples(sequences, labels, lengths, options, known_of(self), &self);
        return Answer(self, *examples, options.reading.control);
      },
      "sequences"_a, "labels"_a = nb::none(), nb::kw_only(), "columns"_a = nb::none(),
      "by"_a = nb::none(), "label"_a = nb::none(), "lengths"_a = nb::none(),
      "threads"_a = nb::none(), doc);
}

ClassifyResult classified(const Classifier& model, const Examples& examples,
                          const Control& control) {
  Classification result = without_gil([&] { return model.classify(examples, control); });
  const nb::object summary = to_summary(description_of(result));
  const nb::object confusion = result.labelled() > 0 ? to_numpy(result.confusion()) : nb::none();
  return classifier_helper("classification")(
      result.classes, result.names, to_numpy(Array(result.predicted)), result.labels,
      to_numpy(std::move(result.probabilities)), result.accuracy(), confusion, summary);
}

ClassArray predicted_classes(const Classifier& model, const Examples& examples,
                             const Control& control) {
  const Classification result = without_gil([&] { return model.classify(examples, control); });
  const nb::object classes = classifier_helper("class_array")(model.classes());
  return nb::object(classes[to_numpy(Array(result.predicted))]);
}

Floats class_probabilities(const Classifier& model, const Examples& examples,
                           const Control& control) {
  return to_numpy(without_gil([&] { return model.classify(examples, control).probabilities; }));
}

Floats class_log_likelihoods(const Classifier& model, const Examples& examples,
                             const Control& control) {
  return to_numpy(without_gil([&] { return model.log_likelihoods(examples, control); }));
}

WordList recognized_words(const Classifier& model,
                          const std::variant<const Audio*, std::filesystem::path>& recording,
                          double word_penalty, IfGiven<Whole> threads) {
  const RecognizeOptions options = {word_penalty, to_control(threads)};
  const std::vector<Word> words = without_gil([&] {
    if (const auto* audio = std::get_if<const Audio*>(&recording))
      return model.recognize(**audio, options);
    return model.recognize(read_audio(std::get<1>(recording), options.control), options);
  });
  nb::list found;
  const nb::object make = classifier_helper("Word");
  for (const Word& word : words) found.append(make(word.label, word.start, word.end));
  return nb::object(found);
}

OwnFeatures own_features(const Classifier& model) {
  if (const auto* speech = std::get_if<SpeechFeatures>(&model.features())) return *speech;
  if (const auto* pen = std::get_if<PenFeatures>(&model.features())) return *pen;
  return {};
}

void def_classifier_parts(nb::class_<Classifier>& classifier) {
  classifier
      .def(
          "__init__",
          [](Classifier* self, const SymbolsLike& classes, const ArrayLike& priors,
             std::vector<HMM> models, IfGiven<FeaturesLike> features) {
            new (self)
                Classifier(to_symbols(nb::handle(classes)), to_array(priors, "priors"),
                           std::move(models), {to_features(features).value_or(NoFeatures())});
          },
          "classes"_a, "priors"_a, "models"_a, "features"_a = nb::none())
      .def_prop_ro("classes", &Classifier::classes, "In the order of the columns of results.")
      .def_prop_ro(
          "columns", [](const Classifier& self) { return self.names().columns; },
          "The names of the table columns that hold the observations, or none.")
      .def_prop_ro(
          "by", [](const Classifier& self) { return self.names().by; },
          "The column that names each row's sequence, or an empty string.")
      .def_prop_ro(
          "label", [](const Classifier& self) { return self.source().label; },
          "The column that holds each sequence's class, or an empty string.")
      .def_prop_ro("parameter_count", &Classifier::parameter_count,
                   "The number of free parameters.")
      .def_prop_ro(
          "priors", [](const Classifier& self) { return frozen(self.priors()); },
          "The probability of each class before a sequence is seen.")
      .def_prop_ro("models", &Classifier::models, nb::rv_policy::copy, "An HMM for each class.")
      .def_prop_ro("features", &own_features,
                   "What is made of the data before the models read them.")
      .def(
          "with_priors",
          [](const Classifier& self, const ArrayLike& priors) {
            return self.with_priors(to_array(priors, "priors"));
          },
          "priors"_a, "The same models for classes that are more or less common.")
      .def("__repr__", [](nb::handle self) {
        return show(self, {"classes", "priors", "features"});
      });
}

constexpr const char* fit_classifier_doc = R"(Fits a hidden Markov model for each class.

Args:
    sequences: Sequences in any form that `HMM` describes; a frame with `by`; a list of audio files
        or of `Audio`; or the path of a table, a UNIPEN file or a folder with a subfolder of audio
        files for each class.
    labels: A string or whole number for each sequence, unless the data hold them.
    features: "speech", "pen", "none" or their settings. By default speech for audio, and pen for
        UNIPEN and for the columns x, y and stroke.
    states: In each branch. By default it follows from the features, or else from the BIC.
    topology: "full" or "left-to-right".
    branches: Left-to-right chains side by side, for classes that take several forms.
    components: Gaussians in each state.
    priors: Of the sorted classes; by default their shares of the data.
    transform: "diff", "log" or "log-return", for sequences of numbers.
    columns, by, label: The columns of a table or frame that hold the observations, that name each
        row's sequence and that hold its class. The model remembers them.)";

}  // namespace

void bind_classifier(nb::module_& module) {
  nb::class_<Classifier> classifier(
      module, "Classifier",
      "An HMM and a prior for each class. Its methods take the data as `fit_classifier` does.");
  def_classifier_parts(classifier);
  bind_model_file(classifier);
  def_on_examples<predicted_classes>(classifier, "predict", "Each sequence's most probable class.");
  def_on_examples<class_probabilities>(classifier, "probabilities",
                                       "P(class | sequence), with a row per sequence.");
  def_on_examples<class_log_likelihoods>(classifier, "log_likelihoods",
                                         "log P(sequence | class), with a row per sequence.");
  def_on_examples<classified>(classifier, "classify",
                              "Classes and probabilities, and the accuracy if there are labels.");
  classifier.def("recognize", &recognized_words, "recording"_a, nb::kw_only(),
                 "word_penalty"_a = RecognizeOptions().word_penalty, "threads"_a = nb::none(),
                 "The words in one recording, with their times. A higher penalty gives fewer.");
  def_classifier_report(classifier);
  def_classifier_report(bind_fit_of<Classifier>(module, "ClassifierFit",
                                                "A fitted classifier and how the fit went."));
  const ClassifierOptions usual;
  module.def("fit_classifier", &fit_any_classifier, "sequences"_a, "labels"_a = nb::none(),
             nb::kw_only(), "features"_a = nb::none(), "states"_a = nb::none(),
             "topology"_a = nb::none(), "branches"_a = nb::none(), "emission"_a = nb::none(),
             "covariance"_a = nb::none(), "components"_a = nb::none(), "symbols"_a = nb::none(),
             "priors"_a = nb::none(), "seed"_a = usual.seed,
             "max_iterations"_a = usual.max_iterations, "columns"_a = nb::none(),
             "by"_a = nb::none(), "label"_a = nb::none(), "transform"_a = nb::none(),
             "lengths"_a = nb::none(), "threads"_a = nb::none(), fit_classifier_doc);
}

}  // namespace markovkit::python
