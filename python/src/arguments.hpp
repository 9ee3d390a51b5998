#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "annotations.hpp"
#include "markovkit/hmm.hpp"

// Conversions of the arguments that several calls take. Each throws InputError, naming the
// argument, for a value of the wrong kind.
namespace markovkit::python {

using nb::literals::operator""_a;

/// A name from one of the package's Python modules.
nb::object imported(const char* module, const char* name);

/// Raises each message as a warning of the package's class `category`.
void warn(const char* category, const std::vector<std::string>& messages);

std::uint64_t to_count(nb::handle number, std::string_view name);
std::optional<std::uint64_t> to_optional_count(const std::optional<Whole>& number,
                                               std::string_view name);
/// `value` if it is a whole number from 0 to `limit`.
std::size_t to_index(double value, std::size_t limit, std::string_view name);

/// Strings and whole numbers; the characters of a string. None gives none.
std::vector<Symbol> to_symbols(nb::handle symbols);
std::vector<Symbol> to_symbols(const std::optional<SymbolsLike>& symbols);

Start to_start(nb::handle start);

/// Takes the GIL and throws what Python's signal handlers raise, such as KeyboardInterrupt.
void check_signals();

/// Unlike nanobind's conversion, this lets Ctrl-C in among millions of strings.
nb::typed<nb::list, nb::str> list_of(const std::vector<std::string>& strings);

/// With a poll that lets Ctrl-C stop the call.
Control to_control(const std::optional<Whole>& threads,
                   const std::optional<Whole>& memory_budget = {});

/// Runs `work`, which must not touch Python, while other Python threads go on.
template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

}  // namespace markovkit::python
