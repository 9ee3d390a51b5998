// From an alignment to counts, and from counts and priors to a profile.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "chain/counting.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/workers.hpp"
#include "markovkit/profile.hpp"
#include "profile/calibration.hpp"
#include "profile/rows.hpp"

namespace markovkit {
namespace detail::profile {
namespace {

/// The weight, in sequences, of the residues that substitution would give a column (Altschul and
/// others 1997).
constexpr double substitution_weight = 10;
/// Dirichlet priors: a gap opens at one position in seventeen, and lasts about two.
constexpr std::array<double, ProfileMove::count> move_prior = {0.94, 0.03, 0.03, 0.3,
                                                               0.3,  0.5,  0.5};
/// The relative entropy in bits that a position should have, and a whole match beyond what it
/// costs to choose its ends.
constexpr double wanted_entropy = 0.6;
constexpr double wanted_total = 45;

struct Tally {
  Tally(std::size_t length, std::size_t residues)
      : matches(Array<double>::filled({length, residues}, 0)),
        moves(Array<double>::filled({length + 1, ProfileMove::count}, 0)),
        inserted(residues) {}

  Array<double> matches;
  Array<double> moves;
  std::vector<double> inserted;
};

/// One row's way through the profile.
struct RowPath {
  /// M + 2 cells: the start and the end count as matched, unless the row is a fragment there.
  std::vector<std::uint8_t> cells;
  /// The residues after each of those but the last.
  std::vector<std::vector<std::uint8_t>> insertions;

  void read(Codes row, const std::vector<std::size_t>& columns) {
    cells.assign(columns.size() + 2, 0);
    insertions.resize(columns.size() + 1);
    for (std::vector<std::uint8_t>& run : insertions) run.clear();
    if (row.front() == AlignedRows::unknown) cells.front() = AlignedRows::unknown;
    if (row.back() == AlignedRows::unknown) cells.back() = AlignedRows::unknown;
    for (std::size_t column = 0, k = 0; column < row.size(); ++column) {
      if (k < columns.size() && columns[k] == column) {
        cells[++k] = row[column];
      } else if (row[column] < AlignedRows::gap) {
        insertions[k].push_back(row[column]);
      }
    }
    // No move joins an insertion to a deletion, so the nearest inserted residue fills that gap.
    for (std::size_t k = 0; k < insertions.size(); ++k) {
      std::vector<std::uint8_t>& run = insertions[k];
      if (!run.empty() && cells[k] == AlignedRows::gap) {
        cells[k] = run.front();
        run.erase(run.begin());
      }
      if (!run.empty() && cells[k + 1] == AlignedRows::gap) {
        cells[k + 1] = run.back();
        run.pop_back();
      }
    }
  }

