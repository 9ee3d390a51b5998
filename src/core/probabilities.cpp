#include "core/probabilities.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "core/fail.hpp"
#include "core/numbers.hpp"

namespace markovkit::detail {
namespace {

double total(std::span<const double> values) {
  Sum sum;
  for (const double value : values) sum += value;
  return sum.value();
}

/// The same for numbers up to two, several at a time; NaN if one is negative. Sums that start from
/// two are never the smaller operand, so what an addition drops is found without a comparison.
double total_of_shares(std::span<const double> shares) {
  constexpr std::size_t width = 8;
  std::array<double, width> sums = {};
  std::array<double, width> lost = {};
  std::uint64_t signs = 0;
  sums.fill(2);
  const auto add = [&](const double* next, std::size_t count) {
    for (std::size_t lane = 0; lane < count; ++lane) {
      const double sum = sums[lane] + next[lane];
      lost[lane] += next[lane] - (sum - sums[lane]);
      sums[lane] = sum;
      signs |= std::bit_cast<std::uint64_t>(next[lane]);
    }
  };
  std::size_t at = 0;
  for (; at + width <= shares.size(); at += width) add(&shares[at], width);
  add(shares.data() + at, shares.size() - at);
  if (signs >> 63U != 0 && std::ranges::min(shares) < 0) return missing;
  for (double& sum : sums) sum -= 2;
  return std::reduce(sums.begin(), sums.end()) + std::reduce(lost.begin(), lost.end());
}

}  // namespace

std::string entry_name(std::string_view name, const Shape& shape, std::size_t index) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position[axis] = index % shape[axis];
  }
  return fmt::format("{}[{}]", name, fmt::join(position, ", "));
}

void check_entries(std::string_view name, const Array<double>& values, bool (*allowed)(double),
                   std::string_view requirement) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!std::isfinite(values[index]) || !allowed(values[index])) {
      fail("{} is {}; {}", entry_name(name, values.shape(), index), values[index], requirement);
    }
  }
}

bool rescale_to_one(std::span<double> probabilities) {
  const double sum = total_of_shares(probabilities);
  if (std::abs(sum - 1) <= 4 * epsilon) return true;
  if (!(std::abs(sum - 1) <= 1e-5)) return false;
  for (double& probability : probabilities) probability /= sum;
  return true;
}

void check_distributions(std::string_view name, Array<double>& probabilities) {
  const std::size_t rows = probabilities.rank() == 1 ? 1 : probabilities.shape()[0];
  for (std::size_t row = 0; row < rows; ++row) {
    const auto own = probabilities.rank() == 1 ? std::span(probabilities) : probabilities.row(row);
    if (rescale_to_one(own)) continue;
    check_entries(name, probabilities, is_probability, "a probability lies between 0 and 1");
    if (probabilities.rank() == 1) fail("{} sums to {}, not 1", name, total(own));
    fail("row {} of {} sums to {}, not 1", row, name, total(own));
  }
}

bool set_proportional(std::span<const double> counts, std::span<double> probabilities) {
  const double sum = total(counts);
  if (!has_weight(sum)) return false;
  std::ranges::transform(counts, probabilities.begin(),
                         [sum](double count) { return count / sum; });
  return true;
}

double normalize_logs(std::span<double> logs) {
  const double largest = std::ranges::max(logs);
  if (largest == -infinity) return largest;
  double sum = 0;
  for (double& value : logs) sum += std::exp(value -= largest);
  const double log_sum = std::log(sum);
  for (double& value : logs) value -= log_sum;
  return largest + log_sum;
}

IndexSampler::IndexSampler(std::span<const double> probabilities, std::size_t count,
                           const std::function<std::size_t(std::size_t)>& offset)
    : offsets_(count + 1), cumulative_(probabilities.size()) {
  for (std::size_t which = 0; which < count; ++which) {
    offsets_[which + 1] = offset(which + 1);
    std::partial_sum(probabilities.data() + offsets_[which],
                     probabilities.data() + offsets_[which + 1], &cumulative_[offsets_[which]]);
  }
}

IndexSampler::IndexSampler(const Array<double>& probabilities)
    : IndexSampler(probabilities, probabilities.size() / probabilities.shape().back(),
                   [&](std::size_t row) { return row * probabilities.shape().back(); }) {}

std::size_t IndexSampler::draw(std::size_t which, Random& random) const {
  const double* first = cumulative_.data() + offsets_[which];
  const double* last = cumulative_.data() + offsets_[which + 1];
  // The point lies in (0, total], so the first sum to reach it has just grown.
  const double point = (1 - uniform(random)) * last[-1];
  return static_cast<std::size_t>(std::lower_bound(first, last, point) - first);
}

}  // namespace markovkit::detail
