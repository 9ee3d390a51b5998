// What libFuzzer calls. `markovkit_fuzz --table ...` fuzzes the harness of that name.

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>

#include "fuzz/harness.hpp"

namespace {

const markovkit::fuzz::Harness* chosen = nullptr;

struct TemporaryFolder {
  TemporaryFolder() { std::filesystem::create_directory(path); }
  ~TemporaryFolder() { std::filesystem::remove_all(path); }
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("markovkit-fuzz-" + std::to_string(getpid()));
};

constexpr std::array<std::string_view, 20> extreme_numbers = {"0",
                                                              "1",
                                                              "2",
                                                              "-1",
                                                              "0.5",
                                                              "255",
                                                              "65536",
                                                              "1e-20",
                                                              "1e-300",
                                                              "1e150",
                                                              "1e308",
                                                              "-1e308",
                                                              "5e-324",
                                                              "1000000",
                                                              "-0.0",
                                                              "40",
                                                              "4294967296",
                                                              "2147483647",
                                                              "9223372036854775807",
                                                              "18446744073709551615"};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const auto& harness : markovkit::fuzz::harnesses) {
    if (*count > 1 && (*arguments)[1] == "--" + std::string(harness.name)) chosen = &harness;
  }
  if (chosen != nullptr) return 0;
  std::cerr << "The first argument names a harness, such as --table.\n";
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const TemporaryFolder folder;
  markovkit::fuzz::run(*chosen, {data, size}, folder.path);
  return 0;
}

/// Changes of bytes seldom turn a whole number into an extreme one, so one change in four does.
std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(data, size);
  const std::size_t digit = text.find_first_of("0123456789", random() % (size + 1));
  if (digit == text.npos || random() % 4 != 0) return LLVMFuzzerMutate(data, size, room);
  const std::size_t first = text.find_last_not_of("0123456789.e-", digit) + 1;
  text.replace(first, text.find_first_not_of("0123456789.e-", digit) - first,
               extreme_numbers.at(random() % extreme_numbers.size()));
  return text.copy(data, room);
}
}
// NOLINTEND(readability-identifier-naming)
