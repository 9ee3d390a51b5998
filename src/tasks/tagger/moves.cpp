#include "tasks/tagger/moves.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"

namespace markovkit::detail::tagging {
namespace {

constexpr double move_strength = 10;

/// Two keys in the order of their row and then their place in it.
std::uint32_t key_pair(std::uint32_t row, std::uint32_t next) {
  return row << 16U | next;
}

}  // namespace

/// Smooths the counts in a tree, and lays the result out.
class Moves::Builder {
 public:
  using Node = BackoffTree::Node;

  Builder(Moves& moves, const Lexicon& lexicon)
      : moves_(moves), lexicon_(lexicon), nodes_(moves.rows_.size()) {
    for (std::uint32_t state = 0; state < lexicon.states(); ++state) {
      nodes_[tag_key(state)] = tree_.grow(BackoffTree::root, tag_key(state));
      nodes_[state] = tree_.grow(nodes_[tag_key(state)], state);
    }
  }

  void count(std::span<const Trigram> trigrams) {
    const auto grow = [&](Node parent, std::uint32_t key, std::uint32_t last, bool by_state) {
      const std::size_t fresh = tree_.size();
      const Node node = tree_.grow(parent, key);
      if (node == fresh)
        contexts_.push_back({key, last, node, by_state ? parent : BackoffTree::none});
      return node;
    };
    Node node = BackoffTree::none;
    for (std::size_t k = 0; k < trigrams.size(); ++k) {
      const auto [earlier, last, next] = trigrams[k].states;
      // Training lists those of one context together.
      if (k == 0 || earlier != trigrams[k - 1].states[0] || last != trigrams[k - 1].states[1])
        node = grow(grow(nodes_[last], tag_key(earlier), last, false), earlier, last, true);
      tree_.add(node, next, static_cast<double>(trigrams[k].count));
    }
    tree_.smooth(lexicon_.states(), move_strength);
    tree_.distribution(BackoffTree::root, moves_.unigram_);
    std::ranges::sort(contexts_, {},
                      [](const Context& own) { return key_pair(own.earlier, own.last); });
  }

  /// There is one for each pair that was seen, as a move or as a context.
  void add_bigrams() {
    auto context = contexts_.begin();
    std::vector<Key> keys;
    for (std::uint32_t key = 0; key < nodes_.size(); ++key) {
      keys.clear();
      for (const auto& entry : tree_.entries(nodes_[key])) keys.push_back(entry.outcome);
      const auto moves = static_cast<std::ptrdiff_t>(keys.size());
      for (; context != contexts_.end() && context->earlier == key; ++context)
        keys.push_back(context->last);
      std::ranges::inplace_merge(keys, keys.begin() + moves);
      keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
      moves_.rows_[key] = {static_cast<std::uint32_t>(moves_.bigrams_.size()),
                           static_cast<std::uint32_t>(keys.size()), tree_.rest(nodes_[key])};
      for (const Key next : keys) add_bigram(key, next);
    }
  }

  /// The contexts come in the order of their keys, which each bigram's list therefore has too.
  void add_trigrams() {
    std::vector<std::size_t> places;
    for (const Context& context : contexts_) {
      for (const auto& entry : tree_.entries(context.node)) {
        places.push_back(moves_.find(context.last, entry.outcome) - moves_.bigrams_.data());
        ++moves_.bigrams_[places.back()].size;
      }
    }
    std::uint32_t total = 0;
    for (Bigram& bigram : moves_.bigrams_) {
      bigram.first = total;
      total += std::exchange(bigram.size, 0);
    }
    moves_.earlier_keys_.resize(total);
    moves_.trigrams_.resize(total);
    auto place = places.begin();
    for (const Context& context : contexts_) {
      for (const auto& [next, share] : tree_.entries(context.node)) {
        Bigram& bigram = moves_.bigrams_[*place++];
        const double probability =
            share +
            tree_.rest(context.node) * tree_.refine(context.by_tag, next, bigram.probability);
        moves_.earlier_keys_[bigram.first + bigram.size] = static_cast<Key>(context.earlier);
        moves_.trigrams_[bigram.first + bigram.size++] = probability;
        bigram.ceiling = std::max(bigram.ceiling, probability);
      }
    }
  }

 private:
  /// One of the two longest kinds. If `earlier` is a state, `by_tag` is the context of its tag.
  struct Context {
    std::uint32_t earlier, last;
    Node node, by_tag;
  };

  std::uint32_t tag_key(std::uint32_t state) const {
    return moves_.states_ + lexicon_.tag_of(state);
  }

  void add_bigram(std::uint32_t key, Key next) {
    const bool state = key < moves_.states_;
    const std::uint32_t tag = state ? tag_key(key) : key;
    double probability = tree_.refine(nodes_[tag], next, moves_.unigram_[next]);
    if (state) probability = tree_.refine(nodes_[key], next, probability);
    const Node by_tag = tree_.child(nodes_[next], tag);
    const double rest_of_state = state ? tree_.rest(tree_.child(by_tag, key)) : 1;
    moves_.next_keys_.push_back(next);
    moves_.bigrams_.push_back(
        {probability, probability, rest_of_state, rest_of_state * tree_.rest(by_tag)});
  }

  Moves& moves_;
  const Lexicon& lexicon_;
  BackoffTree tree_;
  /// The context that each key makes on its own.
  std::vector<Node> nodes_;
  std::vector<Context> contexts_;
};

Moves::Moves(std::span<const Trigram> trigrams, const Lexicon& lexicon)
    : states_(static_cast<std::uint32_t>(lexicon.states())),
      unigram_(states_),
      rows_(states_ + lexicon.tag_of(0) + 1) {
  for (const auto& [states, count] : trigrams) {
    if (std::ranges::max(states) < states_ && count > 0 && count <= max_count) continue;
    fail("the trigram [{}, {}, {}, {}] needs states from 0 to {}, and a count from 1 to 2^40",
         states[0], states[1], states[2], count, states_ - 1);
  }
  Builder builder(*this, lexicon);
  builder.count(trigrams);
  builder.add_bigrams();
  builder.add_trigrams();
}

}  // namespace markovkit::detail::tagging
