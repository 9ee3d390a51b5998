#include "hmm/known_moves.hpp"

#include <algorithm>
#include <cmath>

#include "hmm/blocks.hpp"
#include "transition/chain.hpp"

namespace markovkit::detail {

bool KnownMoves::suit(const HMM& model, const Sequences& data, const Control& control) {
  return !data.labels().empty() && control.device == Device::cpu && !model.transitions().varies() &&
         std::ranges::find(data.labels(), -1) == data.labels().end();
}

KnownMoves::KnownMoves(const HMM& model, const Sequences& data) : model_(model), data_(data) {
  if (model.transitions().edge_count() > data.rows()) return;
  for (const double probability : model.transitions().probabilities())
    logs_.push_back(std::log(probability));
}

std::size_t KnownMoves::edge_of(std::size_t from, std::uint32_t to) const {
  const auto offsets = model_.transitions().offsets();
  const std::size_t count = offsets[from + 1] - offsets[from];
  if (count == model_.states()) return offsets[from] + to;
  const auto targets = model_.transitions().targets().subspan(offsets[from], count);
  const auto found = std::ranges::lower_bound(targets, to);
  return found == targets.end() || *found != to ? SIZE_MAX
                                                : offsets[from] + (found - targets.begin());
}

double KnownMoves::follow(std::size_t sequence, std::size_t first, std::size_t last,
                          Statistics* statistics) const {
  const Chain& chain = model_.chain();
  const auto labels = data_.labels();
  const auto probabilities = model_.transitions().probabilities();
  const double weight = weight_of(data_, sequence);
  const bool ends = !chain.log_end().empty();
  double total = 0;
  if (first == data_.offset(sequence)) {
    total += chain.log_start()[labels[first]];
    if (statistics != nullptr) statistics->start[labels[first]] += weight;
    ++first;
  }
  for (std::size_t row = first; row < last; ++row) {
    const std::size_t edge = edge_of(labels[row - 1], labels[row]);
    if (edge == SIZE_MAX) return -infinity;
    total += (logs_.empty() ? std::log(probabilities[edge]) : logs_[edge]) +
             (ends ? chain.log_going_on()[labels[row - 1]] : 0);
    if (statistics != nullptr) statistics->transitions[edge] += weight;
  }
  if (last < data_.offset(sequence + 1)) return total;
  if (statistics != nullptr) statistics->end[labels[last - 1]] += weight;
  return total + (ends ? chain.log_end()[labels[last - 1]] : 0);
}

}  // namespace markovkit::detail
