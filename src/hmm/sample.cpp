#include <algorithm>

#include "core/limits.hpp"
#include "core/probabilities.hpp"
#include "core/workers.hpp"
#include "judge/forecast.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit {
namespace {

/// Rows drawn between two chances to stop.
constexpr std::size_t batch = std::size_t{1} << 18U;

Array<std::int32_t> walk(const HMM& model, std::size_t length, Random& random,
                         detail::Workers& workers) {
  const Transitions& transitions = model.transitions();
  const detail::IndexSampler moves(transitions.probabilities(), model.states(),
                                   [&](std::size_t from) { return transitions.offsets()[from]; });
  auto states = Array<std::int32_t>::uninitialized({length});
  std::size_t state = detail::IndexSampler(model.start()).draw(0, random);
  for (std::size_t step = 0; step < length; ++step) {
    states[step] = static_cast<std::int32_t>(state);
    if (!model.end().empty() && detail::uniform(random) < model.end()[state]) {
      return Array<std::int32_t>::from({step + 1}, {states.data(), step + 1});
    }
    state = transitions.targets()[transitions.offsets()[state] + moves.draw(state, random)];
    if ((step + 1) % batch == 0) workers.advance(batch);
  }
  return states;
}

}  // namespace

Draw HMM::sample(std::size_t length, std::optional<std::uint64_t> seed,
                 const Control& control) const {
  if (varies()) return sample(Inputs{}, length, seed, control);
  detail::check_count_limit("the length of a sample", length, detail::limit::sample_length);
  Random random(detail::seed_or_fresh(seed));
  detail::Workers workers(control, 2 * length);
  Array<std::int32_t> states = walk(*this, length, random, workers);
  const std::size_t rows = states.size();
  const std::size_t columns = emission_->columns();
  auto observations =
      Array<double>::uninitialized(columns == 1 ? Shape{rows} : Shape{rows, columns});
  for (std::size_t first = 0; first < rows; first += batch) {
    const std::size_t count = std::min(batch, rows - first);
    emission_->sample({&states[first], count}, random, &observations[first * columns]);
    workers.advance(count);
  }
  return {std::move(observations), std::move(states)};
}

}  // namespace markovkit
