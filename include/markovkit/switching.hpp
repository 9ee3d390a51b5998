#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "markovkit/backtest.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit {

/// With s the regime and x the regressors, Hamilton's `mean` form is
///
///     y(t) = level[s(t)] + coefficients[s(t)] x(t) + u(t)
///     u(t) = sum_k ar[s(t), k] u(t - k) + e(t)
///
/// so the series jumps to a new regime's mean at once. The `intercept` form approaches it
/// gradually:
///
///     y(t) = level[s(t)] + coefficients[s(t)] x(t) + sum_k ar[s(t), k] y(t - k) + e(t)
enum class SwitchingForm { mean, intercept };

std::string_view to_string(SwitchingForm form);
/// Throws InputError, listing the forms, if there is none of that name.
SwitchingForm parse_switching_form(std::string_view name);

/// For N regimes, D columns, p lags and K regressors. The shapes in brackets are for one column.
/// `ar`, `coefficients` and the spread may leave out the axis of regimes, to be the same in all.
struct SwitchingParameters {
  SwitchingForm form = SwitchingForm::mean;
  /// The means or the intercepts: N x D (N).
  Array<double> levels = {};
  /// N x p x D x D (N x p), or empty without lags.
  Array<double> ar = {};
  /// N x D x K (N x K), or empty without regressors.
  Array<double> coefficients = {};
  /// Of the errors e: `variances` (N) for one column, and otherwise `covariances`, N x D x D.
  Array<double> variances = {};
  Array<double> covariances = {};
  /// The regimes' probabilities at the first row. By default they are stationary, which transitions
  /// that depend on covariates are not.
  Array<double> start = {};
  /// What training lets differ between regimes: some of "mean" or "intercept", "ar", "regressors"
  /// and "variance". By default what differs already.
  std::optional<std::vector<std::string>> switching = {};
};

/// Options for training from given parameters.
struct SwitchingTraining {
  std::size_t max_iterations = TrainOptions{}.max_iterations;
  double tolerance = TrainOptions{}.tolerance;
  ProgressCallback progress = {};
  Control control = {};
};

namespace detail {
struct Regimes;
}

/// An autoregression whose parameters switch with a hidden Markov chain: an immutable value.
///
/// The likelihood is conditional on the first p rows of each sequence, and again on the p rows that
/// follow a row with a missing value. Results have a row for every row of the data; the regimes of
/// those rows are known only through their neighbours.
class SwitchingAutoregression {
 public:
  /// Throws InputError if the parts disagree in shape, or differ where `switching` says not.
  SwitchingAutoregression(const Transitions& transitions, const SwitchingParameters& parameters);
  explicit SwitchingAutoregression(detail::Regimes regimes, Names names = {});

  SwitchingAutoregression with_names(Names names) const;

  std::size_t states() const { return transitions().states(); }
  std::size_t columns() const;
  std::size_t lags() const;
  std::size_t regressor_count() const;
  const Transitions& transitions() const;
  const Array<double>& start() const;
  /// With the axis of regimes in every array, and `start` only if it is not stationary.
  SwitchingParameters parameters() const;
  const Names& names() const { return *names_; }
  /// The number of free parameters.
  std::size_t parameter_count() const;

  /// These mean what they do for an HMM.
  double log_likelihood(const Sequences& data, const Control& control = {}) const;
  std::vector<double> log_likelihoods(const Sequences& data, const Control& control = {}) const;
  Array<double> filter(const Sequences& data, const Control& control = {}) const;
  Array<double> smooth(const Sequences& data, const Control& control = {}) const;
  Path viterbi(const Sequences& data, const Control& control = {}) const;
  Path most_likely_states(const Sequences& data, const Control& control = {}) const;
  double log_probability(const Sequences& data, std::span<const std::int32_t> states,
                         const Control& control = {}) const;
  /// Of the forecast kind only, and NaN where the likelihood is conditional.
  Residuals residuals(const Sequences& data, const ResidualOptions& options = {}) const;
  StandardErrors standard_errors(const Sequences& data,
                                 const StandardErrorOptions& options = {}) const;

  /// Regime probabilities, means and variances are exact. Quantiles are those of a mixture with a
  /// normal component for each path of regimes, until there are more than a few hundred; paths that
  /// differ only long before are then merged.
  Forecast forecast(const Sequences& data, const ForecastOptions& options) const;
  Forecast forecast(const Sequences& data, std::size_t steps, const Control& control = {}) const;

  /// The rows follow a burn-in of 1,000 steps. Without a seed the values are fresh.
  Draw sample(std::size_t length, std::optional<std::uint64_t> seed = {},
              const Control& control = {}) const;
  Draw sample(const Inputs& inputs, std::size_t length, std::optional<std::uint64_t> seed = {},
              const Control& control = {}) const;

  /// Trains from exactly these parameters.
  Fit<SwitchingAutoregression> fit(const Sequences& data,
                                   const SwitchingTraining& options = {}) const;

  /// Writes the model file atomically.
  void save(const std::filesystem::path& path) const;

  const detail::Regimes& regimes() const { return *regimes_; }

 private:
  std::shared_ptr<const detail::Regimes> regimes_;
  std::shared_ptr<const Names> names_;
};

struct SwitchingOptions {
  std::size_t states = 2;
  std::size_t lags = 1;
  /// By default the mean form, unless `switching` names the intercept.
  std::optional<SwitchingForm> form = {};
  /// As in SwitchingParameters. By default the mean or intercept, and any regressors.
  std::optional<std::vector<std::string>> switching = {};
  /// The number of starting points; by default as many as it takes for them to agree.
  std::optional<std::size_t> restarts = {};
  std::uint64_t seed = 0;
  std::size_t max_iterations = TrainOptions{}.max_iterations;
  double tolerance = TrainOptions{}.tolerance;
  ProgressCallback progress = {};
  Control control = {};
};

/// Fits without starting values, on the regressors and covariates that the data carry. Regimes come
/// in rising order of their level or, if that does not switch, of their variance. Throws InputError
/// for a series that is too short for the model, or that its lags and regressors determine exactly.
Fit<SwitchingAutoregression> fit_switching(const Sequences& data,
                                           const SwitchingOptions& options = {});

std::unique_ptr<Forecaster> forecaster(const SwitchingAutoregression& model);

std::string describe(const SwitchingAutoregression& model);
std::string to_json(const SwitchingAutoregression& model);

template <>
std::string Fit<SwitchingAutoregression>::summary() const;

}  // namespace markovkit
