#pragma once

#include <optional>
#include <string>

#include "command.hpp"
#include "markovkit/data_file.hpp"
#include "markovkit/fit_hmm.hpp"

/// What the commands that fit hidden Markov models share.
namespace markovkit::cli {

struct Fitting {
  std::string data;
  std::optional<std::string> output;
  ReadOptions reading;
  HMMOptions options;
  bool json = false;

  /// Reads the data as the options imply, and takes their labels into the options.
  Dataset read(const HMM* model);
  bool model_on_stdout() const { return output == "-" || output == "/dev/stdout"; }
  /// Prints a summary, on standard error if the model has taken standard output.
  void present(const std::string& text) const;
};

/// Every option of `fit_hmm` but the number of states, and those for input and output.
void add_fitting_options(const Command& command, Fitting& fitting);

HMM remembering_columns(const HMM& model, const Dataset& data);

}  // namespace markovkit::cli
