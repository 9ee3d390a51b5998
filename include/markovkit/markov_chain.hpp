#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "markovkit/analysis.hpp"
#include "markovkit/backtest.hpp"
#include "markovkit/hmm.hpp"
#include "markovkit/text.hpp"

namespace markovkit {

namespace detail {
struct ChainParts;
}

inline constexpr std::size_t max_order = 64;

/// Symbols, the oldest first.
using Context = std::vector<Symbol>;

/// The moves that were counted or given, without the zeros between them. Each has a place in every
/// list. Counts and intervals are empty for a chain that has no counts.
struct MoveTable {
  /// Indices into the chain's contexts and symbols.
  std::vector<std::size_t> contexts = {}, symbols = {};
  std::vector<double> probabilities = {}, counts = {}, lower = {}, upper = {};
};

struct ChainScore {
  /// The total and the number of symbols that it is of, both with the weights of the sequences.
  double log_likelihood = 0;
  double symbols = 0;
  /// exp(-log_likelihood / symbols); NaN if there are none.
  double perplexity = 0;
  std::vector<double> log_likelihoods = {};
};

/// A Markov chain over M symbols, in which each depends on the `order()` symbols before it. It is
/// an immutable value, cheap to copy and safe to share between threads. Its memory follows the
/// contexts that were seen or given; any other is treated as the longest ending of it that was.
///
/// Missing values are summed over: the chain moves through a gap unseen. Unless the chain has a
/// start or boundaries, a sequence's first `order()` consecutive symbols are taken as given and not
/// scored. Every call throws InputError for a symbol that is not in the alphabet, unless the chain
/// has a symbol for the unknown.
class MarkovChain {
 public:
  /// A chain of order 1. The symbols are 0 to M - 1 unless they are given.
  explicit MarkovChain(const Transitions& transitions, std::vector<Symbol> symbols = {});
  /// A chain of any order, from a row of M probabilities for each context. Without `contexts` there
  /// are M^order rows, counting through the symbols with the latest one fastest.
  static MarkovChain from_table(Array<double> probabilities, std::size_t order,
                                std::vector<Symbol> symbols = {},
                                const std::vector<Context>& contexts = {});
  explicit MarkovChain(std::shared_ptr<const detail::ChainParts> parts);

  /// With a start the first symbols are scored too. It is StartRule::stationary or, for order 1,
  /// the distribution of the first symbol. An empty `start` removes it.
  MarkovChain with_start(const std::optional<Start>& start) const;
  /// `names.states` is not used: the symbols are the names.
  MarkovChain with_names(Names names) const;
  /// Remembers that its data are files of plain text.
  MarkovChain with_text(std::optional<TextFormat> text) const;

  std::size_t order() const;
  std::span<const Symbol> symbols() const;
  /// The symbol that stands for every one that is not among them, if there is one.
  std::optional<Symbol> unknown() const;
  const std::optional<Start>& start() const { return start_; }
  const Names& names() const { return *names_; }
  const std::optional<TextFormat>& text() const { return text_; }
  /// Whether the chain came from data, and so has counts.
  bool counted() const;
  /// M - 1 for each context that was seen; for given probabilities, those that are free and not 0.
  std::size_t parameter_count() const;

  /// The C contexts, in the order of their symbols: for order 1 every symbol, and otherwise those
  /// that were seen or given.
  std::vector<Context> contexts() const;
  /// C x M: the probability of each symbol after each context.
  Array<double> transitions() const;
  /// C x M: how often it came there. This and `interval` throw InputError unless `counted()`.
  Array<double> counts() const;
  /// C x M: Wilson's interval for each probability, from the counts without any smoothing.
  Interval interval(double level = 0.95) const;
  /// All three for a chain whose C x M is too large to form.
  MoveTable table(double level = 0.95) const;

