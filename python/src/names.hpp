#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"

// The names that a model remembers, whatever its kind.
namespace markovkit::python {

using GivenNames = const std::optional<std::vector<std::string>>&;

/// One of the lists of `Names`.
struct NameList {
  std::vector<std::string> Names::*member;
  const char* keyword;
  const char* property;
  const char* doc;
};

inline constexpr NameList state_list = {&Names::states, "states", "state_names",
                                        "A name per state, or none."};
inline constexpr NameList column_list = {
    &Names::columns, "columns", "columns",
    "The names of the table columns that hold the observations, or none."};
inline constexpr NameList covariate_list = {
    &Names::covariates, "covariates", "covariates",
    "The names of the table columns that drive the moves between states, or none."};
inline constexpr NameList regressor_list = {
    &Names::regressors, "regressors", "regressors",
    "The names of the table columns on which the observations' mean depends, or none."};

/// The model with those names that are given in place of its own.
template <const NameList&... Lists, class Model, class... Given>
Model renamed(const Model& model, const std::optional<std::string>& by, const Given&... given) {
  Names names = model.names();
  ((names.*Lists.member = given.value_or(names.*Lists.member)), ...);
  names.by = by.value_or(names.by);
  return model.with_names(std::move(names));
}

template <const NameList&>
struct NamesFor {
  using Given = GivenNames;
};

/// Defines a property for each list and for `by`, and `with_names`.
template <const NameList&... Lists, class Model>
void def_names(nb::class_<Model>& model_class) {
  for (const NameList& list : {Lists...}) {
    model_class.def_prop_ro(
        list.property, [member = list.member](const Model& self) { return self.names().*member; },
        list.doc);
  }
  model_class
      .def_prop_ro(
          "by", [](const Model& self) { return self.names().by; },
          "The name of the table column that splits sequences, or an empty string.")
      .def(
          "with_names",
          [](const Model& self, typename NamesFor<Lists>::Given... given,
             const std::optional<std::string>& by) {
            return renamed<Lists...>(self, by, given...);
          },
          nb::kw_only(), (nb::arg(Lists.keyword) = nb::none())..., "by"_a = nb::none(),
          "The model with other names. Those left out are kept.");
}

}  // namespace markovkit::python
