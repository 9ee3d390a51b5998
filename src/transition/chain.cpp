#include "transition/chain.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/counts.hpp"
#include "transition/edges.hpp"

namespace markovkit::detail {
namespace {

using kernels::Product;
using Form = Product::Form;

/// An edge costs about this many entries of a dense product.
constexpr std::size_t edge_cost = 3;

/// The non-zero weights of a chain in one direction and one arithmetic.
struct MoveLists {
  const Transitions& transitions;
  std::span<const double> probabilities;
  Direction direction;
  Arithmetic arithmetic;

  double absent() const { return arithmetic == Arithmetic::max_sum ? -infinity : 0; }

  /// Calls `visit(target, source, probability)`, for each target in rising order of source.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for_each_edge(transitions, [&](std::size_t from, std::size_t to, std::size_t edge) {
      if (probabilities[edge] == 0) return;
      direction == Direction::forward ? visit(to, from, probabilities[edge])
                                      : visit(from, to, probabilities[edge]);
    });
  }

  double weight(double probability) const {
    if (arithmetic == Arithmetic::max_sum) return std::log(probability);
    if (arithmetic == Arithmetic::log_domain) return probability * kernels::weight_factor;
    return std::max(probability, smallest_normal);  // Within the error that the guard allows for.
  }
};

/// A dense layout, where `place(target, source)` says where a weight goes.
template <class Place>
Product dense_product(const MoveLists& moves, Form form, std::size_t row_size, const Place& place) {
  const std::size_t states = moves.transitions.states();
  Product product = {
      form, states, {}, {}, Array<double>::filled({states * row_size}, moves.absent())};
  moves.for_each([&](std::size_t target, std::size_t source, double probability) {
    product.weights[place(target, source)] = moves.weight(probability);
  });
  return product;
}

Product by_rows(const MoveLists& moves, std::size_t row_size) {
  return dense_product(moves, Form::small, row_size, [=](std::size_t target, std::size_t source) {
    return target * row_size + source;
  });
}

Product by_panels(const MoveLists& moves) {
  const std::size_t states = moves.transitions.states();
  const std::size_t height = kernels::scaled().panel_height;
  std::vector<std::pair<std::size_t, std::size_t>> lines(states);  // Each target's start and step.
  for (std::size_t target = 0; target < states; ++target) {
    const std::size_t first = target - target % height;
    lines[target] = {first * states + target - first, std::min(height, states - first)};
  }
  return dense_product(moves, Form::panels, states, [&](std::size_t target, std::size_t source) {
    return lines[target].first + source * lines[target].second;
  });
}

