// From options to a blank model, and the race of starting points that fits it.

#include <algorithm>
#include <cmath>

#include "core/choices.hpp"
#include "core/limits.hpp"
#include "fit/search.hpp"
#include "linear/search.hpp"

namespace markovkit {
namespace detail {
namespace {

using Model = LinearDynamicalSystem;

/// Starting points race on this many stretches of so many rows, if the data have more.
constexpr std::size_t stretches = 8;
constexpr std::size_t stretch_rows = 2000;

/// The model with zeros and ones in place of its free values.
Model blanked(const Model& model) {
  const System& system = model.kalman().system;
  Equations plain = system.equations;
  for (Equation& equation : plain) {
    equation = {0 * equation.weights, Matrix::identity(equation.covariance.rows)};
  }
  return with_system(model, overlaid(system, plain, free_entries(model)));
}

/// A level for each column, and then a slope for each if there are any.
void add_structure(LDSParameters& parameters, std::size_t columns, Constraints& constraints) {
  const std::size_t states = parameters.transition.shape()[0];
  for (std::size_t j = 0; j < states; ++j) parameters.transition(j, j) = 1;
  for (std::size_t i = 0; i < columns; ++i) {
    parameters.observation(i, i) = 1;
    if (states > columns) parameters.transition(i, columns + i) = 1;
  }
  parameters.observation_offset = {};
  constraints.fixed = {{"transition"}, {"observation"}};
  if (!parameters.diagonal.empty() || columns == 1) {
    if (states > 1) parameters.diagonal.emplace_back("transition_covariance");
    return;
  }
  for (std::size_t at = 0; at < columns * (states - columns); ++at) {
    constraints.fixed.push_back(
        {fmt::format("transition_covariance[{}, {}]", at / columns, columns + at % columns)});
  }
}

std::vector<std::string> structure_names(std::size_t states, const Sequences& data) {
  const std::size_t columns = data.columns();
  std::vector<std::string> names;
  for (std::size_t j = 0; j < states; ++j) {
    names.emplace_back(j < columns ? "level" : "slope");
    if (columns == 1) continue;
    const std::size_t i = j % columns;
    names.back() +=
        '_' + (data.column_names().empty() ? std::to_string(i) : data.column_names()[i]);
  }
  return names;
}

std::size_t state_count(const Sequences& data, const LDSOptions& options) {
  if (options.dimensions.has_value() == options.structure.has_value())
    fail("give either the number of states as dimensions, or a structure such as local-level");
  const std::size_t states = options.dimensions.value_or(
      data.columns() * (options.structure == LDSStructure::local_trend ? 2 : 1));
  if (states == 0) fail("dimensions is 0; a model has at least one state");
  check_limit("the number of dimensions", states, limit::linear_dimensions);
  check_limit("the number of columns", data.columns(), limit::linear_dimensions);
  return states;
}

Model with_default_start(const Model& model, const LDSOptions& options) {
  const auto fixes = [&](std::string_view name) {
    return std::ranges::any_of(options.constraints.fixed,
                               [&](const Fixed& fixed) { return fixed.name.starts_with(name); });
  };
  if (options.start == InitialState::known &&
      !(fixes("initial_mean") && fixes("initial_covariance")))
    fail(
        "a known start needs the values of initial_mean and initial_covariance among the fixed "
        "ones");
  if (fixes("initial_")) {
    if (options.start >= InitialState::stationary)
      fail("a {} start has no initial mean or covariance to fix", to_string(*options.start));
    return model.with_start(options.start.value_or(InitialState::estimated));
  }
  System system = model.kalman().system;
  system.stationary = true;
  return model.with_start(options.start.value_or(Kalman::possible(system) ? InitialState::stationary
                                                                          : InitialState::diffuse));
}

Model blank_model(const Sequences& data, const LDSOptions& options) {
  const std::size_t states = state_count(data, options);
  const std::size_t columns = data.columns();
  const auto zeros = [](std::size_t height, std::size_t width) {
    return width == 0 ? Array<double>() : Array<double>::filled({height, width}, 0);
  };
  LDSParameters parameters = {.transition = zeros(states, states),
                              .observation = zeros(columns, states),
                              .transition_covariance = std::vector<double>(states, 1),
                              .observation_covariance = std::vector<double>(columns, 1),
                              .initial_covariance = std::vector<double>(states, 1),
                              .observation_offset = std::vector<double>(columns),
                              .covariate_effects = zeros(states, data.covariates().columns()),
                              .regressor_effects = zeros(columns, data.regressors().columns())};
  if (options.covariance > Covariance::diagonal)
    fail("the covariance of a linear dynamical system is full or diagonal");
  if (options.covariance == Covariance::diagonal && columns > 1)
    parameters.diagonal = {"observation_covariance"};
  Constraints constraints = {.tied = options.constraints.tied};
  if (options.structure) add_structure(parameters, columns, constraints);
  for (const Fixed& fixed : options.constraints.fixed) {
    if (fixed.value.empty())
      fail("{} needs a value to be fixed at, as there is no model yet", fixed.name);
    if (fixed.name.starts_with("transition_offset"))
      parameters.transition_offset = std::vector<double>(states);
    constraints.fixed.push_back(fixed);
  }
  const Model model = Model(std::move(parameters)).with_constraints(std::move(constraints));
  return with_default_start(model, options)
      .with_names({options.structure ? structure_names(states, data) : std::vector<std::string>()});
}

/// Inputs about their means, where the offset or a diffuse level can take up the difference. Their
/// own offsets then cost the search nothing.
class Centring {
 public:
  Centring(const Model& blank, const Sequences& data) : data_(data) {
    const System& system = blank.kalman().system;
    const bool offset = offset_is_free(free_entries(blank), observed);
    const bool levels = blank.start() == InitialState::diffuse && has_levels(system);
    if (offset && system.stationary && system.diffuse.empty())
      data_ = data_.with_covariates(centred(data.covariates(), covariates_));
    if (offset || levels) data_ = data_.with_regressors(centred(data.regressors(), regressors_));
    restores_ = offset;
  }

