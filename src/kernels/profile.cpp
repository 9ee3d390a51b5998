#include "kernels/profile.hpp"

#include <bit>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/profile.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

constexpr ScalableTag<float> floats;
constexpr ScalableTag<std::int8_t> bytes;
constexpr size_t float_lanes = MaxLanes(floats);
constexpr size_t byte_lanes = MaxLanes(bytes);
constexpr size_t scan_steps = std::countr_zero(float_lanes);
using Cells = Vec<decltype(floats)>;

struct AllPaths {
  static HWY_INLINE Cells extend(Cells a, Cells weight, Cells rest) {
    return MulAdd(a, weight, rest);
  }
  static HWY_INLINE Cells leave(Cells match, Cells exit, Cells rest) {
    return MulAdd(match, exit, rest);
  }
  static HWY_INLINE double total(Cells all) { return GetLane(SumOfLanes(floats, all)); }
  static HWY_INLINE double either(double a, double b) { return a + b; }
};

struct BestPath {
  static HWY_INLINE Cells extend(Cells a, Cells weight, Cells rest) {
    return Max(Mul(a, weight), rest);
  }
  static HWY_INLINE Cells leave(Cells match, Cells /*exit*/, Cells rest) {
    return Max(match, rest);
  }
  static HWY_INLINE double total(Cells all) { return GetLane(MaxOfLanes(floats, all)); }
  static HWY_INLINE double either(double a, double b) { return std::max(a, b); }
};

/// Moves each lane up. What wraps around is zero, or is then multiplied by zero.
HWY_INLINE Cells rotated(Cells cells, size_t distance) {
  const RebindToSigned<decltype(floats)> whole;
  const auto from = And(Iota(whole, static_cast<std::int32_t>(float_lanes - distance)),
                        Set(whole, static_cast<std::int32_t>(float_lanes - 1)));
  return TableLookupLanes(cells, IndicesFromVec(floats, from));
}

HWY_INLINE Cells line(const float* lines, size_t which) {
  return Load(floats, lines + which * float_lanes);
}

/// What one vector of a row passes on to the match states of the next positions.
template <class Paths>
HWY_INLINE Cells onward(const float* cells, const float* moves, Cells inflow) {
  const Cells deleted = Paths::extend(inflow, line(moves, Stripe::reach), line(cells, 2));
  const Cells emitted = Paths::extend(line(cells, 1), line(moves, Stripe::im),
                                      Mul(line(cells, 0), line(moves, Stripe::mm)));
  return Paths::extend(deleted, line(moves, Stripe::dm), emitted);
}

/// Replaces a row by the next, and returns the weight that leaves the profile.
template <class Paths>
HWY_INLINE double next_row(const StripedProfile& profile, const float* odds, Cells begin,
                           float* cells, Cells& inflow) {
  constexpr size_t move_stride = Stripe::count * float_lanes;
  const size_t last = profile.vectors - 1;
  const float* moves = profile.moves;
  Cells into =
      rotated(onward<Paths>(cells + last * 3 * float_lanes, moves + last * move_stride, inflow), 1);
  Cells deleted = Zero(floats);
  Cells ends = Zero(floats);
  for (size_t v = 0; v <= last; ++v, moves += move_stride, cells += 3 * float_lanes) {
    const Cells match = Mul(line(odds, v), Paths::extend(begin, line(moves, Stripe::entry), into));
    const Cells inserted = Paths::extend(line(cells, 1), line(moves, Stripe::ii),
                                         Mul(line(cells, 0), line(moves, Stripe::mi)));
    into = onward<Paths>(cells, moves, inflow);
    Store(match, floats, cells);
    Store(inserted, floats, cells + float_lanes);
    Store(deleted, floats, cells + 2 * float_lanes);
    deleted = Paths::extend(deleted, line(moves, Stripe::dd), Mul(match, line(moves, Stripe::md)));
    ends = Paths::leave(match, line(moves, Stripe::exit), ends);
  }
  // Deletions that cross lanes are a linear recurrence, which a prefix scan solves exactly.
  inflow = rotated(deleted, 1);
  MARKOVKIT_UNROLL
  for (size_t step = 0; step != scan_steps; ++step) {
    inflow = Paths::extend(rotated(inflow, size_t{1} << step), line(profile.spans, step), inflow);
  }
  return Paths::total(ends);
}

