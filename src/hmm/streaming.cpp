// What all streams share, the filter, and the fixed-lag smoother.

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/limits.hpp"
#include "core/probabilities.hpp"
#include "core/transform.hpp"
#include "emission/states.hpp"
#include "hmm/row_scorer.hpp"
#include "hmm/stream_state.hpp"

namespace markovkit {
namespace detail {
namespace {

struct FilterState final : StreamState {
  explicit FilterState(const HMM& model)
      : StreamState(model),
        scorer(model.shared_emission()),
        covariates(model.transitions().covariate_count()) {}

  std::string_view kind() const override { return "filter"; }
  std::unique_ptr<StreamState> copy() const override {
    return std::make_unique<FilterState>(*this);
  }

  /// The quick way for one row. Returns false, having changed nothing, if anything is amiss.
  bool take(std::span<const double> row, std::span<const double> driving,
            std::span<const double> given) {
    const auto usable = [](double value) { return std::abs(value) <= largest_input; };
    if (driving.size() != covariates || !std::ranges::all_of(driving, usable)) return false;
    const double* logs = scorer.score(row, given);
    return logs != nullptr && tracker.step(driving, logs);
  }

  RowScorer scorer;
  std::size_t covariates;
};

struct SmootherState final : StreamState {
  SmootherState(const HMM& model, std::size_t steps) : StreamState(model) { set_lag(steps); }

  std::string_view kind() const override { return "fixed-lag-smoother"; }
  std::unique_ptr<StreamState> copy() const override {
    return std::make_unique<SmootherState>(*this);
  }
  Saved save() const override {
    Saved saved = StreamState::save();
    saved["lag"] = {static_cast<double>(lag)};
    saved["shares"].assign(shares.begin(), shares.end() - max_lanes);
    return saved;
  }
  void restore(const Saved& saved) override {
    StreamState::restore(saved);
    set_lag(saved_count(saved, "lag"));
    const std::size_t moves = std::min(lag, std::max<std::size_t>(tracker.steps, 1) - 1);
    shares = saved_list(saved, "shares", moves * tracker.moves.edge_count(), is_probability);
    shares.resize(shares.size() + max_lanes);
  }

  void set_lag(std::size_t steps) {
    detail::check_limit("for a model of this size, lag", steps,
                        detail::limit::lag_numbers / tracker.moves.edge_count());
    lag = steps;
  }

  /// Where the move into a step lies in `shares`.
  std::size_t place(std::size_t step) const {
    return (step - 1) % lag * tracker.moves.edge_count();
  }

  /// Keeps what the step just taken says about the one before.
  void remember() {
    const std::size_t step = tracker.steps - 1;
    if (lag == 0 || step == 0) return;
    Moves& moves = tracker.moves;
    shares.resize(std::min(lag, step) * moves.edge_count() + max_lanes);
    by_edge.resize(moves.edge_count());
    earlier.assign(states(), 1);
    moves.shares_by_edge(tracker.previous, earlier, by_edge.data());
    double* out = &shares[place(step)];
    if (moves.full())
      return kernels::lines().transpose(by_edge.data(), states(), states(), states(), out,
                                        states());
    for (std::size_t to = 0; to < states(); ++to) {
      for (const Moves::Source& source : moves.sources(to)) *out++ = by_edge[source.edge];
    }
  }

  /// Turns the posterior at `step` into that of the step before. It is padded to whole vectors.
  void step_back(std::size_t step, std::vector<double>& posterior) {
    earlier.resize(posterior.size());
    const double* share = &shares[place(step)];
    if (tracker.moves.full()) {
      multiply(states(), posterior.data(), share, earlier.data());
    } else {
      std::ranges::fill(earlier, 0);
      for (std::size_t to = 0; to < states(); ++to) {
        for (const Moves::Source& source : tracker.moves.sources(to))
          earlier[source.state] += *share++ * posterior[to];
      }
    }
    posterior.swap(earlier);
  }

