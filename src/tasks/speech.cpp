// Mel-frequency cepstral coefficients and their slopes.

#include "tasks/speech.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/workers.hpp"
#include "kernels/lags.hpp"
#include "kernels/sound.hpp"

namespace markovkit {
namespace detail::speech {
namespace {

constexpr double emphasis = 0.97;
/// The bands run from this many hertz to this share of the rate, below which conversion is exact.
constexpr double lowest_frequency = 100;
constexpr double highest_share = 0.45;
/// Powers are taken relative to the loudest frame within this many seconds.
constexpr double level_time = 0.3;
/// Added to every band's relative power, which hides differences between faint backgrounds.
constexpr double faintest = 1e-5;

double to_mel(double hertz) {
  return std::log1p(hertz / 700);
}

/// Triangles that are evenly spaced in mels and overlap by half.
class MelBands {
 public:
  MelBands(std::size_t count, std::size_t sample_rate, std::size_t transform_size) : bands_(count) {
    const auto rate = static_cast<double>(sample_rate);
    const double low = to_mel(lowest_frequency);
    const double spacing = (to_mel(highest_share * rate) - low) / static_cast<double>(count + 1);

    for (std::size_t bin = 0; bin <= transform_size / 2; ++bin) {
      const double hertz = rate * static_cast<double>(bin) / static_cast<double>(transform_size);
      const double place = (to_mel(hertz) - low) / spacing;
      for (std::size_t k = 0; k < count; ++k) {
        const double weight = 1 - std::abs(place - static_cast<double>(k + 1));
        if (weight <= 0) continue;
        if (bands_[k].weights.empty()) bands_[k].first = bin;
        bands_[k].weights.push_back(weight);
      }
    }
  }

  /// The powers have a frame in each of `max_lanes` columns, and `out` a row for each of the first.
  void apply(const Array<double>& powers, std::span<double> out) const {
    for (std::size_t k = 0; k < bands_.size(); ++k) {
      std::array<double, max_lanes> sums = {};
      const double* bin = powers.data() + bands_[k].first * max_lanes;
      for (const double weight : bands_[k].weights) {
        for (double& sum : sums) sum += weight * *bin++;
      }
      for (std::size_t lane = 0; lane * bands_.size() < out.size(); ++lane)
        out[lane * bands_.size() + k] = sums[lane];
    }
  }

 private:
  struct Band {
    std::size_t first = 0;
    std::vector<double> weights;
  };
  std::vector<Band> bands_;
};

/// Transforms `max_lanes` frames at a time.
class PowerSpectra {
 public:
  explicit PowerSpectra(std::size_t size)
      : frames_(Array<double>::filled({size, max_lanes}, 0)),
        powers_(Array<double>::uninitialized({size / 2 + 1, max_lanes})),
        reversed_(size / 2) {
    for (std::size_t k = 0; k <= size / 2; ++k) {
      const double angle =
          -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(size);
      turns_.insert(turns_.end(), {std::cos(angle), std::sin(angle)});
    }
    for (std::size_t k = 1; k < reversed_.size(); ++k)
      reversed_[k] = static_cast<std::uint32_t>(reversed_[k / 2] / 2 + k % 2 * (size / 4));
  }

  /// A frame's samples are `max_lanes` apart. Those that are not written are zero.
  double* frame(std::size_t lane) { return frames_.data() + lane; }
  const Array<double>& transform() {
    kernels::sound().power_spectra({frames_.shape()[0], turns_.data(), reversed_.data()},
                                   frames_.data(), powers_.data());
    std::ranges::fill(frames_, 0.0);
    return powers_;
  }

