#pragma once

#include <string>
#include <string_view>

#include "markovkit/output_file.hpp"

namespace markovkit::cli {

/// A command's output, opened before the work so that a bad path fails at once. It leaves nothing
/// behind if a signal ends the program. One may exist at a time.
class Output : public OutputFile {
 public:
  explicit Output(const std::string& path);
  ~Output();
};

/// Makes a closed pipe end the program quietly, a limit on file size an error like any other, and a
/// signal that ends the program remove the unfinished output.
void handle_signals();

void print(std::string_view text);

}  // namespace markovkit::cli
