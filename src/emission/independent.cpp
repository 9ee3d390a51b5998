#include "markovkit/emission/independent.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "emission/marginal.hpp"
#include "emission/registry.hpp"
#include "markovkit/spelling.hpp"
#include "parameters/rules.hpp"

namespace markovkit {

using detail::fail;

namespace {

std::string prefix_of(const EmissionPart& part) {
  return part.column + '.';
}

void check_part(const EmissionPart& part, const EmissionPart& first) {
  if (part.column.empty()) fail("each part of an independent emission needs its column's name");
  if (part.emission == nullptr) fail("column \"{}\" has no emission", part.column);
  const Emission& own = *part.emission;
  if (own.columns() != 1) {
    fail("the emission of column \"{}\" takes {} columns; each part takes one", part.column,
         own.columns());
  }
  if (!own.parts().empty() || own.arrays().empty()) {
    fail("column \"{}\" cannot take an emission that has parts, or has no parameters", part.column);
  }
  if (own.states() != first.emission->states()) {
    fail(R"(column "{}" has {} states, but column "{}" has {})", part.column, own.states(),
         first.column, first.emission->states());
  }
}

/// Calls `act`, and says in an error which column it is about.
template <class Act>
auto about(const EmissionPart& part, const Act& act) {
  try {
    return act();
  } catch (const InputError& error) {
    fail("column \"{}\": {}", part.column, error.what());
  }
}

struct Unordered final : detail::Marginal {
  double mean() const override { return detail::missing; }
  double variance() const override { return detail::missing; }
  detail::Tails tails(double /*value*/) const override {
    return {detail::missing, detail::missing, detail::missing};
  }
  void wrap(std::span<double> values) const override { std::ranges::fill(values, detail::missing); }
};

}  // namespace

Independent::Independent(std::vector<EmissionPart> parts) : parts_(std::move(parts)) {
  if (parts_.empty()) fail("an independent emission needs a family for at least one column");
  std::set<std::string_view> names;
  for (const EmissionPart& part : parts_) {
    check_part(part, parts_[0]);
    if (!names.insert(part.column).second) fail("two columns are named \"{}\"", part.column);
    const std::size_t own = part.emission->regressor_count();
    if (own > 0 && regressors_ > 0 && own != regressors_)
      fail("column \"{}\" takes {} regressors, and another {}", part.column, own, regressors_);
    regressors_ = std::max(regressors_, own);
    first_notes_.push_back(first_notes_.back() + part.emission->note_lines());
    first_statistics_.push_back(first_statistics_.back() + part.emission->statistics_size());
  }
}

const Emission& Independent::operator[](std::string_view column) const {
  const auto found = std::ranges::find(parts_, column, &EmissionPart::column);
  if (found != parts_.end()) return *found->emission;
  std::vector<std::string_view> names(parts_.size());
  std::ranges::transform(parts_, names.begin(), &EmissionPart::column);
  fail("the emission has no column \"{}\"; it has {}{}", column, fmt::join(names, ", "),
       did_you_mean(column, names));
}

Parameters Independent::parameters() const {
  Parameters all;
  for (const EmissionPart& part : parts_) {
    for (auto& [name, values] : part.emission->parameters())
      all.emplace(prefix_of(part) + name, std::move(values));
  }
  return all;
}

std::vector<ArraySpec> Independent::arrays() const {
  std::vector<ArraySpec> all;
  for (const EmissionPart& part : parts_) {
    for (ArraySpec& array : part.emission->arrays()) {
      array.name.insert(0, prefix_of(part));
      all.push_back(std::move(array));
    }
  }
  return all;
}

std::shared_ptr<const Emission> Independent::with_parameters(Parameters parameters) const {
  std::map<std::string, Parameters> by_column;
  for (auto& [name, values] : parameters) {
    const std::size_t dot = name.rfind('.');
    operator[](name.substr(0, dot));
    by_column[name.substr(0, dot)].emplace(name.substr(dot + 1), std::move(values));
  }
  std::vector<EmissionPart> parts = parts_;
  for (EmissionPart& part : parts) {
    part.emission = about(
        part, [&] { return part.emission->with_parameters(std::move(by_column[part.column])); });
  }
  return std::make_shared<Independent>(std::move(parts));
}

std::shared_ptr<const Emission> Independent::at(std::span<const double> regressors) const {
  if (regressors_ == 0) return nullptr;
  std::vector<EmissionPart> parts = parts_;
  for (EmissionPart& part : parts) {
    if (part.emission->regressor_count() > 0) part.emission = part.emission->at(regressors);
  }
  return std::make_shared<Independent>(std::move(parts));
}

Block Independent::block_of(const Block& whole, std::size_t column) const {
  Block block = whole;
  block.values += column * block.stride;
  if (block.notes != nullptr) block.notes += first_notes_[column] * block.stride;
  return block;
}

bool Independent::accepts(const Block& block) const {
  for (std::size_t column = 0; column < parts_.size(); ++column) {
    if (!parts_[column].emission->accepts(block_of(block, column))) return false;
  }
  return true;
}

std::size_t Independent::cost() const {
  std::size_t total = 16;
  // The fixed part of each is that of the recursions, which is paid once.
  for (const EmissionPart& part : parts_)
    total += std::max<std::size_t>(part.emission->cost(), 18) - 14;
  return total;
}

std::size_t Independent::scratch_lines() const {
  std::size_t most = 0;
  for (const EmissionPart& part : parts_) most = std::max(most, part.emission->scratch_lines());
  return states() + most;
}

void Independent::log_densities(const Block& block, double* out) const {
  const std::size_t count = states();
  for (std::size_t column = 0; column < parts_.size(); ++column) {
    Block own = block_of(block, column);
    own.scratch += count * block.stride;
    parts_[column].emission->log_densities(own, column == 0 ? out : block.scratch);
    for (std::size_t first = 0; column > 0 && first < count * block.stride; first += block.stride) {
      std::transform(out + first, out + first + block.rows, block.scratch + first, out + first,
                     std::plus());
    }
  }
}

void Independent::accumulate(const Block& block, const double* weights,
                             std::span<double> statistics) const {
  for (std::size_t column = 0; column < parts_.size(); ++column)
    parts_[column].emission->accumulate(block_of(block, column), weights,
                                        share_of(statistics, column));
}

std::shared_ptr<const Emission> Independent::maximize(std::span<const double> statistics,
                                                      const detail::Rules& rules,
                                                      Findings& findings) const {
  std::vector<EmissionPart> parts = parts_;
  std::vector<std::size_t> unvisited(states());
  for (std::size_t column = 0; column < parts.size(); ++column) {
    EmissionPart& part = parts[column];
    Findings own;
    part.emission =
        part.emission->maximize(share_of(statistics, column), rules.under(prefix_of(part)), own);
    for (Finding& finding : own) {
      const bool idle =
          finding.kind == Finding::Kind::unvisited && finding.component == Finding::none;
      if (!idle) finding.column = column;
      // A state is unvisited only if no column has weight in it.
      if (!idle || ++unvisited[finding.state] == parts.size()) findings.push_back(finding);
    }
  }
  return std::make_shared<Independent>(std::move(parts));
}

bool Independent::maximizes_exactly() const {
  return std::ranges::all_of(parts_, [](const EmissionPart& part) {
    return part.emission->maximizes_exactly() && part.emission->note_lines() == 0;
  });
}

std::vector<std::vector<double>> Independent::gradient(std::span<const double> statistics,
                                                       const detail::Rules& rules) const {
  std::vector<std::vector<double>> all;
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    std::ranges::move(
        parts_[k].emission->gradient(share_of(statistics, k), rules.under(prefix_of(parts_[k]))),
        std::back_inserter(all));
  }
  return all;
}

