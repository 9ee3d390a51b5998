// Each operation takes a verb of series.py, a model and its data.

#include <markovkit/markovkit.hpp>

#include "operations.hpp"

namespace {

namespace mk = markovkit;

constexpr std::size_t series_steps = 9;

template <class Model>
using SeriesVerbs = std::map<std::string, void (*)(const Model&, const mk::Sequences&)>;

template <class Model>
width::Operation series_operation(SeriesVerbs<Model> verbs) {
  verbs.insert({
      {"score", [](auto& model, auto& data) { model.log_likelihood(data); }},
      {"residuals", [](auto& model, auto& data) { model.residuals(data); }},
      {"forecast", [](auto& model, auto& data) { model.forecast(data, series_steps); }},
      {"backtest", [](auto& model, auto& data) { mk::backtest(model, data); }},
      {"standard errors", [](auto& model, auto& data) { model.standard_errors(data); }},
      {"sample", [](auto& model, auto& data) { model.sample(data.rows(), 1); }},
  });
  return [verbs](width::Arguments given) -> width::Call {
    const auto model = mk::load<Model>(given[1]);
    const mk::Dataset data = mk::read_data(given[2], model);
    return [=, verb = verbs.at(given[0])] { verb(model, data.sequences); };
  };
}

void fit_autoregression(const mk::Sequences& data, mk::ARIMAMethod method) {
  mk::fit_arima(data, {.order = mk::ARIMAOrder{series_steps}, .method = method});
}

void fit_same_form(const mk::ARIMA& model, const mk::Sequences& data) {
  mk::fit_arima(data, {.order = model.order(), .seasonal = model.seasonal()});
}

void fit_same_form(const mk::LinearDynamicalSystem& model, const mk::Sequences& data) {
  if (model.start() == mk::InitialState::diffuse)
    mk::fit_lds(data, {.structure = mk::LDSStructure::local_trend});
  else
    mk::fit_lds(data, {.dimensions = model.dimensions(), .covariance = mk::Covariance::diagonal});
}

void fit_same_form(const mk::SwitchingAutoregression& model, const mk::Sequences& data) {
  mk::fit_switching(
      data,
      {.states = model.states(), .lags = model.lags(), .switching = model.parameters().switching});
}

void stream_rows(const mk::LinearDynamicalSystem& model, const mk::Sequences& data) {
  const std::size_t columns = data.columns();
  const double* first = std::get<const double*>(data.values(0));
  mk::LDSFilter filter(model);
  for (std::size_t row = 0; row < data.rows(); ++row)
    filter.update({std::span(first + row * columns, columns), {}, columns});
}

void take_em_steps(const mk::LinearDynamicalSystem& model, const mk::Sequences& data) {
  model.fit(data, {.method = mk::LDSMethod::em, .max_iterations = series_steps, .tolerance = 0});
}

const width::Area series_area({
    {"series arima",
     series_operation<mk::ARIMA>({
         {"predict", [](auto& model, auto& data) { model.predict(data); }},
         {"impute", [](auto& model, auto& data) { model.impute(data); }},
         {"bootstrap", [](auto& model, auto& data) { model.bootstrap(data, {.replicates = 20}); }},
         {"fit", fit_same_form},
         {"choose", [](auto&, auto& data) { mk::fit_arima(data); }},
         {"burg", [](auto&, auto& data) { fit_autoregression(data, mk::ARIMAMethod::burg); }},
         {"yule-walker",
          [](auto&, auto& data) { fit_autoregression(data, mk::ARIMAMethod::yule_walker); }},
         {"acf", [](auto&, auto& data) { mk::acf(data, data.rows() / 10); }},
         {"pacf", [](auto&, auto& data) { mk::pacf(data, 37); }},
         {"ljung-box", [](auto&, auto& data) { mk::ljung_box(data, series_steps); }},
         {"kpss", [](auto&, auto& data) { mk::kpss(data, series_steps); }},
     })},
    {"series lds", series_operation<mk::LinearDynamicalSystem>({
                       {"filter", [](auto& model, auto& data) { model.filter(data); }},
                       {"smooth", [](auto& model, auto& data) { model.smooth(data); }},
                       {"impute", [](auto& model, auto& data) { model.impute(data); }},
                       {"gradient", [](auto& model, auto& data) { model.gradient(data); }},
                       {"stream", stream_rows},
                       {"EM", take_em_steps},
                       {"fit", fit_same_form},
                   })},
    {"series switching", series_operation<mk::SwitchingAutoregression>({
                             {"filter", [](auto& model, auto& data) { model.filter(data); }},
                             {"smooth", [](auto& model, auto& data) { model.smooth(data); }},
                             {"viterbi", [](auto& model, auto& data) { model.viterbi(data); }},
                             {"fit", fit_same_form},
                         })},
});

}  // namespace
