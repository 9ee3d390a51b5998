#include <algorithm>
#include <random>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "markovkit/segments.hpp"
#include "tasks/dna/passes.hpp"
#include "tasks/dna/word_emission.hpp"

namespace markovkit {
namespace {

namespace dna = detail::dna;
using detail::fail;
using dna::Batch;
using dna::first_of_length;
using dna::Pass;

/// Puts the shorter contexts before the 4^order longest.
Array<double> with_shorter_contexts(const Array<double>& longest, std::size_t order) {
  const std::size_t states = longest.shape()[0];
  auto all = Array<double>::filled({states, first_of_length(order + 1), 4}, 0);
  for (std::size_t state = 0; state < states; ++state) {
    const std::span<double> row = all.row(state);
    std::ranges::copy(longest.row(state), &row[4 * first_of_length(order)]);
    for (std::size_t length = order; length > 0; --length) {
      const std::size_t size = std::size_t{1} << (2 * length);
      for (std::size_t k = 0; k < 4 * size; ++k)
        row[4 * first_of_length(length - 1) + k % size] += row[4 * first_of_length(length) + k] / 4;
    }
  }
  return all;
}

/// Checks the probabilities, gives them every context, and returns their order.
std::size_t complete(Array<double>& probabilities) {
  const Shape shape = probabilities.shape();
  for (std::size_t order = 0; order <= max_dna_order && shape.size() == 3; ++order) {
    const bool longest_only = shape[1] == std::size_t{1} << (2 * order);
    if (shape[2] != 4 || (!longest_only && shape[1] != first_of_length(order + 1))) continue;
    detail::check_entries(
        "probabilities", probabilities, [](double p) { return p >= 1e-20; },
        "it must be at least 1e-20");
    for (std::size_t k = 0; k < probabilities.size(); k += 4) {
      if (!detail::rescale_to_one({&probabilities[k], 4}))
        fail("probabilities[{}, {}] does not sum to one", k / 4 / shape[1], k / 4 % shape[1]);
    }
    if (longest_only) probabilities = with_shorter_contexts(probabilities, order);
    return order;
  }
  fail(
      "probabilities has the shape {}; it needs states x contexts x 4, with 4^k or "
      "1 + 4 + ... + 4^k contexts for an order k up to {}",
      to_string(shape), max_dna_order);
}

double total_log(const std::vector<double>& logs) {
  detail::Sum total;
  for (const double log : logs) total += log;
  return total.value();
}

void append(const std::vector<double>& more, std::vector<double>& all) {
  all.insert(all.end(), more.begin(), more.end());
}

std::vector<double> each_along(const dna::Parts& parts, const Sequences& data,
                               std::span<const std::int32_t> states, const Control& control) {
  detail::Workers workers(control, data.rows());
  std::vector<double> logs;
  dna::for_each_batch(data, [&](const Batch& batch) {
    append(dna::along_states(parts, batch, states.subspan(batch.first_row), workers), logs);
  });
  return logs;
}

/// Each record's log-probability, if the pass finds one.
std::vector<double> run_batches(const dna::Parts& parts, const Sequences& data, Pass pass,
                                dna::Results results, const Control& control) {
  std::vector<double> logs;
  dna::for_each_batch(data, [&](const Batch& batch) {
    results.first = batch.first_row;
    append(dna::run_pass(parts, batch, pass, results, control), logs);
  });
  return logs;
}

Array<double> probabilities_by(Pass pass, const dna::Parts& parts, const Sequences& data,
                               const Control& control) {
  auto rows = Array<double>::uninitialized({data.rows(), parts.states()});
  run_batches(parts, data, pass, {.rows = &rows}, control);
  return rows;
}

Pass pass_of(DecodeMethod method) {
  if (method == DecodeMethod::viterbi) return Pass::viterbi;
  return method == DecodeMethod::smooth ? Pass::smooth : Pass::filter;
}

}  // namespace

DNAModel::DNAModel(Array<double> start, Transitions transitions, Array<double> probabilities,
                   std::vector<std::string> state_names) {
  if (transitions.states() > max_dna_states)
    fail("a DNA model has at most {} states, not {}", max_dna_states, transitions.states());
  const std::size_t order = complete(probabilities);
  if (probabilities.shape()[0] != transitions.states()) {
    fail("probabilities has {} states, but the transitions have {}", probabilities.shape()[0],
         transitions.states());
  }
  Array<double> moves = transitions.dense();
  auto tables = std::make_shared<const dna::WordTables>(probabilities);
  HMM hidden = HMM(std::move(start), std::move(transitions), dna::WordEmission(tables))
                   .with_names({.states = std::move(state_names)});
  parts_ = std::make_shared<const dna::Parts>(dna::Parts{
      order, std::move(probabilities), std::move(tables), std::move(hidden), std::move(moves)});
}

const Array<double>& DNAModel::start() const {
  return parts_->chain.start();
}

const Transitions& DNAModel::transitions() const {
  return parts_->chain.transitions();
}

const Names& DNAModel::names() const {
  return parts_->chain.names();
}

std::size_t DNAModel::order() const {
  return parts_->order;
}

const Array<double>& DNAModel::probabilities() const {
  return parts_->probabilities;
}

std::vector<std::string> DNAModel::contexts() const {
  std::vector<std::string> all(first_of_length(order() + 1));
  for (std::size_t k = 1; k < all.size(); ++k) all[k] = all[(k - 1) / 4] + "ACGT"[(k - 1) % 4];
  return all;
}

// The shorter contexts are estimated from the same counts as the longest, and so are not free.
std::size_t DNAModel::parameter_count() const {
  return transitions().edge_count() - 1 + 3 * states() * (std::size_t{1} << (2 * order()));
}

std::vector<double> DNAModel::log_likelihoods(const Sequences& data, const Control& control) const {
  return run_batches(*parts_, data, Pass::score, {}, control);
}

double DNAModel::log_likelihood(const Sequences& data, const Control& control) const {
  return total_log(log_likelihoods(data, control));
}

Array<double> DNAModel::filter(const Sequences& data, const Control& control) const {
  return probabilities_by(Pass::filter, *parts_, data, control);
}

Array<double> DNAModel::smooth(const Sequences& data, const Control& control) const {
  return probabilities_by(Pass::smooth, *parts_, data, control);
}

Path DNAModel::viterbi(const Sequences& data, const Control& control) const {
  Path path = {Array<std::int32_t>::uninitialized({data.rows()}), 0, {}};
  path.log_probabilities =
      run_batches(*parts_, data, Pass::viterbi, {.states = &path.states}, control);
  path.log_probability = total_log(path.log_probabilities);
  return path;
}

Path DNAModel::most_likely_states(const Sequences& data, const Control& control) const {
  Path path = {Array<std::int32_t>::uninitialized({data.rows()}), 0, {}};
  run_batches(*parts_, data, Pass::smooth, {.states = &path.states}, control);
  path.log_probabilities = each_along(*parts_, data, path.states, control);
  path.log_probability = total_log(path.log_probabilities);
  return path;
}

double DNAModel::log_probability(const Sequences& data, std::span<const std::int32_t> states,
                                 const Control& control) const {
  if (states.size() != data.rows())
    fail("there are {} states for {} letters", states.size(), data.rows());
  const auto count = static_cast<std::int32_t>(this->states());
  const auto bad =
      std::ranges::find_if(states, [=](auto state) { return state < 0 || state >= count; });
  if (bad != states.end()) {
    fail("{}: there is no state {}; the states are 0 to {}", data.where(bad - states.begin()), *bad,
         count - 1);
  }
  return total_log(each_along(*parts_, data, states, control));
}

std::vector<BedInterval> DNAModel::annotate(const Sequences& data, DecodeMethod method,
                                            const Control& control) const {
  const auto label = [](std::span<const std::string> names, std::size_t k) {
    return names.empty() ? std::to_string(k) : names[k];
  };
  std::vector<BedInterval> intervals;
  dna::for_each_batch(data, [&](const Batch& batch) {
    auto path = Array<std::int32_t>::uninitialized({batch.letters.size()});
    dna::run_pass(*parts_, batch, pass_of(method), {.states = &path}, control);
    for_each_segment(path, Sequences(batch.letters, batch.lengths()), [&](const Segment& run) {
      std::string name = label(names().states, run.state);
      if (name == dna::background) return;
      intervals.push_back({label(data.sequence_names(), batch.first_record + run.sequence),
                           run.start, run.end, std::move(name)});
    });
  });
  return intervals;
}

Draw DNAModel::sample(std::size_t length, std::optional<std::uint64_t> seed,
                      const Control& control) const {
  Draw draw = parts_->chain.sample(length, seed, control);
  // The states have used the seed itself.
  Random random(seed ? ~*seed : std::random_device()());
  detail::Workers workers(control, length);
  const std::size_t too_long = first_of_length(order() + 1);
  std::size_t context = 0;
  for (std::size_t t = 0; t < length; ++t) {
    const double* own = &probabilities().row(draw.states[t])[4 * context];
    std::size_t base = 0;
    for (double left = detail::uniform(random); base < 3 && (left -= own[base]) >= 0;) ++base;
    draw.observations[t] = static_cast<double>(base);
    context = 4 * context + 1 + base;
    if (context >= too_long)
      context = first_of_length(order()) + (context - too_long) % (std::size_t{1} << (2 * order()));
    if (t % 65536 == 65535) workers.advance(65536);
  }
  return draw;
}

}  // namespace markovkit
