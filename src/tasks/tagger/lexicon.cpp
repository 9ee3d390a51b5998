#include "tasks/tagger/lexicon.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "tasks/tagger/unicode.hpp"

namespace markovkit::detail::tagging {
namespace {

/// How many cases of the word itself the guess from its spelling is worth.
constexpr double guess_weight = 0.5;
/// The most that the same word in another letter case adds to that guess.
constexpr double variant_share = 0.5;
/// A tag that the word was not seen with is a candidate if it is this probable beside the best, and
/// among so many of the most probable.
constexpr double least_share = 1e-2;
constexpr std::size_t most_guesses = 8;

bool has_tag(std::span<const TagCount> tags, std::uint32_t tag) {
  return std::ranges::binary_search(tags, tag, {}, &TagCount::tag);
}

/// The least weight that makes a tag a candidate.
double threshold(std::span<const double> probabilities, std::vector<double>& scratch) {
  const double best = std::ranges::max(probabilities);
  scratch.clear();
  for (const double probability : probabilities) {
    if (probability >= least_share * best) scratch.push_back(probability);
  }
  if (scratch.size() <= most_guesses) return least_share * best;
  std::ranges::nth_element(scratch, scratch.begin() + most_guesses - 1, std::greater());
  return scratch[most_guesses - 1];
}

}  // namespace

Lexicon::Lexicon(const Counts& counts) : tags_(counts.tags.size()), guesser_(counts) {
  slots_.resize(std::bit_ceil(2 * counts.words.size() + 1));
  std::vector<const Variants*> variants_of_word;
  variants_.reserve(counts.words.size());
  known_.reserve(counts.words.size());
  for (const auto& [word, tags] : counts.words) {
    std::uint32_t& slot = slots_[slot_of(word)];
    if (slot != 0) fail("the word \"{}\" is listed twice", word);
    heed_interrupts_at(known_.size());
    known_.push_back({word});
    slot = static_cast<std::uint32_t>(known_.size());
    Variants& variants = variants_[caseless(word)];
    for (const TagCount& seen : tags) add_count(variants.tags, seen);
    variants_of_word.push_back(&variants);
    if (variants.tags.size() > max_tags_of_word)
      fail("the word \"{}\" has more than {} different tags", word, max_tags_of_word);
  }
  number_states(counts, variants_of_word);

  Scratch scratch;
  for (std::size_t k = 0; k < counts.words.size(); ++k) {
    const auto& [word, tags] = counts.words[k];
    heed_interrupts_at(k);
    known_[k].first = candidates_.size();
    add_candidates(word, tags, variants_of_word[k], scratch, candidates_);
    known_[k].size = candidates_.size() - known_[k].first;
  }
  // Each state keeps the weight of one word for those that training did not see.
  state_totals_.assign(states(), 1);
  for (const Candidate& own : candidates_) state_totals_[own.state] += own.emission;
  for (Candidate& own : candidates_) own.emission /= state_totals_[own.state];
}

std::size_t Lexicon::slot_of(std::string_view word) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = std::hash<std::string_view>()(word) & mask;
  while (slots_[at] != 0 && known_[slots_[at] - 1].word != word) at = (at + 1) & mask;
  return at;
}

void Lexicon::number_states(const Counts& counts, std::span<const Variants* const> variants) {
  tag_of_ = {static_cast<std::uint32_t>(tags_)};
  for (std::uint32_t tag = 0; tag < tags_; ++tag) tag_of_.insert(tag_of_.end(), 2, tag);
  for (const std::string& word : counts.frequent_words) {
    const auto found = variants_.find(word);
    if (found == variants_.end() || found->second.first_state != 0)
      fail("the frequent word \"{}\" is listed twice, or is not among the words", word);
    found->second.first_state = static_cast<std::uint32_t>(states());
    for (const TagCount& seen : found->second.tags) tag_of_.push_back(seen.tag);
  }
  std::vector<bool> used(2 * tags_);
  for (std::size_t k = 0; k < counts.words.size(); ++k) {
    if (variants[k]->first_state != 0) continue;
    const bool capital = is_capitalized(counts.words[k].word);
    for (const TagCount& seen : counts.words[k].tags) used[2 * seen.tag + (capital ? 1 : 0)] = true;
  }
  for (std::uint32_t k = 0; k < used.size(); ++k)
    shared_states_.push_back(1 + (!used[k] && used[k ^ 1U] ? k ^ 1U : k));
}

// Leaves the word's smoothed count with each tag in the scratch's probabilities.
void Lexicon::weigh_tags(std::string_view word, std::span<const TagCount> seen,
                         const Variants* variants, Scratch& scratch) const {
  std::vector<double>& weights = scratch.probabilities;
  weights.resize(tags_);
  guesser_.guess(word, weights, scratch.paths, scratch.guessing);
  const double own = total_of(seen);
  if (const double others = variants != nullptr ? total_of(variants->tags) - own : 0; others > 0) {
    const double each = variant_share / (others + 1);
    for (double& weight : weights) weight *= 1 - each * others;
    for (const auto [tag, count] : variants->tags)
      weights[tag] += each * static_cast<double>(count);
    for (const auto [tag, count] : seen) weights[tag] -= each * static_cast<double>(count);
  }
  if (seen.empty()) return;
  const double kept = own / (own + guess_weight);
  for (double& weight : weights) weight *= kept * guess_weight;
  for (const auto [tag, count] : seen) weights[tag] += kept * static_cast<double>(count);
}

void Lexicon::add_candidates(std::string_view word, std::span<const TagCount> seen,
                             const Variants* variants, Scratch& scratch,
                             std::vector<Candidate>& out) const {
  weigh_tags(word, seen, variants, scratch);
  const std::vector<double>& weights = scratch.probabilities;
  if (variants != nullptr && variants->first_state != 0) {
    double best = 0;
    for (const TagCount& any : variants->tags) best = std::max(best, weights[any.tag]);
    std::uint32_t state = variants->first_state;
    for (const TagCount& any : variants->tags) {
      if (weights[any.tag] >= least_share * best || has_tag(seen, any.tag))
        out.push_back({state, any.tag, weights[any.tag]});
      ++state;
    }
    return;
  }
  const double least = threshold(weights, scratch.guessing);
  const std::uint32_t capital = is_capitalized(word) ? 1 : 0;
  // Tags that tie at the threshold share what room the better ones leave.
  std::size_t ties =
      most_guesses - std::ranges::count_if(weights, [=](double w) { return w > least; });
  for (std::uint32_t tag = 0; tag < tags_; ++tag) {
    const bool tie = weights[tag] == least && ties > 0;
    ties -= tie ? 1 : 0;
    if (weights[tag] > least || tie || has_tag(seen, tag))
      out.push_back({shared_states_[2 * tag + capital], tag, weights[tag]});
  }
}

Candidates Lexicon::find(std::string_view word, Scratch& scratch) const {
  std::uint32_t found = slots_[slot_of(word)];
  if (found == 0) found = slots_[slot_of(composed(word, scratch.word))];
  if (found == 0) return {};
  return Candidates(candidates_).subspan(known_[found - 1].first, known_[found - 1].size);
}

void Lexicon::guess(std::string_view word, Scratch& scratch, std::vector<Candidate>& out) const {
  word = composed(word, scratch.word);
  const auto found = variants_.find(caseless(word));
  const std::size_t first = out.size();
  add_candidates(word, {}, found == variants_.end() ? nullptr : &found->second, scratch, out);
  for (Candidate& own : std::span(out).subspan(first)) own.emission /= state_totals_[own.state];
}

}  // namespace markovkit::detail::tagging
