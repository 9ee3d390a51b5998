#include "hmm/replicas.hpp"

#include <algorithm>
#include <cmath>

#include "core/values.hpp"
#include "emission/states.hpp"
#include "hmm/sample_varying.hpp"
#include "markovkit/emission/poisson.hpp"
#include "transition/edges.hpp"
#include "transition/logit.hpp"

namespace markovkit::detail {
namespace {

/// The backward pass over rows that are all missing sees only how many there are.
Array<double> log_stopping(const HMM& model, const Sequences& data,
                           std::vector<std::size_t> lengths) {
  const HMM blind(model.start(), model.transitions(),
                  Poisson(Array<double>::filled({model.states()}, 1)));
  const bool varies = model.transitions().varies();
  if (!varies) lengths = {std::ranges::max(lengths)};
  const Sequences gaps(std::vector(varies ? data.rows() : lengths[0], missing), lengths);
  const Inputs inputs{.covariates = data.covariates(), .first_step = data.inputs().first_step};
  return blind.with_end(model.end()).log_backward(gaps.with_inputs(inputs));
}

/// An index with probability in proportion to the exponential of its entry.
std::size_t draw_in_proportion(std::span<double> logs, Random& random) {
  normalize_logs(logs);
  return draw_from_logs(logs, random);
}

}  // namespace

Replicas::Replicas(const HMM& model, const Sequences& data)
    : model_(model),
      data_(data),
      starts_(model.start()),
      missing_(data.count_missing() > 0 ? data.rows() * data.columns() : 0) {
  if (!model.transitions().varies()) {
    moves_.emplace(model.transitions().probabilities(), model.states(),
                   [&](std::size_t from) { return model.transitions().offsets()[from]; });
  }
  for (std::size_t sequence = 0; sequence < data.size(); ++sequence)
    lengths_.push_back(data.length(sequence));
  if (!missing_.empty())
    for_each_value(data, [&](std::size_t at, double value) { missing_[at] = std::isnan(value); });
  if (!model.end().empty()) log_stopping_ = log_stopping(model, data, lengths_);
}

void Replicas::walk(const IndexSampler& moves, std::span<std::int32_t> states,
                    Random& random) const {
  const auto offsets = model_.transitions().offsets();
  const auto targets = model_.transitions().targets();
  std::size_t state = starts_.draw(0, random);
  for (std::int32_t& out : states) {
    out = static_cast<std::int32_t>(state);
    state = targets[offsets[state] + moves.draw(state, random)];
  }
}

// With end probabilities, each choice is weighed by the chance that the sequence then has exactly
// its length.
void Replicas::walk_by_logs(std::size_t sequence, std::span<std::int32_t> states,
                            Random& random) const {
  const Transitions& transitions = model_.transitions();
  const auto all_targets = transitions.targets();
  const auto stopping = [&](std::size_t step, std::size_t state) {
    if (log_stopping_.empty()) return 0.0;
    const std::size_t first =
        moves_ ? log_stopping_.shape()[0] - states.size() : data_.offset(sequence);
    return log_stopping_(first + step, state);
  };
  std::vector<double> logs;
  for (std::size_t state = 0; state < model_.states(); ++state)
    logs.push_back(std::log(model_.start()[state]) + stopping(0, state));
  states[0] = static_cast<std::int32_t>(draw_in_proportion(logs, random));
  for (std::size_t step = 1; step < states.size(); ++step) {
    const auto targets = row_of(transitions, all_targets, states[step - 1]);
    logs.resize(targets.size());
    log_moves_from(transitions, states[step - 1], data_.inputs().first_step + step,
                   data_.covariates().row(data_.offset(sequence) + step), logs);
    for (std::size_t k = 0; k < targets.size(); ++k) logs[k] += stopping(step, targets[k]);
    states[step] = static_cast<std::int32_t>(targets[draw_in_proportion(logs, random)]);
  }
}

Replicas::Drawn Replicas::draw(Random& random) const {
  std::vector<std::int32_t> states(data_.rows());
  for (std::size_t sequence = 0; sequence < data_.size(); ++sequence) {
    const auto own = std::span(states).subspan(data_.offset(sequence), lengths_[sequence]);
    if (moves_ && model_.end().empty()) {
      walk(*moves_, own, random);
    } else {
      walk_by_logs(sequence, own, random);
    }
  }
  std::vector<char> visited(model_.states());
  for (const std::int32_t state : states) visited[state] = 1;

  const Emission& emission = model_.emission();
  auto values = Array<double>::uninitialized({data_.rows(), data_.columns()});
  emission.sample_given(states, data_.regressors().data(), random, values.data());
  for (std::size_t at = 0; at < missing_.size(); ++at) {
    if (missing_[at]) values[at] = missing;
  }
  Sequences drawn = Sequences(std::move(values), lengths_, data_.columns())
                        .as_transformed(data_.transform())
                        .with_inputs(data_.inputs())
                        .with_weights({data_.weights().begin(), data_.weights().end()});
  drawn = as_drawn_from(emission, drawn);
  if (const auto known = data_.labels(); !known.empty()) {
    std::ranges::transform(
        states, known, states.begin(),
        [](std::int32_t state, std::int32_t label) { return label < 0 ? -1 : state; });
    drawn = drawn.with_labels(std::move(states));
  }
  return {std::move(drawn), std::ranges::count(visited, 0) > 0};
}

}  // namespace markovkit::detail
