// Scoring, filtering, smoothing and decoding: each is one pass of the engine with its own goal.

#include <algorithm>

#include "core/fail.hpp"
#include "core/transform.hpp"
#include "hmm/device.hpp"
#include "hmm/independent_rows.hpp"
#include "hmm/inference.hpp"
#include "hmm/known_moves.hpp"
#include "hmm/pass.hpp"

namespace markovkit {

using detail::Job;
using detail::Placed;

namespace detail {

double weighted_total(const Sequences& data, const std::vector<double>& values) {
  const auto weights = data.weights();
  Sum total;
  for (std::size_t sequence = 0; sequence < values.size(); ++sequence) {
    const double weight = weights.empty() ? 1 : weights[sequence];
    if (weight > 0) total += weight * values[sequence];
  }
  return total.value();
}

}  // namespace detail

namespace {

/// The chain for results that must not use whether the sequence stops at the current row.
class OpenEnded {
 public:
  explicit OpenEnded(const HMM& model)
      : own_(model.end().empty() ? nullptr : model.chain().without_end()),
        chain_(own_ ? *own_ : model.chain()) {}
  const detail::Chain& chain() const { return chain_; }

 private:
  std::unique_ptr<detail::Chain> own_;
  const detail::Chain& chain_;
};

Array<double> per_row_and_state(const HMM& model, const Sequences& data) {
  return Array<double>::uninitialized({data.rows(), model.states()});
}

/// Each sequence's log P(observations, path): its likelihood with every step labelled.
std::vector<double> along_path(const HMM& model, const Sequences& data,
                               std::span<const std::int32_t> states, const Control& control) {
  if (states.size() != data.rows()) {
    detail::fail("there are {} states for {} rows", states.size(), data.rows());
  }
  if (const auto bad = std::ranges::find(states, -1); bad != states.end()) {
    detail::fail("{}: there is no state -1; the states are 0 to {}",
                 data.where(bad - states.begin()), model.states() - 1);
  }
  std::vector<double> values =
      model.log_likelihoods(data.with_labels({states.begin(), states.end()}), control);
  const auto known = data.labels();
  for (std::size_t row = 0; row < known.size(); ++row) {
    if (known[row] >= 0 && known[row] != states[row])
      values[data.sequence_of(row)] = -detail::infinity;
  }
  return values;
}

Path decode(const HMM& model, const Sequences& data, const Control& control, bool viterbi) {
  const Placed placed(model.chain(), model.emission(), data, control, viterbi);
  Path path = {Array<std::int32_t>::uninitialized({data.rows()}), 0, {}};
  path.log_probabilities = placed.run({.two_sided = true, .states = path.states.data()});
  require_possible(placed.job(), path.log_probabilities);
  if (!viterbi) path.log_probabilities = along_path(model, data, path.states, control);
  path.log_probability = detail::weighted_total(data, path.log_probabilities);
  return path;
}

}  // namespace

std::vector<double> HMM::log_likelihoods(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  if (detail::KnownMoves::suit(*this, data, control))
    return detail::run_rows(*this, data, {.along_labels = true}, control);
  return Placed(*chain_, *emission_, data, control).run({});
}

double HMM::log_likelihood(const Sequences& data, const Control& control) const {
  return detail::weighted_total(data, log_likelihoods(data, control));
}

Array<double> HMM::filter(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  const OpenEnded open(*this);
  const Placed placed(open.chain(), *emission_, data, control);
  Array<double> filtered = per_row_and_state(*this, data);
  std::vector<double> log_masses = placed.run({.filtered = filtered.data()});
  // With end probabilities the last row may be possible although no move can follow it.
  for (std::size_t sequence = 0; sequence < data.size() && !end_.empty(); ++sequence) {
    if (std::ranges::max(filtered.row(data.offset(sequence + 1) - 1)) > 0) log_masses[sequence] = 0;
  }
  require_possible(placed.job(), log_masses);
  return filtered;
}

Array<double> HMM::smooth(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  const Placed placed(*chain_, *emission_, data, control);
  Array<double> smoothed = per_row_and_state(*this, data);
  require_possible(placed.job(), placed.run({.two_sided = true, .smoothed = smoothed.data()}));
  return smoothed;
}

Array<double> HMM::log_forward(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  const OpenEnded open(*this);
  const Job job(open.chain(), *emission_, data, control);
  Array<double> logs = per_row_and_state(*this, data);
  run_pass(job, {.logs = logs.data()});
  return logs;
}

Array<double> HMM::log_backward(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  const OpenEnded open(*this);
  const Job job(open.chain(), *emission_, data, control);
  Array<double> logs = per_row_and_state(*this, data);
  const std::vector<double> last = end_.empty() ? std::vector<double>(states()) : chain_->log_end();
  for (std::size_t sequence = 1; sequence <= data.size(); ++sequence) {
    std::ranges::copy(last, logs.row(data.offset(sequence) - 1).begin());
  }
  run_pass(job, {.direction = detail::Direction::backward, .logs = logs.data()}, last.data());
  return logs;
}

Path HMM::viterbi(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  return decode(*this, data, control, true);
}

Path HMM::most_likely_states(const Sequences& data, const Control& control) const {
  detail::require_transform(names().transform, data);
  return decode(*this, data, control, false);
}

double HMM::log_probability(const Sequences& data, std::span<const std::int32_t> states,
                            const Control& control) const {
  return detail::weighted_total(data, along_path(*this, data, states, control));
}

}  // namespace markovkit
