// The only code that uses libsndfile, which a build may lack.

#include "io/audio_file.hpp"

#ifdef MARKOVKIT_AUDIO
#include <sndfile.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "core/fail.hpp"
#include "core/huge_pages.hpp"
#include "core/limits.hpp"
#include "core/workers.hpp"
#include "io/cell.hpp"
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

class SoundFile {
 public:
  explicit SoundFile(const std::filesystem::path& path)
      : name_(path == "-" ? "standard input" : path.string()), piped_(path == "-") {
    std::error_code error;
    if (!piped_) {
      const auto status = std::filesystem::status(path, error);
      if (error) fail("{}: cannot read: {}", name_, error.message());
      if (is_directory(status)) fail("{}: this is a folder, not an audio file", name_);
      piped_ = !is_regular_file(status);
    }
    bytes_ = piped_ ? 0 : std::filesystem::file_size(path, error);
    if (!piped_ && bytes_ == 0) fail("{}: the file is empty (0 bytes)", name_);
    // libsndfile keeps the reason for a failure to open in a global.
    static std::mutex opening;
    const std::scoped_lock lock(opening);
    file_.reset(sf_open(path.c_str(), SFM_READ, &info_));
    if (!file_) {
      fail("{}: cannot read the audio header{}: {}", name_,
           piped_ ? "" : fmt::format(" in its {} bytes", bytes_), sf_strerror(nullptr));
    }
    detail::speech::check_rate(sample_rate(), name_);
  }

  std::size_t sample_rate() const { return static_cast<std::size_t>(info_.samplerate); }

  /// Memory follows what the file holds, not what it declares.
  Audio read(const Control& control) {
    Audio audio = {{}, sample_rate(), name_};
    const std::ptrdiff_t channels = info_.channels;
    const sf_count_t frames = std::clamp<sf_count_t>(info_.frames, 1, audio_block / channels);
    std::vector<float> block(frames * channels);
    detail::reserve_large(audio.samples, std::min<std::uintmax_t>(info_.frames, bytes_));
    detail::Workers workers(control,
                            static_cast<std::size_t>(std::max<sf_count_t>(info_.frames, 1)));
    while (const sf_count_t count = sf_readf_float(file_.get(), block.data(), frames)) {
      if (!piped_) detail::check_expansion(name_, audio.samples.size() + count, bytes_);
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
  void check_whole(std::size_t samples) const {
    const double seconds = static_cast<double>(samples) / info_.samplerate;
    if (const int error = sf_error(file_.get());
        error != SF_ERR_NO_ERROR && std::cmp_less(samples, info_.frames)) {
      fail("{}: the file is truncated or damaged at {:.3f} s (sample {}): {}", name_, seconds,
           samples, sf_error_number(error));
    }
    std::array<char, 4096> log = {};
    sf_command(file_.get(), SFC_GET_LOG_INFO, log.data(), log.size() - 1);
    std::string lack = logged_lack(log.data());
    if (!piped_ && container() == mpeg_container) lack = detail::mp3_lack(name_);
    // An MP3 file's length is an estimate, and a pipe has only the one that a WAV header declares.
    const auto declared = logged_size(log.data(), {"data :"});
    const bool exact =
        piped_ ? declared && !is_unknown_length(declared->declared) && declared->declared > 0
               : container() != mpeg_container;
    if (lack.empty() && exact && info_.frames == SF_COUNT_MAX) lack = "its last block is missing";
    if (lack.empty() && exact && std::cmp_less(samples, declared_samples()))
      lack = fmt::format("its header declares {} samples", declared_samples());
    if (!lack.empty())
      fail("{}: the file is truncated at {:.3f} s (sample {}): {}", name_, seconds, samples, lack);
  }

  /// libsndfile counts a NIST SPHERE file's samples from its size, whatever its header says.
  long long declared_samples() const {
    if (container() != SF_FORMAT_NIST) return info_.frames;
    std::string header(1024, ' ');
    std::ifstream(name_, std::ios::binary).read(header.data(), std::ssize(header));
    return logged_size(header, {"sample_count -i"}).value_or(ChunkSize()).declared;
  }

  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }

  /// libsndfile shortens a chunk to what the file holds, and says so only in its log. The size of
  /// the sound's own chunk decides, if the log has it, since writers often miscount the whole
  /// file's.
  std::string logged_lack(const std::string& log) const {
    if (log.find("lacks an end-of-stream bit") != std::string::npos)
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
  bool piped_;
  std::uintmax_t bytes_ = 0;
  SF_INFO info_ = {};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_ = {nullptr, sf_close};
};

}  // namespace

bool audio_available() {
  return true;
}

std::size_t detail::sample_rate_of(const std::filesystem::path& path) {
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
