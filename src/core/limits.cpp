#include "core/limits.hpp"

#include <algorithm>
#include "core/fail.hpp"

namespace markovkit::detail {
namespace {

[[noreturn]] void refuse_as_written(std::string_view what, std::string_view value, std::size_t most,
                                    std::string_view advice) {
  fail("{} is {}, and the limit is {}{}{}", what, value, most, advice.empty() ? "" : "; ", advice);
}

}  // namespace

void refuse_size(std::string_view what, std::size_t value, std::size_t most,
                 std::string_view advice) {
  refuse_as_written(what, fmt::to_string(value), most, advice);
}

void refuse_size(std::string_view what, double value, std::size_t most, std::string_view advice) {
  refuse_as_written(what, fmt::format("{:.15g}", value), most, advice);
}

void check_count_limit(std::string_view what, std::size_t value, std::size_t most) {
  if (value == 0) fail("{} is 0; it must be at least 1", what);
  check_limit(what, value, most);
}

void check_expansion(std::string_view file, std::size_t expanded, std::size_t stored) {
  const std::size_t most = std::max(limit::decompressed_bytes, limit::expansion * stored);
  if (expanded <= most) return;
  refuse_size(fmt::format("{}: the size to which its first {} bytes expand", file, stored),
              expanded, most, "if that is right, decompress it first");
}

void check_line(std::string_view file, std::size_t line, std::size_t bytes) {
  if (bytes > limit::line_bytes)
    refuse_size(fmt::format("{}:{}: the line's length so far", file, line), bytes,
                limit::line_bytes);
}

}  // namespace markovkit::detail
