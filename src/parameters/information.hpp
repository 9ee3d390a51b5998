#pragma once

#include <functional>
#include <string>
#include <vector>

#include "markovkit/standard_errors.hpp"
#include "parameters/rules.hpp"

/// Standard errors for a model of any kind that can give its exact gradient.
namespace markovkit::detail {

/// A quantity that follows from the parameters.
struct Derived {
  std::string name;
  /// Its range. The upper end may be infinite.
  double least = 0;
  double most = 0;
  /// The entries that it depends on most directly: those of one array from `first` up to `last`.
  std::size_t array = 0;
  std::size_t first = 0;
  std::size_t last = 0;
  /// Whether entries at their boundary decide it, so that holding them would understate its error.
  bool set_by_boundary = false;
};

/// From the statuses of the entries that it depends on, and whether any free parameter `moves` it.
EstimateStatus status_of(const Derived& derived, double value,
                         std::span<const EstimateStatus> sources, bool moves);

/// What is worked out at one point.
struct Probe {
  /// Of the objective that training maximises.
  PerEntry gradient;
  std::vector<double> derived;
};

/// The objective around a fitted model.
struct Surface {
  Layout layout;
  const Rules& rules;
  std::vector<Evidence> evidence;
  std::vector<Derived> derived;
  Probe centre;
  std::function<Probe(const Layout&)> probe;
};

/// Throws InputError unless it lies between 0 and 1.
void check_level(double level);
/// Adds a warning for each reason why some estimates have no error.
void warn_of_statuses(StandardErrors& errors);

/// Inverts the observed information, found by central differences of the gradient. Throws
/// InputError for a level outside (0, 1), or for too many parameters.
StandardErrors observed_errors(const Surface& surface, double level);

}  // namespace markovkit::detail
