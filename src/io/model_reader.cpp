#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.hpp"
#include "io/input_file.hpp"
#include "io/model_format.hpp"
#include "markovkit/model_file.hpp"

namespace markovkit {
namespace {

using detail::fail;
using Json = nlohmann::json;
using Keys = std::initializer_list<std::string_view>;

constexpr int max_depth = 16;

/// JSON parsers keep the last of two equal keys, which would hide a slip in a hand-written file.
Json parse(std::string_view text) {
  std::vector<std::set<std::string>> seen;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& item) {
    if (depth > max_depth) fail("lists and objects are nested more than {} deep", max_depth);
    if (event == Json::parse_event_t::object_start) seen.emplace_back();
    if (event == Json::parse_event_t::object_end) seen.pop_back();
    if (event == Json::parse_event_t::key && !seen.back().insert(item.get<std::string>()).second) {
      fail("the key {} appears twice", item.dump());
    }
    return true;
  };
  try {
    return Json::parse(text, check);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) fail("the file is truncated: its JSON stops before the end");
    // Leave out the library's error code, and its echo of bytes that may not be text.
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);
    fail("not valid JSON: {}", reason.substr(0, reason.find("; last read")));
  } catch (const Json::out_of_range&) {
    fail("a number is too large for double precision");
  }
}

std::string brief(const Json& value) {
  if (value.is_array()) return fmt::format("a list of {}", value.size());
  return value.is_object() ? "an object" : value.dump();
}

void allow_only(const Json& object, Keys keys) {
  for (const auto& item : object.items()) {
    if (std::ranges::find(keys, std::string_view(item.key())) == keys.end()) {
      fail(R"(unknown key "{}"; the keys here are {})", item.key(), fmt::join(keys, ", "));
    }
  }
}

const Json& member(const Json& object, const char* key) {
  if (!object.contains(key)) fail(R"("{}" is missing)", key);
  return object.at(key);
}

const Json& as_list(const Json& value, std::string_view what) {
  if (!value.is_array()) fail(R"("{}" must be a list, not {})", what, brief(value));
  return value;
}

std::string as_text(const Json& value, std::string_view what) {
  if (!value.is_string()) fail(R"("{}" needs text in quotes, not {})", what, brief(value));
  return value.get<std::string>();
}

std::size_t as_index(const Json& value, std::string_view what) {
  if (!value.is_number_unsigned()) fail(R"("{}" needs a whole number, not {})", what, brief(value));
  return value.get<std::size_t>();
}

std::vector<std::string> optional_texts(const Json& object, const char* key) {
  std::vector<std::string> texts;
  if (!object.contains(key)) return texts;
  for (const Json& item : as_list(object.at(key), key)) texts.push_back(as_text(item, key));
  return texts;
}

/// Flattens nested lists, which must all be shaped like the first at their depth.
class ArrayReader {
 public:
  explicit ArrayReader(std::string_view name) : name_(name) {}

  Array<double> read(const Json& value) {
    for (const Json* list = &as_list(value, name_); list->is_array(); list = &list->front()) {
      if (list->empty()) fail(R"("{}" has an empty list)", name_);
      shape_.push_back(list->size());
    }
    flatten(value);
    return Array<double>::from(shape_, values_);
  }

 private:
  void flatten(const Json& value) {
    const std::size_t depth = position_.size();
    if (depth == shape_.size()) {
      if (!value.is_number()) refuse(value, "a number");
      values_.push_back(value.get<double>());
      return;
    }
    if (!value.is_array() || value.size() != shape_[depth]) {
      refuse(value, fmt::format("a list of {} like the first", shape_[depth]));
    }
    position_.push_back(0);
    for (const Json& item : value) {
      flatten(item);
      ++position_.back();
    }
    position_.pop_back();
  }

  [[noreturn]] void refuse(const Json& value, std::string_view expected) const {
    fail("{}[{}] is {}, but must be {}", name_, fmt::join(position_, "]["), brief(value), expected);
  }

  std::string_view name_;
  Shape shape_;
  std::vector<std::size_t> position_;
  std::vector<double> values_;
};

Array<double> read_array(const Json& object, const char* key) {
  return ArrayReader(key).read(member(object, key));
}

