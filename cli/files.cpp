#include "files.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>

#include "command.hpp"
#include "markovkit/output_file.hpp"

namespace markovkit::cli {
namespace {

namespace fs = std::filesystem;

/// Whether writing there makes or replaces a file, as opposed to a device or a pipe.
bool is_stored(const fs::path& path) {
  std::error_code unknown;
  const fs::file_type type = fs::status(path, unknown).type();
  return type == fs::file_type::regular || type == fs::file_type::not_found;
}

/// Where an output will be, though neither it nor the end of its link need exist yet.
fs::path destination(fs::path path) {
  std::error_code unknown;
  while (fs::is_symlink(path, unknown)) path = path.parent_path() / fs::read_symlink(path);
  return fs::weakly_canonical(fs::absolute(path, unknown), unknown);
}

/// Results may be kept in a folder of recordings, and none of them is a recording.
bool is_recording_in(const fs::path& folder, const fs::path& output) {
  constexpr std::array<std::string_view, 6> results = {".json", ".csv", ".txt",
                                                       ".html", ".svg", ".gz"};
  std::error_code unknown;
  if (!fs::is_directory(folder, unknown) || !fs::exists(output, unknown)) return false;
  if (std::ranges::count(results, destination(output).extension().string()) > 0) return false;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink,
                                         unknown);
  for (; !unknown && entry != fs::end(entry); entry.increment(unknown)) {
    if (std::error_code other; fs::equivalent(*entry, output, other)) return true;
  }
  return false;
}

void keep_apart(const std::vector<NamedPath>& inputs, const NamedPath& output) {
  for (const NamedPath& input : inputs) {
    std::error_code unknown;
    if (fs::equivalent(input.path == "-" ? "/dev/stdin" : input.path, output.path, unknown) ||
        is_recording_in(input.path, output.path)) {
      throw UsageError(output.option + " is also an input (" + input.path +
                       "); write to another file");
    }
  }
}

void refuse_if_same(const NamedPath& a, const NamedPath& b) {
  std::error_code unknown;
  if (fs::equivalent(a.path, b.path, unknown) || destination(a.path) == destination(b.path))
    throw UsageError(a.option + " and " + b.option + " are the same file; write to another");
}

}  // namespace

void check_files(const std::vector<NamedPath>& inputs, const std::vector<NamedPath>& outputs) {
  if (std::ranges::count(inputs, "-", &NamedPath::path) > 1)
    throw UsageError("only one input can be standard input");
  const NamedPath standard = {"standard output", "/dev/stdout"};
  std::error_code unknown;
  const bool redirected = fs::is_regular_file(standard.path, unknown);
  if (redirected) keep_apart(inputs, standard);
  std::vector<NamedPath> earlier;
  for (const NamedPath& output : outputs) {
    if (output.path.empty() || output.path == "-" || !is_stored(output.path)) continue;
    keep_apart(inputs, output);
    // --output may name standard output, whose place it takes.
    if (redirected && output.option != "--output") refuse_if_same(standard, output);
    for (const NamedPath& other : earlier) refuse_if_same(other, output);
    earlier.push_back(output);
    const OutputFile trial(output.path);
  }
}

}  // namespace markovkit::cli
