#include "kernels/sound.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sound.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

/// A complex number in each lane. In memory, number k has its parts in the rows 2k and 2k + 1.
struct Phasors {
  Vector real, imaginary;

  static HWY_INLINE Phasors load(const double* rows, size_t k) {
    return {Load(full, rows + 2 * k * detail::max_lanes),
            Load(full, rows + (2 * k + 1) * detail::max_lanes)};
  }
  HWY_INLINE void store(double* rows, size_t k) const {
    Store(real, full, rows + 2 * k * detail::max_lanes);
    Store(imaginary, full, rows + (2 * k + 1) * detail::max_lanes);
  }
  HWY_INLINE Phasors turned(const double* turn) const {
    const Vector cosine = Set(full, turn[0]);
    const Vector sine = Set(full, turn[1]);
    return {NegMulAdd(imaginary, sine, Mul(real, cosine)),
            MulAdd(real, sine, Mul(imaginary, cosine))};
  }
};

/// Takes pairs of samples as complex numbers, and leaves their transform in bit-reversed order.
void transform_pairs(const FourierPlan& plan, double* rows) {
  const size_t count = plan.size / 2;
  for (size_t half = count / 2, stride = 2; half > 0; half /= 2, stride *= 2) {
    for (size_t first = 0; first < count; first += 2 * half) {
      for (size_t k = 0; k < half; ++k) {
        const Phasors a = Phasors::load(rows, first + k);
        const Phasors b = Phasors::load(rows, first + k + half);
        Phasors{Add(a.real, b.real), Add(a.imaginary, b.imaginary)}.store(rows, first + k);
        Phasors{Sub(a.real, b.real), Sub(a.imaginary, b.imaginary)}
            .turned(plan.turns + 2 * k * stride)
            .store(rows, first + k + half);
      }
    }
  }
}

void power_spectra(const FourierPlan& plan, double* frames, double* powers) {
  const size_t count = plan.size / 2;
  for (size_t lane = 0; lane < detail::max_lanes; lane += lanes) {
    transform_pairs(plan, frames + lane);
    // Opposite frequencies part the transform of the even samples from that of the odd ones.
    for (size_t k = 0; k <= count; ++k) {
      const Phasors a = Phasors::load(frames + lane, plan.reversed[k & (count - 1)]);
      const Phasors b = Phasors::load(frames + lane, plan.reversed[(count - k) & (count - 1)]);
      const Phasors odd =
          Phasors{Add(a.imaginary, b.imaginary), Sub(b.real, a.real)}.turned(plan.turns + 2 * k);
      const Vector real = Add(Add(a.real, b.real), odd.real);
      const Vector imaginary = Add(Sub(a.imaginary, b.imaginary), odd.imaginary);
      Store(Mul(MulAdd(real, real, Mul(imaginary, imaginary)), Set(full, 0.25)), full,
            powers + k * detail::max_lanes + lane);
    }
  }
}

float filter_samples(const float* taps, const float* samples, size_t count) {
  const ScalableTag<float> single;
  const size_t width = Lanes(single);
  auto even = Zero(single);
  auto odd = Zero(single);
  for (size_t k = 0; k < count; k += 2 * width) {
    even = MulAdd(LoadU(single, taps + k), LoadU(single, samples + k), even);
    odd = MulAdd(LoadU(single, taps + k + width), LoadU(single, samples + k + width), odd);
  }
  return GetLane(SumOfLanes(single, Add(even, odd)));
}

}  // namespace

const SoundKernels* sound_table() {
  static constexpr SoundKernels table = {power_spectra, filter_samples};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(SoundKernels, sound)
#endif
