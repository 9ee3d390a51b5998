#pragma once

#include <filesystem>
#include <string>

namespace markovkit::detail {

/// How an MP3 file shows that it was cut short, or nothing if it does not. A decoder only stops.
std::string mp3_lack(const std::filesystem::path& path);

}  // namespace markovkit::detail
