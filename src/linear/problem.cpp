// What is free, whether the data suffice for it, and the M-step.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/limits.hpp"
#include "core/values.hpp"
#include "linear/training.hpp"
#include "numeric/linear_algebra.hpp"

namespace markovkit::detail {
namespace {

/// The floor of an output's noise, as a share of the variance of its changes.
constexpr double floor_share = 1e-10;
/// Keeps terms that rounding has made collinear from taking huge steps.
constexpr double ridge = 1e-12;

/// Welford's running mean and variance.
struct Running {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void add(double value) {
    const double change = value - mean;
    mean += change / ++count;
    squares += change * (value - mean);
  }
  double variance() const { return count > 0 ? squares / count : 0; }
};

std::size_t count_free(const Matrix& free) {
  return static_cast<std::size_t>(std::ranges::count(free.values, 1.0));
}

std::size_t count_free_triangle(const Matrix& free) {
  std::size_t count = 0;
  for (const auto& block : free_blocks(free)) count += block.size() * (block.size() + 1) / 2;
  return count;
}

void hold_zero_variances(const System& system, Equations& entries) {
  for (const Part part : parts) {
    Matrix& free = entries[part].covariance;
    for (std::size_t i = 0; i < free.rows; ++i) {
      for (std::size_t j = 0; j < free.rows && system[part].covariance(i, i) == 0; ++j)
        free(i, j) = free(j, i) = 0;
    }
  }
}

std::size_t count_parameters(const System& system, const System& free) {
  const std::size_t states = system.states();
  const std::size_t outputs = system.outputs();
  const std::size_t matrices =
      count_free(free.matrix(next_state)) + count_free(free.matrix(observed));
  const std::size_t noise = count_free_triangle(free[next_state].covariance);
  std::size_t dynamics = matrices + noise + count_free_triangle(free[observed].covariance);
  std::size_t others = 0;
  for (const Part part : parts)
    others += count_free(free[part].weights) + count_free_triangle(free[part].covariance);
  others -= dynamics;
  if (matrices == states * (states + outputs) && noise == states * (states + 1) / 2)
    dynamics -= states * states;
  // Data cannot tell more than the parameters of the system's innovations form.
  return others + std::min(dynamics, 2 * states * outputs + outputs * (outputs + 1) / 2);
}

const Covariates& inputs_of(const Sequences& data, Part part) {
  return part == next_state ? data.covariates() : data.regressors();
}

Matrix ridged(Matrix square) {
  for (std::size_t i = 0; i < square.rows; ++i) square(i, i) *= 1 + ridge;
  return square;
}

/// With correlated noise and rows that differ in what is free, all the weights move together.
Matrix coupled_change(const Matrix& noise, const Moments& moments, const Matrix& free) {
  std::vector<std::size_t> entries;
  for (std::size_t at = 0; at < free.values.size(); ++at) {
    const std::size_t row = at / free.columns;
    if (free.values[at] != 0 && noise(row, row) > 0) entries.push_back(at);
  }
  check_limit("the number of partly fixed weights for EM", entries.size(), limit::coupled_weights,
              "use the direct method");
  const Matrix whitener = Factors(ridged(noise)).whitener();
  const Matrix precision = whitener.transposed() * whitener;
  const Matrix terms = ridged(moments.terms);
  std::vector<double> information;
  std::vector<double> steps;
  for (const std::size_t a : entries) {
    steps.push_back(moments.gradient.weights.values[a]);
    for (const std::size_t b : entries) {
      information.push_back(precision(a / free.columns, b / free.columns) *
                            terms(a % free.columns, b % free.columns));
    }
  }
  solve_positive(information, steps);
  Matrix change(free.rows, free.columns);
  for (std::size_t k = 0; k < entries.size(); ++k) change.values[entries[k]] = steps[k];
  return change;
}

/// The regression of the expected noise on the free terms.
Matrix weight_change(const Matrix& noise, const Moments& moments, const Matrix& free) {
  if (!free_alike(free) && !noise.diagonal()) return coupled_change(noise, moments, free);
  const Matrix cross = noise * moments.gradient.weights;
  Matrix change(free.rows, free.columns);
  Matrix solver;
  for (std::size_t i = 0; i < free.rows; ++i) {
    if (i == 0 || !std::ranges::equal(free.row(i), free.row(i - 1))) {
      const Matrix whitener = term_whitener(moments.terms, free_columns(free, i));
      solver = whitener.transposed() * whitener;
    }
    change.set(i, 0, cross.part(i, 0, 1, free.columns) * solver);
  }
  return change;
}

/// The expected square of the noise that is left after the weights have changed.
Matrix noise_after(const Matrix& noise, const Moments& moments, const Matrix& change) {
  const Matrix taken = symmetric(noise * moments.gradient.weights * change.transposed());
  return noise + (1 / moments.count) * (2 * (sandwich(noise, moments.gradient.covariance) - taken) +
                                        sandwich(change, moments.terms));
}

}  // namespace

std::vector<ColumnSpread> spreads_of(const Sequences& data) {
  const std::size_t columns = data.columns();
  std::vector<Running> values(columns);
  std::vector<Running> changes(columns);
  std::vector<double> last(columns, missing);
  std::vector<std::optional<std::size_t>> tiny(columns);
  std::size_t sequence = 0;
  for_each_value(data, [&](std::size_t index, double value) {
    if (index == data.offset(sequence + 1) * columns) {
      std::ranges::fill(last, missing);
      ++sequence;
    }
    const std::size_t column = index % columns;
    if (std::abs(value) > largest_input) {
      fail("{}: {} is too large to fit a model to; rescale the data, or mark it as missing",
           data.where(index / columns, column), value);
    }
    if (std::isnan(value) || weight_of(data, sequence) == 0) return;
    if (value != 0 && std::abs(value) < 1 / largest_input) tiny[column] = index / columns;
    values[column].add(value);
    if (!std::isnan(last[column])) changes[column].add(value - last[column]);
    last[column] = value;
  });
  std::vector<ColumnSpread> spreads(columns);
  for (std::size_t i = 0; i < columns; ++i) {
    spreads[i] = {values[i].count, values[i].mean, values[i].variance(), changes[i].variance()};
    if (tiny[i] && std::sqrt(spreads[i].variance) < 1 / largest_input)
      fail("{}: these values are too small to fit a model to; rescale the data",
           data.where(*tiny[i], i));
  }
  return spreads;
}

std::vector<std::size_t> free_columns(const Matrix& free, std::size_t row) {
  std::vector<std::size_t> columns;
  for (std::size_t j = 0; j < free.columns; ++j) {
    if (free(row, j) != 0) columns.push_back(j);
  }
  return columns;
}

bool free_alike(const Matrix& free) {
  return std::equal(free.values.begin() + free.columns, free.values.end(), free.values.begin());
}

Matrix term_whitener(const Matrix& terms, std::span<const std::size_t> columns) {
  const Matrix compact = Factors(ridged(terms.among(columns))).whitener();
  Matrix whitener(columns.size(), terms.columns);
  for (std::size_t k = 0; k < columns.size(); ++k)
    whitener.set(0, columns[k], compact.part(0, k, columns.size(), 1));
  return whitener;
}

bool offset_is_free(const Equations& free, Part part) {
  const Matrix& weights = free[part].weights;
  return count_free(weights.part(0, free[next_state].weights.rows, weights.rows, 1)) ==
         weights.rows;
}

bool valid(const System& system) {
  const auto sound = [](const Equation& equation) {
    return equation.weights.finite() && equation.covariance.finite() &&
           is_covariance(equation.covariance);
  };
  return std::ranges::all_of(system.equations, sound) && Kalman::possible(system);
}

LinearProblem::LinearProblem(const LinearDynamicalSystem& model, const Sequences& data)
    : data_(&data),
      free_(free_entries(model)),
      centres_(no_centres(model.kalman().system)),
      spreads_(spreads_of(data)) {
  const System& system = model.kalman().system;
  open_ = free_[first_state].covariance;
  hold_zero_variances(system, free_);
  // From fewer first states than that, their covariance would shrink for ever.
  if (data.size() <= system.states()) std::ranges::fill(free_[first_state].covariance.values, 0);
  parameter_count_ = count_parameters(system, {free_});
  for (const ColumnSpread& spread : spreads_) {
    const double size = spread.change_variance + 1e-10 * spread.variance;
    floors_.push_back(floor_share * (size > 0 ? size : 1) + std::pow(4 * epsilon * spread.mean, 2));
  }
  if (data.weights().empty()) {
    for (const ColumnSpread& spread : spreads_) value_count_ += spread.count;
  } else {
    for_each_value(data, [&](std::size_t index, double value) {
      if (!std::isnan(value))
        value_count_ += data.weights()[data.sequence_of(index / data.columns())];
    });
  }
}

void LinearProblem::centre_on(const System& system, const Control& control) {
  if (!offset_is_free(free_, next_state) && !offset_is_free(free_, observed)) return;
  centres_ = no_centres(system);
  const SystemStatistics statistics = expect(system, control).statistics;
  for (const Part part : {next_state, observed}) {
    const Moments& moments = statistics.moments[part];
    if (!offset_is_free(free_, part) || !(moments.count > 0)) continue;
    centres_[part] =
        (1 / moments.count) * moments.terms.part(system.states(), 0, 1, moments.terms.columns);
    centres_[part](0, system.states()) = 0;
  }
}

void LinearProblem::check_enough(const System& system) const {
  const Sequences& data = *data_;
  double values = 0;
  for (std::size_t i = 0; i < spreads_.size(); ++i) {
    values += spreads_[i].count;
    if (spreads_[i].count > 0) continue;
    fail("column {} has no values, so there is nothing to fit to it",
         data.column_names().empty() ? std::to_string(i) : '"' + data.column_names()[i] + '"');
  }
  double spent = 0;
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    if (weight_of(data, sequence) == 0) continue;
    spent += static_cast<double>(
        std::min(system.diffuse.size(), data.length(sequence) * data.columns()));
  }
  if (values - spent <= static_cast<double>(parameter_count_)) {
    fail(
        "the series is too short for this model: it has {} value{}{}, and needs more than its {} "
        "free parameters; give more data, or use a smaller model",
        values, values == 1 ? "" : "s",
        spent > 0 ? fmt::format(", less {} for the diffuse start", spent) : "", parameter_count_);
  }
  const Equation& moves = free_[next_state];
  if (data.rows() == data.size() && count_free(moves.weights) + count_free(moves.covariance) > 0)
    fail("every sequence has one row, which is too short to tell anything about the transition");
  check_inputs(system, next_state);
  check_inputs(system, observed);
}

