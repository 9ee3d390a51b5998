// Choosing the number of states.

#include "hmm/select_hmm.hpp"

#include "core/limits.hpp"
#include "hmm/exchangeable.hpp"
#include "hmm/labels.hpp"
#include "hmm/split.hpp"
#include "hmm/typical.hpp"
#include "judge/selection.hpp"
#include "markovkit/labels.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr std::size_t most_states_to_split = 4;

class HMMKind {
 public:
  using Model = HMM;
  static constexpr std::string_view counted = "states";

  explicit HMMKind(HMMOptions options) : options_(std::move(options)) {}

  const Control& control() const { return options_.control; }

  Fit<HMM> fit(const Sequences& data, std::size_t states, const HMM* like) const {
    HMMOptions options = with_states(options_, states, data);
    // The default rule depends on the number of sequences, and a fold has fewer.
    if (like != nullptr && like->start_rule() != StartRule::fixed)
      options.start = like->start_rule();
    return fit_hmm(data, options);
  }

  Fit<HMM> regrow(const Sequences& data, const HMM& smaller, const Fit<HMM>& larger) const {
    const bool any = allows_every_move(larger.model);
    const std::size_t last = smaller.states() - 1;
    Fit<HMM> best = larger;
    const auto consider = [&](std::size_t state, std::size_t iterations) {
      Fit<HMM> fit = train(with_state_split(smaller, state, larger.model), data, iterations);
      if (!fit.degenerate && objective(fit) > objective(best)) best = std::move(fit);
    };
    for (std::size_t k = 0; k < (any ? std::min(last + 1, most_states_to_split) : 1); ++k) {
      if (best.stop_reason != StopReason::stopped) consider(last - k, options_.max_iterations);
    }
    // If every split collapses in training, the smaller model itself is still sound.
    if (best.log_likelihood == larger.log_likelihood) consider(last, 0);
    // A probability of zero in the smaller model was still free.
    const double lift = 2 * (best.log_likelihood - larger.log_likelihood);
    best.parameter_count = larger.parameter_count;
    best.aic = larger.aic - lift;
    best.bic = larger.bic - lift;
    if (lift != 0) best.starts = larger.starts + 1;
    return best;
  }

  double log_complete(const HMM& model, const Sequences& data) const {
    return model.viterbi(data, control()).log_probability;
  }

 private:
  static double objective(const Fit<HMM>& fit) {
    return fit.log_likelihood + fit.model.log_prior();
  }

  Fit<HMM> train(const HMM& start, const Sequences& data, std::size_t iterations) const {
    TrainOptions training = training_of(options_);
    training.max_iterations = iterations;
    Fit<HMM> fit = start.fit(data, training);
    const std::vector<std::size_t> order = canonical_order_at(fit.model, data.inputs());
    if (std::ranges::is_sorted(order) || !states_are_exchangeable(fit.model, data)) return fit;
    // Training on from the renumbered model makes its warnings name the right states.
    const HMM sorted = fit.model.permuted(order).with_names(start.names());
    return fit.stop_reason == StopReason::stopped ? fit : sorted.fit(data, training);
  }

  HMMOptions options_;
};

/// Refuses, before any fit, the options that suit one number of states only.
void check_sizes(const Sequences& data, const SelectOptions& options, const HMMOptions& fitting) {
  const std::vector<std::size_t> sizes = sizes_to_try(options.sizes, HMMKind::counted);
  if (sizes.back() > data.rows())
    fail("cannot fit {} states to {} rows", sizes.back(), data.rows());
  if (sizes.size() == 1) return;
  if (const auto* kind = std::get_if<TopologyKind>(&fitting.topology);
      kind != nullptr && *kind == TopologyKind::full)
    check_limit("the largest number of states to try", sizes.back(), limit::dense_states);
  const char* option = !std::holds_alternative<TopologyKind>(fitting.topology)
                           ? "a mask as topology"
                       : !fitting.state_names.empty() ? "state_names"
                       : fitting.start && !std::holds_alternative<StartRule>(*fitting.start)
                           ? "probabilities as start"
                           : nullptr;
  if (option != nullptr)
    fail("{} would suit one number of states only, and {} are to be tried", option, sizes.size());
}

}  // namespace

Sequences prepare_selection(const Sequences& data, const SelectOptions& options,
                            HMMOptions& fitting) {
  check_sizes(data, options, fitting);
  // Folds must hide labels along with their rows, and all know the same alphabet.
  Sequences whole = data;
  if (const auto labels = std::exchange(fitting.labels, std::nullopt)) {
    if (fitting.state_names.empty()) fitting.state_names = label_names(*labels);
    whole = with_labels(data, *labels, fitting.state_names);
  }
  if (fitting.emission == Family::categorical) whole = whole.as_symbols();
  return whole;
}

HMMOptions with_states(HMMOptions options, std::size_t states, const Sequences& data) {
  options.states = states;
  // States that no label names go by their numbers.
  auto& names = options.state_names;
  while (!names.empty() && names.size() < std::min(states, data.rows()))
    names.push_back(std::to_string(names.size()));
  return options;
}

TrainOptions training_of(const HMMOptions& options) {
  return {.method = options.method,
          .max_iterations = options.max_iterations,
          .tolerance = options.tolerance,
          .progress = options.progress,
          .control = options.control,
          .labels = options.labels};
}

}  // namespace detail

Selection<HMM> select_hmm(const Sequences& data, const SelectOptions& options,
                          const HMMOptions& fitting) {
  HMMOptions each = fitting;
  const Sequences whole = detail::prepare_selection(data, options, each);
  return detail::select_size(detail::HMMKind(std::move(each)), whole, options);
}

}  // namespace markovkit
