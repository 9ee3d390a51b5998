#pragma once

#include <span>
#include <vector>

#include "fit/clusters.hpp"
#include "hmm/survey.hpp"

namespace markovkit::detail {

/// A way in which states may differ, and so a way to group rows.
enum class View {
  /// By the values themselves; symbols by the company they keep.
  values,
  /// By moving averages, which tell apart states that overlap but last.
  trend,
  /// By moving averages of the size of deviations, for states that differ in variance only.
  spread,
  /// By a row with its neighbours, for states that differ in what comes before and after them.
  lags,
  /// By chance, from the values.
  chance,
  /// Two groups only: a small one of unusual rows, for a rare state.
  rare,
  /// Two groups only: before and after a change in each sequence.
  time,
};

struct Promise {
  double gain = 0;
  View view = View::values;
};

/// Numbers that describe each row of some data, free of units, and groupings by them.
class Features {
 public:
  /// `reader` reads the data and has one state. `data` and `supervisor` must outlive this object.
  Features(const Sequences& data, const Emission& reader, const Supervisor& supervisor);

  bool symbolic() const { return !symbols_.empty(); }

  /// A group for each of `rows`, which rise. Details such as the reach of an average are drawn,
  /// unless the grouping is to be `plain`.
  Groups group(std::span<const std::uint32_t> rows, std::size_t groups, View view, Random& random,
               bool plain = false) const;

  /// About the log-likelihood that two states would gain over one on these rows of numbers, and the
  /// view that shows it. Only `chained` rows can show it by their trend.
  Promise promise_of_split(std::span<const std::uint32_t> rows, bool chained, Random& random) const;

 private:
  void describe_numbers(const Emission& reader);
  void describe_symbols(const Emission& reader);
  Lines select(std::span<const std::uint32_t> rows, View view, Random& random, bool plain) const;
  Groups by_symbol(std::span<const std::uint32_t> rows, std::size_t groups, Random& random) const;
  Groups by_time(std::span<const std::uint32_t> rows, Lines lines, Random& random) const;

  const Sequences& data_;
  const Supervisor& supervisor_;
  /// Numbers are standardised, and in the second set have their tails drawn in. Symbols are
  /// indicators, and in the second set the mean indicators of their neighbours.
  Lines direct_, indirect_;
  /// The index of each row's symbol, or the size of the alphabet if it is missing.
  std::vector<std::uint32_t> symbols_;
  std::size_t alphabet_ = 0;
};

}  // namespace markovkit::detail
