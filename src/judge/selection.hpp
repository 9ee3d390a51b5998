#pragma once

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "judge/folds.hpp"
#include "markovkit/selection.hpp"

/// Choosing the size of a model of any kind. A `Kind` supplies:
///
///     Model                                  the type of model
///     counted                                what a size counts, such as "states"
///     control()                              for scoring
///     fit(data, size, like)                  a fit; `like` is null, or the one to all the data,
///                                            whose structure it keeps and whose values it ignores
///     regrow(data, smaller, larger)          a fit like `larger`, started from the smaller model
///     log_complete(model, data)              log P(data, their most probable states)
namespace markovkit::detail {

inline constexpr std::size_t default_folds = 5;

/// Sorted and distinct. Throws InputError if there are none, or one is 0.
std::vector<std::size_t> sizes_to_try(std::vector<std::size_t> sizes, std::string_view counted);
Candidate candidate_of(std::size_t size, const FitReport& fit, double log_complete);
/// Fills in the best row, and warns of whatever makes the table less than it seems.
void choose(SelectionReport& report, bool held_out, bool stopped);

/// Fits sizes in rising order, none of them ending below a sound smaller one.
template <class Kind>
class Ladder {
 public:
  using Model = typename Kind::Model;

  Ladder(const Kind& kind, const Sequences& data) : kind_(kind), data_(data) {}

  Fit<Model> next(std::size_t size, const Model* like = nullptr) {
    Fit<Model> fit = kind_.fit(data_, size, like);
    if (fit.degenerate || fit.stop_reason == StopReason::stopped) return fit;
    if (smaller_ && fit.log_likelihood < smaller_->log_likelihood)
      fit = kind_.regrow(data_, smaller_->model, fit);
    if (!smaller_ || fit.log_likelihood >= smaller_->log_likelihood) smaller_ = fit;
    return fit;
  }

 private:
  const Kind& kind_;
  const Sequences& data_;
  std::optional<Fit<Model>> smaller_;
};

/// Adds one fold's scores to the table. Returns false if the progress callback stopped a fit.
template <class Kind>
bool add_fold(const Kind& kind, const Folds& folds, std::size_t fold,
              markovkit::Selection<typename Kind::Model>& selection) {
  const Folds::Split split = folds.split(fold);
  Ladder ladder(kind, split.training);
  for (std::size_t k = 0; k < selection.table.size(); ++k) {
    Candidate& row = selection.table[k];
    try {
      const auto fit = ladder.next(row.size, &selection.fits[k].model);
      if (fit.stop_reason == StopReason::stopped) return false;
      // A spike on a repeated value would score that value's held-out copies without bound.
      row.held_out += fit.degenerate ? missing : folds.score(fit.model, split, kind.control());
    } catch (const InputError& error) {
      fail("with fold {} of {} held out: {}", fold + 1, folds.size(), error.what());
    }
  }
  return true;
}

template <class Kind>
auto select_size(const Kind& kind, const Sequences& data, const SelectOptions& options) {
  markovkit::Selection<typename Kind::Model> selection = {
      {std::string(Kind::counted), options.criterion}};
  std::optional<Folds> folds;
  if (options.folds || options.criterion == Criterion::held_out)
    folds.emplace(data, options.folds.value_or(default_folds));
  Ladder ladder(kind, data);
  bool stopped = false;
  for (const std::size_t size : sizes_to_try(options.sizes, Kind::counted)) {
    const auto& fit = selection.fits.emplace_back(ladder.next(size));
    selection.table.push_back(candidate_of(size, fit, kind.log_complete(fit.model, data)));
    stopped = fit.stop_reason == StopReason::stopped;
    if (stopped) break;
  }
  for (std::size_t fold = 0; folds && fold < folds->size() && !stopped; ++fold)
    stopped = !add_fold(kind, *folds, fold, selection);
  choose(selection, folds && !stopped, stopped);
  const std::vector<std::string>& own = selection.best().warnings;
  selection.warnings.insert(selection.warnings.end(), own.begin(), own.end());
  return selection;
}

}  // namespace markovkit::detail
