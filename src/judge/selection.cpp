#include "judge/selection.hpp"

#include <tuple>

#include "core/choices.hpp"
#include "core/limits.hpp"

namespace markovkit {
namespace {

constexpr detail::Choices<Criterion, 4> criteria = {"criterion", {"bic", "aic", "icl", "held-out"}};

/// Lower is better.
double score_of(const Candidate& row, Criterion criterion) {
  return std::array{row.bic, row.aic, row.icl, -row.held_out}[static_cast<std::size_t>(criterion)];
}

template <class Test>
void warn_of(SelectionReport& report, const Test& test, std::string_view trouble) {
  std::vector<std::size_t> sizes;
  for (const Candidate& row : report.table) {
    if (test(row)) sizes.push_back(row.size);
  }
  if (sizes.empty()) return;
  report.warnings.push_back(
      fmt::format("with {} {}, {}", fmt::join(sizes, ", "), report.counted, trouble));
}

void warn_of_rows(SelectionReport& report, bool held_out) {
  warn_of(report, std::mem_fn(&Candidate::degenerate),
          "the fit collapsed; its likelihood depends on a floor, and any sound fit is preferred");
  warn_of(
      report,
      [&](const Candidate& row) { return held_out && !row.degenerate && std::isnan(row.held_out); },
      "the fit to a fold collapsed, so there is no held-out likelihood");
  warn_of(
      report, [&](const Candidate& row) { return held_out && std::isinf(row.held_out); },
      "some held-out rows are impossible under the fit to the others; use more folds, or a prior");
  double highest = -detail::infinity;
  const auto falls = [&](const Candidate& row) {
    if (!row.degenerate) highest = std::max(highest, row.log_likelihood);
    return !row.degenerate && row.log_likelihood < highest - 1e-6 - 1e-12 * std::abs(highest);
  };
  warn_of(
      report, falls,
      "the likelihood is below a smaller model's; priors, constraints or labels can cause that");
}

}  // namespace

std::string_view to_string(Criterion criterion) {
  return criteria.name(criterion);
}

Criterion parse_criterion(std::string_view name) {
  return criteria.parse(name);
}

namespace detail {

std::vector<std::size_t> sizes_to_try(std::vector<std::size_t> sizes, std::string_view counted) {
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  if (sizes.empty()) fail("{} is empty; give the numbers to try, such as 1 to 5", counted);
  if (sizes[0] == 0) fail("{} includes 0; the smallest model has 1", counted);
  check_limit("the number of sizes to try", sizes.size(), limit::sizes_to_select);
  return sizes;
}

Candidate candidate_of(std::size_t size, const FitReport& fit, double log_complete) {
  return {.size = size,
          .parameter_count = fit.parameter_count,
          .log_likelihood = fit.log_likelihood,
          .aic = fit.aic,
          .bic = fit.bic,
          .icl = fit.bic + 2 * std::max(0.0, fit.log_likelihood - log_complete),
          .converged = fit.converged,
          .degenerate = fit.degenerate};
}

void choose(SelectionReport& report, bool held_out, bool stopped) {
  for (Candidate& row : report.table) row.held_out = held_out ? row.held_out : missing;
  const auto rank = [&](const Candidate& row) {
    const double score = score_of(row, report.criterion);
    return std::tuple(row.degenerate, std::isfinite(score) ? score : infinity, row.bic);
  };
  // Among collapsed fits a criterion only counts the spikes, so the smallest is taken.
  const auto best = std::ranges::min_element(report.table, {}, rank);
  report.chosen = best->degenerate ? 0 : best - report.table.begin();

  warn_of_rows(report, held_out);
  if (!best->degenerate && !std::isfinite(score_of(*best, report.criterion)))
    report.warnings.emplace_back("no sound fit has a finite held-out likelihood, so BIC chose");
  if (stopped) {
    report.warnings.emplace_back("the selection was stopped early, so the table is incomplete");
  } else if (report.chosen > 0 && report.chosen + 1 == report.table.size()) {
    report.warnings.push_back(fmt::format(
        "the best model is the largest tried, with {} {}; try more", best->size, report.counted));
  }
}

}  // namespace detail
}  // namespace markovkit
