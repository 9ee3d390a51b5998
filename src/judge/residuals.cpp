#include "judge/residuals.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/choices.hpp"
#include "core/probabilities.hpp"
#include "core/values.hpp"
#include "emission/column_tails.hpp"
#include "judge/checks.hpp"
#include "judge/rows.hpp"
#include "judge/seeds.hpp"
#include "kernels/exponentials.hpp"
#include "kernels/tails.hpp"

namespace markovkit {

ResidualKind parse_residual_kind(std::string_view name) {
  return detail::Choices<ResidualKind, 2>{"kind", {"forecast", "ordinary"}}.parse(name);
}

CountPoint parse_count_point(std::string_view name) {
  return detail::Choices<CountPoint, 2>{"point for counts", {"midpoint", "random"}}.parse(name);
}

namespace detail {
namespace {

/// What all blocks share. The values in `result` are replaced by their residuals.
struct ResidualWork {
  const Covariates& regressors;
  const ResidualOptions& options;
  const Predictions& predictions;
  std::vector<ColumnTails> columns;
  Residuals result;
  /// D x T: the residuals that the checks are made on.
  Array<double> checked;
};

/// Works through consecutive rows, a line of them at a time.
class ResidualBlock {
 public:
  ResidualBlock(ResidualWork& work, std::size_t rows)
      : work_(work),
        states_(work.predictions.from_past.shape()[1]),
        kinds_(work.predictions.from_future.empty() ? 1 : 2),
        stride_(round_up(std::min({rows, most_tail_rows, 1 + 32768 / states_}))),
        weights_(Array<double>::filled({kinds_, states_ * stride_}, 1)),
        regressors_(Array<double>::filled({work.regressors.columns(), stride_}, 0)),
        lines_(Array<double>::filled({line_count, stride_}, 0)) {}

  void run(std::size_t first, std::size_t last) {
    for (first_ = first; first_ < last; first_ += stride_) {
      count_ = std::min(stride_, last - first_);
      for (std::size_t kind = 0; kind < kinds_; ++kind) set_weights(kind);
      if (!work_.regressors.empty()) {
        const std::size_t width = work_.regressors.columns();
        kernels::lines().transpose(work_.regressors.row(first_).data(), width, count_, width,
                                   regressors_.data(), stride_);
      }
      for (std::size_t column = 0; column < work_.columns.size(); ++column) {
        mix(column);
        replace(column);
      }
    }
  }

 private:
  /// The mixed tails are three lines for each kind of residual, the forecast ones first.
  enum Line : std::size_t { values, shares, found, own, mixed = own + 3, line_count = mixed + 6 };

  kernels::Lines lines(double* data, std::size_t count) const {
    return {data, count, round_up(count_), stride_};
  }
  double* line(std::size_t index) { return &lines_(index, 0); }

  /// What the predictions say of one row, as they hold it.
  double prediction(std::size_t kind, std::size_t row, std::size_t state) const {
    const Predictions& all = work_.predictions;
    const double past = all.from_past(all.from_past.shape()[0] > 1 ? row : 0, state);
    if (kind == 0) return past;
    return all.logs ? past + all.from_future(row, state) : past * all.from_future(row, state);
  }

  void set_weights(std::size_t kind) {
    const Predictions& all = work_.predictions;
    const kernels::Lines weights = lines(&weights_(kind, 0), states_);
    if (kind == 0 && all.from_past.shape()[0] > 1) {
      kernels::lines().transpose(&all.from_past(first_, 0), states_, count_, states_, weights.data,
                                 stride_);
    } else {
      for (std::size_t state = 0; state < states_; ++state) {
        for (std::size_t k = 0; k < count_; ++k)
          weights[state][k] = prediction(kind, first_ + k, state);
      }
    }
    if (all.logs)
      kernels::exponentials().shift_and_exponentiate(weights, line(found), weights.data);
    kernels::lines().normalize(weights);
  }

  void mix(std::size_t column) {
    const ColumnTails& tails = work_.columns[column];
    const std::size_t width = work_.columns.size();
    double* x = line(values);
    for (std::size_t k = 0; k < count_; ++k)
      x[k] = work_.result.values[(first_ + k) * width + column];
    tails.any().wrap({x, count_});
    std::fill(x + count_, x + round_up(count_), missing);
    std::fill_n(line(mixed), 3 * kinds_ * stride_, 0.0);
    for (std::size_t state = 0; state < states_; ++state) {
      tails.write(state, x, lines(regressors_.data(), work_.regressors.columns()),
                  lines(line(own), 3));
      for (std::size_t kind = 0; kind < kinds_; ++kind) {
        kernels::tails().mix(lines(line(own), 3), &weights_(kind, state * stride_),
                             line(mixed + 3 * kind));
      }
    }
  }

