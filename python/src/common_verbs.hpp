#pragma once

#include "labels.hpp"
#include "verb.hpp"

// Methods that read the same for every kind of model that has them.
namespace markovkit::python {

/// An array only with `per_sequence`. `Any` spares most callers a check for that.
MARKOVKIT_ANNOTATED(TotalOrEach, "float | typing.Any");
MARKOVKIT_ANNOTATED(ResidualsResult, "markovkit._results.Residuals");

ResidualsResult to_python(Residuals found, const Data& data);

template <class Model>
void def_log_likelihood(nb::class_<Model>& model_class) {
  const auto verb = +[](const Model& model, const Call& call, bool per_sequence) -> TotalOrEach {
    const Sequences& data = call.data.sequences();
    if (per_sequence) {
      return to_numpy(
          without_gil([&] { return Array<double>(model.log_likelihoods(data, call.control)); }));
    }
    return nb::object(
        nb::float_(without_gil([&] { return model.log_likelihood(data, call.control); })));
  };
  def_verb(model_class, "log_likelihood", verb,
           "log P(observations), summed over the sequences; with `per_sequence`, an array of one\n"
           "for each. An impossible sequence scores minus infinity.",
           nb::kw_only(), "per_sequence"_a = false);
}

template <class Model>
void def_residuals(nb::class_<Model>& model_class, const char* doc) {
  const auto verb = +[](const Model& model, const Call& call, const std::string& kind,
                        const std::string& counts, const Whole& seed,
                        const std::optional<Whole>& lags, const std::optional<DataLike>& labels) {
    const ResidualOptions options = {parse_residual_kind(kind), parse_count_point(counts),
                                     to_count(seed, "seed"), to_optional_count(lags, "lags"),
                                     call.control};
    const Annotations known(labels, {});
    const Sequences data = known.annotated(call.data.sequences(), model.names());
    return to_python(without_gil([&] { return model.residuals(data, options); }), call.data);
  };
  def_verb(model_class, "residuals", verb, doc, "kind"_a = "forecast", nb::kw_only(),
           "counts"_a = "midpoint", "seed"_a = ResidualOptions{}.seed, "lags"_a = nb::none(),
           "labels"_a = nb::none());
}

/// Defines `parameter_names`, `parameter_values`, `with_parameter_values` and `gradient`.
template <class Model>
void def_parameters(nb::class_<Model>& model_class, const char* gradient_doc) {
  model_class
      .def_prop_ro(
          "parameter_names", [](const Model& self) { return list_of(self.parameter_names()); },
          "Every parameter by the name of its array and its index there.")
      .def_prop_ro(
          "parameter_values",
          [](const Model& self) { return frozen(Array<double>(self.parameter_values())); },
          "In the order of `parameter_names`.")
      .def(
          "with_parameter_values",
          [](const Model& self, const ArrayLike& values) {
            return self.with_parameter_values(to_array(values, "values"));
          },
          "values"_a, "The model with other `parameter_values`.");
  const auto verb = +[](const Model& model, const Call& call, const std::optional<DataLike>& labels,
                        const std::optional<ArrayLike>& weights) -> Floats {
    const Annotations known(labels, weights);
    const Sequences data = known.annotated(call.data.sequences(), model.names());
    return to_numpy(Array<double>(without_gil([&] { return model.gradient(data, call.control); })));
  };
  def_verb(model_class, "gradient", verb, gradient_doc, nb::kw_only(), "labels"_a = nb::none(),
           "weights"_a = nb::none());
}

template <class Model>
void def_standard_errors(nb::class_<Model>& model_class) {
  const auto verb =
      +[](const Model& model, const Call& call, double level, const std::optional<DataLike>& labels,
          const std::optional<ArrayLike>& weights) {
        const Annotations known(labels, weights);
        const Sequences data = known.annotated(call.data.sequences(), model.names());
        StandardErrors errors = without_gil([&] {
          return model.standard_errors(data, {level, call.control});
        });
        warn("FitWarning", errors.warnings);
        return errors;
      };
  def_verb(model_class, "standard_errors", verb,
           "Standard errors and intervals from the observed information, for a model that was\n"
           "fitted to these data, labels and weights. It takes two passes for each free parameter.",
           nb::kw_only(), "level"_a = StandardErrorOptions{}.level, "labels"_a = nb::none(),
           "weights"_a = nb::none());
}

template <class Model>
void def_bootstrap(nb::class_<Model>& model_class, const char* doc) {
  const auto verb =
      +[](const Model& model, const Call& call, const Whole& replicates, const Whole& seed,
          double level, const Whole& max_iterations, double tolerance,
          const std::optional<DataLike>& labels, const std::optional<ArrayLike>& weights) {
        const Annotations known(labels, weights);
        const BootstrapOptions options = {to_count(replicates, "replicates"),
                                          to_count(seed, "seed"),
                                          level,
                                          to_count(max_iterations, "max_iterations"),
                                          tolerance,
                                          known.labels(),
                                          call.control};
        const Sequences data = known.weighted(call.data.sequences());
        Bootstrap result = without_gil([&] { return model.bootstrap(data, options); });
        warn("FitWarning", result.warnings);
        return result;
      };
  const BootstrapOptions defaults;
  def_verb(model_class, "bootstrap", verb, doc, "replicates"_a = defaults.replicates, nb::kw_only(),
           "seed"_a = defaults.seed, "level"_a = defaults.level,
           "max_iterations"_a = defaults.max_iterations, "tolerance"_a = defaults.tolerance,
           "labels"_a = nb::none(), "weights"_a = nb::none());
}

}  // namespace markovkit::python
