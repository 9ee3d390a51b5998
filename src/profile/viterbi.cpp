#include "profile/viterbi.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace markovkit::detail::profile {
namespace {

/// Copies of a sweep's row.
struct SavedRows {
  SavedRows(std::size_t count, std::size_t row_size)
      : cells(Array<float>::uninitialized({count, row_size})), flanks(count) {}

  void save(std::size_t index, const Sweep& sweep) {
    std::ranges::copy(sweep.cells(), cells.row(index).begin());
    flanks[index] = sweep.flanks();
  }

  Array<float> cells;
  std::vector<Flanks> flanks;
};

/// A block holds a usual domain whole. The rows between domains are not needed again.
std::size_t rows_per_block(const Stripes& stripes, std::size_t residues, std::size_t memory) {
  const std::size_t wanted =
      std::min(2 * stripes.length(), memory / (stripes.row_size() * sizeof(float)));
  return std::clamp(std::max(wanted, static_cast<std::size_t>(std::sqrt(residues))), std::size_t{1},
                    residues + 1);
}

/// Viterbi's rows, to be visited from last to first. Row i comes after i residues.
class Trellis {
 public:
  Trellis(const Stripes& stripes, Codes part, std::size_t target_length, Workers& workers,
          std::size_t memory)
      : stripes_(stripes),
        part_(part),
        sweep_(stripes, ProfileMethod::viterbi, workers),
        block_(rows_per_block(stripes, part.size(), memory)),
        checkpoints_(part.size() / block_ + 1, stripes.row_size()),
        rows_(block_, stripes.row_size()),
        held_(part.size() / block_) {
    sweep_.start(target_length);
    for (std::size_t row = 0; row <= part.size(); ++row) {
      if (row > 0) sweep_.advance(part.subspan(row - 1, 1));
      if (row % block_ == 0) checkpoints_.save(row / block_, sweep_);
      if (row >= held_ * block_) rows_.save(row - held_ * block_, sweep_);
      endings_.push_back(sweep_.flanks().ending >= sweep_.flanks().after);
    }
  }

  /// Where the best path that has finished a domain by this row finished its last.
  std::size_t last_ending(std::size_t row) const {
    while (!endings_[row]) --row;
    return row;
  }

  void go_to(std::size_t row) {
    const std::size_t index = row / block_;
    at_ = row % block_;
    if (index == held_) return;
    held_ = index;
    sweep_.resume(checkpoints_.cells.row(index).data(), checkpoints_.flanks[index]);
    for (std::size_t i = 0; i <= at_; ++i) {
      if (i > 0) sweep_.advance(part_.subspan(index * block_ + i - 1, 1));
      rows_.save(i, sweep_);
    }
  }

  const Flanks& flanks() const { return rows_.flanks[at_]; }
  double match(std::size_t k) const { return rows_.cells(at_, stripes_.cell(k)); }
  double inserted(std::size_t k) const {
    return rows_.cells(at_, stripes_.cell(k) + stripes_.lanes());
  }
  double deleted(std::size_t k) const {
    return std::max(rows_.cells(at_, stripes_.cell(k) + 2 * stripes_.lanes()),
                    rows_.cells(at_, stripes_.inflow_cell(k)) * stripes_.move(k, Stripe::reach));
  }

  /// The state of this row that leads to `state` at position k, or 'B' if the domain begins there.
  char source(char state, std::size_t k) const {
    const auto move = [&](std::size_t from, std::size_t which) {
      return stripes_.move(from, which);
    };
    if (state == 'I') {
      return match(k) * move(k, Stripe::mi) >= inserted(k) * move(k, Stripe::ii) ? 'M' : 'I';
    }
    if (k == 0) return 'B';
    const std::size_t j = k - 1;
    if (state == 'D') {
      return match(j) * move(j, Stripe::md) >= deleted(j) * move(j, Stripe::dd) ? 'M' : 'D';
    }
    const std::array<double, 4> ways = {
        std::max(flanks().before, flanks().after) * flanks().move * move(k, Stripe::entry),
        match(j) * move(j, Stripe::mm), inserted(j) * move(j, Stripe::im),
        deleted(j) * move(j, Stripe::dm)};
    return "BMID"[std::ranges::max_element(ways) - ways.begin()];
  }

 private:
  const Stripes& stripes_;
  Codes part_;
  Sweep sweep_;
  std::size_t block_;
  SavedRows checkpoints_;
  SavedRows rows_;
  std::size_t held_;
  std::vector<bool> endings_;
  std::size_t at_ = 0;
};

/// Follows the domain that ends in the trellis's row back to the row before its first residue.
Trace trace_domain(Trellis& trellis, std::size_t row, std::size_t positions) {
  std::size_t k = 0;
  for (std::size_t other = 1; other < positions; ++other) {
    if (trellis.match(other) > trellis.match(k)) k = other;
  }
  Trace trace = {.end = row, .profile_end = k + 1};
  for (char state = 'M'; state != 'B';) {
    trace.states += state;
    if (state != 'D') trellis.go_to(--row);
    const char source = trellis.source(state, k);
    if (state != 'I' && source != 'B') --k;
    state = source;
  }
  trace.start = row;
  trace.profile_start = k;
  std::ranges::reverse(trace.states);
  return trace;
}

}  // namespace

std::vector<Trace> best_path(const Stripes& stripes, Codes part, std::size_t target_length,
                             Workers& workers, std::size_t memory) {
  Trellis trellis(stripes, part, target_length, workers, memory);
  std::vector<Trace> traces;
  std::size_t row = part.size();
  trellis.go_to(row);
  if (trellis.flanks().after == 0) return traces;
  do {
    trellis.go_to(row = trellis.last_ending(row));
    traces.push_back(trace_domain(trellis, row, stripes.length()));
    row = traces.back().start;
  } while (trellis.flanks().after > trellis.flanks().before);
  std::ranges::reverse(traces);
  return traces;
}

}  // namespace markovkit::detail::profile
