#include "io/input_file.hpp"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/fail.hpp"
#include "core/huge_pages.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"

namespace markovkit::detail {
namespace {

constexpr unsigned piece_size = 1U << 20U;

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

  // Clearing a whole piece would take longer than reading a small file.
  const bool small = stored_size_ > 0 && stored_size_ < piece_size;
  if (!small) gzbuffer(stream_.get(), piece_size / 8);
  buffer_.resize(small && gzdirect(stream_.get()) != 0 ? stored_size_ : piece_size);
  fill();
}

InputFile::InputFile(std::string name, std::string text, std::optional<std::size_t> skipped_lines)
    : name_(std::move(name)),
      buffer_(std::move(text)),
      piece_(buffer_),
      skipped_lines_(skipped_lines) {}

std::string_view InputFile::next() {
  if (std::exchange(started_, true)) fill();
  if (poll_) {
    const auto done = static_cast<double>(gzoffset(stream_.get()));
    poll_(stored_size_ > 0 ? done / static_cast<double>(stored_size_) : 0);
  }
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

void InputFile::fill() {
  piece_ = {};
  for (bool more = stream_ != nullptr; more && piece_.empty();) {
    const std::string_view bytes = read_bytes();
    piece_ = transcoder_->convert(bytes);
    more = !bytes.empty();
  }
}

std::string_view InputFile::read_bytes() {
  const int count = gzread(stream_.get(), buffer_.data(), static_cast<unsigned>(buffer_.size()));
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
  return {buffer_.data(), static_cast<std::size_t>(count)};
}

}  // namespace markovkit::detail
