#include "numeric/spectrum.hpp"

#include <algorithm>
#include <bit>
#include <complex>
#include <unsupported/Eigen/FFT>
#include <vector>

namespace markovkit::detail {

struct PowerSpectrum::Plan {
  Eigen::FFT<double> transform;
  std::vector<std::complex<double>> amplitudes;
  std::vector<double> powers;
};

PowerSpectrum::PowerSpectrum(std::size_t size) : plan_(std::make_unique<Plan>()) {
  plan_->transform.SetFlag(Eigen::FFT<double>::HalfSpectrum);
  plan_->amplitudes.resize(size / 2 + 1);
  plan_->powers.resize(size / 2 + 1);
}

PowerSpectrum::~PowerSpectrum() = default;

std::span<const double> PowerSpectrum::operator()(std::span<const double> series) {
  auto& [transform, amplitudes, powers] = *plan_;
  transform.fwd(amplitudes.data(), series.data(), static_cast<Eigen::Index>(series.size()));
  for (std::size_t k = 0; k < powers.size(); ++k) {
    powers[k] =
        amplitudes[k].real() * amplitudes[k].real() + amplitudes[k].imag() * amplitudes[k].imag();
  }
  return powers;
}

void add_lagged_products(std::span<const double> series, std::size_t count,
                         std::span<double> sums) {
  // Zeros keep the end from wrapping round to the start.
  std::vector<double> padded(std::bit_ceil(std::max(series.size(), count + sums.size() + 2)));
  const auto size = static_cast<Eigen::Index>(padded.size());
  Eigen::FFT<double> transform;
  transform.SetFlag(Eigen::FFT<double>::HalfSpectrum);
  std::vector<std::complex<double>> early(padded.size() / 2 + 1);
  std::ranges::copy(series.first(count), padded.begin());
  transform.fwd(early.data(), padded.data(), size);
  std::vector<std::complex<double>> late = early;
  std::ranges::copy(series, padded.begin());
  if (count < series.size()) transform.fwd(late.data(), padded.data(), size);
  for (std::size_t k = 0; k < late.size(); ++k) late[k] *= std::conj(early[k]);
  transform.inv(padded.data(), late.data(), size);
  for (std::size_t lag = 0; lag < sums.size(); ++lag) sums[lag] += padded[lag];
}

}  // namespace markovkit::detail
