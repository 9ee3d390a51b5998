#pragma once

#include <span>
#include <vector>

#include "parameters/rules.hpp"

/// Arrays of `side` x `side` covariance matrices whose entries may be fixed or tied.
namespace markovkit::detail {

/// A symmetric matrix's inverse and the log of its determinant, found at any scale of the columns.
struct Precision {
  Precision(std::span<const double> covariance, std::size_t side);

  /// False, and the rest meaningless, unless the matrix is positive definite.
  bool definite = false;
  std::vector<double> matrix;
  double log_determinant = 0;

  /// -(rows log det + trace(precision scatter)) / 2, and its derivatives by the covariance's
  /// entries.
  double log_density(std::span<const double> scatter, double rows) const;
  std::vector<double> gradient(std::span<const double> scatter, double rows) const;
  /// The information that one row holds about two entries of the covariance.
  double information(std::size_t first, std::size_t second) const;

 private:
  std::size_t side_;
};

bool is_symmetric(std::span<const double> covariance, std::size_t side);

/// Whether each matrix of the cluster is free throughout and tied to the others entry by entry, so
/// that pooling their scatter is the whole estimate.
bool is_one_free_matrix(const Cluster& cluster, std::size_t side);

/// Raises the normal log-density of the cluster's scatter matrices, with `rows` behind each, to a
/// maximum over its variables. The `covariances` must meet the constraints already.
void climb_covariances(const Cluster& cluster, std::size_t side, std::span<const double> scatters,
                       std::span<const double> rows, std::span<double> covariances);

/// Shrinks free covariances and widens free variances until every matrix is positive definite, or
/// throws InputError.
void restore_definiteness(const ArrayRules& rules, ParameterArray& array);

}  // namespace markovkit::detail
