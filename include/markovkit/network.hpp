#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "markovkit/data_file.hpp"

namespace markovkit {

/// What the model file holds of a recurrent or Transformer model. The library reads, writes and
/// describes it; Python's `markovkit.torch` checks that the weights fit the layers, and runs them.
struct Network {
  /// "lstm", "gru" or "transformer".
  std::string architecture;
  /// The family of its forecasts, and their symbols if they are categorical.
  Family emission = Family::gaussian;
  std::vector<Symbol> symbols = {};
  /// Such as "width" and "layers".
  std::map<std::string, std::size_t> sizes = {};
  /// How numbers are brought to the network's scale: arrays with an entry per column.
  Parameters scaling = {};
  /// In single precision, to which reading and writing round them.
  Parameters weights = {};
  Names names = {};

  /// Writes the model file atomically.
  void save(const std::filesystem::path& path) const;
};

std::string to_json(const Network& model);
std::string describe(const Network& model);
DataLayout data_layout(const Network& model);

/// For whoever runs the layers: throws InputError if a forecast is past the limit that every model
/// has. A step holds about `width` numbers, and one of a path `columns`.
void check_forecast_size(const ForecastOptions& options, std::size_t sequences, std::size_t width,
                         std::size_t columns);

}  // namespace markovkit
