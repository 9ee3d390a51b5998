#include <algorithm>

#include "core/probabilities.hpp"
#include "core/workers.hpp"
#include "hmm/independent_rows.hpp"
#include "hmm/sample_varying.hpp"
#include "judge/forecast.hpp"

namespace markovkit {
namespace detail {
namespace {

/// Rows drawn between two chances to stop.
constexpr std::size_t batch = std::size_t{1} << 18U;

Array<std::int32_t> walk(const HMM& model, std::size_t length, Rows rows, Random& random,
                         Workers& workers) {
  const Transitions& transitions = model.transitions();
  const IndexSampler starts(model.start());
  const IndexSampler moves(transitions.probabilities(), model.states(),
                           [&](std::size_t from) { return transitions.offsets()[from]; });
  auto states = Array<std::int32_t>::uninitialized({length});
  std::size_t state = starts.draw(0, random);
  for (std::size_t step = 0; step < length; ++step) {
    states[step] = static_cast<std::int32_t>(state);
    if (!model.end().empty() && uniform(random) < model.end()[state]) {
      return Array<std::int32_t>::from({step + 1}, {states.data(), step + 1});
    }
    state = rows == Rows::independent
                ? starts.draw(0, random)
                : transitions.targets()[transitions.offsets()[state] + moves.draw(state, random)];
    if ((step + 1) % batch == 0) workers.advance(batch);
  }
  return states;
}

}  // namespace

Draw sample(const HMM& model, const Inputs& inputs, std::size_t length,
            std::optional<std::uint64_t> seed, Rows rows, const Control& control) {
  const Emission& emission = model.emission();
  check_sample(inputs, length, model.transitions().covariate_count(), emission.regressor_count());
  Random random(seed_or_fresh(seed));
  Workers workers(control, 2 * length);
  Array<std::int32_t> states = model.varies() && rows == Rows::chained
                                   ? walk_varying(model, inputs, length, random, workers)
                                   : walk(model, length, rows, random, workers);
  const std::size_t drawn = states.size();
  const std::size_t columns = emission.columns();
  auto observations =
      Array<double>::uninitialized(columns == 1 ? Shape{drawn} : Shape{drawn, columns});
  for (std::size_t first = 0; first < drawn; first += batch) {
    const std::size_t count = std::min(batch, drawn - first);
    emission.sample_given({&states[first], count}, inputs.regressors.row(first).data(), random,
                          &observations[first * columns]);
    workers.advance(count);
  }
  return {std::move(observations), std::move(states)};
}

}  // namespace detail

Draw HMM::sample(std::size_t length, std::optional<std::uint64_t> seed,
                 const Control& control) const {
  return sample(Inputs{}, length, seed, control);
}

Draw HMM::sample(const Inputs& inputs, std::size_t length, std::optional<std::uint64_t> seed,
                 const Control& control) const {
  return detail::sample(*this, inputs, length, seed, detail::Rows::chained, control);
}

}  // namespace markovkit
