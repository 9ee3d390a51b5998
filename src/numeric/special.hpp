#pragma once

namespace markovkit::detail {

/// The point below which a standard normal variable falls with this probability.
double normal_quantile(double probability);

}  // namespace markovkit::detail
