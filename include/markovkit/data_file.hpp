#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "markovkit/hmm.hpp"

namespace markovkit {

namespace detail {
struct TableSource;
}

/// How to read a data file. Only `emission` and `control` apply to FASTA.
struct ReadOptions {
  /// The columns that hold the observations. Without them, a plain choice is made, and any other
  /// is an error that lists the candidates.
  std::vector<std::string> columns = {};
  /// The column whose values name the sequences; their rows may be interleaved. Empty for none.
  std::optional<std::string> by = {};
  /// The column of known states, for `labels` in a fit, and that of the sequences' weights, which
  /// has the same value in every row of a sequence.
  std::optional<std::string> labels = {};
  std::optional<std::string> weights = {};
  /// The spellings of a missing value, in place of the usual ones. An empty cell is always missing.
  std::optional<std::vector<std::string>> missing = {};
  /// Whether the first row names the columns. Without this, doubt is an error.
  std::optional<bool> header = {};
  /// The family to be fitted, which says whether cells are numbers or symbols. Without it they are
  /// what they look like.
  std::optional<Family> emission = {};
  /// Keeps a table's text in memory, so that `write_decoding` can carry its columns through.
  bool keep_text = false;
  /// Its `poll` is told the fraction of the file read.
  Control control = {};
};

/// The observations in a file. Messages about them give the file, line and column.
struct Dataset {
  Sequences sequences;
  /// The column that split the sequences, if one did.
  std::string by = {};
  /// What the user should know about how the file was read.
  std::vector<std::string> warnings = {};
  /// Null for FASTA.
  std::shared_ptr<const detail::TableSource> table = {};
  /// The column of known states, if one was asked for.
  std::optional<Sequences> labels = {};
};

/// Reads a table (comma, tab or semicolon separated) or FASTA, told apart by content, and gzipped
/// or not. "-" is standard input. Throws InputError for whatever it could only guess at.
Dataset read_data(const std::filesystem::path& path, const ReadOptions& options = {});

/// The same for use with a model, whose columns, splitting column and symbols are the defaults.
Dataset read_data(const std::filesystem::path& path, const HMM& model,
                  const ReadOptions& options = {});

}  // namespace markovkit
