#include "fit/trainer.hpp"

#include "core/choices.hpp"

namespace markovkit {

std::string_view to_string(StopReason reason) {
  constexpr detail::Choices<StopReason, 4> reasons = {
      "stop reason", {"converged", "iteration-limit", "degenerate", "stopped"}};
  return reasons.name(reason);
}

namespace detail {

void Stopping::check() const {
  if (!(tolerance >= 0 && tolerance < infinity))
    fail("tolerance is {}; it is finite and cannot be negative", tolerance);
}

void complete(FitReport& report, const Stopping& stopping, double observations) {
  report.log_likelihood = report.history.back();
  report.converged = report.stop_reason == StopReason::converged;
  const auto count = static_cast<double>(report.parameter_count);
  report.aic = 2 * count - 2 * report.log_likelihood;
  report.bic = count * std::log(std::max(observations, 1.0)) - 2 * report.log_likelihood;
  // Without a tolerance, or without iterations, the caller asked for exactly this.
  if (report.stop_reason == StopReason::iteration_limit && stopping.tolerance > 0 &&
      stopping.max_iterations > 0) {
    report.warnings.push_back(fmt::format(
        "training has not converged at the limit of {} iteration{}; raise max_iterations "
        "(--max-iterations), or try a smaller model",
        stopping.max_iterations, stopping.max_iterations == 1 ? "" : "s"));
  }
}

}  // namespace detail
}  // namespace markovkit