template <class Paths>
HWY_INLINE void take_residue(const StripedProfile& profile, std::uint8_t code, float* cells,
                             Cells& inflow, Flanks& row) {
  const float* odds = profile.odds + code * profile.vectors * float_lanes;
  const auto begin = static_cast<float>(Paths::either(row.before, row.after) * row.move);
  row.ending = 0.5 * next_row<Paths>(profile, odds, Set(floats, begin), cells, inflow);
  row.before *= row.loop;
  row.after = Paths::either(row.after * row.loop, row.ending);
  if (HWY_LIKELY(row.after <= 0x1p24)) return;
  const auto shift = static_cast<int>(std::bit_cast<std::uint64_t>(row.after) >> 52U) - 1023;
  const auto scale = std::bit_cast<double>(static_cast<std::uint64_t>(1023 - shift) << 52U);
  const Cells factor = Set(floats, static_cast<float>(scale));
  for (size_t v = 0; v < 3 * profile.vectors; ++v) {
    Store(Mul(line(cells, v), factor), floats, cells + v * float_lanes);
  }
  inflow = Mul(inflow, factor);
  row.before *= scale;
  row.after *= scale;
  row.ending *= scale;
  row.exponent += shift;
}

template <class Paths>
void advance(const StripedProfile& given, std::span<const ProfileRow> rows, size_t count) {
  const StripedProfile profile = given;
  const size_t inflow_cell = 3 * profile.vectors * float_lanes;
  for (size_t i = 0; i < count; ++i) {
    for (const ProfileRow row : rows) {
      Cells inflow = Load(floats, row.cells + inflow_cell);
      take_residue<Paths>(profile, row.codes[i], row.cells, inflow, *row.flanks);
      Store(inflow, floats, row.cells + inflow_cell);
    }
  }
}

void keep_matches(const float* cells, size_t vectors, float* kept) {
  for (size_t v = 0; v < vectors; ++v) Store(line(cells, 3 * v), floats, kept + v * float_lanes);
}

void add_matches(const float* kept, const float* mirrored, size_t vectors, float weight,
                 float* sums) {
  for (size_t v = 0; v < vectors; ++v) {
    const Cells both = Mul(line(kept, v), Reverse(floats, line(mirrored, 3 * (vectors - 1 - v))));
    Store(MulAdd(both, Set(floats, weight), line(sums, v)), floats, sums + v * float_lanes);
  }
}

/// Each lane follows one diagonal round and round the profile, so the sums never leave their
/// registers. They are held less 128, which makes saturation the restart at zero.
template <size_t Count>
HWY_INLINE Vec<decltype(bytes)> best_of_diagonals(const std::int8_t* scores, size_t period,
                                                  const std::uint8_t* codes, size_t count) {
  Vec<decltype(bytes)> sums[Count];
  Vec<decltype(bytes)> best[Count];
  for (size_t v = 0; v < Count; ++v) sums[v] = best[v] = Set(bytes, -128);
  for (size_t first = 0; first < count; first += period) {
    const size_t rows = std::min(period, count - first);
    for (size_t i = 0; i < rows; ++i) {
      const std::int8_t* row = scores + codes[first + i] * (2 * period) + i;
      MARKOVKIT_UNROLL
      for (size_t v = 0; v < Count; ++v) {
        sums[v] = SaturatedAdd(sums[v], LoadU(bytes, row + v * byte_lanes));
        best[v] = Max(best[v], sums[v]);
      }
    }
  }
  for (size_t v = 1; v < Count; ++v) best[0] = Max(best[0], best[v]);
  return best[0];
}

int ungapped(const std::int8_t* scores, size_t period, const std::uint8_t* codes, size_t count) {
  auto best = Set(bytes, -128);
  for_each_tile<6>(period / byte_lanes, [&](size_t first, auto size) HWY_ATTR {
    best = Max(best, best_of_diagonals<size>(scores + first * byte_lanes, period, codes, count));
  });
  std::int8_t each[byte_lanes];
  StoreU(best, bytes, each);
  std::int8_t top = -128;
  for (const std::int8_t value : each) top = std::max(top, value);
  return top + 128;
}

}  // namespace

const ProfileKernels* profile_kernels_table() {
  static constexpr ProfileKernels table = {float_lanes,       byte_lanes,   advance<AllPaths>,
                                           advance<BestPath>, keep_matches, add_matches,
                                           ungapped};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(ProfileKernels, profile_kernels)
#endif
