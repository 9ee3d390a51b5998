// The only code that uses libsndfile, which a build may lack.

#include "io/audio_file.hpp"

#ifdef MARKOVKIT_AUDIO
#include <sndfile.h>
#endif

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "core/fail.hpp"
#include "core/huge_pages.hpp"
#include "core/lazy.hpp"
#include "core/limits.hpp"
#include "core/workers.hpp"
#include "io/cell.hpp"
#include "io/input_file.hpp"
#include "io/mp3_frames.hpp"
#include "tasks/speech.hpp"

namespace markovkit {

using detail::fail;

bool has_audio_extension(const std::filesystem::path& path) {
  constexpr std::array known = {".wav", ".wave", ".flac", ".ogg",  ".oga", ".opus",
                                ".mp3", ".aif",  ".aiff", ".aifc", ".au",  ".snd",
                                ".caf", ".w64",  ".rf64", ".sph"};
  return std::ranges::count(known, detail::lower_case(path.extension().string())) > 0;
}

#ifdef MARKOVKIT_AUDIO

namespace {

/// The values that one call of the library takes.
constexpr std::size_t audio_block = 1U << 14U;
/// SF_FORMAT_MPEG, which releases before 1.1 lack.
constexpr int mpeg_container = 0x230000;

/// Programs that write to a pipe cannot know the length, and declare about the largest they can.
bool is_unknown_length(long long bytes) {
  return (bytes >= 0x7F000000 && bytes <= 0x80000100) ||
         (bytes >= 0xFFFF0000 && bytes <= 0xFFFFFFFF);
}

struct ChunkSize {
  long long declared = 0;
  long long held = 0;
};

/// From the first line like "data : 8000" or "data : 8000 (should be 956)" that has one of the
/// keys.
std::optional<ChunkSize> logged_size(const std::string& log,
                                     std::initializer_list<std::string_view> keys) {
  constexpr std::string_view correction = " (should be ";
  for (std::size_t line = 0; line < log.size();
       line = std::min(log.find('\n', line), log.size()) + 1) {
    const std::size_t first = std::min(log.find_first_not_of(' ', line), log.size());
    for (const std::string_view key : keys) {
      if (log.compare(first, key.size(), key) != 0) continue;
      char* rest = nullptr;
      const long long declared = std::strtoll(&log[first + key.size()], &rest, 10);
      const bool corrected = std::string_view(rest).starts_with(correction);
      return {
          {declared, corrected ? std::strtoll(rest + correction.size(), nullptr, 10) : declared}};
    }
  }
  return {};
}

bool is_pipe(const std::filesystem::path& path) {
  std::error_code unknown;
  return path == "-" || std::filesystem::is_other(path, unknown);
}

/// What came through a pipe. libsndfile must be able to seek, or it refuses some formats, misreads
/// others and cannot tell that any is cut short.
struct HeldBytes {
  static HeldBytes& of(void* own) { return *static_cast<HeldBytes*>(own); }

  static sf_count_t length(void* own) { return std::ssize(of(own).bytes); }
  static sf_count_t tell(void* own) { return of(own).place; }
  static sf_count_t seek(sf_count_t offset, int whence, void* own) {
    const sf_count_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? tell(own) : length(own);
    return offset < -from || offset > SF_COUNT_MAX - from ? -1 : of(own).place = from + offset;
  }
  static sf_count_t read(void* out, sf_count_t count, void* own) {
    if (count <= 0 || tell(own) >= length(own)) return 0;
    const auto copied =
        static_cast<sf_count_t>(of(own).bytes.copy(static_cast<char*>(out), count, tell(own)));
    of(own).place += copied;
    return copied;
  }

  std::string bytes;
  sf_count_t place = 0;
  SF_VIRTUAL_IO calls = {length, seek, read, nullptr, tell};
};

class SoundFile {
 public:
  explicit SoundFile(const std::filesystem::path& path) : name_(path.string()) {
    if (is_pipe(path)) {
      detail::InputFile pipe(path);
      name_ = pipe.name();
      piped_ = std::make_unique<HeldBytes>(HeldBytes{pipe.rest()});
      size_ = piped_->bytes.size();
    } else {
      std::error_code error;
      size_ = std::filesystem::file_size(path, error);
      if (error) fail("{}: cannot read: {}", name_, error.message());
    }
    if (size_ == 0) fail("{}: the file is empty (0 bytes)", name_);
    open();
    detail::speech::check_rate(sample_rate(), name_);
  }

  std::size_t sample_rate() const { return static_cast<std::size_t>(info_.samplerate); }

  /// Memory follows what the file holds, not what it declares.
  Audio read(const Control& control) {
    Audio audio = {{}, sample_rate(), name_};
    const std::ptrdiff_t channels = info_.channels;
    const sf_count_t frames = std::clamp<sf_count_t>(info_.frames, 1, audio_block / channels);
    std::vector<float> block(frames * channels);
    detail::reserve_large(audio.samples, std::min<std::uintmax_t>(info_.frames, size_));
    detail::Workers workers(control,
                            static_cast<std::size_t>(std::max<sf_count_t>(info_.frames, 1)));
    while (const sf_count_t count = sf_readf_float(file_.get(), block.data(), frames)) {
      detail::check_expansion(name_, audio.samples.size() + count, size_);
      detail::make_room(audio.samples, count);
      for (std::ptrdiff_t k = 0; k < count && channels > 1; ++k) {
        const float* frame = &block[k * channels];
        block[k] = std::accumulate(frame, frame + channels, 0.0F) / static_cast<float>(channels);
      }
      audio.samples.insert(audio.samples.end(), block.begin(), block.begin() + count);
      if (sf_error(file_.get()) != SF_ERR_NO_ERROR) break;
      workers.advance(count);
    }
    check_whole(audio.samples.size());
    detail::speech::check_audio(audio);
    return audio;
  }

