#pragma once

#include <optional>

#include "arguments.hpp"

// Constraints and priors as the keywords that `fit_hmm`, `fit` and the model share.
namespace markovkit::python {

MARKOVKIT_ANNOTATED(FixedLike,
                    "str | collections.abc.Iterable[str] | "
                    "collections.abc.Mapping[str, numpy.typing.ArrayLike | None]");
MARKOVKIT_ANNOTATED(TiedLike,
                    "str | collections.abc.Iterable[str | collections.abc.Iterable[str]]");
MARKOVKIT_ANNOTATED(DirichletLike, "collections.abc.Mapping[str, numpy.typing.ArrayLike]");
MARKOVKIT_ANNOTATED(ConjugateLike,
                    "collections.abc.Mapping[str, tuple[numpy.typing.ArrayLike, float]]");

/// As `to_array`, with a number as an array of one.
Array<double> to_values(nb::handle value, const std::string& name);

/// A dict of "fixed" and "tied".
nb::dict from_constraints(const Constraints& constraints);
/// A dict of "dirichlet" and "conjugate", and of "sticky" if the model has transitions.
nb::dict from_priors(const Priors& priors, bool sticky);
/// Nothing if every keyword was left out.
std::optional<Constraints> to_constraints(const std::optional<FixedLike>& fixed,
                                          const std::optional<TiedLike>& tied);
std::optional<Priors> to_priors(const std::optional<DirichletLike>& dirichlet,
                                const std::optional<double>& sticky,
                                const std::optional<ConjugateLike>& conjugate);

}  // namespace markovkit::python
