#include "markovkit/standard_errors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/choices.hpp"
#include "core/numbers.hpp"

namespace markovkit {

std::string_view to_string(EstimateStatus status) {
  constexpr detail::Choices<EstimateStatus, 5> statuses = {
      "status", {"estimated", "fixed", "boundary", "floor", "undetermined"}};
  return statuses.name(status);
}

const Estimate& StandardErrors::operator[](std::string_view name) const {
  const auto compact = [](std::string text) {
    std::erase(text, ' ');
    return text;
  };
  const auto found = std::ranges::find(estimates, compact(std::string(name)),
                                       [&](const Estimate& other) { return compact(other.name); });
  if (found == estimates.end()) {
    detail::fail("there is no estimate named \"{}\"; they have names like \"{}\"", name,
                 estimates.empty() ? "means[0]" : estimates[0].name);
  }
  return *found;
}

Array<double> StandardErrors::covariance() const {
  const std::size_t size = estimates.size();
  auto matrix = Array<double>::uninitialized({size, size});
  for (std::size_t i = 0; i < size; ++i) {
    const auto row = factor.row(i);
    for (std::size_t j = 0; j <= i; ++j) {
      const bool known = !std::isnan(estimates[i].standard_error + estimates[j].standard_error);
      matrix(i, j) = matrix(j, i) =
          known ? std::inner_product(row.begin(), row.end(), factor.row(j).begin(), 0.0)
                : detail::missing;
    }
  }
  return matrix;
}

}  // namespace markovkit
