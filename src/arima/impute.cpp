// The expected values in the gaps, given the whole of each sequence.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "arima/model.hpp"
#include "arima/whitening.hpp"
#include "core/fail.hpp"
#include "core/transform.hpp"

namespace markovkit {
namespace detail::arima {
namespace {

/// The unknowns keep three digits of their distance from a straight line, or more.
constexpr double worst_condition = 1e13;

/// What the mean, summed if it is a drift, and the regressors add to each row.
std::vector<double> explained(const ARIMAParameters& model, const Sequences& data) {
  const Terms terms = differencing_of(model).terms();
  std::vector<double> values(data.rows(), model.mean);
  for (std::size_t k = 0; k < data.size(); ++k) {
    double* own = &values[data.offset(k)];
    for (std::size_t t = 0; t < data.length(k); ++t) {
      for (const Term& term : std::span(terms).subspan(1))
        own[t] -= term.lag <= t ? term.coefficient * own[t - term.lag] : 0;
    }
  }
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::span<const double> x = data.inputs().regressors.row(row);
    values[row] += std::inner_product(x.begin(), x.end(), model.coefficients.begin(), 0.0);
  }
  return values;
}

/// Fills the gaps that have values on both sides, where those tell them.
void fill_between(const ARIMAParameters& model, std::span<double> values,
                  std::span<const std::size_t> lengths, const Control& control) {
  const ProgressCallback none;
  const Supervisor supervisor(control, none);
  const Series series(Sequences(values, lengths), differencing_of(model), false, supervisor);
  if (!series.has_gaps() || !std::ranges::all_of(series.pieces(), &Piece::started)) return;
  const Factors factors = factors_of(model);
  Whitening whitening(series, worst_condition);
  double unused = 0;
  if (!whitening.prepare(factors) || whitening.cost() == infinity ||
      std::isnan(whitening.reduce({&unused, 1})))
    fail("the gaps are too many or too long to impute under a model that forgets so slowly");
  const Column& column = series.columns()[0];
  for (std::size_t k = 0; k < series.pieces().size(); ++k) {
    const Piece& piece = series.pieces()[k];
    const double offset = series.differencing().degree() > 0 ? values[piece.first] : 0;
    const double* excess = whitening.excesses(k).data();
    for (const std::size_t gap : piece.gaps)
      values[piece.first + gap] =
          offset + (column.values[piece.first + gap] - *excess++) / column.recipe[0];
  }
}

/// Fills the gaps that end a sequence with their forecasts, and then turns the data back to front.
void fill_ends_and_reverse(const ARIMA& model, std::span<double> values,
                           std::span<std::size_t> lengths, const Control& control) {
  const Sequences data(values, lengths);
  Array<double> means;
  for (std::size_t k = 0; k < data.size(); ++k) {
    if (means.empty() && std::isnan(values[data.offset(k + 1) - 1]))
      means = model.predict(data, control).mean;
    for (std::size_t row = data.offset(k + 1); row > data.offset(k) && std::isnan(values[row - 1]);
         --row)
      values[row - 1] = means[row - 1];
  }
  std::ranges::reverse(values);
  std::ranges::reverse(lengths);
}

}  // namespace
}  // namespace detail::arima

Array<double> ARIMA::impute(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  namespace arima = detail::arima;
  arima::check_regressors(*this, data.inputs().regressors);
  arima::check_invertible(*this);
  Array<double> result = arima::values_of(data);
  const std::vector<double> known = arima::explained(parameters(), data);
  std::vector<double> left(known.size());
  std::ranges::transform(result, known, left.begin(), std::minus());
  std::vector<std::size_t> lengths = arima::lengths_of(data);
  arima::fill_between(parameters(), left, lengths, control);
  // What is left has mean zero, and so the same distribution backwards.
  ARIMAParameters bare = parameters();
  bare.mean = 0;
  bare.coefficients.clear();
  for (int end = 0; end < 2; ++end)
    arima::fill_ends_and_reverse(ARIMA(bare), left, lengths, control);
  for (std::size_t row = 0; row < left.size(); ++row) {
    if (std::isnan(result[row])) result[row] = left[row] + known[row];
    if (std::isnan(result[row]))
      detail::fail(
          "{}: cannot be imputed, as differencing needs more values of each sequence and season to "
          "start from",
          data.where(row, 0));
  }
  return result;
}

}  // namespace markovkit
