#include "hmm/blocks.hpp"

#include <algorithm>
#include <cmath>

#include "core/interrupt.hpp"
#include "core/numbers.hpp"
#include "core/workers.hpp"

namespace markovkit::detail {
namespace {

/// In the units of `Emission::cost`: enough to be worth waking a thread for.
constexpr std::size_t least_range_cost = 1000000;
constexpr std::size_t most_ranges = 128;
/// The most numbers that all ranges keep together.
constexpr std::size_t most_range_sums = std::size_t{1} << 23U;

}  // namespace

BlockScorer::BlockScorer(const Observations& observations, const Emission& emission,
                         Scoring scoring)
    : observations_(observations), emission_(emission), scoring_(scoring) {
  const std::size_t lines = emission.columns() + emission.states() + emission.note_lines() +
                            emission.scratch_lines() + emission.regressor_count();
  const std::size_t rows = std::min(std::clamp<std::size_t>(32768 / lines, 16, 264), data().rows());
  memory_ = Array<double>::filled({lines, round_up(rows)}, 0);
}

void BlockScorer::run(std::size_t first, std::size_t last, const BlockVisitor& visit) {
  const FlushToZero flush;
  std::size_t sequence = data().sequence_of(first);
  std::size_t blocks = 0;
  for (std::size_t row = first, count = 0; row < last; row += count) {
    heed_interrupts_at(blocks++, 32);
    while (data().offset(sequence + 1) <= row) ++sequence;
    count = rows_in_one_piece(sequence, row, std::min(row + stride(), last));
    visit(score(sequence, row, count));
  }
}

std::size_t BlockScorer::rows_in_one_piece(std::size_t sequence, std::size_t row,
                                           std::size_t limit) const {
  std::size_t next = sequence + 1;
  for (; data().offset(next) < limit; ++next) {
    const std::size_t values = data().length(next - 1) * data().columns();
    const auto end = std::visit([&](const auto* first) { return RowPointer(first + values); },
                                data().values(next - 1));
    if (end != data().values(next)) break;
  }
  return std::min(data().offset(next), limit) - row;
}

ScoredBlock BlockScorer::score(std::size_t sequence, std::size_t row, std::size_t count) {
  const std::size_t columns = emission_.columns();
  double* const densities = memory_.data() + columns * stride();
  const RowPointer first = data().values(sequence);
  const std::size_t step = row - data().offset(sequence);
  Block block = observations_.gather({&first, 1}, &step, {count, 1}, false,
                                     {memory_.data(), columns, round_up(count), stride()});
  block.notes = densities + emission_.states() * stride();
  block.scratch = block.notes + emission_.note_lines() * stride();
  observations_.gather_regressors({&row, 1}, {count, 1}, false,
                                  block.scratch + emission_.scratch_lines() * stride(), block);
  const ScoredBlock scored = {
      sequence, row, count, block, {densities, emission_.states(), block.rows, stride()}};
  if (scoring_ != Scoring::none) emission_.log_densities(block, densities);
  if (scoring_ == Scoring::steady && block.has_missing) rescore_complete_rows(scored);
  return scored;
}

// The kernels for gaps add their terms in another order.
void BlockScorer::rescore_complete_rows(const ScoredBlock& scored) {
  const std::size_t columns = emission_.columns();
  std::vector<std::size_t> complete;
  for (std::size_t row = 0; row < scored.count; ++row) {
    std::size_t column = 0;
    while (column < columns && !std::isnan(memory_(column, row))) ++column;
    if (column == columns) complete.push_back(row);
  }
  if (complete.empty()) return;
  auto spare = Array<double>::uninitialized({columns + emission_.states(), stride()});
  for (std::size_t column = 0; column < columns; ++column) {
    std::ranges::fill(spare.row(column), memory_(column, complete[0]));
    for (const std::size_t row : complete) spare(column, row) = memory_(column, row);
  }
  Block whole = scored.block;
  whole.values = spare.data();
  whole.has_missing = false;
  emission_.log_densities(whole, &spare(columns, 0));
  for (std::size_t state = 0; state < emission_.states(); ++state) {
    for (const std::size_t row : complete)
      scored.log_densities[state][row] = spare(columns + state, row);
  }
}

void for_each_block(const Emission& emission, const Sequences& data, const BlockVisitor& visit,
                    Scoring scoring) {
  const Observations observations(data, emission);
  BlockScorer(observations, emission, scoring).run(0, data.rows(), visit);
}

std::vector<std::size_t> row_ranges(const Emission& emission, std::size_t rows, std::size_t sums) {
  const std::size_t cost = rows * emission.states() * emission.cost();
  const std::size_t most =
      std::min({cost / least_range_cost, rows / 256, most_ranges, most_range_sums / (sums + 1)});
  // An odd one out leaves threads idle.
  const std::size_t count = std::max<std::size_t>(most / 2 * 2, 1);
  std::vector<std::size_t> bounds(count + 1);
  for (std::size_t range = 0; range <= count; ++range) bounds[range] = range * rows / count;
  return bounds;
}

}  // namespace markovkit::detail
