#include "numeric/eigenvalues.hpp"

#include <Eigen/Eigenvalues>

#include <vector>
#include "markovkit/error.hpp"
#include "numeric/aside.hpp"

namespace markovkit::detail {

namespace {

std::complex<double> find_largest_eigenvalue(std::span<const double> matrix, std::size_t size) {
  const auto extent = static_cast<Eigen::Index>(size);
  Eigen::MatrixXd shifted = Eigen::Map<const Eigen::MatrixXd>(matrix.data(), extent, extent);
  // Eigen's test for convergence is relative to the diagonal, so it can fail on a cluster of
  // eigenvalues at zero. A shift moves them away.
  const double shift = shifted.cwiseAbs().maxCoeff();
  shifted.diagonal().array() += shift;
  const Eigen::EigenSolver<Eigen::MatrixXd> solver(shifted, false);
  if (solver.info() != Eigen::Success) throw InputError("the eigenvalues could not be found");
  std::complex<double> largest = 0;
  for (const std::complex<double>& value : solver.eigenvalues()) {
    if (std::abs(value - shift) > std::abs(largest)) largest = value - shift;
  }
  return largest;
}

}  // namespace

std::complex<double> largest_eigenvalue(std::span<const double> matrix, std::size_t size) {
  std::vector<double> copy(matrix.begin(), matrix.end());
  return factorize_aside(
      copy, size, [size](std::span<double> own) { return find_largest_eigenvalue(own, size); });
}

}  // namespace markovkit::detail
