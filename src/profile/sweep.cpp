#include "profile/sweep.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/numbers.hpp"

namespace markovkit::detail::profile {
namespace {

/// More rows would hide no more waiting, and in a long profile they would crowd the cache.
constexpr std::size_t most_turns = 4;
constexpr std::size_t slots_of_all_turns = 2048;

/// For residues that stay in a flank, of which a target has three on average.
double staying_bits(double residues, double length) {
  return -residues * std::log1p(3 / length) / std::numbers::ln2;
}

}  // namespace

double flanks_bits(std::size_t target_length) {
  const auto length = static_cast<double>(target_length);
  // The null model's lengths are geometric, with this one as their mean.
  const double null = -length * std::log1p(1 / length) / std::numbers::ln2 - std::log2(length + 1);
  return std::log2(3 / (length + 3)) + staying_bits(length, length) - null;
}

Sweep::Sweep(const Stripes& stripes, ProfileMethod method, Workers& workers)
    : profile_(stripes.view()),
      advance_(method == ProfileMethod::forward ? kernels::profile_kernels().forward
                                                : kernels::profile_kernels().viterbi),
      workers_(workers),
      cells_(Array<float>::uninitialized({stripes.row_size()})),
      rows_between_polls_(divide_up(cells_between_polls, stripes.width())),
      rows_to_poll_(rows_between_polls_) {}

void Sweep::start(std::size_t target_length) {
  const auto length = static_cast<double>(target_length);
  std::ranges::fill(cells_, 0.0F);
  flanks_ = {.loop = length / (length + 3), .move = 3 / (length + 3)};
  target_length_ = target_length;
  passed_ = 0;
}

void Sweep::resume(const float* saved_cells, const Flanks& saved_flanks) {
  std::copy_n(saved_cells, cells_.size(), cells_.data());
  flanks_ = saved_flanks;
}

void Sweep::count_rows(std::size_t count) {
  passed_ += count;
  rows_to_poll_ -= count;
  if (rows_to_poll_ > 0) return;
  rows_to_poll_ = rows_between_polls_;
  workers_.advance(0);
}

void Sweep::advance(Codes codes) {
  while (!codes.empty()) {
    const std::size_t count = std::min(codes.size(), rows_to_poll_);
    const kernels::ProfileRow row = {codes.data(), cells_.data(), &flanks_};
    advance_(profile_, {&row, 1}, count);
    codes = codes.subspan(count);
    count_rows(count);
  }
}

double Sweep::bits() const {
  if (flanks_.after == 0) return -infinity;
  return std::log2(flanks_.after) + static_cast<double>(flanks_.exponent) -
         staying_bits(static_cast<double>(passed_), static_cast<double>(target_length_)) +
         flanks_bits(target_length_);
}

std::vector<double> Sweep::score(const Stripes& stripes, ProfileMethod method,
                                 std::span<const Piece> pieces, Workers& workers) {
  // The longest go first, so that few are left to run alone.
  std::vector<std::size_t> order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t k) { return pieces[k].codes.size(); });
  std::size_t turns = std::min(
      pieces.size(), std::clamp<std::size_t>(slots_of_all_turns / stripes.width(), 1, most_turns));
  std::vector<Sweep> sweeps(turns, Sweep(stripes, method, workers));
  struct Turn {
    Sweep* sweep;
    std::size_t piece;
  };
  std::array<Turn, most_turns> running = {};
  const auto begin_next = [&](Sweep* sweep) {
    const Turn turn = {sweep, order.back()};
    order.pop_back();
    sweep->start(pieces[turn.piece].target_length);
    return turn;
  };
  for (std::size_t k = 0; k < turns; ++k) running[k] = begin_next(&sweeps[k]);

  std::vector<double> bits(pieces.size());
  while (turns > 0) {
    std::array<kernels::ProfileRow, most_turns> rows = {};
    std::size_t count = SIZE_MAX;
    for (std::size_t k = 0; k < turns; ++k) {
      Sweep& own = *running[k].sweep;
      const Codes left = pieces[running[k].piece].codes.subspan(own.passed_);
      rows[k] = {left.data(), own.cells_.data(), &own.flanks_};
      count = std::min({count, left.size(), own.rows_to_poll_});
    }
    sweeps[0].advance_(stripes.view(), std::span(rows).first(turns), count);
    for (std::size_t k = turns; k-- > 0;) {
      const auto [sweep, piece] = running[k];
      sweep->count_rows(count);
      if (sweep->passed_ < pieces[piece].codes.size()) continue;
      bits[piece] = sweep->bits();
      running[k] = order.empty() ? running[--turns] : begin_next(sweep);
    }
  }
  return bits;
}

}  // namespace markovkit::detail::profile
