#pragma once

#include <cstddef>
#include <filesystem>

namespace markovkit::detail {

/// From the header alone. Throws InputError as `read_audio` does, and for a pipe.
std::size_t sample_rate_of(const std::filesystem::path& path);

}  // namespace markovkit::detail
