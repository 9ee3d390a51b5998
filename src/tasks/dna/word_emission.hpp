#pragma once

#include <memory>
#include <utility>

#include "markovkit/emission.hpp"
#include "tasks/dna/parts.hpp"

namespace markovkit::detail::dna {

/// The engine's view of a DNA model's emission. A value is a word.
class WordEmission final : public Emission {
 public:
  explicit WordEmission(std::shared_ptr<const WordTables> tables) : tables_(std::move(tables)) {}

  Family family() const override { return Family::custom; }
  std::size_t states() const override { return tables_->states; }
  std::size_t columns() const override { return 1; }
  std::size_t cost() const override { return 2; }
  void log_densities(const Block& block, double* out) const override;
  bool probabilities(const Block& block, double* out) const override;

  // The engine neither trains nor samples it.

  std::size_t statistics_size() const override { return 0; }
  void accumulate(const Block& /*block*/, const double* /*weights*/,
                  std::span<double> /*statistics*/) const override {}
  Parameters parameters() const override { return {}; }
  std::vector<ArraySpec> arrays() const override { return {}; }
  std::shared_ptr<const Emission> maximize(std::span<const double> statistics, const Rules& rules,
                                           Findings& findings) const override;
  std::vector<std::vector<double>> gradient(std::span<const double> /*statistics*/,
                                            const Rules& /*rules*/) const override {
    return {};
  }
  std::vector<Evidence> evidence(std::span<const double> /*statistics*/,
                                 const Rules& /*rules*/) const override {
    return {};
  }
  /// Leaves `out` at zero, for the model to fill in given the states.
  void sample(std::span<const std::int32_t> states, Random& random, double* out) const override;

 private:
  void look_up(const Array<double>& table, const Block& block, double* out) const;

  std::shared_ptr<const WordTables> tables_;
};

}  // namespace markovkit::detail::dna
