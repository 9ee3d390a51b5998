#pragma once

#include <istream>
#include <string>

namespace markovkit::detail {

/// How an MP3 file shows that it was cut short, or nothing if it does not. A decoder only stops.
std::string mp3_lack(std::istream& file);

}  // namespace markovkit::detail
