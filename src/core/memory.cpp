#include "core/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <limits>
#include <new>
#include <string>
#include <string_view>

#include "core/numbers.hpp"

namespace markovkit::detail {
namespace {

constexpr std::size_t least_weighed = std::size_t{32} << 20U;

std::atomic<std::size_t> claimed_bytes = 0;

class Shortage : public std::bad_alloc {
 public:
  Shortage(double needed, double spare) {
    fmt::format_to_n(text_.data(), text_.size() - 1,
                     "not enough memory: this needs {:.2f} GB more, and {:.2f} GB is free",
                     needed / 1e9, std::max(spare, 0.0) / 1e9);
  }
  const char* what() const noexcept override { return text_.data(); }

 private:
  std::array<char, 128> text_ = {};
};

/// The bytes on a line such as "MemAvailable: 123 kB".
double bytes_listed(const char* path, std::string_view key, double otherwise) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (double kilobytes = 0; word == key && file >> kilobytes) return 1024 * kilobytes;
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return otherwise;
}

/// The least that this process's control group, or one above it, allows.
double group_allowance() {
  double least = infinity;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    std::filesystem::path folder = "/sys/fs/cgroup";
    for (const auto& part : std::filesystem::path(".") / line.substr(4)) {
      folder /= part;
      if (double bytes = 0; std::ifstream(folder / "memory.max") >> bytes)
        least = std::min(least, bytes);
    }
  }
  return least;
}

}  // namespace

void require_memory(std::size_t bytes) {
  if (bytes < least_weighed) return;
  const double resident = bytes_listed("/proc/self/status", "RssAnon:", 0);
  const double unwritten = std::max(static_cast<double>(claimed_bytes.load()) - resident, 0.0);
  const double spare = std::min(bytes_listed("/proc/meminfo", "MemAvailable:", infinity),
                                group_allowance() - resident) +
                       bytes_listed("/proc/meminfo", "SwapFree:", 0);
  if (const double needed = static_cast<double>(bytes) + unwritten; needed > spare)
    throw Shortage(needed, spare);
}

void claim_memory(std::size_t bytes) {
  if (bytes < least_weighed) return;
  require_memory(bytes);
  claimed_bytes += bytes;
}

void return_memory(std::size_t bytes) noexcept {
  if (bytes >= least_weighed) claimed_bytes -= bytes;
}

}  // namespace markovkit::detail
