// Conversion of the sample rate by a windowed sinc, one phase of the filter at a time.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "core/memory.hpp"
#include "core/numbers.hpp"
#include "core/workers.hpp"
#include "kernels/sound.hpp"
#include "tasks/speech.hpp"

namespace markovkit {
namespace detail::speech {
namespace {

/// Kaiser's design for 90 dB: it passes nine tenths of the narrower band, and nothing beyond that
/// band. The reach is in samples of the slower rate, to either side.
constexpr double sinc_cutoff = 0.95;
constexpr double kaiser_beta = 8.96;
constexpr std::size_t sinc_reach = 58;
constexpr std::size_t points_per_sample = 512;
/// A phase's taps are worked out again after so many outputs, so that the input stays in cache.
constexpr std::size_t outputs_per_phase = 256;

/// The modified Bessel function I0(2 sqrt(x)), from its series.
double kaiser_series(double x) {
  double sum = 1;
  double term = 1;
  for (double k = 1; term > 1e-9; ++k) sum += term *= x / (k * k);
  return sum;
}

/// From the middle outwards, and then two zeros.
std::vector<float> tabulated_sinc() {
  const std::size_t points = sinc_reach * points_per_sample;
  const double peak = kaiser_beta * kaiser_beta / 4;
  const double scale = 1 / kaiser_series(peak);
  std::vector<float> table(points + 2);
  table[0] = static_cast<float>(sinc_cutoff);
  for (std::size_t k = 1; k < points; ++k) {
    const double angle = std::numbers::pi * static_cast<double>(k) / points_per_sample;
    const double outwards = static_cast<double>(k) / points;
    table[k] = static_cast<float>(std::sin(sinc_cutoff * angle) / angle * scale *
                                  kaiser_series(peak * (1 - outwards * outwards)));
  }
  return table;
}

/// The filter for outputs that lie the same fraction of a sample after an input.
class PhaseFilter {
 public:
  /// `shrink` is the slower rate over that of the input.
  explicit PhaseFilter(double shrink)
      : shrink_(shrink),
        reach_(static_cast<std::size_t>(sinc_reach / shrink)),
        taps_(round_up(2 * reach_ + 2, kernels::tap_padding)) {}

  void set_phase(double fraction) {
    static const std::vector<float> table = tabulated_sinc();
    const double middle = static_cast<double>(reach_) + fraction;
    for (std::size_t k = 0; k < taps_.size(); ++k) {
      const double distance = std::abs(static_cast<double>(k) - middle) * shrink_;
      const double place = std::min<double>(distance, sinc_reach) * points_per_sample;
      const auto below = static_cast<int>(place);
      taps_[k] = static_cast<float>(
          shrink_ * (table[below] + (place - below) * (table[below + 1] - table[below])));
    }
  }

  /// There is silence before and after the samples.
  float apply(std::span<const float> samples, std::size_t at) const {
    if (at >= reach_ && at - reach_ + taps_.size() <= samples.size())
      return filter_(taps_.data(), &samples[at - reach_], taps_.size());
    const std::size_t skipped = reach_ - std::min(at, reach_);
    samples = samples.subspan(at + skipped - reach_);
    samples = samples.first(std::min(samples.size(), taps_.size() - skipped));
    return std::inner_product(samples.begin(), samples.end(), &taps_[skipped], 0.0F);
  }

 private:
  double shrink_;
  std::size_t reach_;
  std::vector<float> taps_;
  decltype(kernels::SoundKernels::filter) filter_ = kernels::sound().filter;
};

}  // namespace
}  // namespace detail::speech

Audio resample(const Audio& audio, std::size_t sample_rate, const Control& control) {
  namespace speech = detail::speech;
  speech::check_audio(audio);
  speech::check_rate(sample_rate, "sample_rate");
  if (sample_rate == audio.sample_rate) return audio;
  // The phases repeat after `up` outputs, which take `down` inputs.
  const std::size_t up = sample_rate / std::gcd(sample_rate, audio.sample_rate);
  const std::size_t down = audio.sample_rate / (sample_rate / up);
  const std::size_t length =
      std::max<std::size_t>((audio.samples.size() * up + down / 2) / down, 1);
  detail::require_memory(length * sizeof(float));
  Audio converted = {std::vector<float>(length), sample_rate, audio.name};
  speech::PhaseFilter filter(std::min(static_cast<double>(up) / static_cast<double>(down), 1.0));
  detail::Workers workers(control, length);
  for (std::size_t first = 0; first < length; first += up * speech::outputs_per_phase) {
    const std::size_t end = std::min(first + up * speech::outputs_per_phase, length);
    for (std::size_t phase = first; phase < std::min(first + up, end); ++phase) {
      filter.set_phase(static_cast<double>(phase * down % up) / static_cast<double>(up));
      for (std::size_t k = phase, at = phase * down / up; k < end; k += up, at += down)
        converted.samples[k] = filter.apply(audio.samples, at);
      workers.advance(detail::divide_up(end - phase, up));
    }
  }
  return converted;
}

}  // namespace markovkit