Transitions read_edges(const Json& object) {
  allow_only(object, {"states", "edges"});
  const std::size_t states = as_index(member(object, "states"), "states");
  std::vector<Edge> edges;
  for (const Json& edge : as_list(member(object, "edges"), "edges")) {
    if (!edge.is_array() || edge.size() != 3 || !edge[2].is_number()) {
      fail("edges[{}] must be [from, to, probability]", edges.size());
    }
    edges.push_back(
        {as_index(edge[0], "edges"), as_index(edge[1], "edges"), edge[2].get<double>()});
  }
  if (states > edges.size()) {
    fail("each of the {} states needs a move out of it, but there are {} edges", states,
         edges.size());
  }
  return Transitions::from_edges(states, std::move(edges));
}

/// The same matrix, with the listed zero entries among its allowed moves.
Transitions allow_zeros(const Transitions& given, const Json& zeros) {
  const std::size_t states = given.states();
  const Array<double> matrix = given.dense();
  Array<double> pattern = matrix;
  for (const Json& zero : as_list(zeros, "estimated_zeros")) {
    if (!zero.is_array() || zero.size() != 2) fail(R"("estimated_zeros" needs [from, to] pairs)");
    const std::size_t from = as_index(zero[0], "estimated_zeros");
    const std::size_t to = as_index(zero[1], "estimated_zeros");
    if (std::max(from, to) >= states) fail(R"("estimated_zeros" has no move {})", zero.dump());
    pattern(from, to) = std::max(pattern(from, to), std::numeric_limits<double>::min());
  }
  std::vector<double> probabilities;
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    if (pattern[i] != 0) probabilities.push_back(matrix[i]);
  }
  return Transitions(pattern).with_probabilities(std::move(probabilities));
}

Transitions read_transitions(const Json& file) {
  const bool has_zeros = file.contains("estimated_zeros");
  if (const Json& value = member(file, "transitions"); value.is_object()) {
    if (has_zeros) fail(R"("estimated_zeros" goes with a matrix, not with an edge list)");
    return read_edges(value);
  }
  const Transitions matrix(read_array(file, "transitions"));
  return has_zeros ? allow_zeros(matrix, file.at("estimated_zeros")) : matrix;
}

Symbol read_symbol(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_number_integer() || (value.is_number_unsigned() && value.get<std::int64_t>() < 0)) {
    fail("a symbol must be text or a 64-bit whole number, not {}", brief(value));
  }
  return value.get<std::int64_t>();
}

std::shared_ptr<const Emission> read_emission(const Json& object) {
  if (!object.is_object()) fail(R"("emission" must be an object, not {})", brief(object));
  const Family family = parse_family(as_text(member(object, "family"), "family"));
  Parameters parameters;
  std::vector<Symbol> symbols;
  for (const auto& item : object.items()) {
    if (item.key() == "symbols") {
      for (const Json& symbol : as_list(item.value(), "symbols")) {
        symbols.push_back(read_symbol(symbol));
      }
    } else if (item.key() != "family") {
      if (!item.value().is_array() || (!item.value().empty() && item.value()[0].is_string())) {
        fail(R"("{}" in "emission" is not "family", "symbols" or a list of numbers)", item.key());
      }
      parameters.emplace(item.key(), ArrayReader(item.key()).read(item.value()));
    }
  }
  return make_emission(family, std::move(parameters), std::move(symbols));
}

Array<double> read_start(const Json& file, const Transitions& transitions) {
  const Json& start = member(file, "start");
  if (start == "stationary") return transitions.stationary();
  if (!start.is_array()) fail(R"("start" must be a list or "stationary", not {})", brief(start));
  return read_array(file, "start");
}

HMM with_start_rule(const HMM& model, const Json& file) {
  StartRule rule = file.at("start").is_string() ? StartRule::stationary : StartRule::estimated;
  if (file.contains("start_rule")) {
    rule = parse_start_rule(as_text(file.at("start_rule"), "start_rule"));
  }
  HMM ruled = model.with_start(rule);
  const auto close = [](double a, double b) { return std::abs(a - b) < 1e-3; };
  if (!std::ranges::equal(model.start(), ruled.start(), close)) {
    fail(R"("start" is not the stationary distribution that "start_rule" asks for; )"
         R"(write "start": "stationary", or remove "start_rule")");
  }
  return ruled;
}

double as_number(const Json& value, std::string_view what) {
  if (!value.is_number()) fail(R"("{}" needs a number, not {})", what, brief(value));
  return value.get<double>();
}

