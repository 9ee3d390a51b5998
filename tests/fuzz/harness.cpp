#include "fuzz/harness.hpp"

#include <algorithm>
#include <fstream>
#include <optional>
#include <stdexcept>

#include "core/unicode.hpp"

namespace markovkit::fuzz {
namespace {

/// Nothing if the file is refused.
std::optional<std::string> parsed(const Harness& harness, std::string_view bytes,
                                  std::string_view letters, const std::filesystem::path& path) {
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  std::optional<std::string> result;
  accepts([&] { result = harness.parse(path, letters); });
  return result;
}

/// As a Windows editor saves it: with a byte-order mark, and CRLF.
std::string saved_on_windows(std::string_view text) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : text) {
    if (c == '\n') saved += '\r';
    saved += c;
  }
  return saved;
}

}  // namespace

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error("broken: " + std::string(property));
}

void require_utf8(std::string_view text) {
  if (detail::valid_utf8_size(text) < text.size())
    throw std::logic_error("not UTF-8: " + std::string(text));
}

bool run(const Harness& harness, std::string_view input, const std::filesystem::path& folder) {
  std::string_view letters;
  if (input.starts_with('!')) {
    letters = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(letters.size() + 1, input.size()));
  }
  const std::filesystem::path path = folder / "input";
  const std::optional<std::string> result = parsed(harness, input, letters, path);
  // A table's cell in quotes keeps its line ends, and "8" and "U" name other encodings.
  const bool plain = detail::valid_utf8_size(input) == input.size() &&
                     !input.starts_with("\xEF\xBB\xBF") && input.find('\r') == input.npos &&
                     (harness.name == "model" || input.find('"') == input.npos) &&
                     letters.find_first_of("8U") == letters.npos;
  if (result && plain) {
    require(parsed(harness, saved_on_windows(input), letters, path) == result,
            "a file means the same when it is saved on Windows");
  }
  return result.has_value();
}

}  // namespace markovkit::fuzz
