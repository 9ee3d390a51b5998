// The model as a value: its checks, its named parameters and what is fixed of them.

#include "markovkit/lds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/choices.hpp"
#include "core/limits.hpp"
#include "core/probabilities.hpp"
#include "linear/parameters.hpp"
#include "parameters/rules.hpp"

namespace markovkit {
namespace detail {
namespace {

constexpr Choices<InitialState, 4> starts = {"start",
                                             {"estimated", "known", "stationary", "diffuse"}};

std::size_t first_column(const Slot& slot, const Equations& equations) {
  const std::size_t constant = slot.part == first_state ? 0 : equations[next_state].weights.rows;
  return slot.kind == Slot::Kind::offset    ? constant
         : slot.kind == Slot::Kind::effects ? constant + 1
                                            : 0;
}

/// Brings an array to its full shape. A width of 0 is any.
void shape_up(const Slot& slot, Array<double>& array, std::size_t height, std::size_t width) {
  const std::size_t size = array.size();
  const bool vector = array.rank() == 1;
  if (slot.covariance() && vector && size == height) {
    auto full = Array<double>::filled({height, height}, 0);
    for (std::size_t i = 0; i < height; ++i) full(i, i) = array[i];
    array = std::move(full);
  }
  const bool any = width == 0;
  if (any) width = array.rank() == 2 ? array.shape()[1] : height == 1 ? size : 1;
  const Shape shape = slot.kind == Slot::Kind::offset ? Shape{height} : Shape{height, width};
  if (vector && size == height * width && std::min(height, width) == 1)
    array = Array<double>::from(shape, array);
  if (array.shape() != shape || array.empty()) {
    fail("{} has the shape {}, but the model needs {}", slot.name, to_string(array.shape()),
         any ? fmt::format("{} rows, with a column for each input", height) : to_string(shape));
  }
}

void shape_all(LDSParameters& parameters) {
  for (const Slot& slot : std::span(slots).first(required_slots)) {
    if ((parameters.*slot.member).empty()) fail("{} is empty; the model needs it", slot.name);
  }
  const Array<double>& observation = parameters.observation;
  const std::size_t states = parameters.transition.shape()[0];
  const std::size_t outputs = observation.rank() > 1 || states == 1 ? observation.shape()[0] : 1;
  check_limit("the number of dimensions", states, limit::linear_dimensions);
  check_limit("the number of columns", outputs, limit::linear_dimensions);
  for (const Slot& slot : slots) {
    const std::size_t height = slot.part == observed ? outputs : states;
    const std::array widths = {states, std::size_t{1}, std::size_t{0}, height};
    if ((parameters.*slot.member).rank() > 0)
      shape_up(slot, parameters.*slot.member, height, widths[static_cast<std::size_t>(slot.kind)]);
  }
}

void check_covariance(std::string_view name, Array<double>& array, bool diagonal) {
  const Matrix matrix = to_matrix(array);
  for (std::size_t i = 0; i < matrix.rows; ++i) {
    if (matrix(i, i) < 0)
      fail("{}[{}, {}] is {}; a variance cannot be negative", name, i, i, matrix(i, i));
    for (std::size_t j = 0; j < i; ++j) {
      const double allowed = 1e-8 * std::sqrt(matrix(i, i)) * std::sqrt(matrix(j, j));
      if (std::abs(matrix(i, j) - matrix(j, i)) <= allowed) continue;
      fail("{} is not symmetric: [{}, {}] is {}, but [{}, {}] is {}", name, j, i, matrix(j, i), i,
           j, matrix(i, j));
    }
  }
  if (diagonal && !matrix.diagonal()) fail("{} is listed as diagonal, but is not", name);
  array = to_array(symmetric(matrix));
  if (!is_covariance(to_matrix(array)))
    fail("{} is not positive semi-definite: its covariances are too large for its variances", name);
}

/// Lists the diffuse states, and leaves zeros for them in an initial mean and covariance.
void take_diffuse(LDSParameters& parameters) {
  const std::size_t states = parameters.transition.shape()[0];
  std::vector<std::size_t>& diffuse = parameters.diffuse;
  Array<double>& covariance = parameters.initial_covariance;
  for (std::size_t i = 0; i < states; ++i) {
    const bool infinite = !covariance.empty() && covariance(i, i) == infinity;
    if (infinite || parameters.start == InitialState::diffuse) diffuse.push_back(i);
  }
  std::ranges::sort(diffuse);
  diffuse.erase(std::unique(diffuse.begin(), diffuse.end()), diffuse.end());
  for (const std::size_t i : diffuse) {
    if (i >= states) fail("diffuse lists state {}, but the states are 0 to {}", i, states - 1);
    if (!parameters.initial_mean.empty()) parameters.initial_mean[i] = 0;
    for (std::size_t j = 0; j < states && !covariance.empty(); ++j)
      covariance(i, j) = covariance(j, i) = 0;
  }
  if (diffuse.size() == states) parameters.start = InitialState::diffuse;
}

void check_values(LDSParameters& parameters) {
  for (const std::string& name : parameters.diagonal) {
    const auto* slot = std::ranges::find(slots, name, &Slot::name);
    if (slot == slots.end() || !slot->covariance())
      fail("diagonal lists \"{}\", which is not the name of a covariance", name);
  }
  for (const Slot& slot : slots) {
    Array<double>& array = parameters.*slot.member;
    check_entries(
        slot.name, array, [](double) { return true; }, "finite");
    if (slot.covariance() && !array.empty())
      check_covariance(slot.name, array, std::ranges::count(parameters.diagonal, slot.name) > 0);
  }
}

/// Also settles the start, if it was left open.
System system_of(LDSParameters& parameters) {
  const std::size_t states = parameters.transition.shape()[0];
  const auto equation = [&](std::size_t height, const Array<double>& effects) {
    return Equation{{height, states + 1 + (effects.empty() ? 0 : effects.shape()[1])},
                    {height, height}};
  };
  System system = {
      {Equation{{states, 1}, {states, states}}, equation(states, parameters.covariate_effects),
       equation(parameters.observation.shape()[0], parameters.regressor_effects)},
      true,
      parameters.diffuse};
  for (const Slot& slot : slots) {
    if (!(parameters.*slot.member).empty())
      slot.write(to_matrix(parameters.*slot.member), system.equations);
  }
  const bool given = !parameters.initial_covariance.empty();
  if (!parameters.start) {
    const bool meant = given || !parameters.initial_mean.empty();
    parameters.start = meant ? InitialState::estimated
                       : Kalman::possible(system) || !system.diffuse.empty()
                           ? InitialState::stationary
                           : InitialState::diffuse;
    take_diffuse(parameters);
    system.diffuse = parameters.diffuse;
  }
  system.stationary = parameters.start == InitialState::stationary;
  if (parameters.start >= InitialState::stationary)
    system[first_state] = {{states, 1}, {states, states}};
  else if (!given)
    fail("the first state needs an initial_covariance, unless its start is stationary or diffuse");
  return system;
}

/// The value at which each entry is fixed, or NaN. It fills in the values of `constraints`.
Equations fixed_values(const LinearDynamicalSystem& model, Constraints& constraints) {
  if (!constraints.tied.empty()) fail("a linear dynamical system takes fixed parts, but no ties");
  Equations values = model.kalman().system.equations;
  Layout layout = layout_of(model, values);
  // These covariances may be singular and fixed in parts, which the rules of that domain refuse.
  for (ParameterArray& array : layout) array.spec.domain = Domain::real;
  const Rules rules(layout, constraints, {});
  constraints = rules.constraints();
  for (const Slot& slot : slots) {
    Matrix entries = slot.read(values);
    std::ranges::fill(entries.values, missing);
    if (slot.in(model.parameters()) && rules[slot.name].constrained())
      entries.values = rules[slot.name].fixed_values;
    for (std::size_t at = 0; at < entries.values.size() && slot.covariance(); ++at) {
      double& entry = entries.values[at];
      const std::size_t i = at / entries.rows;
      const std::size_t j = at % entries.rows;
      if (std::isnan(entry)) entry = entries(j, i);
      if (std::isnan(entry) && (entries(i, i) == 0 || entries(j, j) == 0)) entry = 0;
    }
    slot.write(entries, values);
  }
  return values;
}

/// Training estimates whole blocks of a covariance, with nothing between a block and the rest.
void check_blocks(std::string_view name, const Matrix& free, const Matrix& values) {
  Matrix within(free.rows, free.rows);
  for (const std::vector<std::size_t>& block : free_blocks(free)) {
    for (const std::size_t i : block) {
      for (const std::size_t j : block) within(i, j) += 1;
    }
  }
  for (std::size_t at = 0; at < free.values.size(); ++at) {
    const std::size_t i = at / free.rows;
    const std::size_t j = at % free.rows;
    const bool beside = free(i, j) == 0 && values(i, j) != 0 && free(i, i) != 0;
    if (within(i, j) == free(i, j) && !beside) continue;
    fail(
        "{} is fixed in part of a block of correlated entries, around [{}, {}]; fix the whole "
        "block, or fix its covariances at zero",
        name, i, j);
  }
}

}  // namespace

Matrix Slot::read(const Equations& equations) const {
  if (covariance()) return equations[part].covariance;
  const Matrix& weights = equations[part].weights;
  const std::size_t left = first_column(*this, equations);
  const std::size_t width = kind == Kind::matrix   ? equations[next_state].weights.rows
                            : kind == Kind::offset ? 1
                                                   : weights.columns - left;
  return weights.part(0, left, weights.rows, width);
}

void Slot::write(const Matrix& entries, Equations& equations) const {
  Matrix& whole = covariance() ? equations[part].covariance : equations[part].weights;
  whole.set(0, first_column(*this, equations), entries);
}

bool Slot::in(const LDSParameters& parameters) const {
  return part == first_state ? parameters.start < InitialState::stationary
                             : !(parameters.*member).empty();
}

Matrix to_matrix(const Array<double>& array) {
  const std::size_t width = array.size() / array.shape()[0];
  return Matrix::from(array.data(), array.shape()[0], width, width);
}

Array<double> to_array(const Matrix& matrix) {
  return Array<double>::from({matrix.rows, matrix.columns}, matrix.values);
}

Layout layout_of(const LinearDynamicalSystem& model, const Equations& equations) {
  Layout layout;
  for (const Slot& slot : slots) {
    if (!slot.in(model.parameters())) continue;
    const Shape& shape = (model.parameters().*slot.member).shape();
    layout.push_back(ParameterArray::dense(
        {std::string(slot.name), slot.covariance() ? Domain::covariance : Domain::real},
        Array<double>::from(shape, slot.read(equations).values)));
  }
  return layout;
}

LinearDynamicalSystem with_system(const LinearDynamicalSystem& model, const System& system) {
  LDSParameters parameters = model.parameters();
  for (const Slot& slot : slots) {
    if (slot.in(parameters))
      std::ranges::copy(slot.read(system.equations).values, (parameters.*slot.member).begin());
  }
  return model.with_parameters(std::move(parameters));
}

Equations free_entries(const LinearDynamicalSystem& model) {
  const LDSParameters& parameters = model.parameters();
  Constraints constraints = model.constraints();
  Equations free = fixed_values(model, constraints);
  const System& system = model.kalman().system;
  const auto diffuse = [&](std::size_t state) {
    return std::ranges::binary_search(system.diffuse, state);
  };
  for (const Slot& slot : slots) {
    Matrix entries = slot.read(free);
    const bool diagonal = std::ranges::count(parameters.diagonal, slot.name) > 0;
    const bool links = system.stationary && slot.member == &LDSParameters::transition;
    for (std::size_t at = 0; at < entries.values.size(); ++at) {
      const std::size_t i = at / entries.columns;
      const std::size_t j = at % entries.columns;
      const bool held =
          (diagonal && i != j) || (links && !diffuse(i) && diffuse(j)) ||
          (slot.part == first_state && (diffuse(i) || (slot.covariance() && diffuse(j))));
      entries.values[at] = slot.in(parameters) && std::isnan(entries.values[at]) && !held ? 1 : 0;
    }
    if (slot.covariance()) check_blocks(slot.name, entries, system[slot.part].covariance);
    slot.write(entries, free);
  }
  return free;
}

System overlaid(System system, const Equations& values, const Equations& free) {
  for (const Part part : parts) {
    for (Matrix Equation::*member : {&Equation::weights, &Equation::covariance}) {
      std::vector<double>& to = (system[part].*member).values;
      for (std::size_t at = 0; at < to.size(); ++at) {
        if ((free[part].*member).values[at] != 0) to[at] = (values[part].*member).values[at];
      }
    }
  }
  return system;
}

std::vector<std::vector<std::size_t>> free_blocks(const Matrix& free) {
  std::vector<std::vector<std::size_t>> blocks;
  std::vector<bool> placed(free.rows);
  for (std::size_t i = 0; i < free.rows; ++i) {
    if (placed[i] || free(i, i) == 0) continue;
    blocks.emplace_back();
    for (std::size_t j = i; j < free.rows; ++j) {
      if (free(i, j) == 0) continue;
      blocks.back().push_back(j);
      placed[j] = true;
    }
  }
  return blocks;
}

}  // namespace detail

using detail::fail;

std::string_view to_string(InitialState start) {
  return detail::starts.name(start);
}

InitialState parse_initial_state(std::string_view name) {
  return detail::starts.parse(name);
}

LinearDynamicalSystem::LinearDynamicalSystem(LDSParameters parameters)
    : names_(std::make_shared<const Names>()), constraints_(std::make_shared<const Constraints>()) {
  detail::shape_all(parameters);
  detail::take_diffuse(parameters);
  detail::check_values(parameters);
  kalman_ = std::make_shared<const detail::Kalman>(detail::system_of(parameters));
  const detail::Equation& start = kalman_->start;
  parameters.initial_mean = start.weights.part(0, 0, start.weights.rows, 1).values;
  parameters.initial_covariance = detail::to_array(start.covariance);
  for (const std::size_t i : parameters.diffuse)
    parameters.initial_covariance(i, i) = detail::infinity;
  parameters_ = std::make_shared<const LDSParameters>(std::move(parameters));
}

LinearDynamicalSystem::LinearDynamicalSystem(Array<double> transition, Array<double> observation,
                                             Array<double> transition_covariance,
                                             Array<double> observation_covariance,
                                             Array<double> initial_mean,
                                             Array<double> initial_covariance)
    : LinearDynamicalSystem(
          LDSParameters{std::move(transition), std::move(observation),
                        std::move(transition_covariance), std::move(observation_covariance),
                        std::move(initial_mean), std::move(initial_covariance)}) {}

LinearDynamicalSystem LinearDynamicalSystem::with_parameters(LDSParameters parameters) const {
  LinearDynamicalSystem model = LinearDynamicalSystem(std::move(parameters)).with_names(names());
  model.constraints_ = constraints_;
  return model;
}

LinearDynamicalSystem LinearDynamicalSystem::with_start(InitialState start) const {
  LDSParameters parameters = *parameters_;
  if (this->start() == InitialState::diffuse && start != InitialState::diffuse) {
    parameters.initial_covariance = {};
    parameters.diffuse.clear();
  }
  parameters.start = start;
  Constraints kept = constraints();
  if (start >= InitialState::stationary)
    std::erase_if(kept.fixed,
                  [](const Fixed& fixed) { return fixed.name.starts_with("initial_"); });
  return with_parameters(std::move(parameters)).with_constraints(std::move(kept));
}

LinearDynamicalSystem LinearDynamicalSystem::with_names(Names names) const {
  const auto check = [](const std::vector<std::string>& given, std::size_t count,
                        std::string_view what) {
    if (!given.empty() && given.size() != count)
      fail("there are {} names for {} {}", given.size(), count, what);
  };
  check(names.states, dimensions(), "states");
  check(names.columns, columns(), "columns");
  check(names.covariates, kalman_->system.inputs(detail::next_state), "covariates");
  check(names.regressors, kalman_->system.inputs(detail::observed), "regressors");
  LinearDynamicalSystem model = *this;
  model.names_ = std::make_shared<const Names>(std::move(names));
  return model;
}

LinearDynamicalSystem LinearDynamicalSystem::with_constraints(Constraints constraints) const {
  const detail::Equations fixed = detail::fixed_values(*this, constraints);
  detail::Equations held = fixed;
  for (auto& [weights, covariance] : held) {
    for (detail::Matrix* matrix : {&weights, &covariance})
      std::ranges::transform(matrix->values, matrix->values.begin(),
                             [](double x) { return std::isnan(x) ? 0 : 1; });
  }
  LinearDynamicalSystem model =
      detail::with_system(*this, detail::overlaid(kalman_->system, fixed, held));
  model.constraints_ = std::make_shared<const Constraints>(std::move(constraints));
  detail::free_entries(model);
  return model;
}

std::vector<std::string> LinearDynamicalSystem::parameter_names() const {
  return detail::flat_names(detail::layout_of(*this, kalman_->system.equations));
}

std::vector<double> LinearDynamicalSystem::parameter_values() const {
  return detail::flat_values(detail::layout_of(*this, kalman_->system.equations));
}

LinearDynamicalSystem LinearDynamicalSystem::with_parameter_values(
    std::span<const double> values) const {
  detail::Layout layout = detail::layout_of(*this, kalman_->system.equations);
  detail::assign_flat(layout, values);
  LDSParameters parameters = *parameters_;
  for (const detail::ParameterArray& array : layout) {
    const auto* slot = std::ranges::find(detail::slots, array.spec.name, &detail::Slot::name);
    std::ranges::copy(array.values, (parameters.*slot->member).begin());
  }
  return with_parameters(std::move(parameters)).with_constraints(constraints());
}

}  // namespace markovkit
