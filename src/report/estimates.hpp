#pragma once

#include <string>

#include "io/json_text.hpp"
#include "markovkit/description.hpp"
#include "markovkit/hmm.hpp"
#include "markovkit/output_file.hpp"

namespace markovkit::detail {

json_text::Members members_of(const StandardErrors& errors);

/// A fit is still worth showing when its errors cannot be had.
template <class Model>
std::optional<StandardErrors> cheap_errors(const Fit<Model>& fit) {
  if (!fit.data) return {};
  try {
    return fit.model.standard_errors(*fit.data, {.control = {.threads = 1}});
  } catch (const InputError&) {
    return {};
  }
}

/// The part of a fit's summary that gives standard errors, or says how to get them.
Description standard_error_section(const std::optional<StandardErrors>& errors, bool converged);
template <class Model>
Description standard_error_section(const Fit<Model>& fit) {
  return standard_error_section(cheap_errors(fit), fit.converged);
}

/// The same as JSON, or null.
std::string standard_error_json(const std::optional<StandardErrors>& errors);
template <class Model>
std::string standard_error_json(const Fit<Model>& fit) {
  return standard_error_json(cheap_errors(fit));
}

/// CSV with each parameter's name and value, and the log-likelihood's derivative by it.
void write_slopes(std::span<const std::string> names, std::span<const double> values,
                  std::span<const double> gradient, OutputFile& out);
template <class Model>
void write_gradient_of(const Model& model, const Sequences& data, const Control& control,
                       OutputFile& out) {
  write_slopes(model.parameter_names(), model.parameter_values(), model.gradient(data, control),
               out);
}

}  // namespace markovkit::detail
