#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

/// Text eight bytes at a time. A loop over the bytes of a short cell ends where the processor
/// cannot foresee, which costs more than all the rest of its work.
namespace markovkit::detail {

static_assert(std::endian::native == std::endian::little);

/// A word with this value in each of its bytes.
constexpr std::uint64_t eight_times(std::uint8_t byte) {
  return 0x0101010101010101U * byte;
}

/// The eight bytes before `end`, the last of them at the top.
inline std::uint64_t eight_before(const char* end) {
  std::uint64_t word = 0;
  std::memcpy(&word, end - sizeof word, sizeof word);
  return word;
}

/// Keeps the top `count` bytes, from 0 to 8.
inline std::uint64_t top_bytes(std::uint64_t word, std::size_t count) {
  return word & ~(UINT64_MAX >> (4 * count) >> (4 * count));
}

/// Text with at least eight bytes before it that may be read.
struct TextWithRoom {
  std::string_view text;
};

/// From this row on, the cells of a table that are not empty are such texts, since each row before
/// takes a byte or more.
inline constexpr std::size_t first_row_with_room = 8;

/// Gives room to a text of up to 16 bytes, by copying it.
class RoomyCopy {
 public:
  static constexpr std::size_t longest = 16;

  explicit RoomyCopy(std::string_view text) : size_(text.copy(&bytes_[8], longest)) {}
  operator TextWithRoom() const { return {{&bytes_[8], size_}}; }

 private:
  std::array<char, 8 + longest> bytes_ = {};
  std::size_t size_;
};

}  // namespace markovkit::detail
