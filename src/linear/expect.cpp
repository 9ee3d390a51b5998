// The E-step: sums of outer products of scores and terms, and the derivatives that they give.

#include <algorithm>
#include <cmath>
#include <map>

#include "linear/backward.hpp"
#include "linear/smoother.hpp"

namespace markovkit::detail {
namespace {

/// The sum over rows of v v', where v is an equation's score followed by its terms.
class Products {
 public:
  Products(std::size_t scores, std::size_t terms)
      : size_(scores + terms),
        width_(round_up(size_)),
        rows_(Array<double>::filled({batch, width_}, 0)),
        sums_(Array<double>::filled({width_, width_}, 0)),
        total_(size_, size_),
        information_(scores, scores) {}

  /// The next v, for the caller to fill.
  double* next(double weight) {
    if (held_ == batch || weight != weight_) flush(weight != weight_);
    weight_ = weight;
    return &rows_(held_++, 0);
  }
  /// Only the entries on and above the diagonal count.
  void add(std::size_t top, std::size_t left, const double* part, std::size_t rows,
           std::size_t columns, std::size_t stride, double factor) {
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; ++j)
        total_(top + i, left + j) += factor * part[i * stride + j];
    }
  }
  void add_information(const double* square, std::size_t stride, double weight) {
    const std::size_t size = information_.rows;
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < size; ++j) information_(i, j) += weight * square[i * stride + j];
    }
  }
  /// `constant` says which of the terms is 1.
  Moments moments(std::size_t constant) {
    flush(true);
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = 0; j < i; ++j) total_(i, j) = total_(j, i);
    }
    const std::size_t scores = information_.rows;
    const std::size_t terms = size_ - scores;
    return {{total_.part(0, scores, scores, terms),
             0.5 * (total_.part(0, 0, scores, scores) - information_)},
            total_.part(scores, scores, terms, terms),
            total_(scores + constant, scores + constant),
            information_};
  }

 private:
  static constexpr std::size_t batch = 64;

  void flush(bool wholly) {
    kernels::kalman().add_products(rows_.data(), std::exchange(held_, 0), size_, sums_.data());
    if (!wholly) return;
    add(0, 0, sums_.data(), size_, size_, width_, weight_);
    std::ranges::fill(sums_, 0);
  }

  std::size_t size_, width_;
  Array<double> rows_, sums_;
  Matrix total_, information_;
  std::size_t held_ = 0;
  double weight_ = 1;
};

/// What a task adds up.
struct Totals {
  Sum log_likelihood;
  std::array<Moments, parts.size()> moments;
  /// The weight of the sequences that spent these values on their diffuse states.
  std::map<std::vector<Pin>, double> pins;
};

class Accumulator final : public Collector {
 public:
  Accumulator(const Kalman& kalman, const Sequences& data, const Centres& centres)
      : data_(data),
        centres_(centres),
        shape_(kalman.shape),
        stationary_(kalman.system.stationary),
        first_(shape_.states, kalman.start.weights.columns),
        next_(shape_.states, centres[next_state].columns),
        observed_(shape_.outputs, centres[observed].columns),
        sums_(Array<double>::uninitialized({3, shape_.square})) {}

  void set_weight(double weight) { weight_ = weight; }
  std::array<Moments, parts.size()> moments() {
    return {first_.moments(0), next_.moments(shape_.states), observed_.moments(shape_.states)};
  }

  void covariances(KalmanRows& block, RowRange range, double* information) override {
    const std::size_t states = shape_.states;
    const std::size_t outputs = shape_.outputs;
    const auto add = [&](Products& to, std::size_t top, std::size_t left, const double* square,
                         double sign) {
      to.add(top, left, square, states, states, shape_.stride, sign * weight_);
    };
    std::ranges::fill(sums_, 0);
    const kernels::KalmanSums sums = {&sums_(0, 0), &sums_(1, 0), &sums_(2, 0)};
    for (KalmanRows::Gauge* gauge : block.gauges()) open(*gauge);
    kernels::kalman().backward_covariances(block, information, nullptr, sums);
    next_.add_information(sums.scores, shape_.stride, weight_);
    add(next_, 0, states, sums.cross, -1);
    add(next_, states, states, sums.states, 1);
    add(observed_, outputs, outputs, sums.states, 1);
    if (ends(range))
      add(next_, states, states, block.step_of[block.rows - 1] + shape_.filtered(), -1);
    if (starts(range)) first_.add_information(information, shape_.stride, weight_);
    for (const KalmanRows::Gauge* gauge : block.gauges()) drain(*gauge);
  }

