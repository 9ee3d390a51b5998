#pragma once

#include <cstddef>
#include <span>

/// Small dense factorisations. Matrices are row-major, `size` x `size`, and overwritten in place.
namespace markovkit::detail {

/// The lower Cholesky factor of a symmetric matrix. False if it is not positive definite.
bool cholesky(std::span<double> matrix, std::size_t size);

void invert_lower(std::span<double> matrix, std::size_t size);

/// Raises the eigenvalues of a symmetric matrix to at least `least`, and says how many were less.
std::size_t raise_eigenvalues(std::span<double> matrix, std::size_t size, double least);

/// Overwrites `vector` with the solution x of matrix x = vector.
void solve(std::span<double> matrix, std::span<double> vector);

}  // namespace markovkit::detail
