#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "io/cell.hpp"
#include "io/eight_bytes.hpp"

namespace markovkit::detail {

/// Finds, one after another, the bytes that may end a cell: the separator, quotes and controls.
class CellEnds {
 public:
  CellEnds(const char* first, const char* end, char separator)
      : block_(first), end_(end), separator_(separator), bits_(look()) {}

  /// Not to be called again once it has returned the NUL at `end`.
  const char* next() {
    while (bits_ == 0) {
      block_ += block_size;
      bits_ = look();
    }
    return block_ + std::countr_zero(std::exchange(bits_, bits_ & (bits_ - 1)));
  }

 private:
  static constexpr std::size_t block_size = 64;

  /// A bit for each byte of the block. Compilers vectorise the first loop.
  std::uint64_t look() const {
    std::array<char, block_size> bytes = {};
    if (static_cast<std::size_t>(end_ - block_) >= block_size)
      std::memcpy(bytes.data(), block_, block_size);
    else
      std::memcpy(bytes.data(), block_, end_ - block_);
    const char separator = separator_;
    for (char& c : bytes) {
      c = static_cast<char>(static_cast<int>(c == separator) | static_cast<int>(c == '"') |
                            static_cast<int>(static_cast<unsigned char>(c) <= '\r'));
    }
    std::uint64_t bits = 0;
    for (std::size_t at = 0; at < block_size; at += 8)
      bits |= eight_before(bytes.data() + at + 8) * 0x0102040810204080U >> 56U << at;
    return bits;
  }

  const char* block_;
  const char* end_;
  char separator_;
  std::uint64_t bits_;
};

/// Cuts text into rows and cells as RFC 4180 does, with any line ending and with blanks around a
/// cell ignored. A quote inside a cell that does not start with one is an ordinary character.
class RowScanner {
 public:
  /// The separator of a table of one column.
  static constexpr char no_separator = '\n';
  enum class Fault { none, open_quote, stray_quote };

  /// A space as `separator` stands for any run of blanks. The NUL after `text` ends every loop.
  RowScanner(const std::string& text, char separator)
      : begin_(text.data()), at_(begin_), end_(begin_ + text.size()), separator_(separator) {
    for (const char c : {'\0', '\n', '\r', separator, separator == ' ' ? '\t' : separator})
      kinds_[static_cast<unsigned char>(c)] = stops;
    for (const char c : {' ', '\t'}) {
      if (c != separator || c == ' ') kinds_[static_cast<unsigned char>(c)] |= blank;
    }
    for (const char c : {' ', '\t', '"', '\''}) kinds_[static_cast<unsigned char>(c)] |= opens;
  }

  bool done() const { return at_ == end_; }
  /// The line that comes next, counted from 0, and where it starts.
  std::size_t line() const { return line_; }
  std::size_t offset() const { return at_ - begin_; }
  /// What was wrong with the last row.
  Fault fault() const { return fault_; }

  /// The first character of the next line that is not a blank; a line feed if there is none.
  char first_mark() const {
    const char* mark = past_blanks(at_);
    return mark == end_ || *mark == '\r' ? '\n' : *mark;
  }
  /// The next line from that character on.
  std::string_view peek_line() const {
    const char* first = past_blanks(at_);
    const char* last = first;
    while (last != end_ && *last != '\n' && *last != '\r') ++last;
    return {first, last};
  }
  void skip_line() {
    const std::string_view line = peek_line();
    end_line(line.data() + line.size());
  }

  /// Calls `visit(cell)` for each cell of the next row. Quotes within a cell are still doubled.
  template <class Visit>
  void read_row(const Visit& visit) {
    fault_ = Fault::none;
    const char* at = at_;
    for (bool more = true; more;) {
      const char* first = at = past_blanks(at);
      const bool quoted = *at == '"';
      Cell cell;
      if (quoted) {
        cell = {in_quotes(at), true};
      } else {
        while (!is(stops, *at) || (*at == '\0' && at != end_)) ++at;
        const char* last = at;
        while (last != first && is(blank, last[-1])) --last;
        cell = {{first, last}, false};
      }
      visit(cell);
      more = past_separator(at);
    }
    end_line(at);
  }

  /// The quick way for most rows. Reads them while they fit into `out`, have that many `columns`,
  /// do not start with `mark`, and have no cell with blanks around it, an apostrophe in front, or a
  /// quote or line end inside. Stores `pack(offset, size, quoted)` for each cell, and returns the
  /// number of rows.
  template <class Pack>
  std::size_t read_plain_rows(std::size_t columns, char mark, std::span<std::uint64_t> out,
                              const Pack& pack) {
    const char separator = separator_;
    if (separator == '"' || separator == '\r' || separator == '\0') return 0;
    const bool may_be_empty = columns > 1 && separator != ' ';
    const char* const begin = begin_;
    const char* row = at_;
    CellEnds ends(row, end_, separator);
    std::uint64_t* cell = out.data();
    std::size_t rows = 0;
    for (const std::size_t most = out.size() / columns; rows < most && *row != mark; ++rows) {
      const char* first = row;
      std::size_t left = columns;
      for (; left > 0; --left) {
        const char* at = ends.next();
        if (*first == '"') {
          for (at = ends.next(); *at == separator && *at != no_separator;) at = ends.next();
          if (*at != '"' || first[1] == '\'' || at - first > longest_plain_cell) break;
          *cell++ = pack(first + 1 - begin, at - first - 1, true);
          if (ends.next() != ++at) break;
        } else {
          if (at == first
                  ? !may_be_empty
                  : is(opens, *first) || is(blank, at[-1]) || at - first > longest_plain_cell)
            break;
          *cell++ = pack(first - begin, at - first, false);
        }
        if (left == 1 && at[0] == '\r' && at[1] == '\n') at = ends.next();
        if (*at != (left == 1 ? '\n' : separator)) break;
        first = at + 1;
      }
      if (left > 0) break;
      row = first;
    }
    at_ = row;
    line_ += rows;
    return rows;
  }

 private:
  static constexpr std::ptrdiff_t longest_plain_cell = 4096;
  enum Kind : unsigned char { stops = 1, blank = 2, opens = 4 };

  bool is(Kind kind, char c) const { return (kinds_[static_cast<unsigned char>(c)] & kind) != 0; }
  bool ends_row(const char* at) const { return *at == '\n' || *at == '\r' || at == end_; }

  const char* past_blanks(const char* at) const {
    while (is(blank, *at)) ++at;
    return at;
  }

  /// Returns false at the end of the row.
  bool past_separator(const char*& at) {
    const char* after_cell = std::exchange(at, past_blanks(at));
    if (ends_row(at)) return false;
    if (separator_ == ' ' && at != after_cell) return true;
    if (*at == separator_) return ++at, true;
    fault_ = Fault::stray_quote;
    while (!ends_row(at)) ++at;
    return false;
  }

  std::string_view in_quotes(const char*& at) {
    const char* first = ++at;
    for (; at != end_; ++at) {
      if (*at == '\n' || (*at == '\r' && at[1] != '\n')) ++line_;
      if (*at != '"') continue;
      ++at;
      if (*at != '"') return {first, at - 1};
    }
    fault_ = Fault::open_quote;
    return {first, at};
  }

  void end_line(const char* at) {
    at_ = at == end_ ? at : at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
    ++line_;
  }

  const char* begin_;
  const char* at_;
  const char* end_;
  char separator_;
  std::array<unsigned char, 256> kinds_ = {};
  std::size_t line_ = 0;
  Fault fault_ = Fault::none;
};

}  // namespace markovkit::detail
