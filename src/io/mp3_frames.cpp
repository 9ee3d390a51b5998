#include "io/mp3_frames.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace markovkit::detail {
namespace {

/// With `bits` of each byte, most significant first.
std::size_t packed_number(std::string_view bytes, unsigned bits = 8) {
  std::size_t number = 0;
  for (const unsigned char byte : bytes) number = number << bits | byte;
  return number;
}

/// The size of the Layer III frame with this header; 0 if it is none, or does not state its size.
std::size_t mp3_frame_size(std::size_t header) {
  constexpr std::array<std::array<std::size_t, 16>, 2> kilobits = {
      {{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0},
       {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0}}};
  constexpr std::array<std::size_t, 4> rates = {44100, 48000, 32000, 0};
  // 3 is MPEG 1. MPEG 2 halves the rate and the samples of a frame, and 2.5 the rate again.
  const std::size_t version = header >> 19U & 3U;
  const std::size_t rate = rates[header >> 10U & 3U] / (version == 0 ? 2 : 1);
  const std::size_t bits = 1000 * kilobits[version == 3 ? 1 : 0][header >> 12U & 15U];
  if ((header & 0xFFE60000U) != 0xFFE20000U || version == 1 || rate == 0 || bits == 0) return 0;
  return 144 * bits / rate + (header >> 9U & 1U);
}

/// Most encoders count the other frames in a first one, under one of these names. 0 if it has none.
std::size_t declared_mp3_frames(std::string_view frame) {
  const std::size_t at = std::min(frame.find("Xing"), frame.find("Info"));
  if (at > 38 || at + 12 > frame.size() || (frame[at + 7] & 1) == 0) return 0;
  return packed_number(frame.substr(at + 8, 4));
}

}  // namespace

std::string mp3_lack(std::istream& file) {
  std::string room;
  const auto read = [&](std::size_t size) -> std::string_view {
    room.resize(size);
    file.read(room.data(), std::ssize(room));
    return std::string_view(room).substr(0, file.gcount());
  };
  std::size_t frames = 0;
  std::size_t declared = 0;
  for (std::string_view header; !(header = read(4)).empty();) {
    if (header.starts_with("ID3")) {
      const std::string_view rest = read(6);
      if (rest.size() < 6) return {};
      const std::size_t footer = (rest[1] & 0x10) != 0 ? 10 : 0;
      file.ignore(static_cast<std::streamsize>(packed_number(rest.substr(2), 7) + footer));
      continue;
    }
    if (header.size() < 4 && header[0] == '\xFF') return "its last frame is not whole";
    const std::size_t size = mp3_frame_size(packed_number(header));
    // Tags follow the last frame. After anything else, the frames cannot be counted.
    if (size == 0) return {};
    const std::string_view frame = read(size - 4);
    if (frame.size() < size - 4) return "its last frame is not whole";
    if (frames++ == 0) declared = declared_mp3_frames(frame);
  }
  // Some encoders count the first frame too.
  if (frames >= declared) return {};
  return fmt::format("it has {} of the {} frames that it declares", frames - 1, declared);
}

}  // namespace markovkit::detail
