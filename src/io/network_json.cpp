// The model file of a neural network.

#include <charconv>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "io/model_format.hpp"
#include "judge/forecast.hpp"
#include "markovkit/network.hpp"

namespace markovkit {

namespace json = detail::json_text;

namespace {

float single_weight(double value, std::string_view name) {
  if (std::abs(value) <= std::numeric_limits<float>::max()) return static_cast<float>(value);
  detail::fail(R"("{}" holds {}, which is not a finite number in single precision)", name, value);
}

/// The values with only the digits that single precision needs, which halves the file.
Array<double> with_few_digits(Array<double> values, std::string_view name) {
  for (double& value : values) {
    const float single = single_weight(value, name);
    const std::string text = fmt::to_string(single);
    std::from_chars(text.data(), text.data() + text.size(), value);
    if (static_cast<float>(value) != single) value = single;
  }
  return values;
}

Parameters read_named_arrays(const detail::JsonValue& object) {
  Parameters arrays;
  for (const detail::JsonValue& member : object.members())
    arrays.emplace(member.key(), member.array());
  return arrays;
}

}  // namespace

template <>
Network detail::read_model<Network>(const JsonValue& file) {
  allow_model_keys(file, {"architecture", "emission", "symbols", "sizes", "scaling", "weights"});
  for (const char* key : {"by", "covariates", "regressors", "transform"}) {
    if (file.has(key)) fail(R"(a network takes no "{}")", key);
  }
  Network model = {.architecture = file["architecture"].text(),
                   .emission = parse_family(file["emission"].text()),
                   .weights = read_named_arrays(file["weights"]),
                   .names = read_names(file)};
  if (const auto symbols = file.find("symbols")) model.symbols = symbols->symbols();
  if (const auto scaling = file.find("scaling")) model.scaling = read_named_arrays(*scaling);
  for (const JsonValue& size : file["sizes"].members())
    model.sizes.emplace(size.key(), size.index());
  for (auto& [name, values] : model.weights) {
    for (double& value : values) value = single_weight(value, name);
  }
  return model;
}

std::string to_json(const Network& model) {
  json::Members members = {{"architecture", json::string(model.architecture)},
                           {"emission", json::string(to_string(model.emission))}};
  if (!model.symbols.empty()) members.emplace_back("symbols", json::symbols(model.symbols));
  json::Members sizes;
  json::Members scaling;
  json::Members weights;
  for (const auto& [name, size] : model.sizes) sizes.emplace_back(name, std::to_string(size));
  for (const auto& [name, values] : model.scaling) scaling.emplace_back(name, json::array(values));
  for (const auto& [name, values] : model.weights)
    weights.emplace_back(name, json::array(with_few_digits(values, name)));
  members.emplace_back("sizes", json::object(sizes));
  if (!scaling.empty()) members.emplace_back("scaling", json::object(scaling));
  members.emplace_back("weights", json::object(weights));
  return detail::model_text("network", model.names, std::move(members));
}

void Network::save(const std::filesystem::path& path) const {
  detail::save_text(path, to_json(*this));
}

void check_forecast_size(const ForecastOptions& options, std::size_t sequences, std::size_t width,
                         std::size_t columns) {
  detail::check_forecast(options, sequences, width, columns);
}

DataLayout data_layout(const Network& model) {
  return {.names = &model.names,
          .columns = model.scaling.empty() ? 1 : model.scaling.begin()->second.size(),
          .symbols = model.symbols};
}

}  // namespace markovkit
