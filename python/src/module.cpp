#include <exception>
#include <new>
#include <typeinfo>

#include "answers.hpp"
#include "arguments.hpp"
#include "arima.hpp"
#include "arrays.hpp"
#include "bindings.hpp"
#include "chain.hpp"
#include "classifier.hpp"
#include "compare.hpp"
#include "lds.hpp"
#include "markovkit/interrupt.hpp"
#include "neural.hpp"
#include "profile.hpp"
#include "report.hpp"
#include "switching.hpp"
#include "text_tasks.hpp"

namespace markovkit::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* python_class) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    // Messages may quote bytes of a file that are not UTF-8, which %s replaces.
    PyErr_Format(static_cast<PyObject*>(python_class), "%s", error.what());
  } catch (const std::bad_alloc& error) {
    if (typeid(error) != typeid(std::bad_alloc)) throw;
    PyErr_SetString(PyExc_MemoryError, "not enough memory for a model or data of this size");
  }
}

/// The library's own threads are unknown to Python, and have no signals to handle.
void check_signals_of_python_thread() {
  if (PyGILState_GetThisThreadState() != nullptr) check_signals();
}

void bind(nb::module_& module) {
  // The notices list whatever is still alive at exit, which is no fault of ours or of the user when
  // another library, such as PyTorch, has kept a module's globals. They are for `python -X dev`.
  nb::set_leak_warnings(nb::cast<bool>(imported("sys", "flags").attr("dev_mode")));
  import_numpy();
  set_interrupt_check(check_signals_of_python_thread);
  nb::register_exception_translator(raise_in_python,
                                    imported("markovkit._errors", "InputError").release().ptr());
  module.attr("version") = MARKOVKIT_VERSION;

  bind_data(module);
  bind_emission(module);
  bind_inputs(module);
  bind_models(module);
  nb::class_<HMM> hmm = bind_hmm(module);
  bind_inference(module, hmm);
  bind_sampling(module, hmm);
  bind_statistics(module, hmm);
  bind_parameters(module, hmm);
  bind_judging(module, hmm);
  bind_answers(module, hmm);
  bind_streaming(module);
  bind_rules(hmm);
  bind_fit(module, hmm);
  bind_switching(module);
  bind_mixture(module);
  bind_profile(module);
  bind_lds(module);
  bind_features(module);
  bind_classifier(module);
  bind_arima(module);
  bind_compare(module);
  bind_neural(module);
  nb::class_<MarkovChain> chain = bind_chain(module, hmm);
  bind_fit_chain(module, chain);
  bind_tagger(module);
  bind_dna(module);
  bind_pictures(module);
}

}  // namespace
}  // namespace markovkit::python

NB_MODULE(_core, module) {
  markovkit::python::bind(module);
}
