// Several words in one recording: Viterbi decoding of each sound between pauses.

#include "tasks/word_loop.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/workers.hpp"
#include "markovkit/emission/gaussian.hpp"
#include "tasks/speech.hpp"

namespace markovkit {
namespace detail {
namespace {

/// Whether the state is the last of a left-to-right chain.
bool ends_word(const HMM& word, std::size_t state) {
  const auto offsets = word.transitions().offsets();
  return word.transitions().targets()[offsets[state + 1] - 1] == state;
}

/// The fewest frames in which a word is said. Throws InputError unless it is made of chains.
std::size_t shortest_chain(const HMM& word, const Symbol& name) {
  const Transitions& moves = word.transitions();
  std::size_t shortest = SIZE_MAX;
  bool chains = !word.end().empty() && !word.varies();
  for (std::size_t state = 0, first = 0; chains && state < word.states(); ++state) {
    chains = moves.targets()[moves.offsets()[state]] == state &&
             moves.targets()[moves.offsets()[state + 1] - 1] <= state + 1 &&
             (state == first || word.start()[state] == 0);
    if (!ends_word(word, state)) continue;
    shortest = std::min(shortest, state + 1 - first);
    first = state + 1;
  }
  if (chains && shortest > 1) return shortest;
  fail(R"(the model of "{}" cannot join a word loop, which needs left-to-right models of two or )"
       "more states with end probabilities",
       to_string(name));
}

/// With a covariance matrix for each state, if they share one.
Parameters untied_parameters(const Emission& emission) {
  Parameters parameters = emission.parameters();
  const auto* normal = dynamic_cast<const Gaussian*>(&emission);
  if (normal != nullptr && normal->covariance() == Covariance::tied)
    parameters["covariances"] = normal->covariances();
  return parameters;
}

/// Every word's states in turn, and the first once more.
std::shared_ptr<const Emission> stacked_emission(std::span<const HMM> words, std::size_t states) {
  const Emission& first = words[0].emission();
  Parameters all = untied_parameters(first);
  for (auto& [name, values] : all) {
    Shape shape = values.shape();
    shape[0] = states;
    auto joined = Array<double>::uninitialized(shape);
    std::ranges::copy(values.row(0), joined.row(states - 1).begin());
    values = std::move(joined);
  }
  std::size_t next = 0;
  for (const HMM& word : words) {
    for (const auto& [name, values] : untied_parameters(word.emission())) {
      if (word.emission().family() != first.family() || !all.contains(name) ||
          values.size() != word.states() * all[name].row(0).size())
        fail("a word loop needs every word's emission in the same family and form");
      std::ranges::copy(values, all[name].row(next).begin());
    }
    next += word.states();
  }
  return first.with_parameters(std::move(all));
}

/// What the penalty takes from the moves between words goes to a last state, which no path can end
/// in. So every row still sums to one.
HMM joined_words(const Classifier& words, double word_penalty) {
  if (!std::holds_alternative<SpeechFeatures>(words.features()))
    fail("only a classifier of speech recognizes the words in a recording");
  if (!(word_penalty >= 0 && word_penalty <= 600))
    fail("word_penalty is {}; it lies between 0 and 600", word_penalty);
  std::vector<double> start;
  std::vector<std::size_t> entries;
  for (std::size_t k = 0; k < words.models().size(); ++k) {
    shortest_chain(words.models()[k], words.classes()[k]);
    for (const double share : words.models()[k].start()) {
      if (share > 0) entries.push_back(start.size());
      start.push_back(words.priors()[k] * share);
    }
  }
  check_limit("the number of words and branches in the loop", entries.size(), limit::loop_words);

  const std::size_t sink = start.size();
  const double kept = std::exp(-word_penalty);
  std::vector<Edge> edges = {{sink, sink, 1}};
  std::vector<double> end;
  for (const HMM& word : words.models()) {
    for (std::size_t own = 0; own < word.states(); ++own) {
      const std::size_t state = end.size();
      // Scaling every end alike leaves the best path as it is, and takes nothing from the moves.
      const double leaving = ends_word(word, own) ? word.end()[own] : 0;
      end.push_back(1e-30 * leaving);
      edges.push_back({state, state, (1 - leaving) * word.transitions()(own, own)});
      if (!ends_word(word, own)) {
        edges.push_back({state, state + 1, word.transitions()(own, own + 1)});
        continue;
      }
      for (const std::size_t to : entries) edges.push_back({state, to, leaving * kept * start[to]});
      edges.push_back({state, sink, leaving * (1 - kept)});
    }
  }
  start.push_back(0);
  end.push_back(0);
  return HMM(start, Transitions::from_edges(sink + 1, std::move(edges)),
             stacked_emission(words.models(), sink + 1))
      .with_end(end);
}

}  // namespace

WordLoop::WordLoop(const Classifier& words, double word_penalty)
    : words_(words), loop_(joined_words(words, word_penalty)) {
  for (std::size_t k = 0; k < words.models().size(); ++k) {
    const HMM& word = words.models()[k];
    shortest_ = std::min(shortest_, shortest_chain(word, words.classes()[k]));
    owners_.insert(owners_.end(), word.states(), k);
  }
}

std::vector<Word> WordLoop::recognize(const Audio& audio, const Control& control) const {
  const auto& settings = std::get<SpeechFeatures>(words_.features());
  const speech::Spectrogram spectrogram(audio, settings, control);
  std::vector<speech::Stretch> sounds = spectrogram.sounds();
  std::erase_if(sounds, [&](speech::Stretch sound) { return sound.size() < shortest_; });
  if (sounds.empty()) return {};
  std::vector<std::size_t> lengths;
  for (const speech::Stretch sound : sounds) lengths.push_back(sound.size());
  const Sequences rows(spectrogram.features(sounds), lengths, settings.columns());
  const Path path = loop_.viterbi(rows, control);

  const double duration =
      static_cast<double>(audio.samples.size()) / static_cast<double>(audio.sample_rate);
  std::vector<Word> found;
  const std::int32_t* state = path.states.data();
  for (const speech::Stretch sound : sounds) {
    for (std::size_t frame = sound.begin; frame < sound.end; ++frame, ++state) {
      if (frame == sound.begin || (*state != state[-1] && loop_.start()[*state] > 0))
        found.push_back({words_.classes()[owners_[*state]], spectrogram.time(frame)});
      found.back().end = std::min(spectrogram.time(frame + 1), duration);
    }
  }
  return found;
}

}  // namespace detail

std::vector<Word> Classifier::recognize(const Audio& audio, const RecognizeOptions& options) const {
  return detail::WordLoop(*this, options.word_penalty).recognize(audio, options.control);
}

}  // namespace markovkit
