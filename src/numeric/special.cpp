#include "numeric/special.hpp"

#include <boost/math/special_functions/erf.hpp>
#include <numbers>

namespace markovkit::detail {

double normal_quantile(double probability) {
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability);
}

}  // namespace markovkit::detail
