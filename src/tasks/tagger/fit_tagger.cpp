// Training is counting: first the words with their tags, and then the trigrams of states.

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "chain/counting.hpp"
#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "tasks/tagger/corpus_text.hpp"
#include "tasks/tagger/lattice.hpp"
#include "tasks/tagger/unicode.hpp"

namespace markovkit {
namespace detail::tagging {
namespace {

/// The commonest words get states of their own, if they were seen so often.
constexpr double frequent_count = 25;

/// The sentences whose words all have tags, as a corpus that points into `corpus`.
Corpus tagged_part(const Corpus& corpus, std::vector<std::string>& warnings) {
  const CorpusText& all = corpus.text();
  auto kept = std::make_shared<CorpusText>();
  kept->column = all.column;
  std::vector<std::size_t> left_out;
  for (std::size_t sentence = 0; sentence < corpus.size(); ++sentence) {
    const std::size_t first = corpus.offset(sentence);
    const auto tags = corpus.tags().subspan(first, corpus.offset(sentence + 1) - first);
    if (std::ranges::any_of(tags, &std::string_view::empty)) {
      left_out.push_back(sentence);
    } else if (!tags.empty()) {
      const auto words = corpus.words().subspan(first, tags.size());
      kept->words.insert(kept->words.end(), words.begin(), words.end());
      kept->tags.insert(kept->tags.end(), tags.begin(), tags.end());
      kept->offsets.push_back(kept->words.size());
    }
  }
  if (kept->words.empty() && all.file.empty()) fail("no sentence has a tag for every word");
  if (kept->words.empty()) {
    fail("{}: no sentence has a tag for every word; a tagger learns from the {} column of CoNLL-U",
         all.file, to_string(all.column));
  }
  if (!left_out.empty()) {
    warnings.push_back(fmt::format(
        "{}: this sentence was left out, as not all its words have tags{}", all.where(left_out[0]),
        left_out.size() > 1 ? fmt::format("; so were {} more", left_out.size() - 1) : ""));
  }
  return Corpus(std::move(kept));
}

/// Sets the distinct tags, and returns the index of each word's.
std::vector<std::uint32_t> number_tags(const Corpus& corpus, std::vector<std::string>& names) {
  std::unordered_map<std::string_view, std::uint32_t> numbers;
  for (const std::string_view tag : corpus.tags()) numbers.try_emplace(tag);
  for (const auto& entry : numbers) names.emplace_back(entry.first);
  std::ranges::sort(names);
  for (std::uint32_t k = 0; k < names.size(); ++k) numbers[names[k]] = k;
  std::vector<std::uint32_t> tags;
  tags.reserve(corpus.tags().size());
  for (const std::string_view tag : corpus.tags()) tags.push_back(numbers[tag]);
  return tags;
}

std::vector<CountedWord> count_words(const Corpus& corpus, std::span<const std::uint32_t> tags,
                                     Workers& workers) {
  std::unordered_map<std::string_view, std::vector<TagCount>> spellings;
  for (std::size_t k = 0; k < tags.size(); ++k) {
    add_count(spellings[corpus.words()[k]], {tags[k], 1});
    if (k % 65536 == 65535) workers.advance(65536);
  }
  std::map<std::string, std::vector<TagCount>> merged;
  std::string room;
  for (const auto& [word, counts] : spellings) {
    heed_interrupts_at(merged.size());
    std::vector<TagCount>& all = merged[std::string(composed(word, room))];
    for (const TagCount& seen : counts) add_count(all, seen);
  }
  std::vector<CountedWord> words;
  words.reserve(merged.size());
  for (auto& [word, counts] : merged) words.push_back({word, std::move(counts)});
  return words;
}

std::vector<std::string> commonest(std::span<const CountedWord> words) {
  std::unordered_map<std::string, double> totals;
  for (const auto& [word, tags] : words) totals[caseless(word)] += total_of(tags);
  std::vector<std::pair<double, std::string>> ranked;
  for (const auto& [word, total] : totals) {
    if (total >= frequent_count) ranked.emplace_back(-total, word);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), max_frequent_words));
  std::vector<std::string> chosen;
  chosen.reserve(ranked.size());
  for (auto& entry : ranked) chosen.push_back(std::move(entry.second));
  return chosen;
}

std::vector<Trigram> count_trigrams(const Corpus& corpus, std::span<const std::uint32_t> tags,
                                    const Lexicon& lexicon, Workers& workers) {
  std::vector<Trigram> trigrams;
  PairIndex index;
  Lexicon::Scratch scratch;
  for (std::size_t sentence = 0; sentence < corpus.size(); ++sentence) {
    std::array<std::uint32_t, 3> states = {};
    const std::size_t end = corpus.offset(sentence + 1);
    for (std::size_t k = corpus.offset(sentence); k <= end; ++k) {
      states = {states[1], states[2], 0};
      if (k < end) {
        const Candidates candidates = lexicon.find(corpus.words()[k], scratch);
        states[2] = std::ranges::find(candidates, tags[k], &Candidate::tag)->state;
      }
      const std::uint32_t at =
          index.insert(states[0] << 16U | states[1], states[2], trigrams.size() + 1);
      if (at > trigrams.size()) trigrams.push_back({states, 0});
      ++trigrams[at - 1].count;
    }
    workers.advance(end - corpus.offset(sentence));
  }
  std::ranges::sort(trigrams, {}, &Trigram::states);
  return trigrams;
}

Tagger count_all(const Corpus& corpus, const Control& control) {
  Workers workers(control, 2 * corpus.words().size());
  Counts counts;
  counts.column = corpus.column();
  const std::vector<std::uint32_t> tags = number_tags(corpus, counts.tags);
  counts.words = count_words(corpus, tags, workers);
  counts.frequent_words = commonest(counts.words);
  return Tagger(std::make_shared<const Parts>(std::move(counts), [&](const Lexicon& lexicon) {
    return count_trigrams(corpus, tags, lexicon, workers);
  }));
}

}  // namespace
}  // namespace detail::tagging

Fit<Tagger> fit_tagger(const Corpus& corpus, const Control& control) {
  FitReport report;
  const Corpus tagged = detail::tagging::tagged_part(corpus, report.warnings);
  Tagger model = detail::tagging::count_all(tagged, control);
  report.sequences = tagged.size();
  report.rows = tagged.words().size();
  detail::report_counting(model.log_probability(tagged, control), model.parts().counts.size(),
                          static_cast<double>(report.rows), report);
  return {std::move(report), std::move(model)};
}

}  // namespace markovkit
