#include "markovkit/tagger.hpp"

#include "arrays.hpp"
#include "models.hpp"
#include "text_tasks.hpp"
#include "values.hpp"

namespace markovkit::python {
namespace {

MARKOVKIT_ANNOTATED(WordsLike, "Corpus | os.PathLike[str] | collections.abc.Iterable[typing.Any]");
MARKOVKIT_ANNOTATED(TaggedLike,
                    "Corpus | str | os.PathLike[str] | collections.abc.Iterable[typing.Any]");
MARKOVKIT_ANNOTATED(WordLists, "collections.abc.Iterable[collections.abc.Iterable[str]]");
MARKOVKIT_ANNOTATED(ListsOfText, "list[list[str]]");

using Threads = const std::optional<Whole>&;
using FormatName = const std::optional<std::string>&;

std::optional<CorpusFormat> to_corpus_format(FormatName name) {
  return name ? std::optional(parse_corpus_format(*name)) : std::nullopt;
}

/// It lives as long as the item.
std::string_view to_word(nb::handle item, std::size_t sentence) {
  std::string_view word;
  if (nb::isinstance<nb::str>(item) && nb::try_cast(item, word)) return word;
  throw InputError("sentence " + std::to_string(sentence) + ": " + nb::repr(item).c_str() +
                   " is not a string of text");
}

void require_items(nb::handle items, std::string_view what) {
  if (nb::isinstance<nb::str>(items) || !nb::isinstance<nb::iterable>(items)) {
    throw InputError(std::string(what) + " must be a list, not " + nb::inst_name(items).c_str() +
                     "; pass text.split() for a sentence, or read_corpus(path) for a file");
  }
}

/// A list per sentence of its words. The lists of tags are there if any is a (word, tag) pair.
std::pair<Corpus::Lists, Corpus::Lists> read_sentences(nb::handle sentences) {
  require_items(sentences, "the sentences");
  Corpus::Lists words;
  Corpus::Lists tags;
  for (const nb::handle sentence : sentences) {
    const std::size_t number = words.size();
    const bool listed = nb::isinstance<nb::list>(sentence);
    if (!listed) require_items(sentence, "sentence " + std::to_string(number));
    const nb::list items = listed ? nb::borrow<nb::list>(sentence) : nb::list(sentence);
    std::vector<std::string>& own = words.emplace_back();
    own.reserve(items.size());
    for (const nb::handle item : items) {
      const bool pair =
          (nb::isinstance<nb::tuple>(item) || nb::isinstance<nb::list>(item)) && nb::len(item) == 2;
      own.emplace_back(pair ? to_word(nb::object(item[0]), number) : to_word(item, number));
      if (!pair) continue;
      tags.resize(words.size());
      tags.back().resize(own.size() - 1);
      tags.back().emplace_back(to_word(nb::object(item[1]), number));
    }
  }
  if (!tags.empty()) tags.resize(words.size());
  for (std::size_t k = 0; k < tags.size(); ++k) tags[k].resize(words[k].size());
  return {std::move(words), std::move(tags)};
}

Corpus corpus_of_lists(nb::handle sentences, const std::optional<WordLists>& given,
                       TagColumn column) {
  auto lists = read_sentences(sentences);
  if (given) lists.second = read_sentences(*given).first;
  return without_gil([&] { return Corpus(lists.first, lists.second, column); });
}

/// A string is a path here.
Corpus to_corpus(nb::handle data, const std::optional<WordLists>& tags,
                 const CorpusOptions& options) {
  const bool path = nb::isinstance<nb::str>(data) || nb::hasattr(data, "__fspath__");
  if (!path && !nb::isinstance<Corpus>(data)) return corpus_of_lists(data, tags, options.column);
  if (tags) throw InputError("tags= goes with lists of words; a file or a Corpus has its own");
  if (!path) return nb::cast<Corpus>(data);
  const auto name = nb::cast<std::filesystem::path>(data);
  return without_gil([&] { return read_corpus(name, options); });
}

/// The words of one call, and whether they came as a single sentence.
struct GivenWords {
  Corpus corpus;
  bool single = false;
};

GivenWords to_words(const Tagger& model, nb::handle data, const Control& control) {
  if (nb::isinstance<Corpus>(data) || nb::hasattr(data, "__fspath__"))
    return {to_corpus(data, {}, {model.column(), {}, control})};
  require_items(data, "the words");
  const nb::list items(data);
  const bool single = items.empty() || nb::isinstance<nb::str>(nb::object(items[0]));
  const nb::object sentences = single ? nb::object(nb::make_tuple(items)) : nb::object(items);
  return {corpus_of_lists(sentences, {}, model.column()), single};
}

/// A list per sentence of `item(k)` for its words.
template <class Item>
nb::list by_sentence(const Corpus& corpus, const Item& item) {
  nb::list sentences;
  for (std::size_t sentence = 0; sentence < corpus.size(); ++sentence) {
    nb::list own;
    for (std::size_t k = corpus.offset(sentence); k < corpus.offset(sentence + 1); ++k)
      own.append(item(k));
    sentences.append(own);
  }
  return sentences;
}

ListsOfText text_lists(const Corpus& corpus, std::span<const std::string_view> items) {
  return nb::object(by_sentence(corpus, [&](std::size_t k) { return items[k]; }));
}

Any tag_words(const Tagger& model, const WordsLike& data, Threads threads) {
  const Control control = to_control(threads);
  const GivenWords words = to_words(model, data, control);
  const auto found = without_gil([&] { return model.viterbi(words.corpus, control); });
  std::vector<nb::object> names(model.tags().size());
  const nb::list tags = by_sentence(words.corpus, [&](std::size_t k) {
    nb::object& name = names[found[k]];
    return name.is_valid() ? name : name = nb::cast(model.tags()[found[k]]);
  });
  return words.single ? nb::object(tags[0]) : nb::object(tags);
}

Any smooth_words(const Tagger& model, const WordsLike& data, Threads threads) {
  const Control control = to_control(threads);
  const GivenWords words = to_words(model, data, control);
  nb::object rows = to_numpy(without_gil([&] { return model.smooth(words.corpus, control); }));
  if (words.single) return rows;
  nb::list parts;
  for (std::size_t k = 0; k < words.corpus.size(); ++k)
    parts.append(rows[nb::slice(words.corpus.offset(k), words.corpus.offset(k + 1))]);
  return nb::object(parts);
}

std::optional<TagScore> tag_file(const Tagger& model, const std::filesystem::path& path,
                                 const std::filesystem::path& output, FormatName input,
                                 FormatName format, Threads threads) {
  const TagOptions options = {to_corpus_format(input), to_corpus_format(format), false,
                              to_control(threads)};
  return without_gil([&] {
    if (std::error_code unknown; std::filesystem::equivalent(path, output, unknown))
      throw InputError("the output is also the input; write to another file");
    OutputFile out(output);
    const TagScore score = write_tags(model, path, options, out);
    out.commit();
    return score.words > 0 ? std::optional(score) : std::nullopt;
  });
}

/// Defines `name(data, tags=None, *, threads=None)` for words that have tags.
template <class Result>
void def_on_tagged(nb::class_<Tagger>& tagger, const char* name,
                   Result (Tagger::*verb)(const Corpus&, const Control&) const, const char* doc) {
  tagger.def(
      name,
      [verb](const Tagger& model, const TaggedLike& data, const std::optional<WordLists>& tags,
             Threads threads) {
        const Control control = to_control(threads);
        const Corpus corpus = to_corpus(data, tags, {model.column(), {}, control});
        return without_gil([&] { return (model.*verb)(corpus, control); });
      },
      "data"_a, "tags"_a = nb::none(), nb::kw_only(), "threads"_a = nb::none(), doc);
}

void bind_corpus(nb::module_& module) {
  nb::class_<Corpus>(module, "Corpus", "Sentences of words, with their tags where those are known.")
      .def(
          "__init__",
          [](Corpus* self, const WordLists& words, const std::optional<WordLists>& tags,
             std::string_view column) {
            new (self) Corpus(corpus_of_lists(words, tags, parse_tag_column(column)));
          },
          "words"_a, "tags"_a = nb::none(), "column"_a = "upos")
      .def("__len__", &Corpus::size)
      .def_prop_ro(
          "words", [](const Corpus& self) { return text_lists(self, self.words()); },
          "A new list of the words of each sentence.")
      .def_prop_ro(
          "tags", [](const Corpus& self) { return text_lists(self, self.tags()); },
          "The same for their tags, which are empty where unknown.")
      .def_prop_ro(
          "column", [](const Corpus& self) { return to_string(self.column()); },
          R"(Which tags these are: "upos" or "xpos".)")
      .def("__reduce__",
           [](nb::handle self) {
             return reduce(self, {"words", "tags", "column"});
           })
      .def("__repr__", [](const Corpus& self) {
        return nb::str("<Corpus: {} sentences, {} words>").format(self.size(), self.words().size());
      });
  module.def(
      "read_corpus",
      [](const std::filesystem::path& path, std::string_view column, FormatName format) {
        const CorpusOptions options = {parse_tag_column(column), to_corpus_format(format),
                                       to_control({})};
        return without_gil([&] { return read_corpus(path, options); });
      },
      "path"_a, nb::kw_only(), "column"_a = "upos", "format"_a = nb::none(),
      "Reads CoNLL-U, with its \"upos\" or \"xpos\" tags, or tokenised text with a sentence per\n"
      "line. `format` is \"conllu\" or \"text\"; by default the file tells.");
}

void bind_tag_score(nb::module_& module) {
  using State = std::tuple<std::size_t, std::size_t, std::size_t, std::size_t>;
  nb::class_<TagScore>(module, "TagScore", "How a tagger's tags compare with known ones.")
      .def_prop_ro("accuracy", &TagScore::accuracy, "From 0 to 1.")
      .def_prop_ro("unknown_accuracy", &TagScore::unknown_accuracy,
                   "Among the words that training did not see; NaN if there are none.")
      .def_ro("words", &TagScore::words, "How many words had a known tag to compare with.")
      .def_ro("unknown_words", &TagScore::unknown_words, "How many of those training did not see.")
      .def("__getstate__",
           [](const TagScore& self) {
             return State(self.words, self.correct, self.unknown_words, self.unknown_correct);
           })
      .def("__setstate__",
           [](TagScore* self, const State& state) {
             const auto [words, correct, unknown_words, unknown_correct] = state;
             new (self) TagScore{words, correct, unknown_words, unknown_correct};
           })
      .def("__repr__",
           [](const TagScore& self) { return std::string("<").append(self.summary()) + ">"; });
}

Fit<Tagger> fit_tagger_to(const TaggedLike& data, const std::optional<WordLists>& tags,
                          FormatName column, Threads threads) {
  const CorpusOptions options = {parse_tag_column(column.value_or("upos")), CorpusFormat::conllu,
                                 to_control(threads)};
  const Corpus corpus = to_corpus(data, tags, options);
  if (column && corpus.column() != options.column)
    throw InputError("this Corpus has other tags; give column= to read_corpus instead");
  return run_fit([&] { return fit_tagger(corpus, options.control); });
}

}  // namespace

void bind_tagger(nb::module_& module) {
  bind_corpus(module);
  bind_tag_score(module);
  nb::class_<Tagger> tagger(module, "Tagger", "A second-order HMM of tags and words. Immutable.");
  tagger.def_prop_ro("tags", &Tagger::tags, "Those that training saw, in sorted order.")
      .def_prop_ro(
          "column", [](const Tagger& self) { return to_string(self.column()); },
          R"(Which tags it learned: "upos" or "xpos".)")
      .def("knows", &Tagger::knows, "word"_a, "Whether training saw the word, in this letter case.")
      .def("tag", &tag_words, "words"_a, nb::kw_only(), "threads"_a = nb::none(),
           "The most probable tags of a list of words, or a list for each of many sentences.")
      .def("smooth", &smooth_words, "words"_a, nb::kw_only(), "threads"_a = nb::none(),
           "Words x tags: P(tag | the whole sentence), or such an array for each sentence.")
      .def("tag_file", &tag_file, "path"_a, "output"_a, nb::kw_only(), "input"_a = nb::none(),
           "format"_a = nb::none(), "threads"_a = nb::none(),
           "Writes a file of any size again with tags, and scores them if it has its own.\n"
           "CoNLL-U keeps all else, and text becomes word/TAG, unless `format` names the other.")
      .def("__repr__", [](nb::handle self) {
        return show(self, {"column", "tags"});
      });
  def_on_tagged(tagger, "evaluate", &Tagger::evaluate,
                "Tags data like those of `fit_tagger`, and compares with their own tags.");
  def_on_tagged(tagger, "log_probability", &Tagger::log_probability,
                "log P(words, tags). A word that training did not see counts as seen once.");
  bind_model_file(tagger);
  bind_fit_of<Tagger>(module, "TaggerFit", "A trained tagger.");
  module.def("fit_tagger", &fit_tagger_to, "data"_a, "tags"_a = nb::none(), nb::kw_only(),
             "column"_a = nb::none(), "threads"_a = nb::none(), R"(Trains a tagger.

Args:
    data: The path of CoNLL-U, a Corpus, or sentences: lists of words or of (word, tag) pairs.
    tags: A list for each list of words.
    column: The tags of CoNLL-U to learn: "upos", the default, or "xpos".
    threads: The most threads to use.)");
}

}  // namespace markovkit::python
