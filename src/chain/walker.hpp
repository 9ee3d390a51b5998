#pragma once

#include <vector>

#include "chain/parts.hpp"
#include "core/wide.hpp"

namespace markovkit::detail {

/// The states that a chain may be in, with probabilities that sum to one.
struct Possibility {
  Gram state;
  Wide probability;
};
using Belief = std::vector<Possibility>;

/// Follows one sequence through a chain. It is in one state, except during and soon after a gap.
class Walker {
 public:
  /// Both must outlive it.
  Walker(const MarkovChain& model, Workers& workers);

  /// Begins a sequence.
  void restart();
  /// Begins within one: the next `order` symbols are not scored.
  void restart_midway();

  /// A symbol of probability zero makes the likelihood zero, but the walk goes on from it.
  void observe(Code code) {
    if (mode_ != Mode::certain || code == gap) return observe_slowly(code);
    likelihood_ *= chain_.step(state_, code);
    ++scored_;
  }
  /// The steps from `begin` up to `end` of a sequence.
  void observe(const CodeReader& reader, std::size_t sequence, std::size_t begin, std::size_t end);
  /// Says that so many symbols are to come. If they repay it, every step is then tabulated.
  void expect_symbols(std::size_t count);
  /// Scores the end of the sequence, if the chain has boundaries.
  void finish();

  double log_likelihood() const { return likelihood_.log() + log_survival_; }
  std::size_t scored() const { return scored_; }

  /// Where the chain stands. It is empty before the first symbol of a chain that starts by a given
  /// distribution. Throws InputError if too few symbols have been seen to tell.
  Belief belief();
  /// Moves a belief on by an unseen symbol, which may be the boundary, and adds the distribution of
  /// that symbol to `symbols`.
  void advance(Belief& belief, std::span<double> symbols);
  /// Moves it on by many. Returns the log of the probability that none of them is forbidden, which
  /// the boundary is unless `may_end`.
  double skip(Belief& belief, std::size_t steps, bool may_end);

 private:
  enum class Mode { waiting, certain, uncertain };

  /// Takes codes as long as the state stays certain, and returns how many.
  template <bool OrderOne>
  std::size_t look_up(std::span<const Code> codes);
  void observe_slowly(Code code);
  void cross_gap();
  void condition(Code code);
  /// Returns the probability of the symbols that were allowed.
  Wide spread(const Belief& belief, std::span<double> symbols, bool may_end);
  void arrive(Gram state, Wide probability);
  /// Moves what has arrived into a belief, divided by its total.
  void collect(Belief& belief, Wide total);

  const MarkovChain& model_;
  const ChainParts& chain_;
  Workers& workers_;
  const ChainParts::Step* steps_ = nullptr;
  Mode mode_ = Mode::waiting;
  Gram state_ = 0;
  Belief belief_;
  /// Symbols in a row while waiting, and missing ones that the belief has yet to cross.
  std::size_t known_ = 0, unseen_ = 0;
  Wide likelihood_ = 1;
  double log_survival_ = 0;
  std::size_t scored_ = 0;

  /// By node, and all zero between calls. They are sized at the first gap.
  std::vector<Wide> mass_, excluded_, arrived_;
  std::vector<Gram> reached_;
  std::vector<std::vector<Gram>> by_length_;
};

}  // namespace markovkit::detail
