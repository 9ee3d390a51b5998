// Classifiers, their results and their transcripts, as text, CSV and JSON.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "hmm/search/draft.hpp"
#include "io/cell.hpp"
#include "markovkit/examples.hpp"
#include "report/fit_report.hpp"

namespace markovkit {
namespace {

using detail::TextTable;

/// With more classes, the summary lists the commonest mistakes in place of a table.
constexpr std::size_t most_classes_in_table = 30;

std::string features_phrase(const FeatureSettings& features) {
  if (const auto* pen = std::get_if<PenFeatures>(&features))
    return fmt::format("pen: {} points along the path", pen->points);
  const auto* speech = std::get_if<SpeechFeatures>(&features);
  if (speech == nullptr) return "none";
  return fmt::format("speech: {} MFCCs{} every {:g} ms, at {} Hz", speech->coefficients,
                     speech->deltas > 0 ? " with deltas" : "", 1000 * speech->step,
                     speech->sample_rate.value_or(0));
}

/// How many left-to-right chains the model has, or 0 if it can move back.
std::size_t chains_in(const HMM& model) {
  const Transitions& moves = model.transitions();
  for (std::size_t state = 0; state < model.states(); ++state) {
    if (moves.targets()[moves.offsets()[state]] < state) return 0;
  }
  return std::ranges::count_if(model.start(), [](double share) { return share > 0; });
}

std::string shape_phrase(const HMM& model) {
  const std::size_t chains = model.states() > 1 ? chains_in(model) : 0;
  const std::size_t components = detail::components_of(model.emission());
  std::string text = detail::count_of(model.states(), "state");
  if (chains > 0)
    text += chains > 1 ? fmt::format(" in {} left-to-right branches", chains) : ", left to right";
  text += fmt::format(", {}", to_string(model.emission().family()));
  return components > 1 ? fmt::format("{} of {}", text, components) : text;
}

Description classifier_tables(const Classifier& model, TextTable facts) {
  facts.add({"features", features_phrase(model.features())});
  detail::add_name_facts(model.names(), facts);
  if (!model.source().label.empty()) facts.add({"label", model.source().label});
  facts.add({"free parameters", std::to_string(model.parameter_count())});
  TextTable classes(2);
  classes.head({"class", "model", "prior"});
  classes.add_many(model.classes().size(), [&](std::size_t k) {
    return TextTable::Row{to_string(model.classes()[k]), shape_phrase(model.models()[k]),
                          detail::format_probability(model.priors()[k])};
  });
  return facts.titled(fmt::format("Classifier: {} classes", model.classes().size())) +
         classes.titled("Classes");
}

Description confusion_table(const Classification& result) {
  const Array<std::int32_t> counts = result.confusion();
  const std::size_t predictions = counts.shape()[1];
  TextTable table(1);
  TextTable::Row heading = {"label"};
  for (std::size_t k = 0; k < predictions; ++k) heading.push_back(to_string(result.classes[k]));
  table.head(heading);
  for (std::size_t label = 0; label < result.classes.size(); ++label) {
    TextTable::Row row = {to_string(result.classes[label])};
    for (const std::int32_t count : counts.row(label)) row.push_back(std::to_string(count));
    table.add(std::move(row));
  }
  return table.titled("Confusion: a row per label, a column per prediction");
}

Description commonest_mistakes(const Classification& result) {
  const Array<std::int32_t> counts = result.confusion();
  const std::size_t predictions = counts.shape()[1];
  std::vector<std::size_t> cells;
  for (std::size_t cell = 0; cell < counts.size(); ++cell) {
    if (counts[cell] > 0 && cell / predictions != cell % predictions) cells.push_back(cell);
  }
  std::ranges::stable_sort(cells, std::greater(), [&](std::size_t cell) { return counts[cell]; });
  TextTable table(2);
  table.head({"label", "predicted", "count"});
  table.add_many(cells.size(), [&](std::size_t k) {
    return TextTable::Row{to_string(result.classes[cells[k] / predictions]),
                          to_string(result.classes[cells[k] % predictions]),
                          std::to_string(counts[cells[k]])};
  });
  return table.titled("Confusion: the commonest mistakes");
}

std::string symbol_json(const Symbol& symbol) {
  return symbol.index() == 0 ? to_string(symbol) : detail::json_text::string(to_string(symbol));
}

}  // namespace

Description description_of(const Classifier& model) {
  return classifier_tables(model, TextTable(2));
}

template <>
Description description_of(const Fit<Classifier>& fit) {
  return classifier_tables(fit.model, detail::fit_facts(fit)) + detail::warning_section(fit);
}

Description description_of(const Classification& result) {
  const std::optional<double> share = result.accuracy();
  if (!share)
    return detail::remark(detail::count_of(result.predicted.size(), "sequence") +
                          " without labels");
  const std::size_t labelled = result.labelled();
  return detail::remark(fmt::format("Accuracy: {:.2f}% ({} of {})", 100 * *share,
                                    std::llround(*share * static_cast<double>(labelled)),
                                    labelled)) +
         (result.classes.size() > most_classes_in_table ? commonest_mistakes(result)
                                                        : confusion_table(result));
}

std::string to_csv(const Classification& result) {
  const bool labelled = result.labelled() > 0;
  std::vector<std::string> cells;
  for (const Symbol& name : result.classes) cells.push_back(detail::to_csv(to_string(name)));
  std::string text = labelled ? "sequence,label,predicted" : "sequence,predicted";
  for (std::size_t k = 0; k < result.probabilities.shape()[1]; ++k)
    text += ',' + detail::to_csv("p_" + to_string(result.classes[k]));
  for (std::size_t k = 0; k < result.names.size(); ++k) {
    text += '\n' + detail::to_csv(result.names[k]);
    if (labelled) text += result.labels[k] < 0 ? "," : ',' + cells[result.labels[k]];
    fmt::format_to(std::back_inserter(text), ",{},{}", cells[result.predicted[k]],
                   fmt::join(result.probabilities.row(k), ","));
  }
  return text + '\n';
}

std::string to_json(const Classification& result) {
  namespace json = detail::json_text;
  const auto name = [&](std::int32_t k) { return k < 0 ? "null" : symbol_json(result.classes[k]); };
  json::Members members;
  if (const auto accuracy = result.accuracy()) {
    const Array<std::int32_t> counts = result.confusion();
    std::vector<std::string> rows;
    for (std::size_t k = 0; k < result.classes.size(); ++k)
      rows.push_back(fmt::format("[{}]", fmt::join(counts.row(k), ", ")));
    members = {{"accuracy", json::number(*accuracy)},
               {"confusion", json::lines(rows)},
               {"labels", json::list(result.labels, name)}};
  }
  members.insert(members.end(), {{"classes", json::symbols(result.classes)},
                                 {"sequences", json::strings(result.names)},
                                 {"predicted", json::list(result.predicted, name)},
                                 {"probabilities", json::array(result.probabilities)}});
  return json::object(members) + '\n';
}

std::string to_csv(std::span<const Transcript> transcripts) {
  std::string text = "file,start,end,word\n";
  for (const auto& [name, words] : transcripts) {
    for (const Word& word : words) {
      text += fmt::format("{},{:.3f},{:.3f},{}\n", detail::to_csv(name), word.start, word.end,
                          detail::to_csv(to_string(word.label)));
    }
  }
  return text;
}

std::string to_json(std::span<const Transcript> transcripts) {
  namespace json = detail::json_text;
  std::vector<std::string> files;
  for (const auto& [name, words] : transcripts) {
    std::vector<std::string> lines;
    for (const Word& word : words) {
      lines.push_back(fmt::format(R"({{"word": {}, "start": {}, "end": {}}})",
                                  symbol_json(word.label), json::number(word.start),
                                  json::number(word.end)));
    }
    files.push_back(json::object({{"file", json::string(name)}, {"words", json::lines(lines)}}));
  }
  return json::object({{"recordings", json::lines(files)}}) + '\n';
}

}  // namespace markovkit
