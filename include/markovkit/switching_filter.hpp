#pragma once

#include <filesystem>
#include <string>

#include "markovkit/path_results.hpp"
#include "markovkit/streaming.hpp"
#include "markovkit/switching.hpp"

namespace markovkit {

/// Filters one sequence of a switching autoregression as its rows arrive, by the rules of
/// streaming.hpp. It remembers the latest complete set of lags and the rows since, so its memory
/// grows only within a gap.
class SwitchingFilter : Streaming {
 public:
  explicit SwitchingFilter(const SwitchingAutoregression& model);

  /// Takes the next rows. Returns rows x N, as the model's `filter` does.
  Array<double> update(const Sequences& rows, const Control& control = {});
  /// The rows that follow. Throws InputError until there has been a complete set of lags.
  Forecast forecast(const ForecastOptions& options = {}) const;
  /// Begins another sequence.
  void restart();

  const SwitchingAutoregression& model() const;
  using Streaming::steps;
  double log_likelihood() const;
  /// For `stream_from_json` and `load_stream`.
  std::string to_json() const;
  void save(const std::filesystem::path& path) const;

 private:
  friend struct StreamFile;
};

/// The CSV of `write_decoding`, each row as soon as it has arrived. The method must be `filter`.
void stream_decoding(const SwitchingAutoregression& model, const Feed& feed, DecodeMethod method,
                     OutputFile& out);

}  // namespace markovkit
