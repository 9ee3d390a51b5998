#pragma once

#include <optional>

#include "annotations.hpp"
#include "data.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit::python {

MARKOVKIT_ANNOTATED(EmissionLike, "str | Emission | collections.abc.Mapping[str, str | Emission]");

/// The `emission=` of a fit, and what it tells about how to read the data.
class Chosen {
 public:
  explicit Chosen(const std::optional<EmissionLike>& emission);

  const std::optional<EmissionChoice>& choice() const { return choice_; }
  /// It points into this object.
  Known known(std::span<const Symbol> symbols) const;

 private:
  std::optional<EmissionChoice> choice_;
  Names names_;
};

/// The keyword arguments from which an emission's class builds it again.
nb::typed<nb::dict, nb::str, Any> keywords(const Emission& emission);

void bind_families(nb::module_& module);
void bind_custom(nb::module_& module);

}  // namespace markovkit::python
