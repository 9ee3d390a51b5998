// The harnesses of files that hold a model, or from which one is counted.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "fuzz/harness.hpp"
#include "io/model_kinds.hpp"

namespace markovkit::fuzz {
namespace {

using Path = std::filesystem::path;

void require_numbers(std::span<const double> values, std::string_view property) {
  require(std::ranges::none_of(values, [](double x) { return std::isnan(x); }), property);
}

/// Draws a few rows and scores them.
template <class Model>
void use(const Model& model) {
  constexpr std::size_t rows = 5;
  if constexpr (requires { model.sample(rows, 1).observations; }) {
    const Array<double> drawn = model.sample(rows, 1).observations;
    require_numbers(drawn, "a sample holds numbers");
    const DataLayout layout = data_layout(model);
    Sequences data(std::span<const double>(drawn), std::array{rows}, drawn.size() / rows);
    if (!layout.symbols.empty())
      data = data.with_symbols({layout.symbols.begin(), layout.symbols.end()});
    if (layout.names != nullptr) data = data.as_transformed(layout.names->transform);
    require_numbers(model.log_likelihoods(data), "a sample has a log-likelihood");
  }
}

void use(const Tagger& model) {
  const Corpus corpus({{"A", "dog", "sings", "Unseen"}});
  require(model.viterbi(corpus).size() == 4, "every word gets a tag");
  require_numbers(model.smooth(corpus), "tags have probabilities");
}

void use(const Profile& model) {
  const ProfileTargets targets = {{model.consensus(), "ACGGA"}};
  require_numbers(model.score(targets), "a sequence has a score");
  for (const ProfileHit& hit : model.search(targets))
    require(!std::isnan(hit.e_value), "a hit has an E-value");
}

void use(const Classifier& model) {
  for (const HMM& each : model.models()) use(each);
}

/// Checks that the model can be described, saved and used, and returns its file.
std::string checked_model(const AnyModel& model) {
  std::string text, again;
  require(accepts([&] { again = to_json(any_from_json(text = to_json(model))); }) && again == text,
          "a model is saved and loaded unchanged");
  require(accepts([&] { require_utf8(describe(model)); }), "a model can be described");
  detail::for_each_kind([&]<class Model>(const detail::ModelKind<Model>& /*kind*/) {
    if (const auto* own = model.get_if<Model>()) accepts([&] { use(*own); });
  });
  return text;
}

}  // namespace

std::string model(const Path& path, std::string_view /*letters*/) {
  return checked_model(load_any(path));
}

std::string hmmer(const Path& path, std::string_view /*letters*/) {
  std::string text;
  for (const Profile& profile : read_profiles(path)) {
    text += checked_model({profile, "profile"});
    require_utf8(to_hmmer(profile));
  }
  return text;
}

std::string stockholm(const Path& path, std::string_view letters) {
  const Alignment alignment = read_alignment(path);
  for (const std::string& row : alignment.rows)
    require(row.size() == alignment.rows[0].size(), "the rows are equally long");
  // Calibration takes a thousand times as long as reading.
  if (letters == "!fit" || letters == "!reference") {
    const FitProfileOptions options = {.reference = letters == "!reference"};
    accepts([&] { checked_model({fit_profile(alignment, options).model, "profile"}); });
  }
  const std::string text =
      fmt::format("{} {} {} {} {}", fmt::join(alignment.names, " "), alignment.name,
                  alignment.accession, alignment.description, alignment.gathering);
  require_utf8(text);
  return fmt::format("{} {} {}", text, fmt::join(alignment.rows, " "), alignment.reference);
}

std::string conllu(const Path& path, std::string_view letters) {
  CorpusOptions options = {.column = letters == "!x" ? TagColumn::xpos : TagColumn::upos};
  if (letters == "!conllu") options.format = CorpusFormat::conllu;
  const Corpus corpus = read_corpus(path, options);
  accepts([&] {
    const Tagger tagger = fit_tagger(corpus).model;
    checked_model({tagger, "tagger"});
    OutputFile out("/dev/null");
    write_tags(tagger, path, {.input = options.format, .json = letters == "!json"}, out);
  });
  std::string text = fmt::format("{} {} {}", corpus.size(), fmt::join(corpus.words(), " "),
                                 fmt::join(corpus.tags(), " "));
  require_utf8(text);
  return text;
}

}  // namespace markovkit::fuzz
