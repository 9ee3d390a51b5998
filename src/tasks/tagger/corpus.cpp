#include "core/choices.hpp"
#include "core/interrupt.hpp"
#include "tasks/tagger/corpus_text.hpp"
#include "tasks/tagger/unicode.hpp"

namespace markovkit {
namespace {

constexpr detail::Choices<TagColumn, 2> tag_columns = {"column of tags", {"upos", "xpos"}};

std::shared_ptr<const detail::CorpusText> from_lists(const Corpus::Lists& sentences,
                                                     const Corpus::Lists& tags, TagColumn column) {
  using detail::fail;
  if (!tags.empty() && tags.size() != sentences.size())
    fail("there are {} lists of tags for {} sentences", tags.size(), sentences.size());
  auto corpus = std::make_shared<detail::CorpusText>();
  corpus->column = column;
  std::vector<detail::CorpusText::Place> word_places;
  std::vector<detail::CorpusText::Place> tag_places;
  std::size_t count = 0;
  for (const std::vector<std::string>& words : sentences) count += words.size();
  word_places.reserve(count);
  tag_places.reserve(count);
  const auto keep = [&text = corpus->text](std::string_view item) {
    return detail::CorpusText::Place{text.append(item).size() - item.size(), item.size()};
  };
  for (std::size_t sentence = 0; sentence < sentences.size(); ++sentence) {
    const std::vector<std::string>& words = sentences[sentence];
    if (!tags.empty() && tags[sentence].size() != words.size())
      fail("sentence {} has {} tags for {} words", sentence, tags[sentence].size(), words.size());
    for (std::size_t k = 0; k < words.size(); ++k) {
      if (words[k].empty()) fail("sentence {}, word {} is empty", sentence, k);
      if (!detail::tagging::is_well_formed(words[k]))
        fail("sentence {}, word {} is not UTF-8 text", sentence, k);
      detail::heed_interrupts_at(word_places.size());
      word_places.push_back(keep(words[k]));
      tag_places.push_back(keep(tags.empty() ? std::string_view() : tags[sentence][k]));
    }
    corpus->offsets.push_back(word_places.size());
  }
  corpus->point_at(word_places, tag_places);
  return corpus;
}

}  // namespace

void detail::CorpusText::point_at(const std::vector<Place>& word_places,
                                  const std::vector<Place>& tag_places) {
  for (const auto& [places, views] :
       {std::pair(&word_places, &words), std::pair(&tag_places, &tags)}) {
    views->reserve(places->size());
    for (const Place& place : *places) views->emplace_back(text.data() + place.begin, place.size);
  }
}

std::string detail::CorpusText::where(std::size_t sentence) const {
  return file.empty() ? fmt::format("sentence {}", sentence)
                      : fmt::format("{}:{}", file, lines[sentence]);
}

std::string_view to_string(TagColumn column) {
  return tag_columns.name(column);
}

TagColumn parse_tag_column(std::string_view name) {
  return tag_columns.parse(name);
}

CorpusFormat parse_corpus_format(std::string_view name) {
  return detail::Choices<CorpusFormat, 2>{"format", {"conllu", "text"}}.parse(name);
}

Corpus::Corpus(const Lists& sentences, const Lists& tags, TagColumn column)
    : text_(from_lists(sentences, tags, column)) {}

std::size_t Corpus::size() const {
  return text_->offsets.size() - 1;
}

std::size_t Corpus::offset(std::size_t sentence) const {
  return text_->offsets[sentence];
}

std::span<const std::string_view> Corpus::words() const {
  return text_->words;
}

std::span<const std::string_view> Corpus::tags() const {
  return text_->tags;
}

TagColumn Corpus::column() const {
  return text_->column;
}

}  // namespace markovkit
