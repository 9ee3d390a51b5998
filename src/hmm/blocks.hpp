#pragma once

#include <algorithm>
#include <functional>

#include "core/weights.hpp"
#include "hmm/observations.hpp"
#include "kernels/lines.hpp"
#include "markovkit/emission.hpp"

namespace markovkit::detail {

/// Consecutive rows of the data as an emission sees them, outside any recursion. They go on into
/// the next sequence if that follows in memory, which keeps short sequences fast.
struct ScoredBlock {
  /// That of the first row.
  std::size_t sequence = 0;
  /// The number of the first row, and how many there are. The block is padded beyond them.
  std::size_t first = 0;
  std::size_t count = 0;
  Block block;
  /// A line per state, which the visitor may overwrite.
  kernels::Lines log_densities;
};

/// Calls `visit(sequence, begin, end)` for each sequence's share of a block's rows.
template <class Visit>
void for_each_share(const Sequences& data, const ScoredBlock& scored, const Visit& visit) {
  for (std::size_t sequence = scored.sequence, begin = 0; begin < scored.count; ++sequence) {
    const std::size_t end = std::min(data.offset(sequence + 1) - scored.first, scored.count);
    visit(sequence, begin, end);
    begin = end;
  }
}

enum class Scoring {
  /// The values are only read and checked.
  none,
  quick,
  /// A row gets the same bits whether or not the others of its block have gaps.
  steady,
};

using BlockVisitor = std::function<void(const ScoredBlock&)>;

/// Gathers and scores one block at a time, in memory of its own.
class BlockScorer {
 public:
  /// Both arguments must outlive this object.
  BlockScorer(const Observations& observations, const Emission& emission,
              Scoring scoring = Scoring::quick);

  const Sequences& data() const { return observations_.data(); }
  /// The most rows in a block.
  std::size_t stride() const { return memory_.shape()[1]; }
  /// Visits the rows from `first` up to `last` in order. Throws InputError for a value that the
  /// emission does not accept.
  void run(std::size_t first, std::size_t last, const BlockVisitor& visit);

 private:
  std::size_t rows_in_one_piece(std::size_t sequence, std::size_t row, std::size_t limit) const;
  ScoredBlock score(std::size_t sequence, std::size_t row, std::size_t count);
  void rescore_complete_rows(const ScoredBlock& scored);

  const Observations& observations_;
  const Emission& emission_;
  Scoring scoring_;
  Array<double> memory_;
};

/// Visits all rows on the calling thread.
void for_each_block(const Emission& emission, const Sequences& data, const BlockVisitor& visit,
                    Scoring scoring = Scoring::quick);

/// The rows cut into ranges that are each worth a thread, for a pass in which each range keeps
/// `sums` numbers: where each range starts, and where the last one ends.
std::vector<std::size_t> row_ranges(const Emission& emission, std::size_t rows, std::size_t sums);

}  // namespace markovkit::detail
