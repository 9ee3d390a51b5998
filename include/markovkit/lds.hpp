#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "markovkit/backtest.hpp"
#include "markovkit/emission/gaussian.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit {

/// The law of the first state. `estimated` and `known` take it from the initial mean and
/// covariance, which training moves or keeps. `stationary` is the law that the transition leaves
/// unchanged. `diffuse` says nothing of it at all.
enum class InitialState { estimated, known, stationary, diffuse };

std::string_view to_string(InitialState start);
/// Throws InputError, listing the choices, for a name that is not one.
InitialState parse_initial_state(std::string_view name);

/// For N states, D columns, K covariates u and L regressors z:
///
///     x[t] = transition x[t-1] + transition_offset + covariate_effects u[t] + noise
///     y[t] = observation x[t] + observation_offset + regressor_effects z[t] + noise
///
/// A matrix of one row or column may be given as a vector, and a covariance as its diagonal.
/// Covariances may be singular.
struct LDSParameters {
  /// N x N and D x N, and the covariances of the two noises.
  Array<double> transition;
  Array<double> observation;
  Array<double> transition_covariance;
  Array<double> observation_covariance;
  /// The law of x[0]. The mean is zero if only the covariance is given. A state whose variance is
  /// infinite is diffuse. A stationary or diffuse `start` replaces both.
  Array<double> initial_mean = {};
  Array<double> initial_covariance = {};
  /// N, D, N x K and D x L. One that is left out is not part of the model, and is never trained.
  Array<double> transition_offset = {};
  Array<double> observation_offset = {};
  Array<double> covariate_effects = {};
  Array<double> regressor_effects = {};
  /// By default estimated if there is an initial covariance; otherwise stationary if it can be, and
  /// diffuse if not.
  std::optional<InitialState> start = {};
  /// States that are diffuse whatever the others do.
  std::vector<std::size_t> diffuse = {};
  /// The names of the covariances that are diagonal, and that training keeps so.
  std::vector<std::string> diagonal = {};
};

/// The normal law of the state at each row: T x N and T x N x N. A variance is infinite while the
/// data have not pinned a diffuse state down, and its mean then says nothing.
struct StateEstimates {
  Array<double> means;
  Array<double> covariances;
};

struct LDSDraw {
  /// T x D, or T when there is one column.
  Array<double> observations;
  /// T x N.
  Array<double> states;
};

/// `em` gives the textbook's iterates, and `direct` climbs the likelihood by its exact gradient.
/// `automatic` takes a few extrapolated EM steps and then climbs.
enum class LDSMethod { automatic, em, direct };

/// "auto", "em" or "direct". Throws InputError, listing them, for any other name.
LDSMethod parse_lds_method(std::string_view name);

struct LDSTrainOptions {
  LDSMethod method = LDSMethod::automatic;
  std::size_t max_iterations = TrainOptions{}.max_iterations;
  /// Stop when less than this much log-likelihood is left to gain. 0 runs every iteration.
  double tolerance = TrainOptions{}.tolerance;
  ProgressCallback progress = {};
  Control control = {};
  /// These replace the model's own.
  std::optional<InitialState> start = {};
  std::optional<Constraints> constraints = {};
};

namespace detail {
struct Kalman;
class KalmanFilter;
}  // namespace detail

/// A linear Gaussian state-space model: an immutable value, cheap to copy and safe to share between
/// threads. Its inputs are the data's covariates and regressors. A missing value is marginalised.
///
/// The values that pin down diffuse states are conditioned on, and add nothing to the likelihood.
/// Nor does a value that singular noise determines; if it disagrees, the sequence is impossible.
class LinearDynamicalSystem {
 public:
  /// Throws InputError, naming the parameter, for a wrong shape or value.
  explicit LinearDynamicalSystem(LDSParameters parameters);
  LinearDynamicalSystem(Array<double> transition, Array<double> observation,
                        Array<double> transition_covariance, Array<double> observation_covariance,
                        Array<double> initial_mean, Array<double> initial_covariance);

  LinearDynamicalSystem with_start(InitialState start) const;
  LinearDynamicalSystem with_names(Names names) const;
  /// Replaces what training keeps fixed, and sets the values that are given. Throws InputError for
  /// ties, and for a covariance that is fixed in part of a block of correlated entries.
  LinearDynamicalSystem with_constraints(Constraints constraints) const;

  std::size_t dimensions() const { return parameters_->transition.shape()[0]; }
  std::size_t columns() const { return parameters_->observation.shape()[0]; }
  /// In their full shapes, with the start worked out. A stationary mean is that at covariates of
  /// zero; a sequence starts as if those of its first row had always held.
  const LDSParameters& parameters() const { return *parameters_; }
  InitialState start() const { return *parameters_->start; }
  const Names& names() const { return *names_; }
  /// With the values at which parameters are fixed filled in.
  const Constraints& constraints() const { return *constraints_; }

  /// The free parameters, less those that only change the basis of the states. A fit to no more
  /// sequences than states also leaves out the initial covariance.
  std::size_t parameter_count() const;

  /// The parameters as one list, with the upper triangle of a covariance. The initial mean and
  /// covariance are in it if the start is estimated or known.
  std::vector<std::string> parameter_names() const;
  std::vector<double> parameter_values() const;
  LinearDynamicalSystem with_parameter_values(std::span<const double> values) const;

