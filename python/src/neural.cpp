#include "neural.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/shared_ptr.h>

#include "arrays.hpp"
#include "forecast.hpp"
#include "markovkit/network.hpp"
#include "markovkit/score_gradient.hpp"
#include "models.hpp"

namespace markovkit::python {
namespace {

using Texts = std::vector<std::string>;

Any gradient_of_scores(const HMM& model, const DataLike& scores, const ArrayLike& weights,
                       const std::optional<Whole>& threads) {
  const Data data(scores, nb::handle(), {});
  const Array<double> each = to_array(weights, "weights");
  const Control control = to_control(threads);
  ScoreGradient found =
      without_gil([&] { return score_gradient(model, data.sequences(), each, control); });
  return nb::object(nb::make_tuple(to_numpy(std::move(found.log_densities)),
                                   to_numpy(std::move(found.log_transitions)),
                                   to_numpy(std::move(found.log_start))));
}

/// Rows x D, with symbols as their codes.
Floats plain_values(const Sequences& data) {
  auto values = Array<double>::uninitialized({data.rows(), data.columns()});
  for (std::size_t row = 0; row < data.rows(); ++row) {
    for (std::size_t column = 0; column < data.columns(); ++column)
      values(row, column) = data.at(row, column);
  }
  return to_numpy(std::move(values));
}

/// A model in Python, as `backtest` sees it. The object has the methods of a Forecaster, and gets
/// rows as `plain_values` and their symbols.
class Walker final : public Forecaster {
 public:
  explicit Walker(nb::object own) : own_(std::move(own)) {}
  ~Walker() override {
    const nb::gil_scoped_acquire held;
    own_.reset();
  }

  void restart() override {
    const nb::gil_scoped_acquire held;
    own_.attr("restart")();
  }
  void observe(const Sequences& rows) override { hand_over("observe", rows); }
  Forecast forecast(std::size_t steps, const Inputs& /*future*/) override {
    const nb::gil_scoped_acquire held;
    return nb::cast<Forecast>(own_.attr("forecast")(steps));
  }
  Texts refit(const Sequences& past, const Control& /*control*/) override {
    return hand_over("refit", past);
  }

 private:
  /// Returns the method's warnings.
  Texts hand_over(const char* method, const Sequences& rows) {
    const nb::gil_scoped_acquire held;
    const std::vector<Symbol> symbols(rows.symbols().begin(), rows.symbols().end());
    return nb::cast<Texts>(own_.attr(method)(plain_values(rows), symbols));
  }

  nb::object own_;
};

/// Stands in for such a model, to give it `backtest`.
struct Walking {
  std::shared_ptr<Forecaster> walker;
  Names read;
  std::vector<Symbol> symbols;