  void means(const KalmanRows& block, RowRange range, const double* score) override {
    add_rows(block, range, score, weight_, true);
  }
  void spread(const KalmanRows& block, RowRange range, const double* score, double sign) override {
    add_rows(block, range, score, sign * weight_, false);
  }

 private:
  bool starts(RowRange range) const { return range.first == data_.offset(range.sequence); }
  bool ends(RowRange range) const {
    return range.first + range.count == data_.offset(range.sequence + 1);
  }

  void open(KalmanRows::Gauge& gauge) const {
    gauge.sums.assign(shape_.outputs * (shape_.stride + shape_.outputs), 0);
    gauge.cross_sums = gauge.sums.data();
    gauge.score_sums = gauge.cross_sums + shape_.outputs * shape_.stride;
  }

  void drain(const KalmanRows::Gauge& gauge) {
    const std::size_t states = shape_.states;
    const std::size_t outputs = shape_.outputs;
    Matrix scores = Matrix::from(gauge.score_sums, outputs, outputs, outputs);
    Matrix cross = Matrix::from(gauge.cross_sums, outputs, states, shape_.stride);
    for (std::size_t i = 0; i < outputs; ++i) {
      for (std::size_t j = 0; j < i; ++j) scores(j, i) = scores(i, j);
    }
    if (gauge.mixer != nullptr) {
      const Matrix back =
          Matrix::from(gauge.mixer, outputs, outputs, shape_.mixer_stride()).transposed();
      scores = sandwich(back, scores);
      cross = back * cross;
    }
    observed_.add_information(scores.values.data(), outputs, weight_);
    observed_.add(0, outputs, cross.values.data(), outputs, states, states, -weight_);
  }

  /// Writes [1, inputs] about their centre, or zeros unless they are `real`.
  void write_given(double* to, Part part, std::span<const double> inputs, bool real) const {
    const double* centre = centres_[part].values.data() + shape_.states + 1;
    to[0] = real ? 1 : 0;
    for (std::size_t k = 0; k < inputs.size(); ++k) to[k + 1] = real ? inputs[k] - centre[k] : 0;
  }

  void write_terms(double* to, Part part, const double* mean, std::span<const double> inputs,
                   bool real) const {
    const double* centre = centres_[part].values.data();
    for (std::size_t j = 0; j < shape_.states; ++j) to[j] = mean[j] - (real ? centre[j] : 0);
    write_given(to + shape_.states, part, inputs, real);
  }

  void add_rows(const KalmanRows& block, RowRange range, const double* score, double weight,
                bool real) {
    const std::size_t states = shape_.states;
    const std::size_t outputs = shape_.outputs;
    for (std::size_t row = 0; row < block.rows; ++row) {
      const double* mean = block.means + row * shape_.stride;
      double* to = observed_.next(weight);
      block.write_scores(row, to);
      write_terms(to + outputs, observed, mean, data_.regressors().row(range.first + row), real);
      if (row + 1 == block.rows && ends(range)) break;
      to = next_.next(weight);
      for (std::size_t j = 0; j < states; ++j) to[j] = block.scores[row * shape_.stride + j];
      write_terms(to + states, next_state, mean, data_.covariates().row(range.first + row + 1),
                  real);
    }
    if (!starts(range)) return;
    write_given(std::copy_n(score, states, first_.next(weight)), next_state,
                stationary_ ? data_.covariates().row(range.first) : std::span<const double>(),
                real);
  }

  const Sequences& data_;
  const Centres& centres_;
  kernels::KalmanShape shape_;
  bool stationary_;
  double weight_ = 1;
  Products first_, next_, observed_;
  Array<double> sums_;
};

void add_moments(const Moments& more, Moments& total) {
  total.gradient.weights.add(0, 0, more.gradient.weights);
  total.gradient.covariance.add(0, 0, more.gradient.covariance);
  total.terms.add(0, 0, more.terms);
  total.count += more.count;
  total.information.add(0, 0, more.information);
}

/// A stationary start follows from the transition, which so inherits its derivatives.
void add_stationary(const Kalman& kalman, const Centres& centres, SystemStatistics& statistics) {
  const System& system = kalman.system;
  const std::size_t states = system.states();
  const std::size_t given = kalman.start.weights.columns;
  const Equation& own = statistics.moments[first_state].gradient;
  const Matrix transition = system.without_diffuse(system.matrix(next_state), true);
  const Matrix back = transition.transposed();
  const Matrix by_drift =
      inverse(Matrix::identity(states) - back) * system.without_diffuse(own.weights, false);
  const Matrix by_noise = stationary_covariance(back, system.without_diffuse(own.covariance, true))
                              .value_or(Matrix(states, states, missing));
  // The first mean about the states' centre, as weights of the centred [1, covariates].
  const Matrix centre = centres[next_state].transposed();
  Matrix mean = kalman.start.weights;
  mean.add(0, 0, mean * centre.part(states, 0, given, 1) - centre.part(0, 0, states, 1));
  Equation& gradient = statistics.moments[next_state].gradient;
  gradient.weights.add(0, 0, by_drift * mean.transposed());
  gradient.weights.add(0, 0, by_noise * transition * kalman.start.covariance, 2);
  gradient.weights.add(0, states, by_drift);
  gradient.covariance.add(0, 0, by_noise);
  statistics.moments[first_state] = {
      {Matrix(states, 1), Matrix(states, states)}, Matrix(1, 1), 0, Matrix(states, states)};
}

