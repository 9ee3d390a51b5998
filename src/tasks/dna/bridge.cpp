// Sums over the paths through a bridge.

#include "tasks/dna/bridge.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace markovkit::detail::dna {
namespace {

/// Smoothing keeps so many weights of consecutive letters at once.
constexpr std::size_t most_kept_weights = std::size_t{1} << 16U;

Message flat_message(std::span<const Wide> weights, std::size_t contexts) {
  Message message;
  message.reserve(weights.size());
  for (const Wide weight : weights) message.push_back(Weights::all(weight, contexts));
  return message;
}

/// The states' probabilities are proportional to `weight(state)`.
template <class Weight>
void visit_shares(const Bridging::Visit& visit, std::size_t position, std::size_t states,
                  const Weight& weight) {
  std::array<Wide, max_dna_states> weights;
  Wide total;
  for (std::size_t state = 0; state < states; ++state) total += weights[state] = weight(state);
  std::array<double, max_dna_states> shares;
  for (std::size_t state = 0; state < states; ++state)
    shares[state] = (weights[state] / total).value();
  visit(position, std::span(shares).first(states));
}

}  // namespace

Bridge Bridging::sum_paths(std::size_t end, std::span<const Wide> leaving) {
  const std::size_t states = parts_.states();
  step_.move_to(end - 1);
  by_last_.resize(leaving.empty() ? states : 1, Message(states));
  for (std::size_t last = 0; last < by_last_.size(); ++last) {
    for (std::size_t state = 0; state < states; ++state) {
      Weights& own = by_last_[last][state];
      own.scale = !leaving.empty() ? leaving[state] : state == last ? 1 : 0;
      if (own.possible()) own.values.assign(step_.after(), 1);
    }
  }
  const auto emit = [&](std::size_t /*position*/) {
    bool flat = true;
    for (Message& message : by_last_) {
      for (std::size_t state = 0; state < states; ++state) step_.backward(state, message[state]);
      flat = flat && std::ranges::all_of(message, &Weights::flat);
    }
    return flat;
  };
  const auto move = [&](std::size_t /*position*/) {
    for (Message& message : by_last_) move_back(parts_, message, spare_);
  };
  Bridge bridge = {walk_back(end, emit, move), end};
  bridge.crossings.reserve(states * by_last_.size());
  for (std::size_t first = 0; first < states; ++first) {
    for (const Message& message : by_last_) bridge.crossings.push_back(message[first].scale);
  }
  return bridge;
}

Bridge Bridging::along(std::size_t end, std::span<const std::int32_t> states) {
  step_.move_to(end - 1);
  Weights weights = Weights::all(1, step_.after());
  const auto emit = [&](std::size_t position) {
    step_.backward(states[position], weights);
    return weights.flat();
  };
  const std::size_t begin = walk_back(end, emit, [](std::size_t /*position*/) {});
  return {begin, end, {weights.scale}};
}

void Bridging::filter(const Bridge& bridge, std::span<const Wide> entering, const Visit& visit) {
  step_.move_to(bridge.begin);
  Message past = flat_message(entering, step_.before());
  for (std::size_t position = bridge.begin; position < bridge.end; ++position) {
    if (position > bridge.begin) move_on(parts_, past, spare_);
    step_.move_to(position);
    visit_shares(visit, position, past.size(), [&](std::size_t state) {
      step_.forward(state, past[state]);
      return past[state].scale;
    });
    poll(position);
  }
}

void Bridging::smooth(const Bridge& bridge, std::span<const Wide> entering,
                      std::span<const Wide> leaving, const Visit& visit) {
  step_.move_to(bridge.begin);
  Message past = flat_message(entering, step_.before());
  step_.move_to(bridge.end - 1);
  smooth_part(bridge.begin, bridge.end, past, flat_message(leaving, step_.after()), visit);
}

/// From after a letter to after the one before it.
void Bridging::carry_back(std::size_t position, Message& message) {
  step_.move_to(position);
  for (std::size_t state = 0; state < message.size(); ++state)
    step_.backward(state, message[state]);
  move_back(parts_, message, spare_);
  poll(position);
}

// `past` is the prediction for `begin`, and becomes that for `end`. `future` is that of the letters
// from `end` on. Halving keeps a few messages in place of all.
void Bridging::smooth_part(std::size_t begin, std::size_t end, Message& past, const Message& future,
                           const Visit& visit) {
  const std::size_t count = end - begin;
  if (count > 1 && (count * past.size() << (2 * parts_.order)) > most_kept_weights) {
    const std::size_t middle = begin + count / 2;
    Message later = future;
    for (std::size_t position = end; position-- > middle;) carry_back(position, later);
    smooth_part(begin, middle, past, later, visit);
    return smooth_part(middle, end, past, future, visit);
  }
  futures_.resize(std::max(futures_.size(), count));
  futures_[count - 1] = future;
  for (std::size_t k = count - 1; k > 0; --k) carry_back(begin + k, futures_[k - 1] = futures_[k]);
  for (std::size_t k = 0; k < count; ++k) {
    step_.move_to(begin + k);
    visit_shares(visit, begin + k, past.size(), [&](std::size_t state) {
      Weights& own = past[state];
      const Weights& later = futures_[k][state];
      step_.forward(state, own);
      if (!own.possible() || !later.possible()) return Wide();
      return own.scale * later.scale *
             std::transform_reduce(own.values.begin(), own.values.end(), later.values.begin(), 0.0);
    });
    move_on(parts_, past, spare_);
  }
}

}  // namespace markovkit::detail::dna
