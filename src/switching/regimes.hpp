#pragma once

#include <span>
#include <string>
#include <vector>

#include "markovkit/emission/regression.hpp"
#include "markovkit/switching.hpp"

/// A switching autoregression as an HMM whose emission is a regression on the lagged rows.
namespace markovkit::detail {

struct Switches {
  bool level = false, ar = false, regressors = false, variance = false;

  /// Throws InputError, listing the form's parts, for any other name.
  static Switches parse(std::span<const std::string> names, SwitchingForm form);
  std::vector<std::string> names(SwitchingForm form) const;
};

/// The shape of a model, and where its coefficients lie in one vector: the levels, the
/// autoregressive matrices and the regressors' slopes, each once or for every regime.
struct Structure {
  static constexpr std::size_t none = SIZE_MAX;

  SwitchingForm form = SwitchingForm::mean;
  std::size_t states = 1, lags = 0, columns = 1, regressors = 0;
  Switches switches = {};

  std::size_t copies(bool switching) const { return switching ? states : 1; }
  std::size_t first_ar() const { return copies(switches.level) * columns; }
  std::size_t first_slope() const {
    return first_ar() + copies(switches.ar) * lags * columns * columns;
  }
  std::size_t size() const {
    return first_slope() + copies(switches.regressors) * columns * regressors;
  }
  std::size_t level(std::size_t regime, std::size_t column) const {
    return (switches.level ? regime : 0) * columns + column;
  }
  /// The effect on `column` of `source`, `lag` + 1 rows earlier.
  std::size_t ar(std::size_t regime, std::size_t lag, std::size_t column,
                 std::size_t source) const {
    return first_ar() + (((switches.ar ? regime : 0) * lags + lag) * columns + column) * columns +
           source;
  }
  std::size_t slope(std::size_t regime, std::size_t column, std::size_t regressor) const {
    return first_slope() + ((switches.regressors ? regime : 0) * columns + column) * regressors +
           regressor;
  }
  /// Such as "means[1]" and "ar[3]".
  std::vector<std::string> names() const;

  /// The engine's terms are 1, the lagged rows, and the regressors of this row and, in the mean
  /// form, of the lagged ones.
  std::size_t regressor_rows() const { return form == SwitchingForm::mean ? 1 + lags : 1; }
  std::size_t terms() const { return 1 + lags * columns + regressor_rows() * regressors; }
  /// An engine state is the regime and as many earlier ones as the mean depends on, written as
  /// digits with the latest last.
  std::size_t depth() const {
    return form == SwitchingForm::mean && (switches.level || switches.regressors) ? lags : 0;
  }
  /// Throws InputError if the model would be too large.
  std::size_t engine_states() const;

  /// The D x terms coefficients of an engine state are sums. This calls `visit(entry, a, b)` for
  /// each summand, which is coefficient a if b is `none`, and otherwise minus a times b.
  template <class Visit>
  void for_each_summand(std::size_t state, const Visit& visit) const {
    const std::size_t regime = state % states;
    const std::size_t slopes = 1 + lags * columns;
    for (std::size_t d = 0, row = 0; d < columns; ++d, row += terms()) {
      visit(row, level(regime, d), none);
      for (std::size_t k = 0; k < regressors; ++k)
        visit(row + slopes + k, slope(regime, d, k), none);
      for (std::size_t lag = 0, past = state / states; lag < lags; ++lag, past /= states) {
        for (std::size_t e = 0; e < columns; ++e) {
          const std::size_t own = ar(regime, lag, d, e);
          visit(row + 1 + lag * columns + e, own, none);
          if (form != SwitchingForm::mean) continue;
          visit(row, own, level(past % states, e));
          for (std::size_t k = 0; k < regressors; ++k)
            visit(row + slopes + (1 + lag) * regressors + k, own, slope(past % states, e, k));
        }
      }
    }
  }
  /// Writes those sums.
  void expand(std::size_t state, std::span<const double> coefficients, std::span<double> out) const;
  /// Writes the terms of one row but the first, given that row's place in the values and
  /// regressors.
  void write_terms(const double* values, const double* given, double* out) const;
};

struct Regimes {
  Regimes(const Structure& shape, std::vector<double> values, HMM hidden);

  const Array<double>& engine_coefficients() const {
    return dynamic_cast<const Regression&>(engine.emission()).coefficients();
  }
  /// N x D x D.
  Array<double> covariances() const {
    return dynamic_cast<const Gaussian&>(chain.emission()).covariances();
  }
  /// The same with regime k in place of regime `order[k]`.
  Regimes permuted(std::span<const std::size_t> order) const;

  Structure structure;
  std::vector<double> coefficients;
  /// The regimes' start and transitions, emitting the errors, whose means are zero.
  HMM chain;
  HMM engine;
};

/// The errors' distribution from N x D x D covariances, of which only the first counts unless the
/// variance switches.
Gaussian errors_of(const Structure& structure, const Array<double>& covariances);

/// What to take off the columns and the regressors, so that sums of their products keep their
/// digits. It is zero where a model of this structure could not make up for it.
struct Offsets {
  Offsets() = default;
  Offsets(const Structure& structure, const Sequences& data);

  /// Changes the levels from those for the data less the offsets to those for the data, or with a
  /// `sign` of -1 back. Without `constant`, it applies only the linear part of that change.
  void restore(const Structure& structure, std::span<double> coefficients, double sign = 1,
               bool constant = true) const;

  std::vector<double> columns, regressors;
};

/// Throws InputError for regressors that do not suit the structure, and for labels.
void check_inputs(const Structure& structure, const Sequences& data);
/// The data as the engine reads them: with the terms as regressors, and with every row missing
/// whose lags are not all there. Throws InputError for data that do not suit the structure.
Sequences engine_data(const Structure& structure, const Sequences& data,
                      const Offsets& offsets = {});
/// Those data with a regime given for each row.
Sequences along_path(const Structure& structure, const Sequences& data,
                     std::span<const std::int32_t> regimes);
/// Probabilities of engine states, as those of their latest regimes.
void sum_by_regime(std::span<const double> probabilities, std::span<double> out);
Array<double> by_regime(Array<double> probabilities, std::size_t regimes);
/// The values of a table, row by row. Throws InputError for symbols and for values too large to
/// square.
Array<double> numbers_of(const Sequences& data, std::size_t columns);

}  // namespace markovkit::detail
