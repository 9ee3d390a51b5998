// A tagger as text for people, and files with their tags.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "io/corpus_reader.hpp"
#include "report/fit_report.hpp"
#include "report/line_writer.hpp"
#include "tasks/tagger/parts.hpp"

namespace markovkit {
namespace {

using detail::count_of;
using detail::TextTable;

/// Each tag with its share of the words and its commonest ones.
Description tag_table(const detail::tagging::Counts& counts) {
  constexpr std::size_t examples = 4;
  std::vector<std::vector<std::pair<std::uint64_t, std::string_view>>> words(counts.tags.size());
  std::vector<std::uint64_t> totals(counts.tags.size());
  for (const auto& [word, tags] : counts.words) {
    for (const auto [tag, count] : tags) {
      words[tag].emplace_back(count, word);
      totals[tag] += count;
    }
  }
  std::vector<std::size_t> order(totals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order,
                           [&](std::size_t a, std::size_t b) { return totals[a] > totals[b]; });
  TextTable table(2);
  table.head({"tag", "commonest words", "words", "distinct"});
  table.add_many(order.size(), [&](std::size_t rank) {
    const std::size_t tag = order[rank];
    std::ranges::stable_sort(words[tag], [](auto a, auto b) { return a.first > b.first; });
    std::string shown;
    for (std::size_t k = 0; k < std::min(examples, words[tag].size()); ++k)
      shown.append(k > 0 ? " " : "").append(words[tag][k].second);
    return TextTable::Row{counts.tags[tag], shown, std::to_string(totals[tag]),
                          std::to_string(words[tag].size())};
  });
  return table.titled("Tags");
}

Description tagger_tables(const Tagger& model, TextTable facts) {
  const detail::tagging::Counts& counts = model.parts().counts;
  facts.add({"vocabulary", count_of(counts.words.size(), "word")});
  facts.add({"states", fmt::format("{}, with their own for {}", model.parts().lexicon.states(),
                                   count_of(counts.frequent_words.size(), "frequent word"))});
  const std::string noun = std::string(to_string(counts.column)) + " tag";
  return facts.titled("Tagger: " + count_of(counts.tags.size(), noun)) + tag_table(counts);
}

/// Writes the parts of a file as they are tagged.
class TagWriter {
 public:
  TagWriter(const Tagger& model, OutputFile& file) : names_(model.tags()), out_(file) {}

  /// CoNLL-U as it was read, with other tags.
  void replace_tags(const Corpus& corpus, std::span<const std::int32_t> found) {
    const std::string_view text = corpus.text().text;
    std::size_t done = 0;
    for (std::size_t k = 0; k < found.size(); ++k) {
      const std::string_view old = corpus.tags()[k];
      const auto place = static_cast<std::size_t>(old.data() - text.data());
      out_.write(text.substr(done, place - done), names_[found[k]]);
      done = place + std::max<std::size_t>(old.size(), 1);
    }
    out_.write(text.substr(done));
  }

  void write_conllu(std::span<const std::string_view> words, const std::int32_t* found,
                    TagColumn column) {
    if (words.empty()) return;
    out_.write("# sent_id = ", ++sentences_, "\n# text =");
    for (const std::string_view word : words) out_.write(' ', word);
    const bool universal = column == TagColumn::upos;
    for (std::size_t k = 0; k < words.size(); ++k) {
      out_.write('\n', k + 1, '\t', words[k], universal ? "\t_\t" : "\t_\t_\t", names_[found[k]],
                 universal ? "\t_" : "", "\t_\t_\t_\t_\t_");
    }
    out_.write("\n\n");
  }

  void write_text(std::span<const std::string_view> words, const std::int32_t* found) {
    for (std::size_t k = 0; k < words.size(); ++k)
      out_.write(k > 0 ? " " : "", words[k], '/', names_[found[k]]);
    out_.write('\n');
  }

  void write_json(std::span<const std::int32_t> found) {
    for (std::size_t k = quoted_.size(); k < names_.size(); ++k)
      quoted_.push_back(detail::json_text::string(names_[k]));
    const auto name = [&](std::int32_t tag) { return std::string_view(quoted_[tag]); };
    out_.write(sentences_++ == 0 ? "{\n  \"tags\": [\n    " : ",\n    ",
               detail::json_text::list(found, name));
  }

  void end_json(const TagScore& score) {
    using detail::json_text::number;
    out_.write("\n  ],\n  \"sentences\": ", sentences_);
    if (score.words > 0) {
      out_.write(",\n  \"words\": ", score.words, ",\n  \"unknown_words\": ", score.unknown_words,
                 ",\n  \"unknown_accuracy\": ", number(score.unknown_accuracy()),
                 ",\n  \"accuracy\": ", number(score.accuracy()));
    }
    out_.write("\n}\n");
  }

  void flush() { out_.flush(); }

 private:
  const std::vector<std::string>& names_;
  std::vector<std::string> quoted_;
  detail::LineWriter out_;
  std::size_t sentences_ = 0;
};

}  // namespace

Description description_of(const Tagger& model) {
  return tagger_tables(model, TextTable(2));
}

template <>
Description description_of(const Fit<Tagger>& fit) {
  TextTable facts(2);
  facts.add({"log-likelihood", fmt::format("{:.5f}", fit.log_likelihood)});
  facts.add({"data", count_of(fit.rows, "word") + " in " + count_of(fit.sequences, "sentence")});
  return tagger_tables(fit.model, facts) + detail::warning_section(fit);
}

std::string TagScore::summary() const {
  std::string text =
      fmt::format("accuracy {:.2f}% of {}", 100 * accuracy(), count_of(words, "word"));
  if (unknown_words == 0) return text;
  return fmt::format("{}; {:.2f}% of {}", text, 100 * unknown_accuracy(),
                     count_of(unknown_words, "unknown word"));
}

TagScore write_tags(const Tagger& model, const std::filesystem::path& path,
                    const TagOptions& options, OutputFile& out) {
  constexpr std::size_t part_bytes = std::size_t{2} << 20U;
  detail::CorpusReader reader(path, {model.column(), options.input, options.control});
  const CorpusFormat format = options.format.value_or(reader.format());
  const bool in_place =
      !options.json && format == CorpusFormat::conllu && format == reader.format();
  TagWriter writer(model, out);
  TagScore score;
  while (const std::optional<Corpus> part = reader.next(part_bytes)) {
    const std::vector<std::int32_t> found = model.viterbi(*part, options.control);
    detail::tagging::add_to_score(model, *part, found, score);
    if (in_place) writer.replace_tags(*part, found);
    for (std::size_t sentence = 0; sentence < part->size() && !in_place; ++sentence) {
      const std::size_t first = part->offset(sentence);
      const auto words = part->words().subspan(first, part->offset(sentence + 1) - first);
      if (options.json) {
        writer.write_json(std::span(found).subspan(first, words.size()));
      } else if (format == CorpusFormat::text) {
        writer.write_text(words, found.data() + first);
      } else {
        writer.write_conllu(words, found.data() + first, model.column());
      }
    }
  }
  if (options.json) writer.end_json(score);
  writer.flush();
  return score;
}

}  // namespace markovkit
