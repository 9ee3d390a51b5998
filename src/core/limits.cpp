#include "core/limits.hpp"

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

}  // namespace markovkit::detail
