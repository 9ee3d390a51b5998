#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "annotations.hpp"
#include "markovkit/array.hpp"
#include "markovkit/sequences.hpp"

// NumPy arrays in and out. This goes through NumPy's C interface, which inspects or makes an array
// in nanoseconds; lists of many short sequences need that.
namespace markovkit::python {

void import_numpy();

/// Memory that the library can read where it lies.
struct View {
  RowPointer first;
  std::size_t rank = 0;
  /// Extents beyond the rank are 1.
  std::array<std::size_t, 3> shape = {1, 1, 1};

  std::size_t size() const { return shape[0] * shape[1] * shape[2]; }
};

/// Nothing unless `object` is a plain, contiguous NumPy array of an `Element` type and rank 1 to 3.
std::optional<View> view_of(nb::handle object);

/// A copy of anything that NumPy reads as an array of numbers; None gives an empty array. Throws
/// InputError, naming the argument, for anything else.
Array<double> to_array(nb::handle object, std::string_view name);

/// Hands the memory over to NumPy.
nb::object to_numpy(Array<double> array);
nb::object to_numpy(Array<std::int32_t> array);

/// The same, read-only.
Floats frozen(Array<double> array);
/// A read-only view of memory that `owner` keeps alive.
Floats frozen(const Array<double>& array, nb::handle owner);
Floats frozen(std::span<const double> values, nb::handle owner);

/// A view per sequence of a contiguous array that has a row for each row of `data`.
nb::list split_rows(nb::handle rows, const Sequences& data);

}  // namespace markovkit::python