Product by_edges(const MoveLists& moves) {
  const std::size_t states = moves.transitions.states();
  std::vector<std::size_t> offsets(states + 2);
  moves.for_each([&](std::size_t target, std::size_t, double) { ++offsets[target + 2]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<std::int32_t> sources(offsets.back());
  auto weights = Array<double>::uninitialized({sources.size()});
  moves.for_each([&](std::size_t target, std::size_t source, double probability) {
    const std::size_t slot = offsets[target + 1]++;
    sources[slot] = static_cast<std::int32_t>(source);
    weights[slot] = moves.weight(probability);
  });
  offsets.pop_back();
  return {Form::edges, states, std::move(offsets), std::move(sources), std::move(weights)};
}

Product by_varying_edges(const Transitions& transitions, Direction direction) {
  std::vector<std::array<std::size_t, 3>> slots;  // Target, source and edge.
  for_each_edge(transitions, [&](std::size_t from, std::size_t to, std::size_t edge) {
    slots.push_back(direction == Direction::forward ? std::array{to, from, edge}
                                                    : std::array{from, to, edge});
  });
  std::ranges::sort(slots);
  const std::size_t states = transitions.states();
  Product product = {Form::varying, states, std::vector<std::size_t>(states + 1), {}, {}};
  for (const auto& [target, source, edge] : slots) {
    ++product.offsets[target + 1];
    product.sources.push_back(static_cast<std::int32_t>(source));
    product.edges.push_back(edge);
  }
  std::partial_sum(product.offsets.begin(), product.offsets.end(), product.offsets.begin());
  return product;
}

/// Groups the edges of each vector of targets into slots, and calls `visit(slot, lane, edge)`.
template <class Visit>
Product group_edges(const Product& edges, Form form, const Visit& visit) {
  const std::size_t lanes = kernels::lines().lanes;
  Product grouped = {form, edges.states, {0}, {}, {}};
  std::vector<std::size_t> slot_after(edges.states +
                                      lanes);  // One more than a source's latest slot.
  for (std::size_t first = 0; first < edges.states; first += lanes) {
    for (std::size_t lane = 0; lane < std::min(lanes, edges.states - first); ++lane) {
      for (std::size_t edge = edges.offsets[first + lane]; edge < edges.offsets[first + lane + 1];
           ++edge) {
        const auto source =
            edges.sources[edge] - static_cast<std::int32_t>(form == Form::shifted ? lane : 0);
        std::size_t& after = slot_after[source + static_cast<std::int32_t>(lanes)];
        if (after <= grouped.offsets.back()) {
          grouped.sources.push_back(source);
          after = grouped.sources.size();
        }
        visit(after - 1, lane, edge);
      }
    }
    grouped.offsets.push_back(grouped.sources.size());
  }
  return grouped;
}

/// The cheapest layout for one stream: scalar edges, or vectors of targets in either form.
Product for_one_stream(const MoveLists& moves) {
  Product edges = by_edges(moves);
  const auto slots = [&](Form form) {
    return group_edges(edges, form, [](auto...) {}).sources.size();
  };
  const std::size_t broadcast = slots(Form::broadcast);
  const std::size_t shifted = slots(Form::shifted);
  const std::size_t fewest = std::min(broadcast, shifted);
  if (edges.sources.size() <= 2 * fewest + 8) return edges;
  auto weights = Array<double>::filled({fewest, kernels::lines().lanes}, moves.absent());
  Product grouped = group_edges(edges, broadcast <= shifted ? Form::broadcast : Form::shifted,
                                [&](std::size_t slot, std::size_t lane, std::size_t edge) {
                                  weights(slot, lane) = edges.weights[edge];
                                });
  grouped.weights = std::move(weights);
  return grouped;
}

std::vector<double> transformed(const Array<double>& values, double (*function)(double)) {
  std::vector<double> results(values.size());
  std::ranges::transform(values, results.begin(), function);
  return results;
}

}  // namespace

Chain::Chain(const Array<double>& start, Transitions transitions, const Array<double>& end)
    : transitions_(std::move(transitions)),
      step_weights_(transitions_.varies() ? std::make_unique<StepWeights>(transitions_) : nullptr),
      log_start_(transformed(start, [](double p) { return std::log(p); })),
      log_end_(transformed(end, [](double p) { return std::log(p); })),
      log_going_on_(transformed(end, [](double p) { return std::log1p(-p); })) {
  const std::size_t rare = count_where(weights(), [](double p) { return p < 1e-100; });
  nonzeros_ = transitions_.edge_count() - (rare > 0 ? count_zeros(weights()) : 0);
  const bool small = states() <= kernels::small_states;
  dense_ = !step_weights_ && (small || edge_cost * nonzeros_ >= states() * states());
  prone_to_underflow_ = dense_ && !small && (nonzeros_ < states() * states() || rare > 0);
  if (std::ranges::none_of(start, [](double p) { return p > 0 && p < smallest_normal; })) {
    plain_start_.assign(start.begin(), start.end());
  }
}

std::unique_ptr<Chain> Chain::without_end() const {
  auto chain = std::make_unique<Chain>(Array<double>(), transitions_, Array<double>());
  chain->log_start_ = log_start_;
  chain->plain_start_ = plain_start_;
  if (step_weights_) {
    chain->step_weights_ = std::make_unique<StepWeights>(transitions_, log_going_on_);
    return chain;
  }
  for_each_edge(transitions_, [&](std::size_t from, std::size_t, std::size_t edge) {
    chain->folded_weights_.push_back(weights()[edge] * std::exp(log_going_on_[from]));
  });
  return chain;
}

std::span<const double> Chain::weights() const {
  if (step_weights_) return {};
  return folded_weights_.empty() ? transitions_.probabilities() : folded_weights_;
}

kernels::EdgeList Chain::edges() const {
  return {transitions_.offsets().data(), transitions_.targets().data(), weights().data()};
}

std::size_t Chain::width() const {
  // Two vectors halve the loads of a dense product's weights.
  return kernels::lines().lanes * (dense_ && states() > kernels::small_states ? 2 : 1);
}

double Chain::cost(bool single) const {
  if (step_weights_) {
    // Weights are made a vector of rows at a time, however many streams there are.
    const std::size_t making = nonzeros_ * (12 + step_weights_->table_lines());
    const std::size_t share = making / (single ? kernels::lines().lanes : 1);
    return static_cast<double>(edge_cost * nonzeros_ + 6 * states() + share);
  }
  const std::size_t product = dense_ ? states() * states() : edge_cost * nonzeros_;
  if (!single) return static_cast<double>(product + 6 * states());
  const std::size_t across = dense_ ? 2 * product / kernels::lines().lanes : nonzeros_;
  return static_cast<double>(12 + across + 2 * states());
}

const Product& Chain::product(Direction direction, Arithmetic arithmetic, bool single) const {
  if (step_weights_) {
    return products_.at(product_index(direction, Arithmetic::scaled, false)).get([&] {
      return by_varying_edges(transitions_, direction);
    });
  }
  const bool whole = dense_ && arithmetic != Arithmetic::log_domain;
  const bool small = whole && states() <= kernels::small_states;
  return products_.at(product_index(direction, arithmetic, single && !small)).get([&] {
    const MoveLists moves = {transitions_, weights(), direction, arithmetic};
    if (small) return by_rows(moves, states());
    if (single) return for_one_stream(moves);
    return whole ? by_panels(moves) : by_edges(moves);
  });
}

const Product& Chain::traceback() const {
  if (!dense_) return product(Direction::forward, Arithmetic::max_sum, false);
  return traceback_.get([&] {
    return by_rows({transitions_, weights(), Direction::forward, Arithmetic::max_sum},
                   round_up(states()));
  });
}

}  // namespace markovkit::detail
