// The filter at the end of some rows, whether they come at once or over time.

#include "switching/walker.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/probabilities.hpp"
#include "core/slices.hpp"
#include "core/transform.hpp"
#include "hmm/inference.hpp"
#include "markovkit/switching_filter.hpp"

namespace markovkit {
namespace detail {
namespace {

/// How many of these rows lead up to the last that completes a set of lags; 0 if none does.
std::size_t rows_to_origin(const Structure& structure, std::span<const double> values) {
  const std::size_t needed = structure.lags * structure.columns;
  for (std::size_t end = values.size(); end >= needed && end > 0;) {
    const auto lags = values.first(end).last(needed);
    const auto gap = std::ranges::find_if(lags, [](double y) { return std::isnan(y); });
    if (gap == lags.end()) return end / structure.columns;
    end = static_cast<std::size_t>(&*gap - values.data()) / structure.columns * structure.columns;
  }
  return 0;
}

Inputs inputs_of(const Regimes& model, const LaggedRows& rows) {
  const auto table = [](const std::vector<double>& values, std::size_t columns) {
    return values.empty() ? Covariates() : Covariates(values, columns);
  };
  return {table(rows.covariates, model.chain.transitions().covariate_count()),
          table(rows.regressors, model.structure.regressors)};
}

/// Adds the rows from `first` up to `end` of some values and their inputs.
void add_rows(const Structure& structure, std::span<const double> values, const Inputs& inputs,
              std::size_t first, std::size_t end, LaggedRows& to) {
  if (first == end) return;
  to.values.insert(to.values.end(), values.data() + first * structure.columns,
                   values.data() + end * structure.columns);
  to.add(inputs.slice(first, end - first));
}

}  // namespace

void LaggedRows::add(const Inputs& inputs) {
  for (const auto& [to, from] :
       {std::pair(&covariates, &inputs.covariates), {&regressors, &inputs.regressors}})
    to->insert(to->end(), from->data(), from->data() + from->rows() * from->columns());
}

// The rows after an origin become a sequence of their own, so that the engine stops there.
std::vector<Origin> origins_of(const Regimes& model, const Sequences& data,
                               const Control& control) {
  const Structure& structure = model.structure;
  const Sequences all = engine_data(structure, data);
  const Array<double> values = numbers_of(data, structure.columns);
  check_input_values(data, InputKind::covariates);
  std::vector<Origin> origins(data.size());
  std::vector<std::size_t> lengths, places;
  for (std::size_t k = 0; k < data.size(); ++k) {
    const std::size_t first = data.offset(k);
    const std::size_t count = rows_to_origin(
        structure,
        std::span(values).subspan(first * structure.columns, data.length(k) * structure.columns));
    if (count == 0) return origins;
    add_rows(structure, values, data.inputs(), first + count - window_of(structure),
             data.offset(k + 1), origins[k].rows);
    origins[k].filtered.resize(model.engine.states());
    places.push_back(lengths.size());
    lengths.push_back(count);
    if (count < data.length(k)) lengths.push_back(data.length(k) - count);
  }
  const std::span scored(std::get<const double*>(all.values(0)), values.size());
  const Array<double> lasts =
      last_filtered(model.engine,
                    Sequences(scored, lengths, structure.columns)
                        .with_inputs(all.inputs())
                        .with_locator([&](std::size_t row, std::size_t column) {
                          return data.where(row, column);
                        }),
                    control);
  for (std::size_t k = 0; k < data.size(); ++k)
    std::ranges::copy(lasts.row(places[k]), origins[k].filtered.begin());
  return origins;
}

void RegimeWalker::observe(const Sequences& rows, const Control& control, double* filtered) {
  const Regimes& model = switching.regimes();
  const Structure& structure = model.structure;
  require_transform(switching.names().transform, rows);
  require_one_sequence(rows);
  check_inputs(structure, rows);
  check_input_count(rows.covariates(), InputKind::covariates,
                    switching.transitions().covariate_count());
  const Array<double> values = numbers_of(rows, structure.columns);

  // The new rows need the latest old ones as their lags.
  const std::size_t held = origin.rows.values.size() / structure.columns;
  const std::size_t lead = std::min(held, structure.lags);
  const std::size_t count = lead + rows.rows();
  LaggedRows joined;
  add_rows(structure, origin.rows.values, inputs_of(model, origin.rows), held - lead, held, joined);
  add_rows(structure, values, rows.inputs(), 0, rows.rows(), joined);
  const Inputs inputs = inputs_of(model, joined);
  const Sequences all =
      engine_data(structure, Sequences(joined.values, {}, structure.columns)
                                 .with_inputs(inputs)
                                 .with_locator([&](std::size_t row, std::size_t column) {
                                   return rows.where(row - std::min(row, lead), column);
                                 }));

  const std::size_t end = rows_to_origin(structure, joined.values);
  Origin next;
  all_or_nothing(tracker, [&] {
    tracker.observe(slice(all, 0, lead, count), control, [&](std::size_t row) {
      if (lead + row + 1 == end) next.filtered = tracker.plain;
      if (filtered != nullptr)
        sum_by_regime(tracker.plain, {filtered + row * structure.states, structure.states});
    });
  });
  if (end <= lead) return add_rows(structure, values, rows.inputs(), 0, rows.rows(), origin.rows);
  add_rows(structure, joined.values, inputs, end - window_of(structure), count, next.rows);
  origin = std::move(next);
}

void RegimeWalker::restart() {
  tracker.restart();
  origin = {};
}

Saved RegimeWalker::save() const {
  Saved saved = StreamState::save();
  saved["origin"] = origin.filtered;
  saved["values"] = origin.rows.values;
  saved["covariates"] = origin.rows.covariates;
  saved["regressors"] = origin.rows.regressors;
  return saved;
}

void RegimeWalker::restore(const Saved& saved) {
  StreamState::restore(saved);
  const Structure& structure = switching.regimes().structure;
  const auto usable = [](double value) { return !(std::abs(value) > largest_input); };
  const std::size_t rows = saved_list(saved, "values", SIZE_MAX, usable).size() / structure.columns;
  const std::size_t covariates = switching.transitions().covariate_count();
  origin.rows = {saved_list(saved, "values", rows * structure.columns, usable),
                 saved_list(saved, "covariates", rows * covariates, usable),
                 saved_list(saved, "regressors", rows * structure.regressors, is_finite)};
  if (rows > 0 &&
      !std::ranges::all_of(std::span(origin.rows.covariates).subspan(covariates), is_finite))
    fail(R"("covariates" has a gap after its first row)");
  if (saved_list(saved, "origin", SIZE_MAX, is_probability).empty()) return;
  origin.filtered = saved_list(saved, "origin", states(), is_probability);
  const double sum = std::reduce(origin.filtered.begin(), origin.filtered.end());
  if (std::abs(sum - 1) > 1e-9) fail(R"("origin" sums to {}, not 1)", sum);
  if (rows < window_of(structure)) fail(R"("values" has fewer rows than the model has lags)");
}

}  // namespace detail

using detail::as;
using detail::RegimeWalker;

SwitchingFilter::SwitchingFilter(const SwitchingAutoregression& model)
    : Streaming(std::make_unique<RegimeWalker>(model)) {}

Array<double> SwitchingFilter::update(const Sequences& rows, const Control& control) {
  auto filtered = Array<double>::uninitialized({rows.rows(), model().states()});
  as<RegimeWalker>(state()).observe(rows, control, filtered.data());
  return filtered;
}

Forecast SwitchingFilter::forecast(const ForecastOptions& options) const {
  return forecast_from(model().regimes(), {&as<RegimeWalker>(state()).origin, 1}, options);
}

void SwitchingFilter::restart() {
  as<RegimeWalker>(state()).restart();
}

const SwitchingAutoregression& SwitchingFilter::model() const {
  return as<RegimeWalker>(state()).switching;
}

double SwitchingFilter::log_likelihood() const {
  return state().tracker.log_likelihood();
}

}  // namespace markovkit
