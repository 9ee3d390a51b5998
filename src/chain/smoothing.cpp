// From counts to probabilities.

#include <array>
#include <cmath>

#include "chain/parts.hpp"
#include "core/choices.hpp"
#include "core/counts.hpp"
#include "core/interrupt.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr Choices<Smoothing, 4> smoothings = {
    "smoothing", {"none", "dirichlet", "kneser-ney", "modified-kneser-ney"}};

bool is_kneser_ney(Smoothing smoothing) {
  return smoothing == Smoothing::kneser_ney || smoothing == Smoothing::modified_kneser_ney;
}

/// What is taken off a count of one, of two, and of more.
using Discounts = std::array<double, 3>;

/// Ney's estimate and Chen and Goodman's, from how many strings have counts of 1 to 4. Where there
/// are too few rare strings to tell, the customary 0.75 is used.
Discounts discounts_for(std::span<const double> counts, const Estimator& estimator) {
  if (!is_kneser_ney(estimator.smoothing)) return {};
  std::array<double, 5> with_count = {};
  for (int times = 1; times <= 4; ++times) {
    with_count[times] =
        static_cast<double>(count_where(counts, [times](double count) { return count == times; }));
  }
  const bool telling = with_count[1] > 0 && with_count[2] > 0;
  const double single = estimator.discount.value_or(
      telling ? with_count[1] / (with_count[1] + 2 * with_count[2]) : 0.75);
  const Discounts same = {single, single, single};
  if (estimator.smoothing == Smoothing::kneser_ney || !telling || with_count[3] == 0) return same;
  const Discounts own = {single, 2 - 3 * single * with_count[3] / with_count[2],
                         3 - 4 * single * with_count[4] / with_count[3]};
  return own[1] > 0 && own[2] > 0 ? own : same;
}

/// Turns the counts of a node's children into probabilities. It gives them their discounted counts,
/// and shares out the rest, `reserve`, as its suffix does. The empty node shares it out evenly.
void estimate(ChainParts& chain, Gram node, const Discounts& discounts, double reserve) {
  const Trie& trie = chain.trie;
  const Gram first = trie.children[node];
  const Gram last = trie.children[node + 1];
  if (!chain.estimator.counted && first >= chain.first_move && first < last) return;
  double* values = chain.probabilities.data();
  double total = trie.total(node, chain.probabilities) + reserve;
  if (!std::isfinite(total)) fail("the counts are too large to add up");
  for (Gram gram = first; gram < last && discounts[0] > 0; ++gram) {
    const double count = values[gram];
    const double taken = std::min(count, discounts[int{count >= 2} + int{count >= 3}]);
    reserve += taken;
    values[gram] = count - taken;
  }
  const double backoff = total > 0 ? reserve / total : 1;
  if (total == 0) total = 1;
  for (Gram gram = first; gram < last; ++gram)
    values[gram] = values[gram] / total + backoff * values[trie.suffixes[gram]];
  chain.backoffs[node] = node == 0 ? 0 : backoff;
}

}  // namespace

Estimator estimator_for(std::optional<Smoothing> smoothing, std::optional<double> pseudocount,
                        std::optional<double> discount, Gaps gaps) {
  const Smoothing implied = pseudocount ? Smoothing::dirichlet
                            : discount  ? Smoothing::kneser_ney
                                        : Smoothing::none;
  const Smoothing chosen = smoothing.value_or(implied);
  if (pseudocount && chosen != Smoothing::dirichlet) {
    fail("a pseudocount is for dirichlet smoothing, not {}", to_string(chosen));
  }
  if (discount && chosen != Smoothing::kneser_ney) {
    fail("a discount is for kneser-ney smoothing, not {}", to_string(chosen));
  }
  if (pseudocount && !(*pseudocount >= 0 && *pseudocount <= 1e100)) {
    fail("the pseudocount is {}; it lies between 0 and 1e100", *pseudocount);
  }
  if (discount && !(*discount > 0 && *discount <= 1)) {
    fail("the discount is {}; it is above 0 and at most 1", *discount);
  }
  if (gaps == Gaps::bridge && is_kneser_ney(chosen)) {
    fail("Kneser-Ney smoothing needs whole counts, so it cannot bridge gaps");
  }
  if (pseudocount == 0.0) return {.gaps = gaps};
  return {true, chosen, pseudocount.value_or(chosen == Smoothing::dirichlet ? 1 : 0), discount,
          gaps};
}

ChainParts::ChainParts(Alphabet symbols, Trie strings, Estimator rule)
    : alphabet(std::move(symbols)),
      trie(std::move(strings)),
      estimator(rule),
      backoffs(trie.first_move()),
      first_move(trie.first_move()),
      boundary(alphabet.boundary().value_or(gap)) {
  // A Dirichlet prior knows no lower orders, which leaves them even, and a given matrix needs none.
  const bool even =
      estimator.smoothing == Smoothing::dirichlet || (!estimator.counted && order() == 1);
  probabilities = even ? trie.weights : trie.ending_counts(is_kneser_ney(estimator.smoothing));
  probabilities[0] = 1 / static_cast<double>(alphabet.size());
  const double reserve = estimator.pseudocount * static_cast<double>(alphabet.size());
  for (std::size_t length = 0; length <= order(); ++length) {
    const double* counts = probabilities.data();
    const Discounts discounts = discounts_for(
        {counts + trie.levels[length + 1], counts + trie.levels[length + 2]}, estimator);
    for (Gram node = trie.levels[length]; node < trie.levels[length + 1]; ++node) {
      heed_interrupts_at(node);
      estimate(*this, node, discounts, reserve);
      if (length == order() && (length <= 1 || trie.has_children(node))) contexts.push_back(node);
    }
  }
  for (std::size_t length = 0; length < order() && boundary != gap; ++length) {
    if (trie.child(beginning, boundary) != no_gram) beginning = trie.child(beginning, boundary);
  }
}

}  // namespace detail

std::string_view to_string(Smoothing smoothing) {
  return detail::smoothings.name(smoothing);
}

Smoothing parse_smoothing(std::string_view name) {
  return detail::smoothings.parse(name);
}

}  // namespace markovkit
