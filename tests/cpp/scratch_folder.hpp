#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "markovkit/error.hpp"

namespace markovkit {

/// A fixture with an empty folder of its own.
class ScratchFolder : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "markovkit-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path put(const std::string& name, std::string_view bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::string get(const std::string& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(folder / name, std::ios::binary).rdbuf();
    return bytes.str();
  }

  /// The message of the InputError that the call throws.
  template <class Call>
  static std::string refusal(Call call) {
    try {
      call();
    } catch (const InputError& error) {
      return error.what();
    }
    return "(accepted)";
  }

  std::filesystem::path folder;
};

}  // namespace markovkit
