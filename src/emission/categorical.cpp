#include "markovkit/emission/categorical.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/lazy.hpp"
#include "core/numbers.hpp"
#include "core/probabilities.hpp"
#include "emission/common.hpp"
#include "kernels/discrete.hpp"
#include "parameters/distributions.hpp"

namespace markovkit {

using detail::fail;
using detail::lines_of;

namespace {

/// A function of the probabilities, laid out for the look-up kernel.
class Table {
 public:
  template <class Function>
  Table(const Array<double>& probabilities, const Function& function)
      : states_(probabilities.shape()[0]),
        symbols_(probabilities.shape()[1]),
        by_symbol_(Array<double>::filled({symbols_ + 1, detail::round_up(states_)}, function(1.0))),
        by_state_(Array<double>::filled({states_, detail::max_lanes}, 0)) {
    for (std::size_t symbol = 0; symbol < symbols_; ++symbol) {
      for (std::size_t state = 0; state < states_; ++state) {
        by_symbol_(symbol, state) = function(probabilities(state, symbol));
        if (symbol < detail::max_lanes) by_state_(state, symbol) = by_symbol_(symbol, state);
      }
    }
  }

  void look_up(const Block& block, double* out) const {
    kernels::discrete().look_up({symbols_, by_symbol_.data(), by_state_.data()}, block.values,
                                lines_of(block, out, states_));
  }

 private:
  std::size_t states_, symbols_;
  Array<double> by_symbol_, by_state_;
};

/// The statistics laid out like the probabilities, with the prior's counts.
std::vector<double> counts_of(const Array<double>& probabilities,
                              std::span<const double> statistics, const detail::Rules& rules) {
  const std::size_t states = probabilities.shape()[0];
  const std::size_t symbols = probabilities.shape()[1];
  std::vector<double> counts(probabilities.size());
  kernels::lines().transpose(statistics.data(), states, symbols, states, counts.data(), symbols);
  return with_prior_counts(rules["probabilities"], std::move(counts), probabilities);
}

}  // namespace

struct Categorical::Alphabet {
  std::vector<Symbol> symbols;
  std::unordered_map<std::string, std::size_t> indices;
  bool identity = true;
};

struct Categorical::Tables {
  detail::Lazy<Table> plain, logs;
};

Categorical::Categorical(Array<double> probabilities, std::vector<Symbol> symbols) {
  if (probabilities.rank() != 2 || probabilities.empty()) {
    fail("probabilities has the shape {}; it needs a row per state and a column per symbol",
         to_string(probabilities.shape()));
  }
  const std::size_t count = probabilities.shape()[1];
  if (!symbols.empty() && symbols.size() != count) {
    fail("there are {} symbols, but probabilities has {} columns", symbols.size(), count);
  }
  auto alphabet = std::make_shared<Alphabet>(Alphabet{std::move(symbols), {}});
  for (std::size_t index = 0; index < count; ++index) {
    if (index == alphabet->symbols.size())
      alphabet->symbols.emplace_back(static_cast<std::int64_t>(index));
    const std::string text = to_string(alphabet->symbols[index]);
    if (!alphabet->indices.emplace(text, index).second)
      fail("the symbol \"{}\" is listed twice", text);
    alphabet->identity = alphabet->identity && text == std::to_string(index);
  }
  alphabet_ = std::move(alphabet);
  detail::check_distributions("probabilities", probabilities);
  adopt(std::move(probabilities));
}

void Categorical::adopt(Array<double> probabilities) {
  probabilities_ = std::move(probabilities);
  tables_ = std::make_shared<const Tables>();
}

Parameters Categorical::parameters() const {
  return {{"probabilities", probabilities_}};
}

std::span<const Symbol> Categorical::symbols() const {
  return alphabet_->symbols;
}

std::vector<ArraySpec> Categorical::arrays() const {
  return {{"probabilities", Domain::distribution}};
}

std::optional<std::size_t> Categorical::find(const Symbol& symbol) const {
  const auto found = alphabet_->indices.find(to_string(symbol));
  return found == alphabet_->indices.end() ? std::nullopt : std::optional(found->second);
}

bool Categorical::symbols_are_indices() const {
  return alphabet_->identity;
}

bool Categorical::accepts(const Block& block) const {
  return kernels::lines().all_whole_below(lines_of(block, block.values, 1),
                                          static_cast<double>(symbols().size()));
}

std::string Categorical::objection(double value) const {
  if (value == std::floor(value)) return {};
  return fmt::format("{} is not a whole number, so it cannot be a symbol", value);
}

void Categorical::log_densities(const Block& block, double* out) const {
  const auto build = [&] { return Table(probabilities_, [](double p) { return std::log(p); }); };
  tables_->logs.get(build).look_up(block, out);
}

bool Categorical::probabilities(const Block& block, double* out) const {
  const auto normal = [](double p) { return p > 0 ? std::max(p, detail::smallest_normal) : 0; };
  tables_->plain.get([&] { return Table(probabilities_, normal); }).look_up(block, out);
  return true;
}

void Categorical::accumulate(const Block& block, const double* weights,
                             std::span<double> statistics) const {
  kernels::discrete().tally(block.values, symbols().size(), lines_of(block, weights, states()),
                            statistics.data());
}

std::shared_ptr<const Emission> Categorical::maximize(std::span<const double> statistics,
                                                      const detail::Rules& rules,
                                                      Findings& findings) const {
  Array<double> estimates = probabilities_;
  for (const std::size_t state : set_proportions(
           rules["probabilities"], counts_of(probabilities_, statistics, rules), estimates)) {
    findings.push_back({Finding::Kind::unvisited, state});
  }
  auto next = std::make_shared<Categorical>(*this);
  next->adopt(std::move(estimates));
  return next;
}

std::vector<std::vector<double>> Categorical::gradient(std::span<const double> statistics,
                                                       const detail::Rules& rules) const {
  return {
      detail::proportion_gradient(counts_of(probabilities_, statistics, rules), probabilities_)};
}

std::vector<Evidence> Categorical::evidence(std::span<const double> statistics,
                                            const detail::Rules& rules) const {
  return {
      detail::proportion_evidence(counts_of(probabilities_, statistics, rules), probabilities_)};
}

void Categorical::sample(std::span<const std::int32_t> states, Random& random, double* out) const {
  const detail::IndexSampler sampler(probabilities_);
  for (const std::int32_t state : states) *out++ = static_cast<double>(sampler.draw(state, random));
}

}  // namespace markovkit
