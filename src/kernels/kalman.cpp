#include "kernels/kalman.hpp"

#include <cmath>
#include <cstring>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kalman.cpp"
#include <hwy/foreach_target.h>

#include "kernels/squares-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace markovkit::kernels::HWY_NAMESPACE {
namespace {

template <class Body>
HWY_INLINE auto with_algebra(const KalmanShape& shape, const Body& body) {
  return with_constant<5>(shape.states, [&](auto states) HWY_ATTR {
    return body(Algebra<decltype(states)::value % 5>{shape.states, shape.stride});
  });
}

/// Gauss and Jordan's elimination in place. Left of the pivot a row holds the mixer so far, and
/// right of it what is left of the covariance.
void decorrelate(const KalmanShape& shape, const std::uint8_t* seen, double* mixer,
                 double* readings, double* noise) {
  const size_t outputs = shape.outputs;
  const size_t padded = shape.mixer_stride();
  const Algebra<0> wide = {outputs, padded};
  const double rounding = 4 * detail::epsilon * static_cast<double>(outputs);
  for (size_t k = 0; k < outputs; ++k) noise[k] = rounding * mixer[k * (padded + 1)];
  with_algebra(shape, [&](auto algebra) HWY_ATTR {
    const size_t stride = algebra.stride();
    for (size_t k = 0; k < outputs; ++k) {
      wide.heed_interrupts();
      double* pivot = mixer + k * padded;
      const bool tells = seen[k] != 0 && pivot[k] > noise[k];
      noise[k] = tells ? pivot[k] : 0;
      const double scale = tells ? -1 / pivot[k] : 0;
      for (size_t i = k + 1; i < outputs; ++i) {
        double* row = mixer + i * padded;
        const double factor = scale * pivot[i];
        if (tells) {
          wide.add(row, row, factor, pivot);
          algebra.add(readings + i * stride, readings + i * stride, factor, readings + k * stride);
        }
        row[k] = factor;
      }
      std::fill(pivot + (seen[k] != 0 ? k : 0), pivot + outputs, 0.0);
      pivot[k] = 1;
    }
  });
}

void mix_values(const KalmanBlock& block) {
  const size_t outputs = block.shape.outputs;
  const size_t padded = block.shape.mixer_stride();
  // The mixer's padding meets what follows a row, which must be finite.
  std::fill_n(block.values + block.rows * outputs, detail::max_lanes, 0.0);
  for (size_t row = 0; row < block.rows; ++row) {
    const double* values = block.values + row * outputs;
    const double* mixer = block.sensors[row]->mixer;
    double* mixed = block.errors + row * outputs;
    mixed[0] = values[0];
    for (size_t i = 1; i < outputs; ++i)
      mixed[i] = Algebra<0>{i + 1, padded}.dot(mixer + i * padded, values);
  }
}

/// A sum of logs that takes one log for many terms.
class LogProduct {
 public:
  HWY_INLINE void add(double factor) {
    const double next = product_ * factor;
    if (HWY_LIKELY(next > 1e-250 && next < 1e250)) {
      product_ = next;
    } else {
      logs_ += std::log(product_);
      product_ = factor;
    }
  }
  HWY_INLINE double value() const { return logs_ + std::log(product_); }

