// Fitting a switching autoregression: its starting points, the search, and the report.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/limits.hpp"
#include "core/transform.hpp"
#include "fit/search.hpp"
#include "hmm/coordinates.hpp"
#include "hmm/search/driven.hpp"
#include "hmm/search/part.hpp"
#include "hmm/standard_errors.hpp"
#include "switching/guesses.hpp"
#include "switching/training.hpp"

namespace markovkit {
namespace detail {
namespace {

using SwitchingRuns = std::vector<Run<SwitchingProblem>>;

/// Longer data are searched on a part of about this many rows for each regime.
constexpr std::size_t rows_per_regime = 1500;
/// In products of two terms in one engine state at one row.
constexpr double search_work = 6e9;
constexpr double brief_work = 1e8;
constexpr double cheap_work = 3e6;

double work_of(const Structure& structure, std::size_t rows) {
  const auto terms = static_cast<double>(structure.terms() + structure.columns);
  return static_cast<double>(structure.engine_states() * (rows + 100)) * (40 + terms * terms / 2);
}

/// The rows of engine data that have a value.
std::vector<std::size_t> scored_rows(const Sequences& data) {
  const std::size_t columns = data.columns();
  const Array<double> values = numbers_of(data, columns);
  std::vector<std::size_t> rows;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (!std::isnan(values[at]) && (rows.empty() || rows.back() != at / columns))
      rows.push_back(at / columns);
  }
  return rows;
}

Structure structure_of(const Sequences& data, const SwitchingOptions& options) {
  if (options.states == 0) fail("states is 0; a model needs at least one");
  if (options.restarts) check_count_limit("restarts", *options.restarts, limit::restarts);
  const bool intercept =
      options.switching && std::ranges::count(*options.switching, "intercept") > 0;
  const SwitchingForm form =
      options.form.value_or(intercept ? SwitchingForm::intercept : SwitchingForm::mean);
  const std::size_t regressors = data.regressors().columns();
  const Switches switches = options.switching
                                ? Switches::parse(*options.switching, form)
                                : Switches{.level = true, .regressors = regressors > 0};
  if (switches.ar && options.lags == 0) fail("ar cannot switch without lags");
  if (switches.regressors && regressors == 0) fail("regressors cannot switch, as there are none");
  if (options.states > 1 && switches.names(form).empty())
    fail("switching is empty, so nothing would tell the regimes apart");
  const Structure structure = {form,           options.states, options.lags,
                               data.columns(), regressors,     switches};
  structure.engine_states();
  return structure;
}

/// By level, then by variance, then by the other coefficients.
std::vector<std::size_t> order_of(const Regimes& model) {
  const Structure& structure = model.structure;
  const Array<double> covariances = model.covariances();
  const auto key = [&](std::size_t regime) {
    const std::vector<double>& values = model.coefficients;
    return std::tuple(values[structure.level(regime, 0)], covariances.row(regime)[0],
                      structure.lags > 0 ? values[structure.ar(regime, 0, 0, 0)] : 0,
                      structure.regressors > 0 ? values[structure.slope(regime, 0, 0)] : 0);
  };
  std::vector<std::size_t> order(structure.states);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  return order;
}

/// What one fit shares, from the data to the report.
class Fitting {
 public:
  Fitting(const Structure& structure, const Sequences& data, const SwitchingTraining& options)
      : structure_(structure),
        data_(data),
        stopping_({options.max_iterations, options.tolerance}),
        supervisor_(options.control, options.progress),
        offsets_(structure, data),
        problem_(engine_data(structure, data, offsets_)),
        scored_(scored_rows(problem_.data())) {
    stopping_.check();
  }

  Fit<SwitchingAutoregression> from(const SwitchingAutoregression& start) {
    check_length(start.parameter_count());
    std::vector<double> values = start.regimes().coefficients;
    offsets_.restore(structure_, values, -1);
    Run run(problem_, Regimes(structure_, std::move(values), start.regimes().chain), true,
            supervisor_.control());
    train(run, stopping_, supervisor_);
    std::vector<std::size_t> order(structure_.states);
    std::iota(order.begin(), order.end(), 0);
    return conclude(run, order, start.names(), start.parameter_count());
  }

