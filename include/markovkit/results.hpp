#pragma once

#include <functional>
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

/// CSV with the model's columns and then the state.
void write_draw(const HMM& model, const Draw& draw, OutputFile& out);

struct ScoreOptions {
  bool per_sequence = false;
  bool json = false;
  Control control = {};
};

/// The log-likelihood as a line of text, as CSV with a row per sequence, or as a JSON object.
void write_score(const HMM& model, const Sequences& data, const ScoreOptions& options,
                 OutputFile& out);

/// CSV with each parameter's name and value, and the log-likelihood's derivative by it.
void write_gradient(const HMM& model, const Sequences& data, const Control& control,
                    OutputFile& out);

/// One object with the members of FitReport, and the model file under "model".
std::string to_json(const Fit<HMM>& fit);

}  // namespace markovkit
