// The model file of a tagger: its counts, from which loading works out the probabilities.

#include <fmt/compile.h>

#include <algorithm>

#include "core/fail.hpp"
#include "io/model_format.hpp"
#include "tasks/tagger/parts.hpp"
#include "tasks/tagger/unicode.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;
namespace tagging = detail::tagging;

/// One too large for its type stays too large for the model.
std::uint32_t small_index(const detail::JsonValue& value) {
  return static_cast<std::uint32_t>(std::min<std::size_t>(value.index(), UINT32_MAX));
}

tagging::CountedWord read_counted_word(const detail::JsonValue& item) {
  if (item.size() % 2 == 0)
    detail::fail(R"(each of "words" is [word, tag, count, tag, count, ...])");
  std::string room;
  tagging::CountedWord counted = {std::string(tagging::composed(item.at(0).text(), room)), {}};
  for (std::size_t k = 1; k < item.size(); k += 2)
    counted.tags.push_back({small_index(item.at(k)), item.at(k + 1).index()});
  return counted;
}

tagging::Trigram read_trigram(const detail::JsonValue& item) {
  if (item.size() != 4) detail::fail(R"(each of "trigrams" is [state, state, state, count])");
  return {{small_index(item.at(0)), small_index(item.at(1)), small_index(item.at(2))},
          item.at(3).index()};
}

template <class Item>
std::vector<Item> read_each(const detail::JsonValue& list, Item (*read)(const detail::JsonValue&)) {
  std::vector<Item> items(list.size());
  for (std::size_t k = 0; k < items.size(); ++k) items[k] = read(list.at(k));
  return items;
}

}  // namespace

template <>
Tagger detail::read_model<Tagger>(const JsonValue& file) {
  file.allow_only(
      {"format", "version", "model", "column", "tags", "frequent_words", "words", "trigrams"});
  tagging::Counts counts;
  counts.column = parse_tag_column(file["column"].text());
  counts.tags = file["tags"].texts();
  counts.frequent_words = file["frequent_words"].texts();
  counts.words = read_each(file["words"], read_counted_word);
  counts.trigrams = read_each(file["trigrams"], read_trigram);
  return Tagger(std::make_shared<const tagging::Parts>(std::move(counts)));
}

std::string to_json(const Tagger& model) {
  const tagging::Counts& counts = model.parts().counts;
  std::vector<std::string> words;
  for (const auto& [word, tags] : counts.words) {
    std::string& line = words.emplace_back('[' + json::string(word));
    for (const auto [tag, count] : tags) line += fmt::format(FMT_COMPILE(", {}, {}"), tag, count);
    line += ']';
  }
  std::vector<std::string> trigrams;
  trigrams.reserve(counts.trigrams.size());
  for (const auto& [states, count] : counts.trigrams)
    trigrams.push_back(
        fmt::format(FMT_COMPILE("[{}, {}, {}, {}]"), states[0], states[1], states[2], count));
  return detail::model_text("tagger", {},
                            {{"column", json::string(to_string(counts.column))},
                             {"tags", json::strings(counts.tags)},
                             {"frequent_words", json::strings(counts.frequent_words)},
                             {"words", json::lines(words)},
                             {"trigrams", json::lines(trigrams)}});
}

void Tagger::save(const std::filesystem::path& path) const {
  detail::save_text(path, to_json(*this));
}

}  // namespace markovkit
