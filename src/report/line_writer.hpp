#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "io/cell.hpp"
#include "markovkit/output_file.hpp"

namespace markovkit::detail {

/// Gathers small pieces of text into large writes. Call `flush` at the end.
class LineWriter {
 public:
  explicit LineWriter(OutputFile& file) : file_(file) {}

  /// Text as it is, CSV cells in their syntax, and numbers in their shortest exact form.
  template <class... Items>
  void write(const Items&... items) {
    (append(items), ...);
  }

  void flush() { file_.write({buffer_.data(), std::exchange(size_, 0)}); }

 private:
  static constexpr std::size_t large_write = std::size_t{1} << 17U;

  /// Where that many more bytes can go.
  char* room_for(std::size_t bytes) {
    if (bytes > buffer_.size() - size_) {
      if (buffer_.size() >= large_write) flush();
      buffer_.resize(std::max(size_ + bytes, std::min(4 * buffer_.size(), large_write)));
    }
    return buffer_.data() + size_;
  }

  void append(std::string_view text) { size_ += text.copy(room_for(text.size()), text.size()); }
  void append(char c) {
    *room_for(1) = c;
    ++size_;
  }

  /// Most cells are a word or a figure, which is checked as it is copied.
  void append(Cell cell) {
    char* out = room_for(cell.text.size());
    const bool minus = cell.text.starts_with('-');
    unsigned char kinds = cell.quoted ? other : 0;
    if (minus) *out++ = '-';
    for (const char c : cell.text.substr(minus ? 1 : 0))
      kinds |= kind_of[static_cast<unsigned char>(*out++ = c)];
    if (kinds < (minus ? letter : other)) {
      size_ += cell.text.size();
      return;
    }
    cell_.clear();
    append_csv(cell, cell_);
    append(std::string_view(cell_));
  }

  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  void append(Number number) {
    constexpr std::size_t longest = 32;
    char* const out = room_for(longest);
    size_ += std::to_chars(out, out + longest, number).ptr - out;
  }

  enum Kind : unsigned char { figure = 0, letter = 1, other = 2 };
  static constexpr auto kind_of = [] {
    std::array<unsigned char, 256> kinds = {};
    kinds.fill(other);
    for (std::size_t c = '.'; c <= ':'; ++c) kinds[c] = c == '/' || c == ':' ? letter : figure;
    for (std::size_t c = 'A'; c <= 'z'; ++c) kinds[c] = letter;
    return kinds;
  }();

  OutputFile& file_;
  std::string buffer_ = std::string(2048, '\0');
  std::size_t size_ = 0;
  std::string cell_;
};

}  // namespace markovkit::detail
