// Scoring with emissions of users' own.

#include "emission/custom.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <typeinfo>

#include "core/choices.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "emission/common.hpp"
#include "emission/domains.hpp"
#include "emission/marginal.hpp"
#include "emission/registry.hpp"
#include "kernels/laws.hpp"
#include "markovkit/transitions.hpp"

namespace markovkit {

using detail::fail;

namespace {

constexpr detail::Choices<Domain, 6> domains = {
    "domain", {"real", "positive", "non-negative", "probability", "distribution", "covariance"}};

[[noreturn]] void refuse_given(std::string_view what) {
  fail("given log-densities say nothing of values that were not seen, so there are no {}", what);
}

class CustomMarginal final : public detail::Marginal {
 public:
  CustomMarginal(const CustomEmission& emission, std::size_t state, std::size_t column)
      : emission_(emission),
        state_(state),
        column_(column),
        moments_(emission.moments(state, column)),
        discrete_(emission.discrete()) {}

  double mean() const override { return moments_.centre; }
  double variance() const override { return moments_.variance; }
  bool discrete() const override { return discrete_; }
  detail::Tails tails(double value) const override {
    const double up_to = cdf(value);
    const double below = discrete_ ? std::min(cdf(std::ceil(value) - 1), up_to) : up_to;
    return {below, up_to - below, 1 - up_to};
  }

 private:
  double cdf(double value) const {
    const double probability = emission_.cdf(value, state_, column_);
    if (!detail::is_probability(probability))
      fail("the cdf of {} is {} at {} in state {}", emission_.name(), probability, value, state_);
    return std::min(probability, 1.0);
  }

