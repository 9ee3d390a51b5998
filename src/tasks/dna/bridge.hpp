#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "tasks/dna/contexts.hpp"

namespace markovkit::detail::dna {

/// Letters whose probabilities hang together through ambiguous bases. What comes after them does
/// not depend on those bases, and they do not depend on any before them. So they act on the states
/// as one N x N matrix would.
///
/// A bridge is found backwards from its end. It begins where the context is known, or within a run
/// of N once the context no longer matters; the rest of such a run is simply missing.
struct Bridge {
  /// From `position` on, the path is in `state`.
  struct Change {
    std::size_t position = 0;
    std::int32_t state = 0;
  };

  /// Within the record.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// At iN + j: P(these letters, state j at the last | state i at the first). Or, if it was found
  /// with the weights of what follows, at i: P(these letters and those | state i at the first), by
  /// all paths or by the best.
  std::vector<Wide> crossings = {};
  /// For the best, the changes of state from each first one, and where those of each begin.
  std::vector<Change> changes = {};
  std::vector<std::size_t> offsets = {};

  /// Continues the record's best path from its state at `begin` to `end`.
  void trace(std::int32_t* path) const;
};

/// The work on the bridges of one record of a batch. `workers` is polled along the way.
class Bridging {
 public:
  /// Takes a position in the record, and the probability of each state there.
  using Visit = std::function<void(std::size_t, std::span<const double>)>;

  Bridging(const Parts& parts, const Batch& batch, std::size_t record, Workers& workers)
      : parts_(parts),
        batch_(batch),
        record_(record),
        workers_(workers),
        step_(parts, batch.record(record)) {}

  /// The bridge that ends there, as a matrix or, given `leaving`, as a weight for each first state.
  /// `leaving` has the probability of all later letters given the last state, on any scale.
  Bridge sum_paths(std::size_t end, std::span<const Wide> leaving = {});
  /// Throws InputError if more paths would have to be compared than time and memory allow.
  Bridge best_paths(std::size_t end, std::span<const Wide> leaving);
  /// The same along a state per letter of the record. Its one crossing has the letters' probability
  /// alone.
  Bridge along(std::size_t end, std::span<const std::int32_t> states);

  /// Each visits the letters of a bridge that is a matrix. `entering` has the prediction for its
  /// first state.
  void filter(const Bridge& bridge, std::span<const Wide> entering, const Visit& visit);
  void smooth(const Bridge& bridge, std::span<const Wide> entering, std::span<const Wide> leaving,
              const Visit& visit);

 private:
  /// Walks back from `end`, where `step_` is, to the beginning of its bridge, which it returns. At
  /// each letter `emit` carries the weights over it and says whether they are flat; between letters
  /// comes `move`.
  template <class Emit, class Move>
  std::size_t walk_back(std::size_t end, const Emit& emit, const Move& move) {
    for (std::size_t position = end - 1;; step_.move_to(--position)) {
      const bool flat = emit(position);
      if (step_.before() == 1 || (flat && step_.at_any_base())) return position;
      move(position);
      poll(position);
    }
  }
  void poll(std::size_t position) {
    if (position % 64 == 0 || step_.before() > 256) workers_.advance(0);
  }
  void carry_back(std::size_t position, Message& message);
  void smooth_part(std::size_t begin, std::size_t end, Message& past, const Message& future,
                   const Visit& visit);

  const Parts& parts_;
  const Batch& batch_;
  std::size_t record_;
  Workers& workers_;
  Step step_;
  /// Kept from one bridge to the next for their memory.
  std::vector<Message> by_last_;
  std::vector<Message> futures_;
  Message spare_;
};

}  // namespace markovkit::detail::dna
