#pragma once

#include <vector>

#include "annotations.hpp"

// `__repr__` and `__reduce__` for classes that a few attributes describe.
namespace markovkit::python {

using Attributes = std::vector<const char*>;

/// `Class(name=value, ...)`.
nb::str show(nb::handle self, const Attributes& names);
nb::str show_call(nb::handle self, const nb::dict& arguments);

/// Pickles as the call `Class(name=value, ...)`.
Any reduce(nb::handle self, const Attributes& names);
Any reduce_call(nb::handle self, const nb::dict& arguments);

}  // namespace markovkit::python
