#include "arrays.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <memory>
#include <string>
#include <vector>

namespace markovkit::python {
namespace {

template <class T>
constexpr int type_number = std::is_same_v<T, double> ? NPY_FLOAT64 : NPY_INT32;

PyArrayObject* as_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

nb::object wrap(const void* memory, int type, std::span<const npy_intp> shape, int flags,
                nb::handle owner) {
  nb::object array =
      nb::steal(PyArray_New(&PyArray_Type, static_cast<int>(shape.size()), shape.data(), type,
                            nullptr, const_cast<void*>(memory), 0, flags, nullptr));
  if (!array.is_valid() || PyArray_SetBaseObject(as_array(array), owner.inc_ref().ptr()) != 0) {
    throw nb::python_error();
  }
  return array;
}

template <class T>
nb::object wrap(const Array<T>& array, int flags, nb::handle owner) {
  const std::vector<npy_intp> shape(array.shape().begin(), array.shape().end());
  return wrap(array.data(), type_number<T>, shape, flags, owner);
}

template <class T>
nb::object adopt(Array<T> array, int flags) {
  auto owned = std::make_unique<Array<T>>(std::move(array));
  const nb::capsule owner(owned.get(), [](void* memory) noexcept {
    std::default_delete<Array<T>>()(static_cast<Array<T>*>(memory));
  });
  return wrap(*owned.release(), flags, owner);
}

std::optional<RowPointer> first_value(PyArrayObject* array) {
  const void* memory = PyArray_DATA(array);
  const int type = PyArray_TYPE(array);
  if (type == NPY_FLOAT64) return static_cast<const double*>(memory);
  if (type == NPY_UINT8) return static_cast<const std::uint8_t*>(memory);
  if (!PyTypeNum_ISSIGNED(type)) return {};
  // Several type numbers can have one width: long and long long, or int and long.
  if (PyArray_ITEMSIZE(array) == 8) return static_cast<const std::int64_t*>(memory);
  if (PyArray_ITEMSIZE(array) == 4) return static_cast<const std::int32_t*>(memory);
  return {};
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

std::optional<View> view_of(nb::handle object) {
  if (!PyArray_CheckExact(object.ptr())) return {};
  PyArrayObject* array = as_array(object);
  const int rank = PyArray_NDIM(array);
  if (rank < 1 || rank > 3 || !PyArray_ISCARRAY_RO(array)) return {};
  const std::optional<RowPointer> first = first_value(array);
  if (!first) return {};
  View view{.first = *first, .rank = static_cast<std::size_t>(rank)};
  std::copy_n(PyArray_DIMS(array), rank, view.shape.begin());
  return view;
}

Array<double> to_array(nb::handle object, std::string_view name) {
  if (object.is_none()) return {};
  const nb::object converted = nb::steal(
      PyArray_FROM_OTF(object.ptr(), NPY_FLOAT64, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST));
  if (!converted.is_valid()) {
    if (PyErr_ExceptionMatches(PyExc_ValueError) == 0 &&
        PyErr_ExceptionMatches(PyExc_TypeError) == 0) {
      throw nb::python_error();
    }
    const nb::python_error cause;
    throw InputError(std::string(name) +
                     " must be a rectangular array of numbers: " + nb::str(cause.value()).c_str());
  }
  PyArrayObject* array = as_array(converted);
  if (PyArray_NDIM(array) == 0) {
    throw InputError(std::string(name) + " must be an array, not the single value " +
                     nb::repr(object).c_str());
  }
  return Array<double>::from(Shape(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array)),
                             {static_cast<const double*>(PyArray_DATA(array)),
                              static_cast<std::size_t>(PyArray_SIZE(array))});
}

nb::object to_numpy(Array<double> array) {
  return adopt(std::move(array), NPY_ARRAY_CARRAY);
}

nb::object to_numpy(Array<std::int32_t> array) {
  return adopt(std::move(array), NPY_ARRAY_CARRAY);
}

Floats frozen(Array<double> array) {
  return adopt(std::move(array), NPY_ARRAY_CARRAY_RO);
}

Floats frozen(const Array<double>& array, nb::handle owner) {
  return wrap(array, NPY_ARRAY_CARRAY_RO, owner);
}

Floats frozen(std::span<const double> values, nb::handle owner) {
  const auto size = static_cast<npy_intp>(values.size());
  return wrap(values.data(), NPY_FLOAT64, {&size, 1}, NPY_ARRAY_CARRAY_RO, owner);
}

nb::list split_rows(nb::handle rows, const Sequences& data) {
  PyArrayObject* whole = as_array(rows);
  std::vector<npy_intp> shape(PyArray_DIMS(whole), PyArray_DIMS(whole) + PyArray_NDIM(whole));
  const std::size_t row_bytes = static_cast<std::size_t>(PyArray_NBYTES(whole)) / data.rows();
  nb::list pieces;
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    shape[0] = static_cast<npy_intp>(data.length(sequence));
    pieces.append(wrap(PyArray_BYTES(whole) + data.offset(sequence) * row_bytes,
                       PyArray_TYPE(whole), shape, NPY_ARRAY_CARRAY, rows));
  }
  return pieces;
}

}  // namespace markovkit::python
