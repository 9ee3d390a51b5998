// The "emission" of a model file.

#include "core/fail.hpp"
#include "io/model_format.hpp"
#include "markovkit/emission/custom.hpp"
#include "markovkit/emission/independent.hpp"
#include "markovkit/spelling.hpp"

namespace markovkit::detail {
namespace {

namespace json = json_text;

void add_custom(const CustomEmission& emission, json::Members& members) {
  std::vector<std::string> arrays;
  for (const ArraySpec& spec : emission.arrays()) {
    arrays.push_back(json::object({{"name", json::string(spec.name)},
                                   {"domain", json::string(to_string(spec.domain))},
                                   {"values", json::array(emission.array(arrays.size()))}}));
  }
  members.insert(members.end(), {{"name", json::string(emission.name())},
                                 {"states", std::to_string(emission.states())},
                                 {"columns", std::to_string(emission.columns())},
                                 {"parameters", arrays.empty() ? "[]" : json::lines(arrays)}});
}

std::string text_of(const Emission& emission, json::Members members) {
  members.emplace_back("family", json::string(to_string(emission.family())));
  if (!emission.symbols().empty())
    members.emplace_back("symbols", json::symbols(emission.symbols()));
  if (const auto* custom = dynamic_cast<const CustomEmission*>(&emission)) {
    add_custom(*custom, members);
  } else if (!emission.parts().empty()) {
    std::vector<std::string> parts;
    for (const auto& [column, part] : emission.parts())
      parts.push_back(text_of(*part, {{"column", json::string(column)}}));
    members.emplace_back("columns", json::lines(parts));
  } else {
    const std::vector<ArraySpec> estimated = emission.arrays();
    for (const auto& [name, array] : emission.parameters()) {
      const bool setting = std::ranges::count(estimated, name, &ArraySpec::name) == 0;
      members.emplace_back(name, setting && array.size() == 1 ? fmt::format("{:.17g}", array[0])
                                                              : json::array(array));
    }
  }
  return json::object(members);
}

std::shared_ptr<const Emission> read_custom(const JsonValue& object) {
  object.allow_only({"column", "family", "name", "states", "columns", "parameters"});
  std::vector<ArraySpec> arrays;
  Parameters parameters;
  for (const JsonValue& item : object["parameters"].items()) {
    item.allow_only({"name", "domain", "values"});
    arrays.push_back({item["name"].text(), parse_domain(item["domain"].text())});
    parameters[arrays.back().name] = item["values"].array();
  }
  return std::make_shared<CustomEmission>(object["name"].text(), std::move(arrays),
                                          std::move(parameters), object["columns"].index(),
                                          object["states"].index());
}

std::shared_ptr<const Emission> read_plain(const JsonValue& object, bool is_part) {
  const Family family = parse_family(object["family"].text());
  if (family == Family::custom) return read_custom(object);
  Parameters parameters;
  std::vector<Symbol> symbols;
  for (const JsonValue& member : object.members()) {
    if (member.key() == "symbols") {
      symbols = member.symbols();
    } else if (member.key() == "trials" || member.key() == "states") {
      parameters.emplace(member.key(), member.number_or_array());
    } else if (member.key() != "family" && !(is_part && member.key() == "column")) {
      if (!member.is_list() || (member.size() > 0 && member.at(0).is_text())) {
        const std::vector<std::string_view> keys = {"family", "symbols"};
        fail(
            R"("{}" in "emission" is not "family", "symbols" or a list of numbers without quotes{})",
            member.key(), did_you_mean(member.key(), keys));
      }
      parameters.emplace(member.key(), member.array());
    }
  }
  return make_emission(family, std::move(parameters), std::move(symbols));
}

}  // namespace

std::string emission_text(const Emission& emission) {
  return text_of(emission, {});
}

std::shared_ptr<const Emission> read_emission(const JsonValue& object) {
  if (parse_family(object["family"].text()) != Family::independent)
    return read_plain(object, false);
  object.allow_only({"family", "columns"});
  std::vector<EmissionPart> parts;
  for (const JsonValue& item : object["columns"].items()) {
    const std::string column = item["column"].text();
    try {
      parts.emplace_back(column, read_plain(item, true));
    } catch (const InputError& error) {
      fail("column \"{}\": {}", column, error.what());
    }
  }
  return std::make_shared<Independent>(std::move(parts));
}

}  // namespace markovkit::detail
