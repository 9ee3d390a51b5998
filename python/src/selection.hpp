#pragma once

#include "arguments.hpp"
#include "markovkit/selection.hpp"

namespace markovkit::python {

MARKOVKIT_ANNOTATED(Sizes, "collections.abc.Iterable[typing.SupportsIndex]");
MARKOVKIT_ANNOTATED(HMMSelection, "markovkit._results.Selection[HMMFit]");

/// `name` is that of the argument which holds the sizes.
std::vector<std::size_t> to_sizes(nb::handle sizes, const std::string& name);
SelectOptions to_select_options(const std::optional<Sizes>& sizes, const std::string& name,
                                const std::string& criterion, const std::optional<Whole>& folds);

/// Python's `Selection`. It raises the warnings too.
nb::object to_selection(const SelectionReport& report, const nb::object& fits);
template <class Model>
nb::object to_selection(Selection<Model> selection) {
  const nb::object fits = nb::cast(std::move(selection.fits));
  return to_selection(selection, fits);
}

HMMSelection select_states(const Sequences& data, const HMMOptions& fitting,
                           const std::optional<Sizes>& states, const std::string& criterion,
                           const std::optional<Whole>& folds);

inline constexpr const char* select_hmm_doc =
    R"(Fits several numbers of states and chooses among them.

Every option of `fit_hmm` applies to each fit. A collapsed fit never beats a sound one.

Args:
    states: The numbers to try; by default 1 to 5.
    criterion: "bic", "aic", "icl" or "held-out".
    folds: For the held-out likelihood, which takes a fit per fold and number of states. It is
        worked out if this is given, and with 5 folds if it is the criterion.)";

}  // namespace markovkit::python
