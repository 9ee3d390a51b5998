// Residuals and the bootstrap. The classes of the former are in _results.py.

#include <nanobind/stl/tuple.h>

#include <new>
#include <tuple>

#include "arrays.hpp"
#include "bindings.hpp"
#include "common_verbs.hpp"
#include "forecast.hpp"
#include "labels.hpp"
#include "report.hpp"
#include "verb.hpp"

namespace markovkit::python {
namespace {

void bind_bootstrap(nb::module_& module) {
  using State =
      std::tuple<StandardErrors, Floats, std::size_t, std::size_t, std::size_t, std::size_t>;
  nb::class_<Bootstrap, StandardErrors> bootstrap(
      module, "Bootstrap", "Standard errors and percentile intervals from fits to drawn data.");
  def_summary(bootstrap, "A table for people, and the warnings.");
  bootstrap
      .def_prop_ro(
          "samples",
          [](nb::pointer_and_handle<Bootstrap> self) { return frozen(self.p->samples, self.h); },
          "A row for each replicate that was used, and a column for each estimate.")
      .def_ro("replicates", &Bootstrap::replicates, "How many were drawn.")
      .def_ro("failed", &Bootstrap::failed, "How many could not be fitted, and are left out.")
      .def_ro("collapsed", &Bootstrap::collapsed, "How many collapsed, and are left out.")
      .def_ro("unconverged", &Bootstrap::unconverged,
              "How many are used although they had not converged.")
      .def("__getstate__",
           [](const Bootstrap& self) -> Any {
             return nb::cast(State(self, frozen(Array<double>(self.samples)), self.replicates,
                                   self.failed, self.collapsed, self.unconverged));
           })
      .def("__setstate__", [](Bootstrap* self, const Any& state) {
        const auto [errors, samples, replicates, failed, collapsed, unconverged] =
            nb::cast<State>(state);
        new (self) Bootstrap{
            errors, to_array(samples, "samples"), replicates, failed, collapsed, unconverged};
      });
}

constexpr const char* residuals_doc =
    R"(Pseudo-residuals, with checks of their normality and autocorrelation.

Args:
    kind: "forecast" compares each value with its distribution given the earlier rows, and
        "ordinary" given all the other rows. Only the former are independent.
    counts: The "midpoint" of a count's interval, or a "random" point, which is exactly normal.
    lags: Those that the autocorrelation check covers: by default 10, or a fifth of the values.)";

constexpr const char* bootstrap_doc = R"(Standard errors and intervals by the parametric bootstrap.

Each replicate is drawn from this model with the lengths, missing values, labelled steps and weights
of the data, trained from this model under its start rule, constraints and priors, and aligned with
it. `max_iterations` and `tolerance` are for that training.)";

}  // namespace

ResidualsResult to_python(Residuals found, const Data& data) {
  nb::list checks;
  std::vector<std::string> names;
  for (const ResidualCheck& check : found.checks) {
    names.push_back(check.column);
    checks.append(imported("markovkit._results", "ResidualCheck")(
        check.column, check.count, check.mean, check.variance, check.skewness,
        check.excess_kurtosis, check.normality_statistic, check.normality_p_value,
        check.autocorrelation_statistic, check.autocorrelation_p_value, check.autocorrelations));
  }
  const auto mirrored = [&](Array<double>& rows, const char* name) -> nb::object {
    if (rows.empty()) return nb::none();
    return data.mirror(to_numpy(std::move(rows)),
                       names.size() > 1 ? names : std::vector<std::string>{name});
  };
  return imported("markovkit._results", "Residuals")(
      mirrored(found.values, "residual"), mirrored(found.lower, "lower"),
      mirrored(found.upper, "upper"), checks, to_summary(description_of(found)));
}

void bind_judging(nb::module_& module, nb::class_<HMM>& hmm) {
  bind_bootstrap(module);
  bind_forecast(module);
  def_forecasts(hmm);
  def_residuals(hmm, residuals_doc);
  def_bootstrap(hmm, bootstrap_doc);
}

}  // namespace markovkit::python
