#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include "core/memory.hpp"

namespace markovkit::detail {

inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// Asks for large memory in huge pages, as filling small ones costs more than most work on them.
inline void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes >= 2 * huge_page && std::align(huge_page, 1, start, bytes) != nullptr)
    madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

/// `reserve` for a vector or string that may be large.
template <class Container>
void reserve_large(Container& items, std::size_t count) {
  require_memory(count * sizeof(*items.data()));
  items.reserve(count);
  prefer_huge_pages(items.data(), items.capacity() * sizeof(*items.data()));
}

/// Before `more` items are appended to one that has no known end.
template <class Container>
void make_room(Container& items, std::size_t more) {
  if (more > items.capacity() - items.size())
    reserve_large(items, std::max(2 * items.capacity(), items.size() + more));
}

}  // namespace markovkit::detail
