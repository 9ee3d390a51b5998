#include "markovkit/emission/multinomial.hpp"

#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/probabilities.hpp"
#include "emission/common.hpp"
#include "emission/law.hpp"
#include "numeric/tails.hpp"
#include "parameters/distributions.hpp"

namespace markovkit {

using detail::fail;
using detail::lines_of;

namespace {

/// The counts of one row, some of which may be missing.
struct Row {
  /// `value(column)` gives each count.
  template <class Value>
  Row(std::size_t columns, const Value& value) {
    for (std::size_t column = 0; column < columns; ++column) {
      const double count = value(column);
      (std::isnan(count) ? lacking : total) += std::isnan(count) ? 1 : count;
    }
  }
  bool suits(double trials) const { return lacking > 0 ? total <= trials : total == trials; }

  double total = 0;
  double lacking = 0;
};

/// Calls `visit(row, state, total, seen, unseen)` for each row that has some counts and lacks
/// others, with their total and the probabilities of both sorts of category.
template <class Visit>
void for_each_partial(const Block& block, const Array<double>& probabilities, const Visit& visit) {
  const std::size_t columns = probabilities.shape()[1];
  for (std::size_t row = 0; row < block.rows && block.has_missing; ++row) {
    const auto value = [&](std::size_t column) {
      return block.values[column * block.stride + row];
    };
    const Row counts(columns, value);
    if (counts.lacking == 0 || counts.lacking == static_cast<double>(columns)) continue;
    for (std::size_t state = 0; state < probabilities.shape()[0]; ++state) {
      double seen = 0;
      double unseen = 0;
      for (std::size_t column = 0; column < columns; ++column)
        (std::isnan(value(column)) ? unseen : seen) += probabilities(state, column);
      visit(row, state, counts.total, seen, unseen);
    }
  }
}

double log_choose(double a, double b) {
  if (a == 0 || b == 0) return 0;
  return detail::log_beta_peak(a, b) + std::log(1 / a + 1 / b) + a * std::log1p(b / a) +
         b * std::log1p(a / b);
}

}  // namespace

Multinomial::Multinomial(Array<double> probabilities, std::optional<std::size_t> trials)
    : probabilities_(std::move(probabilities)), trials_(trials) {
  if (probabilities_.rank() != 2 || probabilities_.empty()) {
    fail("probabilities has the shape {}; it needs a row per state and a column per category",
         to_string(probabilities_.shape()));
  }
  if (columns() == 1) {
    fail(
        "a multinomial emission needs a column of counts for each of at least two categories; for "
        "one column of symbols use categorical, and for one column of counts binomial");
  }
  if (trials) detail::checked_trials({*trials});
  detail::check_distributions("probabilities", probabilities_);
  for (const double probability : probabilities_) logs_.push_back(std::log(probability));
}

Parameters Multinomial::parameters() const {
  Parameters all = {{"probabilities", probabilities_}};
  if (trials_) all["trials"] = {*trials_};
  return all;
}

std::vector<ArraySpec> Multinomial::arrays() const {
  return {{"probabilities", Domain::distribution}};
}

bool Multinomial::accepts(const Block& block) const {
  const auto counts = lines_of(block, block.values, columns());
  if (!kernels::lines().all_whole_below(counts, detail::infinity)) return false;
  if (!trials_ || kernels::laws().add_up_to(counts, known_trials())) return true;
  for (std::size_t row = 0; row < block.rows; ++row) {
    const auto value = [&](std::size_t column) { return counts[column][row]; };
    if (!Row(counts.count, value).suits(known_trials())) return false;
  }
  return true;
}

std::string Multinomial::objection(double value) const {
  if (value >= 0 && value == std::floor(value)) return {};
  return fmt::format("{} is {}; a multinomial emission needs counts", value,
                     value < 0 ? "negative" : "not a whole number");
}

std::string Multinomial::objection_to_row(std::span<const double> row) const {
  const Row counts(row.size(), [&](std::size_t column) { return row[column]; });
  if (!trials_ || counts.suits(known_trials())) return {};
  return fmt::format(
      "the counts add up to {}, but the emission has {} trials; one without trials takes any total",
      counts.total, *trials_);
}

void Multinomial::log_densities(const Block& block, double* out) const {
  kernels::laws().multinomial(lines_of(block, block.values, columns()), probabilities_.data(),
                              logs_.data(), lines_of(block, out, states()));
  for_each_partial(block, probabilities_,
                   [&](auto row, auto state, auto total, auto seen, auto unseen) {
                     const double rest = trials_ ? known_trials() - total : 0;
                     double& log = out[state * block.stride + row];
                     if (rest > 0) log += log_choose(total, rest) + rest * std::log(unseen);
                     if (!trials_ && seen > 0) log -= total * std::log(seen);
                   });
}

void Multinomial::accumulate(const Block& block, const double* weights,
                             std::span<double> statistics) const {
  kernels::ConstLines counts = lines_of(block, block.values, columns());
  for (std::size_t column = 0; column < counts.count && block.has_missing; ++column) {
    std::transform(counts[column], counts[column] + block.rows,
                   block.scratch + column * block.stride,
                   [](double count) { return std::isnan(count) ? 0 : count; });
  }
  kernels::lines().dots(
      lines_of(block, weights, states()),
      block.has_missing ? counts.like<const double>(block.scratch, counts.count) : counts, false,
      statistics.data());
  // A count that is missing takes its expected value.
  for_each_partial(
      block, probabilities_, [&](auto row, auto state, auto total, auto seen, auto unseen) {
        const double weight = weights[state * block.stride + row];
        if (weight == 0 || (trials_ ? unseen : seen) == 0) return;
        const double scale = weight * (trials_ ? (known_trials() - total) / unseen : total / seen);
        for (std::size_t column = 0; column < counts.count; ++column) {
          if (std::isnan(counts[column][row]))
            statistics[state * counts.count + column] += scale * probabilities_(state, column);
        }
      });
}

std::vector<double> Multinomial::counts(std::span<const double> statistics,
                                        const detail::Rules& rules) const {
  return with_prior_counts(rules["probabilities"], {statistics.begin(), statistics.end()},
                           probabilities_);
}

std::shared_ptr<const Emission> Multinomial::maximize(std::span<const double> statistics,
                                                      const detail::Rules& rules,
                                                      Findings& findings) const {
  Array<double> next = probabilities_;
  for (const std::size_t state :
       set_proportions(rules["probabilities"], counts(statistics, rules), next))
    findings.push_back({Finding::Kind::unvisited, state});
  return std::make_shared<Multinomial>(std::move(next), trials_);
}

std::vector<std::vector<double>> Multinomial::gradient(std::span<const double> statistics,
                                                       const detail::Rules& rules) const {
  return {detail::proportion_gradient(counts(statistics, rules), probabilities_)};
}

std::vector<Evidence> Multinomial::evidence(std::span<const double> statistics,
                                            const detail::Rules& rules) const {
  return {detail::proportion_evidence(counts(statistics, rules), probabilities_)};
}

double Multinomial::known_trials() const {
  if (trials_) return static_cast<double>(*trials_);
  fail(
      "this multinomial emission has no number of trials, as the totals of its rows may vary; give "
      "it one for samples, forecasts or residuals");
}

void Multinomial::sample(std::span<const std::int32_t> states, Random& random, double* out) const {
  Array<double> shares = probabilities_;
  for (std::size_t state = 0; state < shares.shape()[0]; ++state) {
    double later = 0;
    for (std::size_t column = columns(); column-- > 0;) {
      double& share = shares(state, column);
      later += share;
      if (share > 0) share /= later;
    }
  }
  for (const std::int32_t state : states) {
    double left = known_trials();
    for (const double share : shares.row(state))
      left -= * out++ = left > 0 ? detail::draw_binomial(left, share, random) : 0;
  }
}

std::shared_ptr<const detail::Marginal> Multinomial::marginal(std::size_t state,
                                                              std::size_t column) const {
  return detail::law_marginal(detail::binomial_law(), detail::Support::counts,
                              {probabilities_(state, column), known_trials()});
}

Emission::Place Multinomial::place(std::size_t state, std::size_t column) const {
  const double share = probabilities_(state, column);
  return {share, share * (1 - share)};
}

namespace detail {

// NOLINTBEGIN(performance-unnecessary-value-param): the registry fixes this signature.
std::shared_ptr<const Emission> make_multinomial(Family family, Parameters parameters,
                                                 std::vector<Symbol> /*symbols*/) {
  // NOLINTEND(performance-unnecessary-value-param)
  check_names(family, parameters, {"probabilities"}, {"trials"});
  std::optional<std::size_t> trials;
  if (parameters.contains("trials"))
    trials = static_cast<std::size_t>(checked_trials(parameters["trials"]));
  return std::make_shared<Multinomial>(std::move(parameters["probabilities"]), trials);
}

std::shared_ptr<const Emission> blank_multinomial(Family /*family*/, const Sketch& sketch) {
  const std::size_t columns = sketch.columns.size();
  auto shares = Array<double>::uninitialized({sketch.states, columns});
  for (std::size_t at = 0; at < shares.size(); ++at)
    shares[at] = sketch.columns[at % columns].mean + 1e-3;
  for (std::size_t state = 0; state < sketch.states; ++state)
    set_proportional(shares.row(state), shares.row(state));
  if (sketch.trials || sketch.reading || columns == 1)
    return std::make_shared<Multinomial>(std::move(shares), sketch.trials);

  double least = infinity;
  double most = 0;
  for (std::size_t row = 0; row < sketch.data->rows() && most <= least; ++row) {
    const Row counts(columns, [&](std::size_t column) { return sketch.data->at(row, column); });
    if (counts.lacking == 0) least = std::min(least, counts.total);
    most = std::max(most, counts.total);
  }
  if (least != most || most == 0 || most > 0x1p53)
    return std::make_shared<Multinomial>(std::move(shares));
  return std::make_shared<Multinomial>(std::move(shares), static_cast<std::size_t>(most));
}

}  // namespace detail
}  // namespace markovkit