  /// Ambiguous letters add no emission.
  void add_to(Tally& tally, double weight, const Residues& known) const {
    const auto emit = [&](std::uint8_t code, std::span<double> counts) {
      if (code < AlignedRows::gap && known.members[code].size() == 1) {
        counts[known.members[code][0]] += weight;
      }
    };
    for (std::size_t k = 0; k < insertions.size(); ++k) {
      if (k > 0) emit(cells[k], tally.matches.row(k - 1));
      for (const std::uint8_t code : insertions[k]) emit(code, tally.inserted);
      if (cells[k] == AlignedRows::unknown || cells[k + 1] == AlignedRows::unknown) continue;
      const std::span<double> moves = tally.moves.row(k);
      const bool to_delete = cells[k + 1] == AlignedRows::gap;
      if (!insertions[k].empty()) {
        moves[ProfileMove::mi] += weight;
        moves[ProfileMove::ii] += weight * static_cast<double>(insertions[k].size() - 1);
        moves[ProfileMove::im] += weight;
      } else if (cells[k] == AlignedRows::gap) {
        moves[to_delete ? ProfileMove::dd : ProfileMove::dm] += weight;
      } else {
        moves[to_delete ? ProfileMove::md : ProfileMove::mm] += weight;
      }
    }
  }
};

/// They sum to one.
std::vector<double> row_weights(const AlignedRows& rows, const FitProfileOptions& options) {
  std::vector<double> weights = options.weights;
  if (weights.empty()) {
    weights = options.equal_weights ? std::vector(rows.rows(), 1.0) : rows.position_weights();
  } else if (options.equal_weights) {
    fail("give weights or equal_weights, not both");
  }
  if (weights.size() != rows.rows()) {
    fail("there are {} weights for {} sequences", weights.size(), rows.rows());
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!(total > 0) || !std::isfinite(total) || std::ranges::min(weights) < 0) {
    fail("weights must be finite and not negative, and not all zero");
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

std::vector<std::size_t> match_columns(const Alignment& alignment, const AlignedRows& rows,
                                       const std::vector<double>& weights,
                                       const FitProfileOptions& options) {
  if (!(options.occupancy >= 0 && options.occupancy <= 1)) {
    fail("occupancy is {}; it must be from 0 to 1", options.occupancy);
  }
  std::vector<std::size_t> columns;
  if (!options.reference) {
    columns = rows.occupied(weights, options.occupancy);
  } else if (alignment.reference.size() != rows.columns()) {
    fail(R"({}: there is no "#=GC RF" line as long as the rows)", alignment.source);
  } else {
    for (std::size_t column = 0; column < rows.columns(); ++column) {
      if (!is_alignment_gap(alignment.reference[column])) columns.push_back(column);
    }
  }
  if (columns.empty()) fail("{}: no column has enough residues to be a position", alignment.source);
  detail::check_limit(alignment.source + ": the number of positions in the profile", columns.size(),
                      Profile::max_length);
  return columns;
}

/// For each position, what its residues turn into in relatives.
Array<double> substituted(const Array<double>& counts, const Residues& known) {
  auto expected = Array<double>::filled(counts.shape(), 0);
  for (std::size_t k = 0; k < counts.shape()[0]; ++k) {
    const std::span<const double> row = counts.row(k);
    const double total = std::accumulate(row.begin(), row.end(), 0.0);
    for (std::size_t from = 0; from < row.size(); ++from) {
      const double share = total > 0 ? row[from] / total : known.background[from];
      for (std::size_t to = 0; to < row.size(); ++to) {
        expected(k, to) += share * known.substitutions(from, to);
      }
    }
  }
  return expected;
}

void normalize_counts(std::span<double> counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  for (double& count : counts) count /= total;
}

Array<double> estimate_matches(Array<double> counts, const Array<double>& expected, double weight) {
  for (std::size_t i = 0; i < counts.size(); ++i) {
    counts[i] = weight * counts[i] + substitution_weight * expected[i];
  }
  for (std::size_t k = 0; k < counts.shape()[0]; ++k) normalize_counts(counts.row(k));
  return counts;
}

Array<double> estimate_moves(Array<double> counts, double weight) {
  const std::size_t last = counts.shape()[0] - 1;
  for (std::size_t k = 0; k <= last; ++k) {
    const std::span<double> row = counts.row(k);
    for (std::size_t move = 0; move < row.size(); ++move) {
      row[move] = weight * row[move] + move_prior[move];
    }
    if (k == last) row[ProfileMove::md] = 0;
    if (k == 0 || k == last) row[ProfileMove::dd] = 0;
    for (const auto from : {row.first(3), row.subspan(3, 2), row.last(2)}) normalize_counts(from);
  }
  return counts;
}

/// The total weight, from one sequence to all of them, that comes nearest the wanted entropy.
double entropy_weight(const Array<double>& counts, const Array<double>& expected,
                      const AlignedRows& rows) {
  const auto length = static_cast<double>(counts.shape()[0]);
  const double wanted =
      std::max(wanted_entropy, (wanted_total + std::log2(length * (length + 1) / 2)) / length);
  const auto too_sharp = [&](double weight) {
    return mean_relative_entropy(estimate_matches(counts, expected, weight), rows.alphabet) >
           wanted;
  };
  double low = 1;
  auto high = static_cast<double>(rows.rows());
  if (!too_sharp(high)) return high;
  while (high > 1.0001 * low) {
    const double middle = std::sqrt(low * high);
    (too_sharp(middle) ? high : low) = middle;
  }
  return low;
}

double weighted_logs(std::span<const double> counts, std::span<const double> probabilities) {
  double total = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) total += counts[i] * std::log(probabilities[i]);
  }
  return total;
}

FitReport report_on(const ProfileParameters& model, const Tally& seen, const AlignedRows& rows) {
  const Residues& known = residues(model.alphabet);
  FitReport report;
  const double log_likelihood = weighted_logs(seen.matches, model.matches) +
                                weighted_logs(seen.moves, model.transitions) +
                                weighted_logs(seen.inserted, known.background);
  // Each position has K - 1 free emissions and four free moves, and the two ends one move more.
  const std::size_t parameters = model.matches.shape()[0] * (known.background.size() + 3) + 1;
  report.sequences = rows.rows();
  for (const std::uint8_t code : rows.cells) {
    if (code >= AlignedRows::gap) continue;
    ++report.rows;
    report.missing_values += known.members[code].size() > 1 ? 1 : 0;
  }
  const auto observed = std::max<std::size_t>(report.rows - report.missing_values, 1);
  report_counting(log_likelihood, parameters, static_cast<double>(observed), report);
  return report;
}

}  // namespace
}  // namespace detail::profile

Fit<Profile> fit_profile(const Alignment& alignment, const FitProfileOptions& options) {
  namespace own = detail::profile;
  if (const auto total = options.effective_sequences; total && !(*total > 0 && *total <= 1e12)) {
    detail::fail("effective_sequences is {}; it must be above 0 and at most 1e12", *total);
  }
  const own::AlignedRows rows(alignment, options.alphabet);
  const own::Residues& known = own::residues(rows.alphabet);
  const std::vector<double> weights = own::row_weights(rows, options);
  const std::vector<std::size_t> columns = own::match_columns(alignment, rows, weights, options);

  own::Tally weighted(columns.size(), known.background.size());
  own::Tally seen = weighted;
  own::RowPath path;
  detail::Workers progress(options.control, rows.rows());
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    path.read(rows.cells.row(row), columns);
    path.add_to(weighted, weights[row], known);
    path.add_to(seen, 1, known);
    progress.advance(1);
  }

  const Array<double> expected = own::substituted(weighted.matches, known);
  const double weight = options.effective_sequences
                            ? *options.effective_sequences
                            : own::entropy_weight(weighted.matches, expected, rows);
  ProfileParameters model = {.alphabet = rows.alphabet,
                             .matches = own::estimate_matches(weighted.matches, expected, weight),
                             .transitions = own::estimate_moves(weighted.moves, weight),
                             .name = options.name.value_or(alignment.name),
                             .accession = alignment.accession,
                             .description = alignment.description,
                             .alignment_columns = columns,
                             .sequences = rows.rows(),
                             .effective_sequences = weight,
                             .gathering = alignment.gathering};
  model.calibration = own::calibrate(model, options.seed, options.control);
  FitReport report = own::report_on(model, seen, rows);
  return {std::move(report), Profile(std::move(model))};
}

}  // namespace markovkit
