#include "parameters/information.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "numeric/linear_algebra.hpp"
#include "numeric/special.hpp"
#include "parameters/directions.hpp"

namespace markovkit::detail {
namespace {

using enum EstimateStatus;

/// In standard errors of the complete data. The differences' error goes as its square.
constexpr double step_length = 1e-3;
/// In whitened directions an eigenvalue is the share of the information that survives the states'
/// being hidden. Less than this cannot be told from none.
constexpr double least_share = 1e-6;
/// An estimate is undetermined if this much of it lies in directions without information.
constexpr double most_unseen = 1e-4;
/// A model from which a Newton step gains more log-likelihood than this is not at a maximum.
constexpr double most_left_to_gain = 0.02;

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Symmetric in the estimate, in its log above `least`, or in its logit within the range.
void set_interval(Estimate& estimate, double least, double most, double quantile) {
  const double half = quantile * estimate.standard_error;
  const double below = estimate.value - least;
  const double above = most - estimate.value;
  const auto end = [&](double sign) {
    if (least == -infinity) return estimate.value + sign * half;
    if (most == infinity) return least + below * std::exp(sign * half / below);
    const double odds_against = above / below * std::exp(-sign * half * (1 / below + 1 / above));
    return least + (most - least) / (1 + odds_against);
  };
  estimate.lower = end(-1);
  estimate.upper = end(1);
}

class Information {
 public:
  explicit Information(const Surface& surface) : surface_(surface) {
    for (std::size_t index = 0; index < surface.layout.size(); ++index) {
      const ParameterArray& array = surface.layout[index];
      Directions own =
          free_directions(array, surface.rules[array.spec.name], surface.evidence[index]);
      statuses_.push_back(std::move(own.statuses));
      for (std::size_t k = 0; k < own.steps.size(); ++k)
        add_axis(index, std::move(own.steps[k]), own.pivots[k]);
    }
    if (size() > most_free_parameters) {
      fail("standard errors take up to {} free parameters, not {}", most_free_parameters, size());
    }
    vectors_.resize(size() * size());
    for (std::size_t axis = 0; axis < size(); ++axis) difference(axis);
    decompose();
  }

  StandardErrors report(double level) {
    quantile_ = -normal_quantile((1 - level) / 2);
    for (std::size_t index = 0; index < surface_.layout.size(); ++index) add_array(index);
    for (std::size_t index = 0; index < surface_.derived.size(); ++index) add_derived(index);
    auto factor = Array<double>::from({estimates_.size(), size()}, factor_);
    return {level, std::move(estimates_), warnings_of_fit(), std::move(factor)};
  }

 private:
  /// A direction in one array.
  struct Axis {
    std::size_t array;
    std::vector<double> step;
    double length;
    std::vector<double> derived_slopes = {};
  };

  std::size_t size() const { return axes_.size(); }

  /// Far from zero a mean moves in coarse steps, so the axis becomes the move that is really made.
  void add_axis(std::size_t index, std::vector<double> step, std::size_t pivot) {
    const ParameterArray& array = surface_.layout[index];
    const double length =
        std::max(step_length, 16 * epsilon * std::abs(array.values[pivot] / step[pivot]));
    for (std::size_t k = 0; k < step.size(); ++k) {
      step[k] = ((array.values[k] + length * step[k]) - array.values[k]) / length;
    }
    axes_.push_back({index, std::move(step), length});
  }

  Probe probe(const Axis& axis, double sign) const {
    Layout layout = surface_.layout;
    std::vector<double>& values = layout[axis.array].values;
    for (std::size_t k = 0; k < values.size(); ++k) values[k] += sign * axis.length * axis.step[k];
    return surface_.probe(layout);
  }

  void difference(std::size_t row) {
    Axis& axis = axes_[row];
    Probe change = probe(axis, 1);
    const Probe back = probe(axis, -1);
    const auto slope = [&](double a, double b) { return (a - b) / (2 * axis.length); };
    for (std::size_t index = 0; index < back.gradient.size(); ++index) {
      std::ranges::transform(change.gradient[index], back.gradient[index],
                             change.gradient[index].begin(), slope);
    }
    std::ranges::transform(change.derived, back.derived, std::back_inserter(axis.derived_slopes),
                           slope);
    for (std::size_t column = 0; column < size(); ++column) {
      vectors_[row * size() + column] =
          -dot(axes_[column].step, change.gradient[axes_[column].array]);
    }
  }

  void decompose() {
    // The matrix would be symmetric if the differences were exact, which measures their error.
    for (std::size_t i = 0; i < size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        double& lower = vectors_[i * size() + j];
        double& upper = vectors_[j * size() + i];
        if (!std::isfinite(lower + upper)) fail("the information overflows; rescale the data");
        threshold_ = std::max(threshold_, 4 * std::abs(lower - upper));
        lower = upper = (lower + upper) / 2;
      }
    }
    if (size() > 0) shares_ = diagonalize(vectors_, size());
  }

  /// Slopes along the axes become slopes along the eigenvectors.
  std::vector<double> rotated(std::span<const double> slopes) const {
    std::vector<double> result(size());
    for (std::size_t k = 0; k < size(); ++k)
      result[k] = dot({&vectors_[k * size()], size()}, slopes);
    return result;
  }

