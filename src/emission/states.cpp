#include "emission/states.hpp"

#include "markovkit/emission/categorical.hpp"
#include "markovkit/emission/gaussian_mixture.hpp"
#include "markovkit/emission/poisson.hpp"

namespace markovkit::detail {
namespace {

/// The moments of N mixtures, from N x K weights and the N x K x D moments of their components.
Array<double> mixed_moments(const Array<double>& weights, const Array<double>& means,
                            const Array<double>& variances) {
  const std::size_t components = weights.shape()[1];
  const std::size_t columns = means.size() / weights.size();
  auto keys = Array<double>::filled({weights.shape()[0], 2 * columns}, 0);
  for (std::size_t at = 0; at < means.size(); ++at)
    keys(at / columns / components, at % columns) += weights[at / columns] * means[at];
  for (std::size_t at = 0; at < means.size(); ++at) {
    const auto row = keys.row(at / columns / components);
    const double gap = means[at] - row[at % columns];
    row[columns + at % columns] += weights[at / columns] * (variances[at] + gap * gap);
  }
  return keys;
}

}  // namespace

bool is_shared(const Emission& emission, std::string_view name, const Array<double>& values) {
  return emission.family() == Family::gaussian && name == "covariances" && values.rank() == 2;
}

std::shared_ptr<const Emission> take_states(const Emission& emission,
                                            std::span<const std::size_t> states) {
  Parameters parameters = emission.parameters();
  for (auto& [name, values] : parameters) {
    if (is_shared(emission, name, values)) continue;
    Shape shape = values.shape();
    shape[0] = states.size();
    auto taken = Array<double>::uninitialized(shape);
    for (std::size_t k = 0; k < states.size(); ++k)
      std::ranges::copy(values.row(states[k]), taken.row(k).begin());
    values = std::move(taken);
  }
  return emission.with_parameters(std::move(parameters));
}

Array<double> sort_keys(const Emission& emission) {
  const std::size_t states = emission.states();
  if (const auto* gaussian = dynamic_cast<const Gaussian*>(&emission)) {
    return mixed_moments(Array<double>::filled({states, 1}, 1), gaussian->means(),
                         gaussian->variances());
  }
  if (const auto* mixture = dynamic_cast<const GaussianMixture*>(&emission))
    return mixed_moments(mixture->weights(), mixture->means(), mixture->variances());
  if (const auto* poisson = dynamic_cast<const Poisson*>(&emission))
    return Array<double>::from({states, emission.columns()}, poisson->rates());
  const Array<double>& probabilities = dynamic_cast<const Categorical&>(emission).probabilities();
  auto places = Array<double>::uninitialized(probabilities.shape());
  for (std::size_t at = 0; at < places.size(); ++at)
    places[at] = static_cast<double>(at % emission.symbols().size());
  return mixed_moments(probabilities, places, Array<double>::filled(places.shape(), 0));
}

}  // namespace markovkit::detail