  decltype(kernels::SingleRowKernels::multiply) multiply = kernels::single_row().multiply;
  std::size_t lag = 0;
  /// A ring with P(source | target, the rows before) for each edge of the last `lag` moves, by
  /// target, and then room for a vector.
  std::vector<double> shares = std::vector<double>(max_lanes);
  std::vector<double> by_edge, earlier;
};

/// A row that the quick way would not take, for the general way, which knows what to say.
Sequences as_block(const Emission& emission, std::size_t step, std::span<const double> row,
                   std::span<const double> covariates, std::span<const double> regressors) {
  const auto given = [](std::span<const double> values) {
    return values.empty() ? Covariates() : Covariates(values, values.size());
  };
  Sequences rows =
      Sequences(row, {}, row.size()).with_inputs({given(covariates), given(regressors)});
  // Among codes, a negative one would pass for a missing value.
  if (row.size() == emission.columns() && !(row.size() == 1 && row[0] < 0))
    rows = as_drawn_from(emission, rows);
  return rows.with_locator([step](auto, auto) { return fmt::format("step {}", step); });
}

}  // namespace

Saved StreamState::save() const {
  Sum rest = tracker.total;
  rest += -tracker.total.value();
  return {{"steps", {static_cast<double>(tracker.steps)}},
          {"first_step", {static_cast<double>(tracker.first_step)}},
          {"belief", tracker.belief},
          {"likelihood", {tracker.total.value(), rest.value(), tracker.factor}}};
}

void StreamState::restore(const Saved& saved) {
  tracker.steps = saved_count(saved, "steps");
  tracker.first_step = saved_count(saved, "first_step");
  tracker.belief = saved_list(saved, "belief", states(),
                              [](double held) { return held != 0 && held <= 1 + 1e-9; });
  std::ranges::transform(tracker.belief, tracker.plain.begin(), held_plain);
  const double sum = std::reduce(tracker.plain.begin(), tracker.plain.end());
  if (std::abs(sum - 1) > 1e-9) fail(R"("belief" sums to {}, not 1)", sum);
  const std::vector<double>& parts = saved_list(saved, "likelihood", 3, is_finite);
  if (parts[2] <= 0) fail(R"("likelihood" has the factor {})", parts[2]);
  (tracker.total += parts[0]) += parts[1];
  tracker.factor = parts[2];
}

const std::vector<double>& saved_list(const Saved& saved, std::string_view name, std::size_t size,
                                      bool (*allowed)(double)) {
  const auto found = saved.find(name);
  if (found == saved.end()) fail(R"("{}" is missing)", name);
  const std::vector<double>& values = found->second;
  if (size != SIZE_MAX && values.size() != size)
    fail(R"("{}" has {} numbers, but the model needs {})", name, values.size(), size);
  if (const auto bad = std::ranges::find_if_not(values, allowed); bad != values.end())
    fail(R"("{}" cannot hold {})", name, *bad);
  return values;
}

std::size_t saved_count(const Saved& saved, std::string_view name) {
  const auto whole = [](double x) { return x >= 0 && x < 0x1p53 && x == std::floor(x); };
  return static_cast<std::size_t>(saved_list(saved, name, 1, whole)[0]);
}

void require_one_sequence(const Sequences& rows) {
  if (rows.size() > 1)
    fail("a stream follows one sequence, and these are {}; give each its own", rows.size());
}

void fail_unfinished(std::size_t steps) {
  fail(
      "the sequence cannot end after these {} rows: no state that is possible there has an end "
      "probability",
      steps);
}

}  // namespace detail

using detail::as;

Streaming::Streaming(std::unique_ptr<detail::StreamState> state) : state_(std::move(state)) {
  detail::refuse_streamed_transform(state_->model().names().transform);
}
Streaming::Streaming(const Streaming& other) : state_(other.state_->copy()) {}
Streaming::Streaming(Streaming&& other) noexcept = default;
Streaming& Streaming::operator=(const Streaming& other) {
  if (this != &other) state_ = other.state_->copy();
  return *this;
}
Streaming& Streaming::operator=(Streaming&& other) noexcept = default;
Streaming::~Streaming() = default;

const HMM& Streaming::model() const {
  return state_->model();
}

std::size_t Streaming::steps() const {
  return state_->tracker.steps;
}

Filter::Filter(const HMM& model) : Streaming(std::make_unique<detail::FilterState>(model)) {}

std::span<const double> Filter::update_row(std::span<const double> row,
                                           std::span<const double> covariates,
                                           std::span<const double> regressors) {
  auto& own = as<detail::FilterState>(state());
  if (!own.take(row, covariates, regressors))
    update(detail::as_block(model().emission(), steps(), row, covariates, regressors));
  return own.tracker.plain;
}

Array<double> Filter::update(const Sequences& rows, const Control& control) {
  detail::require_one_sequence(rows);
  auto& own = as<detail::FilterState>(state());
  auto out = Array<double>::uninitialized({rows.rows(), own.states()});
  detail::all_or_nothing(own.tracker, [&] {
    own.tracker.observe(rows, control, [&](std::size_t row) {
      std::ranges::copy(own.tracker.plain, &out(row, 0));
    });
  });
  return out;
}

void Filter::restart() {
  state().tracker.restart();
}

std::span<const double> Filter::probabilities() const {
  return state().tracker.plain;
}

double Filter::log_likelihood() const {
  return state().tracker.log_likelihood();
}

Forecast Filter::forecast(const ForecastOptions& options) const {
  const detail::Tracker& tracker = state().tracker;
  if (tracker.steps == 0) detail::fail("the filter has had no row to forecast from");
  detail::Moves moves = tracker.moves;
  return forecast_after(moves, tracker.belief, tracker.first_step + tracker.steps, options);
}

FixedLagSmoother::FixedLagSmoother(const HMM& model, std::size_t lag)
    : Streaming(std::make_unique<detail::SmootherState>(model, lag)) {}

Array<double> FixedLagSmoother::update(const Sequences& rows, const Control& control) {
  detail::require_one_sequence(rows);
  auto& own = as<detail::SmootherState>(state());
  const auto answered = [&](std::size_t steps) { return steps - std::min(steps, own.lag); };
  auto out = Array<double>::uninitialized(
      {answered(steps() + rows.rows()) - answered(steps()), own.states()});
  double* next = out.data();
  std::vector<double> posterior(detail::round_up(own.states()));
  detail::all_or_nothing(own, [&] {
    own.tracker.observe(rows, control, [&](std::size_t /*row*/) {
      own.remember();
      if (steps() <= own.lag) return;
      std::ranges::copy(own.tracker.plain, posterior.begin());
      for (std::size_t back = 1; back <= own.lag; ++back) own.step_back(steps() - back, posterior);
      next = std::copy_n(posterior.data(), own.states(), next);
    });
  });
  return out;
}

Array<double> FixedLagSmoother::finish() {
  auto& own = as<detail::SmootherState>(state());
  const std::size_t waiting = std::min(steps(), own.lag);
  auto out = Array<double>::uninitialized({waiting, own.states()});
  std::vector<double> posterior = own.tracker.closed();
  if (posterior.empty() && steps() > 0) detail::fail_unfinished(steps());
  for (double& value : posterior) value = detail::held_plain(value);
  posterior.resize(detail::round_up(own.states()));
  for (std::size_t back = 0; back < waiting; ++back) {
    if (back > 0) own.step_back(steps() - back, posterior);
    std::copy_n(posterior.data(), own.states(), &out(waiting - 1 - back, 0));
  }
  own.tracker.restart();
  own.shares.resize(detail::max_lanes);
  return out;
}

std::size_t FixedLagSmoother::lag() const {
  return as<detail::SmootherState>(state()).lag;
}

}  // namespace markovkit
