#pragma once

#include <cstdint>
#include <exception>

#include "core/inputs.hpp"
#include "core/workers.hpp"
#include "hmm/observations.hpp"
#include "markovkit/hmm.hpp"
#include "transition/chain.hpp"

namespace markovkit::detail {

/// What stays the same through one call of the engine.
struct Job {
  /// With `viterbi` the recursions maximise over paths instead of summing.
  Job(const Chain& hidden, const Emission& emitted, const Sequences& sequences,
      const Control& settings, bool maximizing = false)
      : chain(hidden),
        emission(emitted),
        observations(sequences, emitted),
        data(observations.data()),
        control(settings),
        viterbi(maximizing),
        workers(settings, sequences.rows()) {
    check_input_count(data.covariates(), InputKind::covariates,
                      chain.transitions().covariate_count());
    check_input_count(data.regressors(), InputKind::regressors, emission.regressor_count());
    if (chain.step_weights() != nullptr) chain.step_weights()->check(data);
  }

  const Chain& chain;
  const Emission& emission;
  Observations observations;
  const Sequences& data;
  const Control& control;
  bool viterbi;
  mutable Workers workers;
  /// Whether the pass under way lets tiny predictions go and bounds the error, instead of keeping
  /// them in the log domain. It throws NeedsLogDomain if they turn out to matter.
  mutable bool lenient = false;
};

struct NeedsLogDomain : std::exception {};

/// In a lenient pass, the most that a normalised prediction may be off where a stream leaves it.
inline constexpr double join_error = 1e-240;

/// What a run over streams produces besides their likelihoods and boundary vectors. Arrays have a
/// row per row of the data, and null ones are not wanted.
struct Goal {
  Direction direction = Direction::forward;
  /// Whether the forward pass is followed by smoothing or a traceback.
  bool two_sided = false;
  /// Whether this run is the call's main pass, which reports progress.
  bool counts_as_progress = false;
  /// Going backward through one stream it is beta of the row before each, normalised, in the order
  /// of the run.
  double* filtered = nullptr;
  /// Log alpha, or log beta going backward, of whole sequences.
  double* logs = nullptr;
  double* smoothed = nullptr;
  /// The Viterbi path, or each step's most probable state.
  std::int32_t* states = nullptr;
  Statistics* statistics = nullptr;
};

/// Consecutive steps of one sequence that run in one lane. Its vectors are N logs each, and null
/// results are not wanted.
struct Stream {
  std::size_t sequence = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
  /// The prediction for the first row run, at most one in each state; null for the model's start.
  const double* entry = nullptr;
  /// Up to a constant, P(rows from `end` on | state at `end`). A two-sided run needs it, and
  /// `exit`, unless the sequence stops there.
  const double* future = nullptr;
  /// The normalised prediction that follows the last row run, and that row's filtered vector. If
  /// the transitions vary, the prediction beyond the end of a sequence means nothing.
  double* exit = nullptr;
  double* last = nullptr;
  /// The posterior at `begin`. For Viterbi it is certain of the path's state.
  double* posterior = nullptr;
  /// The stream's term of the log-likelihood, or of the best path's log-probability. It is
  /// the log of what normalises `last` if that is wanted, and otherwise `exit`.
  double* log_mass = nullptr;

  std::size_t length() const { return end - begin; }
};

}  // namespace markovkit::detail
