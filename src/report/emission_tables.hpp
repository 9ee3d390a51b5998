#pragma once

#include <string>

#include "markovkit/hmm.hpp"

namespace markovkit::detail {

/// An emission's parameters as titled tables.
std::string emission_tables(const Emission& emission, const Names& names);

}  // namespace markovkit::detail
