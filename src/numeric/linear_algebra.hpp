#pragma once

#include <cstddef>
#include <span>
#include <vector>

/// Small dense factorisations. Matrices are row-major, `size` x `size`, and overwritten in place.
namespace markovkit::detail {

/// The lower Cholesky factor of a symmetric matrix. False if it is not positive definite.
bool cholesky(std::span<double> matrix, std::size_t size);

void invert_lower(std::span<double> matrix, std::size_t size);

/// Raises the eigenvalues of a symmetric matrix to at least `least`, and says how many were less.
std::size_t raise_eigenvalues(std::span<double> matrix, std::size_t size, double least);

/// Overwrites `vector` with the solution x of matrix x = vector. It may hold several, one after
/// another.
void solve(std::span<double> matrix, std::span<double> vector);

/// The same for a symmetric matrix that is positive definite at any scale of its rows. An unknown
/// whose row is zero is set to zero.
void solve_positive(std::span<double> matrix, std::span<double> vector);

/// The product of two matrices, the left with `inner` columns and the right with as many rows.
std::vector<double> multiply(std::span<const double> left, std::span<const double> right,
                             std::size_t inner);

/// The rising eigenvalues of a symmetric matrix, whose rows become the eigenvectors.
std::vector<double> diagonalize(std::span<double> matrix, std::size_t size);

/// Brings a matrix of small whole numbers, of any height, to reduced row echelon form. Returns the
/// column of each pivot.
std::vector<std::size_t> row_reduce(std::span<double> matrix, std::size_t columns);

}  // namespace markovkit::detail
