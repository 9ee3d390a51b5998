#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "io/eight_bytes.hpp"

namespace markovkit::detail {

/// Numbers distinct texts as they are first met. They must outlive it, and not be empty.
class TextCodes {
 public:
  /// It is quicker if the text `has_room`, as a TextWithRoom does.
  std::int32_t of(std::string_view text, bool has_room) {
    const auto size = static_cast<std::uint32_t>(text.size());
    const bool whole = text.size() <= sizeof(Slot::key);
    const std::uint64_t key = !whole     ? std::hash<std::string_view>()(text)
                              : has_room ? key_of({text})
                                         : key_of(RoomyCopy(text));
    for (std::size_t at = home_of(key);; at = (at + 1) & last_) {
      const Slot& slot = slots_[at];
      if (slot.key == key && slot.size == size && (whole || texts_[slot.code] == text))
        return slot.code;
      if (slot.code < 0) return add(text, key, at);
    }
  }
  std::span<const std::string_view> texts() const { return texts_; }

 private:
  struct Slot {
    /// A short text itself, or the hash of a longer one.
    std::uint64_t key = 0;
    std::uint32_t size = 0;
    std::int32_t code = -1;
  };

  static std::uint64_t key_of(TextWithRoom own) {
    return top_bytes(eight_before(own.text.data() + own.text.size()), own.text.size());
  }

  std::size_t home_of(std::uint64_t key) const {
    constexpr std::uint64_t golden = 0x9E3779B97F4A7C15U;
    return (key ^ key >> 32U) * golden >> std::countl_zero(last_);
  }

  std::int32_t add(std::string_view text, std::uint64_t key, std::size_t at) {
    const auto code = static_cast<std::int32_t>(texts_.size());
    slots_[at] = {key, static_cast<std::uint32_t>(text.size()), code};
    texts_.push_back(text);
    if (3 * texts_.size() > slots_.size()) grow();
    return code;
  }

  void grow() {
    last_ = 2 * last_ + 1;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(last_ + 1))) {
      if (slot.code < 0) continue;
      std::size_t at = home_of(slot.key);
      while (slots_[at].code >= 0) at = (at + 1) & last_;
      slots_[at] = slot;
    }
  }

  std::uint64_t last_ = 1023;
  std::vector<Slot> slots_ = std::vector<Slot>(last_ + 1);
  std::vector<std::string_view> texts_;
};

}  // namespace markovkit::detail
