#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/fail.hpp"
#include "core/probabilities.hpp"
#include "fit/clusters.hpp"
#include "switching/training.hpp"

namespace markovkit::detail {

/// Regimes that are all alike and equally likely, with fixed transitions.
inline Regimes alike(const Structure& structure, const Regimes* pooled) {
  const std::size_t states = structure.states;
  const std::size_t columns = structure.columns;
  std::vector<double> values(structure.size());
  auto covariances = Array<double>::filled({states, columns, columns}, 0);
  for (std::size_t at = 0; at < covariances.size(); ++at) {
    const std::size_t cell = at % (columns * columns);
    covariances[at] = pooled != nullptr           ? pooled->covariances()[cell]
                      : cell % (columns + 1) == 0 ? 1
                                                  : 0;
  }
  if (pooled != nullptr) {
    values.clear();
    const auto repeat = [&](bool switching, std::size_t first, std::size_t last) {
      for (std::size_t k = 0; k < structure.copies(switching); ++k)
        values.insert(values.end(), pooled->coefficients.data() + first,
                      pooled->coefficients.data() + last);
    };
    const Structure& one = pooled->structure;
    repeat(structure.switches.level, 0, one.first_ar());
    repeat(structure.switches.ar, one.first_ar(), one.first_slope());
    repeat(structure.switches.regressors, one.first_slope(), one.size());
  }
  const double share = 1 / static_cast<double>(states);
  const HMM chain(Array<double>::filled({states}, share),
                  Array<double>::filled({states, states}, share),
                  errors_of(structure, covariances));
  return {structure, std::move(values), chain.with_start(StartRule::stationary)};
}

/// The autoregression without regimes. Throws InputError if it leaves no errors to model.
inline Regimes fit_pooled(Structure structure, const SwitchingProblem& problem,
                          const Control& control) {
  constexpr int steps = 6;
  structure.states = 1;
  Regimes model = alike(structure, nullptr);
  for (int step = 0; step < steps; ++step) {
    Findings findings;
    model = problem.maximize(model, problem.expect(model, control).statistics, findings);
    if (!findings.empty() || problem.fits_exactly(model.covariances(), 0)) {
      fail(
          "the series is constant, or follows exactly from its lags, regressors and other columns, "
          "so there are no errors in which to find regimes");
    }
  }
  return model;
}

/// Starting models from guesses at the regimes, which group the rows by what the autoregression
/// without regimes leaves unexplained. Any thread may call these.
class Guesses {
 public:
  /// The problem has no covariates. It and the supervisor must outlive this object.
  Guesses(const Structure& structure, const Regimes& pooled, const SwitchingProblem& problem,
          const Supervisor& supervisor)
      : problem_(problem),
        supervisor_(supervisor),
        blank_(alike(structure, &pooled)),
        everywhere_(problem.expect(blank_, supervisor.control()).statistics) {
    describe(pooled);
  }

  Groups fresh(std::size_t index, Random& random) const {
    const std::size_t states = blank_.structure.states;
    if (index % 6 != 5)
      return k_means(view(index, random), states, index % 3 == 2 ? 0 : 5, random, supervisor_);
    const double leaving =
        1 / log_uniform(2, std::max(4.0, static_cast<double>(rows()) / 4), random);
    Groups path(rows());
    for (std::size_t row = 1; row < path.size(); ++row)
      path[row] =
          uniform(random) < leaving ? static_cast<std::int32_t>(random() % states) : path[row - 1];
    return path;
  }

  /// One regime hands its rows to another, and takes half of a third's.
  Groups rearranged(Groups path, std::size_t index, Random& random) const {
    const std::size_t states = blank_.structure.states;
    const auto freed = static_cast<std::int32_t>(index % states);
    const auto other = [&] {
      return static_cast<std::int32_t>((freed + 1 + random() % (states - 1)) % states);
    };
    std::ranges::replace(path, freed, other());
    const std::int32_t split = other();
    const Line line = view(random() % 64 + 3, random)[0];
    std::vector<float> own = {0};
    for (std::size_t row = 0; row < path.size(); ++row) {
      if (path[row] == split) own.push_back(line[row]);
    }
    const float cut = (own[random() % own.size()] + own[random() % own.size()]) / 2;
    for (std::size_t row = 0; row < path.size(); ++row) {
      if (path[row] == split && line[row] > cut) path[row] = freed;
    }
    return path;
  }