void LinearProblem::check_inputs(const System& system, Part part) const {
  const Sequences& data = *data_;
  const Covariates& inputs = inputs_of(data, part);
  const std::size_t count = inputs.columns();
  const Matrix& free = free_[part].weights;
  if (count == 0 ||
      count_free(free.part(0, system.states() + 1, free.rows, count)) < free.rows * count)
    return;
  // A constant is already in the model if it has an offset, or a diffuse level that acts as one.
  const bool constant = offset_is_free(free_, part) ||
                        (part == observed && !system.diffuse.empty() &&
                         system[next_state].weights(system.diffuse[0], system.diffuse[0]) == 1);
  Matrix products(count + 1, count + 1);
  std::vector<double> terms(count + 1, constant ? 1 : 0);
  std::span<const double> origin;
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence) {
    const std::size_t first = data.offset(sequence) + (part == next_state ? 1 : 0);
    for (std::size_t row = first; row < data.offset(sequence + 1); ++row) {
      if (origin.empty()) origin = inputs.row(row);
      for (std::size_t k = 0; k < count; ++k)
        terms[k + 1] = inputs.row(row)[k] - terms[0] * origin[k];
      for (std::size_t i = 0; i <= count; ++i) {
        for (std::size_t j = 0; j <= i; ++j) products(i, j) += terms[i] * terms[j];
      }
    }
  }
  const Factors factors(products);
  for (std::size_t k = 1; k <= count; ++k) {
    if (factors.variances[k] > 10 * ridge * products(k, k)) continue;
    fail(
        "{} is constant or follows from those before it, so its effect cannot be told; leave it "
        "out",
        input_name(inputs, part == next_state ? InputKind::covariates : InputKind::regressors,
                   k - 1));
  }
}

