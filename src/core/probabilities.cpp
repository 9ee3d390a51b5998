#include "core/probabilities.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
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
  const double sum = total(probabilities);
  if (std::abs(sum - 1) <= 4 * epsilon) return true;
  if (!(std::abs(sum - 1) <= 1e-5)) return false;
  for (double& probability : probabilities) probability /= sum;
  return true;
}

void check_distributions(std::string_view name, Array<double>& probabilities) {
  check_entries(name, probabilities, is_probability, "a probability lies between 0 and 1");
  if (probabilities.rank() == 1) {
    if (!rescale_to_one(probabilities)) fail("{} sums to {}, not 1", name, total(probabilities));
    return;
  }
  for (std::size_t row = 0; row < probabilities.shape()[0]; ++row) {
    if (!rescale_to_one(probabilities.row(row))) {
      fail("row {} of {} sums to {}, not 1", row, name, total(probabilities.row(row)));
    }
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