 private:
  Array<double> frames_;
  Array<double> powers_;
  std::vector<double> turns_;
  std::vector<std::uint32_t> reversed_;
};

std::vector<double> hamming_window(std::size_t size) {
  std::vector<double> window(size);
  const double turn = 2 * std::numbers::pi / static_cast<double>(size - 1);
  for (std::size_t k = 0; k < size; ++k)
    window[k] = 0.54 - 0.46 * std::cos(turn * static_cast<double>(k));
  return window;
}

/// The samples from `first` on, without their mean, emphasised and tapered. The recording's first
/// and last sample stand for those beyond it. `frame` is room to work in.
void cut_frame(std::span<const float> samples, std::ptrdiff_t first, std::span<const double> window,
               std::span<double> frame, double* out) {
  const std::ptrdiff_t size = std::ssize(window);
  const std::ptrdiff_t last = std::ssize(samples) - 1;
  if (first >= 0 && first + size <= last) {
    std::copy_n(samples.begin() + first, size, frame.begin());
  } else {
    for (std::ptrdiff_t k = 0; k < size; ++k)
      frame[k] = samples[std::clamp<std::ptrdiff_t>(first + k, 0, last)];
  }
  const double mean = std::reduce(frame.begin(), frame.begin() + size) / static_cast<double>(size);
  double before = frame[0] - mean;
  for (std::ptrdiff_t k = 0; k < size; ++k) {
    const double now = frame[k] - mean;
    out[k * max_lanes] = window[k] * (now - emphasis * before);
    before = now;
  }
}

/// The first rows of the orthonormal DCT-II.
Array<double> cosine_basis(std::size_t rows, std::size_t size) {
  auto basis = Array<double>::uninitialized({rows, size});
  const auto count = static_cast<double>(size);
  for (std::size_t row = 0; row < rows; ++row) {
    const double turn = std::numbers::pi * static_cast<double>(row) / count;
    for (std::size_t k = 0; k < size; ++k) {
      basis(row, k) =
          std::sqrt((row == 0 ? 1 : 2) / count) * std::cos(turn * (static_cast<double>(k) + 0.5));
    }
  }
  return basis;
}

/// Writes, after `count` columns, their least-squares slopes over five rows.
void append_slopes(double* values, std::size_t rows, std::size_t stride, std::size_t count) {
  for (std::size_t t = 0; t < rows; ++t) {
    const auto after = [&](std::size_t lag) {
      return values + std::min(t + lag, rows - 1) * stride;
    };
    const auto before = [&](std::size_t lag) { return values + (t - std::min(t, lag)) * stride; };
    for (std::size_t k = 0; k < count; ++k) {
      values[t * stride + count + k] =
          (after(1)[k] - before(1)[k] + 2 * (after(2)[k] - before(2)[k])) / 10;
    }
  }
}

}  // namespace

void check_rate(std::size_t sample_rate, std::string_view name) {
  if (sample_rate < 1000 || sample_rate > 768000)
    fail("{}: the sample rate is {}; it must lie between 1000 and 768000", name, sample_rate);
}

void check_audio(const Audio& audio) {
  check_rate(audio.sample_rate, audio.name);
  if (audio.samples.empty()) fail("{}: the recording has no samples", audio.name);
  const auto is_bad = [](float x) { return !std::isfinite(x); };
  // A loop that cannot stop early takes a vector at a time.
  unsigned any = 0;
  for (const float sample : audio.samples) any |= is_bad(sample) ? 1U : 0U;
  if (any == 0) return;
  const auto bad = std::ranges::find_if(audio.samples, is_bad);
  const auto place = static_cast<double>(bad - audio.samples.begin());
  fail("{}: sample {:.0f}, at {:.3f} s, is not a finite number", audio.name, place,
       place / static_cast<double>(audio.sample_rate));
}

Spectrogram::Spectrogram(const Audio& audio, const SpeechFeatures& settings, const Control& control)
    : settings_(settings) {
  settings.check();
  check_audio(audio);
  const std::size_t rate =
      settings.sample_rate.value_or(std::min(audio.sample_rate, highest_default_rate));
  const Audio converted = rate == audio.sample_rate ? Audio() : resample(audio, rate, control);
  const std::span<const float> samples = (rate == audio.sample_rate ? audio : converted).samples;

  const std::ptrdiff_t hop = std::lround(settings.step * static_cast<double>(rate));
  const std::vector<double> window =
      hamming_window(std::lround(settings.window * static_cast<double>(rate)));
  std::vector<double> frame(window.size());
  PowerSpectra spectra(std::bit_ceil(window.size()));
  const MelBands mel(settings.filters, rate, std::bit_ceil(window.size()));

  hop_ = static_cast<double>(hop);
  rate_ = static_cast<double>(rate);
  powers_.resize(divide_up(samples.size(), hop));
  bands_ = Array<double>::uninitialized({powers_.size(), settings.filters});
  Workers workers(control, powers_.size());
  for (std::size_t first = 0; first < powers_.size(); first += max_lanes) {
    const std::size_t count = std::min(max_lanes, powers_.size() - first);
    for (std::size_t lane = 0; lane < count; ++lane) {
      const std::ptrdiff_t middle = static_cast<std::ptrdiff_t>(first + lane) * hop + hop / 2;
      cut_frame(samples, middle - std::ssize(window) / 2, window, frame, spectra.frame(lane));
    }
    mel.apply(spectra.transform(), {bands_.row(first).data(), count * settings.filters});
    workers.advance(count);
  }
  for (std::size_t t = 0; t < powers_.size(); ++t)
    powers_[t] = std::reduce(bands_.row(t).begin(), bands_.row(t).end());
}

std::vector<Stretch> Spectrogram::sounds() const {
  if (std::ranges::max(powers_) == 0) return {};
  return settings_.trim ? find_sounds(powers_, time(1)) : std::vector{Stretch{0, powers_.size()}};
}

void Spectrogram::write_cepstra(Stretch stretch, double* out) const {
  const std::vector<double> levels = running_maximum(
      std::span(powers_).subspan(stretch.begin, stretch.size()), std::lround(level_time / time(1)));
  const Array<double> basis = cosine_basis(settings_.coefficients, settings_.filters);
  const auto dot = kernels::lags().dot;
  std::vector<double> logs(settings_.filters);

  for (std::size_t t = 0; t < stretch.size(); ++t, out += settings_.columns()) {
    const double scale = levels[t] > 0 ? 1 / levels[t] : 0;
    for (std::size_t k = 0; k < logs.size(); ++k)
      logs[k] = std::log(scale * bands_(stretch.begin + t, k) + faintest);
    for (std::size_t k = 0; k < settings_.coefficients; ++k)
      out[k] = dot(basis.row(k).data(), logs.data(), logs.size());
  }
}

Array<double> Spectrogram::features(std::span<const Stretch> stretches) const {
  std::size_t rows = 0;
  for (const Stretch stretch : stretches) rows += stretch.size();
  auto all = Array<double>::uninitialized({rows, settings_.columns()});
  double* out = all.data();
  const std::size_t count = settings_.coefficients;
  for (const Stretch stretch : stretches) {
    write_cepstra(stretch, out);
    for (std::size_t order = 0; order < settings_.deltas; ++order)
      append_slopes(out + order * count, stretch.size(), settings_.columns(), count);
    out += stretch.size() * settings_.columns();
  }
  return all;
}

}  // namespace detail::speech

Audio mono_audio(const Array<double>& samples, std::size_t sample_rate, std::string name) {
  const Shape& shape = samples.shape();
  if (shape.empty() || shape.size() > 2 || shape.back() > shape[0]) {
    detail::fail("{}: samples has the shape {}; give a row per sample and a column per channel",
                 name, to_string(shape));
  }
  Audio audio = {std::vector<float>(samples.empty() ? 0 : shape[0]), sample_rate, std::move(name)};
  for (std::size_t k = 0; k < audio.samples.size(); ++k) {
    const std::span<const double> row = samples.row(k);
    audio.samples[k] =
        static_cast<float>(std::reduce(row.begin(), row.end()) / static_cast<double>(row.size()));
  }
  detail::speech::check_audio(audio);
  return audio;
}

void SpeechFeatures::check() const {
  using detail::fail;
  if (sample_rate) detail::speech::check_rate(*sample_rate, "sample_rate");
  if (!(window >= 0.004 && window <= 0.5))
    fail("window is {}; it lies between 0.004 and 0.5 seconds", window);
  if (!(step >= 0.001 && step <= window))
    fail("step is {}; it lies between 0.001 seconds and the window of {}", step, window);
  detail::check_count_limit("filters", filters, detail::limit::mel_filters);
  if (coefficients == 0 || coefficients > filters)
    fail("coefficients is {}; it lies between 1 and the {} filters", coefficients, filters);
  if (deltas > 2) fail("deltas is {}; it is 0, 1 or 2", deltas);
}

Array<double> speech_features(const Audio& audio, const SpeechFeatures& settings,
                              const Control& control) {
  const detail::speech::Spectrogram spectrogram(audio, settings, control);
  const auto sounds = spectrogram.sounds();
  if (sounds.empty()) detail::fail("{}: the recording is silent from start to end", audio.name);
  return spectrogram.features(sounds);
}

}  // namespace markovkit
