#include "emission/column_tails.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/discrete.hpp"
#include "kernels/predictors.hpp"
#include "kernels/tails.hpp"

namespace markovkit::detail {
namespace {

constexpr std::size_t most_remembered_tails = std::size_t{1} << 16U;

Marginals marginals_at_zero(const Emission& reader, std::size_t column) {
  if (const auto* normal = dynamic_cast<const GaussianRegression*>(&reader))
    return {normal->residuals(), column};
  return {*reader.at(std::vector<double>(reader.regressor_count())), column};
}

}  // namespace

ColumnTails::ColumnTails(const Emission& emission, std::size_t column, const Array<double>& values)
    : regression_(dynamic_cast<const Regression*>(&emission.reader_of(column))),
      own_(emission.parts().empty() ? column : 0),
      marginals_(regression_ != nullptr ? marginals_at_zero(*regression_, own_)
                                        : Marginals(emission, column)) {
  if (regression_ == nullptr && marginals_.discrete()) remember(values, column, emission.columns());
}

void ColumnTails::remember(const Array<double>& values, std::size_t column, std::size_t columns) {
  double high = -infinity;
  first_count_ = infinity;
  for (std::size_t at = column; at < values.size(); at += columns) {
    first_count_ = std::min(first_count_, values[at]);
    high = std::max(high, values[at]);
  }
  const std::size_t most =
      std::min(values.shape()[0] / 2, most_remembered_tails / marginals_.size());
  counts_ = std::clamp(high - first_count_ + 1, 0.0, static_cast<double>(most));
  const auto count = static_cast<std::size_t>(counts_);
  const std::size_t stride = round_up(count);
  remembered_ = Array<double>::uninitialized({marginals_.size(), 3, stride});
  auto line = Array<double>::filled({stride}, missing);
  for (std::size_t k = 0; k < count; ++k) line[k] = first_count_ + static_cast<double>(k);
  for (std::size_t state = 0; state < marginals_.size(); ++state) {
    for (std::size_t k = 0; k < stride; k += most_tail_rows) {
      marginals_[state].tail_lines(&line[k], {&remembered_[3 * state * stride + k], 3,
                                              std::min(most_tail_rows, stride - k), stride});
    }
  }
}

bool ColumnTails::recall(std::size_t state, const double* values, kernels::Lines tails) const {
  if (remembered_.empty()) return false;
  const std::size_t stride = remembered_.shape()[2];
  const double* known = &remembered_[3 * state * stride];
  for (std::size_t row = 0; row < tails.rows; ++row) {
    const double place = std::isnan(values[row]) ? 0 : values[row] - first_count_;
    if (place >= counts_) return false;
    const auto index = static_cast<std::int32_t>(place);
    if (index != place) return false;
    for (std::size_t line = 0; line < 3; ++line) tails[line][row] = known[line * stride + index];
  }
  return true;
}

void ColumnTails::write(std::size_t state, const double* values, kernels::ConstLines regressors,
                        kernels::Lines tails) const {
  if (regression_ == nullptr) {
    if (!recall(state, values, tails)) marginals_[state].tail_lines(values, tails);
    return;
  }
  alignas(64) double predictors[most_tail_rows];
  const kernels::Lines line = tails.like(predictors, 1);
  const Family family = regression_->family();
  const bool normal = family == Family::gaussian_regression;
  regressors.count = regression_->regressor_count();
  kernels::predictors().predict(
      &regression_->coefficients().row(state)[own_ * (1 + regressors.count)], regressors,
      normal ? values : nullptr, line);
  if (normal) return marginals_[state].tail_lines(predictors, tails);
  if (family == Family::logistic_regression)
    return kernels::tails().logistic(values, predictors, tails);
  alignas(64) double rates[most_tail_rows];
  kernels::predictors().rates(line, rates);
  kernels::discrete().poisson_by_row(tails.like(values, 1), rates, predictors,
                                     tails.like(tails[1], 1));
  kernels::tails().poisson(values, rates, tails);
}

Tails ColumnTails::log_tails(std::span<const double> log_weights, double value,
                             std::span<const double> regressors) const {
  if (regression_ == nullptr) return marginals_.log_tails(log_weights, value);
  const auto given = regression_->at(regressors.first(regression_->regressor_count()));
  return Marginals(*given, own_).log_tails(log_weights, value);
}

}  // namespace markovkit::detail
