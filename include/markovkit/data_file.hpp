#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "markovkit/hmm.hpp"
#include "markovkit/text.hpp"

namespace markovkit {

namespace detail {
struct TableSource;
}

/// Whether 01/02/2024 is in February or in January.
enum class DateOrder { day_first, month_first };

/// How a table is written. Whatever is not given is worked out from the file, and doubt is an
/// error.
struct TableFormat {
  /// A space stands for any run of spaces and tabs.
  std::optional<char> separator = {};
  /// A point or a comma. The other may group thousands.
  std::optional<char> decimal = {};
  /// How many lines stand above the table.
  std::optional<std::size_t> skip = {};
  /// What starts a line that is to be ignored; empty if nothing does.
  std::optional<std::string> comment = {};
  std::optional<DateOrder> dates = {};
  /// Models the rows in the order of the file, whatever their dates say.
  bool keep_order = false;

  bool operator==(const TableFormat&) const = default;
};

/// How to read a data file. Only `emission`, `control` and `encoding` apply to FASTA and text.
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
  /// The columns that drive the transitions, and those on which an emission's mean depends. A name
  /// may also be that of a SeasonalTerm.
  std::vector<std::string> covariates = {};
  std::vector<std::string> regressors = {};
  /// The spellings of a missing value, in place of the usual ones. An empty cell is always missing.
  std::optional<std::vector<std::string>> missing = {};
  /// Whether the first row names the columns. Without this, doubt is an error.
  std::optional<bool> header = {};
  /// The family to be fitted, which says whether cells are numbers or symbols. Without it they are
  /// what they look like.
  std::optional<EmissionChoice> emission = {};
  /// Keeps a table's text in memory, so that `write_decoding` can carry its columns through.
  bool keep_text = false;
  /// Its `poll` is told the fraction of the file read.
  Control control = {};
  /// Reads the file as plain text, whatever it looks like.
  std::optional<TextFormat> text = {};
  /// A name that iconv knows, such as "windows-1252" or "utf-16". Empty for UTF-8.
  std::string encoding = {};
  TableFormat format = {};
  /// In place of the model's own. With a model that has one, `none` says that it has been applied.
  std::optional<Transform> transform = {};
};

/// The observations in a file. Messages about them give the file, line and column.
struct Dataset {
  Sequences sequences;
  /// The column that split the sequences, if one did.
  std::string by = {};
  /// What the user should know about how the file was read.
  std::vector<std::string> warnings = {};
  /// Null for FASTA and text.
  std::shared_ptr<const detail::TableSource> table = {};
  /// The column of known states, if one was asked for.
  std::optional<Sequences> labels = {};
};

/// What a model knows about its data. It points into the model.
struct DataLayout {
  /// Null if the model remembers none.
  const Names* names = nullptr;
  std::size_t columns = 1;
  /// Empty if the data are numbers.
  std::span<const Symbol> symbols = {};
  /// Null if the model has none.
  const Emission* emission = nullptr;
  /// Whether the model has states that labels can tell. It then has `names`.
  bool takes_labels = false;
  /// Whether the model looks at covariates and regressors, if only to refuse them.
  bool takes_inputs = false;
  /// Its data are plain text, unless columns are named.
  std::optional<TextFormat> text = {};
};

/// Each kind of model has an overload.
DataLayout data_layout(const HMM& model);

/// Reads a table, a .npy array or FASTA, told apart by content, or plain text if the options say
/// so. It may be gzipped, and "-" is standard input. Throws InputError for what it could only
/// guess.
Dataset read_data(const std::filesystem::path& path, const ReadOptions& options = {});

/// The same for use with a model, whose columns, splitting column and symbols are the defaults.
Dataset read_data(const std::filesystem::path& path, const DataLayout& model,
                  const ReadOptions& options);
template <class Model>
requires requires(const Model& model) {
  data_layout(model);
}
Dataset read_data(const std::filesystem::path& path, const Model& model,
                  const ReadOptions& options = {}) {
  return read_data(path, data_layout(model), options);
}

/// The covariates and regressors of those names, from a table with a header and no observations.
/// Of the options, `encoding`, `format` and `missing` apply.
Inputs read_inputs(const std::filesystem::path& path, const Names& names,
                   const ReadOptions& options = {});

/// The same names, with the columns of these data and the one that split them.
Names remembering_columns(Names names, const Dataset& data);

}  // namespace markovkit
