#pragma once

#include "command.hpp"
#include "markovkit/constraints.hpp"

namespace markovkit::cli {

/// --fixed, --tied, --dirichlet, --sticky and --conjugate.
void add_rule_options(const Command& command, Constraints& constraints, Priors& priors);

}  // namespace markovkit::cli