  ChainScore score(const Sequences& data, const Control& control = {}) const;
  /// Summed over the sequences. An impossible sequence scores minus infinity.
  double log_likelihood(const Sequences& data, const Control& control = {}) const;
  std::vector<double> log_likelihoods(const Sequences& data, const Control& control = {}) const;
  /// Throws InputError if no symbol is scored.
  double perplexity(const Sequences& data, const Control& control = {}) const;

  /// The distribution of each of the `steps` symbols that follow each sequence. A sequence that is
  /// shorter than the order is an InputError, unless the chain has estimates of lower orders.
  Forecast forecast(const Sequences& data, std::size_t steps, const Control& control = {}) const;
  Forecast forecast(const Sequences& data, const ForecastOptions& options) const;
  /// M: the distribution of the symbol that comes `steps` after the history, which may be empty.
  Array<double> predict(const Context& history, std::size_t steps = 1,
                        const Control& control = {}) const;

  /// `length` symbols as indices into `symbols()`, or fewer if a chain with boundaries ends first.
  /// It begins at its start if it has one; or else after a context of its data, drawn by its count;
  /// or else in its stationary distribution. The draw has no states.
  Draw sample(std::size_t length, std::optional<std::uint64_t> seed = {},
              const Control& control = {}) const;
  /// The same, going on from a history.
  Draw sample_after(const Context& history, std::size_t length,
                    std::optional<std::uint64_t> seed = {}, const Control& control = {}) const;

  /// The same order, symbols and smoothing, fitted to other data. Of given probabilities, zeros
  /// stay zero and rows that the data do not reach keep their values.
  Fit<MarkovChain> fit(const Sequences& data, const Control& control = {}) const;
  /// Writes the model file atomically.
  void save(const std::filesystem::path& path) const;

  /// The same process as a chain of order 1 on N states, which is what the analysis below is about.
  /// Up to order 1 the states are the symbols. Above it they are the contexts, followed by any
  /// other histories that they lead to, each known by the longest ending of it that was seen.
  /// Throws InputError if that chain has more than 2^25 moves.
  const Transitions& state_transitions() const;
  std::vector<Context> states() const;
  /// Throws InputError if it is not one of `states()`.
  std::size_t state_index(const Context& state) const;

  /// An HMM with those states, each of which emits its last symbol. Its `smooth` and `viterbi` fill
  /// in gaps. It starts as this chain does, or else evenly. Throws InputError with boundaries.
  HMM as_hmm() const;

  /// These are the functions of analysis.hpp.
  std::vector<CommunicatingClass> classes() const;
  std::size_t period() const;
  Array<double> stationary(const Control& control = {}) const;
  Array<double> stationary_distributions(const Control& control = {}) const;
  Absorption absorption(const Control& control = {}) const;
  Array<double> mean_first_passage(const Control& control = {}) const;
  Array<double> mean_first_passage(std::span<const std::size_t> targets,
                                   const Control& control = {}) const;
  double entropy_rate(const Control& control = {}) const;
  double mixing_rate(const Control& control = {}) const;
  /// M: the share of each symbol in the long run.
  Array<double> frequencies(const Control& control = {}) const;

  const detail::ChainParts& parts() const { return *parts_; }

 private:
  std::shared_ptr<const detail::ChainParts> parts_;
  std::optional<Start> start_;
  std::shared_ptr<const Names> names_;
  std::optional<TextFormat> text_;
};

/// The chain of an HMM's states, with its start and with their names as symbols. If the model has
/// end probabilities, this is the chain of a sequence that goes on. Throws InputError if its
/// transitions vary from step to step.
MarkovChain hidden_chain(const HMM& model);

/// For `backtest`.
std::unique_ptr<Forecaster> forecaster(const MarkovChain& model);

/// The text of the model file, which `from_json<MarkovChain>` reads back bit for bit.
std::string to_json(const MarkovChain& model);
/// The parameters as aligned tables for people.
std::string describe(const MarkovChain& model);

template <>
std::string Fit<MarkovChain>::summary() const;

}  // namespace markovkit
