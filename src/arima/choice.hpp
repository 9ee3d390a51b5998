#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "arima/search.hpp"

namespace markovkit::detail::arima {

inline constexpr std::size_t usual_max_order = 5;

/// The orders that may be fitted.
struct Range {
  Orders low = {};
  Orders high = {};

  bool holds(const Orders& orders) const {
    return std::ranges::all_of(parts,
                               [&](Part k) { return low[k] <= orders[k] && orders[k] <= high[k]; });
  }
};

struct Contender {
  double aicc;
  double log_likelihood;
  Search* search;
  Orders orders;
};

/// Walks over the orders towards the least AICc, in each search: there is a second one if a drift
/// is to be decided on. Returns the models that were fitted and not passed over, the best first.
std::vector<Contender> choose_orders(std::deque<Search>& searches, const Range& range,
                                     const Supervisor& supervisor);

/// Such a root undoes a difference.
bool has_ma_root_of_one(const Factors& factors);

}  // namespace markovkit::detail::arima
