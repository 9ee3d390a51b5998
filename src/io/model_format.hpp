#pragma once

#include <cstdint>

namespace markovkit::detail {

/// The version of the model file that this release writes, and the newest that it reads.
inline constexpr std::uint64_t model_file_version = 1;

}  // namespace markovkit::detail
