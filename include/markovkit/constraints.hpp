#pragma once

#include <string>
#include <vector>

#include "markovkit/array.hpp"

/// Parameters are named as they are indexed: "means", "means[0]", "transitions[0, 1]",
/// "variances[:, 2]". Axes that are left out are taken whole. A value that goes with a name is one
/// number, or an array shaped like what is named or like its last axes.
namespace markovkit {

struct Fixed {
  std::string name;
  /// Without a value, the model's own is kept.
  Array<double> value = {};
};

/// What training may not change, and what it must keep equal.
struct Constraints {
  std::vector<Fixed> fixed = {};
  /// Each list names parts of one array that are equal entry by entry: {"means[0]", "means[2]"}.
  /// A name on its own is tied along its ":" axes, and a whole array along its first axis.
  std::vector<std::vector<std::string>> tied = {};

  bool empty() const { return fixed.empty() && tied.empty(); }
};

/// For probabilities that sum to one. Each gets `concentration` - 1 extra counts, unless it is
/// zero.
struct Dirichlet {
  std::string name;
  /// At least 1.
  Array<double> concentration;
};

/// For means, variances, covariances and rates: the conjugate prior whose mode is `value` and which
/// counts as much as `weight` rows of data. One number for covariances multiplies the identity.
struct Conjugate {
  std::string name;
  Array<double> value;
  double weight = 1;
};

/// With priors, training finds the mode of the posterior.
struct Priors {
  std::vector<Dirichlet> dirichlet = {};
  /// Extra counts for each state's move to itself.
  double sticky = 0;
  std::vector<Conjugate> conjugate = {};

  bool empty() const { return dirichlet.empty() && sticky == 0 && conjugate.empty(); }
};

}  // namespace markovkit
