#pragma once

#include <string>

#include "markovkit/data_file.hpp"
#include "markovkit/hmm.hpp"
#include "markovkit/output_file.hpp"

/// Forecasts, residuals and the bootstrap as the program writes them, by the rules of results.hpp.
/// What is not known is an empty cell, or null.
namespace markovkit {

struct ForecastOutput {
  std::size_t steps = 1;
  double level = 0.95;
  bool json = false;
  Control control = {};
};

/// CSV with a row per sequence and step, or an object of arrays with those rows.
void write_forecast(const HMM& model, const Dataset& data, const ForecastOutput& options,
                    OutputFile& out);

/// CSV with a row per step, in the order of the file and after its own columns. The data must be a
/// table that was read with `keep_text`.
void write_residuals(const Residuals& residuals, const Dataset& data, OutputFile& out);
/// One object with the checks and, unless `checks_only`, the residuals in the order of the file.
void write_residuals_json(const Residuals& residuals, const Dataset& data, bool checks_only,
                          OutputFile& out);

/// The object of any StandardErrors, and what became of the replicates.
std::string to_json(const Bootstrap& bootstrap);

}  // namespace markovkit
