// What every model file has, and the way from a file or a verb to the code of its kind.

#include <fmt/ranges.h>

#include <array>
#include <functional>
#include <iterator>
#include <optional>
#include <type_traits>

#include "core/fail.hpp"
#include "io/input_file.hpp"
#include "io/json_places.hpp"
#include "io/model_format.hpp"
#include "io/model_kinds.hpp"
#include "io/profile_reading.hpp"
#include "markovkit/description.hpp"
#include "markovkit/spelling.hpp"
#include "markovkit/transform.hpp"

namespace markovkit {
namespace detail {
namespace {

/// The version of the model file that this release writes, and the newest that it reads.
constexpr std::size_t model_file_version = 1;

struct NameList {
  std::string_view key;
  std::vector<std::string> Names::*list;
};
constexpr std::array<NameList, 4> name_lists = {{{"state_names", &Names::states},
                                                 {"columns", &Names::columns},
                                                 {"covariates", &Names::covariates},
                                                 {"regressors", &Names::regressors}}};

void check_format(const JsonValue& file) {
  const std::optional<JsonValue> format = file.find("format");
  if (!format || !format->is_text() || format->text() != "markovkit") {
    fail(R"(not a model file: it lacks "format": "markovkit")");
  }
  const std::size_t version = file["version"].index();
  if (version == 0) fail(R"("version" counts from 1)");
  if (version > model_file_version) {
    fail(
        "the file has version {}, newer than the version {} that this release reads; "
        "upgrade markovkit",
        version, model_file_version);
  }
}

AnyModel read_any_model(std::string_view text, std::string_view source) {
  const std::size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first == std::string_view::npos) fail("the file is empty");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    fail("the text is UTF-16; save the file as UTF-8");
  // A comment or a code fence is left for the parser to pass over or explain.
  const bool opens =
      text[first] == '{' || (std::string_view("/#`").find(text[first]) != std::string_view::npos &&
                             text.find('{') != std::string_view::npos);
  if (!opens) fail("not a model file, which is a JSON object in UTF-8");
  const JsonDocument document(text);
  const JsonValue file = document.root();
  check_format(file);
  const std::string name = file["model"].text();
  std::optional<AnyModel> model;
  std::vector<std::string_view> known;
  for_each_kind([&]<class Model>(const ModelKind<Model>& kind) {
    if (kind.name == name) model.emplace(read_model<Model>(file), std::string(source));
    known.push_back(kind.name);
  });
  if (!model)
    fail(R"(unknown model "{}"; this release reads {}{})", name, fmt::join(known, ", "),
         did_you_mean(name, known));
  return *model;
}

/// The name and phrase of the kind that a class is.
ModelKind<void> kind_of(const std::type_info& type) {
  std::optional<ModelKind<void>> found;
  for_each_kind([&]<class Model>(const ModelKind<Model>& kind) {
    if (typeid(Model) == type) found = {kind.name, kind.phrase};
  });
  if (!found) fail("this class is not a kind of model that a file can hold");
  return *found;
}

/// Calls `verb(model)` with the model as its own class, if that call compiles.
template <class Result, class Verb>
Result dispatch(const AnyModel& any, std::string_view command, const Verb& verb) {
  std::function<Result()> call;
  std::string_view phrase = "a model of an unknown class";
  std::string_view own_command;
  std::vector<std::string_view> able;
  for_each_kind([&]<class Model>(const ModelKind<Model>& kind) {
    const auto* model = any.get_if<Model>();
    if (model != nullptr) {
      phrase = kind.phrase;
      own_command = kind.command;
    }
    if constexpr (std::is_invocable_v<Verb, const Model&>) {
      if (model != nullptr) call = [&verb, model] { return verb(*model); };
      able.push_back(kind.name);
    }
  });
  if (!call && !own_command.empty())
    fail(R"({} holds {}, which the command "{}" applies)", any.source(), phrase, own_command);
  if (!call) {
    fail(R"({}: "{}" does not apply to {}; it takes these kinds of model: {})", any.source(),
         command, phrase, fmt::join(able, ", "));
  }
  return call();
}

}  // namespace

std::string model_text(std::string_view kind, const Names& names, json_text::Members members) {
  namespace json = json_text;
  json::Members all = {{"format", json::string("markovkit")},
                       {"version", std::to_string(model_file_version)},
                       {"model", json::string(kind)}};
  for (const auto& [key, list] : name_lists) {
    if (!(names.*list).empty()) all.emplace_back(key, json::strings(names.*list));
  }
  if (!names.by.empty()) all.emplace_back("by", json::string(names.by));
  if (names.transform != Transform::none)
    all.emplace_back("transform", json::string(to_string(names.transform)));
  std::ranges::move(members, std::back_inserter(all));
  return json::object(all) + '\n';
}

void save_text(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

void allow_model_keys(const JsonValue& file, JsonValue::Keys keys) {
  std::vector<std::string_view> all = {"format", "version", "model", "by", "transform"};
  for (const NameList& names : name_lists) all.push_back(names.key);
  all.insert(all.end(), keys);
  file.allow_only(all);
}

Names read_names(const JsonValue& file) {
  Names names;
  for (const auto& [key, list] : name_lists) {
    if (file.has(key)) names.*list = file[key].texts();
  }
  if (const auto by = file.find("by")) names.by = by->text();
  if (const auto transform = file.find("transform"))
    names.transform = parse_transform(transform->text());
  return names;
}

}  // namespace detail

std::string_view AnyModel::kind() const {
  return detail::kind_of(*type_).name;
}

void AnyModel::refuse_as(const std::type_info& wanted) const {
  detail::fail("{}: this is {}, not {}", source_, detail::kind_of(*type_).phrase,
               detail::kind_of(wanted).phrase);
}

AnyModel any_from_json(std::string_view text, std::string_view source) {
  try {
    return detail::read_any_model(text, source);
  } catch (const InputError& error) {
    throw InputError(detail::placed_in_json(source, text, error.what()));
  }
}

AnyModel load_any(const std::filesystem::path& path) {
  detail::InputFile file(path);
  if (detail::is_hmmer(file)) return {detail::read_hmmer(file, true)[0], file.name()};
  const std::string text = file.rest();
  return any_from_json(text, file.name());
}

/// A verb for `dispatch`: `call` is an expression in `own`, the model as its own class.
#define MARKOVKIT_VERB(call) [&](const auto& own) -> decltype(call) { return call; }

std::string to_json(const AnyModel& model) {
  return detail::dispatch<std::string>(model, "save", MARKOVKIT_VERB(to_json(own)));
}

std::string describe(const AnyModel& model) {
  return description_of(model).text();
}

Description description_of(const AnyModel& model) {
  return detail::dispatch<Description>(model, "show", MARKOVKIT_VERB(description_of(own)));
}

DataLayout data_layout(const AnyModel& model) {
  return detail::dispatch<DataLayout>(model, "read", MARKOVKIT_VERB(data_layout(own)));
}

void write_score(const AnyModel& model, const Sequences& data, const ScoreOptions& options,
                 OutputFile& out) {
  detail::dispatch<void>(model, "score", MARKOVKIT_VERB(write_score(own, data, options, out)));
}

std::vector<std::string> write_decoding(const AnyModel& model, const Dataset& data,
                                        const DecodeOptions& options, OutputFile& out) {
  return detail::dispatch<std::vector<std::string>>(
      model, "decode", MARKOVKIT_VERB(write_decoding(own, data, options, out)));
}

void write_forecast(const AnyModel& model, const Dataset& data, const ForecastOutput& options,
                    OutputFile& out) {
  detail::dispatch<void>(model, "forecast",
                         MARKOVKIT_VERB(write_forecast(own, data, options, out)));
}

void write_sample(const AnyModel& model, const SampleOptions& options, OutputFile& out) {
  detail::dispatch<void>(model, "sample", MARKOVKIT_VERB(write_sample(own, options, out)));
}

void write_gradient(const AnyModel& model, const Sequences& data, const Control& control,
                    OutputFile& out) {
  detail::dispatch<void>(model, "gradient",
                         MARKOVKIT_VERB(write_gradient(own, data, control, out)));
}

std::unique_ptr<Forecaster> forecaster(const AnyModel& model) {
  return detail::dispatch<std::unique_ptr<Forecaster>>(model, "backtest",
                                                       MARKOVKIT_VERB(forecaster(own)));
}

Residuals residuals(const AnyModel& model, const Sequences& data, const ResidualOptions& options) {
  return detail::dispatch<Residuals>(model, "residuals",
                                     MARKOVKIT_VERB(own.residuals(data, options)));
}

StandardErrors standard_errors(const AnyModel& model, const Sequences& data,
                               const StandardErrorOptions& options) {
  return detail::dispatch<StandardErrors>(model, "standard-errors",
                                          MARKOVKIT_VERB(own.standard_errors(data, options)));
}

Bootstrap bootstrap(const AnyModel& model, const Sequences& data, const BootstrapOptions& options) {
  return detail::dispatch<Bootstrap>(model, "bootstrap",
                                     MARKOVKIT_VERB(own.bootstrap(data, options)));
}

}  // namespace markovkit
