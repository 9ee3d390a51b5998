#include "rules.hpp"

#include "arrays.hpp"
#include "bindings.hpp"

namespace markovkit::python {
namespace {

[[noreturn]] void refuse(std::string_view expectation, nb::handle given) {
  throw InputError(std::string(expectation) + ", not " + nb::repr(given).c_str());
}

std::string to_name(nb::handle name) {
  if (!nb::isinstance<nb::str>(name))
    refuse(R"(a parameter is named by a string such as "means[0]")", name);
  return nb::cast<std::string>(name);
}

/// A string stands for a list of itself.
nb::list items_of(nb::handle given, std::string_view expectation) {
  if (nb::isinstance<nb::str>(given)) return nb::list(nb::make_tuple(given));
  if (!nb::isinstance<nb::iterable>(given)) refuse(expectation, given);
  return nb::list(given);
}

/// Calls `add(name, value)` for each item of a mapping.
template <class Add>
void for_each_named(nb::handle mapping, std::string_view expectation, const Add& add) {
  if (!nb::hasattr(mapping, "items")) refuse(expectation, mapping);
  for (const nb::handle item : mapping.attr("items")()) add(to_name(item[0]), nb::object(item[1]));
}

nb::object from_values(const Array<double>& values) {
  if (values.empty()) return nb::none();
  return values.size() == 1 ? nb::float_(values[0]) : nb::object(frozen(Array<double>(values)));
}

constexpr const char* constraints_doc =
    R"(The model with these constraints in place of its own, and with parameters that meet them.

Parameters are named as they are indexed: "means", "means[0]", "transitions[0, 1]", "means[:, 2]".

Args:
    fixed: Names to hold at their present values, or a dict of names and values.
    tied: A list whose items are each a list of names to keep equal, or one array's name, which
        makes it the same in every state.)";

constexpr const char* priors_doc =
    R"(The model with these priors in place of its own. Training then finds the posterior mode.

Args:
    dirichlet: Concentrations of 1 or more, by name: {"transitions": 2}.
    sticky: Extra counts for each state's move to itself.
    conjugate: For means, variances, covariances and rates, the prior's mode and the number of rows
        that it is worth: {"rates": (10, 5)}.)";

}  // namespace

Array<double> to_values(nb::handle value, const std::string& name) {
  const bool single = !value.is_none() && !nb::hasattr(value, "__len__");
  return to_array(single ? nb::make_tuple(value) : value, name);
}

nb::dict from_constraints(const Constraints& constraints) {
  nb::dict fixed;
  for (const auto& [name, value] : constraints.fixed) fixed[name.c_str()] = from_values(value);
  nb::dict all;
  all["fixed"] = fixed;
  all["tied"] = constraints.tied;
  return all;
}

nb::dict from_priors(const Priors& priors, bool sticky) {
  nb::dict dirichlet;
  nb::dict conjugate;
  for (const auto& [name, concentration] : priors.dirichlet)
    dirichlet[name.c_str()] = from_values(concentration);
  for (const auto& [name, value, weight] : priors.conjugate)
    conjugate[name.c_str()] = nb::make_tuple(from_values(value), weight);
  nb::dict all;
  all["dirichlet"] = dirichlet;
  if (sticky) all["sticky"] = priors.sticky;
  all["conjugate"] = conjugate;
  return all;
}

std::optional<Constraints> to_constraints(const std::optional<FixedLike>& fixed,
                                          const std::optional<TiedLike>& tied) {
  if (!fixed && !tied) return {};
  Constraints constraints;
  constexpr std::string_view fixed_form =
      "fixed must be a list of names, or a dict of names and values";
  if (fixed && nb::hasattr(*fixed, "items")) {
    for_each_named(*fixed, fixed_form, [&](const std::string& name, nb::handle value) {
      constraints.fixed.push_back({name, to_values(value, "the value for " + name)});
    });
  } else if (fixed) {
    for (const nb::handle name : items_of(*fixed, fixed_form))
      constraints.fixed.push_back({to_name(name)});
  }
  constexpr std::string_view tied_form = "tied must be a list of names, or of lists of names";
  for (const nb::handle group : tied ? items_of(*tied, tied_form) : nb::list()) {
    std::vector<std::string>& names = constraints.tied.emplace_back();
    for (const nb::handle name : items_of(group, tied_form)) names.push_back(to_name(name));
  }
  return constraints;
}

std::optional<Priors> to_priors(const std::optional<DirichletLike>& dirichlet,
                                const std::optional<double>& sticky,
                                const std::optional<ConjugateLike>& conjugate) {
  if (!dirichlet && !sticky && !conjugate) return {};
  Priors priors = {.sticky = sticky.value_or(0)};
  const auto add_dirichlet = [&](const std::string& name, nb::handle value) {
    priors.dirichlet.push_back({name, to_values(value, "the value for " + name)});
  };
  const auto add_conjugate = [&](const std::string& name, nb::handle pair) {
    double weight = 0;
    const bool listed = nb::isinstance<nb::tuple>(pair) || nb::isinstance<nb::list>(pair);
    if (!listed || nb::len(pair) != 2 || !nb::try_cast(pair[1], weight)) {
      refuse("the conjugate prior for " + name + " must be a pair (value, weight)", pair);
    }
    priors.conjugate.push_back({name, to_values(pair[0], "the value for " + name), weight});
  };
  if (dirichlet)
    for_each_named(*dirichlet, R"(dirichlet must be a dict such as {"transitions": 2})",
                   add_dirichlet);
  if (conjugate)
    for_each_named(*conjugate, R"(conjugate must be a dict such as {"rates": (10, 5)})",
                   add_conjugate);
  return priors;
}

void bind_rules(nb::class_<HMM>& hmm) {
  hmm.def(
         "with_constraints",
         [](const HMM& self, const std::optional<FixedLike>& fixed,
            const std::optional<TiedLike>& tied) {
           return self.with_constraints(to_constraints(fixed, tied).value_or(Constraints{}));
         },
         nb::kw_only(), "fixed"_a = nb::none(), "tied"_a = nb::none(), constraints_doc)
      .def(
          "with_priors",
          [](const HMM& self, const std::optional<DirichletLike>& dirichlet,
             const std::optional<double>& sticky, const std::optional<ConjugateLike>& conjugate) {
            return self.with_priors(to_priors(dirichlet, sticky, conjugate).value_or(Priors{}));
          },
          nb::kw_only(), "dirichlet"_a = nb::none(), "sticky"_a = nb::none(),
          "conjugate"_a = nb::none(), priors_doc)
      .def_prop_ro(
          "constraints", [](const HMM& self) { return from_constraints(self.constraints()); },
          "The keywords of `with_constraints`, as a dict.")
      .def_prop_ro(
          "priors", [](const HMM& self) { return from_priors(self.priors(), true); },
          "The keywords of `with_priors`, as a dict.")
      .def("log_prior", &HMM::log_prior,
           "What training adds to the log-likelihood: the log of the priors, up to a constant.");
}

}  // namespace markovkit::python
