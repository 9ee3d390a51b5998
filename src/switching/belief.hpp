#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "core/fail.hpp"
#include "core/inputs.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "fit/clusters.hpp"
#include "numeric/linear_algebra.hpp"
#include "switching/walker.hpp"

namespace markovkit::detail {

/// The joint distribution of the latest rows, oldest first, and of the latest regimes: a normal
/// component for each path of those. Paths that come to share them are merged by their moments,
/// which keeps every later mean and variance exact.
class Belief {
 public:
  /// `paths` is a multiple of the engine's states.
  Belief(const Regimes& model, std::size_t paths)
      : model_(model),
        structure_(model.structure),
        size_(window_of(structure_) * structure_.columns),
        errors_(model.covariances()),
        parts_(paths),
        next_(paths),
        memory_(Array<double>::uninitialized({2 * paths + 1, size_ * (size_ + 1)})),
        terms_(structure_.terms(), 1),
        with_(size_) {
    std::size_t row = 0;
    for (Part& part : parts_) part = part_at(row++);
    for (Part& part : next_) part = part_at(row++);
    merged_ = part_at(row);
  }
  Belief(const Belief&) = delete;
  Belief& operator=(const Belief&) = delete;
  ~Belief() = default;

  /// Starts from the probabilities of the engine states, and the rows that are known.
  void reset(std::span<const double> probabilities, const double* latest) {
    for (Part& part : parts_) part.weight = 0;
    for (std::size_t state = 0; state < probabilities.size(); ++state) {
      Part& part = parts_[state];
      part.weight = probabilities[state];
      // Without lags the latest row may be missing, and bears on nothing.
      std::transform(latest, latest + size_, part.mean,
                     [](double y) { return std::isnan(y) ? 0 : y; });
      std::fill_n(part.covariance, size_ * size_, 0);
    }
  }

  /// Moves on to the row `row` of all the covariates and regressors. Paths that will be merged
  /// take the same step, so they are merged first.
  void advance(const LaggedRows& rows, std::size_t row) {
    const std::size_t regimes = structure_.states;
    const std::size_t count = model_.chain.transitions().covariate_count();
    if (moves_.empty() || count > 0) {
      const Transitions moves =
          model_.chain.transitions().at(1, {rows.covariates.data() + row * count, count});
      moves_.resize(regimes * regimes);
      for (std::size_t at = 0; at < moves_.size(); ++at)
        moves_[at] = moves(at / regimes, at % regimes);
    }
    // The lags are uncertain, and are taken apart from these terms.
    std::ranges::fill(with_, 0);
    structure_.write_terms(with_.data() + size_,
                           rows.regressors.data() + row * structure_.regressors, terms_.data() + 1);
    const std::size_t stems = parts_.size() / regimes;
    for (std::size_t stem = 0; stem < stems; ++stem) {
      for (std::size_t regime = 0; regime < regimes; ++regime) {
        merged_.weight = 0;
        for (std::size_t from = stem; from < parts_.size(); from += stems) {
          if (parts_[from].weight > 0)
            merge(parts_[from], moves_[from % regimes * regimes + regime]);
        }
        const std::size_t path = stem * regimes + regime;
        next_[path].weight = merged_.weight;
        if (merged_.weight > 0) extend(path % model_.engine.states(), regime, next_[path]);
      }
    }
    parts_.swap(next_);
  }

  /// Takes in one column of the latest row.
  void observe(std::size_t column, double value) {
    const std::size_t at = size_ - structure_.columns + column;
    std::vector<double> logs(parts_.size(), -infinity);
    for (std::size_t path = 0; path < parts_.size(); ++path) {
      Part& part = parts_[path];
      if (part.weight == 0) continue;
      const std::vector<double> with(part.covariance + at * size_,
                                     part.covariance + (at + 1) * size_);
      const double gap = value - part.mean[at];
      logs[path] = std::log(part.weight) - (std::log(with[at]) + gap * gap / with[at]) / 2;
      for (std::size_t i = 0; i < size_; ++i) {
        part.mean[i] += with[i] / with[at] * gap;
        for (std::size_t j = 0; j < size_; ++j)
          part.covariance[i * size_ + j] -= with[i] / with[at] * with[j];
      }
    }
    normalize_logs(logs);
    for (std::size_t path = 0; path < parts_.size(); ++path)
      parts_[path].weight = std::exp(logs[path]);
  }

