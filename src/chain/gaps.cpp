// Maximum likelihood through gaps. Around a gap the chain is a hidden Markov model whose states are
// the contexts, each of which emits its last symbol, so the HMM's engine does the E-step.

#include <cmath>
#include <numeric>

#include "chain/parts.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/probabilities.hpp"
#include "fit/trainer.hpp"
#include "markovkit/emission/categorical.hpp"

namespace markovkit::detail {
namespace {

/// The stretches from the last symbol before a gap until the context is known again. The first row
/// of each is labelled with its context.
struct Bridges {
  Bridges(const Sequences& data, const Alphabet& alphabet, std::size_t order,
          std::size_t contexts) {
    const CodeReader reader(data, alphabet);
    for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
      const double weight = weight_of(data, sequence);
      std::size_t context = 0;
      std::size_t known = 0;
      reader.for_each(sequence, 0, weight > 0 ? data.length(sequence) : 0, [&](auto, Code code) {
        if (code == gap && known >= order) add(context % alphabet.size(), context);
        if (codes.size() > begin_) add(code, -1);
        context = code == gap ? 0 : (context * alphabet.size() + code) % contexts;
        known = code == gap ? 0 : known + 1;
        if (known == order) close(weight);
      });
      close(weight);
    }
  }

  std::vector<std::int32_t> codes, labels;
  std::vector<std::size_t> lengths;
  std::vector<double> weights;

 private:
  void add(std::int64_t code, std::int64_t label) {
    codes.push_back(static_cast<std::int32_t>(code));
    labels.push_back(static_cast<std::int32_t>(label));
  }

  /// A gap that nothing follows says nothing.
  void close(double weight) {
    while (codes.size() > begin_ && codes.back() == gap) codes.pop_back();
    if (codes.size() == begin_ + 1) codes.pop_back();
    labels.resize(codes.size());
    if (codes.size() == begin_) return;
    lengths.push_back(codes.size() - std::exchange(begin_, codes.size()));
    weights.push_back(weight);
  }

  std::size_t begin_ = 0;
};

/// Models and statistics have a cell for each context and symbol, in the order of the HMM's edges.
class BridgeProblem {
 public:
  using Model = std::vector<double>;
  using Statistics = std::vector<double>;

  BridgeProblem(const Bridges& bridges, Statistics known, std::size_t symbols, double pseudocount)
      : known_(std::move(known)),
        symbols_(symbols),
        pseudocount_(pseudocount),
        hidden_(hidden_model(known_.size() / symbols, symbols)) {
    if (bridges.codes.empty()) return;
    const auto alphabet = hidden_.emission().symbols();
    data_ = Sequences(bridges.codes, bridges.lengths)
                .with_symbols({alphabet.begin(), alphabet.end()})
                .with_labels(bridges.labels)
                .with_weights(bridges.weights);
    start_cost_ =
        std::reduce(bridges.weights.begin(), bridges.weights.end()) * std::log(hidden_.states());
  }

  /// Every move is possible, and repeats are favoured: an even start can be a saddle.
  Model start() const {
    Statistics counts = known_;
    for (std::size_t cell = 0; cell < counts.size(); ++cell) {
      counts[cell] += cell % symbols_ == cell / symbols_ % symbols_ ? 1 : 1.0 / symbols_;
    }
    return proportions(counts, counts);
  }

  Expectation<Statistics> expect(const Model& model, const Control& control) const {
    Expectation<Statistics> result = {known_};
    if (data_) {
      const auto found =
          hidden_
              .with_parameters(hidden_.start(), hidden_.transitions().with_probabilities(model),
                               hidden_.shared_emission())
              .expect(*data_, control);
      result.log_likelihood = found.log_likelihood + start_cost_;
      std::ranges::transform(known_, found.transitions, result.statistics.begin(), std::plus());
    }
    for (std::size_t cell = 0; cell < model.size(); ++cell) {
      if (known_[cell] > 0) result.log_likelihood += known_[cell] * std::log(model[cell]);
      if (pseudocount_ > 0) result.objective += pseudocount_ * std::log(model[cell]);
    }
    result.objective += result.log_likelihood;
    return result;
  }

  Model maximize(const Model& model, Statistics counts, Findings& /*findings*/) const {
    for (double& count : counts) count += pseudocount_;
    return proportions(counts, model);
  }

  std::vector<double> coordinates(Model model) const {
    for (double& value : model) value = std::sqrt(value);
    return model;
  }

  std::vector<double> metric(const Model& model, const Statistics& /*counts*/) const {
    return std::vector<double>(model.size(), 1);
  }

  std::optional<Model> rebuild(const Model& model, std::span<const double> point) const {
    Model squares(point.size());
    for (std::size_t cell = 0; cell < point.size(); ++cell) {
      squares[cell] = point[cell] * point[cell];
      if (!std::isfinite(squares[cell]) || (squares[cell] == 0 && model[cell] > 0)) return {};
    }
    return proportions(squares, model);
  }

 private:
  static HMM hidden_model(std::size_t contexts, std::size_t symbols) {
    std::vector<Edge> edges;
    auto emits = Array<double>::filled({contexts, symbols}, 0);
    for (std::size_t cell = 0; cell < contexts * symbols; ++cell) {
      edges.push_back({cell / symbols, cell % contexts, 1.0 / symbols});
      emits(cell / symbols, cell / symbols % symbols) = 1;
    }
    return {Array<double>::filled({contexts}, 1.0 / contexts),
            Transitions::from_edges(contexts, std::move(edges)), Categorical(std::move(emits))};
  }

  /// A row without counts keeps its values.
  Model proportions(std::span<const double> counts, Model model) const {
    for (std::size_t row = 0; row < model.size(); row += symbols_) {
      set_proportional(counts.subspan(row, symbols_), std::span(model).subspan(row, symbols_));
    }
    return model;
  }

  Statistics known_;
  std::size_t symbols_;
  double pseudocount_;
  HMM hidden_;
  std::optional<Sequences> data_;
  /// What the HMM's even start takes off the log-likelihood.
  double start_cost_ = 0;
};

}  // namespace

Trie bridge_gaps(const Sequences& data, const Alphabet& alphabet, std::size_t order,
                 double pseudocount, FitReport& report, const Control& control) {
  const std::size_t symbols = alphabet.size();
  check_order(order);
  if (alphabet.boundary()) fail("gaps cannot be bridged in a chain with boundaries");
  check_limit("the number of possible moves over which gaps are bridged",
              std::pow(symbols, order + 1), limit::bridged_moves,
              "lower the order, or split at the gaps");
  Workers workers(control, 1);
  std::vector<double> known = tally_moves(data, alphabet, order, workers);
  const Bridges bridges(data, alphabet, order, known.size() / symbols);
  if (bridges.codes.empty() && std::ranges::max(known) == 0) {
    fail("no known symbol comes after {} known ones in a row, so there is nothing to fit", order);
  }
  const BridgeProblem problem(bridges, std::move(known), symbols, pseudocount);
  const Stopping stopping = {TrainOptions{}.max_iterations, TrainOptions{}.tolerance};
  const ProgressCallback no_progress;
  Supervisor supervisor(control, no_progress);
  Run<BridgeProblem> run(problem, problem.start(), true, supervisor.control());
  train(run, stopping, supervisor);

  report = report_on(run, stopping, supervisor);
  // The chain is made from these counts, which is one more M-step.
  Findings none;
  report.history.push_back(
      problem.expect(problem.maximize(run.model(), run.statistics(), none), control)
          .log_likelihood);
  complete(report, stopping, 1);
  return {run.statistics(), symbols, order};
}

}  // namespace markovkit::detail
