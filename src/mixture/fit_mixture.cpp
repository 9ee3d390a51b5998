// Fitting without starting values, choosing the number of components, and the test of order.

#include "markovkit/fit_mixture.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "emission/states.hpp"
#include "hmm/independent_rows.hpp"
#include "hmm/refit.hpp"
#include "hmm/select_hmm.hpp"
#include "hmm/training.hpp"
#include "judge/selection.hpp"
#include "markovkit/backtest.hpp"
#include "mixture/terms.hpp"
#include "numeric/special.hpp"

namespace markovkit {
namespace detail {
namespace {

std::string_view weights_name_for(const MixtureOptions& options) {
  if (options.emission && options.emission->like) return weights_name(*options.emission->like);
  const bool nested = options.emission && options.emission->family == Family::gaussian_mixture;
  return nested ? "mixing" : "weights";
}

/// The options of the parts, whose start is the weights.
HMMOptions hmm_options(const MixtureOptions& options) {
  const std::string_view weights = weights_name_for(options);
  return {.states = options.components,
          .emission = options.emission,
          .covariance = options.covariance,
          .components = options.subcomponents,
          .trials = options.trials,
          .symbols = options.symbols,
          .labels = options.labels,
          .state_names = options.state_names,
          .start = StartRule::estimated,
          .restarts = options.restarts,
          .seed = options.seed,
          .method = options.method,
          .max_iterations = options.max_iterations,
          .tolerance = options.tolerance,
          .progress = options.progress,
          .control = options.control,
          .constraints = for_parts(options.constraints, weights),
          .priors = for_parts(options.priors, weights)};
}

/// Whether a mixture of these states is only one more distribution of their own family.
bool mixes_into_itself(const Emission& emission) {
  return emission.family() == Family::gaussian_mixture ||
         (emission.columns() == 1 &&
          (!emission.symbols().empty() || emission.family() == Family::bernoulli));
}

Fit<Mixture> fit_parts(const Sequences& data, const HMMOptions& options) {
  if (!data.covariates().empty())
    fail("a mixture has no transitions for covariates to drive; its means can take regressors");
  check_limit("the number of components", options.states, limit::components);
  Fit<Mixture> fit = as_mixture_fit(
      in_mixture_terms([&] { return search_for(data, options, Rows::independent); }));
  const bool told = options.labels || !data.labels().empty() || !options.constraints.empty();
  if (fit.model.components() > 1 && !told && mixes_into_itself(fit.model.emission())) {
    fit.warnings.push_back(fmt::format(
        "a mixture of {0} components is one more {0} distribution, so the data cannot tell the "
        "components apart; give labels, or fit an HMM, which tells them apart by their order",
        to_string(fit.model.emission().family())));
  }
  return fit;
}

class MixtureKind {
 public:
  using Model = Mixture;
  static constexpr std::string_view counted = "components";

  explicit MixtureKind(HMMOptions options) : options_(std::move(options)) {}

  const Control& control() const { return options_.control; }

  Fit<Mixture> fit(const Sequences& data, std::size_t components, const Mixture* /*like*/) const {
    return fit_parts(data, with_states(options_, components, data));
  }

  /// The smaller mixture with its heaviest component repeated. Training cannot part equal twins, so
  /// this only keeps the likelihood from falling, and says that there are too many.
  Fit<Mixture> regrow(const Sequences& data, const Mixture& smaller,
                      const Fit<Mixture>& larger) const {
    const Array<double>& old = smaller.weights();
    const auto heaviest = static_cast<std::size_t>(std::ranges::max_element(old) - old.begin());
    std::vector<std::size_t> origins(larger.model.components(), heaviest);
    std::iota(origins.begin(), origins.begin() + static_cast<std::ptrdiff_t>(old.size()), 0);
    const auto copies = static_cast<double>(origins.size() - old.size() + 1);
    std::vector<double> weights(origins.size());
    for (std::size_t k = 0; k < weights.size(); ++k)
      weights[k] = old[origins[k]] / (origins[k] == heaviest ? copies : 1);
    const HMM& shape = larger.model.parts();
    HMM parts = shape.with_parameters(weights, shape.transitions(),
                                      take_states(smaller.emission(), origins));
    if (data.labels().empty() && !parts.rules_tell_states_apart())
      parts = parts.permuted(parts.canonical_order()).with_names(shape.names());
    Fit<Mixture> fit = Mixture::of_parts(std::move(parts)).fit(data, training_of(options_));
    if (fit.degenerate || fit.log_likelihood <= larger.log_likelihood) return larger;
    fit.starts = larger.starts + 1;
    fit.warnings.emplace_back(
        "no mixture of this size was found to beat a smaller one, so one "
        "component is repeated; try fewer components");
    return fit;
  }

