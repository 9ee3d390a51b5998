#include "hmm/search/blank.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/values.hpp"
#include "emission/registry.hpp"
#include "emission/states.hpp"
#include "markovkit/emission/independent.hpp"

namespace markovkit::detail {
namespace {

/// One family, over all the columns or one of them.
struct Form {
  EmissionChoice choice;
  Sketch sketch;
  /// Its name, if it is one column among others.
  std::optional<std::string> column = {};

  const FamilyEntry& entry() const { return entry_of(choice.family); }
  bool takes(FamilyEntry::Option option) const { return !choice.like && entry().takes(option); }
  bool matrices() const {
    return takes(FamilyEntry::covariance) &&
           (sketch.covariance == Covariance::full || sketch.covariance == Covariance::tied);
  }

  std::shared_ptr<const Emission> make(std::size_t states, std::span<const ColumnSummary> columns,
                                       std::vector<std::string>* warnings) const {
    if (choice.like && !has_movable_states(*choice.like)) return choice.like;
    if (choice.like) return take_states(*choice.like, std::vector<std::size_t>(states));
    if (entry().blank == nullptr)
      fail("a {} emission cannot be asked for by name alone", entry().name);
    Sketch filled = sketch;
    filled.states = states;
    filled.columns = columns;
    filled.reading = warnings == nullptr;
    filled.warnings = warnings;
    return entry().blank(choice.family, filled);
  }
};

std::string column_name(const Sequences& data, std::size_t column) {
  return data.column_names().empty() ? std::to_string(column)
                                     : '"' + data.column_names()[column] + '"';
}

Form form_of(const EmissionChoice& choice, const Sequences& data, const HMMOptions& options,
             std::size_t columns) {
  Form form = {choice, {.trials = options.trials, .data = &data}};
  form.sketch.covariance =
      options.covariance.value_or(columns > 1 ? Covariance::full : Covariance::diagonal);
  if (form.takes(FamilyEntry::components)) form.sketch.components = options.components.value_or(2);
  if (form.sketch.components == 0) fail("components is 0; a mixture needs at least one");
  if (form.takes(FamilyEntry::symbols)) form.sketch.symbols = options.symbols;
  return form;
}

void check_options(std::span<const Form> forms, Family family, const HMMOptions& options) {
  const auto check = [&](bool given, std::string_view name, FamilyEntry::Option option) {
    if (!given || std::ranges::any_of(forms, [=](const Form& form) { return form.takes(option); }))
      return;
    if (forms[0].choice.like)
      fail("{} does not go with an emission that is given as an example", name);
    fail("{} is for the emission {}, and the emission is {}", name, families_taking(option),
         to_string(family));
  };
  check(options.covariance.has_value(), "covariance", FamilyEntry::covariance);
  check(options.components.has_value(), "components", FamilyEntry::components);
  check(!options.symbols.empty(), "symbols", FamilyEntry::symbols);
  check(options.trials.has_value(), "trials", FamilyEntry::trials);
}

void check_size(const Sequences& data, const Form& form, std::size_t columns, std::size_t states) {
  const std::size_t components = form.sketch.components;
  if (states > data.rows() || components > data.rows() / states) {
    fail("cannot fit {} states{} to {} rows", states,
         components > 1 ? fmt::format(" of {} components", components) : "", data.rows());
  }
  if (form.matrices() && columns > data.rows()) {
    fail(
        "the data are {} x {}, with more columns than rows, which cannot determine a covariance "
        "matrix. If time runs along the columns, transpose them; otherwise use the covariance "
        "diagonal",
        data.rows(), columns);
  }
  const std::size_t each =
      std::max(form.sketch.symbols.size(), columns * (form.matrices() ? columns : 1));
  check_limit(
      "the count of numbers in the emission",
      static_cast<double>(states * components) * static_cast<double>(each), limit::emission_numbers,
      form.matrices() ? "use fewer states, or the covariance diagonal" : "use fewer states");
}

void check_survey(const Sequences& data, std::span<const Form> forms, const Survey& survey,
                  std::size_t states) {
  for (std::size_t k = 0; k < data.columns(); ++k) {
    if (survey.columns[k].count == 0)
      fail("every value of column {} is missing; leave it out", column_name(data, k));
    if (forms[k % forms.size()].takes(FamilyEntry::covariance) &&
        !std::isfinite(survey.columns[k].variance))
      fail("the squares of column {} overflow; rescale it", column_name(data, k));
  }
  if (states > survey.observed_rows)
    fail("cannot fit {} states to {} rows that are not missing", states, survey.observed_rows);
}

/// The symbols that a column declares, or else the whole numbers that it holds.
std::vector<Symbol> symbols_in(const Sequences& data, std::size_t column) {
  if (const auto known = data.symbols_of(column); !known.empty())
    return {known.begin(), known.end()};
  std::vector<double> values(data.rows());
  for_each_value(data, [&](std::size_t index, double value) {
    if (index % data.columns() == column) values[index / data.columns()] = value;
  });
  const Sequences coded = Sequences(values)
                              .with_locator([&](auto row, auto) { return data.where(row, column); })
                              .as_symbols();
  if (coded.symbols().empty())
    fail("every value of column {} is missing; leave it out", column_name(data, column));
  return {coded.symbols().begin(), coded.symbols().end()};
}

/// A form for each column of the data, in their order.
std::vector<Form> forms_by_column(const EmissionChoice& choice, const Sequences& data,
                                  const HMMOptions& options) {
  if (choice.parts.empty())
    fail(
        "an independent emission needs a family for each column, as in step=gamma,angle=von-mises");
  const auto names = data.column_names().empty() ? std::span(choice.columns) : data.column_names();
  if (data.columns() != choice.columns.size() ||
      !std::ranges::is_permutation(names, choice.columns)) {
    fail("the emission names the columns {}, but the data have {}", fmt::join(choice.columns, ", "),
         data.column_names().empty() ? fmt::format("{} without names", data.columns())
                                     : fmt::to_string(fmt::join(names, ", ")));
  }
  std::vector<Form> forms;
  for (const std::string& name : names) {
    const auto index = std::ranges::find(choice.columns, name) - choice.columns.begin();
    Form& form = forms.emplace_back(form_of(choice.parts[index], data, options, 1));
    form.column = name;
    if (form.takes(FamilyEntry::symbols) && options.symbols.empty())
      form.sketch.symbols = symbols_in(data, forms.size() - 1);
  }
  const auto symbolic = [](const Form& form) { return form.takes(FamilyEntry::symbols); };
  if (!options.symbols.empty() && std::ranges::count_if(forms, symbolic) > 1)
    fail("symbols does not say which column it is for; give each a Categorical as an example");
  return forms;
}

/// The search deals rows out to the components of a whole mixture only, so those of a part must
/// differ from the start.
std::shared_ptr<const Emission> with_components_apart(const Emission& mixture, const Form& form,
                                                      const ColumnSummary& column) {
  Parameters parameters = mixture.parameters();
  const std::size_t count = form.sketch.components;
  for (std::size_t at = 0; at < parameters["means"].size(); ++at) {
    const double place = (static_cast<double>(at % count) + 0.5) / static_cast<double>(count);
    parameters["means"][at] += (3 * place - 1.5) * std::sqrt(std::max(column.variance, 0.0));
  }
  return mixture.with_parameters(std::move(parameters));
}

std::shared_ptr<const Emission> make_all(std::span<const Form> forms, std::size_t states,
                                         std::span<const ColumnSummary> columns,
                                         std::vector<std::string>* warnings) {
  if (!forms[0].column) return forms[0].make(states, columns, warnings);
  std::vector<EmissionPart> parts;
  for (const Form& form : forms) {
    const auto own = columns.subspan(parts.size(), 1);
    const std::size_t known = warnings != nullptr ? warnings->size() : 0;
    auto& part = parts.emplace_back(form.column.value_or(""), form.make(states, own, warnings));
    if (form.sketch.components > 1)
      part.emission = with_components_apart(*part.emission, form, own[0]);
    if (warnings != nullptr && warnings->size() > known)
      warnings->back().insert(0, "column \"" + part.column + "\": ");
  }
  return std::make_shared<Independent>(std::move(parts));
}

EmissionChoice choice_of(const Sequences& data, const HMMOptions& options) {
  if (options.emission) return *options.emission;
  if (data.coded() || !options.symbols.empty()) return Family::categorical;
  if (data.mixed()) fail("some columns hold symbols; give a family for each column");
  return data.regressors().empty() ? Family::gaussian : Family::gaussian_regression;
}

}  // namespace

std::size_t states_fixed_by_emission(const Sequences& data, const HMMOptions& options) {
  const EmissionChoice choice = choice_of(data, options);
  if (choice.like) return has_movable_states(*choice.like) ? 0 : choice.like->states();
  return choice.family == Family::log_densities ? data.columns() : 0;
}

Blank blank_emission(const Sequences& data, const HMMOptions& options, std::size_t states,
                     const Supervisor& supervisor) {
  const EmissionChoice choice = choice_of(data, options);
  Blank blank = {data, {}, {}};
  const bool by_column = choice.family == Family::independent;
  std::vector<Form> forms = by_column ? forms_by_column(choice, data, options)
                                      : std::vector{form_of(choice, data, options, data.columns())};
  check_options(forms, choice.family, options);
  if (!by_column && forms[0].entry().support == Support::symbols) {
    Coded coded = code_symbols(data, supervisor);
    if (coded.symbols.empty()) fail("every value is missing, so there is nothing to fit");
    blank.data = std::move(coded.data);
    if (options.symbols.empty()) forms[0].sketch.symbols = std::move(coded.symbols);
  }
  for (const Form& form : forms) check_size(data, form, by_column ? 1 : data.columns(), states);
  const std::vector<ColumnSummary> anything(data.columns(), {0, 1, 1, 0, 1});
  blank.survey = take_survey(blank.data, *make_all(forms, 1, anything, nullptr), supervisor);
  check_survey(data, forms, blank.survey, states);
  blank.emission = make_all(forms, states, blank.survey.columns, &blank.warnings);
  return blank;
}

}  // namespace markovkit::detail
