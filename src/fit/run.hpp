#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "fit/pace.hpp"
#include "fit/supervisor.hpp"
#include "markovkit/finding.hpp"

namespace markovkit::detail {

template <class Statistics>
struct Expectation {
  Statistics statistics;
  double log_likelihood = 0;
  /// What training maximises, such as the log-likelihood plus a log-prior.
  double objective = 0;
};

/// A model family with its data, as the trainer sees it. Any thread may call these.
///
/// Besides the two halves of an EM step it lays a model out as `coordinates` in which steps can be
/// lengthened and shortened. `rebuild` is the way back, and gives nothing for an invalid point.
template <class P, class Model = typename P::Model, class Statistics = typename P::Statistics>
concept Problem = requires(const P& problem, const Model& model, const Statistics& statistics,
                           Findings& findings, const Control& control,
                           std::span<const double> point) {
  { problem.expect(model, control) } -> std::same_as<Expectation<Statistics>>;
  { problem.maximize(model, statistics, findings) } -> std::same_as<Model>;
  { problem.coordinates(model) } -> std::same_as<std::vector<double>>;
  { problem.metric(model, statistics) } -> std::same_as<std::vector<double>>;
  { problem.rebuild(model, point) } -> std::same_as<std::optional<Model>>;
};

/// An ascent from one starting model. Its objective never falls beyond rounding, and with exact
/// M-steps and no acceleration its iterates are the textbook's.
template <Problem P>
class Run {
 public:
  using Model = typename P::Model;

  /// Evaluates `start`. The problem must outlive this object.
  Run(const P& problem, Model start, bool accelerated, const Control& control)
      : problem_(&problem),
        accelerated_(accelerated),
        now_(evaluate(std::move(start), {}, control)),
        history_({now_.expected.log_likelihood}) {}

  const Model& model() const { return now_.model; }
  const typename P::Statistics& statistics() const { return now_.expected.statistics; }
  double objective() const { return now_.expected.objective; }
  /// Those of the M-step that made the model.
  const Findings& findings() const { return now_.findings; }
  std::size_t collapses() const { return collapses_in(now_.findings); }
  const std::vector<double>& history() const { return history_; }
  std::size_t iterations() const { return history_.size() - 1; }
  /// E-steps, which an iteration may take several of.
  std::size_t passes() const { return passes_; }
  const Pace& pace() const { return pace_; }

  void iterate(const Control& control) {
    Findings findings;
    Model next = problem_->maximize(model(), statistics(), findings);
    remember(model(), next);
    if (!mix(next, control) && !leap(next, control))
      step(std::move(next), std::move(findings), control);
    history_.push_back(now_.expected.log_likelihood);
  }

 private:
  struct Point {
    Model model;
    Findings findings;
    Expectation<typename P::Statistics> expected;
  };

  static constexpr double least_leap = 1.5;
  static constexpr std::size_t first_to_remember = 6;
  static constexpr int most_halvings = 10;

  static std::size_t collapses_in(const Findings& findings) {
    return std::ranges::count(findings, Finding::Kind::collapsed, &Finding::kind);
  }

  Point evaluate(Model model, Findings findings, const Control& control) {
    ++passes_;
    auto expected = problem_->expect(model, control);
    return {std::move(model), std::move(findings), std::move(expected)};
  }

  /// An M-step that only approximates its maximum can overshoot, and is then halved.
  void step(Model next, Findings findings, const Control& control) {
    const double size = std::max(1.0, std::abs(objective()));
    Point reached = evaluate(std::move(next), std::move(findings), control);
    const auto fell = [&] { return !(reached.expected.objective >= objective() - 1e-11 * size); };
    for (int halving = 0; fell() && halving < most_halvings; ++halving) {
      std::vector<double> point = problem_->coordinates(model());
      std::ranges::transform(point, problem_->coordinates(reached.model), point.begin(),
                             [](double from, double to) { return from + (to - from) / 2; });
      std::optional<Model> nearer = problem_->rebuild(reached.model, point);
      if (!nearer) break;
      reached = evaluate(*std::move(nearer), std::move(reached.findings), control);
    }
    if (fell()) {
      now_.findings = std::move(reached.findings);
      earlier_.reset();
      return pace_.step(0, 0);
    }
    pace_.step(reached.expected.objective - objective(), 1e-15 * size);
    // The first step is too far from linear to extrapolate.
    if (accelerated_ && iterations() > 0 && pace_.left() > 0)
      earlier_ = std::move(now_.model);
    else
      earlier_.reset();
    now_ = std::move(reached);
  }

  void remember(const Model& from, const Model& to) {
    if (!accelerated_ || !mixing_ || iterations() < first_to_remember) return;
    std::vector<double> point = problem_->coordinates(from);
    mixing_ = point.size() <= Secants::most_coordinates;
    if (mixing_) secants_.add(std::move(point), problem_->coordinates(to));
  }

  /// Takes an EM step from an extrapolated model, which restores floors and constraints, and moves
  /// there if that is an improvement.
  bool land(Model far, const Control& control) {
    const Point landing = evaluate(std::move(far), {}, control);
    Findings findings;
    Model settled = problem_->maximize(landing.model, landing.expected.statistics, findings);
    // A collapse always gains, so it must not be jumped into.
    if (collapses_in(findings) > collapses()) return false;
    Point reached = evaluate(std::move(settled), std::move(findings), control);
    if (!(reached.expected.objective > objective())) return false;
    remember(landing.model, reached.model);
    pace_.leap(reached.expected.objective - objective());
    now_ = std::move(reached);
    earlier_.reset();
    return true;
  }

  bool leap(const Model& next, const Control& control) {
    if (!earlier_) return false;
    const Extrapolation path(problem_->coordinates(*earlier_), problem_->coordinates(model()),
                             problem_->coordinates(next), problem_->metric(model(), statistics()));
    pace_.measure(path.ideal_length());
    std::optional<Model> far;
    double length = std::min(path.ideal_length(), longest_);
    while (length >= least_leap && !(far = problem_->rebuild(next, path.at(length)))) length /= 2;
    if (!far) {
      longest_ = std::max(longest_, 2.0);
      return false;
    }
    const bool landed = land(*std::move(far), control);
    longest_ = landed ? std::max(longest_, 4 * length) : length / 3;
    return landed;
  }

  /// Mixing heads for any fixed point, a saddle included, so it waits until gains are small, and
  /// gives way to other steps for a while whenever it fails.
  bool mix(const Model& next, const Control& control) {
    const bool near = pace_.recent() < std::max(0.05, 2e-7 * std::abs(objective()));
    if (!near || secants_.size() < 4 || iterations() < resume_ || pace_.left() == 0) return false;
    std::optional<Model> far =
        problem_->rebuild(next, secants_.fixed_point(problem_->metric(model(), statistics())));
    const bool landed = far && land(*std::move(far), control);
    pause_ = landed ? 2 : std::min<std::size_t>(2 * pause_, 16);
    if (!landed) resume_ = iterations() + pause_;
    return landed;
  }

  const P* problem_;
  bool accelerated_;
  std::size_t passes_ = 0;
  Point now_;
  /// The model from which a plain step led to this one.
  std::optional<Model> earlier_;
  double longest_ = 4;
  Secants secants_;
  bool mixing_ = true;
  std::size_t pause_ = 2;
  std::size_t resume_ = 0;
  Pace pace_;
  std::vector<double> history_;
};

}  // namespace markovkit::detail
