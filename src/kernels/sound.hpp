#pragma once

#include <cstddef>
#include <cstdint>

namespace markovkit::kernels {

/// The tables for the discrete Fourier transform of `size` real values, a power of two from 4 up.
struct FourierPlan {
  std::size_t size;
  /// The cosine and sine of -2 pi k / size, for k from 0 to size / 2.
  const double* turns;
  /// The numbers below size / 2, each with its bits reversed.
  const std::uint32_t* reversed;
};

/// The taps of a filter are padded to a multiple of this.
inline constexpr std::size_t tap_padding = 32;

struct SoundKernels {
  /// `frames` is size x max_lanes, with a frame in each column, and is overwritten. `powers` is
  /// (size / 2 + 1) x max_lanes, and gets the squared magnitudes of their transforms.
  void (*power_spectra)(const FourierPlan& plan, double* frames, double* powers);
  /// Neither needs to be aligned.
  float (*filter)(const float* taps, const float* samples, std::size_t count);
};

const SoundKernels& sound();

}  // namespace markovkit::kernels
