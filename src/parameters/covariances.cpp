#include "parameters/covariances.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "numeric/linear_algebra.hpp"

namespace markovkit::detail {
namespace {

/// The most by which a variance may exceed the one given the other columns. A collapse stops here,
/// well before rounding could decide whether the matrix is positive definite.
constexpr double most_inflation = 1e11;

/// Fisher scoring, with steps shortened until they gain.
class Climb {
 public:
  Climb(const Cluster& cluster, std::size_t side, std::span<const double> scatters,
        std::span<const double> rows, std::span<double> covariances)
      : cluster_(cluster), side_(side), scatters_(scatters), rows_(rows), values_(covariances) {}

  void run() {
    std::vector<double> x(cluster_.variables);
    cluster_.for_each_free([&](auto entry, auto variable) { x[variable] = values_[entry]; });
    double reached = try_values(x);
    for (int iteration = 0; iteration < 100; ++iteration) {
      std::vector<double> step = scoring_step();
      std::vector<double> next(x.size());
      double gain = -1;
      for (int halving = 0; halving < 40 && !(gain >= 0); ++halving) {
        std::ranges::transform(x, step, next.begin(), std::plus());
        gain = try_values(next) - reached;
        for (double& change : step) change /= 2;
      }
      if (gain >= 0) x = next;
      reached = try_values(x);
      if (!(gain > 1e-11)) break;
    }
  }

 private:
  std::span<const double> matrix(std::span<const double> all, std::size_t block) const {
    return all.subspan(block * side_ * side_, side_ * side_);
  }

  double try_values(std::span<const double> x) {
    cluster_.for_each_free([&](auto entry, auto variable) { values_[entry] = x[variable]; });
    double total = 0;
    for (const std::size_t block : cluster_.blocks) {
      const std::span<const double> covariance = matrix(values_, block);
      const Precision precision(covariance, side_);
      if (!precision.definite) return -infinity;
      for (std::size_t k = 0; k < covariance.size(); k += side_ + 1) {
        if (covariance[k] * precision.matrix[k] > most_inflation) return -infinity;
      }
      total += precision.log_density(matrix(scatters_, block), rows_[block]);
    }
    return total;
  }

  std::vector<double> scoring_step() const {
    const std::size_t size = cluster_.variables;
    std::vector<double> step(size);
    std::vector<double> information(size * size);
    for (std::size_t k = 0; k < cluster_.blocks.size(); ++k) {
      const std::size_t block = cluster_.blocks[k];
      const Precision precision(matrix(values_, block), side_);
      cluster_.add_block(
          k, precision.gradient(matrix(scatters_, block), rows_[block]),
          [&](auto a, auto b) { return rows_[block] * precision.information(a, b); }, step,
          information);
    }
    solve_positive(information, step);
    return step;
  }

  const Cluster& cluster_;
  std::size_t side_;
  std::span<const double> scatters_, rows_;
  std::span<double> values_;
};

}  // namespace

Precision::Precision(std::span<const double> covariance, std::size_t side)
    : matrix(side * side), side_(side) {
  std::vector<double> scales(side);
  for (std::size_t i = 0; i < side; ++i) scales[i] = 1 / std::sqrt(covariance[i * (side + 1)]);
  std::vector<double> factor(side * side);
  for (std::size_t k = 0; k < factor.size(); ++k) {
    factor[k] = covariance[k] * scales[k / side] * scales[k % side];
  }
  definite = cholesky(factor, side);
  if (!definite) return;
  invert_lower(factor, side);
  for (std::size_t k = 0; k < side; ++k) {
    double* line = &factor[k * side];
    for (std::size_t i = 0; i <= k; ++i) line[i] *= scales[i];
    log_determinant -= 2 * std::log(line[k]);
    for (std::size_t i = 0; i <= k; ++i) {
      for (std::size_t j = 0; j <= k; ++j) matrix[i * side + j] += line[i] * line[j];
    }
  }
}

double Precision::log_density(std::span<const double> scatter, double rows) const {
  return -std::inner_product(matrix.begin(), matrix.end(), scatter.begin(),
                             rows * log_determinant) /
         2;
}

std::vector<double> Precision::gradient(std::span<const double> scatter, double rows) const {
  // (P S - rows I) P / 2.
  std::vector<double> left = multiply(matrix, scatter, side_);
  for (std::size_t i = 0; i < side_; ++i) left[i * (side_ + 1)] -= rows;
  for (double& value : left) value /= 2;
  return multiply(left, matrix, side_);
}

double Precision::information(std::size_t first, std::size_t second) const {
  return matrix[first / side_ * side_ + second / side_] *
         matrix[first % side_ * side_ + second % side_] / 2;
}

bool is_symmetric(std::span<const double> covariance, std::size_t side) {
  for (std::size_t i = 0; i < side; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const double unit =
          std::sqrt(covariance[i * (side + 1)]) * std::sqrt(covariance[j * (side + 1)]);
      if (std::abs(covariance[i * side + j] - covariance[j * side + i]) > 1e-12 * unit)
        return false;
    }
  }
  return true;
}

bool is_one_free_matrix(const Cluster& cluster, std::size_t side) {
  const auto same = [&](const std::vector<Cluster::Member>& members) {
    return std::ranges::equal(members, cluster.members[0], {}, &Cluster::Member::variable,
                              &Cluster::Member::variable);
  };
  return cluster.variables == side * (side + 1) / 2 && std::ranges::all_of(cluster.members, same);
}

void climb_covariances(const Cluster& cluster, std::size_t side, std::span<const double> scatters,
                       std::span<const double> rows, std::span<double> covariances) {
  cluster.check_solvable("covariances");
  Climb(cluster, side, scatters, rows, covariances).run();
}

void restore_definiteness(const ArrayRules& rules, ParameterArray& array) {
  const std::size_t side = array.shape.back();
  for (const Cluster& cluster : rules.clusters(array.offsets)) {
    const auto faulty = [&](std::size_t block) {
      return !Precision({&array.values[array.offsets[block]], side * side}, side).definite;
    };
    for (int attempt = 0;; ++attempt) {
      const auto found = std::ranges::find_if(cluster.blocks, faulty);
      if (found == cluster.blocks.end()) break;
      if (attempt == 400) {
        fail(
            "the constraints on {} cannot hold: the matrix that starts at {} is not positive "
            "definite with them",
            array.spec.name, array.name(array.offsets[*found]));
      }
      cluster.for_each_free([&](std::size_t entry, std::size_t) {
        array.values[entry] *= array.mirror(entry) == entry ? 1.5 : 0.5;
      });
    }
  }
}

}  // namespace markovkit::detail
