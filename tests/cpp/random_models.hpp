#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <markovkit/markovkit.hpp>
#include <random>
#include <vector>

namespace mk = markovkit;

/// Runs `test` once for each SIMD target of this machine. Models must be built inside it, because
/// they remember their layouts.
void on_every_target(const std::function<void()>& test);

/// Whether each entry is within the tolerance, which is relative above one.
testing::AssertionResult close(std::span<const double> expected, std::span<const double> actual,
                               double tolerance = 1e-10);

enum class Structure { dense, sticky, zeros, tiny, left_to_right, blocks, cycle, banded, sparse };
inline constexpr int structure_count = 9;

/// An emission family in one of its forms.
struct Kind {
  mk::Family family = mk::Family::gaussian;
  mk::Covariance covariance = mk::Covariance::diagonal;
  /// Columns, or the size of the alphabet.
  std::size_t size = 1;
};

/// The categorical, Gaussian and Poisson families in every form, and in sizes that reach each
/// branch of their kernels.
std::vector<Kind> all_kinds();
/// The emissions that take regressors, of which `Maker` gives them two.
std::vector<Kind> regression_kinds();
std::string name_of(const Kind& kind);

/// Seeded models and data.
class Maker {
 public:
  explicit Maker(std::uint64_t seed) : random_(seed) {}

  double uniform(double low = 0, double high = 1) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  std::size_t between(std::size_t low, std::size_t high) {
    return low + random_() % (high - low + 1);
  }

  mk::Array<double> transitions(std::size_t states, Structure structure);
  /// States lie about `separation` standard deviations apart.
  std::shared_ptr<const mk::Emission> emission(std::size_t states, const Kind& kind,
                                               double separation);
  mk::HMM model(std::size_t states, Structure structure, const Kind& kind, double separation);

  /// Random regressors for so many rows, if the emission takes any.
  mk::Inputs inputs(const mk::Emission& emission, std::size_t rows);
  /// Draws from a model, with this share of the values missing.
  mk::Sequences data(const mk::HMM& source, const std::vector<std::size_t>& lengths,
                     double missing = 0);
  /// Draws from the same emission under a chain that may go anywhere, which the model finds
  /// unlikely.
  mk::Sequences hostile_data(const mk::HMM& model, const std::vector<std::size_t>& lengths,
                             double missing = 0);

 private:
  std::shared_ptr<const mk::Emission> regression(std::size_t states, const Kind& kind,
                                                 double separation);
  mk::Array<double> filled(mk::Shape shape, double low, double high);
  mk::Array<double> distributions(std::size_t rows, std::size_t size, double sharpness);
  mk::Array<double> covariances(mk::Shape leading, std::size_t columns);

  std::mt19937_64 random_;
};
