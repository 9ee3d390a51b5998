#pragma once

#include <fmt/format.h>

#include <utility>

#include "markovkit/error.hpp"

namespace markovkit::detail {

/// Throws an InputError with a formatted message.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace markovkit::detail
