#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "markovkit/hmm.hpp"

/// Answers for one sequence whose rows arrive over time. They are as exact as the model's own, and
/// how the rows are cut into blocks changes none of their bits.
///
/// Unlike models these objects change, so each belongs to one thread at a time. An `update` that
/// throws, for a bad value or a row that the model cannot explain, has changed nothing.
namespace markovkit {

namespace detail {
struct StreamState;
}

/// What every stream has.
class Streaming {
 public:
  /// For online EM, the model as it now stands.
  const HMM& model() const;
  /// The rows of this sequence so far.
  std::size_t steps() const;

  /// The model and all that the stream remembers, as JSON. `save` writes it atomically.
  std::string to_json() const;
  void save(const std::filesystem::path& path) const;

 protected:
  explicit Streaming(std::unique_ptr<detail::StreamState> state);
  Streaming(const Streaming& other);
  Streaming(Streaming&& other) noexcept;
  Streaming& operator=(const Streaming& other);
  Streaming& operator=(Streaming&& other) noexcept;
  ~Streaming();

  detail::StreamState& state() const { return *state_; }

 private:
  friend struct StreamFile;
  std::unique_ptr<detail::StreamState> state_;
};

/// P(state | the rows so far), in constant memory.
class Filter : public Streaming {
 public:
  explicit Filter(const HMM& model);

  /// One row, without allocating. A symbol is its index in the emission's `symbols()`, and NaN is
  /// missing. Returns `probabilities()`.
  std::span<const double> update(double value) { return update_row({&value, 1}); }
  std::span<const double> update_row(std::span<const double> row,
                                     std::span<const double> covariates = {},
                                     std::span<const double> regressors = {});
  /// The next rows, with any labels and covariates. Returns rows x N, as `HMM::filter` does.
  Array<double> update(const Sequences& rows, const Control& control = {});
  /// Begins another sequence.
  void restart();

  /// Valid until the next change. Before any row, the model's start.
  std::span<const double> probabilities() const;
  /// log P(the rows so far). With end probabilities, it does not count on the sequence stopping.
  double log_likelihood() const;
  /// The rows that follow, of which there must have been one at least.
  Forecast forecast(const ForecastOptions& options = {}) const;
};

/// P(state at t | the rows up to t + lag). Memory, and the time for a row, are `lag` times those
/// of a step of the filter.
class FixedLagSmoother : public Streaming {
 public:
  FixedLagSmoother(const HMM& model, std::size_t lag);

  /// N probabilities for each row that `lag` others have now followed; perhaps none.
  Array<double> update(const Sequences& rows, const Control& control = {});
  /// Ends the sequence, and returns its other rows given all of it. Another may then begin.
  Array<double> finish();

  std::size_t lag() const;
};

/// The most probable path, each state as soon as no later row can change it. That takes until the
/// best paths to all states agree on it. In a chain whose states do not all lead to one another
/// they may never do so, and memory then grows by 8 N bytes a row.
class StreamingViterbi : public Streaming {
 public:
  explicit StreamingViterbi(const HMM& model);

  /// The states that have now become settled; perhaps none.
  Array<std::int32_t> update(const Sequences& rows, const Control& control = {});
  /// Ends the sequence, and returns its other states. Another may then begin.
  Array<std::int32_t> finish();

  /// How many rows wait for their state.
  std::size_t pending() const;
  /// Of the best path through the rows so far, or through the sequence just finished.
  double log_probability() const;
};

struct OnlineOptions {
  /// Block k, from 1, has `block` x k^`growth` rows, rounded up to a multiple of `block`. Growing
  /// blocks let the estimates settle; with a growth of 0 they follow a process that drifts.
  std::size_t block = 100;
  double growth = 1;
};

/// Trains from a model in one pass, keeping only `block` rows. After each block the parameters move
/// towards its M-step, each state's by the share of the evidence about it that is new.
class OnlineEM : public Streaming {
 public:
  explicit OnlineEM(const HMM& model, const OnlineOptions& options = {});

  /// Returns the rows' filtered probabilities, each under the model that stood when it came.
  Array<double> update(const Sequences& rows, const Control& control = {});
  /// Ends the sequence. Another may then begin, and training goes on.
  void finish();

  /// The M-steps so far.
  std::size_t updates() const;
  /// Of all rows so far, each predicted by the model that stood when it came.
  double log_likelihood() const;
};

/// Resumes a stream exactly where it was saved. Throws InputError, starting with the source, for
/// anything but a saved stream of this class.
template <class Stream>
Stream stream_from_json(std::string_view text, std::string_view source = "stream");
template <class Stream>
Stream load_stream(const std::filesystem::path& path);

}  // namespace markovkit
