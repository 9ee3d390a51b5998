#include "tasks/dna/word_emission.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "emission/common.hpp"
#include "kernels/discrete.hpp"

namespace markovkit::detail::dna {

// The kernel keeps small alphabets in registers, from another layout; this one is never so small.
WordTables::WordTables(const Array<double>& probabilities)
    : states(probabilities.shape()[0]),
      plain(Array<double>::filled(
          {std::max(probabilities.row(0).size(), max_lanes) + 2, round_up(states)}, 1)),
      logs(Array<double>::filled(plain.shape(), 0)) {
  for (std::size_t state = 0; state < states; ++state) {
    std::size_t word = 1;
    for (const double probability : probabilities.row(state)) {
      plain(word, state) = probability;
      logs(word++, state) = std::log(probability);
    }
  }
}

void WordEmission::look_up(const Array<double>& table, const Block& block, double* out) const {
  kernels::discrete().look_up({table.shape()[0] - 1, table.data(), nullptr}, block.values,
                              lines_of(block, out, states()));
}

void WordEmission::log_densities(const Block& block, double* out) const {
  look_up(tables_->logs, block, out);
}

bool WordEmission::probabilities(const Block& block, double* out) const {
  look_up(tables_->plain, block, out);
  return true;
}

std::shared_ptr<const Emission> WordEmission::maximize(std::span<const double> /*statistics*/,
                                                       const Rules& /*rules*/,
                                                       Findings& /*findings*/) const {
  fail("a DNA model is trained by fit_dna");
}

void WordEmission::sample(std::span<const std::int32_t> states, Random& /*random*/,
                          double* out) const {
  std::fill_n(out, states.size(), 0);
}

}  // namespace markovkit::detail::dna
