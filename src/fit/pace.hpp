#pragma once

#include <span>
#include <vector>

#include "core/numbers.hpp"

namespace markovkit::detail {

/// Three successive iterates, continued along the parabola through them: Varadhan and Roland's
/// SQUAREM. A length of one gives the third iterate.
class Extrapolation {
 public:
  /// `metric` scales each coordinate so that equal changes matter equally.
  Extrapolation(std::vector<double> first, std::vector<double> second, std::vector<double> third,
                std::span<const double> metric);

  /// The length that would reach the limit of iterates which converge at a single rate.
  double ideal_length() const { return ideal_length_; }
  /// A coordinate that has not moved keeps its bits.
  std::vector<double> at(double length) const;

 private:
  std::vector<double> origin_, slope_, bend_;
  double ideal_length_ = 1;
};

/// The last few points with where the M-step sent each, and the fixed point that they suggest:
/// Anderson's mixing. Near a maximum it deals with several slow directions at once.
class Secants {
 public:
  /// Larger models go without, to save memory.
  static constexpr std::size_t most_coordinates = 20000;

  void add(std::vector<double> point, std::vector<double> image);
  std::size_t size() const { return images_.size(); }
  /// A coordinate that has not moved keeps its bits.
  std::vector<double> fixed_point(std::span<const double> metric) const;

 private:
  std::vector<std::vector<double>> steps_, images_;
};

/// What the gains of an ascent say about how much is left to gain.
class Pace {
 public:
  /// A plain step. Gains up to `rounding` are none.
  void step(double gain, double rounding);
  /// An extrapolation was considered: one over its ideal length is how fast the slowest part moves.
  void measure(double ideal_length);
  /// An extrapolation was taken, after a plain step.
  void leap(double gain);

  double left() const { return left_; }
  /// The gain of the last two steps.
  double recent() const { return last_ + before_; }

 private:
  double last_ = 0;
  double before_ = 0;
  double left_ = infinity;
  double slowness_ = 1;
  bool last_was_plain_ = false;
};

}  // namespace markovkit::detail
