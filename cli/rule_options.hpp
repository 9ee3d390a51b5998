#pragma once

#include "command.hpp"
#include "markovkit/constraints.hpp"

namespace markovkit::cli {

/// --fixed, whose help shows the example.
void add_fixed_option(const Command& command, Constraints& constraints, const std::string& example);
/// --fixed, --tied, --dirichlet and --conjugate.
void add_rule_options(const Command& command, Constraints& constraints, Priors& priors);

}  // namespace markovkit::cli
