#pragma once

#include <array>
#include <string_view>

#include "linear/system.hpp"
#include "markovkit/lds.hpp"
#include "parameters/layout.hpp"

/// Between the named arrays that users see and the three equations of the engine.
namespace markovkit::detail {

struct Slot {
  enum class Kind { matrix, offset, effects, covariance };

  std::string_view name;
  Array<double> LDSParameters::*member;
  Part part;
  Kind kind;

  bool covariance() const { return kind == Kind::covariance; }
  /// Its entries of some equations for N states.
  Matrix read(const Equations& equations) const;
  void write(const Matrix& entries, Equations& equations) const;
  /// Whether it is one of the model's parameters, and not absent or worked out from others.
  bool in(const LDSParameters& parameters) const;
};

inline constexpr std::array<Slot, 10> slots = {{
    {"transition", &LDSParameters::transition, next_state, Slot::Kind::matrix},
    {"observation", &LDSParameters::observation, observed, Slot::Kind::matrix},
    {"transition_covariance", &LDSParameters::transition_covariance, next_state,
     Slot::Kind::covariance},
    {"observation_covariance", &LDSParameters::observation_covariance, observed,
     Slot::Kind::covariance},
    {"initial_mean", &LDSParameters::initial_mean, first_state, Slot::Kind::offset},
    {"initial_covariance", &LDSParameters::initial_covariance, first_state, Slot::Kind::covariance},
    {"transition_offset", &LDSParameters::transition_offset, next_state, Slot::Kind::offset},
    {"observation_offset", &LDSParameters::observation_offset, observed, Slot::Kind::offset},
    {"covariate_effects", &LDSParameters::covariate_effects, next_state, Slot::Kind::effects},
    {"regressor_effects", &LDSParameters::regressor_effects, observed, Slot::Kind::effects},
}};

/// The first few cannot be left out.
inline constexpr std::size_t required_slots = 4;

Matrix to_matrix(const Array<double>& array);
Array<double> to_array(const Matrix& matrix);

/// The model's arrays, with the entries of `equations`.
Layout layout_of(const LinearDynamicalSystem& model, const Equations& equations);
/// The same model with the values of `system`.
LinearDynamicalSystem with_system(const LinearDynamicalSystem& model, const System& system);

/// One for each entry that the constraints leave free, and zero for the others.
Equations free_entries(const LinearDynamicalSystem& model);

/// `system` with the entries of `values` wherever `free` is not zero.
System overlaid(System system, const Equations& values, const Equations& free);

/// The sets of a covariance's indices whose entries are free together. Those of other sets are
/// zero.
std::vector<std::vector<std::size_t>> free_blocks(const Matrix& free);

}  // namespace markovkit::detail
