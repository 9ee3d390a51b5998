#include <cmath>

#include "core/choices.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit {

std::string_view to_string(StopReason reason) {
  constexpr detail::Choices<StopReason, 4> reasons = {
      "stop reason", {"converged", "iteration-limit", "degenerate", "stopped"}};
  return reasons.name(reason);
}

Method parse_method(std::string_view name) {
  return detail::Choices<Method, 2>{"method", {"auto", "baum-welch"}}.parse(name);
}

Fit<HMM> HMM::fit(const Sequences& data, const TrainOptions& options) const {
  if (!(options.tolerance >= 0))
    detail::fail("tolerance is {}; it cannot be negative", options.tolerance);
  Fit<HMM> fit = {{}, with_rules({}, {})};
  if (options.start) fit.model = fit.model.with_start(*options.start);
  fit.model = fit.model.with_rules(options.constraints.value_or(constraints()),
                                   options.priors.value_or(priors()));
  fit.parameter_count = fit.model.parameter_count();
  for (std::size_t iteration = 0;; ++iteration) {
    const Statistics statistics = fit.model.expect(data, options.control);
    fit.history.push_back(fit.log_likelihood = statistics.log_likelihood);
    if (iteration >= 2 && options.tolerance > 0) {
      // Gains shrink geometrically near a maximum, which tells how much is left.
      const double gain = fit.history[iteration] - fit.history[iteration - 1];
      const double rate = gain / (fit.history[iteration - 1] - fit.history[iteration - 2]);
      fit.converged = gain <= 1e-15 * std::abs(fit.log_likelihood) ||
                      (rate < 1 && gain / (1 - rate) < options.tolerance);
    }
    if (fit.converged) fit.stop_reason = StopReason::converged;
    if (options.progress &&
        !options.progress({"training", iteration, options.max_iterations, fit.log_likelihood})) {
      fit.stop_reason = StopReason::stopped;
    }
    if (fit.stop_reason != StopReason::iteration_limit || iteration == options.max_iterations)
      break;
    fit.warnings.clear();
    fit.model = fit.model.maximize(statistics, &fit.warnings);
  }
  fit.sequences = data.size();
  fit.rows = data.rows();
  fit.missing_values = data.count_missing();
  const auto count = static_cast<double>(fit.parameter_count);
  fit.aic = 2 * count - 2 * fit.log_likelihood;
  fit.bic = count * std::log(static_cast<double>(fit.rows)) - 2 * fit.log_likelihood;
  return fit;
}

}  // namespace markovkit
