#pragma once

#include "annotations.hpp"

// Lists of Python's own numbers and strings, as arrays.
namespace markovkit::python {

/// The array of a list that starts with a float or an int and holds only numbers and missing
/// values. A null object for anything else.
nb::object plain_numbers(nb::handle list);

void bind_items(nb::module_& module);

}  // namespace markovkit::python