std::vector<std::size_t> LinearProblem::floored(const SystemStatistics& statistics) const {
  std::vector<std::size_t> outputs;
  for (std::size_t i = 0; i < floors_.size(); ++i) {
    const double gain = -statistics.moments[observed].gradient.covariance(i, i) * floors_[i];
    if (free_[observed].covariance(i, i) != 0 && gain > 0.05) outputs.push_back(i);
  }
  return outputs;
}

Expectation<SystemStatistics> LinearProblem::expect(const System& system,
                                                    const Control& control) const {
  SystemStatistics statistics = detail::expect(Kalman(system), *data_, centres_, control);
  const auto sound = [](const Moments& moments) {
    return moments.gradient.weights.finite() && moments.gradient.covariance.finite() &&
           moments.terms.finite();
  };
  if (!std::isfinite(statistics.log_likelihood) || !std::ranges::all_of(statistics.moments, sound))
    statistics.log_likelihood = -infinity;
  const double value = statistics.log_likelihood;
  return {std::move(statistics), value, value};
}

Matrix LinearProblem::uncentred(Part part, Matrix change) const {
  if (part != first_state)
    change.add(0, free_[next_state].weights.rows, change * centres_[part].transposed(), -1);
  return change;
}

void LinearProblem::raise_to_floors(Matrix& covariance) const {
  for (const std::vector<std::size_t>& block : free_blocks(free_[observed].covariance)) {
    Matrix above = covariance.among(block);
    for (std::size_t k = 0; k < block.size(); ++k) above(k, k) -= floors_[block[k]];
    const Factors factors(above);
    if (std::ranges::count(factors.variances, 0.0) == 0) continue;
    above = sandwich(factors.root(), Matrix::identity(block.size()));
    for (std::size_t i = 0; i < block.size(); ++i) {
      for (std::size_t j = 0; j < block.size(); ++j)
        covariance(block[i], block[j]) = above(i, j) + (i == j ? floors_[block[i]] : 0);
    }
  }
}