  Fit<SwitchingAutoregression> search(const SwitchingOptions& options) {
    blank_ = alike(structure_, nullptr).chain;
    if (!data_.covariates().empty()) {
      blank_ =
          HMM(blank_->start(), blank_logits(blank_->transitions(), data_.covariates().columns()),
              blank_->shared_emission());
    }
    const std::size_t count =
        structure_.size() + blank_->parameter_count() - structure_.states * structure_.columns;
    check_length(count);
    check_independent(data_, InputKind::covariates);
    check_independent(data_, InputKind::regressors);
    const std::size_t rows = rows_per_regime * structure_.states + 20 * count;
    SwitchingRuns leaders =
        data_.rows() > 2 * rows ? search_part(rows, options) : search_on(problem_, options);
    const Run<SwitchingProblem> run = finish(leaders, stopping_, supervisor_);
    const auto listed = [](auto names) { return std::vector(names.begin(), names.end()); };
    const Names names = {{},
                         listed(data_.column_names()),
                         {},
                         listed(data_.covariates().names()),
                         listed(data_.regressors().names())};
    return conclude(run, order_of(run.model()), names, count);
  }

 private:
  void check_length(std::size_t parameters) const {
    if (scored_.size() * structure_.columns > parameters) return;
    fail(
        "the series is too short: {} of its {} rows follow {} complete rows, which cannot "
        "determine {} parameters; use fewer states or lags",
        scored_.size(), data_.rows(), structure_.lags, parameters);
  }

  ContestRules rules_for(const SwitchingProblem& problem) const {
    return {stopping_.max_iterations, true,
            work_of(structure_, problem.data().rows()) < brief_work};
  }

  SwitchingRuns search_on(const SwitchingProblem& problem, const SwitchingOptions& options) {
    const SwitchingProblem steady(problem.data().with_covariates({}));
    const Guesses guesses(structure_, fit_pooled(structure_, steady, supervisor_.control()), steady,
                          supervisor_);
    const auto realize = [&](const Groups& path) {
      Regimes model = guesses.estimate(path);
      if (!blank_->transitions().varies()) return model;
      return Regimes(structure_, model.coefficients, driven(model.chain, *blank_));
    };
    const Proposals<Regimes> proposals = {
        [&](std::size_t index, Random& random) {
          return realize(structure_.states > 1 ? guesses.fresh(index, random)
                                               : Groups(problem.data().rows()));
        },
        [&](const Regimes& model, const Findings&, Random&) {
          const Array<std::int32_t> best =
              model.engine.viterbi(problem.data(), supervisor_.control()).states;
          Groups path(best.begin(), best.end());
          for (std::int32_t& state : path) state %= static_cast<std::int32_t>(structure_.states);
          return [&, path](std::size_t index, Random& random) {
            return realize(guesses.rearranged(path, index, random));
          };
        }};
    Contest contest(problem, rules_for(problem), supervisor_);
    Search search(contest, proposals, effort_for(problem, options), options.seed, supervisor_);
    Leaders<SwitchingProblem> leaders = search.run();
    starts_ = search.starts();
    starts_at_best_ = std::max<std::size_t>(search.starts_at(leaders.best().objective()), 1);
    return std::move(leaders.runs);
  }

  Effort effort_for(const SwitchingProblem& problem, const SwitchingOptions& options) const {
    const std::size_t states = structure_.states;
    if (states == 1) return {};
    const auto passes = std::max<std::size_t>(
        static_cast<std::size_t>(search_work / work_of(structure_, problem.data().rows())), 300);
    const std::size_t batch = std::clamp<std::size_t>(passes / 60, 4, 6 * states);
    const std::size_t starts = options.restarts.value_or(8 * batch);
    return {batch, starts, options.restarts.has_value(),
            states > 2 && options.max_iterations >= 10 ? std::min(batch / 2, 2 * starts) : 0,
            options.restarts ? passes * divide_up(starts, batch) : passes};
  }

