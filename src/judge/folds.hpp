#pragma once

#include <optional>

#include "markovkit/sequences.hpp"

namespace markovkit::detail {

/// Divides data for cross-validation. Many sequences are held out whole. Otherwise each fold is
/// short blocks from all over the data, which training sees as missing, so that time is kept.
class Folds {
 public:
  struct Split {
    /// Holds no value or label of the fold.
    Sequences training;
    /// The fold's sequences, if it is made of whole ones.
    std::optional<Sequences> held_out;
  };

  /// Throws InputError if there cannot be that many folds.
  Folds(Sequences data, std::size_t count);

  std::size_t size() const { return count_; }
  Split split(std::size_t fold) const;

  /// log P(the fold | the other rows).
  template <class Model, class Control>
  double score(const Model& model, const Split& split, const Control& control) const {
    if (split.held_out) return model.log_likelihood(*split.held_out, control);
    return model.log_likelihood(data_, control) - model.log_likelihood(split.training, control);
  }

 private:
  Sequences data_;
  std::size_t count_;
  /// The rows in a block; 0 for whole sequences.
  std::size_t block_ = 0;
};

}  // namespace markovkit::detail
