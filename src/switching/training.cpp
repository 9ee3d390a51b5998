// The M-step and the standard errors, both from the engine's statistics.

#include "switching/training.hpp"
#include "switching/quadratic.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/transform.hpp"
#include "hmm/coordinates.hpp"
#include "hmm/parameters.hpp"
#include "hmm/standard_errors.hpp"
#include "numeric/linear_algebra.hpp"
#include "numeric/special.hpp"

namespace markovkit {
namespace detail {
namespace {

/// The least error variance, relative to the column's.
constexpr double least_variance = 1e-18;

bool any_index(std::size_t /*index*/) {
  return true;
}

template <class Wanted>
void climb(Quadratic& quadratic, std::vector<double>& values, const Wanted& wanted) {
  auto [step, curvature] = quadratic.derivatives(values, wanted);
  // What the data do not determine then stays where it is.
  for (std::size_t k = 0; k < curvature.size(); k += step.size() + 1) curvature[k] *= 1 + 1e-12;
  solve_positive(curvature, step);
  std::ranges::transform(values, step, values.begin(), std::plus());
}

/// The rows that a regime could fit exactly with the coefficients that are its own.
double rows_for_free(const Structure& structure) {
  const Switches& switches = structure.switches;
  return static_cast<double>(
      (switches.level ? 1 : 0) + (switches.ar ? structure.lags * structure.columns : 0) +
      (switches.regressors ? structure.regressors : 0) + structure.columns - 1);
}

/// The estimates' names, and their values and errors for the data with their offsets.
void present(const Regimes& model, const Offsets& offsets, StandardErrors& errors) {
  const Structure& structure = model.structure;
  const std::size_t size = structure.size();
  const std::vector<std::string> names = structure.names();
  std::vector<double> values = model.coefficients;
  offsets.restore(structure, values);
  std::vector<double> variances(size);
  std::vector<double> column(size);
  for (std::size_t axis = 0; axis < errors.factor.shape()[1]; ++axis) {
    for (std::size_t k = 0; k < size; ++k) column[k] = errors.factor(k, axis);
    offsets.restore(structure, column, 1, false);
    for (std::size_t k = 0; k < size; ++k)
      variances[k] += (errors.factor(k, axis) = column[k]) * column[k];
  }
  const double reach = normal_quantile((1 + errors.level) / 2);
  for (std::size_t k = 0; k < size; ++k) {
    const EstimateStatus status = errors.estimates[k].status;
    const double error = status == EstimateStatus::estimated ? std::sqrt(variances[k]) : missing;
    errors.estimates[k] = {
        names[k], values[k], error, values[k] - reach * error, values[k] + reach * error, status};
  }
  if (structure.columns == 1 && !structure.switches.variance)
    errors.estimates[size].name = "variance";
  std::erase_if(errors.warnings,
                [](const std::string& text) { return text.starts_with("no standard error"); });
  warn_of_statuses(errors);
}

}  // namespace

SwitchingProblem::SwitchingProblem(const Sequences& data)
    : data_(data.with_covariates(data.covariates().centred())) {
  const std::size_t columns = data.columns();
  const Array<double> values = numbers_of(data, columns);
  least_variances_.resize(columns);
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (!std::isnan(values[at]))
      least_variances_[at % columns] +=
          least_variance * values[at] * values[at] / static_cast<double>(data.rows());
  }
  const auto weights = data.weights();
  if (!weights.empty())
    mean_weight_ = std::reduce(weights.begin(), weights.end()) / static_cast<double>(data.size());
  if (mean_weight_ == 0) fail("every sequence has the weight zero, so there is nothing to fit");
}

bool SwitchingProblem::fits_exactly(const Array<double>& covariances, std::size_t regime) const {
  const std::size_t columns = least_variances_.size();
  for (std::size_t k = 0; k < columns; ++k) {
    if (covariances.row(regime)[k * (columns + 1)] <= least_variances_[k]) return true;
  }
  return false;
}

Expectation<Statistics> SwitchingProblem::expect(const Regimes& model,
                                                 const Control& control) const {
  Statistics statistics = model.engine.expect(data_, control);
  const double log_likelihood = statistics.log_likelihood;
  return {std::move(statistics), log_likelihood, log_likelihood / mean_weight_};
}

Regimes SwitchingProblem::maximize(const Regimes& model, const Statistics& statistics,
                                   Findings& findings) const {
  const Structure& structure = model.structure;
  Quadratic quadratic(model, statistics);
  std::vector<double> values = model.coefficients;
  const auto is_ar = [first = structure.first_ar(), last = structure.first_slope()](std::size_t k) {
    return k >= first && k < last;
  };
  if (structure.form == SwitchingForm::mean && structure.lags > 0) {
    climb(quadratic, values, std::not_fn(is_ar));
    climb(quadratic, values, is_ar);
  } else {
    climb(quadratic, values, any_index);
  }
  const Statistics pooled = quadratic.of_chain(values);
  Regimes next(structure, std::move(values), model.chain.maximize(pooled, findings));
  // Errors that are all zero are a collapse, whatever the column itself does.
  for (Finding& finding : findings) {
    if (finding.kind == Finding::Kind::constant_column ||
        finding.kind == Finding::Kind::dependent_columns)
      finding = {Finding::Kind::collapsed, 0};
  }
  const Array<double> covariances = next.covariances();
  const std::size_t each = pooled.emission.size() / structure.states;
  for (std::size_t regime = 0; regime < structure.states; ++regime) {
    // A few rows that lie nearly on one line make a maximum of their own, short of a collapse.
    const double rows = pooled.emission[regime * each] / mean_weight_;
    const bool thin =
        structure.switches.variance && rows > 0.5 && rows < rows_for_free(structure) + 1.5;
    const bool known = std::ranges::count(findings, regime, &Finding::state) > 0;
    if (!known && (thin || fits_exactly(covariances, regime)))
      findings.push_back({Finding::Kind::collapsed, regime});
  }
  return next;
}

std::vector<double> SwitchingProblem::coordinates(const Regimes& model) {
  std::vector<double> point = coordinates_of(model.chain);
  point.insert(point.end(), model.coefficients.begin(), model.coefficients.end());
  return point;
}

std::vector<double> SwitchingProblem::metric(const Regimes& model, const Statistics& statistics) {
  Quadratic quadratic(model, statistics);
  std::vector<double> metric = metric_of(model.chain, quadratic.of_chain(model.coefficients));
  const std::vector<double> curvature =
      quadratic.derivatives(model.coefficients, any_index).curvature;
  for (std::size_t k = 0; k < curvature.size(); k += model.coefficients.size() + 1)
    metric.push_back(std::sqrt(std::max(curvature[k], 0.0)));
  return metric;
}

std::optional<Regimes> SwitchingProblem::rebuild(const Regimes& like,
                                                 std::span<const double> point) {
  const std::span<const double> own = point.last(like.coefficients.size());
  std::optional<HMM> chain = model_at(like.chain, point.first(point.size() - own.size()));
  if (!chain || !std::ranges::all_of(own, [](double value) { return std::abs(value) < 1e70; }))
    return {};
  return Regimes(like.structure, {own.begin(), own.end()}, *std::move(chain));
}

}  // namespace detail