  double log_complete(const Mixture& model, const Sequences& data) const {
    return model.viterbi(data, control()).log_probability;
  }

 private:
  HMMOptions options_;
};

/// The past tells nothing about the next rows, but for the parameters of a refit.
class MixtureForecaster final : public Forecaster {
 public:
  explicit MixtureForecaster(const Mixture& model) : form_(model), model_(model) {}

  void restart() override {}
  /// Refuses a row that no component can give.
  void observe(const Sequences& rows) override { model_.assign(rows); }
  Forecast forecast(std::size_t steps, const Inputs& future) override {
    return forecast_rows(model_.parts(), 1, {.steps = steps, .future = future});
  }
  std::vector<std::string> refit(const Sequences& past, const Control& control) override {
    HMMOptions options = options_like(form_.parts(), control);
    options.topology = TopologyKind::full;
    Fit<Mixture> fit = fit_parts(past, options);
    model_ = std::move(fit.model);
    return std::move(fit.warnings);
  }

 private:
  Mixture form_, model_;
};

void check_comparable(const Sequences& data, const MixtureOptions& options) {
  if (options.components == 1)
    fail("with one component there is no order to compare; ask for more");
  if (data.size() == data.rows()) fail("every sequence has one row, so the data have no order");
  if (!options.priors.empty() || options.method == Method::viterbi)
    fail("the comparison needs maximum likelihood, so it takes no priors or viterbi training");
  if (rules_mention(options.constraints, {}, weights_name_for(options)))
    fail("the comparison takes no constraints on the weights, as the HMM has none to match them");
}

}  // namespace
}  // namespace detail

Fit<Mixture> fit_mixture(const Sequences& data, const MixtureOptions& options) {
  return detail::fit_parts(data, detail::hmm_options(options));
}

std::unique_ptr<Forecaster> forecaster(const Mixture& model) {
  return std::make_unique<detail::MixtureForecaster>(model);
}

Selection<Mixture> select_mixture(const Sequences& data, const SelectOptions& options,
                                  const MixtureOptions& fitting) {
  HMMOptions each = detail::hmm_options(fitting);
  detail::sizes_to_try(options.sizes, detail::MixtureKind::counted);
  const Sequences whole =
      detail::in_mixture_terms([&] { return detail::prepare_selection(data, options, each); });
  return detail::select_size(detail::MixtureKind(std::move(each)), whole, options);
}

OrderComparison compare_with_hmm(const Sequences& data, const MixtureOptions& options) {
  detail::check_comparable(data, options);
  HMMOptions fitting = detail::hmm_options(options);
  Fit<Mixture> mixture = detail::fit_parts(data, fitting);
  fitting.start = StartRule::stationary;
  Fit<HMM> hmm = fit_hmm(data, fitting);
  // The mixture is itself such an HMM, so a sound fit need never end below it.
  if (!mixture.degenerate && (hmm.degenerate || hmm.log_likelihood < mixture.log_likelihood)) {
    Fit<HMM> grown = mixture.model.to_hmm().fit(data, detail::training_of(fitting));
    if (!grown.degenerate) hmm = std::move(grown);
  }
  const std::size_t spare = mixture.model.components() - 1;
  OrderComparison result = {std::move(mixture), std::move(hmm), 0, spare * spare, detail::missing};
  result.statistic = std::max(2 * (result.hmm.log_likelihood - result.mixture.log_likelihood), 0.0);
  if (result.mixture.converged && result.hmm.converged && spare > 0) {
    result.p_value =
        detail::chi_squared_above(result.statistic, static_cast<double>(result.degrees_of_freedom));
  }
  for (const std::string& warning : result.mixture.warnings)
    result.warnings.push_back("the mixture: " + warning);
  for (const std::string& warning : result.hmm.warnings)
    result.warnings.push_back("the HMM: " + warning);
  return result;
}

}  // namespace markovkit
