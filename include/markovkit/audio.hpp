#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "markovkit/array.hpp"
#include "markovkit/control.hpp"

namespace markovkit {

/// One channel of sound, on any scale.
struct Audio {
  std::vector<float> samples;
  /// Samples a second, from 1,000 to 768,000.
  std::size_t sample_rate = 0;
  /// What messages call it.
  std::string name = "audio";
};

/// From a list of samples, or from a column for each channel, which are averaged. Throws InputError
/// for any other shape, and for sound that is empty or not finite.
Audio mono_audio(const Array<double>& samples, std::size_t sample_rate, std::string name = "audio");

/// Whether this build has libsndfile. Without it, reading an audio file throws InputError.
bool audio_available();

/// Whether the name ends like that of an audio file, in either case.
bool has_audio_extension(const std::filesystem::path& path);

/// Reads any format that libsndfile does, and averages the channels. Throws InputError, naming the
/// file and the place, if it is empty, truncated or damaged.
Audio read_audio(const std::filesystem::path& path, const Control& control = {});

/// The same sound at another rate. The lower nine tenths of the narrower band pass unchanged.
Audio resample(const Audio& audio, std::size_t sample_rate, const Control& control = {});

/// How a recording becomes rows: mel-frequency cepstral coefficients, which do not depend on its
/// volume.
struct SpeechFeatures {
  /// Recordings are converted to this rate. By default it is the lowest among those trained on, or
  /// 16,000 if that is less.
  std::optional<std::size_t> sample_rate = {};
  /// The length of a frame and the time from one to the next, in seconds.
  double window = 0.025;
  double step = 0.01;
  std::size_t filters = 24;
  std::size_t coefficients = 13;
  /// 1 appends the coefficients' slopes, and 2 the slopes of those as well.
  std::size_t deltas = 2;
  /// Whether to leave out the pauses.
  bool trim = true;

  std::size_t columns() const { return coefficients * (1 + deltas); }
  /// Throws InputError for a setting out of range.
  void check() const;
  friend bool operator==(const SpeechFeatures&, const SpeechFeatures&) = default;
};

/// A row per frame. Throws InputError for a recording that is empty, silent or not finite.
Array<double> speech_features(const Audio& audio, const SpeechFeatures& settings = {},
                              const Control& control = {});

}  // namespace markovkit
