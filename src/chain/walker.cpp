#include "chain/walker.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace markovkit::detail {

Walker::Walker(const MarkovChain& model, Workers& workers)
    : model_(model), chain_(model.parts()), workers_(workers) {
  restart();
}

void Walker::restart_midway() {
  mode_ = chain_.order() == 0 ? Mode::certain : Mode::waiting;
  belief_.clear();
  state_ = known_ = unseen_ = scored_ = 0;
  likelihood_ = 1;
  log_survival_ = 0;
}

void Walker::restart() {
  restart_midway();
  if (chain_.boundary != gap) {
    mode_ = Mode::certain;
    state_ = chain_.beginning;
  }
  if (!model_.start() || chain_.order() == 0) return;
  mode_ = Mode::uncertain;
  if (!std::holds_alternative<StartRule>(*model_.start())) return;
  // A stationary chain was stationary one step before it was first seen too.
  const Array<double> shares = model_.stationary();
  const std::vector<Gram>& nodes = chain_.states().nodes;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (shares[i] > 0) belief_.push_back({nodes[i], shares[i]});
  }
}

void Walker::expect_symbols(std::size_t count) {
  const std::size_t symbols = chain_.alphabet.size();
  const std::size_t cells = chain_.first_move * symbols;
  if (cells > std::min<std::size_t>(count / 4, 1U << 18U)) return;
  const auto tabulate = [&] {
    std::vector<ChainParts::Step> steps(cells);
    for (std::size_t cell = 0; cell < cells; ++cell) {
      auto state = static_cast<Gram>(cell / symbols);
      steps[cell].probability = chain_.step(state, static_cast<Code>(cell % symbols));
      steps[cell].next = state * symbols;
    }
    return steps;
  };
  steps_ = chain_.steps.get(tabulate).data();
}

template <bool OrderOne>
std::size_t Walker::look_up(std::span<const Code> codes) {
  constexpr std::size_t group = 16;
  const ChainParts::Step* steps = steps_;
  Wide likelihood = likelihood_;
  std::size_t first = state_ * chain_.alphabet.size();
  std::size_t done = 0;
  const auto next = [&] {
    const Code code = codes[done++];
    const ChainParts::Step& step = steps[first + code];
    // At order 1 the next state does not depend on this one, so the loads need not wait.
    first = OrderOne ? steps[code].next : step.next;
    return step.probability;
  };
  // Groups are multiplied as plain numbers, side by side, unless that underflows.
  for (Code signs = 0; done + group <= codes.size();) {
    for (std::size_t i = 0; i < group; ++i) signs |= codes[done + i];
    if (signs < 0) break;
    const std::size_t before = first;
    double product = 1;
    for (std::size_t i = 0; i < group; ++i) product *= next();
    if (product > 1e-300) {
      likelihood *= product;
      continue;
    }
    first = before;
    done -= group;
    for (std::size_t i = 0; i < group; ++i) likelihood *= next();
  }
  while (done < codes.size() && codes[done] != gap) likelihood *= next();
  likelihood_ = likelihood;
  state_ = static_cast<Gram>(first / chain_.alphabet.size());
  scored_ += done;
  return done;
}

void Walker::observe(const CodeReader& reader, std::size_t sequence, std::size_t begin,
                     std::size_t end) {
  constexpr std::size_t block = 2048;
  Code room[block];
  for (; begin < end; begin += block) {
    std::span codes(room, std::min(block, end - begin));
    reader.read(sequence, begin, codes);
    while (!codes.empty()) {
      const bool quick = steps_ != nullptr && mode_ == Mode::certain && codes[0] != gap;
      if (!quick) observe(codes[0]);
      codes = codes.subspan(!quick                ? 1
                            : chain_.order() == 1 ? look_up<true>(codes)
                                                  : look_up<false>(codes));
    }
  }
}

void Walker::observe_slowly(Code code) {
  if (mode_ == Mode::waiting) {
    if (code == gap) return void(state_ = known_ = 0);
    chain_.step(state_, code);
    if (++known_ == chain_.order()) mode_ = Mode::certain;
  } else if (code == gap) {
    if (mode_ == Mode::certain) belief_.assign(1, {state_, 1});
    mode_ = Mode::uncertain;
    ++unseen_;
  } else {
    cross_gap();
    condition(code);
    ++scored_;
  }
}

void Walker::finish() {
  if (chain_.boundary != gap) observe(chain_.boundary);
}

