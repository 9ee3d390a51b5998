#include "tasks/tagger/backoff_tree.hpp"

#include <algorithm>
#include <utility>

namespace markovkit::detail::tagging {

std::uint32_t PairIndex::insert(std::uint32_t first, std::uint32_t second, std::size_t fresh) {
  Slot& slot = slots_[place(first, second)];
  if (slot.value != 0) return slot.value;
  slot = {first, second, static_cast<std::uint32_t>(fresh)};
  if (2 * ++used_ > slots_.size()) {
    --shift_;
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.value != 0) slots_[place(old.first, old.second)] = old;
    }
  }
  return static_cast<std::uint32_t>(fresh);
}

BackoffTree::Node BackoffTree::grow(Node parent, std::uint32_t key) {
  const Node node = children_.insert(parent, key, contexts_.size());
  if (node == contexts_.size()) contexts_.push_back({parent});
  return node;
}

// A child is made after its parent, so going backwards each context can sum its children.
void BackoffTree::smooth(std::size_t outcomes, double strength) {
  constexpr std::size_t end = SIZE_MAX;
  std::vector<std::size_t> last_added(contexts_.size(), end);
  std::vector<std::size_t> added_before(added_.size());
  for (std::size_t k = 0; k < added_.size(); ++k)
    added_before[k] = std::exchange(last_added[added_[k].node], k);
  std::vector<Node> last_child(contexts_.size(), none);
  std::vector<Node> child_before(contexts_.size(), none);
  std::vector<double> counts(outcomes);
  std::vector<std::uint32_t> seen;
  entries_.reserve(added_.size() + contexts_.size());
  const auto count = [&](const Entry& entry) {
    if (counts[entry.outcome] == 0) seen.push_back(entry.outcome);
    counts[entry.outcome] += entry.share;
  };
  for (auto node = static_cast<Node>(contexts_.size() - 1); node != none; --node) {
    for (std::size_t k = last_added[node]; k != end; k = added_before[k]) count(added_[k].entry);
    for (Node child = last_child[node]; child != none; child = child_before[child])
      std::ranges::for_each(entries(child), count);
    Context& context = contexts_[node];
    child_before[node] = std::exchange(last_child[context.parent], node);
    context.first = static_cast<std::uint32_t>(entries_.size());
    context.size = static_cast<std::uint32_t>(seen.size());
    if (seen.size() > 1) std::ranges::sort(seen);
    for (const std::uint32_t outcome : seen)
      entries_.push_back({outcome, std::exchange(counts[outcome], 0)});
    seen.clear();
  }
  added_ = std::vector<Added>();
  for (Context& context : contexts_) {
    const std::span<Entry> own = std::span(entries_).subspan(context.first, context.size);
    const double unseen = strength * context.size;
    double total = unseen;
    for (const Entry& entry : own) total += entry.share;
    for (Entry& entry : own) entry.share /= total;
    if (!own.empty()) context.rest = unseen / total;
  }
  keep_wholes(outcomes);
}

double BackoffTree::refine(Node node, std::uint32_t outcome, double in_parent) const {
  const std::span<const Entry> own = entries(node);
  const auto found = std::ranges::lower_bound(own, outcome, {}, &Entry::outcome);
  return (found != own.end() && found->outcome == outcome ? found->share : 0) +
         rest(node) * in_parent;
}

void BackoffTree::distribution(Node node, std::span<double> out) const {
  std::ranges::fill(out, 0);
  double weight = 1;
  for (; contexts_[node].whole == no_row; node = contexts_[node].parent) {
    for (const Entry& entry : entries(node)) out[entry.outcome] += weight * entry.share;
    weight *= rest(node);
  }
  const double* whole = &wholes_[contexts_[node].whole * out.size()];
  for (std::size_t k = 0; k < out.size(); ++k) out[k] += weight * whole[k];
}

// Short contexts have seen most outcomes, and would be summed again for each longer one.
void BackoffTree::keep_wholes(std::size_t outcomes) {
  std::vector<double> row(outcomes);
  wholes_.assign(outcomes, 1 / static_cast<double>(outcomes));
  contexts_[none].whole = 0;
  for (Node node = root; node < contexts_.size(); ++node) {
    if (4 * std::size_t{contexts_[node].size} < outcomes) continue;
    distribution(node, row);
    contexts_[node].whole = static_cast<std::uint32_t>(wholes_.size() / outcomes);
    wholes_.insert(wholes_.end(), row.begin(), row.end());
  }
}

}  // namespace markovkit::detail::tagging
