#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/numbers.hpp"
#include "kernels/lines.hpp"
#include "markovkit/emission.hpp"
#include "numeric/special.hpp"

namespace markovkit::detail {

/// The longest line that `Marginal::tail_lines` takes.
inline constexpr std::size_t most_tail_rows = 256;

/// The distribution of one column in one state. Residuals and forecasts need nothing else of a
/// family.
class Marginal {
 public:
  virtual ~Marginal() = default;

  virtual double mean() const = 0;
  virtual double variance() const = 0;
  /// Whether its values are whole numbers.
  virtual bool discrete() const { return false; }
  struct Range {
    /// No value lies outside these.
    double least = -infinity;
    double most = infinity;
    /// Whether any value can have a probability of its own.
    bool has_steps = false;
  };
  virtual Range range() const { return {.has_steps = discrete()}; }
  /// Makes values of the data what `tails` takes: an angle is brought between -pi and pi.
  virtual void wrap(std::span<double> /*values*/) const {}
  virtual Tails tails(double value) const = 0;
  /// Their logs. A family overrides this to stay accurate where `tails` underflows.
  virtual Tails log_tails(double value) const;
  /// Writes the three tails of each of a line of values. Those of a missing one may be anything.
  virtual void tail_lines(const double* values, kernels::Lines out) const;
};

/// The marginals of some alternatives, such as states or components, to be mixed with any weights.
class Marginals {
 public:
  explicit Marginals(std::vector<std::shared_ptr<const Marginal>> parts)
      : parts_(std::move(parts)) {}
  /// One column in every state. Throws InputError for symbols, which have no order.
  Marginals(const Emission& emission, std::size_t column);

  std::size_t size() const { return parts_.size(); }
  const Marginal& operator[](std::size_t part) const { return *parts_[part]; }
  bool discrete() const { return parts_[0]->discrete(); }

  /// Weights sum to one.
  double mean(std::span<const double> weights) const;
  double variance(std::span<const double> weights) const;
  Tails tails(std::span<const double> weights, double value) const;
  Tails log_tails(std::span<const double> log_weights, double value) const;
  /// The least value that leaves at least `tail` at or below it; with `upper`, at most `tail`
  /// above.
  double quantile(std::span<const double> weights, double tail, bool upper) const;

 private:
  std::vector<std::shared_ptr<const Marginal>> parts_;
};

std::shared_ptr<const Marginal> normal_marginal(double mean, double variance);
std::shared_ptr<const Marginal> mixed_marginal(Marginals parts, std::span<const double> weights);

}  // namespace markovkit::detail
