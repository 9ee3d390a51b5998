#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "markovkit/hmm.hpp"

namespace markovkit {

/// The text of the model file, which `from_json` reads back bit for bit.
std::string to_json(const HMM& model);

/// Throws InputError, starting with `source`, for text that is not a model file of a version that
/// this release reads.
HMM from_json(std::string_view text, std::string_view source = "model");

/// Reads a model file. Throws InputError, naming the file, if it is missing or not valid.
HMM load(const std::filesystem::path& path);

}  // namespace markovkit
