#include "values.hpp"

#include "arguments.hpp"

namespace markovkit::python {
namespace {

nb::dict attributes(nb::handle self, const Attributes& names) {
  nb::dict values;
  for (const char* name : names) values[name] = self.attr(name);
  return values;
}

}  // namespace

nb::str show_call(nb::handle self, const nb::dict& arguments) {
  return nb::str(imported("markovkit._values", "show")(self.type(), arguments));
}

nb::str show(nb::handle self, const Attributes& names) {
  return show_call(self, attributes(self, names));
}

Any reduce_call(nb::handle self, const nb::dict& arguments) {
  return nb::object(nb::make_tuple(imported("markovkit._values", "build"),
                                   nb::make_tuple(self.type(), arguments)));
}

Any reduce(nb::handle self, const Attributes& names) {
  return reduce_call(self, attributes(self, names));
}

}  // namespace markovkit::python
