#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "markovkit/data_file.hpp"
#include "markovkit/hmm.hpp"
#include "markovkit/output_file.hpp"

/// Results as the program writes them. Text in CSV never becomes a spreadsheet formula, and
/// `read_data` reads it back unchanged. In JSON, minus infinity is written as -1e999.
namespace markovkit {

enum class DecodeMethod { viterbi, smooth, filter };

/// "viterbi", "smooth" or "filter". Throws InputError, listing them, for any other name.
DecodeMethod parse_decode_method(std::string_view name);

enum class DecodeFormat {
  /// A row per step, in the order of the file and after its own columns.
  csv,
  /// CSV with a row per run of one state. `start` counts from 0 and `end` is excluded.
  segments,
  /// The same runs as BED4.
  bed,
  json,
};

struct DecodeOptions {
  DecodeMethod method = DecodeMethod::viterbi;
  DecodeFormat format = DecodeFormat::csv;
  /// Told the fraction written so far, starting with 0 once the states are known.
  std::function<void(double fraction)> writing = {};
  Control control = {};
};

/// Decodes the data and streams the states to `out`, with their probabilities if the method has
/// them and the format has a row per step. A table must have been read with `keep_text`. Returns
/// warnings, such as that the states chosen step by step are not a possible path.
std::vector<std::string> write_decoding(const HMM& model, const Dataset& data,
                                        const DecodeOptions& options, OutputFile& out);

/// CSV with the model's columns and then, if the draw has states, a column named `hidden`.
void write_draw(const DataLayout& model, const Draw& draw, OutputFile& out,
                std::string_view hidden = "state");

struct SampleOptions {
  std::size_t length = 0;
  /// Without it the values are fresh.
  std::optional<std::uint64_t> seed = {};
  Control control = {};
  /// A row for each step, if the model takes covariates or regressors.
  Inputs inputs = {};
};

/// Draws one sequence and writes it as CSV.
void write_sample(const HMM& model, const SampleOptions& options, OutputFile& out);

struct ScoreOptions {
  bool per_sequence = false;
  bool json = false;
  Control control = {};
};

/// The log-likelihood as a line of text, as CSV with a row per sequence, or as a JSON object.
/// `total` and `each` work it out, if it is asked for.
void write_score(const std::function<double()>& total,
                 const std::function<std::vector<double>()>& each, const Sequences& data,
                 const ScoreOptions& options, OutputFile& out);

template <class Model>
requires requires(const Model& model, const Sequences& data) {
  model.log_likelihoods(data);
}
void write_score(const Model& model, const Sequences& data, const ScoreOptions& options,
                 OutputFile& out) {
  write_score([&] { return model.log_likelihood(data, options.control); },
              [&] { return model.log_likelihoods(data, options.control); }, data, options, out);
}

/// CSV with each parameter's name and value, and the log-likelihood's derivative by it.
void write_gradient(const HMM& model, const Sequences& data, const Control& control,
                    OutputFile& out);

/// One object with the members of FitReport, and the model file under "model".
std::string to_json(const FitReport& fit, std::string model_file);
template <class Model>
std::string to_json(const Fit<Model>& fit) {
  return to_json(fit, to_json(fit.model));
}
/// The same with "standard_errors".
std::string to_json(const Fit<HMM>& fit);

}  // namespace markovkit
