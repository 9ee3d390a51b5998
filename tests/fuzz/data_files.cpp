// The harnesses of files that hold sequences.

#include <fmt/ranges.h>

#include <cmath>
#include <iterator>

#include "fuzz/harness.hpp"
#include "io/table_feed.hpp"
#include "io/unipen_reader.hpp"
#include "markovkit/dna.hpp"
#include "markovkit/examples.hpp"
#include "markovkit/fasta.hpp"
#include "markovkit/model_file.hpp"

namespace markovkit::fuzz {
namespace {

using Path = std::filesystem::path;

bool has(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

ReadOptions options_for(std::string_view letters) {
  ReadOptions own;
  for (const char letter : letters) {
    if (letter == 'x' || letter == 'y' || letter == '2') own.columns.emplace_back(1, letter);
    if (letter == 'b') own.by = "id";
    if (letter == 'l') own.labels = "state";
    if (letter == 'w') own.weights = "w";
    if (letter == 'v') own.covariates = {"y", "cos1(date/7)"};
    if (letter == 'r') own.regressors = {"y"};
    if (letter == 'm') own.missing = {"-999", "?"};
    if (letter == 'h' || letter == 'H') own.header = letter == 'h';
    if (letter == 'c') own.emission = Family::categorical;
    if (letter == 'p') own.emission = parse_emission("x=gaussian,y=categorical");
    if (letter == 'd' || letter == 'L')
      own.transform = letter == 'd' ? Transform::diff : Transform::log_return;
    if (letter == 't') own.text = {TextUnit::characters, has(letters, 'n')};
    if (letter == 'T') own.text = {TextUnit::words, has(letters, 'n')};
    if (letter == '8' || letter == 'U') own.encoding = letter == '8' ? "windows-1252" : "utf-16";
    if (letter == ' ' || letter == '|') own.format.separator = letter;
    if (letter == ',' || letter == '.') own.format.decimal = letter;
    if (letter == 's') own.format.skip = 1;
    if (letter == '%') own.format.comment = "%";
    if (letter == 'D') own.format.dates = DateOrder::day_first;
    if (letter == 'k') own.format.keep_order = true;
  }
  return own;
}

/// A model of numbers for the letter "N", of symbols for "S", and otherwise null.
const HMM* model_for(std::string_view letters) {
  static const std::string front = R"({"format": "markovkit", "version": 1, "model": "hmm",
      "columns": ["x"], "by": "id", "start": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.2, 0.8]],)";
  static const HMM numbers = from_json(
      front + R"("emission": {"family": "gaussian", "means": [0, 3], "variances": [1, 2]}})");
  static const HMM symbols = from_json(front + R"("emission": {"family": "categorical",
      "symbols": ["a", "c", "1"], "probabilities": [[0.5, 0.5, 0], [0.2, 0.2, 0.6]]}})");
  return has(letters, 'N') ? &numbers : has(letters, 'S') ? &symbols : nullptr;
}

std::string checked(const Sequences& data) {
  std::string text = fmt::format("{} {}", data.column_names(), data.sequence_names());
  for (std::size_t k = 0; k < data.size(); ++k) {
    require(data.length(k) > 0, "no sequence is empty");
    text += std::to_string(data.length(k)) + ' ';
  }
  for (std::size_t column = 0; column < data.columns(); ++column) {
    const auto symbols = data.symbols_of(column);
    for (const Symbol& symbol : symbols) text += to_string(symbol) + ' ';
    for (std::size_t row = 0; row < data.rows(); ++row) {
      const double value = data.at(row, column);
      require(symbols.empty() || !(value < 0 || value >= symbols.size()), "a code has a symbol");
      text += std::isnan(value) ? "NA " : fmt::to_string(value) + ' ';
    }
  }
  require_utf8(text += data.where(data.rows() - 1, data.columns() - 1));
  return text;
}

std::string checked(const Examples& examples) {
  std::string text = checked(examples.sequences);
  for (const auto& label : examples.labels) text += label ? to_string(*label) + ' ' : "- ";
  require_utf8(text);
  return text;
}

/// Reads the table as it arrives.
std::string fed(const Path& path, const ReadOptions& options, const HMM& model) {
  std::string text;
  detail::read_feed(
      {.path = path, .reading = options}, data_layout(model),
      [&](const detail::Arrival& arrival) { text += checked(arrival.rows); }, [] {});
  return text;
}

}  // namespace

std::string table(const Path& path, std::string_view letters) {
  ReadOptions options = options_for(letters);
  const HMM* const model = model_for(letters);
  if (has(letters, 'E'))
    return checked(read_examples(path, {.label = "state", .reading = options}));
  if (has(letters, 'I')) {
    const Names names = {.covariates = options.covariates, .regressors = {"x"}};
    return std::to_string(read_inputs(path, names, options).regressors.rows());
  }
  if (model != nullptr && has(letters, 'F')) return fed(path, options, *model);
  options.keep_text = model != nullptr;
  const Dataset data =
      model != nullptr ? read_data(path, *model, options) : read_data(path, options);
  for (const std::string& warning : data.warnings) require_utf8(warning);
  if (model != nullptr) {
    OutputFile out("/dev/null");
    const auto format = static_cast<DecodeFormat>(letters.size() % 4);
    accepts([&] { write_decoding(*model, data, {.format = format}, out); });
  }
  return checked(data.sequences) + (data.labels ? checked(*data.labels) : "");
}

std::string npy(const Path& path, std::string_view letters) {
  if (!detail::InputFile(path).beginning().starts_with("\x93NUMPY")) return {};
  return table(path, letters);
}

std::string fasta(const Path& path, std::string_view letters) {
  if (has(letters, 't') || has(letters, 'T')) return table(path, letters);
  std::string text;
  std::size_t count = 0;
  for (const FastaRecord& record : read_fasta(path)) {
    text += record.name + ' ' + record.letters;
    count += record.letters.size();
  }
  require_utf8(text);
  accepts([&] { require(read_dna(path).rows() == count, "every letter is a row"); });
  accepts([&] { text += table(path, letters); });
  return text;
}

std::string unipen(const Path& path, std::string_view /*letters*/) {
  detail::InputFile file(path);
  const Examples examples = detail::read_unipen(file);
  accepts([&] {
    const Sequences features = pen_features(examples.sequences, {.points = 4});
    require(features.count_missing() == 0, "a trajectory has features");
  });
  return checked(examples);
}

std::string bed(const Path& path, std::string_view /*letters*/) {
  static const std::array<std::string_view, 2> letters = {"ACGTNNACGGCGCGTTAACR", "GGCCGGCCAT"};
  static const Sequences genome = Sequences::from_text(letters).with_sequence_names({"a", "b"});
  const std::vector<BedInterval> intervals = read_bed(path);
  std::string text;
  for (const BedInterval& each : intervals) {
    require(each.start <= each.end, "an interval does not end before it starts");
    text += fmt::format("{} {} {} {}\n", each.record, each.start, each.end, each.name);
  }
  require_utf8(text);
  OutputFile out("/dev/null");
  accepts([&] { write_bed(intervals, out); });
  accepts([&] {
    const double score = fit_dna(genome, intervals, {.order = 0}).log_likelihood;
    require(std::isfinite(score), "a model gives its own data some probability");
  });
  return text;
}

}  // namespace markovkit::fuzz
