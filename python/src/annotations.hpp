#pragma once

#include <nanobind/nanobind.h>

#include <utility>

namespace markovkit::python {

namespace nb = nanobind;

inline bool anything(PyObject* /*object*/) {
  return true;
}

/// Declares a type that holds any Python object and has the annotation `text` in signatures and
/// stubs. We convert such arguments ourselves, so that a bad one gets an InputError that says why.
#define MARKOVKIT_ANNOTATED(Type, text)                  \
  struct Type : nb::object {                             \
    NB_OBJECT_DEFAULT(Type, object, text, anything)      \
    Type(nb::object value) : object(std::move(value)) {} \
  }

MARKOVKIT_ANNOTATED(Whole, "typing.SupportsIndex");
MARKOVKIT_ANNOTATED(ArrayLike, "numpy.typing.ArrayLike");
MARKOVKIT_ANNOTATED(Floats, "numpy.typing.NDArray[numpy.float64]");
MARKOVKIT_ANNOTATED(SymbolsLike, "collections.abc.Iterable[str | int]");
MARKOVKIT_ANNOTATED(StartLike, "str | numpy.typing.ArrayLike");
MARKOVKIT_ANNOTATED(DataLike, "markovkit._data.Data");
/// A result whose type follows an argument's.
MARKOVKIT_ANNOTATED(Any, "typing.Any");

}  // namespace markovkit::python
