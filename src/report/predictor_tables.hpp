#pragma once

#include "markovkit/description.hpp"
#include "markovkit/emission/regression.hpp"
#include "markovkit/hmm.hpp"

/// Tables for the parts of a model that differ from step to step.
namespace markovkit::detail {

Description varying_table(const Transitions& transitions, const Names& names);
Description regression_table(const Regression& emission, const Names& names);

/// The transitions, of any kind, and the states' starts and stays.
Description chain_tables(const HMM& model);

}  // namespace markovkit::detail
