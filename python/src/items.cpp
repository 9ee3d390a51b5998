#include "items.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "arrays.hpp"

namespace markovkit::python {

namespace {

/// In the order of `markovkit._encode.kind_of`.
enum class ItemKind : std::uint8_t { missing, boolean, whole, real, text, other };

/// Asks Python once about each type that is not its own.
class ItemKinds {
 public:
  ItemKind of(nb::handle item) {
    const PyTypeObject* type = Py_TYPE(item.ptr());
    for (const auto& [known, kind] : kinds_) {
      if (known == type) return kind;
    }
    const int answer = nb::cast<int>(imported("markovkit._encode", "kind_of")(item.type()));
    return kinds_.emplace_back(type, static_cast<ItemKind>(answer)).second;
  }

 private:
  std::vector<std::pair<const PyTypeObject*, ItemKind>> kinds_ = {
      {&PyFloat_Type, ItemKind::real},
      {&PyUnicode_Type, ItemKind::text},
      {&PyLong_Type, ItemKind::whole},
      {Py_TYPE(Py_None), ItemKind::missing}};
};

double number_of(nb::handle item) {
  if (PyFloat_CheckExact(item.ptr())) return PyFloat_AS_DOUBLE(item.ptr());
  const double value =
      PyLong_CheckExact(item.ptr()) ? PyLong_AsDouble(item.ptr()) : PyFloat_AsDouble(item.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

/// Whole numbers, which may be symbols, keep every digit up to 64 bits.
nb::object narrowed(Array<double> values, const nb::tuple& items) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  if (largest >= 0x1p53 && largest < 0x1p63) return imported("numpy", "array")(items, "int64");
  if (largest >= 0x1p31) return to_numpy(std::move(values));
  auto wholes = Array<std::int32_t>::uninitialized({values.size()});
  std::ranges::transform(values, wholes.begin(),
                         [](double value) { return static_cast<std::int32_t>(value); });
  return to_numpy(std::move(wholes));
}

struct ItemNumbers {
  /// Null if an item is neither a number nor missing.
  nb::object values = {};
  bool boolean = false;
};

ItemNumbers read_item_numbers(const nb::tuple& items) {
  auto values = Array<double>::uninitialized({items.size()});
  ItemKinds kinds;
  ItemKind widest = ItemKind::missing;
  bool gaps = false;
  double* next = values.data();
  for (const nb::handle item : items) {
    const ItemKind kind = kinds.of(item);
    if (kind > ItemKind::real) return {};
    widest = std::max(widest, kind);
    gaps |= kind == ItemKind::missing;
    *next++ =
        kind == ItemKind::missing ? std::numeric_limits<double>::quiet_NaN() : number_of(item);
  }
  const bool whole = !gaps && widest != ItemKind::real;
  return {whole ? narrowed(std::move(values), items) : to_numpy(std::move(values)),
          widest == ItemKind::boolean};
}

/// Each item's place among `distinct`, in the order of first appearance; -1 if it is missing.
Array<std::int32_t> number_tokens(const nb::tuple& items, nb::dict& distinct) {
  auto codes = Array<std::int32_t>::uninitialized({items.size()});
  ItemKinds kinds;
  std::size_t at = 0;
  for (const nb::handle item : items) {
    const ItemKind kind = kinds.of(item);
    if (kind == ItemKind::other) {
      throw InputError("value " + std::to_string(at) + " is of type " +
                       nb::cast<std::string>(item.type().attr("__name__")) +
                       "; observations must be numbers or strings");
    }
    if (at % 65536 == 65535) check_signals();
    std::int32_t& code = codes[at++];
    if (kind == ItemKind::missing || (kind == ItemKind::real && std::isnan(number_of(item)))) {
      code = -1;
    } else if (PyObject* known = PyDict_GetItem(distinct.ptr(), item.ptr())) {
      code = static_cast<std::int32_t>(PyLong_AsLong(known));
    } else {
      code = static_cast<std::int32_t>(distinct.size());
      distinct[item] = code;
    }
  }
  return codes;
}

/// The values, the symbols that they are codes of or None, and whether they were True and False.
nb::tuple encode_items(const nb::list& list) {
  // An item's own code may run below, and could change a list.
  const nb::tuple items(list);
  if (const ItemNumbers numbers = read_item_numbers(items); numbers.values.is_valid())
    return nb::make_tuple(numbers.values, nb::none(), numbers.boolean);
  nb::dict distinct;
  Array<std::int32_t> codes = number_tokens(items, distinct);
  const Sequences sorted = Sequences::from_tokens(to_symbols(nb::handle(distinct)));
  std::vector<std::int32_t> places(sorted.rows());
  for (std::size_t k = 0; k < places.size(); ++k)
    places[k] = static_cast<std::int32_t>(sorted.at(k));
  for (std::int32_t& code : codes) code = code < 0 ? code : places[code];
  const std::vector<Symbol> symbols(sorted.symbols().begin(), sorted.symbols().end());
  return nb::make_tuple(to_numpy(std::move(codes)), symbols, false);
}

}  // namespace

nb::object plain_numbers(nb::handle list) {
  if (!PyList_CheckExact(list.ptr()) || nb::len(list) == 0) return {};
  const PyObject* first = PyList_GET_ITEM(list.ptr(), 0);
  if (first->ob_type != &PyFloat_Type && first->ob_type != &PyLong_Type) return {};
  return read_item_numbers(nb::tuple(list)).values;
}

void bind_items(nb::module_& module) {
  module.def("encode_items", &encode_items, "items"_a);
}

}  // namespace markovkit::python