  const Names& names() const { return read; }
};

Known known_to(const Walking& model) {
  return {&model.read, model.symbols};
}

Backtest backtest_walking(const Walking& model, const Sequences& data,
                          const BacktestOptions& options) {
  return backtest(*model.walker, data, options);
}

void bind_forecasts(nb::module_& module) {
  nb::class_<Forecast>(module, "Law", "A forecast, before it takes the form of the data.")
      .def_static("of_symbols",
                  [](std::size_t steps, const ArrayLike& probabilities,
                     const std::vector<Symbol>& symbols) {
                    return Forecast::of_symbols(steps, to_array(probabilities, "probabilities"),
                                                symbols);
                  })
      .def_static("mixture", [](std::size_t steps, const ArrayLike& log_weights,
                                const std::vector<std::shared_ptr<const Emission>>& emissions) {
        return Forecast::mixture(steps, to_array(log_weights, "log_weights"), emissions);
      });
  module.def("check_forecast_size", [](std::size_t steps, std::size_t paths, std::size_t sequences,
                                       std::size_t width, std::size_t columns) {
    check_forecast_size({.steps = steps, .paths = paths}, sequences, width, columns);
  });
  module.def("forecaster_of", [](const Any& own) -> std::unique_ptr<Forecaster> {
    return std::make_unique<Walker>(own);
  });
  nb::class_<Walking> walking(module, "Walking", "The backtest of a model in Python.");
  walking.def("__init__", [](Walking* self, const Any& own, const Texts& columns,
                             const std::vector<Symbol>& symbols) {
    new (self) Walking{std::make_shared<Walker>(own), {.columns = columns}, symbols};
  });
  def_backtest<&backtest_walking>(walking);
}

void bind_rows(nb::module_& module) {
  nb::class_<Data>(module, "Rows", "Data in any form, read as every model reads them.")
      .def(
          "__init__",
          [](Data* self, const DataLike& data, const std::optional<ArrayLike>& lengths,
             const Texts& columns, const std::vector<Symbol>& symbols) {
            const Names names = {.columns = columns};
            new (self) Data(data, lengths ? nb::handle(*lengths) : nb::handle(), {&names, symbols});
          },
          "data"_a, "lengths"_a.none(), "columns"_a, "symbols"_a)
      .def_prop_ro("coded", [](const Data& self) { return self.sequences().coded(); })
      .def_prop_ro("columns",
                   [](const Data& self) {
                     const auto names = self.sequences().column_names();
                     return Texts(names.begin(), names.end());
                   })
      .def("offsets",
           [](const Data& self) {
             std::vector<std::size_t> offsets(self.sequences().size() + 1);
             for (std::size_t k = 0; k < offsets.size(); ++k)
               offsets[k] = self.sequences().offset(k);
             return offsets;
           })
      .def("numbers", [](const Data& self) { return plain_values(self.sequences()); })
      .def("codes",
           [](const Data& self) -> Any {
             const Sequences coded = self.sequences().as_symbols();
             const std::vector<Symbol> symbols(coded.symbols().begin(), coded.symbols().end());
             return nb::object(nb::make_tuple(plain_values(coded), symbols));
           })
      .def("where", [](const Data& self, std::size_t row,
                       std::size_t column) { return self.sequences().where(row, column); })
      .def("mirror", [](const Data& self, const Any& rows,
                        const Texts& labels) { return self.mirror(rows, labels); })
      .def("refuse_doubtful", &refuse_doubtful)
      .def(
          "arrange",
          [](const Data& self, Forecast law, const std::optional<ArrayLike>& paths) {
            law.states = {};
            if (paths) law.paths = to_array(*paths, "paths");
            return to_python(std::move(law), self);
          },
          "law"_a, "paths"_a.none());
}

Parameters from_named_arrays(const nb::dict& arrays) {
  Parameters parameters;
  for (const auto [key, values] : arrays) {
    const auto name = nb::cast<std::string>(key);
    parameters.emplace(name, to_array(values, name));
  }
  return parameters;
}

nb::dict to_named_arrays(const Parameters& parameters) {
  nb::dict arrays;
  for (const auto& [name, values] : parameters) arrays[name.c_str()] = to_numpy(values);
  return arrays;
}

void bind_network(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> release;
  nb::class_<Network>(module, "Network", "What the model file holds of a neural model.")
      .def("__init__",
           [](Network* self, const std::string& architecture, std::string_view emission,
              const std::vector<Symbol>& symbols, const std::map<std::string, std::size_t>& sizes,
              const nb::dict& scaling, const nb::dict& weights, const Texts& columns) {
             new (self) Network{architecture,
                                parse_family(emission),
                                symbols,
                                sizes,
                                from_named_arrays(scaling),
                                from_named_arrays(weights),
                                {.columns = columns}};
           })
      .def_ro("architecture", &Network::architecture)
      .def_ro("symbols", &Network::symbols)
      .def_ro("sizes", &Network::sizes)
      .def_prop_ro("emission", [](const Network& self) { return to_string(self.emission); })
      .def_prop_ro("columns", [](const Network& self) { return self.names.columns; })
      .def_prop_ro("scaling", [](const Network& self) { return to_named_arrays(self.scaling); })
      .def_prop_ro("weights", [](const Network& self) { return to_named_arrays(self.weights); })
      .def("save", &Network::save, release)
      .def(
          "to_json", [](const Network& self) { return to_json(self); }, release)
      .def("describe", [](const Network& self) { return describe(self); });
  add_model_caster([](const AnyModel& any) {
    const auto* model = any.get_if<Network>();
    if (model == nullptr) return nb::object();
    return imported("markovkit.torch._model", "restore")(nb::cast(*model, nb::rv_policy::copy),
                                                         any.source());
  });
}

}  // namespace

void bind_neural(nb::module_& module) {
  module.def("score_gradient", &gradient_of_scores, "model"_a, "scores"_a, "weights"_a,
             "threads"_a.none());
  bind_forecasts(module);
  bind_rows(module);
  bind_network(module);
}

}  // namespace markovkit::python
