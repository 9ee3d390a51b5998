#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/workers.hpp"
#include "kernels/products.hpp"
#include "transition/analysis/rates.hpp"

/// Grassmann, Taksar and Heyman's elimination on a whole matrix of plain numbers. What gives an
/// optional result gives none if those are too narrow, or if some state does not lead to state 0.
namespace markovkit::detail {

/// Whether a chain is best taken as a whole matrix.
inline bool suits_dense(std::size_t states, std::size_t edges) {
  return states <= 1500 && states * states <= 16 * edges;
}

/// Takes out the states from `size - 1` down to `kept` of a row-major matrix whose rows have
/// `width` entries; those beyond `size` are passed on like moves. Row k is left with its rate of
/// leaving on the diagonal, and the rest of it divided by that rate unless it is zero. Column k is
/// left with the rates into k at that moment. The diagonal is not read.
void eliminate_dense(std::span<double> matrix, std::size_t size, std::size_t width,
                     std::size_t kept, Workers* workers = nullptr);

/// After that, adds to each row of `totals` from `kept` on the earlier rows, in the shares with
/// which its state moves to theirs.
void substitute_dense(kernels::Strided<const double> matrix, std::size_t size, std::size_t kept,
                      kernels::Strided<double> totals, std::size_t columns, Workers& workers);

/// Whether no product of two of these numbers can underflow.
bool multiply_safely(std::span<const double> values);

/// Numbers in proportion to the stationary distribution of a square matrix.
std::optional<std::vector<Wide>> dense_masses(Array<double> matrix, Workers* workers);

/// From each of `states`, the expected totals of the columns of `rewards` until the chain first
/// leaves them. Both have a row per listed state. There is no result unless `suits_dense`.
std::optional<Array<double>> dense_totals(const Transitions& transitions,
                                          std::span<const State> states,
                                          const Array<double>& rewards, Workers& workers);

}  // namespace markovkit::detail
