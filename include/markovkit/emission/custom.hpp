#pragma once

#include "markovkit/emission.hpp"

/// Emissions of one's own: log-densities that are worked out beforehand, or a class that gives
/// them.
namespace markovkit {

/// The data are the log-densities themselves, T x N. Minus infinity is impossible, and a row of NaN
/// is missing. Training estimates the chain alone.
class LogDensities final : public Emission {
 public:
  explicit LogDensities(std::size_t states);

  Family family() const override { return Family::log_densities; }
  std::size_t states() const override { return states_; }
  std::size_t columns() const override { return states_; }
  Parameters parameters() const override { return {{"states", Array<double>{states_}}}; }
  std::vector<ArraySpec> arrays() const override { return {}; }

  bool accepts(const Block& block) const override;
  std::string objection_to_row(std::span<const double> row) const override;
  std::size_t cost() const override { return 16; }
  void log_densities(const Block& block, double* out) const override;
  std::size_t statistics_size() const override { return 0; }
  void accumulate(const Block& /*block*/, const double* /*weights*/,
                  std::span<double> /*statistics*/) const override {}
  std::shared_ptr<const Emission> maximize(std::span<const double> /*statistics*/,
                                           const detail::Rules& /*rules*/,
                                           Findings& /*findings*/) const override {
    return std::make_shared<LogDensities>(*this);
  }
  std::vector<std::vector<double>> gradient(std::span<const double> /*statistics*/,
                                            const detail::Rules& /*rules*/) const override {
    return {};
  }
  std::vector<Evidence> evidence(std::span<const double> /*statistics*/,
                                 const detail::Rules& /*rules*/) const override {
    return {};
  }
  /// These two throw InputError.
  void sample(std::span<const std::int32_t> states, Random& random, double* out) const override;
  std::shared_ptr<const detail::Marginal> marginal(std::size_t state,
                                                   std::size_t column) const override;

 private:
  std::size_t states_;
};

/// "real", "positive", "non-negative", "probability", "distribution" or "covariance".
std::string_view to_string(Domain domain);
Domain parse_domain(std::string_view name);

/// A family of one's own. Override `log_density` to score and decode, and `with_parameters` as well
/// to train. Training differentiates the log-density numerically, so constraints and standard
/// errors need nothing more. Any thread may call any of these, several at once.
///
///     struct Laplace : CustomEmission {
///       explicit Laplace(Parameters p)
///           : CustomEmission("Laplace", {{"locations"}, {"scales", Domain::positive}}, p) {}
///       double log_density(std::span<const double> row, std::size_t state) const override {
///         const double scale = array(1)[state];
///         return -std::abs(row[0] - array(0)[state]) / scale - std::log(2 * scale);
///       }
///       std::shared_ptr<const Emission> with_parameters(Parameters p) const override {
///         return std::make_shared<Laplace>(std::move(p));
///       }
///     };
///
/// A model file keeps the name and the arrays. Loading runs no code, so it gives a plain
/// CustomEmission, which refuses to score until `HMM::with_parameters` has replaced it.
class CustomEmission : public Emission, public std::enable_shared_from_this<CustomEmission> {
 public:
  /// Each array's first axis runs over the states, and a state's density depends on its own entries
  /// only, of which there are at most 64. Their domain is real, positive, non-negative or
  /// probability. There are at most 65,536 columns. `states` is needed only without arrays.
  CustomEmission(std::string name, std::vector<ArraySpec> arrays, Parameters parameters,
                 std::size_t columns = 1, std::size_t states = 0);

  const std::string& name() const { return name_; }
  /// One of `arrays()`.
  const Array<double>& array(std::size_t index) const { return values_[index]; }

  /// Minus infinity for what is impossible. A row that is wholly missing is never asked about; in
  /// one that is partly missing, the NaN values are to be marginalised.
  virtual double log_density(std::span<const double> row, std::size_t state) const;
  /// The same for a T x D block of rows, as T x N. Override this instead to work in bulk.
  virtual Array<double> log_densities_of(const Array<double>& rows) const;
  /// For sampling, the bootstrap and aligning: a row for each of these states, T x D.
  virtual Array<double> draw(std::span<const std::int32_t> states, Random& random) const;
  /// For residuals and forecast intervals: the probability of this value of a column, or less.
  virtual double cdf(double value, std::size_t state, std::size_t column) const;
  /// For forecasts: the mean and variance of a column, which by default are NaN.
  virtual Place moments(std::size_t state, std::size_t column) const;
  /// Whether the values are whole numbers, each with a probability of its own.
  virtual bool discrete() const { return false; }
  std::shared_ptr<const Emission> with_parameters(Parameters parameters) const override;

  Family family() const final { return Family::custom; }
  std::size_t states() const final { return states_; }
  std::size_t columns() const final { return columns_; }
  Parameters parameters() const final;
  std::vector<ArraySpec> arrays() const final { return specs_; }

  std::size_t cost() const override { return 100 * (1 + columns_); }
  void log_densities(const Block& block, double* out) const final;
  /// For each state: its weight, the sum of its log-densities, and their derivatives.
  std::size_t statistics_size() const final;
  void accumulate(const Block& block, const double* weights,
                  std::span<double> statistics) const final;
  std::shared_ptr<const Emission> maximize(std::span<const double> statistics,
                                           const detail::Rules& rules,
                                           Findings& findings) const final;
  bool maximizes_exactly() const final { return specs_.empty(); }
  std::vector<std::vector<double>> gradient(std::span<const double> statistics,
                                            const detail::Rules& rules) const final;
  std::vector<Evidence> evidence(std::span<const double> statistics,
                                 const detail::Rules& rules) const final;
  void sample(std::span<const std::int32_t> states, Random& random, double* out) const final;
  /// It refers to this emission, which must outlive it.
  std::shared_ptr<const detail::Marginal> marginal(std::size_t state,
                                                   std::size_t column) const final;
  /// The moments if they are known, and otherwise the first array.
  Place place(std::size_t state, std::size_t column) const override;

 private:
  std::string name_;
  std::vector<ArraySpec> specs_;
  std::vector<Array<double>> values_;
  std::size_t columns_, states_;
};

}  // namespace markovkit