/// The scores are those of a flat prior. Conditioning on the pinned values instead adds
/// log |det X|, where X holds the derivatives of their means by the states that they pin.
void add_pins(const System& system, const std::vector<Pin>& pins, double weight,
              SystemStatistics& statistics) {
  const std::size_t states = system.states();
  const Matrix transition = system.matrix(next_state);
  const Matrix observation = system.matrix(observed);
  const auto reading = [&](const Pin& pin) { return observation.part(pin.output, 0, 1, states); };
  std::vector<Matrix> moves = {Matrix(states, pins.size())};
  for (std::size_t k = 0; k < pins.size(); ++k) moves[0](pins[k].state, k) = 1;
  while (moves.size() <= pins.back().step) moves.push_back(transition * moves.back());
  Matrix design(pins.size(), pins.size());
  for (std::size_t k = 0; k < pins.size(); ++k)
    design.set(k, 0, reading(pins[k]) * moves[pins[k].step]);
  const Matrix by_design = weight * inverse(design).transposed();
  Matrix by_moves(states, pins.size());
  for (std::size_t step = moves.size(), k = pins.size(); step-- > 0;) {
    const Matrix across = moves[step].transposed();
    statistics.moments[next_state].gradient.weights.add(0, 0, by_moves * across);
    by_moves = transition.transposed() * by_moves;
    while (k > 0 && pins[k - 1].step == step) {
      const Matrix row = by_design.part(--k, 0, 1, pins.size());
      statistics.moments[observed].gradient.weights.add(pins[k].output, 0, row * across);
      by_moves.add(0, 0, reading(pins[k]).transposed() * row);
    }
  }
  statistics.pinned += weight * static_cast<double>(pins.size());
}

Totals totals_of(const Kalman& kalman, const Sequences& data, const Centres& centres,
                 std::size_t first, std::size_t last, Workers& workers) {
  KalmanSmoother smoother(kalman, workers);
  Accumulator accumulator(kalman, data, centres);
  Totals totals;
  for (std::size_t sequence = first; sequence < last; ++sequence) {
    const double weight = weight_of(data, sequence);
    if (weight == 0) continue;
    const KalmanFilter& filter = smoother.forward(data, sequence);
    totals.log_likelihood += weight * filter.log_likelihood();
    if (!std::isfinite(filter.log_likelihood())) break;
    accumulator.set_weight(weight);
    smoother.backward(data, accumulator);
    if (!filter.wide_start().pins().empty()) totals.pins[filter.wide_start().pins()] += weight;
  }
  totals.moments = accumulator.moments();
  return totals;
}

}  // namespace

Centres no_centres(const System& system) {
  Centres centres;
  for (const Part part : parts) centres[part] = Matrix(1, system[part].weights.columns);
  return centres;
}

SystemStatistics expect(const Kalman& kalman, const Sequences& data, const Centres& centres,
                        const Control& control) {
  const std::vector<std::size_t> bounds = task_bounds(kalman.shape, data);
  std::vector<Totals> tasks(bounds.size() - 1);
  Workers workers(control, 2 * data.rows());
  workers.run(tasks.size(), [&](std::size_t task) {
    tasks[task] = totals_of(kalman, data, centres, bounds[task], bounds[task + 1], workers);
  });
  Totals& all = tasks[0];
  for (std::size_t task = 1; task < tasks.size(); ++task) {
    all.log_likelihood += tasks[task].log_likelihood.value();
    for (const Part part : parts) add_moments(tasks[task].moments[part], all.moments[part]);
    for (const auto& [pins, weight] : tasks[task].pins) all.pins[pins] += weight;
  }
  SystemStatistics statistics = {all.log_likelihood.value(), std::move(all.moments)};
  if (kalman.system.stationary) add_stationary(kalman, centres, statistics);
  for (const auto& [pins, weight] : all.pins) add_pins(kalman.system, pins, weight, statistics);
  return statistics;
}

}  // namespace markovkit::detail
