// The Bernoulli, binomial, Poisson and negative binomial laws.

#include <algorithm>
#include <cmath>

#include "core/probabilities.hpp"
#include "emission/law.hpp"
#include "numeric/poisson_draws.hpp"
#include "numeric/tails.hpp"

namespace markovkit::detail {
namespace {

/// The tails about a count of a distribution that always gives `only`.
Tails certain(double only, double count) {
  const auto log = [](bool sure) { return sure ? 0 : -infinity; };
  return {log(only < count), log(only == count), log(only > count)};
}

class Binomial : public Law {
 public:
  explicit Binomial(double most = infinity, std::string_view needs = "counts")
      : Law({{{"probabilities", Domain::probability}}, 0, most, needs}) {}

  Values guess(const ColumnSummary& column, double trials) const override {
    const auto rows = static_cast<double>(column.count);
    return {(rows * column.mean + 0.5) / (rows * std::max(trials, 1.0) + 1)};
  }
  kernels::LawConstants constants(const Values& values) const override {
    const double n = trials(values);
    const auto side = [](double mean) { return centre_at(mean, mean); };
    return kernels::BinomialLaw{n, side(n * values[0]), side(n * (1 - values[0])),
                                std::log(n) - log_gamma_peak(n)};
  }

  Values estimate(const Tally& tally) const override {
    return {tally.sums[0] / (tally.sums[0] + tally.sums[1]), tally.at[1]};
  }
  Values slopes(const Tally& tally, const Values& values) const override {
    const double p = values[0];
    return {p > 0 && p < 1 ? tally.sums[0] / p - tally.sums[1] / (1 - p) : 0};
  }
  ValuePairs information(const Tally& tally, const Values& values) const override {
    const double variance = values[0] * (1 - values[0]);
    return {Values{variance > 0 ? tally.weight * trials(values) / variance : 0}};
  }

  double draw(const Values& values, Random& random) const override {
    return draw_binomial(trials(values), values[0], random);
  }
  Emission::Place moments(const Values& values) const override {
    return {trials(values) * values[0], trials(values) * values[0] * (1 - values[0])};
  }
  Tails log_tails(const Values& values, double k) const override {
    const double p = values[0];
    const double n = trials(values);
    if (p == 0 || p == 1 || k > n) return certain(n * p, k);
    const double above = k < n ? log_beta_tails(k + 1, n - k, p, 1 - p).below : -infinity;
    if (k == 0) return {-infinity, n * std::log1p(-p), above};
    const Tails from = log_beta_tails(k, n - k + 1, p, 1 - p);
    return {from.above, from.at - std::log(k) - std::log1p(-p), above};
  }

 private:
  static double trials(const Values& values) { return std::max(values[1], 1.0); }
};

class Bernoulli final : public Binomial {
 public:
  Bernoulli() : Binomial(1, "zeros and ones") {}
  kernels::LawConstants constants(const Values& values) const override {
    return kernels::BernoulliLaw{std::log(values[0]), std::log1p(-values[0])};
  }
};

class Poisson final : public Law {
 public:
  Poisson() : Law({{{"rates", Domain::non_negative}}, 0, infinity, "counts"}) {}

  Values guess(const ColumnSummary& column, double /*trials*/) const override {
    return {column.mean};
  }
  kernels::LawConstants constants(const Values& values) const override {
    return kernels::PoissonLaw{centre_at(values[0], values[0])};
  }

  Values estimate(const Tally& tally) const override { return {tally.mean(0)}; }
  Values slopes(const Tally& tally, const Values& values) const override {
    return {values[0] > 0 ? tally.sums[0] / values[0] - tally.weight : 0};
  }
  ValuePairs information(const Tally& tally, const Values& values) const override {
    return {Values{values[0] > 0 ? tally.weight / values[0] : 0}};
  }

  double draw(const Values& values, Random& random) const override {
    return PoissonDraws(values[0])(random);
  }
  Emission::Place moments(const Values& values) const override { return {values[0], values[0]}; }
  Tails log_tails(const Values& values, double k) const override {
    const double rate = values[0];
    if (rate == 0) return certain(0, k);
    if (k == 0) return {-infinity, -rate, std::log(-std::expm1(-rate))};
    const Tails before = log_gamma_tails(k, rate);
    return {before.above, before.at - std::log(k), log_gamma_tails(k + 1, rate).below};
  }
};

class NegativeBinomial final : public Law {
 public:
  NegativeBinomial()
      : Law({.arrays = {{"means", Domain::non_negative}, {"dispersions", Domain::positive}},
             .least = 0,
             .needs = "counts",
             .exact = false,
             .lowest_estimate = 1e-8,
             .highest_estimate = 1e12}) {}

  Values guess(const ColumnSummary& column, double /*trials*/) const override {
    const double extra = (column.variance / column.mean - 1) / column.mean;
    return {column.mean,
            1 / std::min(extra > 0.1 / (1 + column.mean) ? extra : 0.1 / (1 + column.mean), 100.0)};
  }

