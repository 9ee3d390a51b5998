#pragma once

#include "annotations.hpp"
#include "markovkit/mixture.hpp"

namespace markovkit::python {

/// Draws as users would have written them: symbols as symbols, and counts as integers.
nb::object to_observations(Array<double> values, const Emission& emission);

/// A state per row of `data`, from states in any form that data can take.
std::vector<std::int32_t> to_states(nb::handle states, const Sequences& data,
                                    std::size_t state_count);

void bind_answers(nb::module_& module, nb::class_<HMM>& hmm);
void bind_answers(nb::class_<Mixture>& mixture);
void bind_sampling(nb::class_<Mixture>& mixture);
void bind_streaming(nb::module_& module);

}  // namespace markovkit::python
