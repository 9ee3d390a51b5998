#include "io/json_text.hpp"
#include "io/model_format.hpp"
#include "markovkit/model_file.hpp"
#include "markovkit/output_file.hpp"

namespace markovkit {
namespace {

namespace json = detail::json_text;

std::string nested(std::span<const double> values, std::span<const std::size_t> shape) {
  if (shape.size() <= 1) return json::numbers(values);
  const std::size_t step = values.size() / shape[0];
  std::vector<std::string> rows;
  rows.reserve(shape[0]);
  for (std::size_t i = 0; i < shape[0]; ++i) {
    rows.push_back(nested(values.subspan(i * step, step), shape.subspan(1)));
  }
  return json::lines(rows);
}

std::string nested(const Array<double>& array) {
  return nested(array, array.shape());
}

template <class Visit>
void for_each_edge(const Transitions& transitions, Visit visit) {
  const auto offsets = transitions.offsets();
  for (std::size_t from = 0; from < transitions.states(); ++from) {
    for (std::size_t edge = offsets[from]; edge < offsets[from + 1]; ++edge) {
      visit(from, transitions.targets()[edge], transitions.probabilities()[edge]);
    }
  }
}

std::string edge_list(const Transitions& transitions) {
  std::vector<std::string> edges;
  edges.reserve(transitions.edge_count());
  for_each_edge(transitions, [&](std::size_t from, std::size_t to, double probability) {
    edges.push_back(fmt::format("[{}, {}, {}]", from, to, json::number(probability)));
  });
  return json::object(
      {{"states", std::to_string(transitions.states())}, {"edges", json::lines(edges)}});
}

void add_transitions(const Transitions& transitions, json::Members& members) {
  if (transitions.sparse()) {
    members.emplace_back("transitions", edge_list(transitions));
    return;
  }
  members.emplace_back("transitions", nested(transitions.dense()));
  // A matrix cannot tell a forbidden move from one that training took to zero, which still counts
  // as a parameter.
  std::vector<std::string> zeros;
  for_each_edge(transitions, [&](std::size_t from, std::size_t to, double probability) {
    if (probability == 0) zeros.push_back(fmt::format("[{}, {}]", from, to));
  });
  if (!zeros.empty()) members.emplace_back("estimated_zeros", json::list(zeros, std::identity()));
}

std::string symbol_text(const Symbol& symbol) {
  const auto* word = std::get_if<std::string>(&symbol);
  return word != nullptr ? json::string(*word) : to_string(symbol);
}

std::string emission_text(const Emission& emission) {
  json::Members members = {{"family", json::string(to_string(emission.family()))}};
  if (!emission.symbols().empty()) {
    members.emplace_back("symbols", json::list(emission.symbols(), symbol_text));
  }
  for (const auto& [name, array] : emission.parameters()) members.emplace_back(name, nested(array));
  return json::object(members);
}

/// Fixed parameters go by name alone, since the arrays hold their values.
void add_rules(const Constraints& constraints, const Priors& priors, json::Members& members) {
  const auto add = [&](const char* key, const auto& items, const auto& to_text) {
    std::vector<std::string> lines;
    std::ranges::transform(items, std::back_inserter(lines), to_text);
    if (!lines.empty()) members.emplace_back(key, json::lines(lines));
  };
  add("fixed", constraints.fixed, [](const Fixed& fixed) { return json::string(fixed.name); });
  add("tied", constraints.tied, [](const auto& names) { return json::strings(names); });
  add("dirichlet", priors.dirichlet, [](const Dirichlet& prior) {
    return json::object(
        {{"name", json::string(prior.name)}, {"concentration", nested(prior.concentration)}});
  });
  if (priors.sticky > 0) members.emplace_back("sticky", json::number(priors.sticky));
  add("conjugate", priors.conjugate, [](const Conjugate& prior) {
    return json::object({{"name", json::string(prior.name)},
                         {"value", nested(prior.value)},
                         {"weight", json::number(prior.weight)}});
  });
}

}  // namespace

std::string to_json(const HMM& model) {
  json::Members members = {{"format", json::string("markovkit")},
                           {"version", std::to_string(detail::model_file_version)},
                           {"model", json::string("hmm")}};
  const Names& names = model.names();
  if (!names.states.empty()) members.emplace_back("state_names", json::strings(names.states));
  if (!names.columns.empty()) members.emplace_back("columns", json::strings(names.columns));
  if (!names.by.empty()) members.emplace_back("by", json::string(names.by));
  members.emplace_back("start", nested(model.start()));
  members.emplace_back("start_rule", json::string(to_string(model.start_rule())));
  add_transitions(model.transitions(), members);
  if (!model.end().empty()) members.emplace_back("end", nested(model.end()));
  members.emplace_back("emission", emission_text(model.emission()));
  add_rules(model.constraints(), model.priors(), members);
  return json::object(members) + '\n';
}

void HMM::save(const std::filesystem::path& path) const {
  OutputFile file(path);
  file.write(to_json(*this));
  file.commit();
}

}  // namespace markovkit
