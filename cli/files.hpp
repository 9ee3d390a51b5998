#pragma once

#include <string>
#include <vector>

namespace markovkit::cli {

/// A path on the command line, with the option or argument that gave it.
struct NamedPath {
  std::string option;
  std::string path;
};

/// Throws UsageError if two inputs are standard input, or if an output, standard output among them,
/// is also an input or another output under any name. Throws InputError for one that cannot be
/// written, so that this is known before the work.
void check_files(const std::vector<NamedPath>& inputs, const std::vector<NamedPath>& outputs);

}  // namespace markovkit::cli