  /// The latest row's distribution, and the logs of its weights.
  std::shared_ptr<const Emission> latest(std::span<double> log_weights) const {
    const std::size_t columns = structure_.columns;
    auto means = Array<double>::uninitialized({parts_.size(), columns});
    auto covariances = Array<double>::uninitialized({parts_.size(), columns, columns});
    const Part& likeliest = *std::ranges::max_element(parts_, {}, &Part::weight);
    for (std::size_t path = 0, first = size_ - columns; path < parts_.size(); ++path) {
      log_weights[path] = std::log(parts_[path].weight);
      const Part& part = parts_[path].weight > 0 ? parts_[path] : likeliest;
      for (std::size_t i = 0; i < columns; ++i) {
        means(path, i) = part.mean[first + i];
        std::copy_n(&part.covariance[(first + i) * size_ + first], columns,
                    &covariances.row(path)[i * columns]);
      }
    }
    if (!std::ranges::all_of(covariances,
                             [](double v) { return v < largest_input * largest_input; }))
      fail("the forecast grows beyond all numbers: the model is explosive");
    if (columns == 1)
      return std::make_shared<Gaussian>(means, Array<double>::from(means.shape(), covariances));
    return std::make_shared<Gaussian>(means, Array<double>(), covariances);
  }

  /// Draws an engine state, and the latest rows.
  std::size_t draw(std::span<double> latest, Random& random) const {
    std::vector<double> weights(parts_.size());
    std::ranges::transform(parts_, weights.begin(), &Part::weight);
    const std::size_t path = draw_index(weights, random);
    std::copy_n(parts_[path].mean, size_, latest.begin());
    std::vector<double> axes(parts_[path].covariance, parts_[path].covariance + size_ * size_);
    if (std::ranges::max(axes) > 0) {
      const std::vector<double> variances = diagonalize(axes, size_);
      for (std::size_t k = 0; k < size_; ++k) {
        const double step =
            std::sqrt(std::max(variances[k], 0.0)) * std::normal_distribution()(random);
        for (std::size_t i = 0; i < size_; ++i) latest[i] += step * axes[k * size_ + i];
      }
    }
    return path % model_.engine.states();
  }

 private:
  struct Part {
    double weight = 0;
    /// These follow one another, and mean nothing if there is no weight.
    double* mean = nullptr;
    double* covariance = nullptr;
  };

  Part part_at(std::size_t row) { return {0, &memory_(row, 0), &memory_(row, 0) + size_}; }

  /// Writes the merged part with its oldest row dropped and the next one added.
  void extend(std::size_t state, std::size_t regime, Part& next) {
    const std::size_t columns = structure_.columns;
    const std::size_t kept = size_ - columns;
    const double* coefficients = coefficients_.row(state).data();
    // A new column's autoregression applied to a vector over the old rows.
    const auto regress = [&](std::size_t d, const double* old) {
      const double* own = coefficients + d * terms_.size() + 1;
      double sum = 0;
      for (std::size_t lag = 0; lag < structure_.lags; ++lag) {
        for (std::size_t e = 0; e < columns; ++e) sum += *own++ * old[kept - lag * columns + e];
      }
      return sum;
    };
    for (std::size_t i = 0; i < kept; ++i) {
      next.mean[i] = merged_.mean[i + columns];
      for (std::size_t j = 0; j < kept; ++j)
        next.covariance[i * size_ + j] = merged_.covariance[(i + columns) * size_ + columns + j];
    }
    for (std::size_t d = 0; d < columns; ++d) {
      next.mean[kept + d] = std::inner_product(
          terms_.begin(), terms_.end(), coefficients + d * terms_.size(), regress(d, merged_.mean));
      for (std::size_t i = 0; i < size_; ++i) with_[i] = regress(d, merged_.covariance + i * size_);
      for (std::size_t i = 0; i <= kept + d; ++i) {
        next.covariance[i * size_ + kept + d] = next.covariance[(kept + d) * size_ + i] =
            i < kept ? with_[i + columns]
                     : regress(i - kept, with_.data()) +
                           errors_[(regime * columns + d) * columns + i - kept];
      }
    }
  }

  void merge(const Part& part, double move) {
    const double weight = part.weight * move;
    if (merged_.weight == 0) {
      merged_.weight = weight;
      std::copy_n(part.mean, size_ * (size_ + 1), merged_.mean);
      return;
    }
    const double share = weight / (merged_.weight += weight);
    for (std::size_t i = 0; i < size_; ++i) with_[i] = part.mean[i] - merged_.mean[i];
    for (std::size_t i = 0; i < size_; ++i) {
      merged_.mean[i] += share * with_[i];
      for (std::size_t j = 0, at = i * size_; j < size_; ++j, ++at)
        merged_.covariance[at] =
            (1 - share) * (merged_.covariance[at] + share * (with_[i] * with_[j])) +
            share * part.covariance[at];
    }
  }

  const Regimes& model_;
  const Structure& structure_;
  const Array<double>& coefficients_ = model_.engine_coefficients();
  std::size_t size_;
  Array<double> errors_;
  std::vector<Part> parts_, next_;
  Part merged_;
  Array<double> memory_;
  std::vector<double> moves_, terms_, with_;
};

}  // namespace markovkit::detail
