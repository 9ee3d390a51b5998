#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/interrupt.hpp"
#include "core/numbers.hpp"
#include "core/workers.hpp"
#include "hmm/blocks.hpp"
#include "kernels/recursions.hpp"
#include "kernels/single_row.hpp"
#include "markovkit/hmm.hpp"

/// The recursions one step at a time, for answers that the engine's blocks do not give.
///
/// A *belief* is N probabilities that cannot underflow. Each is held as itself if it is at least
/// `least_plain`, and otherwise as its log, which the sign gives away.
namespace markovkit::detail {

using kernels::least_plain;
inline constexpr double log_least_plain = -322.36191301916637;

inline double held_log(double held) {
  return held > 0 ? std::log(held) : held;
}
inline double held_plain(double held) {
  // The library is slow to report an underflow.
  return held > 0 ? held : held < -746 ? 0 : std::exp(held);
}
inline double hold_log(double log) {
  return log > log_least_plain ? std::exp(log) : log;
}
inline double hold_plain(double probability) {
  return probability >= least_plain ? probability : std::log(probability);
}

/// The probability exp(log) x factor, where the factor is at least `least_plain`.
struct Mass {
  double log = 0;
  double factor = 1;
};

/// Writes the belief prediction x exp(logs), normalised, and returns what it was divided by. If
/// that is zero its log is minus infinity, and `out` is spoilt.
Mass weigh(std::span<const double> prediction, const double* logs, double* out);

/// Viterbi's counterpart: adds the logs to the scores, subtracts the best sum and returns it.
double add_and_shift(std::span<double> scores, std::span<const double> logs);

/// The lowest state whose score ties with the best.
std::size_t best_state(std::span<const double> scores);

/// Takes a row's number and its N log-densities, which it may overwrite. A label makes the other
/// states impossible.
using RowVisitor = std::function<void(std::size_t row, std::span<double> logs)>;

/// Visits the rows from `first` up to `last` in order.
void for_each_row(BlockScorer& scorer, std::size_t first, std::size_t last, Workers& workers,
                  const RowVisitor& visit);
/// Visits the rows that a stream is given, and checks their covariates. `continued` says that the
/// first row is not a sequence's first.
void for_each_row(const HMM& model, const Sequences& data, const Control& control,
                  const RowVisitor& visit, bool continued);

/// T x D, or T for one column: the values as the emission reads them, with symbols as its indices.
Array<double> values_as_read(const Emission& emission, const Sequences& data);

/// Throws the InputError for a row that no path explains.
[[noreturn]] void fail_impossible(const Sequences& data, std::size_t row);

/// A model's move from one step to the next, in a sequence that goes on. Not for sharing between
/// threads.
class Moves {
 public:
  /// The edges into one state, by rising source.
  struct Source {
    std::uint32_t state = 0;
    std::size_t edge = 0;
  };

  struct Best {
    std::uint32_t state = 0;
    double score = -infinity;
  };

  explicit Moves(const HMM& model);

  /// Makes this the move into a step of a sequence, given that step's covariates. A call can be
  /// interrupted here.
  void aim(std::size_t step, std::span<const double> covariates) {
    heed_interrupts_before(edge_count());
    if (model_.transitions().varies()) vary(step, covariates);
  }
  void aim(const Sequences& data, std::size_t row) {
    heed_interrupts_before(edge_count());
    if (model_.transitions().varies())
      vary(data.inputs().first_step + row - data.offset(data.sequence_of(row)),
           data.covariates().row(row));
  }

  const HMM& model() const { return model_; }
  std::size_t states() const { return start_.size(); }
  std::size_t edge_count() const { return sources_.size(); }
  /// The belief before the first row.
  std::span<const double> start() const { return start_; }
  /// For each state, the log of the probability that a sequence stops there; 0 without such.
  std::span<const double> log_end() const { return log_end_; }
  std::span<const Source> sources(std::size_t to) const {
    return std::span(sources_).subspan(offsets_[to], offsets_[to + 1] - offsets_[to]);
  }
  /// Where a state's sources begin among those of all states.
  std::size_t first_source(std::size_t to) const { return offsets_[to]; }
  /// Whether every move is allowed, which makes a value per edge an N x N matrix.
  bool full() const { return edge_count() == states() * states(); }
  /// The log of each edge's probability, and then some padding.
  const std::vector<double>& log_weights();

