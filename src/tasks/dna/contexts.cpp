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
  std::array<Wide, max_dna_states> terms;
  for (std::size_t to = 0; to < states; ++to) {
    Wide total;
    for (std::size_t from = 0; from < states; ++from) {
      terms[from] = message[from].scale * (back ? parts.moves(to, from) : parts.moves(from, to));
      total += terms[from];
    }
    result[to].scale = total;
    std::vector<double>& sums = result[to].values;
    sums.assign(contexts, 0);
    for (std::size_t from = 0; from < states; ++from) {
      if (!terms[from].positive()) continue;
      const double share = (terms[from] / total).value();
      const double* values = message[from].values.data();
      for (std::size_t k = 0; k < contexts; ++k) sums[k] += share * values[k];
    }
  }
  message.swap(result);
}

template <std::size_t Branches>
void sum_branches(const double* probabilities, std::span<const double> after,
                  std::span<double> before) {
  for (double* out = before.data(); out != before.data() + before.size();) {
    for (std::size_t next = 0; next < after.size(); next += Branches) {
      double sum = *probabilities++ * after[next];
      for (std::size_t k = 1; k < Branches; ++k) sum += *probabilities++ * after[next + k];
      *out++ = sum;
    }
  }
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
  constexpr std::array sums = {sum_branches<1>, sum_branches<2>, sum_branches<3>, sum_branches<4>};
  before.resize(before_);
  sums[branches_ - 1](probabilities(state), after, before);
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
  const double mean =
      std::reduce(result_.begin(), result_.end()) / static_cast<double>(result_.size());
  const double factor = 1 / mean;
  weights.values.resize(result_.size());
  for (std::size_t k = 0; k < result_.size(); ++k) weights.values[k] = factor * result_[k];
  weights.scale *= mean;
}

void move_back(const Parts& parts, Message& message, Message& spare) {
  move_message(parts, message, spare, true);
}

void move_on(const Parts& parts, Message& message, Message& spare) {
  move_message(parts, message, spare, false);
}

}  // namespace markovkit::detail::dna