  /// Every regime gets a little of every row, which leaves no move impossible and no variance zero.
  Regimes estimate(const Groups& path) const {
    constexpr double blur = 0.02;
    Statistics statistics =
        blank_.engine.expect(along_path(blank_.structure, problem_.data(), path), {.threads = 1});
    for (const auto line : {&Statistics::start, &Statistics::transitions, &Statistics::emission}) {
      std::ranges::transform(statistics.*line, everywhere_.*line, (statistics.*line).begin(),
                             [](double own, double all) { return own + blur * all; });
    }
    Findings unwanted;
    return problem_.maximize(blank_, statistics, unwanted);
  }

 private:
  std::size_t rows() const { return problem_.data().rows(); }

  /// For each part that switches, the rows' pulls on it; and the values too, for the level.
  void describe(const Regimes& pooled) {
    const Structure& structure = blank_.structure;
    const Array<double> values = numbers_of(problem_.data(), structure.columns);
    Array<double> errors = values;
    const Covariates& terms = problem_.data().regressors();
    for (std::size_t at = 0; at < errors.size(); ++at) {
      const double* own = &pooled.engine_coefficients()[at % structure.columns * structure.terms()];
      const auto row = terms.row(at / structure.columns);
      errors[at] -= std::inner_product(row.begin(), row.end(), own + 1, own[0]);
    }
    const auto add = [&](bool wanted, std::size_t count, const auto& value) {
      if (wanted) views_.push_back(lines_of(count, value));
    };
    const std::size_t lagged = structure.lags * structure.columns;
    const auto times = [&](std::size_t first) {
      return [&, first](std::size_t at, std::size_t k) {
        return errors[at] * terms.row(at / structure.columns)[first + k];
      };
    };
    add(structure.switches.level, 1, [&](std::size_t at, std::size_t) { return values[at]; });
    add(structure.switches.variance, 1,
        [&](std::size_t at, std::size_t) { return std::sqrt(std::abs(errors[at])); });
    add(structure.switches.level, 1, [&](std::size_t at, std::size_t) { return errors[at]; });
    add(structure.switches.ar, std::min(lagged, 2 * structure.columns), times(0));
    add(structure.switches.regressors, structure.regressors, times(lagged));
  }

  /// Standardised lines, `count` for each column, with zero for what is missing.
  template <class Value>
  Lines lines_of(std::size_t count, const Value& value) const {
    const std::size_t columns = blank_.structure.columns;
    Lines lines;
    std::vector<double> own(rows());
    for (std::size_t k = 0; k < count * columns; ++k) {
      for (std::size_t row = 0; row < own.size(); ++row)
        own[row] = value(row * columns + k % columns, k / columns);
      const double mean = Covariates(own, 1).centred().origin()[0];
      double largest = smallest_normal;
      for (double& entry : own)
        largest = std::max(largest, std::abs(entry = std::isnan(entry) ? 0 : entry - mean));
      Line& line = lines.emplace_back();
      for (const double entry : own) line.push_back(static_cast<float>(entry / largest));
      standardize(line);
    }
    return lines;
  }

  /// The first few views are plain, and later ones are averaged over time and mixed.
  Lines view(std::size_t index, Random& random) const {
    Lines lines = views_[index % views_.size()];
    if (index >= 2 * views_.size() && uniform(random) < 0.3) {
      const Lines& more = views_[random() % views_.size()];
      lines.insert(lines.end(), more.begin(), more.end());
    }
    std::swap(lines[0], lines[random() % lines.size()]);
    if (index >= views_.size() && uniform(random) < 0.3) lines.resize(1);
    if (index == 0 || uniform(random) < 0.2) return lines;
    const double reach =
        log_uniform(0.7, std::clamp(static_cast<double>(rows()) / 20, 2.0, 40.0), random);
    for (Line& line : lines) smooth(line, reach), standardize(line);
    return lines;
  }

  const SwitchingProblem& problem_;
  const Supervisor& supervisor_;
  Regimes blank_;
  Statistics everywhere_;
  std::vector<Lines> views_;
};

}  // namespace markovkit::detail
