#include "arguments.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include "arrays.hpp"

namespace markovkit::python {
namespace {

std::string shown(nb::handle object) {
  return nb::repr(object).c_str();
}

Symbol to_symbol(nb::handle token) {
  if (nb::isinstance<nb::str>(token)) return nb::cast<std::string>(token);
  std::int64_t number = 0;
  const nb::object whole = nb::steal(PyNumber_Long(token.ptr()));
  PyErr_Clear();
  if (whole.is_valid() && whole.equal(token) && nb::try_cast(whole, number)) return number;
  throw InputError("the symbol " + shown(token) + " is neither a string nor a 64-bit whole number");
}

}  // namespace

nb::object imported(const char* module, const char* name) {
  // An import costs several times as much, even of a module that is loaded.
  const nb::object loaded = nb::steal(PyImport_GetModule(nb::str(module).ptr()));
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (loaded.is_valid() && !loaded.is_none()) return loaded.attr(name);
  return nb::module_::import_(module).attr(name);
}

void warn(const char* category, const std::vector<std::string>& messages) {
  if (!messages.empty())
    imported("markovkit._errors", "warn")(imported("markovkit._errors", category), messages);
}

std::uint64_t to_count(nb::handle number, std::string_view name) {
  std::uint64_t count = 0;
  if (PyIndex_Check(number.ptr()) == 0 || !nb::try_cast(number, count)) {
    throw InputError(std::string(name) + " must be a whole number that is not negative, not " +
                     shown(number));
  }
  return count;
}

std::optional<std::uint64_t> to_optional_count(const std::optional<Whole>& number,
                                               std::string_view name) {
  if (!number) return {};
  return to_count(*number, name);
}

std::size_t to_index(double value, std::size_t limit, std::string_view name) {
  if (value >= 0 && value <= static_cast<double>(limit) && value == std::floor(value)) {
    return static_cast<std::size_t>(value);
  }
  throw InputError(std::string(name) + " must be whole numbers from 0 to " + std::to_string(limit) +
                   ", but one is " + nb::str("{:.15g}").format(value).c_str());
}

std::vector<Symbol> to_symbols(nb::handle symbols) {
  std::vector<Symbol> converted;
  if (symbols.is_none()) return converted;
  if (!nb::isinstance<nb::iterable>(symbols) || PyAnySet_Check(symbols.ptr())) {
    throw InputError("symbols must be a list of strings or whole numbers, not " + shown(symbols));
  }
  for (const nb::handle token : symbols) converted.push_back(to_symbol(token));
  return converted;
}

std::vector<Symbol> to_symbols(const std::optional<SymbolsLike>& symbols) {
  return symbols ? to_symbols(nb::handle(*symbols)) : std::vector<Symbol>();
}

Start to_start(nb::handle start) {
  if (nb::isinstance<nb::str>(start)) return parse_start_rule(nb::cast<std::string_view>(start));
  const Array<double> vector = to_array(start, "start");
  if (vector.rank() != 1) {
    throw InputError("start must be a rule or a probability per state, but its shape is " +
                     to_string(vector.shape()));
  }
  return std::vector<double>(vector.begin(), vector.end());
}

void check_signals() {
  const nb::gil_scoped_acquire acquired;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

nb::typed<nb::list, nb::str> list_of(const std::vector<std::string>& strings) {
  nb::list list;
  for (const std::string& string : strings) {
    if (list.size() % 65536 == 65535) check_signals();
    list.append(string);
  }
  return list;
}

Control to_control(const std::optional<Whole>& threads, const std::optional<Whole>& memory_budget) {
  Control control{.poll = [](double /*fraction*/) { check_signals(); }};
  if (threads) {
    control.threads =
        static_cast<int>(std::min<std::uint64_t>(to_count(*threads, "threads"), INT_MAX));
  }
  if (memory_budget) control.memory_budget = to_count(*memory_budget, "memory_budget");
  return control;
}

}  // namespace markovkit::python
