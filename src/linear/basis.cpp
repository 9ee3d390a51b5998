// Changes of the states' basis, and the one in which a search ends.

#include <fmt/format.h>

#include <algorithm>

#include "linear/search.hpp"

namespace markovkit::detail {
namespace {

/// What becomes a state: a row of the observation, or an earlier state times the transition.
struct BasisRow {
  Matrix reading;
  std::size_t column;
  /// The state that it follows; none for a row of the observation.
  std::optional<std::size_t> after;
};

/// The first candidate that adds nearly as much to those chosen as any does, in the column's units.
std::size_t next_choice(const std::vector<BasisRow>& candidates, const Matrix& chosen,
                        const Matrix& root, const Matrix& variances) {
  const Matrix whitened = chosen * root;
  const Matrix across = Factors(whitened * whitened.transposed()).whitener() * whitened;
  std::vector<double> gains;
  for (const BasisRow& candidate : candidates) {
    Matrix rest = candidate.reading * root;
    rest = rest - rest * across.transposed() * across;
    gains.push_back((rest * rest.transposed())(0, 0) /
                    variances(candidate.column, candidate.column));
  }
  const double enough = 1e-4 * std::ranges::max(gains);
  return std::ranges::find_if(gains, [&](double gain) { return !(gain < enough); }) - gains.begin();
}

}  // namespace

System in_basis(const System& system, const Matrix& basis) {
  const Matrix back = inverse(basis);
  System result = system;
  for (const Part part : {first_state, next_state})
    result[part] = {basis * system[part].weights, sandwich(basis, system[part].covariance)};
  for (const Part part : {next_state, observed})
    result[part].weights.set(0, 0, result.matrix(part) * back);
  return result;
}

std::optional<LinearDynamicalSystem> in_observed_basis(const LinearDynamicalSystem& model) {
  const System& system = model.kalman().system;
  const std::size_t states = system.states();
  const Matrix& spread = model.kalman().start.covariance;
  const Matrix root = Factors(spread).root();
  const Matrix variances = system[observed].covariance + sandwich(system.matrix(observed), spread);
  std::vector<BasisRow> candidates;
  for (std::size_t i = 0; i < system.outputs(); ++i)
    candidates.push_back({system.matrix(observed).part(i, 0, 1, states), i, {}});
  Matrix basis(states, states);
  Constraints constraints;
  std::vector<BasisRow> chosen;
  for (std::size_t k = 0; k < states; ++k) {
    const auto choice = candidates.begin() + next_choice(candidates, basis, root, variances);
    chosen.push_back(*choice);
    candidates.erase(choice);
    basis.set(k, 0, chosen[k].reading);
    candidates.push_back({chosen[k].reading * system.matrix(next_state), chosen[k].column, k});
  }
  System result = in_basis(system, basis);
  for (std::size_t k = 0; k < states; ++k) {
    const std::size_t row = chosen[k].after.value_or(chosen[k].column);
    result[chosen[k].after ? next_state : observed].weights.set(
        row, 0, Matrix::identity(states).part(k, 0, 1, states));
    constraints.fixed.push_back(
        {fmt::format("{}[{}]", chosen[k].after ? "transition" : "observation", row)});
  }
  if (!valid(result)) return {};
  return with_system(model, result).with_constraints(std::move(constraints));
}

}  // namespace markovkit::detail