Array<double> read_number_or_array(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_number() ? Array<double>{value.get<double>()} : read_array(object, key);
}

/// Calls `add(name, prior)` for each object in an optional list.
template <class Add>
void for_each_prior(const Json& file, const char* kind, Keys keys, const Add& add) {
  if (!file.contains(kind)) return;
  for (const Json& prior : as_list(file.at(kind), kind)) {
    if (!prior.is_object()) fail(R"("{}" needs objects, not {})", kind, brief(prior));
    allow_only(prior, keys);
    add(as_text(member(prior, "name"), "name"), prior);
  }
}

Priors read_priors(const Json& file) {
  Priors priors;
  for_each_prior(file, "dirichlet", {"name", "concentration"},
                 [&](const auto& name, const Json& prior) {
                   priors.dirichlet.push_back({name, read_number_or_array(prior, "concentration")});
                 });
  if (file.contains("sticky")) priors.sticky = as_number(file.at("sticky"), "sticky");
  for_each_prior(file, "conjugate", {"name", "value", "weight"},
                 [&](const auto& name, const Json& prior) {
                   priors.conjugate.push_back({name, read_number_or_array(prior, "value"),
                                               as_number(member(prior, "weight"), "weight")});
                 });
  return priors;
}

HMM with_constraints(const HMM& model, const Json& file) {
  Constraints constraints;
  for (const std::string& name : optional_texts(file, "fixed")) constraints.fixed.push_back({name});
  const Json none = Json::array();
  for (const Json& group : as_list(file.contains("tied") ? file.at("tied") : none, "tied")) {
    std::vector<std::string>& names = constraints.tied.emplace_back();
    for (const Json& name : group.is_array() ? group : Json::array({group}))
      names.push_back(as_text(name, "tied"));
  }
  if (constraints.empty()) return model;
  HMM constrained = model.with_constraints(std::move(constraints));
  const std::vector<double> given = model.parameter_values();
  const std::vector<double> due = constrained.parameter_values();
  for (std::size_t k = 0; k < given.size(); ++k) {
    if (std::abs(given[k] - due[k]) <= 1e-9 * std::abs(given[k])) continue;
    fail(R"(the parameters are not equal where "tied" says so; see {})",
         model.parameter_names()[k]);
  }
  return constrained;
}

HMM read_hmm(const Json& file) {
  allow_only(file, {"format", "version", "model", "state_names", "columns", "by", "start",
                    "start_rule", "transitions", "estimated_zeros", "end", "emission", "fixed",
                    "tied", "dirichlet", "sticky", "conjugate"});
  const Transitions transitions = read_transitions(file);
  HMM model(read_start(file, transitions), transitions, read_emission(member(file, "emission")));
  if (file.contains("end")) model = model.with_end(read_array(file, "end"));
  return with_constraints(with_start_rule(model, file), file)
      .with_priors(read_priors(file))
      .with_names({.states = optional_texts(file, "state_names"),
                   .columns = optional_texts(file, "columns"),
                   .by = file.contains("by") ? as_text(file.at("by"), "by") : ""});
}

HMM read_model(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first == std::string_view::npos) fail("the file is empty");
  if (text[first] != '{') fail("not a model file, which is a JSON object in UTF-8");
  const Json file = parse(text);
  if (!file.contains("format") || file.at("format") != "markovkit") {
    fail(R"(not a model file: it lacks "format": "markovkit")");
  }
  const std::size_t version = as_index(member(file, "version"), "version");
  if (version == 0) fail(R"("version" counts from 1)");
  if (version > detail::model_file_version) {
    fail(
        "the file has version {}, newer than the version {} that this release reads; "
        "upgrade markovkit",
        version, detail::model_file_version);
  }
  if (const std::string kind = as_text(member(file, "model"), "model"); kind != "hmm") {
    fail(R"(unknown model "{}"; this release reads "hmm")", kind);
  }
  return read_hmm(file);
}

}  // namespace

HMM from_json(std::string_view text, std::string_view source) {
  try {
    return read_model(text);
  } catch (const InputError& error) {
    fail("{}: {}", source, error.what());
  }
}

HMM load(const std::filesystem::path& path) {
  detail::InputFile file(path);
  std::string text;
  for (auto piece = file.next(); !piece.empty(); piece = file.next()) text += piece;
  return from_json(text, file.name());
}

}  // namespace markovkit
