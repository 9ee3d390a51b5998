#include "hmm/belief.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/probabilities.hpp"
#include "judge/rows.hpp"
#include "judge/seeds.hpp"
#include "transition/edges.hpp"

namespace markovkit::detail {
namespace {

using kernels::least_prediction;

Mass weigh_logs(std::span<const double> prediction, const double* logs, double top,
                std::span<double> out) {
  for (std::size_t state = 0; state < out.size(); ++state)
    out[state] = held_log(prediction[state]) + (logs[state] - top);
  const double log_sum = normalize_logs(out);
  for (double& value : out) value = hold_log(value);
  return {top + log_sum};
}

/// The index at which rising sums first reach a point drawn from (0, their total].
std::size_t pick(std::span<const double> sums, std::uint64_t bits) {
  const double point = static_cast<double>((bits >> 11U) + 1) * 0x1p-53 * sums.back();
  return static_cast<std::size_t>(std::ranges::lower_bound(sums, point) - sums.begin());
}

}  // namespace

Mass weigh(std::span<const double> prediction, const double* logs, double* out) {
  const std::size_t states = prediction.size();
  double top = -infinity;
  bool plain = true;
  for (std::size_t state = 0; state < states; ++state) {
    if (prediction[state] == -infinity) continue;
    top = std::max(top, logs[state]);
    plain = plain && prediction[state] > 0;
  }
  if (top == -infinity) return {top};
  if (!plain) return weigh_logs(prediction, logs, top, {out, states});
  double sum = 0;
  for (std::size_t state = 0; state < states; ++state) {
    const double gap = logs[state] - top;
    out[state] = prediction[state] > 0 && gap > -700 ? prediction[state] * std::exp(gap) : 0;
    sum += out[state];
  }
  for (std::size_t state = 0; state < states; ++state) {
    if ((out[state] /= sum) >= least_plain) continue;
    out[state] =
        prediction[state] > 0 ? std::log(prediction[state] / sum) + (logs[state] - top) : -infinity;
  }
  return {top, sum};
}

double add_and_shift(std::span<double> scores, std::span<const double> logs) {
  // The logs are shifted first, or an outlier would take the scores' digits.
  double top = -infinity;
  for (std::size_t state = 0; state < scores.size(); ++state) {
    if (scores[state] > -infinity) top = std::max(top, logs[state]);
  }
  if (top == -infinity) return top;
  double best = -infinity;
  for (std::size_t state = 0; state < scores.size(); ++state)
    best = std::max(best, scores[state] += logs[state] - top);
  for (double& score : scores) score -= best;
  return top + best;
}

std::size_t best_state(std::span<const double> scores) {
  const double good = std::ranges::max(scores) - kernels::tie_tolerance;
  return std::ranges::find_if(scores, [=](double score) { return score >= good; }) - scores.begin();
}

void for_each_row(BlockScorer& scorer, std::size_t first, std::size_t last, Workers& workers,
                  const RowVisitor& visit) {
  const auto labels = scorer.data().labels();
  std::vector<double> logs;
  scorer.run(first, last, [&](const ScoredBlock& block) {
    const FlushToZero as_usual(false);
    logs.resize(block.log_densities.count);
    for (std::size_t at = 0; at < block.count; ++at) {
      const std::size_t row = block.first + at;
      const std::int32_t label = labels.empty() ? -1 : labels[row];
      for (std::size_t state = 0; state < logs.size(); ++state) {
        const bool allowed = label < 0 || state == static_cast<std::size_t>(label);
        logs[state] = allowed ? block.log_densities[state][at] : -infinity;
      }
      visit(row, logs);
    }
    workers.advance(block.count);
  });
}

void for_each_row(const HMM& model, const Sequences& data, const Control& control,
                  const RowVisitor& visit, bool continued) {
  check_input_count(data.covariates(), InputKind::covariates,
                    model.transitions().covariate_count());
  check_input_values(data, InputKind::covariates);
  if (continued)
    check_input_row(data.covariates(), InputKind::covariates, 0, [&] { return data.where(0); });
  Workers workers(control, data.rows());
  const Observations observations(data, model.emission());
  BlockScorer scorer(observations, model.emission(), Scoring::steady);
  for_each_row(scorer, 0, data.rows(), workers, visit);
}

Array<double> values_as_read(const Emission& emission, const Sequences& data) {
  Array<double> values = per_row_and_column(data.rows(), data.columns());
  const auto copy = [&](const ScoredBlock& scored) {
    double* out = values.data() + scored.first * data.columns();
    for (std::size_t at = 0; at < scored.count; ++at) {
      for (std::size_t column = 0; column < data.columns(); ++column)
        *out++ = scored.block.values[column * scored.block.stride + at];
    }
  };
  for_each_block(emission, data, copy, Scoring::none);
  return values;
}

void fail_impossible(const Sequences& data, std::size_t row) {
  fail("{}: the sequence is impossible under the model: no path of states{} explains it this far",
       data.where(row), data.labels().empty() ? "" : " that follows the labels");
}

Moves::Moves(const HMM& model)
    : model_(model),
      log_end_(model.states()),
      scratch_(model.states()),
      work_(3 * round_up(model.states())),
      bests_(model.states()),
      sources_(model.transitions().edge_count()),
      offsets_(model.states() + 1) {
  for (const double probability : model.start()) start_.push_back(hold_plain(probability));
  for (std::size_t state = 0; state < model.end().size(); ++state)
    log_end_[state] = std::log(model.end()[state]);
  for (const std::uint32_t to : model.transitions().targets()) ++offsets_[to + 1];
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  std::vector<std::size_t> next = offsets_;
  for_each_edge(model.transitions(), [&](std::size_t from, std::size_t to, std::size_t edge) {
    sources_[next[to]++] = {static_cast<std::uint32_t>(from), edge};
  });
  weights_.resize(edge_count() + max_lanes);
  if (model.transitions().varies()) return;
  const auto probabilities = model.transitions().probabilities();
  for_each_edge(model.transitions(), [&](std::size_t from, std::size_t, std::size_t edge) {
    weights_[edge] = probabilities[edge] * (model.end().empty() ? 1 : 1 - model.end()[from]);
  });
}

void Moves::vary(std::size_t step, std::span<const double> covariates) {
  log_weights_.resize(edge_count() + max_lanes);
  const std::span logs(log_weights_.data(), edge_count());
  model_.transitions().log_probabilities_at(step, covariates, logs);
  add_going_on();
  std::ranges::transform(logs, weights_.begin(), [](double log) { return std::exp(log); });
}

void Moves::add_going_on() {
  for (std::size_t from = 0; from < model_.end().size(); ++from) {
    const double going_on = std::log1p(-model_.end()[from]);
    for (double& log : row_of(model_.transitions(), log_weights_, from)) log += going_on;
  }
}

const std::vector<double>& Moves::log_weights() {
  if (!log_weights_.empty()) return log_weights_;
  for (const double probability : model_.transitions().probabilities())
    log_weights_.push_back(std::log(probability));
  log_weights_.resize(edge_count() + max_lanes);
  add_going_on();
  return log_weights_;
}

void Moves::predict(std::span<const double> belief, std::span<double> out) {
  std::ranges::fill(out, 0);
  for_each_edge(model_.transitions(), [&](std::size_t from, std::size_t to, std::size_t edge) {
    out[to] += std::max(belief[from], 0.0) * weights_[edge];
  });
  for (std::size_t to = 0; to < out.size(); ++to) {
    if (out[to] < least_prediction)
      out[to] = hold_log(shares_from_logs(belief, to, scratch_.data()));
  }
}

Mass Moves::advance(std::span<const double> belief, const double* logs, double* out,
                    double* plain) {
  const std::size_t count = belief.size();
  double top = -infinity;
  for (std::size_t state = 0; state < count; ++state) top = std::max(top, logs[state]);
  const bool quick = full() && top > -infinity;
  if (const double sum =
          quick ? kernels_->step({count, plain, weights_.data(), logs, top, work_.data()}) : 0;
      sum > 0) {
    const double* held = &work_[round_up(count)];
    for (std::size_t state = 0; state < count; ++state) {
      plain[state] = work_[state];
      out[state] = held[state];
    }
    return {top, sum};
  }
  predict(belief, {work_.data(), count});
  const Mass mass = weigh({work_.data(), count}, logs, out);
  if (mass.log > -infinity) std::transform(out, out + count, plain, held_plain);
  return mass;
}

void Moves::shares(std::span<const double> belief, std::size_t to, double* out) {
  const auto all = sources(to);
  double sum = 0;
  for (std::size_t k = 0; k < all.size(); ++k)
    sum += out[k] = held_plain(belief[all[k].state]) * weights_[all[k].edge];
  if (sum < least_prediction) {
    shares_from_logs(belief, to, out);
    return;
  }
  for (std::size_t k = 0; k < all.size(); ++k) out[k] /= sum;
}

void Moves::shares_by_edge(std::span<const double> belief, std::span<const double> later,
                           double* out) {
  const std::size_t count = states();
  double* const plain = work_.data();
  double* const ratios = plain + round_up(count);
  std::ranges::transform(belief, plain, held_plain);
  if (full()) {
    kernels_->multiply(count, plain, weights_.data(), ratios);
  } else {
    std::fill_n(ratios, count, 0.0);
    for_each_edge(model_.transitions(), [&](std::size_t from, std::size_t to, std::size_t edge) {
      ratios[to] += plain[from] * weights_[edge];
    });
  }
  for (std::size_t to = 0; to < count; ++to)
    ratios[to] = ratios[to] < least_prediction ? 0 : later[to] / ratios[to];
  if (full()) {
    for (std::size_t first = 0, from = 0; from < count; ++from, first += count) {
      std::transform(
          ratios, ratios + count, &weights_[first], out + first,
          [own = plain[from]](double ratio, double weight) { return own * weight * ratio; });
    }
  } else {
    for_each_edge(model_.transitions(), [&](std::size_t from, std::size_t to, std::size_t edge) {
      out[edge] = plain[from] * weights_[edge] * ratios[to];
    });
  }
  for (std::size_t to = 0; to < count; ++to) {
    if (ratios[to] > 0 || later[to] == 0) continue;
    shares_from_logs(belief, to, scratch_.data());
    const double* share = scratch_.data();
    for (const Source& source : sources(to)) out[source.edge] = *share++ * later[to];
  }
}

std::span<const Moves::Best> Moves::best_sources(std::span<const double> scores) {
  if (!full()) {
    for (std::size_t to = 0; to < states(); ++to) bests_[to] = best_source(scores, to);
    return bests_;
  }
  double* const best = work_.data();
  double* const rows = best + round_up(states());
  kernels_->maximize(states(), scores.data(), log_weights().data(), kernels::tie_tolerance, best,
                     rows);
  for (std::size_t to = 0; to < states(); ++to)
    bests_[to] = {static_cast<std::uint32_t>(rows[to]), best[to]};
  return bests_;
}

double Moves::shares_from_logs(std::span<const double> belief, std::size_t to, double* out) {
  const auto all = sources(to);
  const std::vector<double>& logs = log_weights();
  double top = -infinity;
  for (std::size_t k = 0; k < all.size(); ++k)
    top = std::max(top, out[k] = held_log(belief[all[k].state]) + logs[all[k].edge]);
  if (top == -infinity) {
    std::fill_n(out, all.size(), 0.0);
    return top;
  }
  double sum = 0;
  for (std::size_t k = 0; k < all.size(); ++k) sum += out[k] = std::exp(out[k] - top);
  for (std::size_t k = 0; k < all.size(); ++k) out[k] /= sum;
  return top + std::log(sum);
}

bool Tracker::step(std::span<const double> covariates, const double* logs) {
  if (steps > 0) moves.aim(first_step + steps, covariates);
  const Mass mass = steps > 0 ? moves.advance(belief, logs, previous.data(), plain.data())
                              : weigh(belief, logs, previous.data());
  if (mass.log == -infinity) return false;
  belief.swap(previous);
  if (steps++ == 0) std::ranges::transform(belief, plain.begin(), held_plain);
  total += mass.log;
  if ((factor *= mass.factor) < least_plain) total += std::log(std::exchange(factor, 1));
  return true;
}

void Tracker::observe(const Sequences& rows, const Control& control,
                      const std::function<void(std::size_t)>& after) {
  if (steps == 0) first_step = rows.inputs().first_step;
  const auto take = [&](std::size_t row, std::span<double> logs) {
    if (!step(rows.covariates().row(row), logs.data())) fail_impossible(rows, row);
    if (after) after(row);
  };
  for_each_row(moves.model(), rows, control, take, steps > 0);
}

void Tracker::restart() {
  std::ranges::copy(moves.start(), belief.begin());
  std::ranges::copy(moves.model().start(), plain.begin());
  steps = first_step = 0;
  total = {};
  factor = 1;
}

std::vector<double> Tracker::closed() const {
  if (moves.model().end().empty()) return belief;
  std::vector<double> out(belief.size());
  if (weigh(belief, moves.log_end().data(), out.data()).log == -infinity) return {};
  return out;
}

void draw_paths(Moves& moves, std::span<const double> beliefs, std::uint64_t seed,
                std::size_t first, Array<std::int32_t>& out,
                const std::function<void(std::size_t)>& aim) {
  const std::size_t states = moves.states();
  const std::size_t last = first + beliefs.size() / states - 1;
  std::vector<double> sums(std::max(states, moves.edge_count()));
  std::ranges::transform(beliefs.last(states), sums.begin(), held_plain);
  std::partial_sum(sums.data(), sums.data() + states, sums.data());
  // Each path has bits of its own at each row, so asking for more paths changes none.
  std::vector<std::uint32_t> now(out.shape()[0]);
  for (std::size_t path = 0; path < now.size(); ++path) {
    now[path] = pick({sums.data(), states}, bits_for(bits_for(seed, last), path));
    out(path, last) = static_cast<std::int32_t>(now[path]);
  }
  std::vector<std::size_t> summed_at(states, SIZE_MAX);
  for (std::size_t row = last; row-- > first;) {
    aim(row + 1);
    const std::uint64_t row_seed = bits_for(seed, row);
    for (std::size_t path = 0; path < now.size(); ++path) {
      const auto sources = moves.sources(now[path]);
      const std::span own(&sums[moves.first_source(now[path])], sources.size());
      if (std::exchange(summed_at[now[path]], row) != row) {
        moves.shares(beliefs.subspan((row - first) * states, states), now[path], own.data());
        std::partial_sum(own.begin(), own.end(), own.begin());
      }
      now[path] = sources[pick(own, bits_for(row_seed, path))].state;
      out(path, row) = static_cast<std::int32_t>(now[path]);
    }
  }
}

}  // namespace markovkit::detail
