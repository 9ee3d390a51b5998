// The model file of a Markov chain. A fitted chain is saved as its counts and its smoothing, from
// which every probability follows to the bit.

#include <cmath>
#include <functional>
#include <set>

#include "chain/parts.hpp"
#include "core/fail.hpp"
#include "core/unicode.hpp"
#include "io/model_format.hpp"
#include "markovkit/chain_results.hpp"

namespace markovkit {
namespace detail {
namespace {

namespace json = json_text;

/// Up to this many symbols, a fitted chain of order 1 also shows its matrix.
constexpr std::size_t most_symbols_shown = 32;

/// Whether each symbol is one ASCII character, so that a context can be written as a string.
bool are_letters(const Alphabet& alphabet) {
  return std::ranges::all_of(alphabet.symbols(), [](const Symbol& symbol) {
    const auto* text = std::get_if<std::string>(&symbol);
    return text != nullptr && text->size() == 1 && static_cast<unsigned char>((*text)[0]) < 128;
  });
}

/// A line per context: ["AC", {"A": 3, "T": 1}].
std::string counts_text(const ChainParts& chain) {
  const bool letters = are_letters(chain.alphabet);
  std::vector<std::string> items;
  std::vector<std::string> keys;
  for (const Symbol& symbol : chain.alphabet.symbols()) {
    const std::string key = json::string(to_string(symbol));
    items.push_back(letters               ? key.substr(1, key.size() - 2)
                    : symbol.index() == 0 ? to_string(symbol)
                                          : key);
    keys.push_back(key + ": ");
  }
  const Trie& trie = chain.trie;
  // Nodes come in order, so each one's ancestors lie at or after those of the one before.
  std::vector<Gram> path(trie.levels.begin(), trie.levels.end() - 2);
  std::string text = "[";
  for (const Gram node : chain.contexts) {
    if (!trie.has_children(node)) continue;
    path.back() = node;
    for (std::size_t i = path.size() - 1; i-- > 0;) {
      while (trie.children[path[i] + 1] <= path[i + 1]) ++path[i];
    }
    text.append(text.size() > 1 ? ",\n  [" : "\n  [") += letters ? '"' : '[';
    for (std::size_t i = 1; i < path.size(); ++i) {
      if (i > 1 && !letters) text += ", ";
      text += items[trie.symbols[path[i]]];
    }
    text += letters ? "\", {" : "], {";
    for (Gram move = trie.children[node]; move < trie.children[node + 1]; ++move) {
      const double count = trie.weights[move];
      if (count == 0) continue;
      if (text.back() != '{') text += ", ";
      text += keys[trie.symbols[move]];
      const bool whole = count < 1e15 && count == std::floor(count);
      text += whole ? std::to_string(static_cast<std::int64_t>(count)) : json::number(count);
    }
    text += "}]";
  }
  return text += "\n]";
}

void add_counts(const MarkovChain& model, json::Members& members) {
  const ChainParts& chain = model.parts();
  const Estimator& estimator = chain.estimator;
  if (const auto unknown = chain.alphabet.unknown()) {
    members.emplace_back("unknown", json::string(to_string(model.symbols()[*unknown])));
  }
  if (chain.alphabet.boundary()) members.emplace_back("boundaries", "true");
  members.emplace_back("smoothing", json::string(to_string(estimator.smoothing)));
  if (estimator.pseudocount > 0) {
    members.emplace_back("pseudocount", json::number(estimator.pseudocount));
  }
  if (estimator.discount) members.emplace_back("discount", json::number(*estimator.discount));
  if (estimator.gaps == Gaps::bridge) members.emplace_back("gaps", json::string("bridge"));
  if (model.order() == 1 && model.symbols().size() <= most_symbols_shown) {
    members.emplace_back("transitions", json::array(model.transitions()));
  }
  members.emplace_back("counts", counts_text(chain));
}

void add_probabilities(const MarkovChain& model, json::Members& members) {
  if (model.order() == 1) return add_transitions(model.state_transitions(), members);
  std::vector<std::string> contexts;
  for (const Context& context : model.contexts()) contexts.push_back(json::symbols(context));
  members.emplace_back("contexts", json::lines(contexts));
  members.emplace_back("transitions", json::array(model.transitions()));
}

/// A list of symbols, or a string of one-letter ones.
Context read_context(const JsonValue& value) {
  if (!value.is_text()) return value.symbols();
  Context context;
  const std::string text = value.text();
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = rest;
    take_character(rest);
    context.emplace_back(std::string(before.substr(0, before.size() - rest.size())));
  }
  return context;
}

Runs read_counts(const JsonValue& rows, const Alphabet& alphabet, std::size_t order) {
  Runs runs;
  std::set<std::vector<Code>> seen;
  for (const JsonValue& row : rows.items()) {
    const std::size_t index = seen.size();
    const auto code_of = [&](const Symbol& symbol) {
      const auto code = alphabet.find(symbol);
      if (!code) fail(R"(counts[{}]: "{}" is not among the symbols)", index, to_string(symbol));
      return *code;
    };
    if (!row.is_list() || row.size() != 2 || !row.at(1).is_object()) {
      fail("counts[{}] must be [context, {{symbol: count, ...}}]", index);
    }
    std::vector<Code> context;
    for (const Symbol& symbol : read_context(row.at(0))) context.push_back(code_of(symbol));
    if (context.size() != order) {
      fail("counts[{}] has a context of {} symbols, but the order is {}", index, context.size(),
           order);
    }
    for (const JsonValue& member : row.at(1).members()) {
      const double count = member.number();
      if (!(count >= 0 && count <= 1e100)) fail("counts[{}] has a count of {}", index, count);
      if (count > 0) runs.add(context, code_of(std::string(member.key())), count);
    }
    seen.insert(seen.end(), std::move(context));
    if (seen.size() == index) fail("counts[{}] repeats an earlier context", index);
  }
  if (runs.runs.empty()) fail(R"("counts" holds no count above zero)");
  return runs;
}

template <class Read>
auto optional_member(const JsonValue& file, std::string_view key, const Read& read) {
  const std::optional<JsonValue> value = file.find(key);
  return value ? std::optional(std::invoke(read, *value)) : std::nullopt;
}

MarkovChain read_counted(const JsonValue& file, std::size_t order) {
  if (file.has("contexts")) fail(R"("contexts" goes with "transitions", not with "counts")");
  const std::vector<Symbol> symbols = file["symbols"].symbols();
  Alphabet alphabet(symbols, symbols.size(), optional_member(file, "unknown", &JsonValue::symbol),
                    file.has("boundaries") && file["boundaries"].flag());
  const Estimator estimator =
      estimator_for(optional_member(file, "smoothing",
                                    [](const JsonValue& v) { return parse_smoothing(v.text()); }),
                    optional_member(file, "pseudocount", &JsonValue::number),
                    optional_member(file, "discount", &JsonValue::number),
                    file.has("gaps") ? parse_gaps(file["gaps"].text()) : Gaps::split);
  MarkovChain model(
      make_parts(read_counts(file["counts"], alphabet, order), alphabet, order, estimator));
  if (!file.has("transitions")) return model;
  const Array<double> shown = file["transitions"].array();
  const auto close = [](double a, double b) { return std::abs(a - b) < 1e-9; };
  if (!std::ranges::equal(shown, model.transitions(), close)) {
    fail(R"("transitions" does not follow from "counts"; remove the one that you did not edit)");
  }
  return model;
}

MarkovChain read_given(const JsonValue& file, std::size_t order) {
  for (const char* key : {"unknown", "boundaries", "pseudocount", "discount"}) {
    if (file.has(key)) fail(R"("{}" goes with "counts", which the file lacks)", key);
  }
  if (file.has("smoothing") && parse_smoothing(file["smoothing"].text()) != Smoothing::none) {
    fail(R"("smoothing" goes with "counts", which the file lacks)");
  }
  std::vector<Symbol> symbols = file.has("symbols") ? file["symbols"].symbols() : Context();
  if (order == 1 && !file.has("contexts"))
    return MarkovChain(read_transitions(file), std::move(symbols));
  std::vector<Context> contexts;
  if (const auto listed = file.find("contexts")) {
    for (const JsonValue& context : listed->items()) contexts.push_back(read_context(context));
  }
  return MarkovChain::from_table(file["transitions"].array(), order, std::move(symbols), contexts);
}

}  // namespace

template <>
MarkovChain read_model<MarkovChain>(const JsonValue& file) {
  allow_model_keys(file, {"text", "lines", "order", "symbols", "start", "unknown", "boundaries",
                          "smoothing", "pseudocount", "discount", "gaps", "contexts", "transitions",
                          "estimated_zeros", "counts"});
  if (file.has("state_names")) fail(R"(a chain names its states under "symbols")");
  const std::size_t order = file.has("order") ? file["order"].index() : 1;
  check_order(order);
  MarkovChain model = file.has("counts") ? read_counted(file, order) : read_given(file, order);
  if (const auto start = file.find("start")) {
    model = model.with_start(start->is_text() ? Start(parse_start_rule(start->text()))
                                              : Start(start->numbers()));
  }
  const bool lines = file.has("lines") && file["lines"].flag();
  if (lines || file.has("text")) {
    model = model.with_text(TextFormat{parse_text_unit(file["text"].text()), lines});
  }
  return model.with_names(read_names(file));
}

}  // namespace detail

std::string to_json(const MarkovChain& model) {
  namespace json = detail::json_text;
  json::Members members;
  if (const auto& text = model.text()) {
    members.emplace_back("text", json::string(to_string(text->unit)));
    if (text->lines) members.emplace_back("lines", "true");
  }
  members.emplace_back("order", std::to_string(model.order()));
  if (model.counted() || !model.parts().alphabet.counts_up()) {
    members.emplace_back("symbols", json::symbols(model.symbols()));
  }
  if (const auto& start = model.start()) {
    const auto* vector = std::get_if<std::vector<double>>(&*start);
    members.emplace_back("start",
                         vector != nullptr ? json::numbers(*vector) : json::string("stationary"));
  }
  model.counted() ? detail::add_counts(model, members) : detail::add_probabilities(model, members);
  return detail::model_text("chain", model.names(), std::move(members));
}

void MarkovChain::save(const std::filesystem::path& path) const {
  detail::save_text(path, to_json(*this));
}

DataLayout data_layout(const MarkovChain& model) {
  return {.names = &model.names(), .symbols = model.symbols(), .text = model.text()};
}

}  // namespace markovkit
