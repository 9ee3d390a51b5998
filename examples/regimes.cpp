// Fits two states to a series and prints where each begins.
//
//     markovkit_example examples/us_gdp.csv

#include <iostream>
#include <markovkit/markovkit.hpp>

namespace mk = markovkit;

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: markovkit_example DATA\n";
    return 2;
  }
  try {
    const mk::Sequences data = mk::read_data(argv[1]).sequences;
    const auto fit = mk::fit_hmm(data, {.states = 2});
    std::cout << fit.summary() << '\n';

    const mk::Path path = fit.model.viterbi(data);
    for (std::size_t row = 0; row < data.rows(); ++row) {
      if (row > 0 && path.states[row] == path.states[row - 1]) continue;
      std::cout << "state " << path.states[row] << " begins at " << data.where(row) << '\n';
    }
  } catch (const mk::InputError& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
