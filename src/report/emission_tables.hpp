#pragma once

#include "markovkit/description.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit::detail {

/// An emission's parameters as titled tables.
Description emission_tables(const Emission& emission, const Names& names);

}  // namespace markovkit::detail
