#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "markovkit/fit_hmm.hpp"

namespace markovkit {

enum class Criterion { bic, aic, icl, held_out };

/// "bic", "aic", "icl" or "held-out".
std::string_view to_string(Criterion criterion);
/// Throws InputError, listing the criteria, if there is none of that name.
Criterion parse_criterion(std::string_view name);

struct SelectOptions {
  /// The sizes to try, in any order.
  std::vector<std::size_t> sizes = {1, 2, 3, 4, 5};
  Criterion criterion = Criterion::bic;
  /// The held-out likelihood takes a fit for each fold. It is worked out if this is given, and with
  /// 5 folds if it is the criterion.
  std::optional<std::size_t> folds = {};
};

/// One size's row of the table. Lower AIC, BIC and ICL are better, and a higher `held_out`.
struct Candidate {
  std::size_t size = 0;
  std::size_t parameter_count = 0;
  double log_likelihood = 0;
  double aic = 0;
  double bic = 0;
  /// BIC with the likelihood of the data and their most probable states together.
  double icl = 0;
  /// The log-probability of each fold given the others, under a fit to those others, summed. NaN if
  /// it was not asked for, or if one of those fits collapsed.
  double held_out = 0;
  bool converged = false;
  /// A candidate that has collapsed is chosen only if all have.
  bool degenerate = false;
};

/// What every selection reports, whatever the model.
struct SelectionReport {
  /// What the sizes count, such as "states".
  std::string counted;
  Criterion criterion = Criterion::bic;
  /// By rising size.
  std::vector<Candidate> table = {};
  /// The best row. Ties go to the smaller size.
  std::size_t chosen = 0;
  /// About the selection, and then those of the best fit.
  std::vector<std::string> warnings = {};

  /// The table as text for people.
  std::string summary() const;
};

template <class Model>
struct Selection : SelectionReport {
  /// One for each row of the table.
  std::vector<Fit<Model>> fits = {};

  const Fit<Model>& best() const { return fits[chosen]; }
};

/// Fits each number of states with `fitting`, whose own `states` is not used. A fit that ends below
/// a smaller one is trained again from that one with a state split in two.
Selection<HMM> select_hmm(const Sequences& data, const SelectOptions& options = {},
                          const HMMOptions& fitting = {});

/// One object with the criterion, the table, the warnings, and the best fit under "best".
std::string to_json(const Selection<HMM>& selection);

}  // namespace markovkit
