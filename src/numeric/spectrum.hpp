#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace markovkit::detail {

/// The squared magnitudes of a real series' discrete Fourier transform. One object serves one
/// thread.
class PowerSpectrum {
 public:
  /// `size` is a multiple of four, and a power of two is quickest.
  explicit PowerSpectrum(std::size_t size);
  ~PowerSpectrum();
  PowerSpectrum(const PowerSpectrum&) = delete;
  PowerSpectrum& operator=(const PowerSpectrum&) = delete;

  /// The size / 2 + 1 powers of `size` values, valid until the next call.
  std::span<const double> operator()(std::span<const double> series);

 private:
  struct Plan;
  std::unique_ptr<Plan> plan_;
};

/// Adds to `sums[lag]` the products of the first `count` values of a series with those `lag` later,
/// in time n log n. Each is exact to the rounding of the series' sum of squares.
void add_lagged_products(std::span<const double> series, std::size_t count, std::span<double> sums);

}  // namespace markovkit::detail
