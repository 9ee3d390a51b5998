#pragma once

#include <optional>

#include "arrays.hpp"
#include "data.hpp"
#include "markovkit/labels.hpp"

namespace markovkit::python {

/// The labels and weights that go with the data.
class Annotations {
 public:
  Annotations(const std::optional<DataLike>& labels, const std::optional<ArrayLike>& weights)
      : weights_(weights ? to_array(*weights, "weights") : Array<double>()) {
    if (weights && (weights_.rank() != 1 || weights_.empty())) {
      throw InputError("weights must hold a number per sequence, but its shape is " +
                       to_string(weights_.shape()));
    }
    try {
      if (labels) labels_.emplace(*labels, nb::handle(), Known{});
    } catch (const InputError& error) {
      throw InputError(std::string("labels: ") + error.what());
    }
  }

  std::optional<Sequences> labels() const {
    return labels_ ? std::optional(labels_->sequences()) : std::nullopt;
  }
  Sequences weighted(const Sequences& data) const {
    return data.with_weights({weights_.begin(), weights_.end()});
  }
  /// For a call that takes no labels of its own.
  Sequences annotated(const Sequences& data, const Names& names) const {
    return labels_ ? with_labels(weighted(data), labels_->sequences(), names.states)
                   : weighted(data);
  }

 private:
  Array<double> weights_;
  std::optional<Data> labels_;
};

}  // namespace markovkit::python