 private:
  void open() {
    // libsndfile keeps the reason for a failure to open in a global.
    static detail::ForkSafeLock opening;
    const std::scoped_lock lock(opening);
    file_.reset(piped_ ? sf_open_virtual(&piped_->calls, SFM_READ, &info_, piped_.get())
                       : sf_open(name_.c_str(), SFM_READ, &info_));
    // It takes anything with a name like .au or .snd for bare samples.
    if (file_ && container() != SF_FORMAT_RAW) return;
    fail("{}: cannot read the audio header in its {} bytes: {}", name_, size_,
         file_ ? sf_error_number(SF_ERR_UNRECOGNISED_FORMAT) : sf_strerror(nullptr));
  }

  void check_whole(std::size_t samples) const {
    const double seconds = static_cast<double>(samples) / info_.samplerate;
    if (sf_error(file_.get()) != SF_ERR_NO_ERROR && std::cmp_less(samples, info_.frames)) {
      fail("{}: the file is truncated or damaged at {:.3f} s (sample {}): {}", name_, seconds,
           samples, sf_strerror(file_.get()));
    }
    std::string lack =
        container() == mpeg_container ? detail::mp3_lack(*reopened()) : logged_lack();
    if (const long long declared = declared_samples();
        lack.empty() && std::cmp_less(samples, declared))
      lack = fmt::format("its header declares {} samples", declared);
    if (!lack.empty())
      fail("{}: the file is truncated at {:.3f} s (sample {}): {}", name_, seconds, samples, lack);
  }

  /// 0 for an MP3 file, whose length is an estimate, and for FLAC that was written to a pipe.
  long long declared_samples() const {
    if (container() == mpeg_container || info_.frames == SF_COUNT_MAX) return 0;
    if (container() != SF_FORMAT_NIST) return info_.frames;
    // libsndfile counts a NIST SPHERE file's samples from its size, whatever its header says.
    std::string header(1024, ' ');
    reopened()->read(header.data(), std::ssize(header));
    return logged_size(header, {"sample_count -i"}).value_or(ChunkSize()).declared;
  }

  std::unique_ptr<std::istream> reopened() const {
    if (piped_) return std::make_unique<std::istringstream>(piped_->bytes);
    return std::make_unique<std::ifstream>(name_, std::ios::binary);
  }

  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }

  /// libsndfile shortens a chunk to what the file holds, and says so only in its log. The size of
  /// the sound's own chunk decides, if the log has it, since writers often miscount the whole
  /// file's.
  std::string logged_lack() const {
    std::array<char, 4096> room = {};
    sf_command(file_.get(), SFC_GET_LOG_INFO, room.data(), room.size() - 1);
    const std::string log = room.data();
    if (container() == SF_FORMAT_OGG &&
        (info_.frames == SF_COUNT_MAX || log.find("lacks an end-of-stream bit") != log.npos))
      return "its last block is missing";
    // In these two, the log compares only the whole file's size.
    const bool wide = container() == SF_FORMAT_W64 || container() == SF_FORMAT_RF64;
    auto size = wide ? std::nullopt : logged_size(log, {"data :", "SSND :", "Data Size   :"});
    if (!size) size = logged_size(log, {"RIFF :", "RIFX :", "FORM :", "riff :", "Riff size :"});
    if (!size || size->declared <= size->held || is_unknown_length(size->declared)) return {};
    return fmt::format("it lacks {} of the {} bytes that its header declares",
                       size->declared - size->held, size->declared);
  }

  std::string name_;
  std::unique_ptr<HeldBytes> piped_;
  std::uintmax_t size_ = 0;
  SF_INFO info_ = {};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_ = {nullptr, sf_close};
};

}  // namespace

bool audio_available() {
  return true;
}

std::size_t detail::sample_rate_of(const std::filesystem::path& path) {
  if (is_pipe(path)) {
    fail("{}: a pipe can be read only once, so give the sample_rate (--sample-rate)",
         path.string());
  }
  return SoundFile(path).sample_rate();
}

Audio read_audio(const std::filesystem::path& path, const Control& control) {
  return SoundFile(path).read(control);
}

#else

namespace {

[[noreturn]] void refuse_audio(const std::string& name) {
  fail(
      "{}: this build cannot read audio files; install libsndfile with its header, and build "
      "markovkit again",
      name);
}

}  // namespace

bool audio_available() {
  return false;
}

std::size_t detail::sample_rate_of(const std::filesystem::path& path) {
  refuse_audio(path.string());
}

Audio read_audio(const std::filesystem::path& path, const Control& /*control*/) {
  refuse_audio(path.string());
}

#endif

}  // namespace markovkit
