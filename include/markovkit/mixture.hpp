#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "markovkit/hmm.hpp"
#include "markovkit/results.hpp"

namespace markovkit {

/// A mixture of K components, which are the states of an emission: each row comes from one of them,
/// whatever the other rows did. An immutable value, cheap to copy and safe to share between
/// threads. Results have a row for each of the T rows of the data.
///
/// Every call throws InputError for data that do not suit the emission. A row that no component can
/// give scores minus infinity; asking for its component is an InputError that says where it is.
class Mixture {
 public:
  /// `weights` holds K probabilities. Throws InputError if the emission has another number.
  Mixture(const Array<double>& weights, std::shared_ptr<const Emission> emission);
  template <std::derived_from<Emission> Concrete>
  Mixture(const Array<double>& weights, Concrete emission)
      : Mixture(weights, std::make_shared<const Concrete>(std::move(emission))) {}

  /// `Names::states` names the components.
  Mixture with_names(Names names) const;
  /// As for an HMM. The weights go by "weights", or by "mixing" if the emission has weights too.
  Mixture with_constraints(Constraints constraints) const;
  Mixture with_priors(Priors priors) const;

  /// The same mixture, in which component k is this one's `order[k]`.
  Mixture permuted(std::span<const std::size_t> order) const;
  /// These follow the HMM's methods of the same names. `fit_mixture` gives the canonical order.
  std::vector<std::size_t> canonical_order() const { return parts_.canonical_order(); }
  Mixture aligned(const Mixture& reference) const;

  std::size_t components() const { return parts_.states(); }
  const Array<double>& weights() const { return parts_.start(); }
  const Emission& emission() const { return parts_.emission(); }
  const std::shared_ptr<const Emission>& shared_emission() const {
    return parts_.shared_emission();
  }
  const Names& names() const { return parts_.names(); }
  Constraints constraints() const;
  Priors priors() const;
  /// The number of free parameters.
  std::size_t parameter_count() const { return parts_.parameter_count(); }

  /// log P(observations), summed over the sequences; then the same for each sequence and each row.
  double log_likelihood(const Sequences& data, const Control& control = {}) const;
  std::vector<double> log_likelihoods(const Sequences& data, const Control& control = {}) const;
  Array<double> log_densities(const Sequences& data, const Control& control = {}) const;

  /// T x K: P(component | row). A row with every value missing gets the weights.
  Array<double> responsibilities(const Sequences& data, const Control& control = {}) const;
  /// The most probable component of each row. Ties go to the lowest.
  Array<std::int32_t> assign(const Sequences& data, const Control& control = {}) const {
    return viterbi(data, control).states;
  }

  /// The HMM's verbs. Other rows tell nothing here, so the first two are the responsibilities, and
  /// the third is the assignment with its log-probability.
  Array<double> filter(const Sequences& data, const Control& control = {}) const {
    return responsibilities(data, control);
  }
  Array<double> smooth(const Sequences& data, const Control& control = {}) const {
    return responsibilities(data, control);
  }
  Path viterbi(const Sequences& data, const Control& control = {}) const;

  /// `length` rows and their components. Without a seed the values are fresh.
  Draw sample(std::size_t length, std::optional<std::uint64_t> seed = {},
              const Control& control = {}) const;
  /// The same with a row of regressors for each.
  Draw sample(const Inputs& inputs, std::size_t length, std::optional<std::uint64_t> seed = {},
              const Control& control = {}) const;
  /// Every step ahead has the mixture's own distribution.
  Forecast forecast(const Sequences& data, std::size_t steps, const Control& control = {}) const;
  Forecast forecast(const Sequences& data, const ForecastOptions& options) const;
  /// As for an HMM, but a gap depends on the rest of its own row only.
  Array<double> impute(const Sequences& data, const Control& control = {}) const;
  Array<double> sample_missing(const Sequences& data, std::optional<std::uint64_t> seed = {},
                               const Control& control = {}) const;

  /// Their autocorrelation check tells whether the rows are independent, as a mixture takes them.
  Residuals residuals(const Sequences& data, const ResidualOptions& options = {}) const;
  /// For a mixture that was fitted to these data.
  StandardErrors standard_errors(const Sequences& data,
                                 const StandardErrorOptions& options = {}) const;

  /// Trains from exactly these parameters. `Method::baum_welch` is plain EM, and `start` is
  /// refused.
  Fit<Mixture> fit(const Sequences& data, const TrainOptions& options = {}) const;

  /// The HMM that keeps its state with the probability `persistence`, and otherwise draws one from
  /// the weights, which are therefore its stationary start. With 0 it is this very distribution.
  /// Constraints and priors on the emission carry over.
  HMM to_hmm(double persistence = 0) const;

  /// Writes the model file atomically.
  void save(const std::filesystem::path& path) const;

  /// The engine's side: an HMM whose start is the weights and whose states are never left. A
  /// mixture is that model on sequences of one row each.
  const HMM& parts() const { return parts_; }
  static Mixture of_parts(HMM parts) { return Mixture(std::move(parts)); }

 private:
  explicit Mixture(HMM parts) : parts_(std::move(parts)) {}

  HMM parts_;
};

/// "auto", "em" or "viterbi". Throws InputError, listing them, for any other name.
Method parse_mixture_method(std::string_view name);

/// For `backtest`, in which a mixture is the baseline that ignores the order of the rows.
std::unique_ptr<Forecaster> forecaster(const Mixture& model);

std::string describe(const Mixture& model);
std::string to_json(const Mixture& model);
DataLayout data_layout(const Mixture& model);

template <>
std::string Fit<Mixture>::summary() const;
std::string to_json(const Fit<Mixture>& fit);

/// As for an HMM, whose word "state" the columns keep.
std::vector<std::string> write_decoding(const Mixture& model, const Dataset& data,
                                        const DecodeOptions& options, OutputFile& out);
void write_sample(const Mixture& model, const SampleOptions& options, OutputFile& out);

}  // namespace markovkit