 private:
  double product_ = 1;
  double logs_ = 0;
};

/// Takes in a row's outputs one at a time. Returns whether one was known already.
template <class A>
HWY_INLINE bool observe(A algebra, const KalmanBlock& block, size_t row, double* step) {
  const KalmanShape shape = block.shape;
  const KalmanSensor sensor = *block.sensors[row];
  const size_t stride = algebra.stride();
  double* spread = block.scratch + algebra.square();
  double* filtered = step + algebra.square();
  algebra.copy(filtered, step, stride);
  LogProduct normalizer;
  bool known = false;
  for (size_t i = 0; i < shape.outputs; ++i) {
    const double* reading = sensor.readings + i * stride;
    double* gain = step + shape.gains() + i * stride;
    double variance = 0;
    if (block.seen[row * shape.outputs + i] != 0) {
      algebra.combine(spread, reading, filtered);
      variance = std::max(algebra.dot(spread, reading), 0.0) + sensor.noise[i];
      known |= variance <= sensor.least[i];
    }
    if (variance <= sensor.least[i]) {
      std::fill_n(gain, stride, 0.0);
      step[shape.precisions() + i] = 0;
      continue;
    }
    const double precision = step[shape.precisions() + i] = 1 / variance;
    normalizer.add(2 * std::numbers::pi * variance);
    algebra.scale(gain, precision, spread);
    algebra.subtract_outer(filtered, filtered, spread, gain);
    // A sharp output cancels most of the covariance. Joseph's form puts back what rounding lost.
    if (variance > 256 * sensor.noise[i]) {
      algebra.combine(spread, reading, filtered);
      algebra.add(spread, spread, -sensor.noise[i], gain);
      algebra.subtract_outer(filtered, filtered, gain, spread);
    }
  }
  step[shape.normalizer()] = normalizer.value();
  return known;
}

/// Products leave alone the padding beyond their last tile, which must be zero.
template <class A>
HWY_INLINE void clear_padding(A algebra, double* square) {
  if (algebra.states() + std::min<size_t>(A::width, 4) <= algebra.stride())
    std::fill_n(square, algebra.square(), 0.0);
}

KalmanSteps forward_covariances(const KalmanBlock& block, double* carried) {
  return with_algebra(block.shape, [&](auto algebra) HWY_ATTR {
    const size_t size = block.shape.step_size();
    double* moved = block.scratch;
    double* step = block.steps;
    clear_padding(algebra, moved);
    algebra.copy(step, carried, algebra.stride());
    KalmanSteps steps;
    for (size_t row = 0; row < block.rows; step += size, ++steps.count) {
      steps.known |= observe(algebra, block, row, step);
      double* next = step + size;
      const double* filtered = step + algebra.square();
      if (algebra.fixed_stride == 0 && block.transition_pattern.offsets != nullptr) {
        algebra.sandwich_sparse(next, moved, block.noise, block.transition,
                                block.transition_pattern, filtered);
      } else {
        clear_padding(algebra, next);
        algebra.multiply(moved, block.transition, filtered);
        algebra.template multiply_symmetric<1>(next, block.noise, moved, block.transposed);
      }
      block.step_of[row++] = step;
      if (!algebra.same(step, next)) continue;
      algebra.copy(next, step, algebra.stride());
      while (row < block.rows && block.repeats[row] != 0) block.step_of[row++] = step;
    }
    algebra.copy(carried, step, algebra.stride());
    return steps;
  });
}

/// Rows that share a step. For each group of outputs it is worth finding what their errors against
/// one prediction do to the mean and to the later errors, as they then need not wait for each
/// other.
template <class A>
struct Settled {
  static constexpr size_t group = detail::max_lanes;

  A algebra;
  const KalmanBlock& block;
  const double* step;
  const double* readings;
  size_t outputs = block.shape.outputs;
  size_t stride = algebra.stride();
  double* precisions = block.scratch;
  double* mixes = precisions + block.shape.mixer_stride();
  double* gains = mixes + outputs * group;

  HWY_INLINE void prepare() const {
    std::fill(precisions, gains + outputs * stride, 0.0);
    std::copy_n(step + block.shape.precisions(), outputs, precisions);
    for (size_t j = 0; j < outputs; ++j) {
      double* gain = gains + j * stride;
      for (size_t i = j; i < std::min(outputs, detail::round_up(j + 1, group)); ++i) {
        const double error = (i == j ? 1 : 0) - algebra.dot(readings + i * stride, gain);
        algebra.add(gain, gain, error, step + block.shape.gains() + i * stride);
        mixes[j * group + i % group] = error;
      }
    }
  }

