#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/numbers.hpp"
#include "emission/registry.hpp"
#include "kernels/laws.hpp"
#include "numeric/special.hpp"

namespace markovkit::detail {

/// The parameters of one column in one state, in the order of the law's arrays, and then its
/// trials.
using Values = std::array<double, 3>;
using ValuePairs = std::array<Values, 3>;

/// What an E-step found for one column in one state.
struct Tally {
  /// The parameters about which the sums were taken.
  Values at = {};
  /// Positive. It and the other sums are those that kernels/laws.hpp lists for the law.
  double weight = 0;
  const double* sums = nullptr;

  double mean(std::size_t sum) const { return sums[sum] / weight; }
};

/// A distribution of one number. Columnwise adds states, columns, missing values, inflated zeros,
/// constraints, floors and findings, the same for every law.
class Law {
 public:
  struct Traits {
    std::vector<ArraySpec> arrays;
    /// The values that it takes, and how a message describes them.
    double least = -infinity;
    double most = infinity;
    std::string_view needs = "numbers";
    /// Whether `estimate` is the maximum, rather than a step towards it.
    bool exact = true;
    /// Whether a spot is in the data's units, rather than a pure number.
    bool has_units = false;
    /// The least and the most that training makes of the last array.
    double lowest_estimate = -infinity;
    double highest_estimate = infinity;
  };

  /// Where the distribution lies, on a scale where a collapse makes the deviation vanish.
  struct Spot {
    double centre = 0;
    double deviation = infinity;
  };

  explicit Law(Traits traits) : traits_(std::move(traits)) {}
  Law(const Law&) = delete;
  Law& operator=(const Law&) = delete;
  virtual ~Law() = default;

  const Traits& traits() const { return traits_; }
  std::size_t size() const { return traits_.arrays.size(); }

  /// Parameters that resemble a column, well inside their ranges.
  virtual Values guess(const ColumnSummary& column, double trials) const = 0;
  virtual kernels::LawConstants constants(const Values& values) const = 0;

  /// The M-step without constraints.
  virtual Values estimate(const Tally& tally) const = 0;
  /// Whether an estimate is only a start for Newton's method.
  virtual bool is_rough(const Values& /*estimate*/) const { return false; }
  /// The gradient of what the M-step maximises, which at `tally.at` is that of the log-likelihood,
  /// and a positive matrix near its curvature.
  virtual Values slopes(const Tally& tally, const Values& values) const = 0;
  virtual ValuePairs information(const Tally& tally, const Values& values) const = 0;
  /// A law whose density is unbounded has both of these.
  virtual Spot spot(const Values& /*values*/) const { return {}; }
  virtual Values with_deviation(const Values& values, double /*deviation*/) const { return values; }

  virtual double draw(const Values& values, Random& random) const = 0;
  /// The mean and variance.
  virtual Emission::Place moments(const Values& values) const = 0;
  /// What states are sorted by, which must be finite.
  virtual Emission::Place place(const Values& values) const { return moments(values); }
  /// For a law of counts, `x` is whole.
  virtual Tails log_tails(const Values& values, double x) const = 0;

 private:
  Traits traits_;
};

const Law& bernoulli_law();
const Law& binomial_law();
const Law& poisson_law();
const Law& negative_binomial_law();
const Law& exponential_law();
const Law& gamma_law();
const Law& lognormal_law();
const Law& beta_law();
const Law& student_law();
const Law& von_mises_law();

/// `factor` multiplies the excess in the log-density.
inline kernels::Centre centre_at(double value, double factor) {
  const double log = std::log(value);
  return {value, 1 / value, log, value > 1e-290 && factor * (1 + std::abs(log)) > 1000};
}

/// The step of a parameter r without a sufficient statistic, whose limit at infinity is a simpler
/// law. In v = base + 1 / r the log-likelihood is taken to be -A (log v + C / v), as it is for a
/// variance. A and C match its first two derivatives by r, unless that would step too far.
class InverseStep {
 public:
  InverseStep(double at, double base, double slope, double bend, double weight);

  double best() const;
  double slope(double r) const;
  double information(double r) const;

 private:
  double base_, inverse_, pull_, stiffness_;
};

/// An emission's parameters, by column and state, with the constants of its kernels.
class LawTable {
 public:
  LawTable(Family family, Parameters parameters);

  const Law& law() const { return law_; }
  bool inflated() const { return arrays_.size() > law_.size(); }
  bool discrete() const { return discrete_; }
  double trials() const { return trials_; }
  /// The law's, and then the zeros' probabilities if they are inflated.
  std::span<const Array<double>> arrays() const { return arrays_; }
  std::size_t states() const { return arrays_[0].shape()[0]; }
  std::size_t columns() const { return entries() / states(); }
  /// An entry is state x columns + column, as in the arrays.
  std::size_t entries() const { return arrays_[0].size(); }

  Values values(std::size_t entry) const;
  double zero_probability(std::size_t entry) const {
    return inflated() ? arrays_.back()[entry] : 0;
  }
  std::span<const kernels::LawCell> column(std::size_t index) const {
    return std::span(cells_).subspan(index * states(), states());
  }

  /// The statistics of each entry.
  std::size_t width() const { return width_; }
  Tally tally(std::span<const double> statistics, std::size_t entry) const;
  /// The weight of the zeros that came from inflation.
  double added_zeros(std::span<const double> statistics, std::size_t entry) const;

 private:
  std::size_t cell_of(std::size_t entry) const {
    return entry % columns() * states() + entry / columns();
  }
  kernels::LawCell make_cell(std::size_t entry) const;

  const Law& law_;
  bool discrete_;
  std::vector<Array<double>> arrays_;
  double trials_ = 0;
  std::vector<kernels::LawCell> cells_;
  std::size_t width_ = 0;
};

inline constexpr std::string_view zero_array = "zero_probabilities";

/// Throws InputError unless it is one whole number from 1 to 2^53.
double checked_trials(const Array<double>& trials);
double draw_binomial(double trials, double probability, Random& random);
/// The marginal of one entry, to which inflation adds zeros with some probability.
std::shared_ptr<const Marginal> law_marginal(const Law& law, Support support, const Values& values,
                                             std::optional<double> zeros = {});

}  // namespace markovkit::detail
