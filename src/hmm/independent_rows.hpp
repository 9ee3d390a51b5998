#pragma once

#include <cstdint>
#include <vector>

#include "markovkit/hmm.hpp"

/// Passes that need no recursion: they draw the state of every row afresh from the start
/// distribution, which makes the model a mixture, or else every row has a label.
namespace markovkit::detail {

/// Whether a row's state follows from that of the row before.
enum class Rows { chained, independent };

/// What a pass produces. Arrays have a row per row of the data, and null ones are not wanted.
struct RowGoal {
  double* log_densities = nullptr;
  double* posteriors = nullptr;
  /// The most probable states. The pass then scores the rows together with these, and does no more.
  std::int32_t* states = nullptr;
  /// Each row counts as a start and as a move from its state to itself.
  Statistics* statistics = nullptr;
  /// Whether the rows are chained after all, but `KnownMoves` suit them. Only the score and the
  /// statistics can then be had, and an impossible sequence is no error.
  bool along_labels = false;
};

/// Each sequence's log-likelihood. Throws InputError for an impossible row if more is wanted of it
/// than its score.
std::vector<double> run_rows(const HMM& model, const Sequences& data, const RowGoal& goal,
                             const Control& control);

// Each of these is the HMM's own method if the rows are chained.

double log_likelihood(const HMM& model, const Sequences& data, Rows rows, const Control& control);
Path viterbi(const HMM& model, const Sequences& data, Rows rows, const Control& control);
/// For independent rows the model must be `apart`.
Statistics expect(const HMM& model, const Sequences& data, Rows rows, const Control& control);
Draw sample(const HMM& model, const Inputs& inputs, std::size_t length,
            std::optional<std::uint64_t> seed, Rows rows, const Control& control);

/// The rows that follow so many sequences of independent rows.
Forecast forecast_rows(const HMM& model, std::size_t sequences, const ForecastOptions& options);

/// Transitions that never leave a state, and so have no parameters.
Transitions staying(std::size_t states);
/// The model with such transitions, and the stationary distribution of its own as its start.
HMM apart(const HMM& model);
/// Transitions that stay with the probability `persistence`, and otherwise draw from `weights`.
Transitions redrawing(const Array<double>& weights, double persistence = 0);
/// The model whose chained rows are distributed like this one's independent rows.
HMM together(const HMM& model);

}  // namespace markovkit::detail
