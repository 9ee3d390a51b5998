#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "markovkit/array.hpp"
#include "markovkit/emission.hpp"

namespace markovkit::detail {

/// An entry of a parameter as a user would index it: "means[1, 0]".
std::string entry_name(std::string_view name, const Shape& shape, std::size_t index);

/// Throws InputError, naming the entry, unless every entry is finite and passes `allowed`.
void check_entries(std::string_view name, const Array<double>& values, bool (*allowed)(double),
                   std::string_view requirement);

inline bool is_probability(double value) {
  return value >= 0 && value <= 1 + 1e-5;
}

/// Rescales probabilities whose sum misses one by more than rounding. Those within rounding keep
/// their bits, so that saving and loading changes nothing. Returns false, changing nothing, if one
/// is negative or the sum is too far off to be a matter of printed digits.
bool rescale_to_one(std::span<double> probabilities);

/// Checks and rescales one distribution, or one in each row of a matrix.
void check_distributions(std::string_view name, Array<double>& probabilities);

/// Writes `counts` over their total. Returns false, changing nothing, if the total is too small to
/// estimate anything from.
bool set_proportional(std::span<const double> counts, std::span<double> probabilities);

/// Whether an expected count is large enough to divide by.
inline bool has_weight(double count) {
  return count > 1e-280;
}

/// Subtracts the log of the sum of the exponentials, and returns it.
double normalize_logs(std::span<double> logs);

/// Draws indices from distributions that lie one after another.
class IndexSampler {
 public:
  /// `offset(k)` is where distribution k starts, for k up to and including `count`.
  IndexSampler(std::span<const double> probabilities, std::size_t count,
               const std::function<std::size_t(std::size_t)>& offset);
  /// A distribution per row of a matrix, or the one of a vector.
  explicit IndexSampler(const Array<double>& probabilities);

  /// An index within distribution `which`; never one of probability zero.
  std::size_t draw(std::size_t which, Random& random) const;

 private:
  std::vector<std::size_t> offsets_;
  std::vector<double> cumulative_;
};

/// A uniform draw from [0, 1).
inline double uniform(Random& random) {
  return static_cast<double>(random() >> 11U) * 0x1p-53;
}

}  // namespace markovkit::detail
