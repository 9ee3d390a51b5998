#pragma once

#include "markovkit/emission.hpp"

namespace markovkit {

/// Counts, independent between columns given the state.
class Poisson final : public Emission {
 public:
  /// `rates` is N or N x D. A rate may be zero.
  explicit Poisson(Array<double> rates);

  const Array<double>& rates() const { return rates_; }

  Family family() const override { return Family::poisson; }
  std::size_t states() const override { return rates_.shape()[0]; }
  std::size_t columns() const override { return rates_.size() / states(); }
  Parameters parameters() const override;
  std::vector<ArraySpec> arrays() const override;

  bool accepts(const Block& block) const override;
  std::string objection(double value) const override;
  void log_densities(const Block& block, double* out) const override;
  /// For each state, the D columns' weights, then their weighted sums, then those of their squares.
  std::size_t statistics_size() const override { return 3 * rates_.size(); }
  void accumulate(const Block& block, const double* weights,
                  std::span<double> statistics) const override;
  std::shared_ptr<const Emission> maximize(std::span<const double> statistics,
                                           const detail::Rules& rules,
                                           Findings& findings) const override;
  std::vector<std::vector<double>> gradient(std::span<const double> statistics,
                                            const detail::Rules& rules) const override;
  std::vector<Evidence> evidence(std::span<const double> statistics,
                                 const detail::Rules& rules) const override;
  double log_prior(const detail::Rules& rules) const override;
  void sample(std::span<const std::int32_t> states, Random& random, double* out) const override;
  std::shared_ptr<const detail::Marginal> marginal(std::size_t state,
                                                   std::size_t column) const override;

 private:
  Array<double> rates_;
  std::vector<double> log_rates_;
};

}  // namespace markovkit