std::vector<Evidence> Independent::evidence(std::span<const double> statistics,
                                            const detail::Rules& rules) const {
  std::vector<Evidence> all;
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    std::ranges::move(
        parts_[k].emission->evidence(share_of(statistics, k), rules.under(prefix_of(parts_[k]))),
        std::back_inserter(all));
  }
  return all;
}

double Independent::log_prior(const detail::Rules& rules) const {
  double total = 0;
  for (const EmissionPart& part : parts_)
    total += about(part, [&] { return part.emission->log_prior(rules.under(prefix_of(part))); });
  return total;
}

void Independent::sample(std::span<const std::int32_t> states, Random& random, double* out) const {
  sample_given(states, nullptr, random, out);
}

void Independent::sample_given(std::span<const std::int32_t> states, const double* regressors,
                               Random& random, double* out) const {
  std::vector<double> drawn(states.size());
  for (std::size_t column = 0; column < parts_.size(); ++column) {
    const Emission& part = *parts_[column].emission;
    regressors != nullptr ? part.sample_given(states, regressors, random, drawn.data())
                          : part.sample(states, random, drawn.data());
    for (std::size_t row = 0; row < drawn.size(); ++row)
      out[row * parts_.size() + column] = drawn[row];
  }
}

std::shared_ptr<const detail::Marginal> Independent::marginal(std::size_t state,
                                                              std::size_t column) const {
  if (!reader_of(column).symbols().empty()) return std::make_shared<Unordered>();
  return reader_of(column).marginal(state, 0);
}

Emission::Place Independent::place(std::size_t state, std::size_t column) const {
  return reader_of(column).place(state, 0);
}

}  // namespace markovkit
