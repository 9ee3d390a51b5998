#pragma once

#include <span>

#include "emission/marginal.hpp"
#include "markovkit/emission/regression.hpp"

namespace markovkit::detail {

/// The tails of one column in every state, a line of rows at a time, with or without regressors.
class ColumnTails {
 public:
  /// `values` are all the rows that it will be asked about. The emission must outlive it.
  ColumnTails(const Emission& emission, std::size_t column, const Array<double>& values);

  /// For what is the same in every state, such as the range.
  const Marginal& any() const { return marginals_[0]; }

  /// As `Marginal::tail_lines`, with a line per regressor.
  void write(std::size_t state, const double* values, kernels::ConstLines regressors,
             kernels::Lines tails) const;
  /// Those of one value in a mixture of the states.
  Tails log_tails(std::span<const double> log_weights, double value,
                  std::span<const double> regressors) const;

 private:
  void remember(const Array<double>& values, std::size_t column, std::size_t columns);
  bool recall(std::size_t state, const double* values, kernels::Lines tails) const;

  /// Null unless the column depends on regressors.
  const Regression* regression_;
  /// The column's number in the emission that reads it.
  std::size_t own_;
  /// For a regression, those where its predictors or regressors are zero.
  Marginals marginals_;
  /// Counts repeat, so the tails of the lowest are worked out once: three lines for each state.
  double first_count_ = 0;
  double counts_ = 0;
  Array<double> remembered_;
};

}  // namespace markovkit::detail
