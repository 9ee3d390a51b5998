// Supervised training: counts of words and moves, smoothed so that nothing is impossible.

#include <algorithm>
#include <numeric>

#include "chain/counting.hpp"
#include "core/fail.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "tasks/dna/annotation.hpp"
#include "tasks/dna/parts.hpp"

namespace markovkit {
namespace detail::dna {
namespace {

/// How many bases the estimate for the next shorter context is worth.
constexpr double shorter_context_weight = 16;
/// Added to the count of every move.
constexpr double unseen_move = 0.1;

class Tally {
 public:
  Tally(std::size_t states, std::size_t order)
      : order_(order),
        starts_(states),
        moves_(Array<double>::filled({states, states}, unseen_move)),
        words_(Array<double>::filled({states, first_of_length(order + 1), 4}, 0)) {}

  /// Words with an ambiguous letter are not counted. Nor are moves at an N, since a gap in an
  /// assembly says nothing of how long a state lasts.
  void add(const Batch& batch, std::span<const std::int32_t> states) {
    const std::vector<std::int32_t> words = batch.words(order_);
    const std::size_t per_state = words_.row(0).size();
    for (std::size_t record = 0; record < batch.size(); ++record) {
      const std::size_t first = batch.offsets[record];
      ++starts_[states[first]];
      for (std::size_t t = first; t < batch.offsets[record + 1]; ++t) {
        heed_interrupts_at(t);
        if (words[t] != unclear) ++words_[states[t] * per_state + words[t] - 1];
        if (t > first && batch.letters[t - 1] != any_base && batch.letters[t] != any_base)
          ++moves_(states[t - 1], states[t]);
      }
    }
  }

  double words_in(std::size_t state) const {
    return std::accumulate(words_.row(state).begin(), words_.row(state).end(), 0.0);
  }

  /// One more record than there are starts as the states share the letters.
  DNAModel estimate(std::vector<std::string> names) && {
    std::vector<double> shares(starts_.size());
    for (std::size_t state = 0; state < shares.size(); ++state) {
      shares[state] = words_in(state) + 1;
      set_proportional(moves_.row(state), moves_.row(state));
      smooth(words_.row(state));
    }
    set_proportional(shares, shares);
    for (std::size_t state = 0; state < shares.size(); ++state) starts_[state] += shares[state];
    set_proportional(starts_, starts_);
    return {starts_, moves_, std::move(words_), std::move(names)};
  }

 private:
  /// Turns one state's counts into probabilities.
  void smooth(std::span<double> row) const {
    const auto of_length = [&](std::size_t length) {
      return row.subspan(4 * first_of_length(length), std::size_t{4} << (2 * length));
    };
    for (std::size_t length = order_; length > 0; --length) {
      const std::span<double> longer = of_length(length);
      const std::span<double> shorter = of_length(length - 1);
      for (std::size_t k = 0; k < longer.size(); ++k) shorter[k % shorter.size()] += longer[k];
    }
    for (std::size_t length = 0; length <= order_; ++length) {
      const std::span<double> own = of_length(length);
      for (std::size_t k = 0; k < own.size(); ++k) {
        const double prior = length == 0 ? 0.25 : of_length(length - 1)[k % (own.size() / 4)];
        own[k] += shorter_context_weight * std::max(prior, 1e-9);
      }
      for (std::size_t k = 0; k < own.size(); k += 4)
        set_proportional(own.subspan(k, 4), own.subspan(k, 4));
    }
  }

  std::size_t order_;
  std::vector<double> starts_;
  Array<double> moves_;
  /// Laid out like a model's probabilities.
  Array<double> words_;
};

}  // namespace
}  // namespace detail::dna

Fit<DNAModel> fit_dna(const Sequences& data, std::span<const BedInterval> intervals,
                      const DNAOptions& options) {
  namespace dna = detail::dna;
  detail::check_limit("the order", options.order, max_dna_order);
  FitReport report;
  const dna::Annotation annotation(data, intervals, options.name, report.warnings);
  const std::vector<std::string>& names = annotation.state_names();
  detail::Workers workers(options.control, 2 * data.rows());
  dna::Tally tally(names.size(), options.order);
  dna::for_each_batch(data, [&](const dna::Batch& batch) {
    tally.add(batch, annotation.states(batch));
    report.missing_values += std::ranges::count(batch.letters, dna::any_base);
    workers.advance(batch.letters.size());
  });
  for (std::size_t state = 0; state < names.size(); ++state) {
    if (tally.words_in(state) > 0) continue;
    report.warnings.push_back(
        fmt::format(R"(the state "{}" has only ambiguous letters to learn from)", names[state]));
  }
  DNAModel model = std::move(tally).estimate(names);

  detail::Sum total;
  dna::for_each_batch(data, [&](const dna::Batch& batch) {
    for (const double log : along_states(model.parts(), batch, annotation.states(batch), workers))
      total += log;
  });
  report.sequences = data.size();
  report.rows = data.rows();
  const std::size_t known = std::max<std::size_t>(report.rows - report.missing_values, 1);
  detail::report_counting(total.value(), model.parameter_count(), static_cast<double>(known),
                          report);
  return {std::move(report), std::move(model)};
}

}  // namespace markovkit
