#pragma once

#include <span>
#include <vector>

#include "parameters/rules.hpp"

/// Rows of probabilities that sum to one, estimated from counts under constraints and priors. Row r
/// runs from `offsets[r]` up to `offsets[r + 1]`.
namespace markovkit::detail {

/// The counts with the prior's added, except where the probability is zero.
std::vector<double> with_prior_counts(const ArrayRules& rules, std::vector<double> counts,
                                      std::span<const double> probabilities);

/// Maximises sum counts log p over the `probabilities`, which must meet the constraints already.
/// Returns the rows that have no counts, and so keep their values.
std::vector<std::size_t> set_proportions(const ArrayRules& rules, std::span<const double> counts,
                                         std::span<const std::size_t> offsets,
                                         std::span<double> probabilities);

/// The same for a vector, or the rows of a matrix.
std::vector<std::size_t> set_proportions(const ArrayRules& rules, std::span<const double> counts,
                                         Array<double>& probabilities);

/// The derivatives of sum counts log p, with 0 for a probability of zero.
std::vector<double> proportion_gradient(std::vector<double> counts,
                                        std::span<const double> probabilities);
Evidence proportion_evidence(std::span<const double> counts, std::span<const std::size_t> offsets,
                             std::span<const double> probabilities);
Evidence proportion_evidence(std::span<const double> counts, const Array<double>& probabilities);

/// Fixes at zero the rest of each row whose fixed entries sum to one. Throws InputError if they
/// cannot be part of a distribution.
void settle_full_rows(ArrayRules& rules, const ParameterArray& array);
/// Makes the rows sum to one again once entries have been fixed and tied, or throws InputError.
void restore_sums(const ArrayRules& rules, ParameterArray& array);
std::size_t free_probabilities(const ArrayRules& rules, const ParameterArray& array);

}  // namespace markovkit::detail