  const Sequences& data() const { return data_; }

  Model restored(const Model& model) const {
    System system = model.kalman().system;
    const std::size_t states = system.states();
    Matrix& weights = system[observed].weights;
    if (!restores_) return model;
    weights.add(0, states,
                weights.part(0, states + 1, weights.rows, regressors_.rows) * regressors_, -1);
    const Matrix held =
        model.kalman().start.weights.part(0, 1, states, covariates_.rows) * covariates_;
    weights.add(0, states, system.matrix(observed) * held, -1);
    return with_system(model, system);
  }

 private:
  /// Whether each output reads, on its own, a state that lasts and moves no other.
  static bool has_levels(const System& system) {
    const std::size_t states = system.states();
    if (states < system.outputs()) return false;
    const Matrix first = Matrix::identity(states).part(0, 0, states, system.outputs());
    return system.matrix(next_state) * first == first &&
           system.matrix(observed) * first == Matrix::identity(system.outputs());
  }

  static Covariates centred(const Covariates& inputs, Matrix& means) {
    if (inputs.empty()) return inputs;
    const Covariates about = inputs.centred();
    means = Matrix::from(about.origin().data(), inputs.columns(), 1, 1);
    std::vector<double> values(inputs.data(), inputs.data() + inputs.rows() * inputs.columns());
    for (std::size_t at = 0; at < values.size(); ++at) values[at] -= means.values[at % means.rows];
    return {std::move(values), inputs.columns(), {inputs.names().begin(), inputs.names().end()}};
  }

  Sequences data_;
  Matrix covariates_ = {0, 1};
  Matrix regressors_ = {0, 1};
  bool restores_ = false;
};

/// Evenly spaced stretches, if the data are long and the stretches have enough of every column.
std::optional<Sequences> part_to_search(const Sequences& data) {
  if (data.rows() <= 2 * stretches * stretch_rows) return {};
  std::vector<RowRange> ranges;
  for (std::size_t k = 0; k < stretches; ++k) {
    std::size_t row = data.rows() / stretches * k;
    const std::size_t start = data.offset(data.sequence_of(row));
    if (row - start < stretch_rows) row = start;
    for (const std::size_t end = row + stretch_rows; row < end; row += ranges.back().count) {
      const std::size_t sequence = data.sequence_of(row);
      ranges.push_back({sequence, row, std::min(end, data.offset(sequence + 1)) - row});
    }
  }
  Sequences part = copy_rows(data, ranges);
  const auto scant = [](const ColumnSpread& spread) { return spread.count < stretch_rows; };
  return std::ranges::any_of(spreads_of(part), scant) ? std::nullopt
                                                      : std::optional(std::move(part));
}

std::size_t default_starts(const StartingPoints& points, const System& system,
                           const Sequences& data) {
  const std::size_t width = system.states() + system.outputs();
  const std::size_t most = !points.structural() ? 32 : system.states() == 1 ? 3 : 8;
  return std::clamp<std::size_t>(8'000'000 / (data.rows() * width * width), 3, most);
}

/// Short runs from every starting point, of which ever fewer go on.
class Race {
 public:
  Race(const LinearProblem& problem, const System& blank, const LDSOptions& options,
       Supervisor& supervisor)
      : problem_(problem), options_(options), supervisor_(supervisor) {
    const StartingPoints points(problem, blank);
    runs_.resize(options.restarts.value_or(default_starts(points, blank, problem.data())));
    supervisor.repeat(runs_.size(), true, [&](std::size_t k, const Control& control) {
      Random random = random_for(options.seed, 0, k);
      runs_[k].training = std::make_unique<LinearTraining>(problem, points.make(k, random),
                                                           options.method, control);
      return false;
    });
    std::size_t going = runs_.size();
    for (const std::size_t iterations : {25, 75, 300}) {
      if (runs_.size() > 1) heat(going, std::min(iterations, options.max_iterations));
      going = std::min(going, std::max<std::size_t>(2, going / 2));
    }
  }

