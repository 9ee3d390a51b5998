#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

namespace width {

using Arguments = std::span<const std::string>;
using Call = std::function<void()>;
/// Loads the files that its arguments name, which is not timed, and returns the call that is.
using Operation = std::function<Call(Arguments)>;

/// Every operation, by the name that `Job.cpp` gives.
std::map<std::string, Operation>& operations();

/// Each area has one of these at namespace scope.
struct Area {
  explicit Area(std::map<std::string, Operation> own) { operations().merge(own); }
};

}  // namespace width
