// Sums over the paths through a bridge.

#include "tasks/dna/bridge.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace markovkit::detail::dna {
namespace {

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

Bridge Bridging::sum_paths(std::size_t end) {
  const std::size_t states = parts_.states();
  step_.move_to(end - 1);
  by_last_.resize(states, Message(states));
  for (std::size_t last = 0; last < states; ++last) {
    for (std::size_t state = 0; state < states; ++state)
      by_last_[last][state].scale = state == last ? 1 : 0;
    by_last_[last][last].values.assign(step_.after(), 1);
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
  bridge.crossings.reserve(states * states);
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

// `past` is the prediction for `begin`, and becomes that for `end`. `future` is that of the letters
// from `end` on. Halving keeps a few messages in place of all.
void Bridging::smooth_part(std::size_t begin, std::size_t end, Message& past, const Message& future,
                           const Visit& visit) {
  if (end - begin == 1) {
    step_.move_to(begin);
    visit_shares(visit, begin, past.size(), [&](std::size_t state) {
      Weights& own = past[state];
      step_.forward(state, own);
      if (!own.possible() || !future[state].possible()) return Wide();
      return own.scale * future[state].scale *
             std::inner_product(own.values.begin(), own.values.end(), future[state].values.begin(),
                                0.0);
    });
    return move_on(parts_, past, spare_);
  }
  const std::size_t middle = begin + (end - begin) / 2;
  Message later = future;
  for (std::size_t position = end; position-- > middle;) {
    step_.move_to(position);
    for (std::size_t state = 0; state < later.size(); ++state) step_.backward(state, later[state]);
    move_back(parts_, later, spare_);
    poll(position);
  }
  smooth_part(begin, middle, past, later, visit);
  smooth_part(middle, end, past, future, visit);
}

}  // namespace markovkit::detail::dna
