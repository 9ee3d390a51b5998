#include "markovkit/network.hpp"

#include <fmt/ranges.h>

#include "report/text_table.hpp"

namespace markovkit {

Description description_of(const Network& model) {
  std::size_t weights = 0;
  for (const auto& entry : model.weights) weights += entry.second.size();
  detail::TextTable table(2);
  for (const auto& [name, size] : model.sizes) table.add({name, std::to_string(size)});
  if (!model.symbols.empty()) table.add({"symbols", std::to_string(model.symbols.size())});
  if (!model.names.columns.empty())
    table.add({"columns", fmt::to_string(fmt::join(model.names.columns, ", "))});
  table.add({"parameters", std::to_string(weights)});
  return table.titled(fmt::format("Neural network: {}, {} emission", model.architecture,
                                  to_string(model.emission)));
}

}  // namespace markovkit
