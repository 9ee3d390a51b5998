#include "tasks/dna/contexts.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace markovkit::detail::dna {
namespace {

void move_message(const Parts& parts, Message& message, Message& result, bool back) {
  const std::size_t states = message.size();
  const auto some = std::ranges::find_if(message, &Weights::possible);
  if (some == message.end()) return;
  const std::size_t contexts = some->values.size();
  result.resize(states);
  const kernels::ContextKernels& kernel = kernels::contexts();
  std::array<Wide, max_dna_states> terms;
  std::array<kernels::ContextKernels::Source, max_dna_states> sources;
  for (std::size_t to = 0; to < states; ++to) {
    Wide total;
    for (std::size_t from = 0; from < states; ++from) {
      terms[from] = message[from].scale * (back ? parts.moves(to, from) : parts.moves(from, to));
      total += terms[from];
    }
    result[to].scale = total;
    std::size_t count = 0;
    for (std::size_t from = 0; from < states; ++from) {
      if (terms[from].positive())
        sources[count++] = {(terms[from] / total).value(), message[from].values.data()};
    }
    result[to].values.resize(contexts);
    kernel.mix(std::span(sources).first(count), result[to].values);
  }
  message.swap(result);
}

}  // namespace

bool Weights::flat() const {
  const auto differs = [&](double value) { return std::abs(value - values[0]) > rounding * value; };
  return !possible() || std::ranges::none_of(values, differs);
}

void Step::move_to(std::size_t position) {
  const std::size_t length = std::min(position, parts_.order) + 1;
  const std::span<const Letter> letters = record_.subspan(position + 1 - length, length);
  std::uint64_t spelling = 0;
  for (const Letter letter : letters) spelling = spelling << 4U | letter;
  if (std::exchange(spelling_, spelling) == spelling) return;
  words_.assign(1, 0);
  for (const Letter letter : letters) {
    before_ = words_.size();
    words_.resize(before_ * std::popcount(letter));
    // From the back, so that no shorter string is overwritten before it is read.
    for (std::size_t k = before_, to = words_.size(); k-- > 0;) {
      const std::uint32_t prefix = words_[k];
      for (std::uint32_t base = 4; base-- > 0;) {
        if ((letter >> base & 1U) != 0) words_[--to] = 4 * prefix + 1 + base;
      }
    }
  }
  after_ = words_.size() / (length > parts_.order ? std::popcount(letters[0]) : 1);
  branches_ = parts_.order > 0 ? std::popcount(letters.back()) : 1;
  gathered_.resize(parts_.states() * words_.size());
  filled_ = 0;
}

const double* Step::probabilities(std::size_t state) {
  double* own = &gathered_[state * words_.size()];
  if ((filled_ >> state & 1U) != 0) return own;
  filled_ |= std::uint64_t{1} << state;
  const std::span<const double> all = parts_.probabilities.row(state);
  for (std::size_t k = 0; k < words_.size(); ++k) own[k] = all[words_[k] - 1];
  // Without a context, the letter's bases all lead to the same place.
  if (parts_.order == 0) own[0] = std::accumulate(own, own + words_.size(), 0.0);
  return own;
}

void Step::carry_back(std::size_t state, std::span<const double> after,
                      std::vector<double>& before) {
  before.resize(before_);
  kernels_.sum_branches(probabilities(state), branches_, after, before);
}

void Step::backward(std::size_t state, Weights& weights) {
  if (!weights.possible()) return;
  carry_back(state, weights.values, result_);
  finish(weights);
}

void Step::forward(std::size_t state, Weights& weights) {
  if (!weights.possible()) return;
  const double* word = probabilities(state);
  result_.assign(after_, 0);
  std::size_t next = 0;
  for (const double weight : weights.values) {
    for (std::size_t k = 0; k < branches_; ++k) result_[next++] += *word++ * weight;
    if (next == after_) next = 0;
  }
  finish(weights);
}

void Step::finish(Weights& weights) {
  weights.values.resize(result_.size());
  weights.scale *= kernels_.divide_by_mean(result_, weights.values.data());
}

void move_back(const Parts& parts, Message& message, Message& spare) {
  move_message(parts, message, spare, true);
}

void move_on(const Parts& parts, Message& message, Message& spare) {
  move_message(parts, message, spare, false);
}

}  // namespace markovkit::detail::dna
