#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>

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
    if (buffer_.size() >= 1U << 17U) flush();
  }

  void flush() {
    file_.write(buffer_);
    buffer_.clear();
  }

 private:
  void append(std::string_view text) { buffer_ += text; }
  void append(char c) { buffer_ += c; }
  void append(Cell cell) { append_csv(cell, buffer_); }

  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  void append(Number number) {
    std::array<char, 32> digits;
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
    buffer_.append(digits.data(), end - digits.data());
  }

  OutputFile& file_;
  std::string buffer_;
};

}  // namespace markovkit::detail