  /// Returns the sum of the squared standardised errors.
  HWY_INLINE double take(size_t row, double* mean) const {
    Vector squares = Zero(full);
    for (size_t first = 0; first < outputs; first += group) {
      const size_t count = std::min(group, outputs - first);
      const size_t place = row * outputs + first;
      double plain[group] = {};
      for (size_t i = 0; i < count; ++i)
        plain[i] = block.values[place + i] - algebra.dot(readings + (first + i) * stride, mean);
      for (size_t at = 0; at < stride; at += A::width) {
        auto sum = Zero(A::d);
        for (size_t i = 0; i < count; ++i)
          sum = MulAdd(Set(A::d, plain[i]), LoadU(A::d, gains + (first + i) * stride + at), sum);
        StoreU(Add(sum, LoadU(A::d, mean + at)), A::d, mean + at);
      }
      for (size_t at = 0; at < count; at += lanes) {
        Vector errors = Zero(full);
        for (size_t j = 0; j < std::min(count, at + lanes); ++j)
          errors =
              MulAdd(Set(full, plain[j]), LoadU(full, mixes + (first + j) * group + at), errors);
        StoreU(errors, full, block.errors + place + at);
        squares = MulAdd(Mul(errors, LoadU(full, precisions + first + at)), errors, squares);
      }
    }
    return sum_of(squares);
  }
};

double forward_means(const KalmanBlock& block, double* carried) {
  return with_algebra(block.shape, [&](auto algebra) HWY_ATTR {
    const KalmanShape shape = block.shape;
    const size_t stride = algebra.stride();
    double sum = 0;
    const size_t worthwhile = shape.outputs > 2 ? 8 : block.rows;
    const double* prepared = nullptr;
    for (size_t row = 0; row < block.rows; ++row) {
      const double* step = block.step_of[row];
      const double* readings = block.sensors[row]->readings;
      double* mean = block.means + row * stride;
      algebra.add(mean, carried, 1, block.drifts + row * stride);
      sum += step[shape.normalizer()];
      if (row + worthwhile < block.rows && step != prepared &&
          block.step_of[row + worthwhile] == step) {
        Settled<decltype(algebra)>{algebra, block, step, readings}.prepare();
        prepared = step;
      }
      if (step == prepared)
        sum += Settled<decltype(algebra)>{algebra, block, step, readings}.take(row, mean);
      for (size_t i = 0; i < shape.outputs && step != prepared; ++i) {
        const size_t at = row * shape.outputs + i;
        const double error = block.values[at] - algebra.dot(readings + i * stride, mean);
        algebra.add(mean, mean, error, step + shape.gains() + i * stride);
        sum += error * step[shape.precisions() + i] * error;
        block.errors[at] = error;
      }
      algebra.combine(carried, mean, block.transposed);
    }
    return -sum / 2;
  });
}

void backward_means(const KalmanBlock& block, double* carried) {
  with_algebra(block.shape, [&](auto algebra) HWY_ATTR {
    const KalmanShape shape = block.shape;
    const size_t stride = algebra.stride();
    for (size_t row = block.rows; row-- > 0;) {
      const double* step = block.step_of[row];
      const double* readings = block.sensors[row]->readings;
      double* mean = block.means + row * stride;
      double* next = block.scores + row * stride;
      algebra.copy(next, carried);
      algebra.combine(carried, next, block.transition);
      algebra.combine(block.scratch, carried, step + algebra.square());
      algebra.add(mean, mean, 1, block.scratch);
      for (size_t i = shape.outputs; i-- > 0;) {
        double& error = block.errors[row * shape.outputs + i];
        const double score = error * step[shape.precisions() + i] -
                             algebra.dot(step + shape.gains() + i * stride, carried);
        algebra.add(carried, carried, score, readings + i * stride);
        error = score;
      }
    }
  });
}

/// The backward pass over the covariances, in Bryson and Frazier's form, which inverts nothing.
template <class A>
struct Retreat {
  A algebra;
  const KalmanBlock& block;
  size_t outputs = block.shape.outputs;
  size_t stride = algebra.stride();
  double* moved = block.scratch;
  double* information = moved + algebra.square();
  double* work = information + algebra.square();
  double* smoothed = work + algebra.square();
  double* spread = smoothed + algebra.square();
  /// The covariances of the outputs' scores with the state's score, and with each other.
  double* cross = spread + 2 * stride;
  double* between = cross + outputs * stride;

  HWY_INLINE void smooth(const double* later, const double* filtered) const {
    if (A::fixed_stride == 0 && block.transposed_pattern.offsets != nullptr) {
      algebra.sandwich_sparse(information, moved, nullptr, block.transposed,
                              block.transposed_pattern, later);
    } else {
      algebra.multiply(moved, later, block.transition);
      algebra.template multiply_symmetric<0>(information, information, block.transposed, moved);
    }
    algebra.multiply(work, information, filtered);
    algebra.template multiply_symmetric<-1>(smoothed, filtered, filtered, work);
  }