  kernels::LawConstants constants(const Values& values) const override {
    const double mean = values[0];
    const double r = values[1];
    const double share = r / (r + mean);
    const double mean_share = mean / (r + mean);
    const double log_share = log_of_ratio(share, -mean_share);
    const double log_mean_share = std::log(mean) - std::log(r + mean);
    // Each small count follows from the one before, in steps that do not cancel.
    auto small = std::make_shared<kernels::NegativeBinomialLaw::Small>();
    small->log[0] = r * log_share;
    small->slope[0] = -excess_of(share, -mean_share);
    small->bend[0] = mean_share * mean_share / r;
    for (std::size_t k = 1; k < kernels::tabulated; ++k) {
      const auto before = static_cast<double>(k - 1);
      const double step = (mean - before) / (r + mean) / (r + before);
      small->log.at(k) =
          small->log.at(k - 1) + log_mean_share + std::log((r + before) / (before + 1));
      small->slope.at(k) = small->slope.at(k - 1) + step;
      small->bend.at(k) = small->bend.at(k - 1) - step * (1 / (r + before) + 1 / (r + mean));
    }
    const Stirling stirling(r);
    return kernels::NegativeBinomialLaw{.mean = mean,
                                        .dispersion = r,
                                        .log_mean = std::log(mean),
                                        .total = centre_at(r + mean, mean),
                                        .odds = r / mean,
                                        .half_inverse = 0.5 / r,
                                        .offset = log_share / 2 - stirling.value,
                                        .stirling_slope = stirling.slope,
                                        .stirling_bend = stirling.bend,
                                        .small = std::move(small)};
  }

  Values estimate(const Tally& tally) const override {
    const double mean = tally.mean(0);
    const double gap = mean - tally.at[0];
    // About a mean that is far off, all data look overdispersed.
    const bool settled = gap * gap < 0.05 * std::min(moments(tally.at).variance,
                                                     moments({mean, tally.at[1]}).variance);
    return {mean, settled && mean > 1e-9 ? step(tally).best() : tally.at[1]};
  }
  Values slopes(const Tally& tally, const Values& values) const override {
    return {(tally.mean(0) - values[0]) * precision(tally, values), step(tally).slope(values[1])};
  }
  ValuePairs information(const Tally& tally, const Values& values) const override {
    return {Values{precision(tally, values)}, Values{0, step(tally).information(values[1])}};
  }

  double draw(const Values& values, Random& random) const override {
    const double rate = std::gamma_distribution(values[1])(random) / values[1] * values[0];
    return PoissonDraws(rate)(random);
  }
  Emission::Place moments(const Values& values) const override {
    return {values[0], values[0] * (1 + values[0] / values[1])};
  }
  Tails log_tails(const Values& values, double k) const override {
    const double r = values[1];
    if (values[0] == 0) return certain(0, k);
    const double p = r / (r + values[0]);
    const double q = values[0] / (r + values[0]);
    if (const double none = r * log_of_ratio(p, -q); k == 0)
      return {-infinity, none, std::log(-std::expm1(none))};
    const Tails before = log_beta_tails(r, k, p, q);
    return {before.below, before.at - std::log(k), log_beta_tails(r, k + 1, p, q).above};
  }

 private:
  static InverseStep step(const Tally& tally) {
    return {tally.at[1], std::min(1 / tally.at[0], 1e9), tally.sums[1], tally.sums[2],
            tally.weight};
  }
  double precision(const Tally& tally, const Values& values) const {
    return values[0] > 0 ? tally.weight / moments({values[0], tally.at[1]}).variance : 0;
  }
};

}  // namespace

double draw_binomial(double trials, double probability, Random& random) {
  if (trials == 1) return uniform(random) < probability ? 1 : 0;
  const double rare = std::min(probability, 1 - probability);
  if (trials * rare > 60) {
    return static_cast<double>(
        std::binomial_distribution(static_cast<std::int64_t>(trials), probability)(random));
  }
  // Walking up from zero takes less time than setting that method up. Rounding can leave the
  // probabilities' sum short of the point, which is then drawn again.
  const double none = std::exp(trials * std::log1p(-rare));
  const double odds = rare / (1 - rare);
  while (true) {
    double left = uniform(random);
    double chance = none;
    for (int count = 0; chance > 0; ++count) {
      if (left < chance) return rare == probability ? count : trials - count;
      left -= chance;
      chance *= odds * (trials - count) / (count + 1);
    }
  }
}

const Law& bernoulli_law() {
  static const Bernoulli law;
  return law;
}

const Law& binomial_law() {
  static const Binomial law;
  return law;
}

const Law& poisson_law() {
  static const Poisson law;
  return law;
}

const Law& negative_binomial_law() {
  static const NegativeBinomial law;
  return law;
}

}  // namespace markovkit::detail