  /// Writes the belief a step later. It sums to less than one if the sequence might have stopped.
  void predict(std::span<const double> belief, std::span<double> out);
  /// `predict`, and then `weigh`. `plain` is the belief as plain numbers, and becomes the result as
  /// such unless that is impossible. Reading it spares the next step a wait for any logs.
  Mass advance(std::span<const double> belief, const double* logs, double* out, double* plain);
  /// Writes P(source | `to`, the rows behind `belief`) for each of `sources(to)`; zeros if no
  /// source can lead there.
  void shares(std::span<const double> belief, std::size_t to, double* out);
  /// Writes for each edge its source's share, as above, times its target's entry of `later`.
  void shares_by_edge(std::span<const double> belief, std::span<const double> later, double* out);
  /// The source with the highest score once the move's log is added. Ties go to the lowest.
  Best best_source(std::span<const double> scores, std::size_t to) {
    const std::vector<double>& logs = log_weights();
    Best best;
    for (const Source& source : sources(to)) {
      const double score = scores[source.state] + logs[source.edge];
      if (score - kernels::tie_tolerance > best.score) best.state = source.state;
      best.score = std::max(best.score, score);
    }
    return best;
  }
  /// The same for every state, valid until the next call.
  std::span<const Best> best_sources(std::span<const double> scores);

 private:
  void vary(std::size_t step, std::span<const double> covariates);
  void add_going_on();
  /// Writes the sources' shares from logs, and returns the log of their total.
  double shares_from_logs(std::span<const double> belief, std::size_t to, double* out);

  HMM model_;
  const kernels::SingleRowKernels* kernels_ = &kernels::single_row();
  std::vector<double> start_, log_end_, weights_, log_weights_, scratch_, work_;
  std::vector<Best> bests_;
  std::vector<Source> sources_;
  std::vector<std::size_t> offsets_;
};

/// The filter of one sequence, which may go on.
struct Tracker {
  explicit Tracker(const HMM& model)
      : moves(model),
        belief(moves.start().begin(), moves.start().end()),
        previous(belief),
        plain(model.start().begin(), model.start().end()) {}

  /// Takes a row's N log-densities. Returns false, having changed nothing, if it is impossible.
  bool step(std::span<const double> covariates, const double* logs);
  /// Takes the rows of one sequence, and calls `after(row)` after each. Throws InputError at the
  /// first that is bad or impossible.
  void observe(const Sequences& rows, const Control& control,
               const std::function<void(std::size_t)>& after = {});
  void restart();
  /// log P(the rows so far), whether or not the sequence stops here.
  double log_likelihood() const { return total.value() + std::log(factor); }
  /// The belief given that the sequence stops here; empty if it cannot.
  std::vector<double> closed() const;

  Moves moves;
  /// Given the rows so far and, just after a step, the belief before it.
  std::vector<double> belief, previous;
  /// The belief as plain numbers, which may have underflowed.
  std::vector<double> plain;
  std::size_t steps = 0;
  /// The step of its sequence at which the first row stood.
  std::size_t first_step = 0;
  /// The likelihood is exp(total) x factor, which spares most steps a log.
  Sum total;
  double factor = 1;
};

/// Draws paths backwards through consecutive `beliefs`, each given the rows up to its own, into the
/// columns of `out` from `first` on. `aim(row)` sets `moves` to the move into that column's row.
void draw_paths(Moves& moves, std::span<const double> beliefs, std::uint64_t seed,
                std::size_t first, Array<std::int32_t>& out,
                const std::function<void(std::size_t)>& aim);

/// The rows that follow a belief, which is that after `step` steps of a sequence.
Forecast forecast_after(Moves& moves, std::span<const double> belief, std::size_t step,
                        const ForecastOptions& options);

}  // namespace markovkit::detail
