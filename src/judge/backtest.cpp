#include "markovkit/backtest.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/slices.hpp"
#include "emission/registry.hpp"
#include "judge/rows.hpp"
#include "markovkit/first_past.hpp"
#include "parameters/information.hpp"

namespace markovkit {
namespace detail {
namespace {

bool has_own_code(const Emission& emission) {
  const auto own = [](const EmissionPart& part) { return has_own_code(*part.emission); };
  return emission.family() == Family::custom || std::ranges::any_of(emission.parts(), own);
}

/// The sums behind a BacktestScore.
class Tally {
 public:
  explicit Tally(std::size_t columns) : seen_(columns), covered_(columns), squares_(columns) {}

  void add(const Backtest& result, std::size_t row) {
    if (std::isnan(result.rows[row].log_score)) return;
    ++count_;
    logs_ += result.rows[row].log_score;
    for (std::size_t column = 0; column < seen_.size(); ++column) {
      const std::size_t at = row * seen_.size() + column;
      const double value = result.observed[at];
      if (std::isnan(value) || (std::isnan(result.mean[at]) && std::isnan(result.lower[at])))
        continue;
      ++seen_[column];
      if (std::isnan(result.lower[at])) covered_[column] = missing;
      covered_[column] += result.lower[at] <= value && value <= result.upper[at] ? 1 : 0;
      squares_[column] += (value - result.mean[at]) * (value - result.mean[at]);
    }
  }

  BacktestScore score() const {
    BacktestScore score = {count_, logs_.value() / static_cast<double>(count_)};
    for (std::size_t column = 0; column < seen_.size(); ++column) {
      score.rmse.push_back(std::sqrt(squares_[column].value() / seen_[column]));
      score.coverage.push_back(covered_[column] / seen_[column]);
    }
    return score;
  }

 private:
  std::size_t count_ = 0;
  Sum logs_;
  std::vector<double> seen_, covered_;
  std::vector<Sum> squares_;
};

std::size_t first_origin(const Sequences& data, const BacktestOptions& options,
                         std::size_t sequence) {
  return options.start.value_or(divide_up(data.length(sequence), 2));
}

Past past_before(const Sequences& data, const BacktestOptions& options, std::size_t sequence,
                 std::size_t origin) {
  const std::size_t begin = options.window == 0 ? 0 : origin - std::min(origin, options.window);
  return {slice(data, sequence, begin, origin), sequence, begin, origin};
}

void check_walk(const Sequences& data, const BacktestOptions& options) {
  check_level(options.level);
  if (options.steps == 0) fail("steps is 0; a forecast looks at least one step ahead");
  if (options.every == 0) fail("every is 0; origins lie at least one row apart");
  if (options.start == 0U) fail("start is 0; the first forecast follows at least one row");
  double forecasts = 0;
  std::size_t longest = 0;
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    const std::size_t length = data.length(sequence);
    const std::size_t left = length - std::min(length, first_origin(data, options, sequence));
    longest = std::max(longest, length);
    forecasts += std::ceil(static_cast<double>(left) / static_cast<double>(options.every)) *
                 static_cast<double>(std::min(options.steps, left));
  }
  if (forecasts == 0) {
    fail("no row is left to forecast: start is {}, and the longest sequence has {}",
         options.start.value_or(1), longest);
  }
  check_limit("the number of forecasts", forecasts, limit::backtest_forecasts,
              "raise start or every, or lower steps");
}

class Walk {
 public:
  /// Gives the forecaster to go on with, and appends the fit's warnings.
  using Refit = std::function<Forecaster*(const Past&, std::vector<std::string>&)>;

  Walk(const Sequences& data, const BacktestOptions& options, Forecaster* model, Refit refit)
      : data_(data),
        options_(options),
        quiet_(options.control),
        model_(model),
        refit_(std::move(refit)),
        workers_(options.control, data.rows()) {
    // Inner calls can still be stopped, but the progress shown is the walk's.
    if (quiet_.poll) quiet_.poll = [this](double /*fraction*/) { workers_.advance(0); };
  }

  const Control& control() const { return quiet_; }

  Backtest run() {
    check_walk(data_, options_);
    if (options_.window > 0 && !refit_) fail("window limits what a fit sees, so it needs refit");
    result_.level = options_.level;
    for (std::size_t sequence = 0; sequence < data_.size(); ++sequence) walk(sequence);
    for (std::size_t column = 0; column < data_.columns(); ++column) {
      const auto names = data_.column_names();
      result_.columns.push_back(names.empty() ? std::to_string(column) : names[column]);
    }
    if (warned_ > 0) {
      result_.warnings[0].insert(
          0, fmt::format("{} of {} fits gave warnings; the first, ", warned_, result_.fits));
    }
    if (!no_intervals_.empty())
      result_.warnings.push_back("there are no intervals: " + no_intervals_);
    summarize();
    return std::move(result_);
  }

 private:
  void walk(std::size_t sequence) {
    const std::size_t length = data_.length(sequence);
    std::size_t seen = 0;
    std::size_t fitted_at = 0;
    for (std::size_t origin = first_origin(data_, options_, sequence); origin < length;
         origin += std::min(options_.every, length)) {
      workers_.advance(origin - seen);
      const bool due = seen == 0 || (options_.refit > 0 && origin - fitted_at >= options_.refit);
      if (refit_ && due) {
        const Past past = past_before(data_, options_, sequence, origin);
        fit(past);
        fitted_at = origin;
        seen = past.begin;
      }
      if (due && (refit_ || seen == 0)) model_->restart();
      model_->observe(slice(data_, sequence, seen, origin));
      seen = origin;
      score(sequence, origin, origin + std::min(options_.steps, length - origin));
    }
    workers_.advance(length - seen);
  }

