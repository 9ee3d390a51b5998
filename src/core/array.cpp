#include "markovkit/array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#include "core/huge_pages.hpp"
#include "core/memory.hpp"

namespace markovkit {

std::string to_string(const Shape& shape) {
  return shape.empty() ? "nothing" : fmt::format("{}", fmt::join(shape, " x "));
}

namespace detail {
namespace {

constexpr std::size_t cache_line = 64;

struct Allocation {
  void* whole;
  std::size_t bytes;
};

std::size_t checked_product(std::size_t a, std::size_t b) {
  if (b != 0 && a > (SIZE_MAX / 2) / b) throw std::bad_alloc();
  return a * b;
}

}  // namespace

std::size_t element_count(const Shape& shape) {
  std::size_t count = 1;
  for (const std::size_t extent : shape) count = checked_product(count, extent);
  return count;
}

// Aligning by hand keeps small arrays on malloc's fast path, which aligned_alloc leaves. The
// block to free is noted just below the array.
void* allocate(std::size_t count, std::size_t element_size) {
  const std::size_t bytes = checked_product(count, element_size);
  const std::size_t alignment = bytes >= 2 * huge_page ? huge_page : cache_line;
  std::size_t space = bytes + alignment;
  claim_memory(bytes);
  const Allocation block = {std::malloc(space + sizeof(Allocation)), bytes};
  if (block.whole == nullptr) {
    return_memory(bytes);
    throw std::bad_alloc();
  }
  void* start = static_cast<char*>(block.whole) + sizeof block;
  std::align(alignment, bytes, start, space);
  std::memcpy(static_cast<char*>(start) - sizeof block, &block, sizeof block);
  prefer_huge_pages(start, bytes);
  return start;
}

void Release::operator()(void* memory) const noexcept {
  Allocation block = {};
  std::memcpy(&block, static_cast<char*>(memory) - sizeof block, sizeof block);
  std::free(block.whole);
  return_memory(block.bytes);
}

}  // namespace detail
}  // namespace markovkit
