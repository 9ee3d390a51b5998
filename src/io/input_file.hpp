#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/transcoder.hpp"
#include "markovkit/array.hpp"

struct gzFile_s;

namespace markovkit::detail {

/// What ends every message about bytes that are not UTF-8.
inline constexpr std::string_view not_utf8 =
    "the text is not UTF-8; name its encoding with --encoding, such as windows-1252 or utf-16";

/// The start of some memory that is aligned for any type.
struct Bytes {
  Array<char> memory;
  std::size_t size = 0;

  std::string_view view() const { return {memory.data(), size}; }
};

/// The bytes of a file, a piece at a time: decompressed if it is gzipped, and without a UTF-8
/// byte-order mark. "-" is standard input. Every failure is an InputError that names the file.
class InputFile {
 public:
  /// `poll`, if given, is called for each piece with the fraction of the file read so far. Text in
  /// an `encoding` becomes UTF-8.
  explicit InputFile(const std::filesystem::path& path, std::function<void(double)> poll = {},
                     const std::string& encoding = {});
  /// Text in memory. With `skipped_lines` it is part of a table whose rows are still arriving, and
  /// its lines stand that much further on in the whole.
  InputFile(std::string name, std::string text, std::optional<std::size_t> skipped_lines);

  /// Nothing for a whole file.
  std::optional<std::size_t> skipped_lines() const { return skipped_lines_; }
  /// What messages call the file.
  const std::string& name() const { return name_; }
  /// The size on disk, or 0 for a pipe.
  std::size_t stored_size() const { return stored_size_; }

  /// The first piece, which is as long as any other. Only valid before the first `next`.
  std::string_view beginning() const { return piece_; }
  /// The next piece, valid until the following call; empty at the end.
  std::string_view next();
  /// All the pieces that are left.
  std::string rest();
  /// The same for a file that is not text, read straight into their place.
  Bytes rest_of_binary();

 private:
  struct Close {
    void operator()(gzFile_s* stream) const;
  };

  std::string_view read_bytes(char* into, std::size_t most);
  void fill();
  void report_progress() const;

  std::string name_;
  std::size_t stored_size_ = 0;
  std::function<void(double)> poll_;
  std::unique_ptr<gzFile_s, Close> stream_;
  std::unique_ptr<Transcoder> transcoder_;
  std::string buffer_;
  std::string_view piece_;
  std::optional<std::size_t> skipped_lines_;
  bool started_ = false;
};

}  // namespace markovkit::detail
