#pragma once

#include <memory>
#include <span>
#include <vector>

#include "hmm/stream_state.hpp"
#include "switching/regimes.hpp"

namespace markovkit::detail {

/// Consecutive rows of a series and of what is given about it.
struct LaggedRows {
  std::vector<double> values, covariates, regressors;

  void add(const Inputs& inputs);
};

/// What a forecast starts from: the filter at the last row that completes a set of lags.
struct Origin {
  /// Over engine states; empty if there has been no such row.
  std::vector<double> filtered;
  /// The model's window of rows up to that one, and the rows since.
  LaggedRows rows;
};

/// The lags, or one row if there are none.
inline std::size_t window_of(const Structure& structure) {
  return std::max<std::size_t>(structure.lags, 1);
}

/// That of each sequence, as far as the first that has none.
std::vector<Origin> origins_of(const Regimes& model, const Sequences& data, const Control& control);

/// The rows after each origin. Throws InputError for an empty one.
Forecast forecast_from(const Regimes& model, std::span<const Origin> origins,
                       const ForecastOptions& options);

/// The engine's filter along one sequence whose rows arrive over time.
struct RegimeWalker final : StreamState {
  explicit RegimeWalker(const SwitchingAutoregression& followed)
      : StreamState(followed.regimes().engine), switching(followed) {}

  std::string_view kind() const override { return "switching-filter"; }
  std::unique_ptr<StreamState> copy() const override {
    return std::make_unique<RegimeWalker>(*this);
  }
  Saved save() const override;
  void restore(const Saved& saved) override;

  /// Writes each row's probabilities of the regimes to `filtered`, unless that is null. If it
  /// throws, nothing has changed.
  void observe(const Sequences& rows, const Control& control, double* filtered);
  void restart();

  SwitchingAutoregression switching;
  Origin origin;
};

}  // namespace markovkit::detail
