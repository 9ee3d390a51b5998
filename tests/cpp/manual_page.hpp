#pragma once

#include <cmath>
#include <iostream>
#include <limits>

#include "markovkit/markovkit.hpp"
#include "scratch_folder.hpp"

namespace mk = markovkit;

/// Where the manual's C++ examples run: in a folder that has `examples/`, and without printing.
class ManualPage : public mk::ScratchFolder {
 protected:
  void SetUp() override {
    ScratchFolder::SetUp();
    std::filesystem::create_directory_symlink(MARKOVKIT_SOURCE_DIR "/examples",
                                              folder / "examples");
    std::filesystem::current_path(folder);
    std::cout.rdbuf(printed_.rdbuf());
  }
  void TearDown() override {
    std::cout.rdbuf(output_);
    std::filesystem::current_path(home_);
    ScratchFolder::TearDown();
  }

 private:
  std::filesystem::path home_ = std::filesystem::current_path();
  std::streambuf* output_ = std::cout.rdbuf();
  std::ostringstream printed_;
};
