#include "markovkit/emission/poisson.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "emission/common.hpp"
#include "emission/law.hpp"
#include "kernels/discrete.hpp"
#include "kernels/normal.hpp"
#include "numeric/poisson_draws.hpp"
#include "parameters/rules.hpp"

namespace markovkit {

using detail::lines_of;

namespace {

/// For each rate, the events and the rows in which they fell, the prior's included.
struct Events {
  Events(std::span<const double> statistics, std::size_t columns, const detail::ArrayRules& rules)
      : counts(statistics.size() / 3), rows(counts.size()) {
    for (std::size_t k = 0; k < counts.size(); ++k) {
      const std::size_t at = k + 2 * (k - k % columns);
      rows[k] = statistics[at] + rules.weight(k);
      counts[k] = statistics[at + columns] + rules.weight(k) * rules.mode(k);
    }
  }

  std::vector<double> counts, rows;
};

}  // namespace

Poisson::Poisson(Array<double> rates) : rates_(std::move(rates)) {
  if (rates_.empty() || rates_.rank() > 2) {
    detail::fail("rates has the shape {}; it needs to be N or N x D", to_string(rates_.shape()));
  }
  detail::check_entries(
      "rates", rates_, [](double rate) { return rate >= 0; }, "a rate is finite and not negative");
  for (const double rate : rates_) log_rates_.push_back(std::log(rate));
}

Parameters Poisson::parameters() const {
  return {{"rates", rates_}};
}

std::vector<ArraySpec> Poisson::arrays() const {
  return {{"rates", Domain::non_negative, true}};
}

bool Poisson::accepts(const Block& block) const {
  return kernels::lines().all_whole_below(lines_of(block, block.values, columns()),
                                          detail::infinity);
}

std::string Poisson::objection(double value) const {
  if (value >= 0 && value == std::floor(value)) return {};
  return fmt::format("{} is {}; a Poisson emission needs counts", value,
                     value < 0 ? "negative" : "not a whole number");
}

void Poisson::log_densities(const Block& block, double* out) const {
  kernels::discrete().poisson(lines_of(block, block.values, columns()), rates_.data(),
                              log_rates_.data(), lines_of(block, out, states()));
}

void Poisson::accumulate(const Block& block, const double* weights,
                         std::span<double> statistics) const {
  // Moments about zero, so that a state which sees only zeros gets a rate of exactly zero.
  const std::vector<double> centres(rates_.size());
  kernels::normal().diagonal_moments(centres.data(), lines_of(block, block.values, columns()),
                                     block.has_missing, lines_of(block, weights, states()),
                                     statistics.data());
}

std::shared_ptr<const Emission> Poisson::maximize(std::span<const double> statistics,
                                                  const detail::Rules& rules,
                                                  Findings& findings) const {
  for (std::size_t state = 0; state < states(); ++state) {
    if (std::ranges::none_of(statistics.subspan(3 * state * columns(), columns()),
                             detail::has_weight))
      findings.push_back({Finding::Kind::unvisited, state});
  }
  Events events(statistics, columns(), rules["rates"]);
  Array<double> rates = rates_;
  rules["rates"].set_ratios(std::move(events.counts), std::move(events.rows), rates);
  return std::make_shared<Poisson>(std::move(rates));
}

std::vector<std::vector<double>> Poisson::gradient(std::span<const double> statistics,
                                                   const detail::Rules& rules) const {
  const Events events(statistics, columns(), rules["rates"]);
  std::vector<double> slopes(rates_.size());
  for (std::size_t k = 0; k < slopes.size(); ++k) {
    if (rates_[k] > 0) slopes[k] = events.counts[k] / rates_[k] - events.rows[k];
  }
  return {slopes};
}

std::vector<Evidence> Poisson::evidence(std::span<const double> statistics,
                                        const detail::Rules& rules) const {
  Evidence rates = {Events(statistics, columns(), rules["rates"]).rows};
  for (std::size_t k = 0; k < rates_.size(); ++k) {
    rates.information.push_back(rates_[k] > 0 ? rates.rows[k] / rates_[k] : 0);
  }
  return {rates};
}

double Poisson::log_prior(const detail::Rules& rules) const {
  const detail::ArrayRules& prior = rules["rates"];
  double total = 0;
  for (std::size_t k = 0; k < rates_.size(); ++k) {
    if (prior.weight(k) == 0 || prior.fixed(k)) continue;
    const double mode = prior.mode(k);
    total +=
        prior.weight(k) * ((mode > 0 ? mode * std::log(rates_[k] / mode) : 0) - rates_[k] + mode);
  }
  return total;
}

void Poisson::sample(std::span<const std::int32_t> states, Random& random, double* out) const {
  const std::vector<detail::PoissonDraws> draws(rates_.begin(), rates_.end());
  const std::size_t width = columns();
  for (const std::int32_t state : states) {
    for (const auto& draw : std::span(draws).subspan(state * width, width)) *out++ = draw(random);
  }
}

std::shared_ptr<const detail::Marginal> Poisson::marginal(std::size_t state,
                                                          std::size_t column) const {
  return detail::law_marginal(detail::poisson_law(), detail::Support::counts,
                              {rates_[state * columns() + column]});
}

}  // namespace markovkit
