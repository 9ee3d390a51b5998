#include "models.hpp"

#include "arrays.hpp"
#include "bindings.hpp"
#include "markovkit/frames.hpp"
#include "progress.hpp"
#include "values.hpp"

namespace markovkit::python {
namespace {

/// A `Progress` that owns its text, since a callback may keep it.
struct KeptProgress {
  std::string stage;
  std::size_t iteration = 0;
  std::size_t max_iterations = 0;
  double log_likelihood = 0;
};

/// Calls `visit(name, member, doc)` for each field that Python shows and pickles as it is.
template <class Visit>
void for_plain_fields(const Visit& visit) {
  visit("log_likelihood", &FitReport::log_likelihood, "Of the data, under the fitted model.");
  visit("aic", &FitReport::aic, "Akaike's information criterion; lower is better.");
  visit("bic", &FitReport::bic, "The Bayesian information criterion; lower is better.");
  visit("parameter_count", &FitReport::parameter_count, "Free parameters only.");
  visit("converged", &FitReport::converged, "Whether `stop_reason` is \"converged\".");
  visit("degenerate", &FitReport::degenerate,
        "Whether a state has collapsed, so that the likelihood, AIC and BIC depend on a floor.");
  visit("starts", &FitReport::starts, "How many starting points were tried.");
  visit("starts_at_best", &FitReport::starts_at_best,
        "How many of them reached the best value. Those given up early might have too.");
  visit("warnings", &FitReport::warnings, "What was also raised as FitWarning.");
  visit("sequences", &FitReport::sequences, "The number of sequences in the data.");
  visit("rows", &FitReport::rows, "The number of steps in the data.");
  visit("missing_values", &FitReport::missing_values, "The number of missing values.");
}

void bind_report(nb::module_& module) {
  nb::class_<FitReport> report(module, "Fit", "What every fit reports, whatever the model.");
  for_plain_fields(
      [&](const char* name, auto member, const char* doc) { report.def_ro(name, member, doc); });
  report
      .def_prop_ro(
          "stop_reason", [](const FitReport& self) { return to_string(self.stop_reason); },
          R"("converged", "iteration-limit", "degenerate" or "stopped".)")
      .def_prop_ro(
          "history",
          [](nb::pointer_and_handle<FitReport> self) {
            return frozen(std::span<const double>(self.p->history), self.h);
          },
          "Log-likelihoods: the first at the starting model, the last at the fitted one.")
      .def("__repr__", [](nb::handle self) {
        return show(self, {"log_likelihood", "aic", "bic", "stop_reason", "model"});
      });

  nb::class_<KeptProgress>(module, "Progress", "Where a fit stands.")
      .def_ro("stage", &KeptProgress::stage, R"(Such as "searching" or "training".)")
      .def_ro("iteration", &KeptProgress::iteration, "Steps done in this stage.")
      .def_ro("max_iterations", &KeptProgress::max_iterations, "The most that the stage can take.")
      .def_ro("log_likelihood", &KeptProgress::log_likelihood, "Of the best model so far.")
      .def("__repr__", [](nb::handle self) {
        return show(self, {"stage", "iteration", "max_iterations", "log_likelihood"});
      });
}

/// Filled while the module is imported, like nanobind's own table of classes.
std::vector<ModelCaster>& model_casters() {
  static std::vector<ModelCaster> casters;
  return casters;
}

Any in_own_class(const AnyModel& model) {
  for (const ModelCaster caster : model_casters()) {
    if (nb::object own = caster(model); own.is_valid()) return own;
  }
  throw InputError(model.source() + ": Python has no class for this kind of model");
}

}  // namespace

void add_model_caster(ModelCaster caster) {
  model_casters().push_back(caster);
}

nb::dict save_report(const FitReport& report) {
  nb::dict state;
  for_plain_fields(
      [&](const char* name, auto member, const char* /*doc*/) { state[name] = report.*member; });
  state["stop_reason"] = static_cast<int>(report.stop_reason);
  state["history"] = report.history;
  return state;
}

FitReport restore_report(const nb::dict& state) {
  FitReport report;
  for_plain_fields([&]<class T>(const char* name, T FitReport::*member, const char* /*doc*/) {
    report.*member = nb::cast<T>(state[name]);
  });
  report.stop_reason = static_cast<StopReason>(nb::cast<int>(state["stop_reason"]));
  report.history = nb::cast<std::vector<double>>(state["history"]);
  return report;
}

std::optional<SavedData> save_data(const std::optional<Sequences>& data) {
  if (!data) return {};
  auto rows = Array<double>::uninitialized({data->rows(), data->columns()});
  for (std::size_t k = 0; k < rows.size(); ++k)
    rows[k] = data->at(k / data->columns(), k % data->columns());
  std::vector<std::size_t> lengths(data->size());
  for (std::size_t k = 0; k < lengths.size(); ++k) lengths[k] = data->length(k);
  const auto listed = [](auto items) { return std::vector(items.begin(), items.end()); };
  const auto flat = [](const Covariates& given) {
    return std::vector(given.data(), given.data() + given.rows() * given.columns());
  };
  std::vector<std::vector<Symbol>> symbols(data->columns());
  for (std::size_t k = 0; k < symbols.size(); ++k) symbols[k] = listed(data->symbols_of(k));
  return SavedData(frozen(std::move(rows)), lengths, symbols, listed(data->labels()),
                   listed(data->weights()), flat(data->covariates()), flat(data->regressors()),
                   static_cast<int>(data->transform()));
}

std::optional<Sequences> restore_data(const std::optional<SavedData>& saved) {
  if (!saved) return {};
  const auto& [rows, lengths, symbols, labels, weights, covariates, regressors, transform] = *saved;
  Array<double> values = to_array(rows, "data");
  const std::size_t columns = values.shape().back();
  const auto table = [count = values.shape()[0]](const std::vector<double>& flat) {
    return flat.empty() ? Covariates() : Covariates(std::vector(flat), flat.size() / count);
  };
  const Sequences data = Sequences(std::move(values), lengths, columns)
                             .with_inputs({table(covariates), table(regressors)})
                             .with_labels(labels)
                             .with_weights(weights);
  return data.with_column_symbols(symbols).as_transformed(static_cast<Transform>(transform));
}

ProgressCallback to_progress(const std::optional<Callback>& callback) {
  if (!callback || callback->ptr() == Py_True) return progress_line(callback.has_value());
  if (callback->ptr() == Py_False) return {};
  return [function = nb::handle(*callback)](const Progress& now) {
    const nb::gil_scoped_acquire acquired;
    check_signals();
    const nb::object answer = function(KeptProgress{std::string(now.stage), now.iteration,
                                                    now.max_iterations, now.log_likelihood});
    return answer.is_none() || static_cast<bool>(nb::bool_(answer));
  };
}

void refuse_doubtful(const Data& data) {
  const Sequences& table = data.sequences();
  for (const std::string& name : table.column_names()) {
    if (table.columns() == 1 || !named_as_label(name)) continue;
    throw InputError("the column \"" + name +
                     "\" would be modelled as an observation; select the observations, as in "
                     "frame[[...]], or rename it if it is one");
  }
  if (!data.bare() || table.columns() <= table.rows()) return;
  throw InputError("the data are " + to_string(Shape{table.rows(), table.columns()}) +
                   ", with more columns than rows. If time runs along the columns, pass data.T; "
                   "if each row is a sequence, pass list(np.asarray(data)); if this is one short "
                   "sequence of wide rows, pass [data]");
}

void bind_models(nb::module_& module) {
  bind_report(module);
  module.def(
      "load",
      [](const std::filesystem::path& path) {
        return in_own_class(without_gil([&] { return load_any(path); }));
      },
      "path"_a,
      "Reads a model file of any kind, running no code. Raises InputError if it is missing or\n"
      "invalid.");
  module.def(
      "from_json",
      [](std::string_view text) {
        return in_own_class(without_gil([&] { return any_from_json(text); }));
      },
      "text"_a, "Reads the text of a model file.");
}

}  // namespace markovkit::python