  LinearTraining& winner() { return *runs_[0].training; }
  void tell(FitReport& report) const {
    report.starts = runs_.size();
    report.starts_at_best = std::ranges::count_if(runs_, [&](const Entry& run) {
      return &run == runs_.data() || std::abs(run.value - runs_[0].value) < same_optimum;
    });
  }

 private:
  struct Entry {
    std::unique_ptr<LinearTraining> training;
    bool degenerate = false;
    double value = -infinity;
  };

  void heat(std::size_t count, std::size_t iterations) {
    if (supervisor_.stopped()) return;
    const Stopping stopping = {iterations,
                               options_.tolerance > 0 ? std::max(options_.tolerance, 1e-3) : 0};
    supervisor_.repeat(count, true, [&](std::size_t k, const Control& control) {
      LinearTraining& training = *runs_[k].training;
      if (!training.reached(stopping)) {
        training.iterate(stopping.tolerance, control);
        return true;
      }
      runs_[k].value = training.history().back();
      runs_[k].degenerate =
          !problem_.floored(problem_.expect(training.system(), control).statistics).empty();
      return false;
    });
    std::ranges::stable_sort(
        runs_, {}, [](const Entry& run) { return std::pair(run.degenerate, -run.value); });
    supervisor_.report({"searching", iterations, 300, runs_[0].value});
  }

  const LinearProblem& problem_;
  const LDSOptions& options_;
  Supervisor& supervisor_;
  std::vector<Entry> runs_;
};

Fit<Model> search(const Model& blank, const Sequences& data, const LDSOptions& options) {
  const Stopping stopping = {options.max_iterations, options.tolerance};
  stopping.check();
  const System& system = blank.kalman().system;
  check_data(system, data, options.control);
  Supervisor supervisor(options.control, options.progress);
  const Centring centring(blank, data);
  const LinearProblem problem(blank, centring.data());
  problem.check_enough(system);
  const std::optional<Sequences> part = part_to_search(centring.data());
  std::optional<LinearProblem> smaller;
  if (part) smaller.emplace(blank, *part);
  Race race(smaller ? *smaller : problem, system, options, supervisor);
  std::optional<LinearTraining> whole;
  if (part) whole.emplace(problem, race.winner().system(), options.method, options.control);
  Fit<Model> fit = finish(whole ? *whole : race.winner(), problem, blank, stopping, supervisor);
  race.tell(fit);
  fit.model = centring.restored(fit.model);
  if (blank.constraints().empty() && system.stationary && system.diffuse.empty()) {
    const std::optional<Model> plain = in_observed_basis(fit.model);
    const auto same = [&](const Model& model) {
      const double value =
          expect(model.kalman(), data, no_centres(system), options.control).log_likelihood;
      return std::abs(value - fit.log_likelihood) < 1e-6 + 1e-9 * std::abs(value);
    };
    if (plain && same(*plain)) fit.model = *plain;
  }
  attach(fit, data);
  return fit;
}

}  // namespace

Fit<Model> fit_like(const Model& form, const Sequences& data, const Control& control) {
  // One whole row fixed for each state only chooses a basis, which the search does best without.
  const std::vector<Fixed>& fixed = form.constraints().fixed;
  const bool basis =
      form.start() == InitialState::stationary && fixed.size() == form.dimensions() &&
      std::ranges::all_of(fixed, [&](const Fixed& item) {
        return (item.name.starts_with("observation[") || item.name.starts_with("transition[")) &&
               item.value.size() == form.dimensions();
      });
  return search(blanked(basis ? form.with_constraints({}) : form), data, {.control = control});
}

}  // namespace detail

LDSStructure parse_lds_structure(std::string_view name) {
  return detail::Choices<LDSStructure, 2>{"structure", {"local-level", "local-trend"}}.parse(name);
}

Fit<LinearDynamicalSystem> fit_lds(const Sequences& data, const LDSOptions& options) {
  if (options.restarts)
    detail::check_count_limit("restarts", *options.restarts, detail::limit::restarts);
  return detail::search(detail::blank_model(data, options), data, options);
}

}  // namespace markovkit
