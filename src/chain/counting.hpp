#pragma once

#include <cstddef>

#include "chain/parts.hpp"
#include "markovkit/fit.hpp"

namespace markovkit::detail {

/// Completes the report of a fit that only counts, and so needs no iteration.
inline void report_counting(double log_likelihood, std::size_t parameter_count, double cases,
                            FitReport& report) {
  const Criteria criteria = criteria_of(log_likelihood, parameter_count, cases);
  report.log_likelihood = log_likelihood;
  report.history = {log_likelihood};
  report.aic = criteria.aic;
  report.bic = criteria.bic;
  report.parameter_count = parameter_count;
  report.converged = true;
  report.stop_reason = StopReason::converged;
}

}  // namespace markovkit::detail