  /// The best few results on a part race on the whole.
  SwitchingRuns search_part(std::size_t rows, const SwitchingOptions& options) {
    const SwitchingProblem part(take_part(problem_.data(), rows, false, supervisor_).data);
    const SwitchingRuns found = search_on(part, options);
    const auto close = std::ranges::count_if(found, [&](const auto& run) {
      return run.collapses() == 0 && run.objective() > found[0].objective() - 8;
    });
    Contest contest(problem_, rules_for(problem_), supervisor_);
    Leaders<SwitchingProblem> leaders;
    contest.hold(leaders, std::clamp<std::size_t>(close, 1, 3), 1, [&](std::size_t k) {
      // A move that the part lacks must stay possible.
      const Regimes& model = found[k].model();
      return Regimes(structure_, model.coefficients,
                     loosened(model.chain, *blank_, 1 / static_cast<double>(rows)));
    });
    return std::move(leaders.runs);
  }

  Fit<SwitchingAutoregression> conclude(const Run<SwitchingProblem>& run,
                                        std::span<const std::size_t> order, const Names& names,
                                        std::size_t count) const {
    Regimes model = run.model().permuted(order);
    offsets_.restore(structure_, model.coefficients);
    Fit<SwitchingAutoregression> fit = {
        report_on(run, stopping_, supervisor_),
        SwitchingAutoregression(Regimes(structure_, model.coefficients, model.chain), names)};
    fit.history.back() = fit.model.log_likelihood(data_, supervisor_.control());
    fit.parameter_count = count;
    fit.starts = starts_;
    fit.starts_at_best = starts_at_best_;
    fit.sequences = data_.size();
    fit.rows = data_.rows();
    fit.missing_values = data_.count_missing();
    Findings findings = run.findings();
    for (Finding& finding : findings) {
      if (finding.state != Finding::none)
        finding.state = std::ranges::find(order, finding.state) - order.begin();
    }
    fit.warnings = to_warnings(findings, names.states, names.columns);
    warn_of_gaps(fit);
    double weight = 0;
    for (const std::size_t row : scored_)
      weight += data_.weights().empty() ? 1 : data_.weights()[data_.sequence_of(row)];
    complete(fit, stopping_, weight);
    fit.model = remembering_transform(fit.model, data_);
    if (fit.converged && work_of(structure_, data_.rows()) < cheap_work)
      fit.data = copy_if_errors_are_cheap(model.chain, data_);
    return fit;
  }

  void warn_of_gaps(FitReport& fit) const {
    if (fit.missing_values == 0 || structure_.lags == 0) return;
    const std::vector<std::size_t> present = scored_rows(data_);
    const auto later =
        static_cast<std::size_t>(std::ranges::count_if(present, [&](std::size_t row) {
          return row >= data_.offset(data_.sequence_of(row)) + structure_.lags;
        }));
    if (10 * (later - scored_.size()) <= later) return;
    fit.warnings.push_back(
        fmt::format("{} of {} rows follow a gap too closely to have all their lags, so they serve "
                    "only as lags of later rows; fewer lags would use more of them",
                    later - scored_.size(), later));
  }

  Structure structure_;
  const Sequences& data_;
  Stopping stopping_;
  Supervisor supervisor_;
  Offsets offsets_;
  SwitchingProblem problem_;
  std::vector<std::size_t> scored_;
  /// The chain of a search, with all regimes alike.
  std::optional<HMM> blank_;
  std::size_t starts_ = 1;
  std::size_t starts_at_best_ = 1;
};

}  // namespace
}  // namespace detail

Fit<SwitchingAutoregression> SwitchingAutoregression::fit(const Sequences& data,
                                                          const SwitchingTraining& options) const {
  detail::require_transform(names().transform, data);
  return detail::Fitting(regimes_->structure, data, options).from(*this);
}

Fit<SwitchingAutoregression> fit_switching(const Sequences& data, const SwitchingOptions& options) {
  const SwitchingTraining training = {options.max_iterations, options.tolerance, options.progress,
                                      options.control};
  return detail::Fitting(detail::structure_of(data, options), data, training).search(options);
}

}  // namespace markovkit