  /// log p(observations), summed over the sequences, and the same for each.
  double log_likelihood(const Sequences& data, const Control& control = {}) const;
  std::vector<double> log_likelihoods(const Sequences& data, const Control& control = {}) const;
  /// The state given the rows up to its own. Uses the past only.
  StateEstimates filter(const Sequences& data, const Control& control = {}) const;
  /// The state given the whole sequence. The means are also the most probable path.
  StateEstimates smooth(const Sequences& data, const Control& control = {}) const;
  /// The data with each missing value replaced by its expectation given its whole sequence. Throws
  /// InputError for a gap that depends on a state whose variance stays infinite.
  Array<double> impute(const Sequences& data, const Control& control = {}) const;

  /// The rows that follow each sequence, with the means of their states as `states`. Throws
  /// InputError if a sequence is too short to pin down the diffuse states that they depend on.
  Forecast forecast(const Sequences& data, std::size_t steps, const Control& control = {}) const;
  Forecast forecast(const Sequences& data, const ForecastOptions& options) const;
  /// Each value's error over its standard deviation, given the earlier rows and the earlier columns
  /// of its own. NaN for one that adds nothing to the likelihood.
  Residuals residuals(const Sequences& data, const ResidualOptions& options = {}) const;

  /// One sequence, in which diffuse states start at zero. Without a seed the values are fresh.
  LDSDraw sample(std::size_t length, std::optional<std::uint64_t> seed = {},
                 const Control& control = {}) const;
  LDSDraw sample(const Inputs& inputs, std::size_t length, std::optional<std::uint64_t> seed = {},
                 const Control& control = {}) const;

  /// The exact derivatives of the log-likelihood by `parameter_values()`.
  std::vector<double> gradient(const Sequences& data, const Control& control = {}) const;
  /// For a model that was fitted to these data. It takes two passes for each free parameter.
  StandardErrors standard_errors(const Sequences& data,
                                 const StandardErrorOptions& options = {}) const;
  /// Trains from exactly these parameters. A variance of zero stays zero, and the initial
  /// covariance moves only if there are more sequences than states. Throws InputError if the data
  /// are too few for what is free.
  Fit<LinearDynamicalSystem> fit(const Sequences& data, const LDSTrainOptions& options = {}) const;

  /// Writes the model file atomically.
  void save(const std::filesystem::path& path) const;

  /// The model as the filter lays it out.
  const detail::Kalman& kalman() const { return *kalman_; }
  /// Other parameters under the same names and constraints, which they must meet.
  LinearDynamicalSystem with_parameters(LDSParameters parameters) const;

 private:
  std::shared_ptr<const LDSParameters> parameters_;
  std::shared_ptr<const Names> names_;
  std::shared_ptr<const Constraints> constraints_;
  std::shared_ptr<const detail::Kalman> kalman_;
};

/// Filters one sequence as its rows arrive, in memory that does not grow. A copy goes on from the
/// same place, and a call that throws changes nothing.
class LDSFilter {
 public:
  explicit LDSFilter(LinearDynamicalSystem model);
  /// Resumes from the `state()` of a filter of the same model. Throws InputError if it cannot be
  /// one.
  LDSFilter(LinearDynamicalSystem model, std::span<const double> state);

  /// Takes the next rows and returns their filtered states.
  StateEstimates update(const Sequences& rows, const Control& control = {});
  /// The same without the states.
  void advance(const Sequences& rows, const Control& control = {});
  /// The rows that follow those taken so far.
  Forecast forecast(const ForecastOptions& options) const;
  /// Goes back to the start of a sequence.
  void restart();

  const LinearDynamicalSystem& model() const { return model_; }
  std::size_t steps() const;
  double log_likelihood() const;
  /// All that it remembers, to store or send.
  std::vector<double> state() const;
  /// That and the model as JSON, which `stream_from_json` reads. `load_stream` reads the file.
  std::string to_json() const;
  void save(const std::filesystem::path& path) const;

 private:
  LinearDynamicalSystem model_;
  std::shared_ptr<const detail::KalmanFilter> filter_;
};

/// A level for each column that walks at random, or a level with a slope that does so too.
enum class LDSStructure { local_level, local_trend };

/// "local-level" or "local-trend". Throws InputError, listing them, for any other name.
LDSStructure parse_lds_structure(std::string_view name);

struct LDSOptions {
  /// The number of states of a general model, or else a structure.
  std::optional<std::size_t> dimensions = {};
  std::optional<LDSStructure> structure = {};
  /// Between the columns' noises: full or diagonal.
  Covariance covariance = Covariance::full;
  /// By default stationary for a general model whose fixed parts allow it, and otherwise diffuse.
  std::optional<InitialState> start = {};
  /// A fixed parameter needs its value here, since there is no model to take one from.
  Constraints constraints = {};
  /// The number of starting points; by default it follows the size of the problem.
  std::optional<std::size_t> restarts = {};
  std::uint64_t seed = 0;
  LDSMethod method = LDSMethod::automatic;
  /// For each starting point.
  std::size_t max_iterations = TrainOptions{}.max_iterations;
  double tolerance = TrainOptions{}.tolerance;
  ProgressCallback progress = {};
  Control control = {};
};

/// Fits a linear dynamical system without starting values, with effects for the data's covariates
/// and regressors. The states of a general model with nothing fixed are the noise-free parts of the
/// first columns, and their predictions if there are more states than columns. Throws InputError
/// for options that do not suit each other, or data that are too few for the model.
Fit<LinearDynamicalSystem> fit_lds(const Sequences& data, const LDSOptions& options);

/// For `backtest`.
std::unique_ptr<Forecaster> forecaster(const LinearDynamicalSystem& model);

/// The parameters as aligned tables for people.
std::string describe(const LinearDynamicalSystem& model);
/// The text of the model file.
std::string to_json(const LinearDynamicalSystem& model);

template <>
std::string Fit<LinearDynamicalSystem>::summary() const;

}  // namespace markovkit
