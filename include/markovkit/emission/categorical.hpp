#pragma once

#include "markovkit/emission.hpp"

namespace markovkit {

/// One symbol per step.
class Categorical final : public Emission {
 public:
  /// `probabilities` is N x M with rows that sum to one. The M distinct symbols default to 0..M-1.
  explicit Categorical(Array<double> probabilities, std::vector<Symbol> symbols = {});
  /// Without this, a literal whose second row is whole numbers could also be read as symbols.
  explicit Categorical(std::initializer_list<Array<double>::Literal> rows)
      : Categorical(Array<double>(rows)) {}

  const Array<double>& probabilities() const { return probabilities_; }

  Family family() const override { return Family::categorical; }
  std::size_t states() const override { return probabilities_.shape()[0]; }
  std::size_t columns() const override { return 1; }
  Parameters parameters() const override;
  std::span<const Symbol> symbols() const override;
  std::vector<ArraySpec> arrays() const override;

  std::optional<std::size_t> find(const Symbol& symbol) const override;
  bool symbols_are_indices() const override;
  std::size_t cost() const override { return 2; }
  bool accepts(const Block& block) const override;
  std::string objection(double value) const override;
  void log_densities(const Block& block, double* out) const override;
  bool probabilities(const Block& block, double* out) const override;
  /// The expected count of each symbol in each state: M x N.
  std::size_t statistics_size() const override { return probabilities_.size(); }
  void accumulate(const Block& block, const double* weights,
                  std::span<double> statistics) const override;
  std::shared_ptr<const Emission> maximize(std::span<const double> statistics,
                                           const detail::Rules& rules,
                                           Findings& findings) const override;
  std::vector<std::vector<double>> gradient(std::span<const double> statistics,
                                            const detail::Rules& rules) const override;
  std::vector<Evidence> evidence(std::span<const double> statistics,
                                 const detail::Rules& rules) const override;
  void sample(std::span<const std::int32_t> states, Random& random, double* out) const override;

 private:
  struct Alphabet;
  struct Tables;

  void adopt(Array<double> probabilities);

  Array<double> probabilities_;
  std::shared_ptr<const Alphabet> alphabet_;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace markovkit
