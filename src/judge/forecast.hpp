#pragma once

#include "markovkit/forecast.hpp"

namespace markovkit::detail {

/// Throws InputError if there are no steps, or if the result would be too large.
void check_forecast_size(const Emission& emission, std::size_t sequences, std::size_t steps);

/// Fills in what follows from the states' probabilities, whatever model gave those.
Forecast forecast_from(Array<double> states, std::size_t steps,
                       std::shared_ptr<const Emission> emission, const Control& control);

}  // namespace markovkit::detail
