#include <markovkit/markovkit.hpp>

#include <string>
#include <vector>

#include "operations.hpp"

namespace {

namespace mk = markovkit;
using width::Arguments;
using width::Call;

template <class Model>
Call loading(Arguments files) {
  return [file = files[0]] { mk::load<Model>(file); };
}

template <class Model>
Call saving(Arguments files) {
  return [model = mk::load<Model>(files[0]), copy = files[1]] { model.save(copy); };
}

/// Loads a model from the first file, and `read(second file)` for `verb(model, data)`.
template <class Model, class Read, class Verb>
width::Operation applying(Read read, Verb verb) {
  return [=](Arguments files) -> Call {
    return [verb, model = mk::load<Model>(files[0]), data = read(files[1])] { verb(model, data); };
  };
}

/// The same without a model.
template <class Read, class Verb>
width::Operation taking(Read read, Verb verb) {
  return [=](Arguments files) -> Call { return [verb, data = read(files[0])] { verb(data); }; };
}

std::string path_itself(const std::string& path) {
  return path;
}

mk::Examples labelled_table(const std::string& path) {
  mk::ExampleOptions options = {.label = "kind"};
  options.reading.by = "id";
  return mk::read_examples(path, options);
}

mk::Dataset strokes(const std::string& path) {
  return mk::read_data(path, {.columns = {"x", "y", "stroke"}, .by = "id"});
}

mk::Audio sound_file(const std::string& path) {
  return mk::read_audio(path);
}

mk::Corpus corpus_file(const std::string& path) {
  return mk::read_corpus(path);
}

mk::ProfileTargets protein_file(const std::string& path) {
  mk::ProfileTargets targets;
  for (const auto& [name, letters] : mk::read_fasta(path)) targets.sequences.push_back(letters);
  return targets;
}

template <auto Verb>
width::Operation tagger_verb() {
  return applying<mk::Tagger>(corpus_file,
                              [](auto& model, auto& data) { (model.*Verb)(data, {}); });
}

template <auto Verb, auto... Options>
width::Operation dna_verb() {
  return applying<mk::DNAModel>(
      [](const std::string& path) { return mk::read_dna(path); },
      [](auto& model, auto& data) { (model.*Verb)(data, Options..., {}); });
}

const width::Area classifier_area({
    {"classifier-fit",
     [](Arguments words) -> Call {
       mk::ClassifierOptions options;
       if (words.size() > 1) {
         options.states = std::stoul(words[1]);
         options.topology =
             words[2] == "full" ? mk::TopologyKind::full : mk::TopologyKind::left_to_right;
       }
       return [=, data = labelled_table(words[0])] { mk::fit_classifier(data, options); };
     }},
    {"classifier-classify",
     applying<mk::Classifier>(labelled_table,
                              [](auto& model, auto& data) { model.classify(data); })},
    {"classifier-load", loading<mk::Classifier>},
    {"classifier-save", saving<mk::Classifier>},
    {"pen-features", taking(strokes, [](auto& data) { mk::pen_features(data.sequences); })},
    {"audio-read", taking(path_itself, sound_file)},
    {"audio-resample", taking(sound_file, [](auto& audio) { mk::resample(audio, 8000); })},
    {"speech-features", taking(sound_file, [](auto& audio) { mk::speech_features(audio); })},
    {"speech-fit",
     taking(path_itself, [](auto& folder) { mk::fit_classifier(mk::read_examples(folder)); })},
    {"speech-classify", applying<mk::Classifier>(path_itself,
                                                 [](auto& model, auto& folder) {
                                                   model.classify(mk::read_examples(folder, model));
                                                 })},
    {"speech-recognize",
     applying<mk::Classifier>(sound_file,
                              [](auto& model, auto& audio) { model.recognize(audio); })},
});

const width::Area tagger_area({
    {"corpus-read", taking(path_itself, corpus_file)},
    {"tagger-fit", taking(corpus_file, [](auto& corpus) { mk::fit_tagger(corpus); })},
    {"tagger-tag", tagger_verb<&mk::Tagger::viterbi>()},
    {"tagger-smooth", tagger_verb<&mk::Tagger::smooth>()},
    {"tagger-evaluate", tagger_verb<&mk::Tagger::evaluate>()},
    {"tagger-log_probability", tagger_verb<&mk::Tagger::log_probability>()},
    {"tagger-load", loading<mk::Tagger>},
    {"tagger-save", saving<mk::Tagger>},
});

const width::Area dna_area({
    {"dna-fit",
     [](Arguments files) -> Call {
       return [data = mk::read_dna(files[0]), known = mk::read_bed(files[1])] {
         mk::fit_dna(data, known, {.order = 3});
       };
     }},
    {"dna-log_likelihood", dna_verb<&mk::DNAModel::log_likelihood>()},
    {"dna-viterbi", dna_verb<&mk::DNAModel::viterbi>()},
    {"dna-annotate", dna_verb<&mk::DNAModel::annotate, mk::DecodeMethod::viterbi>()},
    {"dna-smooth", dna_verb<&mk::DNAModel::smooth>()},
    {"dna-filter", dna_verb<&mk::DNAModel::filter>()},
    {"dna-most_likely_states", dna_verb<&mk::DNAModel::most_likely_states>()},
    {"dna-log_probability",
     [](Arguments files) -> Call {
       const auto model = mk::load<mk::DNAModel>(files[0]);
       const mk::Sequences data = mk::read_dna(files[1]);
       return [=, path = model.viterbi(data)] { model.log_probability(data, path.states); };
     }},
    {"dna-sample",
     applying<mk::DNAModel>([](const std::string& length) { return std::stoul(length); },
                            [](auto& model, std::size_t length) { model.sample(length, 1); })},
    {"dna-load", loading<mk::DNAModel>},
    {"dna-save", saving<mk::DNAModel>},
});

const width::Area profile_area({
    {"profile-fit", taking(mk::read_alignment, [](auto& rows) { mk::fit_profile(rows); })},
    {"profile-score",
     [](Arguments words) -> Call {
       return [model = mk::load<mk::Profile>(words[0]), targets = protein_file(words[1]),
               method = mk::parse_profile_method(words[2])] { model.score(targets, method); };
     }},
    {"profile-align", applying<mk::Profile>(protein_file,
                                            [](auto& model, auto& targets) {
                                              for (auto& own : targets.sequences) model.align(own);
                                            })},
    {"profile-search",
     [](Arguments words) -> Call {
       return [profiles = mk::read_profiles(words[0]), file = words[1], filter = words[2] == "1"] {
         mk::search_fasta(profiles, file, {.filter = filter});
       };
     }},
    {"profile-load", loading<mk::Profile>},
    {"profile-save", saving<mk::Profile>},
});

}  // namespace
