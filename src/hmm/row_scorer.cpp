#include "hmm/row_scorer.hpp"

#include <algorithm>

#include "core/inputs.hpp"
#include "kernels/lines.hpp"
#include "kernels/single_row.hpp"
#include "markovkit/emission/gaussian.hpp"

namespace markovkit::detail {
namespace {

constexpr std::size_t most_remembered = 2048;

}  // namespace

RowScorer::RowScorer(std::shared_ptr<const Emission> emission)
    : emission_(std::move(emission)),
      columns_(emission_->columns()),
      regressors_(emission_->regressor_count()),
      note_lines_(emission_->note_lines()),
      lanes_(kernels::lines().lanes),
      spread_(kernels::single_row().spread),
      logs_(emission_->states()) {
  const std::size_t lines =
      columns_ + regressors_ + logs_.size() + note_lines_ + emission_->scratch_lines();
  lines_ = Array<double>::filled({lines, max_lanes}, 0);
  if (columns_ != 1 || regressors_ > 0) return;
  if (const auto* gaussian = dynamic_cast<const Gaussian*>(emission_.get())) {
    for (const double variance : gaussian->variances()) {
      normals_.push_back({gaussian->means()[normals_.size()], 1 / std::sqrt(variance),
                          -0.5 * log_two_pi - 0.5 * std::log(variance)});
    }
    return;
  }
  known_.resize(most_remembered / logs_.size());
  table_.resize(known_.size() * logs_.size());
}

const double* RowScorer::score_block(std::span<const double> row,
                                     std::span<const double> regressors) {
  if (row.size() != columns_ || regressors.size() != regressors_) return nullptr;
  double* line = lines_.data();
  Block block = {line, lanes_, max_lanes};
  for (const double value : row) {
    if (std::isinf(value)) return nullptr;
    block.has_missing = block.has_missing || std::isnan(value);
    spread_(value, std::exchange(line, line + max_lanes));
  }
  block.regressors = line;
  for (const double value : regressors) {
    if (!(std::abs(value) <= largest_input)) return nullptr;
    spread_(value, std::exchange(line, line + max_lanes));
  }
  block.notes = line + logs_.size() * max_lanes;
  block.scratch = block.notes + note_lines_ * max_lanes;
  if (!emission_->accepts(block)) return nullptr;
  emission_->log_densities(block, line);
  for (std::size_t state = 0; state < logs_.size(); ++state) logs_[state] = line[state * max_lanes];
  return logs_.data();
}

const double* RowScorer::recall(double value) {
  const auto whole = static_cast<std::uint32_t>(value);
  if (whole != value) return score_block({&value, 1}, {});
  double* own = &table_[whole * logs_.size()];
  if (known_[whole] == 0) {
    if (score_block({&value, 1}, {}) == nullptr) return nullptr;
    std::ranges::copy(logs_, own);
    known_[whole] = 1;
  }
  return own;
}

}  // namespace markovkit::detail
