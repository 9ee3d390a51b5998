#include "markovkit/emission/gaussian_mixture.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "core/fail.hpp"
#include "core/probabilities.hpp"
#include "emission/common.hpp"
#include "emission/marginal.hpp"
#include "emission/normals.hpp"
#include "kernels/exponentials.hpp"
#include "parameters/distributions.hpp"

namespace markovkit {

namespace {

/// The weight of each component, with the prior's counts.
std::vector<double> counts_of(const Array<double>& weights, std::span<const double> statistics,
                              const detail::Rules& rules) {
  const auto counts = statistics.first(weights.size());
  return with_prior_counts(rules["weights"], {counts.begin(), counts.end()}, weights);
}

}  // namespace

GaussianMixture::GaussianMixture(Array<double> weights, const Array<double>& means,
                                 const Array<double>& variances, const Array<double>& covariances)
    : GaussianMixture(std::move(weights),
                      std::make_shared<const detail::Normals>(2, means, variances, covariances)) {}

GaussianMixture::GaussianMixture(Array<double> weights,
                                 std::shared_ptr<const detail::Normals> normals)
    : weights_(std::move(weights)), normals_(std::move(normals)) {
  const Shape& shape = normals_->means().shape();
  if (weights_.shape() != Shape{shape[0], shape[1]}) {
    detail::fail("weights has the shape {}, but means has {} states of {} components",
                 to_string(weights_.shape()), shape[0], shape[1]);
  }
  detail::check_distributions("weights", weights_);
  for (const double weight : weights_) log_weights_.push_back(std::log(weight));
}

const Array<double>& GaussianMixture::means() const {
  return normals_->means();
}
Array<double> GaussianMixture::variances() const {
  return normals_->variances();
}
Array<double> GaussianMixture::covariances() const {
  return normals_->covariances();
}
Covariance GaussianMixture::covariance() const {
  return normals_->form();
}
std::size_t GaussianMixture::columns() const {
  return normals_->columns();
}
std::size_t GaussianMixture::cost() const {
  return 40 + components() * normals_->cost();
}
std::size_t GaussianMixture::scratch_lines() const {
  return normals_->scratch_lines();
}

Parameters GaussianMixture::parameters() const {
  Parameters all = normals_->parameters();
  all.emplace("weights", weights_);
  return all;
}

std::vector<ArraySpec> GaussianMixture::arrays() const {
  std::vector<ArraySpec> all = normals_->arrays();
  all.push_back({"weights", Domain::distribution});
  return all;
}

std::size_t GaussianMixture::statistics_size() const {
  return weights_.size() + normals_->statistics_size();
}

void GaussianMixture::log_densities(const Block& block, double* out) const {
  normals_->log_densities(block, block.notes);
  for (std::size_t state = 0; state < states(); ++state) {
    const std::size_t first = state * components();
    kernels::exponentials().mix(
        detail::lines_of(block, block.notes + first * block.stride, components()),
        &log_weights_[first], out + state * block.stride);
  }
}

void GaussianMixture::accumulate(const Block& block, const double* weights,
                                 std::span<double> statistics) const {
  for (std::size_t state = 0; state < states(); ++state) {
    const std::size_t first = state * components();
    kernels::lines().weigh(
        detail::lines_of(block, block.notes + first * block.stride, components()),
        weights + state * block.stride, &statistics[first]);
  }
  normals_->accumulate(block, block.notes, statistics.subspan(weights_.size()));
}

std::shared_ptr<const Emission> GaussianMixture::maximize(std::span<const double> statistics,
                                                          const detail::Rules& rules,
                                                          Findings& findings) const {
  Array<double> weights = weights_;
  set_proportions(rules["weights"], counts_of(weights_, statistics, rules), weights);
  constexpr double negligible = 1e-6;
  // A component whose fixed weight keeps every row from it is left with its prior's matrix. That
  // may be singular, but it is no collapse, as no row feels the floor.
  const auto is_shut_out = [&](const Finding& finding) {
    if (finding.kind != Finding::Kind::collapsed || covariance() == Covariance::tied) return false;
    const std::size_t at = finding.state * components() + finding.component;
    return rules["weights"].fixed(at) && std::max(weights[at], statistics[at]) < negligible;
  };
  Findings found;
  auto normals = normals_->maximize(statistics.subspan(weights_.size()), rules, found);
  std::ranges::remove_copy_if(found, std::back_inserter(findings), is_shut_out);
  return std::make_shared<GaussianMixture>(std::move(weights), std::move(normals));
}

std::vector<std::vector<double>> GaussianMixture::gradient(std::span<const double> statistics,
                                                           const detail::Rules& rules) const {
  auto all = normals_->gradient(statistics.subspan(weights_.size()), rules);
  all.push_back(detail::proportion_gradient(counts_of(weights_, statistics, rules), weights_));
  return all;
}

std::vector<Evidence> GaussianMixture::evidence(std::span<const double> statistics,
                                                const detail::Rules& rules) const {
  auto all = normals_->evidence(statistics.subspan(weights_.size()), rules);
  all.push_back(detail::proportion_evidence(counts_of(weights_, statistics, rules), weights_));
  return all;
}

double GaussianMixture::log_prior(const detail::Rules& rules) const {
  return normals_->log_prior(rules);
}

void GaussianMixture::sample(std::span<const std::int32_t> states, Random& random,
                             double* out) const {
  const detail::IndexSampler sampler(weights_);
  std::vector<std::int32_t> chosen;
  chosen.reserve(states.size());
  for (const std::size_t state : states) {
    chosen.push_back(static_cast<std::int32_t>(state * components() + sampler.draw(state, random)));
  }
  normals_->sample(chosen, random, out);
}

std::shared_ptr<const detail::Marginal> GaussianMixture::marginal(std::size_t state,
                                                                  std::size_t column) const {
  std::vector<std::shared_ptr<const detail::Marginal>> parts(components());
  for (std::size_t k = 0; k < parts.size(); ++k)
    parts[k] = normals_->marginal(state * components() + k, column);
  return detail::mixed_marginal(detail::Marginals(std::move(parts)), weights_.row(state));
}

}  // namespace markovkit
