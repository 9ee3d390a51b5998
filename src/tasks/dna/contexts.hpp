#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/wide.hpp"
#include "kernels/contexts.hpp"
#include "tasks/dna/parts.hpp"

namespace markovkit::detail::dna {

/// Weights that are this close are equal, as where the engine joins the stretches of a sequence.
inline constexpr double rounding = 1e-13;

inline bool exceeds(Wide a, Wide b) {
  return (a - b).positive();
}

/// A weight for each context that the letters allow at one place, with the oldest base varying
/// slowest. The weights are `scale` times `values`, whose mean is one.
///
/// Any context can follow any other within k + 1 letters, so no value comes near underflow.
struct Weights {
  Wide scale = {};
  std::vector<double> values = {};

  static Weights all(Wide weight, std::size_t contexts) {
    return {weight, std::vector<double>(contexts, 1)};
  }
  bool possible() const { return scale.positive(); }
  /// Whether the context makes no difference, up to rounding.
  bool flat() const;
};

/// Carries weights over one letter of a record, in one state.
class Step {
 public:
  Step(const Parts& parts, std::span<const Letter> record) : parts_(parts), record_(record) {}

  void move_to(std::size_t position);
  /// The numbers of contexts before and after the letter.
  std::size_t before() const { return before_; }
  std::size_t after() const { return after_; }
  /// Whether, if the weights before the letter are flat, those of earlier Ns would be as well.
  bool at_any_base() const { return (spelling_ & any_base) == any_base; }

  /// From weights after the letter to those before it, or the reverse.
  void backward(std::size_t state, Weights& weights);
  void forward(std::size_t state, Weights& weights);
  /// The product that `backward` takes, of any numbers.
  void carry_back(std::size_t state, std::span<const double> after, std::vector<double>& before);

 private:
  /// The probability of each word in a state.
  const double* probabilities(std::size_t state);
  void finish(Weights& weights);

  const Parts& parts_;
  const kernels::ContextKernels& kernels_ = kernels::contexts();
  std::span<const Letter> record_;
  /// The words that may end at the letter, and the letters that they spell.
  std::vector<std::uint32_t> words_;
  std::uint64_t spelling_ = 0;
  std::size_t before_ = 1;
  std::size_t after_ = 1;
  /// How many contexts each one before the letter leads to.
  std::size_t branches_ = 1;
  /// A row for each state, which is filled if the state's bit is set.
  std::vector<double> gathered_;
  std::uint64_t filled_ = 0;
  std::vector<double> result_;
};

/// Weights for each state.
using Message = std::vector<Weights>;

/// Takes a message one transition earlier or later. `spare` lends its memory.
void move_back(const Parts& parts, Message& message, Message& spare);
void move_on(const Parts& parts, Message& message, Message& spare);

}  // namespace markovkit::detail::dna