  void add(Estimate estimate, std::span<const double> slopes, double least, double most) {
    std::vector<double> row(size(), missing);
    if (estimate.status == estimated) {
      row = rotated(slopes);
      // Slopes carry the data's units, and their squares could overflow.
      double unit = 0;
      for (const double slope : row) unit = std::max(unit, std::abs(slope));
      double whole = 0;
      double unseen = 0;
      double variance = 0;
      for (std::size_t k = 0; k < size(); ++k) {
        const double part = row[k] / unit * (row[k] / unit);
        const bool seen = shares_[k] > threshold_;
        whole += part;
        (seen ? variance : unseen) += seen ? part / shares_[k] : part;
        row[k] = seen ? row[k] / std::sqrt(shares_[k]) : 0;
      }
      estimate.standard_error = unit * std::sqrt(variance);
      set_interval(estimate, least, most, quantile_);
      if (!(unseen <= most_unseen * whole)) estimate.status = undetermined;
    }
    if (estimate.status != estimated) {
      estimate.standard_error = estimate.lower = estimate.upper = missing;
      std::ranges::fill(row, missing);
    }
    estimates_.push_back(std::move(estimate));
    factor_.insert(factor_.end(), row.begin(), row.end());
  }

  void add_array(std::size_t index) {
    const ParameterArray& array = surface_.layout[index];
    std::vector<double> most(array.size(), array.spec.domain == Domain::probability ? 1 : infinity);
    if (array.spec.domain == Domain::distribution)
      most = ceilings(array, surface_.rules[array.spec.name]);
    std::vector<double> slopes(size());
    for (std::size_t k = 0; k < array.size(); ++k) {
      if (!array.listed(k)) continue;
      std::ranges::transform(axes_, slopes.begin(), [&](const Axis& axis) {
        return axis.array == index ? axis.step[k] : 0;
      });
      add({.name = array.name(k), .value = array.values[k], .status = statuses_[index][k]}, slopes,
          array.domain(k) == Domain::real ? -infinity : 0, most[k]);
    }
  }

  void add_derived(std::size_t index) {
    const Derived& derived = surface_.derived[index];
    const double value = surface_.centre.derived[index];
    std::vector<double> slopes(size());
    std::ranges::transform(axes_, slopes.begin(),
                           [&](const Axis& axis) { return axis.derived_slopes[index]; });
    const auto sources =
        std::span(statuses_[derived.array]).subspan(derived.first, derived.last - derived.first);
    const EstimateStatus status =
        status_of(derived, value, sources, std::sqrt(dot(slopes, slopes)) > 1e-10 * value);
    add({.name = derived.name, .value = value, .status = status}, slopes, derived.least,
        derived.most);
  }

  std::vector<std::string> warnings_of_fit() const {
    std::vector<double> slopes;
    slopes.reserve(size());
    for (const Axis& axis : axes_)
      slopes.push_back(dot(axis.step, surface_.centre.gradient[axis.array]));
    slopes = rotated(slopes);
    double gain = 0;
    for (std::size_t k = 0; k < size(); ++k) {
      gain += slopes[k] * slopes[k] / (shares_[k] > threshold_ ? shares_[k] : 1) / 2;
    }
    if (gain <= most_left_to_gain && (size() == 0 || shares_[0] > -100 * threshold_)) return {};
    return {
        "the model is not at a maximum for these data, so its standard errors mean little; fit it "
        "to them first"};
  }

  const Surface& surface_;
  std::vector<std::vector<EstimateStatus>> statuses_;
  std::vector<Axis> axes_;
  /// The information along the axes, and then its eigenvectors and eigenvalues.
  std::vector<double> vectors_, shares_;
  double threshold_ = least_share;
  double quantile_ = 0;
  std::vector<Estimate> estimates_;
  std::vector<double> factor_;
};

void warn_about(EstimateStatus status, std::string_view reason, StandardErrors& errors) {
  const auto first = std::ranges::find(errors.estimates, status, &Estimate::status);
  if (first == errors.estimates.end()) return;
  const auto more = std::ranges::count(errors.estimates, status, &Estimate::status) - 1;
  errors.warnings.push_back(fmt::format("no standard error for {}{}: {}", first->name,
                                        more > 0 ? fmt::format(" and {} more", more) : "", reason));
}

}  // namespace

EstimateStatus status_of(const Derived& derived, double value,
                         std::span<const EstimateStatus> sources, bool moves) {
  const EstimateStatus worst = std::max(std::ranges::max(sources), fixed);
  const bool inside = std::min(value - derived.least, derived.most - value) > 1e-9 * value;
  return moves && inside && worst != undetermined && !derived.set_by_boundary ? estimated : worst;
}

void check_level(double level) {
  if (!(level > 0 && level < 1)) fail("level is {}; it lies between 0 and 1, such as 0.95", level);
}

void warn_of_statuses(StandardErrors& errors) {
  warn_about(boundary, "at the end of the range, where the other errors take it as known", errors);
  warn_about(floor, "a variance is held at its floor, where the other errors take it as known",
             errors);
  warn_about(undetermined, "not determined by the data; try fewer states, or constraints", errors);
}

StandardErrors observed_errors(const Surface& surface, double level) {
  check_level(level);
  StandardErrors errors = Information(surface).report(level);
  warn_of_statuses(errors);
  return errors;
}

}  // namespace markovkit::detail