/// A stationary or diffuse start adds to the derivatives what no closed form maximises. The step is
/// then one of scoring, which the trainer shortens if it must, and ends at the exact maximum.
System LinearProblem::maximize(const System& system, const SystemStatistics& statistics,
                               Findings& /*findings*/) const {
  if (statistics.log_likelihood == -infinity) return system;
  System next = system;
  for (const Part part : parts) {
    const Moments& moments = statistics.moments[part];
    if (!(moments.count > 0)) continue;
    const Matrix& noise = system[part].covariance;
    const Matrix change = weight_change(noise, moments, free_[part].weights);
    next[part].weights.add(0, 0, uncentred(part, change));
    next[part].covariance = noise_after(noise, moments, change);
  }
  next = overlaid(system, next.equations, free_);
  raise_to_floors(next[observed].covariance);
  if (valid(next)) return next;
  const std::vector<double> from = coordinates(system);
  std::vector<double> point = coordinates(next);
  for (int halving = 0; halving < 30; ++halving) {
    for (std::size_t k = 0; k < point.size(); ++k) point[k] = from[k] + (point[k] - from[k]) / 2;
    if (std::optional<System> nearer = rebuild(system, point)) return *std::move(nearer);
  }
  return system;
}

std::vector<double> LinearProblem::coordinates(const System& system) const {
  std::vector<double> point;
  for (const auto& [weights, covariance] : system.equations) {
    point.insert(point.end(), weights.values.begin(), weights.values.end());
    point.insert(point.end(), covariance.values.begin(), covariance.values.end());
  }
  return point;
}

std::vector<double> LinearProblem::metric(const System& system,
                                          const SystemStatistics& statistics) const {
  System scales = system;
  for (const Part part : parts) {
    const Moments& moments = statistics.moments[part];
    const auto sharpness = [&](std::size_t i) {
      const double variance = system[part].covariance(i, i);
      return variance > 0 ? 1 / std::sqrt(variance) : 0;
    };
    auto& [weights, covariance] = scales[part];
    for (std::size_t i = 0; i < weights.rows; ++i) {
      for (std::size_t j = 0; j < weights.columns; ++j)
        weights(i, j) = sharpness(i) * std::sqrt(std::max(moments.terms(j, j), 0.0));
      for (std::size_t j = 0; j < weights.rows; ++j)
        covariance(i, j) = sharpness(i) * sharpness(j) * std::sqrt(moments.count / 2);
    }
  }
  return coordinates(scales);
}

std::optional<System> LinearProblem::rebuild(const System& like,
                                             std::span<const double> point) const {
  System system = like;
  for (Equation& equation : system.equations) {
    for (Matrix* matrix : {&equation.weights, &equation.covariance}) {
      std::copy_n(point.begin(), matrix->values.size(), matrix->values.begin());
      point = point.subspan(matrix->values.size());
    }
  }
  if (!valid(system)) return {};
  raise_to_floors(system[observed].covariance);
  return system;
}

}  // namespace markovkit::detail

std::size_t markovkit::LinearDynamicalSystem::parameter_count() const {
  detail::Equations free = detail::free_entries(*this);
  detail::hold_zero_variances(kalman().system, free);
  return detail::count_parameters(kalman().system, {free});
}
