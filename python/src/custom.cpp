// Emissions of users' own. The library calls a Python class from its worker threads, each of which
// takes the GIL for the call; what the class raises comes back to the caller as it is.

#include "markovkit/emission/custom.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>

#include <new>

#include "arguments.hpp"
#include "arrays.hpp"
#include "emission.hpp"

namespace markovkit::python {
namespace {

nb::object helper(const char* name) {
  return imported("markovkit._custom", name);
}

class PythonEmission final : public CustomEmission {
 public:
  /// It lives inside `self`.
  PythonEmission(nb::handle self, CustomEmission base)
      : CustomEmission(std::move(base)), self_(self) {}

  /// A call costs as much as a thousand rows of a built-in family.
  std::size_t cost() const override { return 1000; }

  Array<double> log_densities_of(const Array<double>& rows) const override {
    const nb::gil_scoped_acquire held;
    return to_array(self_.attr("log_densities")(to_numpy(rows)), "the result of log_densities");
  }

  Array<double> draw(std::span<const std::int32_t> states, Random& random) const override {
    const nb::gil_scoped_acquire held;
    if (!nb::hasattr(self_, "draw")) return CustomEmission::draw(states, random);
    const nb::object generator = imported("numpy.random", "default_rng")(random());
    return to_array(
        self_.attr("draw")(to_numpy(Array<std::int32_t>::from({states.size()}, states)), generator),
        "the result of draw");
  }

  double cdf(double value, std::size_t state, std::size_t column) const override {
    const nb::gil_scoped_acquire held;
    if (!nb::hasattr(self_, "cdf")) return CustomEmission::cdf(value, state, column);
    return nb::cast<double>(helper("cdf")(self_, value, state, column));
  }

  Place moments(std::size_t state, std::size_t column) const override {
    const nb::gil_scoped_acquire held;
    if (!nb::hasattr(self_, "moments")) return CustomEmission::moments(state, column);
    const auto [mean, variance] =
        nb::cast<std::pair<double, double>>(helper("moments")(self_, state, column));
    return {mean, variance};
  }

  bool discrete() const override {
    const nb::gil_scoped_acquire held;
    return static_cast<bool>(nb::bool_(nb::getattr(self_, "discrete", nb::bool_(false))));
  }

  std::shared_ptr<const Emission> with_parameters(Parameters parameters) const override {
    const nb::gil_scoped_acquire held;
    nb::dict arrays;
    for (auto& [key, values] : parameters) arrays[key.c_str()] = to_numpy(std::move(values));
    return nb::cast<std::shared_ptr<const Emission>>(helper("rebuilt")(self_, arrays));
  }

 private:
  nb::handle self_;
};

void construct(nb::pointer_and_handle<CustomEmission> self, const Whole& columns,
               const std::optional<Whole>& states, const nb::kwargs& given) {
  std::vector<ArraySpec> arrays;
  Parameters parameters;
  using Domains = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [name, domain] : nb::cast<Domains>(helper("domains_of")(self.h.type(), given)))
    arrays.push_back({name, parse_domain(domain)});
  for (const auto& [key, values] : given) {
    const auto name = nb::cast<std::string>(key);
    parameters[name] = to_array(values, name);
  }
  CustomEmission base(nb::cast<std::string>(self.h.type().attr("__name__")), std::move(arrays),
                      std::move(parameters), to_count(columns, "columns"),
                      to_optional_count(states, "states").value_or(0));
  new (static_cast<void*>(self.p)) PythonEmission(self.h, std::move(base));
}

Floats array_named(nb::handle self, const std::string& name) {
  // Before __init__ has run there is nothing to look in.
  if (nb::inst_ready(self)) {
    const auto& emission = nb::cast<const CustomEmission&>(self);
    const std::vector<ArraySpec> arrays = emission.arrays();
    const auto found = std::ranges::find(arrays, name, &ArraySpec::name);
    if (found != arrays.end()) return frozen(emission.array(found - arrays.begin()), self);
  }
  throw nb::attribute_error(("the emission has no attribute or parameter '" + name + "'").c_str());
}

constexpr const char* custom_doc = R"(A family of your own: subclass it and define `log_densities`.

    class Laplace(mk.CustomEmission):
        domains = {"locations": "real", "scales": "positive"}

        def log_densities(self, rows):  # T x D in, T x N out
            return -abs(rows - self.locations) / self.scales - np.log(2 * self.scales)

    Laplace(locations=[0, 3], scales=[1, 1])

That is enough to score, decode and fit, with constraints and standard errors. Optional are
`draw(states, rng)` for sampling, `cdf(rows)` and `moments()` for residuals and forecasts,
`discrete = True` for counts, and `with_parameters(**arrays)` if `__init__` takes other arguments.)";

}  // namespace

void bind_custom(nb::module_& module) {
  nb::class_<LogDensities, Emission>(
      module, "LogDensities",
      "The data are the log-densities themselves, T x N. A row of NaN is missing.")
      .def(
          "__init__",
          [](LogDensities* self, const Whole& states) {
            new (self) LogDensities(to_count(states, "states"));
          },
          "states"_a);

  nb::class_<CustomEmission, Emission, PythonEmission>(module, "CustomEmission", custom_doc)
      .def("__init__", &construct, "columns"_a = 1, "states"_a = nb::none(), "parameters"_a,
           nb::sig("def __init__(self, columns: typing.SupportsIndex = 1, states: "
                   "typing.SupportsIndex | None = None, **parameters: typing.Any) -> None"),
           "Each parameter is an array whose first axis runs over the states, and becomes an\n"
           "attribute. `states` is needed only if there are none.")
      .def_prop_ro("name", &CustomEmission::name,
                   "The name of the class, which a model file keeps.")
      .def("__getattr__", &array_named, "name"_a)
      .def("__reduce__", [](nb::handle self) -> Any { return helper("reduced")(self); });
}

}  // namespace markovkit::python
