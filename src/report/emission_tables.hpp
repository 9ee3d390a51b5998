#pragma once

#include <string>

#include "markovkit/hmm.hpp"

namespace markovkit::detail {

/// A state's name, or its number if it has none.
std::string state_label(const Names& names, std::size_t state);

/// An emission's parameters as titled tables.
std::string emission_tables(const Emission& emission, const Names& names);

}  // namespace markovkit::detail