// The coefficients take the place of the chain's means, which are always zero.
StandardErrors SwitchingAutoregression::standard_errors(const Sequences& data,
                                                        const StandardErrorOptions& options) const {
  detail::require_transform(names().transform, data);
  const detail::Structure& structure = regimes_->structure;
  const detail::Offsets offsets(structure, data);
  const detail::SwitchingProblem problem(engine_data(structure, data, offsets));
  std::vector<double> values = regimes_->coefficients;
  offsets.restore(structure, values, -1);
  const detail::Regimes centre(structure, values, regimes_->chain);
  const detail::Layout of_chain = detail::layout_of(centre.chain);
  const auto probe = [&](detail::Layout layout) {
    std::vector<double> own = std::exchange(layout[0], of_chain[0]).values;
    const detail::Regimes model(structure, own, detail::with_layout(centre.chain, layout));
    const Statistics statistics = model.engine.expect(problem.data(), options.control);
    detail::Quadratic quadratic(model, statistics);
    detail::PerEntry gradient =
        gradient_of(model.chain, quadratic.of_chain(own), model.chain.rules());
    gradient[0] = quadratic.derivatives(own, detail::any_index).gradient;
    return detail::Probe{std::move(gradient), detail::derived_values(model.chain)};
  };
  const Statistics statistics = centre.engine.expect(problem.data(), options.control);
  detail::Quadratic quadratic(centre, statistics);
  detail::Layout layout = of_chain;
  layout[0] = detail::ParameterArray::dense({"coefficients"}, values);
  detail::Surface surface = {
      layout,
      centre.chain.rules(),
      evidence_of(centre.chain, quadratic.of_chain(values), centre.chain.rules()),
      {},
      probe(layout),
      probe};
  const std::vector<double> curvature = quadratic.derivatives(values, detail::any_index).curvature;
  Evidence& own = surface.evidence[0] = {};
  own.between = [&](std::size_t a, std::size_t b) { return curvature[a * values.size() + b]; };
  for (std::size_t k = 0; k < values.size(); ++k)
    own.rows.push_back(std::isnormal(own.between(k, k)) ? 1 : 0);
  surface.derived = detail::derived_names(centre.chain, surface);
  StandardErrors errors = observed_errors(surface, options.level);
  detail::present(centre, offsets, errors);
  return errors;
}

}  // namespace markovkit
