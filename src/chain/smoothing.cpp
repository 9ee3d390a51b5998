// From counts to probabilities.

#include <array>
#include <cmath>

#include "chain/parts.hpp"
#include "core/choices.hpp"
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
  for (const double count : counts) {
    if (count <= 4 && count == std::floor(count)) ++with_count[static_cast<std::size_t>(count)];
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

/// Each node gives its children their discounted counts, and shares out the rest, `reserve`, as its
/// suffix does. The empty node shares it out evenly.
void estimate(ChainParts& chain, Gram node, std::span<const double> counts,
              const Discounts& discounts, double reserve) {
  const Trie& trie = chain.trie;
  const auto taken = [&](double count) {
    return std::min(count, discounts[count < 2 ? 0 : count < 3 ? 1 : 2]);
  };
  double total = trie.total(node, counts) + reserve;
  if (!std::isfinite(total)) fail("the counts are too large to add up");
  for (Gram gram = trie.children[node]; gram < trie.children[node + 1]; ++gram) {
    reserve += taken(counts[gram]);
  }
  const double backoff = total > 0 ? reserve / total : 1;
  const bool given = !chain.estimator.counted && trie.children[node] >= chain.first_move;
  if (total == 0 || given) total = 1;
  for (Gram gram = trie.children[node]; gram < trie.children[node + 1]; ++gram) {
    const double lower = node == 0 ? 1 / static_cast<double>(trie.alphabet_size())
                                   : chain.probabilities[trie.suffixes[gram]];
    chain.probabilities[gram] = (counts[gram] - taken(counts[gram])) / total + backoff * lower;
  }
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
      probabilities(trie.size()),
      backoffs(trie.first_move()),
      first_move(trie.first_move()),
      boundary(alphabet.boundary().value_or(gap)) {
  // A Dirichlet prior knows no lower orders, which leaves them even.
  const std::vector<double> counts = estimator.smoothing == Smoothing::dirichlet
                                         ? trie.weights
                                         : trie.ending_counts(is_kneser_ney(estimator.smoothing));
  const double reserve = estimator.pseudocount * static_cast<double>(alphabet.size());
  for (std::size_t length = 0; length <= order(); ++length) {
    const Discounts discounts = discounts_for(
        {counts.data() + trie.levels[length + 1], counts.data() + trie.levels[length + 2]},
        estimator);
    for (Gram node = trie.levels[length]; node < trie.levels[length + 1]; ++node) {
      heed_interrupts_at(node);
      estimate(*this, node, counts, discounts, reserve);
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
