#pragma once

#include "annotations.hpp"
#include "markovkit/hmm.hpp"

namespace markovkit::python {

void bind_hmm_pickle(nb::module_& module, nb::class_<HMM>& hmm);

}  // namespace markovkit::python
