#pragma once

#include <optional>
#include <span>

#include "markovkit/residuals.hpp"
#include "markovkit/sequences.hpp"

namespace markovkit::detail {

/// Throws InputError for a number of lags that cannot be checked.
void check_lags(std::optional<std::size_t> lags);

/// Checks one column: a residual, or NaN, for each row of `data`. They are overwritten.
ResidualCheck check_column(std::span<double> residuals, const Sequences& data,
                           std::optional<std::size_t> lags, const Control& control);

}  // namespace markovkit::detail
