#pragma once

#include <cstdint>

namespace markovkit::detail {

/// Random bits for one of many items, which do not depend on the order in which items are taken.
/// This is SplitMix64 at a position, with the seed scrambled so that near seeds share no values.
inline std::uint64_t bits_for(std::uint64_t seed, std::uint64_t item) {
  const auto scramble = [](std::uint64_t bits) {
    bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31U;
  };
  return scramble(scramble(seed) + (item + 1) * 0x9e3779b97f4a7c15U);
}

}  // namespace markovkit::detail
