#pragma once

#include <stdexcept>

namespace markovkit {

/// Bad data, parameters, options or files. The message says where and why.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace markovkit