void Walker::arrive(Gram state, Wide probability) {
  if (!probability.positive()) return;
  arrived_.resize(chain_.first_move);
  if (!arrived_[state].positive()) reached_.push_back(state);
  arrived_[state] += probability;
}

void Walker::collect(Belief& belief, Wide total) {
  belief.clear();
  for (const Gram state : reached_) {
    belief.push_back({state, std::exchange(arrived_[state], {}) / total});
  }
  reached_.clear();
}

void Walker::condition(Code code) {
  Gram fallback = code + 1;
  Wide total;
  if (belief_.empty()) total = std::get<std::vector<double>>(*model_.start())[code];
  for (auto [state, probability] : belief_) {
    probability *= chain_.step(state, code);
    arrive(state, probability);
    total += probability;
    fallback = state;
  }
  likelihood_ *= total;
  collect(belief_, total);
  if (belief_.size() > 1) return;
  mode_ = Mode::certain;
  state_ = belief_.empty() ? fallback : belief_[0].state;
}

/// Listing every symbol after every state would cost their product. Instead each node moves its own
/// children on, and hands the mass that backs off to its suffix, marked as not for those symbols.
Wide Walker::spread(const Belief& belief, std::span<double> symbols, bool may_end) {
  const Trie& trie = chain_.trie;
  Wide total;
  const auto emit = [&](Gram gram, Wide flow) {
    if (!may_end && trie.symbols[gram] == chain_.boundary) return;
    if (!symbols.empty()) symbols[trie.symbols[gram]] += flow.value();
    arrive(chain_.state_after(gram), flow);
    total += flow;
  };
  if (belief.empty()) {
    const auto& start = std::get<std::vector<double>>(*model_.start());
    for (Gram code = 0; code < start.size(); ++code) emit(code + 1, start[code]);
  }
  mass_.resize(chain_.first_move);
  excluded_.resize(chain_.first_move);
  by_length_.resize(chain_.order() + 1);
  for (const auto& [state, probability] : belief) {
    by_length_[trie.length(state)].push_back(state);
    mass_[state] = probability;
  }
  for (std::size_t length = by_length_.size(); length-- > 0;) {
    for (const Gram node : by_length_[length]) {
      const Wide mass = std::exchange(mass_[node], {});
      const Wide handed = mass * chain_.backoffs[node];
      for (Gram gram = trie.children[node]; gram < trie.children[node + 1]; ++gram) {
        const Wide own =
            gram < chain_.first_move ? mass - std::exchange(excluded_[gram], {}) : mass;
        emit(gram, own * chain_.probabilities[gram]);
        if (handed.positive()) excluded_[trie.suffixes[gram]] += handed;
      }
      if (!handed.positive()) continue;
      Wide& lower = mass_[trie.suffixes[node]];
      if (!lower.positive()) by_length_[length - 1].push_back(trie.suffixes[node]);
      lower += handed;
    }
    by_length_[length].clear();
  }
  workers_.advance(0);
  return total;
}

void Walker::advance(Belief& belief, std::span<double> symbols) {
  collect(belief, spread(belief, symbols, true));
}

double Walker::skip(Belief& belief, std::size_t steps, bool may_end) {
  double log_allowed = 0;
  for (; steps > 0; --steps) {
    const Wide total = spread(belief, {}, may_end);
    if (!total.positive()) return total.log();
    const auto unchanged = [&](const Possibility& old) {
      return std::abs((arrived_[old.state] / total / old.probability).value() - 1) < 1e-14;
    };
    const bool settled = reached_.size() == belief.size() && std::ranges::all_of(belief, unchanged);
    collect(belief, total);
    // Once a step changes nothing, neither will the rest.
    if (settled) return log_allowed + total.log() * static_cast<double>(steps);
    log_allowed += total.log();
  }
  return log_allowed;
}

void Walker::cross_gap() {
  const double log_allowed = skip(belief_, std::exchange(unseen_, 0), false);
  if (chain_.boundary != gap) log_survival_ += log_allowed;
}

Belief Walker::belief() {
  if (mode_ == Mode::uncertain) {
    cross_gap();
    return belief_;
  }
  const Estimator& estimator = chain_.estimator;
  if (mode_ == Mode::waiting &&
      (!estimator.counted || estimator.smoothing == Smoothing::dirichlet)) {
    fail("a chain of order {0} needs a history of {0} known symbols in a row, or else a start",
         chain_.order());
  }
  return {{state_, 1}};
}

}  // namespace markovkit::detail
