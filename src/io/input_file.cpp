#include "io/input_file.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/fail.hpp"
#include "core/huge_pages.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"

namespace markovkit::detail {
namespace {

/// A piece stays in the cache, and clearing one takes no longer than opening a file.
constexpr std::size_t piece_size = std::size_t{1} << 16U;

}  // namespace

void InputFile::Close::operator()(gzFile_s* stream) const {
  gzclose_r(stream);
}

InputFile::InputFile(const std::filesystem::path& path, std::function<void(double)> poll,
                     const std::string& encoding)
    : name_(path == "-" ? "standard input" : path.string()),
      poll_(std::move(poll)),
      transcoder_(std::make_unique<Transcoder>(name_, encoding)) {
  stream_.reset(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"));
  if (!stream_) fail("{}: cannot read: {}", name_, std::generic_category().message(errno));
  std::error_code unknown;
  const auto size = std::filesystem::file_size(path, unknown);
  if (!unknown && path != "-") stored_size_ = size;
  gzbuffer(stream_.get(), piece_size / 2);
  buffer_.resize(piece_size);
  fill();
}

InputFile::InputFile(std::string name, std::string text, std::optional<std::size_t> skipped_lines)
    : name_(std::move(name)),
      buffer_(std::move(text)),
      piece_(buffer_),
      skipped_lines_(skipped_lines) {}

std::string_view InputFile::next() {
  if (std::exchange(started_, true)) fill();
  report_progress();
  return piece_;
}

std::string InputFile::rest() {
  if (!stream_ && !std::exchange(started_, true)) return std::move(buffer_);
  std::string text;
  reserve_large(text, stored_size_);
  for (auto piece = next(); !piece.empty(); piece = next()) {
    make_room(text, piece.size());
    text += piece;
  }
  return text;
}

Bytes InputFile::rest_of_binary() {
  Bytes all;
  const auto make_room = [&](std::size_t size) {
    auto larger = Array<char>::uninitialized({size});
    std::ranges::copy(all.view(), larger.begin());
    all.memory = std::move(larger);
  };
  const std::string_view first = next();
  make_room(std::max(stored_size_, first.size()) + 1);
  all.size = first.copy(all.memory.data(), first.size());
  for (std::size_t count = 1; count > 0; all.size += count) {
    if (all.size == all.memory.size()) make_room(2 * all.size);
    count =
        read_bytes(&all.memory[all.size], std::min(all.memory.size() - all.size, 64 * piece_size))
            .size();
    report_progress();
  }
  return all;
}

void InputFile::report_progress() const {
  if (!poll_) return;
  const auto done = static_cast<double>(gzoffset(stream_.get()));
  poll_(stored_size_ > 0 ? done / static_cast<double>(stored_size_) : 0);
}

void InputFile::fill() {
  piece_ = {};
  for (bool more = stream_ != nullptr; more && piece_.empty();) {
    const std::string_view bytes = read_bytes(buffer_.data(), buffer_.size());
    piece_ = transcoder_->convert(bytes);
    more = !bytes.empty();
  }
}

std::string_view InputFile::read_bytes(char* into, std::size_t most) {
  const int count = gzread(stream_.get(), into, static_cast<unsigned>(most));
  const int cause = errno;
  // A stream that stops short is not an error to gzread, which only leaves Z_BUF_ERROR behind.
  int status = Z_OK;
  gzerror(stream_.get(), &status);
  status == Z_ERRNO&& cause == EINTR ? heed_interrupts_now() : heed_interrupts();
  if (status == Z_ERRNO) fail("{}: cannot read: {}", name_, std::generic_category().message(cause));
  if (status == Z_BUF_ERROR) fail("{}: the gzip file is truncated", name_);
  if (status != Z_OK) fail("{}: the gzip file is damaged", name_);
  // A pipe cannot tell how much has come through it.
  if (const auto stored = gzoffset(stream_.get()); stored >= 0 && gzdirect(stream_.get()) == 0)
    check_expansion(name_, gztell(stream_.get()), stored);
  return {into, static_cast<std::size_t>(count)};
}

}  // namespace markovkit::detail
