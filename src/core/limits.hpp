#pragma once

#include <cstddef>
#include <string_view>

/// The sizes past which a call is refused. docs/limits.md lists them, with the few that belong to
/// the public headers, and tests/python/test_limits.py tries each. Only .cpp files include this.
namespace markovkit::detail::limit {

constexpr std::size_t two_to(unsigned power) {
  return std::size_t{1} << power;
}

// Any model.
inline constexpr std::size_t restarts = 10'000;
inline constexpr std::size_t sizes_to_select = 1000;
inline constexpr std::size_t input_columns = 256;
inline constexpr std::size_t harmonics = 1000;
inline constexpr std::size_t sample_length = two_to(32);
inline constexpr std::size_t forecast_numbers = two_to(28);
inline constexpr std::size_t backtest_forecasts = two_to(26);
inline constexpr std::size_t correlation_lags = 10'000;
inline constexpr std::size_t replicates = 1'000'000;
inline constexpr std::size_t replicate_estimates = two_to(27);
/// Standard errors take two E-steps for each, and the cube of their number.
inline constexpr std::size_t free_parameters = 2000;
inline constexpr std::size_t parameter_steps = two_to(25);
/// What constraints join is solved together, at a cost that grows as its cube.
inline constexpr std::size_t tied_rows = 1024;
inline constexpr std::size_t joined_parameters = 4096;

// Hidden Markov models and mixtures.
/// For whatever needs a number for every pair of states.
inline constexpr std::size_t dense_states = 4096;
inline constexpr std::size_t components = 4096;
inline constexpr std::size_t emission_numbers = two_to(26);
inline constexpr std::size_t custom_columns = two_to(16);
inline constexpr std::size_t custom_parameters = 64;
inline constexpr std::size_t logit_sums = two_to(22);
inline constexpr std::size_t best_paths = two_to(20);
inline constexpr std::size_t path_numbers = two_to(31);
inline constexpr std::size_t lag_numbers = two_to(27);
inline constexpr std::size_t online_block = two_to(20);

// Markov chains.
inline constexpr std::size_t analysed_moves = two_to(25);
inline constexpr std::size_t analysis_numbers = two_to(28);
inline constexpr std::size_t bridged_moves = two_to(16);

// Series.
inline constexpr std::size_t arima_order = 100;
inline constexpr std::size_t seasonal_order = 10;
inline constexpr std::size_t differences = 4;
inline constexpr std::size_t seasonal_differences = 2;
inline constexpr std::size_t seasonal_lag = 5000;
inline constexpr std::size_t arima_regressors = 1000;
inline constexpr std::size_t switching_terms = 512;
inline constexpr std::size_t regime_paths = 4096;
inline constexpr std::size_t driven_regime_paths = 512;
inline constexpr std::size_t regime_sums = two_to(24);
/// A step of a linear system takes the cube of these.
inline constexpr std::size_t linear_dimensions = 1000;
inline constexpr std::size_t coupled_weights = 4000;

// Applications and reports.
inline constexpr std::size_t loop_words = 4096;
inline constexpr std::size_t mel_filters = 256;
inline constexpr std::size_t pen_points = 1024;
inline constexpr std::size_t report_steps = 1000;
inline constexpr std::size_t trellis_steps = 60;

// Files.
inline constexpr std::size_t line_bytes = two_to(26);
inline constexpr std::size_t json_depth = 16;
/// A compressed file may expand to this many bytes, or to `expansion` times its size if that is
/// more.
inline constexpr std::size_t decompressed_bytes = two_to(27);
inline constexpr std::size_t expansion = 200;

}  // namespace markovkit::detail::limit

namespace markovkit::detail {

/// Throws the InputError "`what` is `value`, and the limit is `most`; `advice`".
[[noreturn]] void refuse_size(std::string_view what, std::size_t value, std::size_t most,
                              std::string_view advice = {});
/// For a product, which may be beyond any whole number.
[[noreturn]] void refuse_size(std::string_view what, double value, std::size_t most,
                              std::string_view advice = {});

template <class Size>
void check_limit(std::string_view what, Size value, std::size_t most,
                 std::string_view advice = {}) {
  if (value > static_cast<Size>(most)) refuse_size(what, value, most, advice);
}

/// The same for a count that may not be 0.
void check_count_limit(std::string_view what, std::size_t value, std::size_t most);

/// Refuses a file whose first `stored` bytes have expanded to more than real data do.
void check_expansion(std::string_view file, std::size_t expanded, std::size_t stored);
/// Refuses a line of which this much has been read.
void check_line(std::string_view file, std::size_t line, std::size_t bytes);

}  // namespace markovkit::detail
