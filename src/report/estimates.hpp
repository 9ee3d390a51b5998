#pragma once

#include <string>

#include "io/json_text.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit::detail {

json_text::Members members_of(const StandardErrors& errors);

/// The part of a fit's summary that gives standard errors, or says how to get them.
std::string standard_error_section(const Fit<HMM>& fit);
/// The same as JSON, or null.
std::string standard_error_json(const Fit<HMM>& fit);

}  // namespace markovkit::detail