  const CustomEmission& emission_;
  std::size_t state_, column_;
  Emission::Place moments_;
  bool discrete_;
};

}  // namespace

std::string_view to_string(Domain domain) {
  return domains.name(domain);
}

Domain parse_domain(std::string_view name) {
  return domains.parse(name);
}

LogDensities::LogDensities(std::size_t states) : states_(states) {
  detail::check_count_limit("states", states, max_states);
}

bool LogDensities::accepts(const Block& block) const {
  const auto lines = detail::lines_of(block, block.values, states_);
  if (!kernels::laws().within(lines, -detail::infinity, std::numeric_limits<double>::max()))
    return false;
  for (std::size_t state = 1; state < states_ && block.has_missing; ++state) {
    for (std::size_t row = 0; row < block.rows; ++row) {
      if (std::isnan(lines[state][row]) != std::isnan(lines[0][row])) return false;
    }
  }
  return true;
}

std::string LogDensities::objection_to_row(std::span<const double> row) const {
  const auto gaps = std::ranges::count_if(row, [](double log) { return std::isnan(log); });
  if (gaps == 0 || gaps == std::ssize(row)) return {};
  return "some log-densities are NaN and others are not; a missing row is NaN in every state";
}

void LogDensities::log_densities(const Block& block, double* out) const {
  for (std::size_t first = 0; first < states_ * block.stride; first += block.stride) {
    std::transform(block.values + first, block.values + first + block.rows, out + first,
                   [](double log) { return std::isnan(log) ? 0 : log; });
  }
}

void LogDensities::sample(std::span<const std::int32_t> /*states*/, Random& /*random*/,
                          double* /*out*/) const {
  refuse_given("samples");
}

std::shared_ptr<const detail::Marginal> LogDensities::marginal(std::size_t /*state*/,
                                                               std::size_t /*column*/) const {
  struct Unknown final : detail::Marginal {
    double mean() const override { return detail::missing; }
    double variance() const override { return detail::missing; }
    detail::Tails tails(double /*value*/) const override { refuse_given("residuals or quantiles"); }
  };
  return std::make_shared<Unknown>();
}

CustomEmission::CustomEmission(std::string name, std::vector<ArraySpec> arrays,
                               Parameters parameters, std::size_t columns, std::size_t states)
    : name_(std::move(name)), specs_(std::move(arrays)), columns_(columns), states_(states) {
  std::vector<std::string_view> names(specs_.size());
  std::ranges::transform(specs_, names.begin(), &ArraySpec::name);
  detail::check_names(Family::custom, parameters, names);
  std::size_t entries = 0;
  for (const ArraySpec& spec : specs_) {
    const Array<double>& values = values_.emplace_back(std::move(parameters[spec.name]));
    if (spec.name.empty() || spec.name.find_first_of(".[] ") != std::string::npos ||
        spec.name == "start" || spec.name == "transitions" || spec.name == "end" ||
        spec.name == "logits")
      fail("a parameter of {} cannot be named \"{}\"", name_, spec.name);
    if (spec.domain > Domain::probability || spec.shared || spec.conjugate) {
      fail(
          "{} must be real, positive, non-negative or a probability, and each state's own; tie it "
          "to share it",
          spec.name);
    }
    if (states_ == 0 && !values.empty()) states_ = values.shape()[0];
    if (values.empty() || values.shape()[0] != states_)
      fail("{} has the shape {}; its first axis must run over the states", spec.name,
           to_string(values.shape()));
    detail::check_domain(spec, values);
    entries += values.size() / states_;
  }
  if (states_ == 0 || states_ > max_states || columns_ == 0)
    fail("{} needs a number of columns, and either parameters or a number of states", name_);
  detail::check_limit("the number of columns of " + name_, columns_, detail::limit::custom_columns);
  detail::check_limit("the number of parameters for each state of " + name_, entries,
                      detail::limit::custom_parameters, "for more, give log-densities as data");
}

Parameters CustomEmission::parameters() const {
  Parameters all;
  for (const ArraySpec& spec : specs_) all.emplace(spec.name, values_[all.size()]);
  return all;
}

double CustomEmission::log_density(std::span<const double> /*row*/, std::size_t /*state*/) const {
  fail(
      "the emission {0} has parameters but no code, as after loading; give the model its class "
      "again, in Python by model.with_emission({0}(**model.emission.parameters))",
      name_);
}

Array<double> CustomEmission::log_densities_of(const Array<double>& rows) const {
  auto logs = Array<double>::uninitialized({rows.shape()[0], states_});
  for (std::size_t row = 0; row < rows.shape()[0]; ++row) {
    for (std::size_t state = 0; state < states_; ++state)
      logs(row, state) = log_density(rows.row(row), state);
  }
  return logs;
}

Array<double> CustomEmission::draw(std::span<const std::int32_t> /*states*/,
                                   Random& /*random*/) const {
  fail("the emission {} cannot be sampled, as it does not define draw", name_);
}

double CustomEmission::cdf(double /*value*/, std::size_t /*state*/, std::size_t /*column*/) const {
  fail("the emission {} has no residuals or quantiles, as it does not define cdf", name_);
}

Emission::Place CustomEmission::moments(std::size_t /*state*/, std::size_t /*column*/) const {
  return {detail::missing, detail::missing};
}

std::shared_ptr<const Emission> CustomEmission::with_parameters(Parameters parameters) const {
  if (auto same = weak_from_this().lock(); same && specs_.empty() && parameters.empty())
    return same;
  if (typeid(*this) != typeid(CustomEmission))
    fail("the emission {} cannot be trained or renumbered, as it does not define with_parameters",
         name_);
  return std::make_shared<CustomEmission>(name_, specs_, std::move(parameters), columns_,
                                          specs_.empty() ? states_ : 0);
}

void CustomEmission::log_densities(const Block& block, double* out) const {
  const detail::PresentRows rows(block, columns_);
  const Array<double> logs = rows.scored_by(*this, true);
  for (std::size_t state = 0; state < states_; ++state, out += block.stride) {
    std::fill_n(out, block.rows, 0.0);
    for (std::size_t k = 0; k < rows.places.size(); ++k) out[rows.places[k]] = logs(k, state);
  }
}

void CustomEmission::sample(std::span<const std::int32_t> states, Random& random,
                            double* out) const {
  const Array<double> rows = draw(states, random);
  if (rows.size() != states.size() * columns_ ||
      (!rows.empty() && rows.shape()[0] != states.size())) {
    fail("{} drew an array of shape {} for {} states; it must be {} x {}", name_,
         to_string(rows.shape()), states.size(), states.size(), columns_);
  }
  detail::check_domain({name_ + "'s draw"}, rows);
  std::ranges::copy(rows, out);
}

std::shared_ptr<const detail::Marginal> CustomEmission::marginal(std::size_t state,
                                                                 std::size_t column) const {
  return std::make_shared<CustomMarginal>(*this, state, column);
}

Emission::Place CustomEmission::place(std::size_t state, std::size_t column) const {
  const Place known = moments(state, column);
  if (std::isfinite(known.centre))
    return {known.centre, std::isfinite(known.variance) ? known.variance : 0};
  // States emit alike only if all their entries agree, which the variance stands in for.
  double others = 0;
  for (const Array<double>& values : values_) {
    for (const double value : values.row(state)) others += std::abs(value);
  }
  const auto first = values_.at(0).row(state);
  return {first[column % first.size()], 1e-12 * others * others};
}

namespace detail {

PresentRows::PresentRows(const Block& block, std::size_t columns, const double* weights,
                         std::size_t states) {
  const auto lines = lines_of(block, block.values, columns);
  for (std::size_t row = 0; row < block.rows; ++row) {
    bool present = !block.has_missing;
    for (std::size_t column = 0; column < columns && !present; ++column)
      present = !std::isnan(lines[column][row]);
    bool weighty = weights == nullptr;
    for (std::size_t state = 0; state < states && !weighty; ++state)
      weighty = weights[state * block.stride + row] > 0;
    if (present && weighty) places.push_back(row);
  }
  if (places.empty()) return;
  values = Array<double>::uninitialized({places.size(), columns});
  for (std::size_t at = 0; at < values.size(); ++at)
    values[at] = lines[at % columns][places[at / columns]];
}

Array<double> PresentRows::scored_by(const Emission& emission, bool strict) const {
  if (places.empty()) return {};
  const auto& custom = dynamic_cast<const CustomEmission&>(emission);
  Array<double> logs = custom.log_densities_of(values);
  if (logs.shape() != Shape{places.size(), custom.states()}) {
    fail("{} gave log-densities of shape {} for {} rows; they must be rows x states, {} x {}",
         custom.name(), to_string(logs.shape()), places.size(), places.size(), custom.states());
  }
  const double* bad = std::ranges::find_if(logs, [](double log) { return !(log < infinity); });
  if (!strict || bad == logs.end()) return logs;
  const auto at = static_cast<std::size_t>(bad - logs.begin());
  fail("{} gave the log-density {} for the row [{}] in state {}; it must be a number or -inf",
       custom.name(), *bad, fmt::join(values.row(at / custom.states()), ", "),
       at % custom.states());
}

// NOLINTBEGIN(performance-unnecessary-value-param): the registry fixes this signature.
std::shared_ptr<const Emission> make_log_densities(Family family, Parameters parameters,
                                                   std::vector<Symbol> /*symbols*/) {
  // NOLINTEND(performance-unnecessary-value-param)
  check_names(family, parameters, {"states"});
  const Array<double>& states = parameters["states"];
  if (states.size() != 1 || !(states[0] >= 1 && states[0] <= max_states) ||
      states[0] != std::floor(states[0]))
    fail("states must be a whole number from 1 to {}", max_states);
  return std::make_shared<LogDensities>(static_cast<std::size_t>(states[0]));
}

std::shared_ptr<const Emission> blank_log_densities(Family /*family*/, const Sketch& sketch) {
  return std::make_shared<LogDensities>(sketch.columns.size());
}

}  // namespace detail
}  // namespace markovkit