  void replace(std::size_t column) {
    const std::size_t width = work_.columns.size();
    const std::size_t at = first_ * width + column;
    const bool has_width = work_.columns[column].any().range().has_steps;
    for (std::size_t k = 0; k < count_ && has_width; ++k) {
      const std::uint64_t bits = bits_for(work_.options.seed, at + k * width) >> 12U;
      line(shares)[k] = (static_cast<double>(static_cast<std::int64_t>(bits)) + 0.5) * 0x1p-52;
    }
    find(0, column);
    std::copy_n(line(found), count_, &work_.checked(column, first_));
    const auto write = [&](std::optional<double> share, Array<double>& out) {
      if (share && has_width) std::fill_n(line(shares), count_, *share);
      if ((share && has_width) || (kinds_ > 1 && &out == &work_.result.values))
        find(kinds_ - 1, column);
      for (std::size_t k = 0; k < count_; ++k) out[at + k * width] = line(found)[k];
    };
    const bool middle = work_.options.counts == CountPoint::midpoint;
    write(middle ? std::optional(0.5) : std::nullopt, work_.result.values);
    if (work_.result.lower.empty()) return;
    write(0, work_.result.lower);
    write(1, work_.result.upper);
  }

  /// The residuals at the present shares.
  void find(std::size_t kind, std::size_t column) {
    double* out = line(found);
    kernels::tails().quantiles(lines(line(mixed + 3 * kind), 3), line(shares), out);
    const Marginal::Range range = work_.columns[column].any().range();
    for (std::size_t k = 0; k < count_; ++k) {
      const double value = line(values)[k];
      if (std::isnan(value)) out[k] = value;
      if (std::isnan(value) || !std::isnan(out[k])) continue;
      const double share = line(shares)[k];
      out[k] = share == 0 && value <= range.least  ? -infinity
               : share == 1 && value >= range.most ? infinity
                                                   : from_logs(kind, column, k);
    }
  }

  double from_logs(std::size_t kind, std::size_t column, std::size_t k) {
    log_weights_.resize(states_);
    for (std::size_t state = 0; state < states_; ++state) {
      const double weight = prediction(kind, first_ + k, state);
      log_weights_[state] = work_.predictions.logs ? weight : std::log(weight);
    }
    normalize_logs(log_weights_);
    const Tails logs = work_.columns[column].log_tails(log_weights_, line(values)[k],
                                                       work_.regressors.row(first_ + k));
    const double share = line(shares)[k];
    const double below = log_add(logs.below, std::log(share) + logs.at);
    const double above = log_add(logs.above, std::log(1 - share) + logs.at);
    return below < above ? normal_quantile_of_log(below) : -normal_quantile_of_log(above);
  }

  ResidualWork& work_;
  std::size_t states_, kinds_, stride_;
  Array<double> weights_, regressors_, lines_;
  std::vector<double> log_weights_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
};

}  // namespace

Array<double> values_of_rows(const Sequences& data) {
  Array<double> values = per_row_and_column(data.rows(), data.columns());
  for_each_value(data, [out = values.data()](std::size_t at, double value) { out[at] = value; });
  return values;
}

Residuals residuals_of(const Emission& emission, const Sequences& data, Predictions predictions,
                       std::span<const std::string> names, const ResidualOptions& options) {
  ResidualWork work = {data.regressors(),
                       options,
                       predictions,
                       {},
                       {std::move(predictions.values)},
                       Array<double>::uninitialized({emission.columns(), data.rows()})};
  Residuals& result = work.result;
  for (std::size_t column = 0; column < emission.columns(); ++column) {
    if (!work.columns.emplace_back(emission, column, result.values).any().discrete()) continue;
    if (!result.lower.empty()) continue;
    result.lower = Array<double>::uninitialized(result.values.shape());
    result.upper = Array<double>::uninitialized(result.values.shape());
  }
  for_row_ranges(data.rows(), emission.columns() * (20 + 20 * emission.states()), options.control,
                 [&](std::size_t first, std::size_t last) {
                   ResidualBlock(work, last - first).run(first, last);
                 });
  for (std::size_t column = 0; column < emission.columns(); ++column) {
    result.checks.push_back(
        check_column(work.checked.row(column), data, options.lags, options.control));
    result.checks.back().column = names.empty() ? std::to_string(column) : names[column];
  }
  return std::move(result);
}

}  // namespace detail
}  // namespace markovkit
