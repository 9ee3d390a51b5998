#include "tasks/tagger/guesser.hpp"

#include <algorithm>
#include <numeric>

#include "core/interrupt.hpp"

namespace markovkit::detail::tagging {
namespace {

constexpr double rare_count = 10;
constexpr std::size_t longest_ending = 5;
constexpr std::size_t longest_beginning = 3;
constexpr std::size_t longest_shape = 5;
constexpr double ending_strength = 3;
constexpr double beginning_strength = 6;
constexpr double shape_strength = 2;

BackoffTree::Node grow_along(BackoffTree& tree, std::u32string_view path) {
  BackoffTree::Node node = BackoffTree::root;
  for (const char32_t key : path) node = tree.grow(node, key);
  return node;
}

/// The longest part of the path that training saw.
BackoffTree::Node follow(const BackoffTree& tree, std::u32string_view path) {
  BackoffTree::Node node = BackoffTree::root;
  for (const char32_t key : path) {
    const BackoffTree::Node next = tree.child(node, key);
    if (next == BackoffTree::none) break;
    node = next;
  }
  return node;
}

}  // namespace

void Guesser::Paths::set(std::string_view word) {
  spelling.set(word);
  const std::u32string& characters = spelling.characters;
  for (std::u32string* path : {&ending, &beginning, &shape}) path->assign(1, spelling.shape[0]);
  const std::size_t size = characters.size();
  for (std::size_t k = 1; k <= std::min(size + 1, longest_ending); ++k)
    ending += k <= size ? characters[size - k] : U'\0';
  beginning.append(characters, 0, longest_beginning);
  shape.append(spelling.shape, 1, longest_shape - 1) += U'\0';
}

Guesser::Guesser(const Counts& counts) {
  Paths paths;
  std::size_t done = 0;
  for (const auto& [word, tags] : counts.words) {
    heed_interrupts_at(done++);
    const double total = total_of(tags);
    if (total > rare_count) continue;
    paths.set(word);
    for (const auto& [tree, path] :
         {std::pair(&endings_, &paths.ending), std::pair(&beginnings_, &paths.beginning),
          std::pair(&shapes_, &paths.shape)}) {
      const BackoffTree::Node node = grow_along(*tree, *path);
      // Each word counts once, as the next new word is like a type and not like a token.
      for (const auto [tag, count] : tags) tree->add(node, tag, static_cast<double>(count) / total);
    }
  }
  endings_.smooth(counts.tags.size(), ending_strength);
  beginnings_.smooth(counts.tags.size(), beginning_strength);
  shapes_.smooth(counts.tags.size(), shape_strength);
}

// Naive Bayes over the three views.
void Guesser::guess(std::string_view word, std::span<double> out, Paths& paths,
                    std::vector<double>& scratch) const {
  const std::size_t tags = out.size();
  scratch.resize(3 * tags);
  const auto part = [&](std::size_t k) { return std::span(scratch).subspan(k * tags, tags); };
  const std::span<double> prior = part(0);
  const std::span<double> by_beginning = part(1);
  const std::span<double> by_shape = part(2);
  paths.set(word);
  endings_.distribution(follow(endings_, paths.ending), out);
  beginnings_.distribution(follow(beginnings_, paths.beginning), by_beginning);
  shapes_.distribution(follow(shapes_, paths.shape), by_shape);
  shapes_.distribution(follow(shapes_, {paths.shape.data(), 1}), prior);
  for (std::size_t tag = 0; tag < tags; ++tag)
    out[tag] *= by_beginning[tag] * by_shape[tag] / (prior[tag] * prior[tag]);
  const double total = std::accumulate(out.begin(), out.end(), 0.0);
  for (double& probability : out) probability /= total;
}

}  // namespace markovkit::detail::tagging