  HWY_INLINE void unobserve(size_t row, bool for_sums) const {
    const double* step = block.step_of[row];
    for (size_t i = outputs; i-- > 0;) {
      const double* reading = block.sensors[row]->readings + i * stride;
      const double* gain = step + block.shape.gains() + i * stride;
      const double precision = step[block.shape.precisions() + i];
      double* own = cross + i * stride;
      if (precision == 0) {
        std::fill_n(own, stride, 0.0);
        for (size_t j = i; j < outputs && for_sums; ++j) between[j * outputs + i] = 0;
        continue;
      }
      algebra.combine(spread, gain, information);
      const double variance = between[i * outputs + i] = precision + algebra.dot(gain, spread);
      algebra.scale(own, variance, reading);
      algebra.add(own, own, -1, spread);
      algebra.scale(spread + stride, -1, own);
      algebra.subtract_outer(information, information, spread, reading);
      algebra.subtract_outer(information, information, reading, spread + stride);
      for (size_t j = i + 1; j < outputs && for_sums; ++j) {
        double* other = cross + j * stride;
        between[j * outputs + i] = -algebra.dot(gain, other);
        algebra.add(other, other, between[j * outputs + i], reading);
      }
    }
  }

  HWY_INLINE void add_sums(size_t row, double count, const double* later,
                           const KalmanSums& sums) const {
    const double* step = block.step_of[row];
    const KalmanSensor& sensor = *block.sensors[row];
    algebra.multiply(work, moved, step + algebra.square());
    algebra.add(sums.scores, sums.scores, count, later, algebra.states());
    algebra.add(sums.cross, sums.cross, count, work, algebra.states());
    algebra.add(sums.states, sums.states, count, smoothed, algebra.states());
    for (size_t i = 0; i < outputs; ++i) {
      algebra.combine(spread, cross + i * stride, step);
      algebra.add(sensor.cross_sums + i * stride, sensor.cross_sums + i * stride, count, spread);
      for (size_t at = i * outputs; at <= i * outputs + i; ++at)
        sensor.score_sums[at] += count * between[at];
    }
  }

  HWY_INLINE void write(size_t first, size_t last, double* covariances) const {
    const size_t states = algebra.states();
    double* to = covariances + last * states * states;
    for (size_t i = 0; i < states; ++i) {
      std::memcpy(to + i * states, smoothed + i * stride, states * sizeof(double));
      to[i * states + i] = std::max(smoothed[i * stride + i], 0.0);
    }
    for (size_t row = first; row < last; ++row)
      std::memcpy(covariances + row * states * states, to, states * states * sizeof(double));
  }
};

void backward_covariances(const KalmanBlock& block, double* carried, double* covariances,
                          const KalmanSums& sums) {
  with_algebra(block.shape, [&](auto algebra) HWY_ATTR {
    std::fill_n(block.scratch, 4 * algebra.square(), 0.0);
    const Retreat<decltype(algebra)> retreat = {algebra, block};
    for (size_t row = block.rows; row-- > 0;) {
      const double* step = block.step_of[row];
      retreat.smooth(carried, step + algebra.square());
      retreat.unobserve(row, covariances == nullptr);
      const size_t last = row;
      if (row > 0 && block.step_of[row - 1] == step && algebra.same(carried, retreat.information)) {
        while (row > 0 && block.step_of[row - 1] == step) --row;
      }
      if (covariances != nullptr)
        retreat.write(row, last, covariances);
      else
        retreat.add_sums(last, static_cast<double>(last - row + 1), carried, sums);
      algebra.copy(carried, retreat.information, algebra.states());
    }
  });
}

void add_products(const double* rows, size_t count, size_t size, double* sums) {
  const Algebra<0> algebra = {size, detail::round_up(size)};
  algebra.product<1, true>(sums, sums, rows, 1, algebra.stride(), rows, count);
  algebra.mirror(sums);
}

}  // namespace

const KalmanKernels* kalman_table() {
  static constexpr KalmanKernels table = {decorrelate,   mix_values,     forward_covariances,
                                          forward_means, backward_means, backward_covariances,
                                          add_products};
  return &table;
}

}  // namespace markovkit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MARKOVKIT_EXPORT_KERNELS(KalmanKernels, kalman)
#endif
