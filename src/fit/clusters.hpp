#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fit/supervisor.hpp"
#include "markovkit/emission.hpp"

/// Rough groupings of rows, from which training starts. Single precision is enough for them, and
/// its rounding hides that of a change of units.
namespace markovkit::detail {

/// One feature, with an entry per row.
using Line = std::vector<float>;
using Lines = std::vector<Line>;
using Groups = std::vector<std::int32_t>;

/// Gives mean zero and, unless the line is constant, variance one.
void standardize(Line& line);
/// Makes standardised lines uncorrelated.
void whiten(Lines& lines);
/// A moving average that reaches about `reach` rows each way.
void smooth(Line& line, double reach);

/// k-means from spread-out centres. Zero `rounds` leaves the centres where they were drawn.
Groups k_means(const Lines& lines, std::size_t groups, std::size_t rounds, Random& random,
               const Supervisor& supervisor);

/// Group 1 holds the `count` rows nearest to a row that is likely to be an unusual one.
Groups patch(const Lines& lines, std::size_t count, Random& random);

/// The row within (first, last) before and after which the means of the lines differ most surely.
std::size_t best_cut(const Lines& lines, std::size_t first, std::size_t last);

/// An index drawn in proportion to its weight; any one if there is no weight.
std::size_t draw_index(std::span<const double> weights, Random& random);
/// A number between two positive ones, uniform in its logarithm.
double log_uniform(double low, double high, Random& random);

}  // namespace markovkit::detail
