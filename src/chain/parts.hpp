#pragma once

#include <atomic>
#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "chain/trie.hpp"
#include "core/lazy.hpp"
#include "markovkit/fit_chain.hpp"

namespace markovkit::detail {

/// How the weights of a Trie become probabilities.
struct Estimator {
  /// If not, the weights are the probabilities themselves.
  bool counted = true;
  Smoothing smoothing = Smoothing::none;
  double pseudocount = 0;
  std::optional<double> discount = {};
  Gaps gaps = Gaps::split;
};

/// Settles the defaults. Throws InputError for values that are out of range or do not go together.
Estimator estimator_for(std::optional<Smoothing> smoothing, std::optional<double> pseudocount,
                        std::optional<double> discount, Gaps gaps);

/// A Lazy that is worked out with no lock held, and so may heed interrupts and poll the caller.
template <class T>
class PatientLazy {
 public:
  template <class Build>
  const T& get(const Build& build) const {
    std::optional<T> found;
    if (!known_) found.emplace(build());
    const T& kept = value_.get([&] { return *std::move(found); });
    known_ = true;
    return kept;
  }

 private:
  mutable std::atomic<bool> known_ = false;
  Lazy<T> value_;
};

/// A chain as an automaton. Its state is the longest node that the history ends in. A symbol that
/// is not a child of that node has `backoffs[node]` times its probability after the node's suffix;
/// every symbol is a child of the empty node. All the methods of smoothing take this one form.
struct ChainParts {
  ChainParts(Alphabet symbols, Trie strings, Estimator rule);

  std::size_t order() const { return trie.order(); }

  /// The state after a string.
  Gram state_after(Gram gram) const {
    if (trie.symbols[gram] == boundary) return beginning;
    return gram < first_move ? gram : trie.suffixes[gram];
  }

  /// Moves a state on by a symbol, and returns the symbol's probability.
  double step(Gram& state, Code symbol) const {
    double factor = 1;
    Gram gram = 0;
    for (; (gram = trie.child(state, symbol)) == no_gram; state = trie.suffixes[state]) {
      factor *= backoffs[state];
    }
    state = state_after(gram);
    return factor * probabilities[gram];
  }

  /// Calls `visit(symbol, probability, next state)` for each symbol that can follow a state.
  template <class Visit>
  void for_each_move(Gram state, const Visit& visit) const {
    const bool all = backoffs[state] > 0;
    const Gram first = trie.children[state];
    for (Gram i = 0; i < (all ? alphabet.size() : trie.children[state + 1] - first); ++i) {
      const Code symbol = all ? static_cast<Code>(i) : trie.symbols[first + i];
      Gram next = all ? state : state_after(first + i);
      const double probability = all ? step(next, symbol) : probabilities[first + i];
      if (probability > 0) visit(symbol, probability, next);
    }
  }

  Context spell(Gram gram) const;
  /// Its symbols with spaces between them.
  std::string name(Gram gram) const;

  /// The nodes that are the states of the analysis, and the moves between them.
  struct States {
    std::vector<Gram> nodes;
    Transitions transitions;
  };
  const States& states() const;

  Alphabet alphabet;
  Trie trie;
  Estimator estimator;
  /// For each string, the probability of its last symbol after the others. The empty string has
  /// the even one, to which the single symbols back off.
  std::vector<double> probabilities;
  std::vector<double> backoffs;
  /// The nodes that are the rows of the transitions.
  std::vector<Gram> contexts;
  Gram first_move;
  /// The boundary, or `gap` without one, and the state in which a sequence begins.
  Code boundary;
  Gram beginning = 0;

  /// What `step` gives, for each node and symbol. `next` is where the next node's entries start.
  struct Step {
    double probability;
    std::size_t next;
  };
  Lazy<std::vector<Step>> steps;
  PatientLazy<States> lazy_states;
  /// For sampling.
  Lazy<std::vector<double>> cumulative;
  PatientLazy<Array<double>> stationary;
};

std::shared_ptr<const ChainParts> make_parts(const Runs& runs, Alphabet alphabet, std::size_t order,
                                             const Estimator& estimator);

/// Calls `visit(sequence, step, move)` for each symbol of the data that follows `order` known ones.
/// The move is `no_gram` if the chain does not have it.
template <class Visit>
void for_each_move_in(const Sequences& data, const ChainParts& chain, const Visit& visit) {
  const CodeReader reader(data, chain.alphabet);
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    Gram state = 0;
    std::size_t known = 0;
    reader.for_each(sequence, 0, data.length(sequence), [&](std::size_t step, Code code) {
      if (code == gap) return void(state = known = 0);
      if (known++ >= chain.order()) {
        const Gram move = chain.trie.child(state, code);
        const bool whole = move >= chain.first_move && move != no_gram;
        visit(sequence, step, whole ? move : no_gram);
        if (whole) return void(state = chain.state_after(move));
      }
      chain.step(state, code);
    });
  }
}

struct Criteria {
  double aic, bic;
};

inline Criteria criteria_of(double log_likelihood, std::size_t parameters, double moves) {
  const auto count = static_cast<double>(parameters);
  return {2 * count - 2 * log_likelihood, count * std::log(moves) - 2 * log_likelihood};
}

/// The alphabet of a fit, for data that are coded.
Alphabet alphabet_for(const Sequences& data, const ChainOptions& options);

/// The expected counts of the moves at the maximum of the likelihood through the gaps. `report`
/// gets the history and why it stopped.
Trie bridge_gaps(const Sequences& data, const Alphabet& alphabet, std::size_t order,
                 double pseudocount, FitReport& report, const Control& control);

}  // namespace markovkit::detail