  void fit(const Past& past) {
    const std::string place = data_.where(data_.offset(past.sequence) + past.end);
    std::vector<std::string> warnings;
    try {
      model_ = refit_(past, warnings);
    } catch (const InputError& error) {
      fail("fitting the {} rows before {}: {}", past.end - past.begin, place, error.what());
    }
    ++result_.fits;
    if (!warnings.empty() && warned_++ == 0)
      result_.warnings.push_back(fmt::format("before {}: {}", place, warnings[0]));
  }

  void score(std::size_t sequence, std::size_t origin, std::size_t end) {
    const Sequences outcomes = slice(data_, sequence, origin, end);
    const Forecast forecast = model_->forecast(end - origin, outcomes.inputs());
    const Array<double> logs = forecast.log_densities(outcomes);
    const std::optional<Interval> interval = interval_of(forecast);
    for (std::size_t step = 0; step < end - origin; ++step) {
      bool any = false;
      for (std::size_t column = 0; column < data_.columns(); ++column) {
        const double value = outcomes.at(step, column);
        any = any || !std::isnan(value);
        if (interval) observed_.push_back(comparable(forecast, step, column, value));
      }
      result_.rows.push_back({sequence, origin, step + 1, data_.offset(sequence) + origin + step,
                              any ? logs[step] : missing});
    }
    if (!interval) return;
    mean_.insert(mean_.end(), forecast.mean.begin(), forecast.mean.end());
    lower_.insert(lower_.end(), interval->lower.begin(), interval->lower.end());
    upper_.insert(upper_.end(), interval->upper.begin(), interval->upper.end());
  }

  /// Nothing for symbols and given log-densities, which have a log score only. NaN for an emission
  /// of a user's own that has no quantiles, whose other scores are still good.
  std::optional<Interval> interval_of(const Forecast& forecast) {
    const Emission* emission = forecast.emissions.empty() ? nullptr : forecast.emissions[0].get();
    if (forecast.mean.empty() ||
        (emission != nullptr && emission->family() == Family::log_densities))
      return {};
    try {
      if (no_intervals_.empty()) return forecast.interval(options_.level, quiet_);
    } catch (const InputError& error) {
      if (emission == nullptr || !has_own_code(*emission)) throw;
      no_intervals_ = error.what();
    }
    const auto unknown = Array<double>::filled(forecast.mean.shape(), missing);
    return Interval{unknown, unknown};
  }

  /// An outcome on the scale of the forecast's mean and interval: an angle lies within half a turn
  /// of the mean.
  double comparable(const Forecast& forecast, std::size_t step, std::size_t column,
                    double value) const {
    if (data_.mixed() && !data_.symbols_of(column).empty()) return missing;
    if (forecast.emissions.empty() || support_of(*forecast.emissions[0], column) != Support::angles)
      return value;
    const double turn = value - forecast.mean.row(step)[column];
    return value - 2 * std::numbers::pi * std::round(turn / (2 * std::numbers::pi));
  }

  void summarize() {
    const std::size_t rows = result_.rows.size();
    const std::size_t columns = mean_.empty() ? 0 : data_.columns();
    if (columns > 0) {
      const Shape shape = columns == 1 ? Shape{rows} : Shape{rows, columns};
      result_.observed = Array<double>::from(shape, observed_);
      result_.mean = Array<double>::from(shape, mean_);
      result_.lower = Array<double>::from(shape, lower_);
      result_.upper = Array<double>::from(shape, upper_);
    }
    Tally all(columns);
    std::vector<Tally> by_step;
    for (std::size_t row = 0; row < rows; ++row) {
      if (result_.rows[row].step > by_step.size()) by_step.emplace_back(columns);
      by_step[result_.rows[row].step - 1].add(result_, row);
      all.add(result_, row);
    }
    static_cast<BacktestScore&>(result_) = all.score();
    for (const Tally& tally : by_step) result_.by_step.push_back(tally.score());
    if (result_.count == 0) result_.warnings.emplace_back("every row that was forecast is missing");
  }

  const Sequences& data_;
  const BacktestOptions& options_;
  Control quiet_;
  Forecaster* model_;
  Refit refit_;
  Workers workers_;
  Backtest result_;
  std::size_t warned_ = 0;
  /// Why the forecasts have none, once that is known.
  std::string no_intervals_;
  std::vector<double> observed_, mean_, lower_, upper_;
};

}  // namespace
}  // namespace detail

Past first_past(const Sequences& data, const BacktestOptions& options) {
  detail::check_walk(data, options);
  for (std::size_t sequence = 0;; ++sequence) {
    const std::size_t origin = detail::first_origin(data, options, sequence);
    if (origin < data.length(sequence)) return detail::past_before(data, options, sequence, origin);
  }
}

Backtest backtest(Forecaster& model, const Sequences& data, const BacktestOptions& options) {
  const Control* control = nullptr;
  const detail::Walk::Refit refit = [&](const Past& past, std::vector<std::string>& warnings) {
    warnings = model.refit(past.rows, *control);
    return &model;
  };
  detail::Walk walk(data, options, &model, options.refit > 0 ? refit : nullptr);
  control = &walk.control();
  return walk.run();
}

Backtest backtest(const Fitter& fit, const Sequences& data, const BacktestOptions& options) {
  std::unique_ptr<Forecaster> model;
  const auto refit = [&](const Past& past, std::vector<std::string>& /*warnings*/) {
    model = fit(past);
    if (!model) detail::fail("the fit gave no model");
    return model.get();
  };
  return detail::Walk(data, options, nullptr, refit).run();
}

}  // namespace markovkit
