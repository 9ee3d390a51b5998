#pragma once

#include "fit/clusters.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit::detail {

/// The components in each state of a mixture, and 1 for any other emission.
std::size_t components_of(const Emission& emission);

/// A guess at the state of every row, from which a starting model is estimated.
struct Draft {
  /// What becomes of the moves that the guess makes.
  enum class Moves { counted, sticky, drawn };

  /// For each row, state x K + component, where K is `components_of`; -1 for no guess.
  Groups units;
  Moves moves = Moves::counted;
  /// The share of each state's weight that is spread over all rows.
  double blur = 0;
};

/// The M-step of `blank` on a draft, so its structure and constraints hold. Every state is blurred
/// a little, which leaves no probability zero and no variance collapsed.
HMM estimate(const HMM& blank, const Sequences& data, const Draft& draft, Random& random,
             const Supervisor& supervisor);

/// Calls `visit(sequence, row, group)` for each row that has a group.
template <class Visit>
void for_each_guess(const Sequences& data, const Groups& groups, const Visit& visit) {
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    for (std::size_t row = data.offset(sequence); row < data.offset(sequence + 1); ++row) {
      if (groups[row] >= 0) visit(sequence, row, static_cast<std::size_t>(groups[row]));
    }
  }
}

}  // namespace markovkit::detail
